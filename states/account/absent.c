/* The states user.absent and group.absent. */

#include "base/err.h"
#include "base/str.h"
#include "data/args.h"
#include "data/container.h"
#include "data/value.h"
#include "states/account/family.h"
#include "states/account/lookup.h"
#include "states/account/toolset.h"
#include "states/account/user.h"
#include "thin/state.h"

struct absent_args {
	const char *name;
	bool purge;
	bool force;
	bool local;
};

static const struct arg_spec user_spec[] = {
	ARG(struct absent_args, name, ARG_TEXT, "the user", .required = true),
	ARG(struct absent_args, purge, ARG_BOOL, "remove the home directory and mail too"),
	ARG(struct absent_args, force, ARG_BOOL, "even if the user is logged in"),
	ACCOUNT_LOCAL_ROW(struct absent_args),
	{ 0 },
};

static const struct arg_spec group_spec[] = {
	ARG(struct absent_args, name, ARG_TEXT, "the group", .required = true),
	ACCOUNT_LOCAL_ROW(struct absent_args),
	{ 0 },
};

static int
user_absent(struct state *st, const void *args)
{
	const struct absent_args *a = args;
	struct account_db db;

	if (account_db_open(st->task, NULL, a->name, &db) < 0)
		return -1;
	account_db_keep_local(&db, a->local);
	const struct value *user = lookup_user(st->task, db.lookup_root, a->name);
	const struct value *groups = dict_get(user, "groups");

	if (groups == NULL)
		return state_ok(st, "User %s is not present", a->name);
	if (a->purge && user_check_home(&db, user, a->force) < 0)
		return err_wrap(st->err, "cannot purge");
	if (!state_may_change(st, "remove the user %s", a->name))
		return 0;
	int rc = user_delete(&db, user, a->purge, a->force);
	for (size_t i = 0; i < groups->len; i++)
		if (lookup_group(st->task, db.lookup_root, groups->items[i]->str.ptr) == NULL)
			dict_set_text(st->changes,
			    str_printf(st->arena, "%s group", groups->items[i]->str.ptr),
			    "removed");
	/* The account may be gone even if its files could not be removed. */
	if (lookup_user(st->task, db.lookup_root, a->name) == NULL)
		dict_set_text(st->changes, a->name, "removed");
	return rc < 0 ? -1 : state_done(st, "Removed user %s", a->name);
}

static int
group_absent(struct state *st, const void *args)
{
	const struct absent_args *a = args;
	struct account_db db;

	if (account_db_open(st->task, NULL, a->name, &db) < 0)
		return -1;
	account_db_keep_local(&db, a->local);
	if (lookup_group(st->task, db.lookup_root, a->name) == NULL)
		return state_ok(st, "Group %s is not present", a->name);
	if (!state_may_change(st, "remove the group %s", a->name))
		return 0;
	state_plan_text(st, a->name, "");
	if (db.tools->delete_group(&db, a->name) < 0)
		return -1;
	if (lookup_group(st->task, db.lookup_root, a->name) != NULL)
		return err_set(st->err, "the group '%s' still exists", a->name);
	return state_done(st, "Removed group %s", a->name);
}

const struct state_def account_absent_states[] = {
	DEFINE(
	    "group.absent", "No group of this name.", group_spec, struct absent_args, group_absent),
	DEFINE("user.absent", "No user of this name.", user_spec, struct absent_args, user_absent),
	{ .run = NULL },
};
