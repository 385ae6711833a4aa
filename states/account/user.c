#include <sys/stat.h>
#include <string.h>

#include "base/buf.h"
#include "base/err.h"
#include "base/fs.h"
#include "base/path.h"
#include "base/str.h"
#include "base/walk.h"
#include "data/container.h"
#include "data/show.h"
#include "data/value.h"
#include "states/account/lookup.h"
#include "states/account/toolset.h"
#include "states/account/user.h"
#include "states/lib/paths.h"
#include "states/lib/remove.h"
#include "thin/agent.h"
#include "thin/state.h"

#define EXPECTED_GROUPS "account.expected_groups"

/* The IDs that a user is about to give up. One that stays is -1. */
struct old_ids {
	int64_t uid;
	int64_t gid;
};

int
user_check_fields(
    struct task *t, const struct new_user *user, const char *const gecos[GECOS_FIELDS])
{
	for (size_t i = 0; i < GECOS_FIELDS; i++) {
		if (account_check_field(t, gecos_names[i], gecos[i]) < 0)
			return -1;
		if (gecos[i] != NULL && i + 1 < GECOS_FIELDS && strchr(gecos[i], ',') != NULL)
			return err_set(t->err,
			    "the %s cannot hold a comma, which separates it from the next field",
			    gecos_names[i]);
	}
	return account_check_field(t, "home", user->home) < 0 ?
	    -1 :
	    account_check_field(t, "shell", user->shell);
}

const char *
user_gecos(struct arena *ar, const char *const fields[GECOS_FIELDS], const struct value *old)
{
	struct buf gecos = buf_new(ar);

	for (size_t i = 0; i < GECOS_FIELDS; i++) {
		const char *field = fields[i] != NULL ? fields[i] : dict_text(old, gecos_names[i]);

		buf_printf(&gecos, "%s,", field != NULL ? field : "");
	}
	while (str_ends(buf_str(&gecos), ","))
		buf_truncate(&gecos, gecos.len - 1);
	return buf_text(&gecos);
}

int
user_check_new_home(const struct account_db *db, const char *home)
{
	/* Below another root, the tools follow no link out of it. */
	return home != NULL && db->root == NULL ? paths_check_parent(db->task, home) : 0;
}

int
user_add(const struct account_db *db, struct new_user user, const struct value *groups)
{
	if (user.createhome && user_check_new_home(db, user.home) < 0)
		return -1;
	/* The tools would try to make this group again. */
	if (user.gid == NULL && !value_truthy(user.usergroup) && list_has_text(groups, user.name))
		user.gid = user.name;
	if (db->tools->add_user(db, &user) < 0)
		return -1;
	const struct value *added = account_require_user(db, user.name);
	if (added == NULL)
		return -1;
	if (names_without(db->task->arena, groups, dict_get(added, "groups"))->len == 0)
		return 0;
	return db->tools->set_groups(db, user.name, groups, false);
}

static const char *
home_path(const struct account_db *db, const char *home)
{
	return db->root != NULL ? str_printf(db->task->arena, "%s/%s", db->root, home) : home;
}

/* The name of another user whose home is `dir` or lies in it; or NULL. */
static const char *
other_resident(const struct account_db *db, const char *name, const char *dir)
{
	const struct value *entries = lookup_entries(db->task, db->root, "passwd");

	for (size_t i = 0; i < entries->len; i++) {
		const struct value *entry = entries->items[i];
		const char *home =
		    entry->len > PASSWD_HOME ? entry->items[PASSWD_HOME]->str.ptr : "";

		if (*home == '/' && !value_is_text(entry->items[PASSWD_NAME], name) &&
		    path_within(paths_real(db->task, home_path(db, home)), dir))
			return entry->items[PASSWD_NAME]->str.ptr;
	}
	return NULL;
}

int
user_check_home(const struct account_db *db, const struct value *user, bool force)
{
	struct task *t = db->task;
	const char *name = dict_text(user, "name");
	const char *home = home_path(db, dict_text(user, "home"));
	struct stat info;
	int exists = paths_inspect(t, path_trim(t->arena, home), &info);

	if (exists <= 0)
		return exists;
	/* userdel and usermod give up on a link only after they have changed the account. */
	if (S_ISLNK(info.st_mode))
		return err_set(t->err, "%s, the home of '%s', is a symbolic link", home, name);
	if ((home = paths_resolve(t, home)) == NULL)
		return -1;
	const char *other = other_resident(db, name, home);

	if (other != NULL)
		return err_set(t->err, "%s, the home of '%s', is or holds the home of '%s' too",
		    home, name, other);
	if (info.st_uid != dict_int(user, "uid", -1) &&
	    !(force && strcmp(path_basename(home), name) == 0))
		return err_set(
		    t->err, "%s, the home of '%s', does not belong to that user", home, name);
	return remove_check(t, home);
}

static int
check_owner_change(const struct walk_entry *entry, void *context)
{
	const struct old_ids *old = context;

	if ((entry->info.st_uid == old->uid || entry->info.st_gid == old->gid) &&
	    walk_check_mount(entry) < 0)
		return -1;
	return walk_children(entry, check_owner_change, context);
}

int
user_check_move(const struct account_db *db, const struct value *user, const char *home)
{
	/* usermod notices this only after it has changed the account. */
	if (fs_exists(home_path(db, dict_text(user, "home"))) && fs_exists(home_path(db, home)))
		return err_set(
		    db->task->err, "cannot move %s: %s exists", dict_text(user, "home"), home);
	return user_check_home(db, user, false) < 0 ? -1 : user_check_new_home(db, home);
}

int
user_check_new_ids(
    const struct account_db *db, const struct value *user, const struct value *wanted)
{
	struct task *t = db->task;
	const char *uid = dict_text(wanted, "uid");
	const char *home =
	    home_path(db, dict_text(dict_get(wanted, "home") != NULL ? wanted : user, "home"));
	struct old_ids old = { uid != NULL ? dict_int(user, "uid", -1) : -1,
		dict_get(wanted, "gid") != NULL ? dict_int(user, "gid", -1) : -1 };
	struct stat info;

	if (db->tools != &toolset_shadow || (old.uid < 0 && old.gid < 0))
		return 0;
	int exists = paths_inspect_target(t, home, &info);

	if (exists <= 0)
		return exists;
	/* usermod leaves a home alone that has neither the old nor the new owner. */
	if (info.st_uid != dict_int(user, "uid", -1) &&
	    (uid == NULL || strcmp(uid, str_printf(t->arena, "%u", (unsigned)info.st_uid)) != 0))
		return 0;
	return paths_walk(t, home, true, check_owner_change, &old) < 0 ?
	    err_wrap(t->err, "cannot give the files in %s the new ID", home) :
	    0;
}

static bool
is_primary_group(const struct account_db *db, const char *gid)
{
	const struct value *entries = lookup_entries(db->task, db->root, "passwd");

	for (size_t i = 0; i < entries->len; i++)
		if (entries->items[i]->len > PASSWD_GID &&
		    value_is_text(entries->items[i]->items[PASSWD_GID], gid))
			return true;
	return false;
}

int
user_delete(const struct account_db *db, const struct value *user, bool with_home, bool force)
{
	struct task *t = db->task;
	const char *name = dict_text(user, "name");
	const char *home = home_path(db, dict_text(user, "home"));
	const struct value *own_gid = dict_get(lookup_group(t, db->root, name), "gid");
	const char *gid = own_gid != NULL ? value_show_text(t->arena, own_gid) : NULL;
	struct stat info;

	if (with_home && user_check_home(db, user, force) < 0)
		return -1;
	int rc = db->tools->delete_user(db, name, with_home, force);

	/* `userdel --force` removes the user's group even if it is another user's primary one. */
	if (gid != NULL && lookup_group(t, db->root, name) == NULL && is_primary_group(db, gid))
		rc |= db->tools->add_group(db, name, gid, false, true);
	if (rc < 0)
		return -1;
	if (lookup_user(t, db->lookup_root, name) != NULL)
		return err_set(t->err, "the user '%s' still exists", name);
	int remains = with_home ? paths_inspect(t, home, &info) : 0;

	return remains > 0 ?
	    err_set(t->err, "the user is gone, but %s could not be removed", home) :
	    remains;
}

void
group_expect(struct state *st, const char *name)
{
	dict_set_bool(
	    dict_ensure(st->task->agent->memory, EXPECTED_GROUPS, VALUE_DICT), name, true);
}

bool
group_is_expected(const struct state *st, const char *name)
{
	return st->test &&
	    dict_get(dict_get(st->task->agent->memory, EXPECTED_GROUPS), name) != NULL;
}
