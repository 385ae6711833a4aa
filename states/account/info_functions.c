/* The functions that only read accounts. */

#include "base/err.h"
#include "data/args.h"
#include "data/container.h"
#include "data/value.h"
#include "states/account/family.h"
#include "states/account/lookup.h"
#include "thin/agent.h"
#include "thin/function.h"

struct name_args {
	const char *name;
	const char *root;
};

static const struct arg_spec name_spec[] = {
	ARG(struct name_args, name, ARG_TEXT, "the account", .required = true),
	ACCOUNT_ROOT_ROW(struct name_args),
	{ 0 },
};

static const struct arg_spec getent_spec[] = {
	ARG_WITHOUT_EFFECT("refresh", "accounts are read anew each time"),
	ACCOUNT_ROOT_ROW(struct name_args),
	{ 0 },
};

static const struct arg_spec list_spec[] = {
	ACCOUNT_ROOT_ROW(struct name_args),
	{ 0 },
};

static struct value *
user_info(struct task *t, const void *args)
{
	const struct name_args *a = args;
	struct value *info = lookup_user(t, a->root, a->name);

	return info != NULL || lookup_check(t, a->root) < 0 ? info : dict_new(t->arena);
}

static struct value *
user_list_groups(struct task *t, const void *args)
{
	const struct value *info = user_info(t, args);

	return info != NULL ? list_of(t->arena, dict_get(info, "groups")) : NULL;
}

static struct value *
user_primary_group(struct task *t, const void *args)
{
	const struct name_args *a = args;
	const struct value *info = user_info(t, a);
	const struct value *gid = dict_get(info, "gid");

	if (info == NULL)
		return NULL;
	if (gid == NULL)
		return err_null(t->err, "there is no user '%s'", a->name);
	return value_text(t->arena, lookup_group_name(t, a->root, gid->integer));
}

static struct value *
user_getent(struct task *t, const void *args)
{
	const struct name_args *a = args;
	struct value *users = lookup_entries(t, a->root, "passwd");

	if (lookup_check(t, a->root) < 0)
		return NULL;
	for (size_t i = 0; i < users->len; i++)
		container_replace(users, i, describe_user(t, a->root, users->items[i]));
	return users;
}

static struct value *
user_list_users(struct task *t, const void *args)
{
	const struct name_args *a = args;

	return lookup_names(t, a->root, "passwd");
}

static struct value *
group_info(struct task *t, const void *args)
{
	const struct name_args *a = args;
	struct value *info = lookup_group(t, a->root, a->name);

	return info != NULL || lookup_check(t, a->root) < 0 ? info : dict_new(t->arena);
}

static struct value *
group_getent(struct task *t, const void *args)
{
	const struct name_args *a = args;
	struct value *groups = lookup_entries(t, a->root, "group");

	if (lookup_check(t, a->root) < 0)
		return NULL;
	for (size_t i = 0; i < groups->len; i++)
		container_replace(groups, i, describe_group(t, groups->items[i]));
	return groups;
}

static struct value *
shadow_info(struct task *t, const void *args)
{
	const struct name_args *a = args;

	/* In place of a shadow file that it cannot read, systemd makes up an entry for root. */
	if (lookup_check_shadow(t, a->root) < 0)
		return NULL;
	struct value *info = lookup_shadow(t, a->root, a->name);

	if (info != NULL)
		return info;
	info = dict_new(t->arena);
	dict_set_text(info, "name", "");
	dict_set_text(info, "passwd", "");
	for (size_t i = 0; i < AGEING_FIELDS; i++)
		dict_set_text(info, ageing_names[i], "");
	return info;
}

static struct value *
shadow_list_users(struct task *t, const void *args)
{
	const struct name_args *a = args;

	return lookup_check_shadow(t, a->root) < 0 ? NULL : lookup_names(t, a->root, "shadow");
}

const struct function_def account_info_functions[] = {
	DEFINE("group.getent", "All groups.", getent_spec, struct name_args, group_getent),
	DEFINE("group.info", "A group's ID and members.", name_spec, struct name_args, group_info),
	DEFINE("shadow.info", "A user's password hash and its ageing.", name_spec, struct name_args,
	    shadow_info),
	DEFINE("shadow.list_users", "The names in the shadow file.", list_spec, struct name_args,
	    shadow_list_users),
	DEFINE("user.getent", "All users.", getent_spec, struct name_args, user_getent),
	DEFINE("user.info", "A user's IDs, groups, home, shell and full name.", name_spec,
	    struct name_args, user_info),
	DEFINE("user.list_groups", "The groups that a user is in.", name_spec, struct name_args,
	    user_list_groups),
	DEFINE("user.list_users", "The names of all users.", list_spec, struct name_args,
	    user_list_users),
	DEFINE("user.primary_group", "The name of a user's primary group.", name_spec,
	    struct name_args, user_primary_group),
	{ .run = NULL },
};
