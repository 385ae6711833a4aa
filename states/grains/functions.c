/* The functions that set grains. Those that read them are the master's. */

#include "data/args.h"
#include "data/compare.h"
#include "data/container.h"
#include "data/roles.h"
#include "data/show.h"
#include "data/value.h"
#include "states/grains/family.h"
#include "states/grains/store.h"
#include "thin/agent.h"
#include "thin/function.h"

struct set_args {
	const char *key;
	struct value *val;
	bool force;
	bool destructive;
	bool convert;
	const char *delimiter;
};

#define KEY_ROW ARG(struct set_args, key, ARG_TEXT, "the grain", .required = true)
#define VALUE_ROW ARG(struct set_args, val, ARG_ANY, "the value", .required = true)
#define FORCE_ROW ARG(struct set_args, force, ARG_BOOL, "replace a list or a dict too")
#define DESTRUCTIVE_ROW ARG(struct set_args, destructive, ARG_BOOL, "let None remove the grain")
#define DELIMITER_ROW \
	ARG(struct set_args, delimiter, ARG_TEXT, "between the parts of a path", .fallback = ":")
#define REFRESH_PILLAR_ROW \
	ARG_WITHOUT_EFFECT("refresh_pillar", "every run compiles the pillar anew")

static const struct arg_spec setvals_spec[] = {
	ARG_NAMED("grains", struct set_args, val, ARG_DICT, "values by name", .required = true),
	DESTRUCTIVE_ROW,
	REFRESH_PILLAR_ROW,
	{ 0 },
};

static struct value *
grains_setvals(struct task *t, const void *args)
{
	const struct set_args *a = args;

	return grains_store(t, a->val, a->destructive) < 0 ? NULL : a->val;
}

static const struct arg_spec setval_spec[] = {
	KEY_ROW,
	VALUE_ROW,
	DESTRUCTIVE_ROW,
	REFRESH_PILLAR_ROW,
	{ 0 },
};

static struct value *
grains_setval(struct task *t, const void *args)
{
	const struct set_args *a = args;
	struct value *grains = dict_new(t->arena);

	dict_set(grains, a->key, a->val);
	return grains_store(t, grains, a->destructive) < 0 ? NULL : grains;
}

static const struct arg_spec set_spec[] = {
	KEY_ROW,
	ARG(struct set_args, val, ARG_ANY, "the value", .fallback = "''"),
	FORCE_ROW,
	DESTRUCTIVE_ROW,
	DELIMITER_ROW,
	{ 0 },
};

static struct value *
report(struct task *t, bool result, const char *comment, struct value *changes)
{
	struct value *answer = dict_new(t->arena);

	dict_set_text(answer, "comment", comment);
	dict_set(answer, "changes", changes);
	dict_set_bool(answer, "result", result);
	t->retcode = !result;
	return answer;
}

static struct value *
grains_set(struct task *t, const void *args)
{
	const struct set_args *a = args;
	bool deleting = a->destructive && !value_given(a->val);
	struct grain g;

	if (grain_open(t, a->key, a->delimiter, &g) < 0)
		return NULL;
	if (!deleting && value_equal(g.value, a->val))
		return report(t, true, "Grain is already set", dict_new(t->arena));
	if ((deleting ? grain_delete(&g, a->force) : grain_set(&g, a->val, a->force)) < 0)
		return report(t, false, t->err->text, dict_new(t->arena));
	return grain_save(&g) < 0 ? NULL : report(t, true, "", grain_outcome(&g));
}

static const struct arg_spec delval_spec[] = {
	KEY_ROW,
	ARG(struct set_args, destructive, ARG_BOOL, "remove the name too"),
	FORCE_ROW,
	{ 0 },
};

static struct value *
grains_delval(struct task *t, const void *args)
{
	struct set_args a = *(const struct set_args *)args;

	a.val = value_none();
	a.delimiter = ":";
	return grains_set(t, &a);
}

static const struct arg_spec delkey_spec[] = {
	KEY_ROW,
	FORCE_ROW,
	{ 0 },
};

static struct value *
grains_delkey(struct task *t, const void *args)
{
	struct set_args a = *(const struct set_args *)args;

	a.destructive = true;
	return grains_delval(t, &a);
}

static const struct arg_spec append_spec[] = {
	KEY_ROW,
	VALUE_ROW,
	ARG(struct set_args, convert, ARG_BOOL, "turn a grain that is not a list into one"),
	DELIMITER_ROW,
	{ 0 },
};

static struct value *
not_a_list(struct task *t, const char *key)
{
	return value_printf(t->arena, "The key %s is not a valid list", key);
}

static struct value *
grains_append(struct task *t, const void *args)
{
	const struct set_args *a = args;
	struct grain g;

	if (grain_open(t, a->key, a->delimiter, &g) < 0)
		return NULL;
	if (g.value != NULL && g.value->kind != VALUE_LIST && !a->convert)
		return not_a_list(t, a->key);
	struct value *list = list_of(t->arena, g.value);
	if (list_find(list, a->val) != CONTAINER_NOT_FOUND)
		return value_printf(t->arena, "The val %s was already in the list %s",
		    value_show_text(t->arena, a->val), a->key);
	if (a->val->kind == VALUE_LIST)
		list_extend(list, a->val);
	else
		list_add(list, a->val);
	if (list != g.value && grain_set(&g, list, g.value != NULL) < 0)
		return NULL;
	return grain_save(&g) < 0 ? NULL : grain_outcome(&g);
}

static const struct arg_spec remove_spec[] = {
	KEY_ROW,
	VALUE_ROW,
	DELIMITER_ROW,
	{ 0 },
};

static struct value *
grains_remove(struct task *t, const void *args)
{
	const struct set_args *a = args;
	struct grain g;

	if (grain_open(t, a->key, a->delimiter, &g) < 0)
		return NULL;
	if (g.value != NULL && g.value->kind != VALUE_LIST)
		return not_a_list(t, a->key);
	size_t at = g.value != NULL ? list_find(g.value, a->val) : CONTAINER_NOT_FOUND;
	if (at == CONTAINER_NOT_FOUND)
		return value_printf(t->arena, "The val %s was not in the list %s",
		    value_show_text(t->arena, a->val), a->key);
	container_remove_at(g.value, at);
	return grain_save(&g) < 0 ? NULL : grain_outcome(&g);
}

const struct function_def grains_functions[] = {
	DEFINE("grains.append", "Add to a grain that is a list.", append_spec, struct set_args,
	    grains_append, .signature.settings = SETTING_GRAINS),
	DEFINE("grains.delkey", "Remove a grain.", delkey_spec, struct set_args, grains_delkey,
	    .signature.settings = SETTING_GRAINS),
	DEFINE("grains.delval", "Set a grain to None.", delval_spec, struct set_args, grains_delval,
	    .signature.settings = SETTING_GRAINS),
	DEFINE("grains.remove", "Take a value out of a grain that is a list.", remove_spec,
	    struct set_args, grains_remove, .signature.settings = SETTING_GRAINS),
	DEFINE("grains.set", "Set a grain, which may be a nested one.", set_spec, struct set_args,
	    grains_set, .signature.settings = SETTING_GRAINS),
	DEFINE("grains.setval", "Set a top-level grain.", setval_spec, struct set_args,
	    grains_setval, .signature.settings = SETTING_GRAINS),
	DEFINE("grains.setvals", "Set several top-level grains.", setvals_spec, struct set_args,
	    grains_setvals, .signature.settings = SETTING_GRAINS),
	{ .run = NULL },
};
