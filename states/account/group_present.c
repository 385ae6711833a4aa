/* The state group.present. */

#include <inttypes.h>
#include <string.h>

#include "base/ascii.h"
#include "base/err.h"
#include "base/str.h"
#include "data/args.h"
#include "data/container.h"
#include "data/show.h"
#include "data/value.h"
#include "states/account/family.h"
#include "states/account/lookup.h"
#include "states/account/toolset.h"
#include "states/account/user.h"
#include "thin/agent.h"
#include "thin/state.h"

struct present_args {
	const char *name;
	const char *gid;
	bool system;
	struct value *addusers;
	struct value *delusers;
	struct value *members;
	bool non_unique;
	bool local;
};

static const struct arg_spec present_spec[] = {
	ARG(struct present_args, name, ARG_TEXT, "the group", .required = true),
	ARG(struct present_args, gid, ARG_TEXT, "its ID"),
	ARG(struct present_args, system, ARG_BOOL, "pick a new group's ID from the system's range"),
	ARG(struct present_args, addusers, ARG_ANY, "users who are in it"),
	ARG(struct present_args, delusers, ARG_ANY, "users who are not"),
	ARG(struct present_args, members, ARG_ANY, "all of its users, in place of those two"),
	ARG(struct present_args, non_unique, ARG_BOOL, "another group may have this ID too"),
	ACCOUNT_LOCAL_ROW(struct present_args),
	{ 0 },
};

/* Turns the users into lists of names. `members` stays NULL if it is not given. */
static int
resolve_arguments(struct task *t, struct present_args *a)
{
	if (a->gid != NULL && *a->gid == '\0')
		a->gid = NULL;
	if (a->gid != NULL && !str_only(str_of(a->gid), ASCII_DIGITS))
		return err_set(t->err, "the gid '%s' is not a number", a->gid);
	if ((a->addusers = account_names(t, a->addusers)) == NULL ||
	    (a->delusers = account_names(t, a->delusers)) == NULL)
		return -1;
	if (names_without(t->arena, a->addusers, a->delusers)->len < a->addusers->len)
		return err_set(t->err, "a user cannot be in both addusers and delusers");
	if (!value_given(a->members) ||
	    (!value_truthy(a->members) && a->addusers->len + a->delusers->len > 0)) {
		a->members = NULL;
		return 0;
	}
	if (a->addusers->len + a->delusers->len > 0)
		return err_set(t->err, "members cannot be combined with addusers or delusers");
	return (a->members = account_names(t, a->members)) != NULL ? 0 : -1;
}

/* The properties that differ, with the values that they should have. */
static struct value *
compare(struct arena *ar, const struct present_args *a, const struct value *group)
{
	const struct value *members = list_of(ar, dict_get(group, "members"));
	struct value *joining = names_without(ar, a->addusers, members);
	struct value *leaving =
	    names_without(ar, a->delusers, names_without(ar, a->delusers, members));
	struct value *differences = dict_new(ar);

	if (a->gid != NULL &&
	    strcmp(a->gid, str_printf(ar, "%" PRId64, dict_int(group, "gid", -1))) != 0)
		dict_set_text(differences, "gid", a->gid);
	if (a->members != NULL &&
	    names_without(ar, a->members, members)->len +
		    names_without(ar, members, a->members)->len >
		0)
		dict_set(differences, "members", a->members);
	if (joining->len > 0)
		dict_set(differences, "addusers", joining);
	if (leaving->len > 0)
		dict_set(differences, "delusers", leaving);
	return differences;
}

/* Goes on after a failure: a user who is yet to be added must not keep another from leaving. */
static int
set_each(const struct account_db *db, const char *name, const struct value *users, bool member)
{
	int rc = 0;

	for (size_t i = 0; users != NULL && i < users->len; i++)
		rc |= db->tools->set_member(db, name, users->items[i]->str.ptr, member);
	return rc;
}

static int
update(struct state *st, const struct account_db *db, const struct present_args *a)
{
	const struct value *differences =
	    compare(st->arena, a, lookup_group(st->task, db->lookup_root, a->name));
	int rc = 0;

	if (dict_get(differences, "gid") != NULL)
		rc |= db->tools->set_gid(db, a->name, a->gid, a->non_unique);
	if (dict_get(differences, "members") != NULL)
		rc |= db->tools->set_members(db, a->name, a->members);
	rc |= set_each(db, a->name, dict_get(differences, "addusers"), true);
	rc |= set_each(db, a->name, dict_get(differences, "delusers"), false);

	struct value *left =
	    compare(st->arena, a, lookup_group(st->task, db->lookup_root, a->name));
	if (left->len == 0)
		return 0;
	dict_set(st->changes, "Failed", left);
	return rc < 0 ?
	    -1 :
	    err_set(st->err, "these could not be changed: %s", value_repr(st->arena, left));
}

static int
create_group(struct state *st, const struct account_db *db, const struct present_args *a)
{
	if (!state_may_change(st, "add the group %s", a->name)) {
		group_expect(st, a->name);
		return 0;
	}
	if (db->tools->add_group(db, a->name, a->gid, a->system, a->non_unique) < 0 ||
	    update(st, db, a) < 0)
		return -1;
	dict_extend(st->planned, lookup_group(st->task, db->lookup_root, a->name));
	return state_done(st, "New group %s created", a->name);
}

static int
group_present(struct state *st, const void *args)
{
	struct present_args a = *(const struct present_args *)args;
	struct account_db db;

	if (account_db_open(st->task, NULL, a.name, &db) < 0 || resolve_arguments(st->task, &a) < 0)
		return -1;
	account_db_keep_local(&db, a.local);
	const struct value *group = lookup_group(st->task, db.lookup_root, a.name);
	if (group == NULL)
		return create_group(st, &db, &a);
	const struct value *differences = compare(st->arena, &a, group);
	if (differences->len == 0)
		return state_ok(st, "Group %s is present and up to date", a.name);
	const char *listed = value_repr(st->arena, differences);
	if (!state_may_change(st, "change the group %s: %s", a.name, listed))
		return 0;
	state_plan_text(st, "Final", "All changes applied successfully");
	return update(st, &db, &a) < 0 ? -1 :
					 state_done(st, "Updated group %s: %s", a.name, listed);
}

const struct state_def group_present_states[] = {
	DEFINE("group.present", "A group with this ID and these members.", present_spec,
	    struct present_args, group_present),
	{ .run = NULL },
};
