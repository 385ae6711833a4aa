#include <errno.h>
#include <string.h>

#include "base/buf.h"
#include "base/err.h"
#include "base/secret.h"
#include "base/str.h"
#include "data/compare.h"
#include "data/container.h"
#include "data/show.h"
#include "data/value.h"
#include "states/lib/resource.h"
#include "thin/agent.h"
#include "thin/gate.h"
#include "thin/runner/waiting.h"
#include "thin/state.h"

#define ANY_SET (PROPERTY_SET | PROPERTY_ADDS)

enum action {
	ACTION_CREATE,
	ACTION_UPDATE,
	ACTION_RECREATE,
	ACTION_REMOVE,
};

static const struct {
	const char *planned;
	const char *done;
} verbs[] = {
	[ACTION_CREATE] = { "create", "Created" },
	[ACTION_UPDATE] = { "update", "Updated" },
	[ACTION_RECREATE] = { "recreate", "Recreated" },
	[ACTION_REMOVE] = { "remove", "Removed" },
};

struct resource
resource_new(
    struct state *st, const struct resource_type *type, const char *name, const void *context)
{
	return (struct resource){ .state = st,
		.task = st->task,
		.type = type,
		.name = name,
		.context = context,
		.wanted = dict_new(st->arena),
		.found = dict_new(st->arena),
		.changing = dict_new(st->arena) };
}

void
resource_want(struct resource *r, const char *property, struct value *value)
{
	if (value != NULL && value_given(dict_get(r->state->low, property)))
		dict_set(r->wanted, property, value);
}

/* Such as "database shop". */
static const char *
title(const struct resource *r)
{
	return r->name != NULL ? str_printf(r->task->arena, "%s %s", r->type->noun, r->name) :
				 r->type->noun;
}

static const struct property *
properties(const struct resource *r)
{
	static const struct property none[] = { { 0 } };

	return r->type->properties != NULL ? r->type->properties : none;
}

static struct value *
value_of(const struct value *dict, const struct property *p)
{
	struct value *value = dict_get(dict, p->name);

	return value != NULL ? value : value_none();
}

static struct value *
as_reported(const struct resource *r, const struct value *dict, const struct property *p)
{
	struct value *value = value_of(dict, p);

	return (p->flags & PROPERTY_SECRET) && value_given(value) ?
	    value_text(r->task->arena, SECRET_MASK) :
	    value;
}

static const char *
shown(const struct resource *r, const struct value *dict, const struct property *p)
{
	return value_repr(r->task->arena, as_reported(r, dict, p));
}

/* A copy in which every scalar is text and every dict is sorted. */
static struct value *
normalized(struct arena *ar, const struct value *v)
{
	if (v->kind != VALUE_DICT && v->kind != VALUE_LIST)
		return value_str(ar, value_show(ar, v));
	struct value *copy = container_new(ar, v->kind);

	for (size_t i = 0; i < v->len; i++) {
		if (v->kind == VALUE_DICT)
			dict_put(copy, normalized(ar, v->keys[i]), normalized(ar, v->items[i]));
		else
			list_add(copy, normalized(ar, v->items[i]));
	}
	if (v->kind == VALUE_LIST)
		return copy;
	const struct value *keys = value_sorted_keys(ar, copy);
	struct value *sorted = dict_new(ar);

	for (size_t i = 0; i < keys->len; i++)
		dict_put(sorted, keys->items[i], dict_find(copy, keys->items[i]));
	return sorted;
}

static struct value *
as_text(struct arena *ar, const struct value *v)
{
	return value_str(ar, value_show(ar, normalized(ar, v)));
}

static bool
is_same(struct arena *ar, const struct value *a, const struct value *b)
{
	return value_equal(a, b) ||
	    (value_given(a) && value_given(b) && value_equal(as_text(ar, a), as_text(ar, b)));
}

/* The members of `these` that `those` lacks, each once. */
static struct value *
difference(struct arena *ar, struct value *these, struct value *those)
{
	struct value *seen = container_new(ar, VALUE_SET);
	struct value *extra = list_new(ar);

	these = list_of(ar, these);
	those = list_of(ar, those);
	for (size_t i = 0; i < those->len; i++)
		set_add(seen, as_text(ar, those->items[i]));
	for (size_t i = 0; i < these->len; i++) {
		struct value *text = as_text(ar, these->items[i]);

		if (dict_find(seen, text) == NULL)
			list_add(extra, these->items[i]);
		set_add(seen, text);
	}
	return extra;
}

struct value *
resource_gained(const struct resource *r, const char *property)
{
	return difference(
	    r->task->arena, dict_get(r->changing, property), dict_get(r->found, property));
}

struct value *
resource_lost(const struct resource *r, const char *property)
{
	struct value *new = dict_get(r->changing, property);

	return difference(r->task->arena, new != NULL ? dict_get(r->found, property) : NULL, new);
}

static struct value *
new_value(const struct resource *r, const struct property *p)
{
	struct arena *ar = r->task->arena;
	struct value *found = value_of(r->found, p);
	struct value *wanted = value_of(r->wanted, p);

	if (!(p->flags & PROPERTY_ADDS))
		return wanted;
	if (wanted->kind == VALUE_DICT) {
		struct value *entries = dict_new(ar);

		dict_extend(entries, found->kind == VALUE_DICT ? found : NULL);
		dict_extend(entries, wanted);
		return entries;
	}
	struct value *members = difference(ar, found, NULL);
	list_extend(members, difference(ar, wanted, members));
	return members;
}

static int
matches(const struct resource *r, const struct property *p)
{
	struct arena *ar = r->task->arena;
	struct value *found = value_of(r->found, p);
	struct value *wanted = value_of(r->wanted, p);

	if (p->matches != NULL)
		return p->matches(r, found, wanted);
	if (wanted->kind == VALUE_DICT)
		return is_same(ar, value_given(found) ? found : dict_new(ar), new_value(r, p));
	if (p->flags & ANY_SET)
		return difference(ar, wanted, found)->len == 0 &&
		    ((p->flags & PROPERTY_ADDS) || difference(ar, found, wanted)->len == 0);
	return is_same(ar, found, wanted);
}

/* Fills in `found` and `changing`. Returns whether the thing exists, or -1. */
static int
inspect(struct resource *r)
{
	r->found = dict_new(r->task->arena);
	r->changing = dict_new(r->task->arena);
	int exists = r->type->read(r, r->found);

	for (const struct property *p = properties(r); exists >= 0 && p->name != NULL; p++) {
		if (!value_given(value_of(r->wanted, p)) ||
		    (exists && (p->flags & PROPERTY_INITIAL)))
			continue;
		bool forced = r->forced != NULL && strcmp(p->name, r->forced) == 0;
		int right = exists && !forced ? matches(r, p) : 0;

		if (right < 0)
			return -1;
		if (!right)
			dict_set(r->changing, p->name, new_value(r, p));
	}
	return exists;
}

/* The first property that changes and has one of the `flags`, or NULL. */
static const struct property *
first_changing(const struct resource *r, unsigned flags)
{
	for (const struct property *p = properties(r); p->name != NULL; p++)
		if ((p->flags & flags) && dict_get(r->changing, p->name) != NULL)
			return p;
	return NULL;
}

/* Such as "database shop: owner from 'ann' to 'bob'". */
static const char *
describe(const struct resource *r)
{
	struct buf text = buf_new(r->task->arena);
	const char *separator = ":";

	buf_add_text(&text, title(r));
	for (const struct property *p = properties(r); p->name != NULL; p++) {
		if (dict_get(r->changing, p->name) == NULL)
			continue;
		buf_printf(&text, "%s %s", separator, p->name);
		if (value_given(value_of(r->found, p)))
			buf_printf(&text, " from %s to", shown(r, r->found, p));
		buf_printf(&text, " %s", shown(r, r->changing, p));
		separator = ",";
	}
	return buf_text(&text);
}

void
resource_report_new(const struct resource *r)
{
	for (const struct property *p = properties(r); p->name != NULL; p++)
		if (dict_get(r->changing, p->name) != NULL)
			state_plan(r->state, p->name, as_reported(r, r->changing, p));
}

static void
report(const struct resource *r, bool existed, bool exists)
{
	if (existed == exists && r->changing->len == 0)
		return;
	if (r->type->report != NULL) {
		r->type->report(r);
		return;
	}
	if (existed != exists)
		state_plan_old_new(r->state, "exists", value_bool(existed), value_bool(exists));
	for (const struct property *p = properties(r); p->name != NULL; p++)
		if (dict_get(r->changing, p->name) != NULL)
			state_plan_old_new(r->state, p->name, as_reported(r, r->found, p),
			    as_reported(r, r->changing, p));
}

static int
perform(const struct resource *r, enum action action)
{
	const struct resource_type *type = r->type;

	if (action == ACTION_UPDATE)
		return type->update(r);
	if (action != ACTION_CREATE && type->remove(r) < 0)
		return -1;
	return action == ACTION_REMOVE ? 0 : type->create(r);
}

/* `after` is the thing as it was read again. */
static int
verify(const struct resource *after, bool exists, enum action action)
{
	struct err *e = after->task->err;

	if (exists != (action != ACTION_REMOVE))
		return err_set(e, "after the attempt to %s it, the %s %s", verbs[action].planned,
		    title(after), exists ? "still exists" : "does not exist");
	for (const struct property *p = properties(after); exists && p->name != NULL; p++)
		if (dict_get(after->changing, p->name) != NULL)
			return err_set(e, "after the attempt to %s it, the %s has %s %s, not %s",
			    verbs[action].planned, title(after), p->name,
			    shown(after, after->found, p), shown(after, after->wanted, p));
	return 0;
}

/*
 * Turns `changing` from the plan into what has happened. An update may stop halfway through a set,
 * and a thing that is created again may lose what the state does not name.
 */
static void
note_outcome(struct resource *r, const struct resource *after, bool exists, enum action action)
{
	for (const struct property *p = properties(r); p->name != NULL; p++) {
		struct value *now = value_of(after->found, p);
		bool failed = dict_get(after->changing, p->name) != NULL;

		if (failed)
			dict_take(r->changing, p->name);
		if (exists && (failed || action == ACTION_RECREATE) &&
		    !is_same(r->task->arena, value_of(r->found, p), now))
			dict_set(r->changing, p->name, now);
	}
}

static int
change(struct resource *r, enum action action)
{
	struct state *st = r->state;
	const char *what = describe(r);
	bool existed = action != ACTION_CREATE;

	if (st->test && !r->type->dry_run_omits_changes)
		report(r, existed, action != ACTION_REMOVE);
	if (!state_may_change(st, "%s the %s", verbs[action].planned, what))
		return 0;
	int rc = perform(r, action);

	/* The thing is read again after a failure too, which must keep its own message. */
	struct err cause = *st->err;
	struct resource after = *r;

	if (rc == 0 && r->forced != NULL) {
		after.wanted = container_clone(st->arena, r->wanted);
		dict_take(after.wanted, r->forced);
	}
	int exists = inspect(&after);

	if (rc < 0)
		*st->err = cause;
	if (exists < 0)
		return rc < 0 ? -1 :
				err_wrap(st->err, "cannot verify the change to the %s", title(r));
	if (rc == 0)
		rc = verify(&after, exists, action);
	note_outcome(r, &after, exists, action);
	report(r, existed, exists);
	if (rc == 0)
		return state_done(st, "%s the %s", verbs[action].done, what);
	if (st->planned->len > 0)
		state_done(st, "The %s was changed only in part", title(r));
	return -1;
}

int
resource_unreadable(struct state *st)
{
	/* A retry must ask again. */
	gate_forget(st->task);
	st->err->kind = st->err->sys == EINVAL ? ERR_FINAL : ERR_UNEXPLAINED;
	return waiting_excuses(st) ? 0 : -1;
}

static int
unreadable(const struct resource *r)
{
	return r->type->needs_provider ? resource_unreadable(r->state) : -1;
}

int
resource_present(struct resource *r)
{
	int exists = inspect(r);

	if (exists <= 0)
		return exists < 0 ? unreadable(r) : change(r, ACTION_CREATE);
	if (r->changing->len == 0)
		return state_ok(r->state, "The %s is in the correct state", title(r));
	const struct property *fixed = first_changing(r, PROPERTY_FIXED);
	if (fixed != NULL)
		return err_set(r->task->err, "the %s has %s %s, which cannot be changed to %s",
		    title(r), fixed->name, shown(r, r->found, fixed), shown(r, r->wanted, fixed));
	if (first_changing(r, PROPERTY_RECREATES) == NULL)
		return change(r, ACTION_UPDATE);
	/* `create` works from `wanted`, so a set does not keep its other members. */
	for (size_t i = 0; i < r->changing->len; i++)
		container_replace(r->changing, i, dict_find(r->wanted, r->changing->keys[i]));
	return change(r, ACTION_RECREATE);
}

int
resource_absent(struct resource *r)
{
	container_clear(r->wanted);
	int exists = inspect(r);

	if (exists <= 0)
		return exists < 0 ? unreadable(r) :
				    state_ok(r->state, "The %s is already absent", title(r));
	return change(r, ACTION_REMOVE);
}

struct value *
resource_call(struct task *t, int (*state)(struct state *, const void *), const void *args)
{
	/* The state closes its task's gate when it is done. */
	struct task own = *t;
	struct state st = state_for_function(&own);

	return state(&st, args) < 0 ? NULL : value_bool(st.changes->len > 0);
}
