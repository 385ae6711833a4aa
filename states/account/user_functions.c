/* The functions that change users. */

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
#include "thin/function.h"

struct user_args {
	struct new_user user;
	const char *gecos[GECOS_FIELDS];
	struct value *groups;
	const char *value;
	bool flag;
	bool force;
	bool local;
	const char *root;
};

#define NAME_ROW \
	ARG_NAMED("name", struct user_args, user.name, ARG_TEXT, "the user", .required = true)
#define ROOT_ROW ACCOUNT_ROOT_ROW(struct user_args)

static const struct arg_spec add_spec[] = {
	NAME_ROW,
	ARG_NAMED("uid", struct user_args, user.uid, ARG_TEXT, "the user's ID"),
	ARG_NAMED("gid", struct user_args, user.gid, ARG_TEXT, "the primary group, by name or ID"),
	ARG(struct user_args, groups, ARG_ANY, "further groups"),
	ARG_NAMED("home", struct user_args, user.home, ARG_TEXT, "the home directory"),
	ARG_NAMED("shell", struct user_args, user.shell, ARG_TEXT, "the login shell"),
	ARG_NAMED("unique", struct user_args, user.unique, ARG_BOOL,
	    "no other user may have this ID", .fallback = "True"),
	ARG_NAMED("system", struct user_args, user.system, ARG_BOOL,
	    "pick the ID from the system's range"),
	ARG_NAMED("fullname", struct user_args, gecos[0], ARG_TEXT, "the full name"),
	ARG_NAMED("roomnumber", struct user_args, gecos[1], ARG_TEXT, "the room"),
	ARG_NAMED("workphone", struct user_args, gecos[2], ARG_TEXT, "the telephone at work"),
	ARG_NAMED("homephone", struct user_args, gecos[3], ARG_TEXT, "the telephone at home"),
	ARG_NAMED("other", struct user_args, gecos[4], ARG_TEXT, "the rest of the comment"),
	ARG_NAMED("createhome", struct user_args, user.createhome, ARG_BOOL,
	    "make the home directory", .fallback = "True"),
	ARG_WITHOUT_EFFECT("loginclass", "it is for BSD"),
	ARG_NAMED("nologinit", struct user_args, user.nologinit, ARG_BOOL,
	    "keep the user out of lastlog and faillog"),
	ROOT_ROW,
	ARG_NAMED("usergroup", struct user_args, user.usergroup, ARG_ANY,
	    "whether to make a group of the same name"),
	ACCOUNT_LOCAL_ROW(struct user_args),
	{ 0 },
};

static const struct arg_spec delete_spec[] = {
	NAME_ROW,
	ARG_NAMED(
	    "remove", struct user_args, flag, ARG_BOOL, "remove the home directory and mail too"),
	ARG(struct user_args, force, ARG_BOOL, "even if the user is logged in"),
	ROOT_ROW,
	ACCOUNT_LOCAL_ROW(struct user_args),
	{ 0 },
};

static const struct arg_spec chgroups_spec[] = {
	NAME_ROW,
	ARG(struct user_args, groups, ARG_ANY, "the groups, as a list or with commas",
	    .required = true),
	ARG_NAMED("append", struct user_args, flag, ARG_BOOL, "stay in all other groups"),
	ROOT_ROW,
	{ 0 },
};

static const struct arg_spec chhome_spec[] = {
	NAME_ROW,
	ARG_NAMED(
	    "home", struct user_args, value, ARG_PATH, "the new home directory", .required = true),
	ARG_NAMED("persist", struct user_args, flag, ARG_BOOL, "move the old one there"),
	ROOT_ROW,
	{ 0 },
};

#define VALUE_SPEC(word, member) \
	{ \
		NAME_ROW, \
		    ARG_NAMED(word, struct user_args, member, ARG_TEXT, "the new value", \
			.required = true), \
		    ROOT_ROW, \
		{ \
			0 \
		} \
	}

static const struct arg_spec chuid_spec[] = VALUE_SPEC("uid", value);
static const struct arg_spec chgid_spec[] = VALUE_SPEC("gid", value);
static const struct arg_spec chshell_spec[] = VALUE_SPEC("shell", value);
static const struct arg_spec rename_spec[] = VALUE_SPEC("new_name", value);
static const struct arg_spec chfullname_spec[] = VALUE_SPEC("fullname", gecos[0]);
static const struct arg_spec chroomnumber_spec[] = VALUE_SPEC("roomnumber", gecos[1]);
static const struct arg_spec chworkphone_spec[] = VALUE_SPEC("workphone", gecos[2]);
static const struct arg_spec chhomephone_spec[] = VALUE_SPEC("homephone", gecos[3]);
static const struct arg_spec chother_spec[] = VALUE_SPEC("other", gecos[4]);

static int
open_db(struct task *t, const struct user_args *a, struct account_db *db)
{
	if (account_db_open(t, a->root, a->user.name, db) < 0)
		return -1;
	account_db_keep_local(db, a->local);
	return user_check_fields(t, &a->user, a->gecos);
}

static struct value *
call_add(struct task *t, const void *args)
{
	const struct user_args *a = args;
	const struct value *groups = account_names(t, a->groups);
	struct new_user user = a->user;
	struct account_db db;

	if (groups == NULL || open_db(t, a, &db) < 0)
		return NULL;
	user.gecos = user_gecos(t->arena, a->gecos, NULL);
	return account_outcome(t, user_add(&db, user, groups));
}

static struct value *
call_delete(struct task *t, const void *args)
{
	const struct user_args *a = args;
	struct account_db db;

	if (open_db(t, a, &db) < 0)
		return NULL;
	const struct value *user = account_require_user(&db, a->user.name);

	return account_outcome(t, user != NULL ? user_delete(&db, user, a->flag, a->force) : -1);
}

static struct value *
call_chgroups(struct task *t, const void *args)
{
	const struct user_args *a = args;
	const struct value *groups = account_names(t, a->groups);
	struct account_db db;

	if (groups == NULL || open_db(t, a, &db) < 0)
		return NULL;
	return account_outcome(t, db.tools->set_groups(&db, a->user.name, groups, a->flag));
}

/* `key` is what user.info calls the field. */
static struct value *
set_field(struct task *t, const struct user_args *a, enum passwd_field field, const char *key)
{
	struct account_db db;
	const struct value *user =
	    open_db(t, a, &db) < 0 ? NULL : account_require_user(&db, a->user.name);

	if (user == NULL)
		return NULL;
	if (key != NULL && str_is(value_show(t->arena, dict_get(user, key)), a->value))
		return value_bool(true);
	struct value *wanted = dict_new(t->arena);

	if (key != NULL)
		dict_set_text(wanted, key, a->value);
	if (user_check_new_ids(&db, user, wanted) < 0 ||
	    (a->flag && user_check_move(&db, user, a->value) < 0))
		return account_outcome(t, -1);
	const char *value = field == PASSWD_GECOS ? user_gecos(t->arena, a->gecos, user) : a->value;
	return account_outcome(t,
	    db.tools->set_field(
		&db, a->user.name, field, value, a->flag ? FIELD_MOVE_HOME : FIELD_PLAIN));
}

static struct value *
call_chuid(struct task *t, const void *args)
{
	return set_field(t, args, PASSWD_UID, "uid");
}

static struct value *
call_chgid(struct task *t, const void *args)
{
	return set_field(t, args, PASSWD_GID, "gid");
}

static struct value *
call_chhome(struct task *t, const void *args)
{
	return set_field(t, args, PASSWD_HOME, "home");
}

static struct value *
call_chshell(struct task *t, const void *args)
{
	return set_field(t, args, PASSWD_SHELL, "shell");
}

static struct value *
call_chgecos(struct task *t, const void *args)
{
	return set_field(t, args, PASSWD_GECOS, NULL);
}

static struct value *
call_rename(struct task *t, const void *args)
{
	const struct user_args *a = args;

	if (account_check_name(t, a->value) < 0)
		return NULL;
	if (lookup_user(t, a->root, a->value) != NULL)
		return err_null(t->err, "there is already a user '%s'", a->value);
	return set_field(t, a, PASSWD_NAME, "name");
}

const struct function_def user_functions[] = {
	DEFINE("user.add", "Add a user.", add_spec, struct user_args, call_add),
	DEFINE("user.chfullname", "Change a user's full name.", chfullname_spec, struct user_args,
	    call_chgecos),
	DEFINE("user.chgid", "Change a user's primary group.", chgid_spec, struct user_args,
	    call_chgid),
	DEFINE("user.chgroups", "Change a user's further groups.", chgroups_spec, struct user_args,
	    call_chgroups),
	DEFINE("user.chhome", "Change a user's home directory.", chhome_spec, struct user_args,
	    call_chhome),
	DEFINE("user.chhomephone", "Change a user's telephone at home.", chhomephone_spec,
	    struct user_args, call_chgecos),
	DEFINE("user.chother", "Change the rest of a user's comment.", chother_spec,
	    struct user_args, call_chgecos),
	DEFINE("user.chroomnumber", "Change a user's room.", chroomnumber_spec, struct user_args,
	    call_chgecos),
	DEFINE("user.chshell", "Change a user's login shell.", chshell_spec, struct user_args,
	    call_chshell),
	DEFINE("user.chuid", "Change a user's ID.", chuid_spec, struct user_args, call_chuid),
	DEFINE("user.chworkphone", "Change a user's telephone at work.", chworkphone_spec,
	    struct user_args, call_chgecos),
	DEFINE("user.delete", "Remove a user.", delete_spec, struct user_args, call_delete),
	DEFINE("user.rename", "Change a user's name.", rename_spec, struct user_args, call_rename),
	{ .run = NULL },
};
