#include <ctype.h>
#include <poll.h>
#include <unistd.h>

#include "base/arena.h"
#include "base/buf.h"
#include "base/clock.h"
#include "base/err.h"
#include "base/macros.h"
#include "base/proc.h"
#include "base/str.h"
#include "base/utf8.h"
#include "base/words.h"
#include "data/args.h"
#include "data/container.h"
#include "data/value.h"
#include "fleet/job/job.h"
#include "fleet/job/live_output.h"
#include "fleet/job/raw.h"
#include "fleet/session/connect.h"
#include "fleet/session/worker.h"
#include "fleet/ssh/link.h"
#include "fleet/ssh/login.h"

#define EXIT_SECONDS 5.0
/* ssh stays for as long as a daemon holds the command's output. */
#define DONE_SECONDS 0.5
/* The script gives a command a second between TERM and KILL. */
#define STOP_SECONDS 1.6

struct transcript {
	struct link *link;
	struct buf out;
	size_t scanned; /* no line of the script's starts before this */
	int64_t status; /* -1 until the command has ended */
	struct live_output *live; /* NULL without --stream */
	size_t streamed[2]; /* bytes of the output and of the errors */
};

/* As one line, for the shell's printf %b. */
static struct str
order_to_run(struct arena *ar, const char *command)
{
	struct buf line = buf_new(ar);

	buf_add_text(&line, "run ");
	for (const unsigned char *c = (const unsigned char *)command; *c != '\0'; c++)
		buf_printf(&line, *c < 128 && isalpha(*c) ? "%c" : "\\0%03o", *c);
	buf_add_char(&line, '\n');
	return buf_str(&line);
}

/* Takes the script's own lines out of the command's output. */
static void
take_output(struct transcript *t)
{
	struct stream *stream = &t->link->stream;
	struct str opening = str_of(str_printf(t->out.arena, "\n%s ", t->link->marker));
	struct str line;
	struct str rest;

	buf_add(&t->out, stream_unread(stream));
	stream_consume(stream, stream_unread(stream).len);
	for (size_t at;
	     (at = str_find(str_from(buf_str(&t->out), t->scanned), opening)) != STR_NOT_FOUND;) {
		t->scanned += at;
		if (!str_cut(
			str_from(buf_str(&t->out), t->scanned + opening.len), "\n", &line, &rest))
			return;
		if (str_skip(&line, "exit ") && !str_to_int(line, 10, &t->status))
			t->status = 1;
		memmove(t->out.ptr + t->scanned, rest.ptr, rest.len);
		buf_truncate(&t->out, t->scanned + rest.len);
		t->streamed[0] = MIN_OF(t->streamed[0], t->scanned);
	}
	t->scanned = MAX_OF(t->scanned, t->out.len - MIN_OF(t->out.len, opening.len));
}

/*
 * Passes on what is new, up to what may be a line of the script's. A line's end alone does not
 * count as that, or the latest line would always have to wait.
 */
static void
stream_news(struct transcript *t, bool is_stderr, struct str text, bool is_last)
{
	size_t *done = &t->streamed[is_stderr];
	struct str marker = str_of(t->link->marker);
	size_t end = text.len;

	if (t->live == NULL)
		return;
	for (size_t at = MAX_OF(*done, 1); !is_last && at < end; at++) {
		struct str start = str_slice(text, at, at + marker.len);

		if (text.ptr[at - 1] == '\n' && str_equal(start, str_slice(marker, 0, start.len)))
			end = at - 1;
	}
	if (end > *done)
		live_output_add(
		    t->live, &(struct command_output){ str_slice(text, *done, end), 0, is_stderr });
	if (is_last)
		live_output_add(t->live, &(struct command_output){ STR(""), 0, is_stderr });
	*done = end;
}

static int
await_status(struct worker *w, struct transcript *t, struct err *e)
{
	for (take_output(t); t->status < 0; take_output(t)) {
		stream_news(t, false, buf_str(&t->out), false);
		stream_news(t, true, buf_str(&t->link->said), false);
		if (t->out.len > PROC_OUTPUT_MAX)
			return err_set(
			    e, "the command wrote more than %zu MiB", PROC_OUTPUT_MAX / MIB);
		if (worker_check(w, NULL, e) < 0 || link_check(t->link, e) < 0)
			return -1;
		worker_wait(w, -1, CLOCK_NEVER);
	}
	return 0;
}

/* With a terminal there is no second stream. */
static struct str
await_errors(struct worker *w, struct link *l, bool is_due)
{
	struct str end = str_of(str_printf(l->arena, "\n%s end\n", l->marker));

	for (int64_t deadline = clock_deadline(EXIT_SECONDS); is_due &&
	     str_find(buf_str(&l->said), end) == STR_NOT_FOUND && l->proc.err >= 0 &&
	     clock_microseconds() < deadline;)
		worker_wait(w, -1, deadline);
	return str_slice(buf_str(&l->said), 0, str_find(buf_str(&l->said), end));
}

struct job_result
raw_run(struct arena *ar, struct worker *w, const struct job *job, const struct roster_host *host)
{
	struct login login = { .host = host,
		.script = raw_line,
		.deploy_key = job->deploy_key,
		.shortcuts = job_options(ar, job, host).shortcuts,
		.arguments = WORDS(host->cmd_umask != ARG_NO_MODE ?
			str_printf(ar, "%03o", (unsigned)host->cmd_umask) :
			"") };
	struct err e;
	struct transcript t = { connect_host(ar, w, login, NULL, &e), buf_new(ar), .status = -1,
		.live = job->stream ? &(struct live_output){ .worker = w } : NULL };

	if (t.link == NULL)
		return job_failure(ar, w->gave_up ? HOST_SKIPPED : HOST_UNREACHABLE, e.text);
	t.link->beat = STR("beat\n");
	t.link->said_max = PROC_OUTPUT_MAX;
	stream_write(&t.link->stream, order_to_run(ar, job->command));
	w->committed = true;
	bool ended = await_status(w, &t, &e) == 0;
	bool silent = stream_is_silent(&t.link->stream, t.link->liveness);
	struct str said = await_errors(w, t.link, ended && !login_has_terminal(host));
	struct value *errors = value_str(ar, utf8_repair(ar, said));

	stream_news(&t, false, buf_str(&t.out), true);
	stream_news(&t, true, said, true);
	struct job_result result = job_failure(
	    ar, HOST_LOST, ended ? "" : str_printf(ar, "%s%s", errors->str.ptr, e.text));

	stream_write(&t.link->stream, ended ? STR("done\n") : STR("stop\n"));
	worker_close_link(w, t.link, ended ? DONE_SECONDS : silent ? 0 : STOP_SECONDS);
	dict_set(result.value, "stdout", value_str(ar, utf8_repair(ar, buf_str(&t.out))));
	if (ended) {
		dict_set(result.value, "stderr", errors);
		dict_set_int(result.value, "retcode", t.status);
		result.outcome = t.status == 0 ? HOST_SUCCEEDED : HOST_FAILED;
		result.reason = NULL;
		result.secrecy = t.status == 0 ? SECRETS_SHOWN : SECRETS_MASKED;
	}
	return result;
}
