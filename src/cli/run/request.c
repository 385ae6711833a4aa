#include <math.h>
#include <string.h>

#include "base/buf.h"
#include "base/err.h"
#include "base/str.h"
#include "cli/config/config.h"
#include "cli/history/record.h"
#include "cli/run/request.h"
#include "data/args.h"
#include "data/container.h"
#include "data/show.h"
#include "data/value.h"
#include "fleet/job/job.h"
#include "fleet/job/modes.h"
#include "sls/ansible/ansible_module.h"
#include "sls/functions/state.h"
#include "sls/host/function.h"

static int
refuse_repeated_keywords(const char *const *words, struct err *e)
{
	for (; *words != NULL; words++) {
		size_t len = args_keyword_length(*words);

		for (const char *const *later = words + 1; len > 0 && *later != NULL; later++)
			if (args_keyword_length(*later) == len && strncmp(*words, *later, len) == 0)
				return err_set(e, "%.*s= is given twice", (int)len, *words);
	}
	return 0;
}

static void
keep_unparsed(const struct config *c, const char *const *words, struct value *keywords)
{
	struct arena *ar = c->arena;
	struct str joined = value_join(ar, list_of(ar, config_value(c, "no_parse")), ",");
	const struct value *names = list_split(ar, value_str(ar, joined), ",");

	for (; *words != NULL; words++) {
		size_t len = args_keyword_length(*words);
		const char *name = str_dup(ar, (struct str){ *words, len });

		if (len > 0 && list_has_text(names, name))
			dict_set_text(keywords, name, *words + len + 1);
	}
}

/* An Ansible module's free form is a command line, so 010 and yes stay text. */
static void
keep_free_form(struct arena *ar, const char *const *words, struct job *job)
{
	for (size_t i = 0; strcmp(job->function, ANSIBLE_FUNCTION) == 0 && *words != NULL; words++)
		if (args_keyword_length(*words) == 0)
			container_replace(job->positional, i++, value_text(ar, *words));
}

static int
decide_detaching(const struct config *c, struct job *job, struct err *e)
{
	struct value *order = dict_new(c->arena);

	if (!config_flag(c, "async"))
		return 0;
	if (sls_function_find(job->function) != NULL && !sls_function_runs_states(job->function))
		return err_set(
		    e, "%s runs on the master, so --async cannot detach it", job->function);
	dict_set_text(order, "jid", record_new_name(c->arena));
	dict_set_text(order, "function", job->function);
	dict_set_int(
	    order, "keep_seconds", (int64_t)ceil(MIN_OF(record_keep_seconds(c), INT32_MAX)));
	dict_set_bool(order, "lock", job->lock != LOCK_NOT_NEEDED);
	job->kind = JOB_DETACH;
	job->detach_order = order;
	/* The detached job waits for the lock, so the login need not. */
	if (job->lock == LOCK_OR_WAIT)
		job->lock = LOCK_NOT_NEEDED;
	return 0;
}

static int
read_raw_command(const struct config *c, const char *const *words, struct job *job, struct err *e)
{
	struct buf command = buf_new(c->arena);

	if (config_flag(c, "dry_run"))
		return err_set(
		    e, "a raw command has no dry run; --test is for the state functions");
	if (config_flag(c, "async"))
		return err_set(
		    e, "a raw command runs without the agent that --async needs; use cmd.run");
	if (config_is_option(c, "ssh_run_pre_flight"))
		return err_set(e, "a raw command runs without the agent that --pre-flight needs");
	for (; *words != NULL; words++) {
		buf_separate(&command, " ");
		buf_add_text(&command, *words);
	}
	job->function = "a raw command";
	job->kind = JOB_RAW;
	job->command = buf_text(&command);
	return 0;
}

int
request_read(const struct config *c, struct job *job, struct err *e)
{
	bool local = config_flag(c, "local");
	size_t target_words = local ? 0 : 1;

	job->stream = config_flag(c, "stream_output");
	if (!local && c->line->words.len > 0 && config_flag(c, "preview_target")) {
		job->function = "--preview-target";
		return 0;
	}
	if (c->line->words.len <= target_words)
		return err_set(e, "%s needed; see thinctl --help",
		    local ? "a FUNCTION is" : "a TARGET and a FUNCTION are");
	const char *const *words = c->line->words.items + target_words;

	if (config_flag(c, "raw_shell"))
		return read_raw_command(c, words, job, e);
	job->function = *words++;
	if (strchr(job->function, '.') == NULL || strpbrk(job->function, " =/@") != NULL)
		return err_set(e, "'%s' is not a function such as state.apply; %s", job->function,
		    local ? "--local takes no target" :
			    "the target comes first, and a glob needs quotes");
	args_from_words(c->arena, words, &job->positional, &job->keywords);
	keep_unparsed(c, words, job->keywords);
	keep_free_form(c->arena, words, job);
	if (refuse_repeated_keywords(words, e) < 0 ||
	    modes_decide_dry_run(c->arena, job, config_flag(c, "dry_run"), e) < 0 ||
	    modes_decide_lock(c->arena, job, !config_flag(c, "cron"), e) < 0)
		return -1;
	return decide_detaching(c, job, e);
}
