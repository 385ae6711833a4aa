/* The agent's part of state.check: what it would refuse or fail before a state even looks at the
 * host. */

#include <string.h>

#include "base/arena.h"
#include "base/err.h"
#include "base/str.h"
#include "base/words.h"
#include "data/container.h"
#include "data/show.h"
#include "data/value.h"
#include "thin/function.h"
#include "thin/runner/plan.h"
#include "thin/state.h"

static void
add_finding(struct arena *ar, struct value *findings, const struct step *step, const char *text)
{
	const char *where = dict_text(step->entry, "where");
	struct str rest = str_of(text);

	if (str_skip(&rest, where))
		str_skip(&rest, ": ");
	list_add(findings, value_printf(ar, "%s: ID '%s': %s", where, step->id, rest.ptr));
}

static int
check_function(struct task *t, const char *name)
{
	int exists =
	    function_exists(t, str_dup(t->arena, (struct str){ name, strcspn(name, ":") }));

	return exists == 0 ? err_set(t->err, "'%s' is not available", name) : exists;
}

/* module.run names its functions in its keys or in its name, and a condition in `fun`. */
static int
check_functions(struct task *t, const struct step *step)
{
	bool is_module = str_starts(str_of(step->function), "module.");
	bool has_keys = false;

	for (size_t i = 0; i < step->low->len; i++) {
		const char *key = value_show_text(t->arena, step->low->keys[i]);
		const struct value *conditions =
		    list_of(t->arena, str_among(key, "onlyif unless") ? step->low->items[i] : NULL);

		for (size_t k = 0; k < conditions->len; k++)
			if (dict_text(conditions->items[k], "fun") != NULL &&
			    check_function(t, dict_text(conditions->items[k], "fun")) < 0)
				return -1;
		if (is_module && strchr(key, '.') != NULL) {
			has_keys = true;
			if (check_function(t, key) < 0)
				return -1;
		}
	}
	return is_module && !has_keys ? check_function(t, step->name) : 0;
}

struct value *
check_plan(struct plan *plan)
{
	struct arena *ar = plan->task->arena;
	struct value *findings = dict_new(ar);
	struct value *errors = dict_ensure(findings, "errors", VALUE_LIST);
	struct value *warnings = dict_ensure(findings, "warnings", VALUE_LIST);

	for (const struct step *step = plan->steps; step < plan->steps + plan->len; step++) {
		struct state st = state_for_function(plan->task);

		st.low = step->low;
		if (invoke_check(&st, step) < 0 || check_functions(plan->task, step) < 0)
			add_finding(ar, errors, step, st.err->text);
		for (const char *const *key = WORDS("missing", "missing_listen"); *key != NULL;
		     key++)
			if (dict_text(step->entry, *key) != NULL)
				add_finding(ar, errors, step, dict_text(step->entry, *key));
		for (size_t i = 0; i < st.warnings->len; i++)
			add_finding(ar, warnings, step, st.warnings->items[i]->str.ptr);
	}
	return findings;
}
