#include <string.h>
#include <sys/stat.h>
#include <time.h>

#include "base/arena.h"
#include "base/err.h"
#include "base/str.h"
#include "data/container.h"
#include "data/mask.h"
#include "data/value.h"
#include "states/jobs/replay.h"
#include "thin/janitor/job_file.h"
#include "wire/channel.h"
#include "wire/result.h"

struct replay {
	struct arena *arena;
	const struct value *lows; /* NULL for a function */
	struct value *job;
	struct value *begun;
	bool returned;
	bool failed;
	const struct value *end;
};

struct value *
replay_header(struct arena *ar, int fd)
{
	struct message first;
	struct err ignored;

	return channel_receive(&(struct channel){ .in = fd }, ar, &first, &ignored) > 0 &&
		first.type == MESSAGE_HELLO &&
		dict_int(first.body, "version", 0) == JOB_FILE_VERSION &&
		dict_text(first.body, "jid") != NULL && dict_text(first.body, "function") != NULL ?
	    first.body :
	    NULL;
}

static void
take_state(struct replay *r, const struct value *report)
{
	int64_t number = dict_int(report, "state", -1);
	struct state_result result;
	struct err ignored;

	if (r->lows == NULL || number < 0 || (uint64_t)number >= r->lows->len)
		return;
	const struct value *low = r->lows->items[number];
	const char *key = str_printf(r->arena, "%zu", (size_t)number);

	if (dict_get(report, "begun") != NULL) {
		dict_set(r->begun, key, dict_get(low, "__id__"));
		return;
	}
	if (result_from_report(r->arena, low, report, &result, &ignored) < 0) {
		r->failed = true;
		return;
	}
	dict_take(r->begun, key);
	r->failed |= result_has_failed(&result);
	struct value *results = dict_ensure(r->job, "return", VALUE_DICT);

	/* The job has masked the IDs and names, which may have made two of them the same. */
	dict_put(results, mask_distinct_key(r->arena, results, value_text(r->arena, result.key)),
	    result_to_entry(r->arena, &result));
}

static void
take(struct replay *r, const struct message *message)
{
	struct value *body = message->body;
	struct value *returned = dict_get(body, "return");

	if (message->type == MESSAGE_STATE) {
		take_state(r, body);
	} else if (message->type == MESSAGE_RETURN && returned != NULL) {
		r->returned = true;
		r->failed |= dict_int(body, "retcode", 1) != 0 || result_says_failure(returned);
		if (r->lows == NULL)
			dict_set(r->job, "return", returned);
	} else if (message->type == MESSAGE_ERROR) {
		r->returned = r->failed = true;
		dict_set(r->job, "error", body);
	} else if (message->type == MESSAGE_NOTE && body->kind == VALUE_STR &&
	    !str_starts(body->str, "waiting: ")) {
		list_add(dict_ensure(r->job, "warnings", VALUE_LIST), body);
	} else if (message->type == MESSAGE_END) {
		r->end = body;
	}
}

static const char *
final_status(const struct replay *r)
{
	if (r->end == NULL)
		return "lost";
	if (!r->returned && !value_truthy(dict_get(r->end, "busy")))
		return "killed";
	return r->failed || dict_text(r->end, "error") != NULL ? "failed" : "succeeded";
}

static struct value *
moment(struct arena *ar, time_t seconds)
{
	char text[32];
	struct tm parts;

	strftime(text, sizeof(text), "%Y-%m-%dT%H:%M:%SZ", gmtime_r(&seconds, &parts));
	return value_text(ar, text);
}

struct value *
replay_job(struct arena *ar, int fd, const struct value *header, struct err *e)
{
	struct replay r = { .arena = ar,
		.lows = dict_get(header, "states"),
		.job = dict_new_ordered(ar),
		.begun = dict_new(ar) };
	/* First, so that all of a job that has ended is read. */
	bool running = job_file_is_running(fd);
	struct channel channel = { .in = fd };
	struct message message;
	struct stat info;
	int got;

	dict_set(r.job, "function", dict_get(header, "function"));
	dict_set_text(r.job, "status", "running");
	dict_set(r.job, "started", moment(ar, (time_t)dict_int(header, "started", 0)));
	if (!running && fstat(fd, &info) == 0)
		dict_set(r.job, "ended", moment(ar, info.st_mtime));
	while ((got = channel_receive(&channel, ar, &message, e)) > 0)
		take(&r, &message);
	/* A last frame that is cut short is not an error: the job is writing it, or was killed. */
	if (got < 0 && e->sys != 0)
		return err_null_wrap(e, "the job %s", dict_text(header, "jid"));
	if (!running)
		dict_set_text(r.job, "status", final_status(&r));
	if (dict_text(r.end, "error") != NULL && dict_get(r.job, "error") == NULL)
		dict_set(r.job, "error", dict_get(r.end, "error"));
	if (r.begun->len > 0)
		list_extend(dict_ensure(r.job, "unfinished", VALUE_LIST), r.begun);
	return r.job;
}
