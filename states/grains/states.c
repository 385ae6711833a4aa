/* The grains.* states. */

#include "base/err.h"
#include "data/args.h"
#include "data/compare.h"
#include "data/container.h"
#include "data/roles.h"
#include "data/show.h"
#include "data/value.h"
#include "states/grains/family.h"
#include "states/grains/store.h"
#include "thin/state.h"

struct grain_args {
	const char *name;
	struct value *value;
	const char *delimiter;
	bool force;
	bool destructive;
	bool convert;
};

#define NAME_ROW \
	ARG(struct grain_args, name, ARG_TEXT, "the grain, or a path such as site:rack", \
	    .required = true)
#define DELIMITER_ROW \
	ARG(struct grain_args, delimiter, ARG_TEXT, "between the parts of the path", \
	    .fallback = ":")
#define FORCE_ROW ARG(struct grain_args, force, ARG_BOOL, "replace a list or a dict too")

/* Fails, in a dry run too, if the grains file cannot give the grain its value. */
static int
check_settable(struct state *st, const struct grain *g)
{
	if (!g->is_overridden)
		return 0;
	return err_set(st->err,
	    "the grain %s comes from the roster or the configuration, which overrides the grains "
	    "file",
	    g->steps->items[0]->str.ptr);
}

/* Saves a grain after the gate, and fails if templates would still see another value. */
static int
save(struct state *st, const struct grain *g)
{
	struct grain seen;

	if (grain_save(g) < 0 || grain_open(st->task, g->path, g->delimiter, &seen) < 0)
		return -1;
	if (!value_equal(seen.value, g->value))
		return err_set(st->err,
		    "the grain %s comes from the system, so the grains file cannot remove it",
		    g->path);
	return 0;
}

static struct value *
dict_of_one(struct arena *ar, const char *key, struct value *item)
{
	struct value *dict = dict_new(ar);

	dict_set(dict, key, item);
	return dict;
}

static const struct arg_spec exists_spec[] = {
	NAME_ROW,
	DELIMITER_ROW,
	{ 0 },
};

static int
grains_exists(struct state *st, const void *args)
{
	const struct grain_args *a = args;
	struct grain g;

	if (grain_open(st->task, a->name, a->delimiter, &g) < 0)
		return -1;
	if (g.value == NULL)
		return err_unmet(st->err, "there is no grain %s", a->name);
	return state_ok(st, "The grain %s exists", a->name);
}

static const struct arg_spec present_spec[] = {
	NAME_ROW,
	ARG(struct grain_args, value, ARG_ANY, "its value", .required = true),
	DELIMITER_ROW,
	FORCE_ROW,
	{ 0 },
};

static int
grains_present(struct state *st, const void *args)
{
	const struct grain_args *a = args;
	struct grain g;

	if (grain_open(st->task, a->name, a->delimiter, &g) < 0)
		return -1;
	if (value_equal(g.value, a->value))
		return state_ok(st, "The grain %s is already set", a->name);
	bool is_new = g.value == NULL;
	if (grain_set(&g, a->value, a->force) < 0)
		return -1;

	if (!st->test)
		state_plan(st, g.steps->items[0]->str.ptr, g.top->items[0]);
	else if (is_new)
		state_plan_text(st, "new", a->name);
	else
		state_plan(st, "changed", dict_of_one(st->arena, a->name, a->value));
	if (check_settable(st, &g) < 0)
		return -1;
	if (!state_may_change(st, "set the grain %s", a->name))
		return 0;
	if (save(st, &g) < 0)
		return -1;
	return state_done(st, "Set the grain %s", a->name);
}

static const struct arg_spec absent_spec[] = {
	NAME_ROW,
	ARG(struct grain_args, destructive, ARG_BOOL, "remove it instead of setting it to None"),
	DELIMITER_ROW,
	FORCE_ROW,
	{ 0 },
};

static int
grains_absent(struct state *st, const void *args)
{
	const struct grain_args *a = args;
	struct grain g;

	if (grain_open(st->task, a->name, a->delimiter, &g) < 0)
		return -1;
	if (g.value == NULL || (!value_given(g.value) && !a->destructive))
		return state_ok(st, "The grain %s has no value", a->name);
	if ((a->destructive ? grain_delete(&g, a->force) : grain_set(&g, value_none(), a->force)) <
	    0)
		return -1;

	state_plan_text(st, a->destructive ? "deleted" : "grain", a->name);
	if (!a->destructive)
		state_plan(st, "value", value_none());
	if (check_settable(st, &g) < 0)
		return -1;
	if (!state_may_change(st, "%s the grain %s", a->destructive ? "remove" : "clear", a->name))
		return 0;
	if (save(st, &g) < 0)
		return -1;
	return state_done(st, "%s the grain %s", a->destructive ? "Removed" : "Cleared", a->name);
}

static const struct arg_spec list_spec[] = {
	NAME_ROW,
	ARG(struct grain_args, value, ARG_ANY, "a member, or a list of them", .required = true),
	DELIMITER_ROW,
	{ 0 },
};

static int
open_list(struct state *st, const struct grain_args *a, struct grain *g)
{
	if (grain_open(st->task, a->name, a->delimiter, g) < 0)
		return -1;
	if (value_truthy(g->value) && g->value->kind != VALUE_LIST && !a->convert)
		return err_set(st->err, "the grain %s is a %s, not a list", a->name,
		    value_type_name(g->value));
	return 0;
}

/* Puts `members` at the end of `list`, unless they are there. Returns whether one was not. */
static bool
add_missing(struct value *list, const struct value *members)
{
	size_t before = list->len;

	for (size_t i = 0; i < members->len; i++)
		if (list_find(list, members->items[i]) == CONTAINER_NOT_FOUND)
			list_add(list, members->items[i]);
	return list->len > before;
}

/*
 * Adds the state's value to `list`, and makes that the grain's value. Returns 1, or 0 if the list
 * holds it already, or -1.
 */
static int
extend(struct state *st, const struct grain_args *a, struct grain *g, struct value *list)
{
	if (!add_missing(list, list_of(st->arena, a->value)))
		return state_ok(st, "The grain %s already holds %s", a->name,
		    value_show_text(st->arena, a->value));
	return grain_set(g, list, g->value != NULL) < 0 ? -1 : 1;
}

static int
save_extended(struct state *st, const struct grain_args *a, const struct grain *g)
{
	const char *what = value_show_text(st->arena, a->value);

	if (check_settable(st, g) < 0)
		return -1;
	if (!state_may_change(st, "add %s to the grain %s", what, a->name))
		return 0;
	if (save(st, g) < 0)
		return -1;
	return state_done(st, "Added %s to the grain %s", what, a->name);
}

static int
grains_list_present(struct state *st, const void *args)
{
	const struct grain_args *a = args;
	struct grain g;

	if (open_list(st, a, &g) < 0)
		return -1;
	int extended = extend(st, a, &g, value_truthy(g.value) ? g.value : list_new(st->arena));
	if (extended <= 0)
		return extended;
	state_plan(st, "new", grain_outcome(&g));
	return save_extended(st, a, &g);
}

static const struct arg_spec append_spec[] = {
	NAME_ROW,
	ARG(struct grain_args, value, ARG_ANY, "a member, or a list of them", .required = true),
	ARG(struct grain_args, convert, ARG_BOOL, "turn a grain that is not a list into one"),
	DELIMITER_ROW,
	{ 0 },
};

static int
grains_append(struct state *st, const void *args)
{
	const struct grain_args *a = args;
	struct grain g;

	if (open_list(st, a, &g) < 0)
		return -1;
	if (g.value == NULL || (g.value->kind != VALUE_LIST && !a->convert))
		return err_unmet(st->err,
		    "there is no list %s among the grains; grains.list_present makes one", a->name);
	int extended = extend(st, a, &g, list_of(st->arena, g.value));
	if (extended <= 0)
		return extended;
	state_plan(st, "added", a->value);
	return save_extended(st, a, &g);
}

static int
grains_list_absent(struct state *st, const void *args)
{
	const struct grain_args *a = args;
	const struct value *unwanted = list_of(st->arena, a->value);
	struct value *deleted = list_new(st->arena);
	struct grain g;

	if (open_list(st, a, &g) < 0)
		return -1;
	for (size_t i = 0; g.value != NULL && i < g.value->len;) {
		if (list_find(unwanted, g.value->items[i]) == CONTAINER_NOT_FOUND) {
			i++;
			continue;
		}
		list_add(deleted, g.value->items[i]);
		container_remove_at(g.value, i);
	}
	if (deleted->len == 0)
		return state_ok(st, "The grain %s does not hold %s", a->name,
		    value_show_text(st->arena, a->value));

	const char *what = value_join(st->arena, deleted, ", ").ptr;
	state_plan(st, "deleted", deleted);
	if (check_settable(st, &g) < 0)
		return -1;
	if (!state_may_change(st, "take %s out of the grain %s", what, a->name))
		return 0;
	if (save(st, &g) < 0)
		return -1;
	return state_done(st, "Took %s out of the grain %s", what, a->name);
}

const struct state_def grains_states[] = {
	DEFINE("grains.absent", "A grain is None, or does not exist.", absent_spec,
	    struct grain_args, grains_absent, .signature.settings = SETTING_GRAINS),
	DEFINE("grains.append", "An existing list holds a value.", append_spec, struct grain_args,
	    grains_append, .signature.settings = SETTING_GRAINS),
	DEFINE("grains.exists", "Fail unless a grain exists.", exists_spec, struct grain_args,
	    grains_exists, .signature.settings = SETTING_GRAINS),
	DEFINE("grains.list_absent", "A list lacks some values.", list_spec, struct grain_args,
	    grains_list_absent, .signature.settings = SETTING_GRAINS),
	DEFINE("grains.list_present", "A grain is a list that holds some values.", list_spec,
	    struct grain_args, grains_list_present, .signature.settings = SETTING_GRAINS),
	DEFINE("grains.present", "A grain has a value.", present_spec, struct grain_args,
	    grains_present, .signature.settings = SETTING_GRAINS),
	{ .run = NULL },
};
