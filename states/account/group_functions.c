/* The functions that change groups. */

#include "base/str.h"
#include "data/args.h"
#include "data/container.h"
#include "data/show.h"
#include "data/value.h"
#include "states/account/family.h"
#include "states/account/lookup.h"
#include "states/account/toolset.h"
#include "thin/agent.h"
#include "thin/function.h"

struct group_args {
	const char *name;
	const char *gid;
	bool system;
	bool non_unique;
	bool local;
	const char *username;
	struct value *members_list;
	const char *root;
};

#define NAME_ROW ARG(struct group_args, name, ARG_TEXT, "the group", .required = true)
#define ROOT_ROW ACCOUNT_ROOT_ROW(struct group_args)
#define NON_UNIQUE_ROW \
	ARG(struct group_args, non_unique, ARG_BOOL, "another group may have this ID too")

static const struct arg_spec add_spec[] = {
	NAME_ROW,
	ARG(struct group_args, gid, ARG_TEXT, "its ID"),
	ARG(struct group_args, system, ARG_BOOL, "pick the ID from the system's range"),
	ROOT_ROW,
	NON_UNIQUE_ROW,
	ACCOUNT_LOCAL_ROW(struct group_args),
	{ 0 },
};

static const struct arg_spec delete_spec[] = {
	NAME_ROW,
	ROOT_ROW,
	ARG_WITHOUT_EFFECT("local", "only a group in the host's own files is ever removed"),
	{ 0 },
};

static const struct arg_spec chgid_spec[] = {
	NAME_ROW,
	ARG(struct group_args, gid, ARG_TEXT, "its new ID", .required = true),
	ROOT_ROW,
	NON_UNIQUE_ROW,
	{ 0 },
};

static const struct arg_spec member_spec[] = {
	NAME_ROW,
	ARG(struct group_args, username, ARG_TEXT, "the user", .required = true),
	ROOT_ROW,
	{ 0 },
};

static const struct arg_spec members_spec[] = {
	NAME_ROW,
	ARG(struct group_args, members_list, ARG_ANY, "the users, as a list or with commas",
	    .required = true),
	ROOT_ROW,
	{ 0 },
};

static struct value *
call_add(struct task *t, const void *args)
{
	const struct group_args *a = args;
	struct account_db db;

	if (account_db_open(t, a->root, a->name, &db) < 0)
		return NULL;
	account_db_keep_local(&db, a->local);
	return account_outcome(
	    t, db.tools->add_group(&db, a->name, a->gid, a->system, a->non_unique));
}

static struct value *
call_delete(struct task *t, const void *args)
{
	const struct group_args *a = args;
	struct account_db db;

	return account_db_open(t, a->root, a->name, &db) < 0 ?
	    NULL :
	    account_outcome(t, db.tools->delete_group(&db, a->name));
}

static struct value *
call_chgid(struct task *t, const void *args)
{
	const struct group_args *a = args;
	const struct value *gid = dict_get(lookup_group(t, a->root, a->name), "gid");
	struct account_db db;

	if (account_db_open(t, a->root, a->name, &db) < 0)
		return NULL;
	if (gid != NULL && str_is(value_show(t->arena, gid), a->gid))
		return value_bool(true);
	return account_outcome(t, db.tools->set_gid(&db, a->name, a->gid, a->non_unique));
}

static struct value *
set_member(struct task *t, const struct group_args *a, bool member)
{
	const struct value *members =
	    list_of(t->arena, dict_get(lookup_group(t, a->root, a->name), "members"));
	struct account_db db;

	if (account_db_open(t, a->root, a->name, &db) < 0 || account_check_name(t, a->username) < 0)
		return NULL;
	if (list_has_text(members, a->username) == member)
		return value_bool(true);
	return account_outcome(t, db.tools->set_member(&db, a->name, a->username, member));
}

static struct value *
call_adduser(struct task *t, const void *args)
{
	return set_member(t, args, true);
}

static struct value *
call_deluser(struct task *t, const void *args)
{
	return set_member(t, args, false);
}

static struct value *
call_members(struct task *t, const void *args)
{
	const struct group_args *a = args;
	const struct value *users = account_names(t, a->members_list);
	struct account_db db;

	if (users == NULL || account_db_open(t, a->root, a->name, &db) < 0)
		return NULL;
	return account_outcome(t, db.tools->set_members(&db, a->name, users));
}

const struct function_def group_functions[] = {
	DEFINE("group.add", "Add a group.", add_spec, struct group_args, call_add),
	DEFINE("group.adduser", "Put a user into a group.", member_spec, struct group_args,
	    call_adduser),
	DEFINE("group.chgid", "Change a group's ID.", chgid_spec, struct group_args, call_chgid),
	DEFINE("group.delete", "Remove a group.", delete_spec, struct group_args, call_delete),
	DEFINE("group.deluser", "Take a user out of a group.", member_spec, struct group_args,
	    call_deluser),
	DEFINE("group.members", "Replace a group's members.", members_spec, struct group_args,
	    call_members),
	{ .run = NULL },
};
