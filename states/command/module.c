/*
 * module.run has two styles. In the old one, `name` is the function and the state's other arguments
 * are the function's. In the new one, each argument is a function with a list of its arguments.
 */

#include <string.h>

#include "base/err.h"
#include "base/macros.h"
#include "base/str.h"
#include "data/args.h"
#include "data/container.h"
#include "data/low.h"
#include "data/show.h"
#include "data/value.h"
#include "states/command/family.h"
#include "thin/agent.h"
#include "thin/derivation.h"
#include "thin/function.h"
#include "thin/state.h"

struct module_args {
	const char *name;
	struct value *m_name;
	struct value *m_names;
	struct value *m_fun;
	struct value *m_state;
	struct value *m_saltenv;
	struct value *kwargs;
	struct value *others;
};

static const struct arg_spec module_spec[] = {
	ARG(struct module_args, name, ARG_TEXT, "the function, in the old style", .required = true,
	    .roles = ROLE_FUNCTION),
	ARG(struct module_args, m_name, ARG_ANY, "its argument `name`"),
	ARG(struct module_args, m_names, ARG_ANY, "its argument `names`"),
	ARG(struct module_args, m_fun, ARG_ANY, "its argument `fun`"),
	ARG(struct module_args, m_state, ARG_ANY, "its argument `state`"),
	ARG(struct module_args, m_saltenv, ARG_ANY, "its argument `saltenv`"),
	ARG(struct module_args, kwargs, ARG_DICT, "further keywords for it"),
	ARG_REFUSED("returner"),
	ARG(struct module_args, others, ARG_KEYWORDS,
	    "its other arguments; in the new style, functions with lists of arguments",
	    .roles = ROLE_FUNCTION),
	{ 0 },
};

static int
require_function(struct state *st, const char *name)
{
	int exists = function_exists(st->task, name);

	return exists == 0 ? err_set(st->err, "the function '%s' is not available", name) :
			     MIN_OF(exists, 0);
}

static bool
is_false(const struct value *v)
{
	return value_is(v, VALUE_BOOL) && !v->boolean;
}

static bool
holds_failure(const struct value *v)
{
	bool failed = is_false(dict_get(v, "result"));

	if (!value_is(v, VALUE_DICT) || !value_descend(v))
		return false;
	for (size_t i = 0; !failed && i < v->len; i++)
		failed = holds_failure(v->items[i]);
	value_ascend();
	return failed;
}

/* `deep` also counts a `result` of False further down, as in the results of several states. */
static bool
reports_failure(const struct value *returned, bool deep)
{
	const struct value *result = dict_get(returned, "result");

	if (is_false(returned) || value_truthy(dict_get(returned, "retcode")))
		return true;
	return value_is(result, VALUE_BOOL) ? !result->boolean : deep && holds_failure(returned);
}

/* Names that mean something to the state itself are written with "m_" in front. */
static struct value *
old_argument(struct state *st, const struct module_args *a, const char *parameter)
{
	if (str_among(parameter, "name names fun state saltenv"))
		return dict_get(st->low, str_printf(st->arena, "m_%s", parameter));
	return dict_get(a->others, parameter);
}

/* As in Salt, an argument that the function does not name is left out. */
static struct value *
call_old(struct state *st, const struct module_args *a)
{
	const struct value *parameters = function_parameters(st->task, a->name);
	struct value *positional = list_new(st->arena);
	struct value *keywords = dict_new(st->arena);

	if (parameters == NULL)
		return NULL;
	dict_extend(keywords, a->kwargs);
	for (size_t i = 0; i < parameters->len; i++) {
		struct str parameter = value_show(st->arena, parameters->items[i]);
		bool takes_rest = str_skip(&parameter, "*");
		struct value *v = old_argument(st, a, parameter.ptr);

		if (takes_rest && v == NULL)
			v = dict_get(a->others, "args");
		if (v != NULL && !takes_rest)
			dict_set(keywords, parameter.ptr, v);
		if (v == NULL || !takes_rest)
			continue;
		/* Whatever comes before the rest has to be positional too. */
		for (size_t k = 0; k < i; k++) {
			struct value *earlier =
			    dict_take(keywords, value_show_text(st->arena, parameters->items[k]));

			list_add(positional, earlier != NULL ? earlier : value_none());
		}
		list_extend(positional, list_of(st->arena, v));
	}
	return derivation_call(st->task, a->name, positional, keywords);
}

static int
run_old(struct state *st, const struct module_args *a)
{
	if (require_function(st, a->name) < 0)
		return -1;
	if (!state_may_change(st, "call %s", a->name))
		return 0;
	struct value *returned = call_old(st, a);
	if (returned == NULL)
		return -1;
	state_plan(st, "ret", returned);
	if (!reports_failure(returned, true))
		return state_done(st, "Called %s", a->name);
	st->result = STATE_FAILED;
	return state_done(st, "%s reported a failure", a->name);
}

static int
call_new(struct state *st, const char *key, struct value *given)
{
	struct low_call call = low_read_call(st->arena, key, given);

	if (!state_may_change(st, "call %s", key))
		return 0;
	struct value *returned =
	    derivation_call(st->task, call.function, call.positional, call.keywords);
	if (returned == NULL)
		return -1;
	if (reports_failure(returned, false)) {
		st->result = STATE_FAILED;
		return state_done(
		    st, "%s reported a failure: %s", key, value_show_text(st->arena, returned));
	}
	state_plan(st, key, returned);
	return state_done(st, "Called %s", key);
}

static int
module_run(struct state *st, const void *args)
{
	const struct module_args *a = args;
	struct value *calls = dict_new(st->arena);

	for (size_t i = 0; i < a->others->len; i++) {
		const char *key = value_show_text(st->arena, a->others->keys[i]);

		if (strchr(key, '.') == NULL)
			continue;
		if (require_function(st, low_read_call(st->arena, key, NULL).function) < 0)
			return -1;
		dict_set(calls, key, a->others->items[i]);
	}
	if (calls->len == 0)
		return run_old(st, a);
	for (size_t i = 0; i < calls->len; i++)
		if (call_new(st, calls->keys[i]->str.ptr, calls->items[i]) < 0)
			return -1;
	return 0;
}

const struct state_def module_states[] = {
	DEFINE("module.mod_watch", "The same as module.run.", module_spec, struct module_args,
	    module_run, .watch = module_run),
	DEFINE("module.run", "Call execution functions.", module_spec, struct module_args,
	    module_run, .watch = module_run),
	DEFINE("module.wait", "Call execution functions when a watched state changes.", module_spec,
	    struct module_args, command_wait, .watch = module_run),
	DEFINE("module.watch", "The same as module.wait.", module_spec, struct module_args,
	    command_wait, .watch = module_run),
	{ .run = NULL },
};
