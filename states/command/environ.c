/* The agent's own environment, which every later command of the session inherits. */

#include <stdlib.h>
#include <string.h>

#include "base/err.h"
#include "base/macros.h"
#include "base/str.h"
#include "base/words.h"
#include "data/args.h"
#include "data/compare.h"
#include "data/container.h"
#include "data/show.h"
#include "data/value.h"
#include "states/command/family.h"
#include "thin/agent.h"
#include "thin/function.h"
#include "thin/gate.h"
#include "thin/state.h"

struct environ_args {
	const char *name;
	struct value *key;
	struct value *value;
	bool false_unsets;
	bool clear_all;
};

#define FALSE_UNSETS_ROW \
	ARG(struct environ_args, false_unsets, ARG_BOOL, \
	    "False removes a variable, rather than emptying it")
#define PERMANENT_ROW ARG_WITHOUT_EFFECT("permanent", "it is for Windows")
#define KEY_ROW ARG(struct environ_args, key, ARG_ANY, "the variable", .required = true)
#define DEFAULT_ROW \
	ARG_NAMED("default", struct environ_args, value, ARG_ANY, \
	    "for a variable that is not set", .fallback = "''")

static const struct arg_spec settings_spec[] = {
	FALSE_UNSETS_ROW,
	ARG(struct environ_args, clear_all, ARG_BOOL, "treat every other variable as False"),
	ARG_WITHOUT_EFFECT("update_minion", "no minion runs between sessions"),
	PERMANENT_ROW,
	{ 0 },
};

static const struct arg_spec state_spec[] = {
	ARG(struct environ_args, name, ARG_TEXT, "the variable, unless `value` is a dict",
	    .required = true),
	ARG(struct environ_args, value, ARG_ANY, "text, False, or a dict of these",
	    .required = true),
	ARGS_OF(settings_spec),
	{ 0 },
};

static const struct arg_spec setenv_spec[] = {
	ARG_NAMED("environ", struct environ_args, value, ARG_DICT,
	    "variables, each with text or False", .required = true),
	ARGS_OF(settings_spec),
	{ 0 },
};

static const struct arg_spec setval_spec[] = {
	ARG_NAMED("key", struct environ_args, name, ARG_TEXT, "the variable", .required = true),
	ARG_NAMED("val", struct environ_args, value, ARG_ANY, "text or False", .required = true),
	FALSE_UNSETS_ROW,
	PERMANENT_ROW,
	{ 0 },
};

static const struct arg_spec get_spec[] = { KEY_ROW, DEFAULT_ROW, { 0 } };

static const struct arg_spec has_value_spec[] = {
	KEY_ROW,
	ARG(struct environ_args, value, ARG_ANY, "the value that it must have"),
	{ 0 },
};

static const struct arg_spec item_spec[] = {
	ARG_NAMED("keys", struct environ_args, key, ARG_LIST, "the variables", .required = true),
	DEFAULT_ROW,
	{ 0 },
};

static struct value *
environ_items(struct task *t, UNUSED const void *args)
{
	struct value *all = dict_new(t->arena);
	struct words env = words_environment(t->arena);
	struct str name;
	struct str value;

	for (size_t i = 0; i < env.len; i++)
		if (str_cut(str_of(env.items[i]), "=", &name, &value) && name.len > 0)
			dict_put(all, value_str(t->arena, name), value_str(t->arena, value));
	return all;
}

/* A dict from each variable that is concerned to its new text, or to None if it goes. */
static struct value *
wanted_values(struct task *t, const struct environ_args *a)
{
	struct value *cleared = a->false_unsets ? value_none() : value_text(t->arena, "");
	struct value *wanted = a->clear_all ? environ_items(t, NULL) : dict_new(t->arena);
	struct value *given = a->value;

	for (size_t i = 0; i < wanted->len; i++)
		container_replace(wanted, i, cleared);
	if (given->kind != VALUE_DICT) {
		given = dict_new(t->arena);
		dict_set(given, a->name, a->value);
	}
	for (size_t i = 0; i < given->len; i++) {
		struct str name = value_show(t->arena, given->keys[i]);
		struct value *v = given->items[i];

		if (name.len == 0 || strcspn(name.ptr, "=") < name.len)
			return err_null(t->err, "'%s' cannot be the name of a variable", name.ptr);
		if (v->kind == VALUE_BOOL && !v->boolean)
			v = cleared;
		else if (v->kind != VALUE_STR || str_has_nul(v->str))
			return err_null(t->err,
			    "the value of %s must be text or False; put a number in quotes",
			    name.ptr);
		dict_set(wanted, name.ptr, v);
	}
	return wanted;
}

static int
put_values(struct task *t, const struct value *wanted)
{
	if (gate_check(t, "the environment") < 0)
		return -1;
	for (size_t i = 0; i < wanted->len; i++) {
		const char *name = wanted->keys[i]->str.ptr;
		const struct value *v = wanted->items[i];

		if ((value_given(v) ? setenv(name, v->str.ptr, 1) : unsetenv(name)) < 0)
			return err_sys(t->err, "cannot set %s", name);
	}
	return 0;
}

static int
environ_setenv_state(struct state *st, const void *args)
{
	const struct value *wanted = wanted_values(st->task, args);

	if (wanted == NULL)
		return -1;
	for (size_t i = 0; i < wanted->len; i++) {
		const char *name = wanted->keys[i]->str.ptr;

		if (!value_equal(value_text(st->arena, getenv(name)), wanted->items[i]))
			state_plan(st, name, wanted->items[i]);
	}
	if (st->planned->len == 0)
		return state_ok(st, "The variables are set already");
	if (!state_may_change(st, "set the variables"))
		return 0;
	dict_extend(st->planned, wanted);
	return put_values(st->task, wanted) < 0 ? -1 : state_done(st, "Set the variables");
}

static struct value *
environ_setenv(struct task *t, const void *args)
{
	struct value *wanted = wanted_values(t, args);

	return wanted == NULL || put_values(t, wanted) < 0 ? NULL : wanted;
}

static struct value *
environ_setval(struct task *t, const void *args)
{
	const struct environ_args *a = args;

	if (a->value->kind == VALUE_DICT)
		return err_null(t->err, "the value of %s must be text or False", a->name);
	return dict_get(environ_setenv(t, a), a->name);
}

static struct value *
value_or(struct task *t, const struct value *key, struct value *fallback)
{
	const char *text = getenv(value_show_text(t->arena, key));

	return text != NULL ? value_text(t->arena, text) : fallback;
}

static struct value *
environ_get(struct task *t, const void *args)
{
	const struct environ_args *a = args;

	return a->key->kind == VALUE_STR ? value_or(t, a->key, a->value) : value_bool(false);
}

static struct value *
environ_has_value(struct task *t, const void *args)
{
	const struct environ_args *a = args;
	const struct value *current = value_or(t, a->key, NULL);

	return value_bool(
	    current != NULL && (!value_given(a->value) || value_equal(current, a->value)));
}

static struct value *
environ_item(struct task *t, const void *args)
{
	const struct environ_args *a = args;
	struct value *found = dict_new(t->arena);

	for (size_t i = 0; i < a->key->len; i++)
		dict_set(found, value_show_text(t->arena, a->key->items[i]),
		    value_or(t, a->key->items[i], a->value));
	return found;
}

const struct state_def environ_states[] = {
	DEFINE("environ.setenv", "Set variables for the rest of the run.", state_spec,
	    struct environ_args, environ_setenv_state),
	{ .run = NULL },
};

const struct function_def environ_functions[] = {
	DEFINE("environ.get", "A variable's value.", get_spec, struct environ_args, environ_get),
	DEFINE("environ.has_value", "Whether a variable is set.", has_value_spec,
	    struct environ_args, environ_has_value),
	DEFINE("environ.item", "Some variables, with their values.", item_spec, struct environ_args,
	    environ_item),
	DEFINE_WITHOUT_ARGS("environ.items", "All variables, with their values.", environ_items),
	DEFINE("environ.setenv", "Set variables for the rest of the run.", setenv_spec,
	    struct environ_args, environ_setenv),
	DEFINE("environ.setval", "Set a variable for the rest of the run.", setval_spec,
	    struct environ_args, environ_setval),
	{ .run = NULL },
};
