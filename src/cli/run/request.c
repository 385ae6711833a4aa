#include <math.h>
#include <string.h>

#include "base/buf.h"
#include "base/err.h"
#include "base/spell.h"
#include "base/str.h"
#include "cli/config/config.h"
#include "cli/history/record.h"
#include "cli/run/request.h"
#include "data/args.h"
#include "data/container.h"
#include "data/show.h"
#include "data/value.h"
#include "fleet/job/job.h"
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
refuse_unknown_function(const char *name, struct err *e)
{
	struct spelling spelling = spell_start(name);

	for (const struct sls_function *const *table = sls_function_tables; *table != NULL; table++)
		for (const struct sls_function *f = *table; f->run != NULL; f++)
			if (str_starts(str_of(f->signature.name), "state."))
				spell_consider(&spelling, f->signature.name);
	err_format(e, "thinctl has no function %s", name);
	spell_suggest(&spelling, e);
	return -1;
}

/* A state function's argument, whether it was given by name or by position. */
static int
state_switch(struct arena *ar, const struct job *job, const char *name, const struct value **given,
    struct err *e)
{
	const struct sls_function *f = sls_function_find(job->function);

	if (f == NULL)
		return refuse_unknown_function(job->function, e);
	const char *bound = args_bind(ar, &f->signature, job->positional, job->keywords, e);
	const struct arg_spec *row = args_find(args_rows(&f->signature), name);

	if (bound == NULL)
		return -1;
	*given = row != NULL ? *(struct value *const *)(bound + row->offset) : NULL;
	if (*given == NULL || (*given)->kind == VALUE_BOOL)
		return 0;
	if (dict_get(job->keywords, name) == NULL)
		return err_set(e, "%s: %s is one argument too many; separate SLS names with commas",
		    job->function, value_repr(ar, *given));
	return err_set(e, "%s must be True or False, not %s", name, value_repr(ar, *given));
}

/*
 * state.single and functions such as cmd.run take any keyword, so tset=True would make a real run.
 */
static int
refuse_misspelt_test(const struct value *keywords, struct err *e)
{
	for (size_t i = 0; i < keywords->len; i++) {
		struct spelling spelling = spell_start(keywords->keys[i]->str.ptr);

		spell_consider(&spelling, "test");
		/* http.query has a switch named text. */
		if (spelling.best != NULL && keywords->items[i]->kind == VALUE_BOOL &&
		    strcmp(spelling.written, "text") != 0)
			return err_set(
			    e, "there is no argument '%s'; did you mean 'test'?", spelling.written);
	}
	return 0;
}

static int
decide_dry_run(const struct config *c, struct job *job, struct err *e)
{
	bool is_state = str_starts(str_of(job->function), "state.");
	bool forced = config_flag(c, "dry_run") || strcmp(job->function, "state.test") == 0 ||
	    sls_function_is_preview(job->function);
	const struct value *configured = dict_get(job->opts, "test");
	const struct value *test = NULL;

	if ((is_state && state_switch(c->arena, job, "test", &test, e) < 0) ||
	    (!str_starts(str_of(job->function), "test.") &&
		refuse_misspelt_test(job->keywords, e) < 0))
		return -1;
	if (strcmp(job->function, ANSIBLE_FUNCTION) == 0) {
		test = dict_get(job->keywords, "test");
		if (test != NULL && test->kind != VALUE_BOOL)
			return err_set(
			    e, "test must be True or False; m_test is the Ansible module's");
	} else if (!is_state) {
		return forced ? err_set(e, "%s has no dry run; --test is for the state functions",
				    job->function) :
				0;
	}
	if (value_given(configured) && configured->kind != VALUE_BOOL)
		return err_set(e, "the setting 'test' must be True or False, not %s",
		    value_repr(c->arena, configured));
	if (forced && test != NULL && !test->boolean)
		return err_set(e, "a dry run and test=False are both asked for");
	job->test = forced || value_truthy(test != NULL ? test : configured);
	return 0;
}

static int
decide_lock(const struct config *c, struct job *job, struct err *e)
{
	const struct value *queue = NULL;
	const struct value *concurrent = NULL;

	if (!sls_function_runs_states(job->function))
		return 0;
	if (state_switch(c->arena, job, "queue", &queue, e) < 0 ||
	    state_switch(c->arena, job, "concurrent", &concurrent, e) < 0)
		return -1;
	if (!value_truthy(concurrent))
		job->lock = (queue != NULL ? queue->boolean : !config_flag(c, "cron")) ?
		    LOCK_OR_WAIT :
		    LOCK_OR_FAIL;
	return 0;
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
	if (refuse_repeated_keywords(words, e) < 0 || decide_dry_run(c, job, e) < 0 ||
	    decide_lock(c, job, e) < 0)
		return -1;
	return decide_detaching(c, job, e);
}
