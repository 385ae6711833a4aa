#include <string.h>

#include "base/arena.h"
#include "base/err.h"
#include "base/spell.h"
#include "base/str.h"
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

int
modes_decide_dry_run(struct arena *ar, struct job *job, bool is_asked_for, struct err *e)
{
	bool is_state = str_starts(str_of(job->function), "state.");
	bool forced = is_asked_for || strcmp(job->function, "state.test") == 0 ||
	    sls_function_is_preview(job->function);
	const struct value *configured = dict_get(job->opts, "test");
	const struct value *test = NULL;

	if ((is_state && state_switch(ar, job, "test", &test, e) < 0) ||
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
		    value_repr(ar, configured));
	if (forced && test != NULL && !test->boolean)
		return err_set(e, "a dry run and test=False are both asked for");
	job->test = forced || value_truthy(test != NULL ? test : configured);
	return 0;
}

int
modes_decide_lock(struct arena *ar, struct job *job, bool queues, struct err *e)
{
	const struct value *queue = NULL;
	const struct value *concurrent = NULL;

	if (!sls_function_runs_states(job->function))
		return 0;
	if (state_switch(ar, job, "queue", &queue, e) < 0 ||
	    state_switch(ar, job, "concurrent", &concurrent, e) < 0)
		return -1;
	if (!value_truthy(concurrent))
		job->lock = (queue != NULL ? queue->boolean : queues) ? LOCK_OR_WAIT : LOCK_OR_FAIL;
	return 0;
}
