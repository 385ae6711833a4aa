#include <string.h>

#include "base/err.h"
#include "base/spell.h"
#include "base/str.h"
#include "cli/command_line.h"
#include "cli/dry_run.h"
#include "data/args.h"
#include "data/container.h"
#include "data/show.h"
#include "data/value.h"
#include "sls/function.h"
#include "sls/state_functions.h"

static int
refuse_unknown_function(const char *name, struct err *e)
{
	struct spelling spelling = spell_start(name);

	for (const struct sls_function *f = sls_state_functions; f->run != NULL; f++)
		spell_consider(&spelling, f->signature.name);
	err_format(e, "thinctl has no function %s", name);
	spell_suggest(&spelling, e);
	return -1;
}

/* Checks a state function's arguments, and finds its `test`, whether by name or by position. */
static int
state_argument(
    struct arena *ar, const struct command_line *line, const struct value **test, struct err *e)
{
	const struct sls_function *f = sls_function_find(line->function);

	if (f == NULL)
		return refuse_unknown_function(line->function, e);
	const char *bound = args_bind(ar, &f->signature, line->positional, line->keywords, e);
	const struct arg_spec *row = args_find(args_rows(ar, &f->signature), "test");

	if (bound != NULL && row != NULL)
		*test = *(struct value *const *)(bound + row->offset);
	if (*test != NULL && (*test)->kind != VALUE_BOOL &&
	    dict_get(line->keywords, "test") == NULL)
		return err_set(e, "%s: %s is one argument too many; separate SLS names with commas",
		    line->function, value_repr(ar, *test));
	return bound != NULL ? 0 : -1;
}

/* state.single and functions such as cmd.run take any keyword, and would go ahead. */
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
dry_run_decide(struct arena *ar, const struct command_line *line, const struct value *configured,
    struct err *e)
{
	bool is_state = str_starts(str_of(line->function), "state.");
	bool forced =
	    dict_get(line->options, "test") != NULL || strcmp(line->function, "state.test") == 0;
	const struct value *test = dict_get(line->keywords, "test");

	if (is_state && state_argument(ar, line, &test, e) < 0)
		return -1;
	if (!str_starts(str_of(line->function), "test.") &&
	    refuse_misspelt_test(line->keywords, e) < 0)
		return -1;
	if (!is_state && forced)
		return err_set(
		    e, "%s has no dry run; --test is for the state functions", line->function);
	if (!is_state)
		return 0;
	if (test != NULL && test->kind != VALUE_BOOL)
		return err_set(e, "test must be True or False, not %s", value_repr(ar, test));
	if (value_given(configured) && configured->kind != VALUE_BOOL)
		return err_set(e, "the setting 'test' must be True or False, not %s",
		    value_repr(ar, configured));
	if (forced && test != NULL && !test->boolean)
		return err_set(e, "a dry run and test=False are both asked for");
	return forced || value_truthy(test != NULL ? test : configured);
}
