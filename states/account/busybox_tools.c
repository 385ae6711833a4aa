/*
 * Changes accounts on a host that has only BusyBox. It can add and remove them, but cannot change
 * one, so this edits the files itself.
 */

#include <errno.h>
#include <fcntl.h>
#include <inttypes.h>
#include <string.h>
#include <unistd.h>

#include "base/ascii.h"
#include "base/buf.h"
#include "base/clock.h"
#include "base/err.h"
#include "base/fs.h"
#include "base/macros.h"
#include "base/str.h"
#include "base/words.h"
#include "data/container.h"
#include "data/show.h"
#include "data/value.h"
#include "states/account/lookup.h"
#include "states/account/toolset.h"
#include "states/lib/perms.h"
#include "states/lib/remove.h"
#include "states/lib/text_file.h"
#include "thin/accounts.h"
#include "thin/agent.h"
#include "thin/gate.h"
#include "thin/register.h"
#include "thin/tool.h"

#define LOCK_SECONDS 15
#define LOCK_POLL_SECONDS 0.1

static int
run(const struct account_db *db, const char *const *argv)
{
	return tool_check(db->task, (struct tool){ .argv = argv, .delicate = true }) != NULL ? 0 :
											       -1;
}

/* BusyBox locks /etc/passwd by creating /etc/passwd+, and the other files in the same way. */
static int
take_lock(struct task *t, const char *lock)
{
	int64_t deadline = clock_deadline(LOCK_SECONDS);
	int fd;

	while ((fd = open(lock, O_WRONLY | O_CREAT | O_EXCL | O_CLOEXEC, 0600)) < 0) {
		if (errno != EEXIST || clock_microseconds() >= deadline)
			return err_sys(t->err, "cannot take the lock %s", lock);
		clock_sleep(LOCK_POLL_SECONDS);
	}
	fd_close(&fd);
	return 0;
}

static void
add_edited_line(struct buf *out, struct str line, size_t index, const char *value)
{
	struct str field;
	size_t count = 0;

	for (; str_next_field(&line, ":", &field) || count <= index; count++) {
		buf_add_text(out, count > 0 ? ":" : "");
		buf_add(out, count == index ? str_of(value) : field);
		field = STR("");
	}
}

static int
rewrite(struct task *t, const char *path, const char *name, size_t index, const char *value)
{
	const char *start = str_printf(t->arena, "%s:", name);
	struct text_file file;

	if (text_file_read(t, path, NULL, &file) < 0)
		return -1;
	for (size_t i = 0; i < text_file_count(&file); i++) {
		struct buf line = buf_new(t->arena);

		if (!str_starts(text_file_line(&file, i), start))
			continue;
		add_edited_line(&line, text_file_line(&file, i), index, value);
		return text_file_replace(&file, i, buf_str(&line)) < 0 ?
		    -1 :
		    text_file_write(&file, PERMS_ANY);
	}
	return err_set(t->err, "%s has no entry for '%s'", path, name);
}

/* Sets one field of one entry. */
static int
edit(const struct account_db *db, const char *database, const char *name, size_t index,
    const char *value)
{
	struct task *t = db->task;
	const char *path = lookup_path(t, NULL, database);
	const char *lock = str_printf(t->arena, "%s+", path);

	if (account_check_field(t, "new value", value) < 0 || gate_check(t, path) < 0 ||
	    take_lock(t, lock) < 0)
		return -1;
	int rc = janitor_watch_path(t->agent, lock, t->err) < 0 ?
	    -1 :
	    rewrite(t, path, name, index, value);
	janitor_forget_path(t->agent, lock);
	unlink(lock);
	return rc;
}

static int
check_id(const struct account_db *db, const char *database, const char *id, bool shared)
{
	const struct value *entries = lookup_entries(db->task, NULL, database);
	int64_t number;

	if (!str_only(str_of(id), ASCII_DIGITS) || !str_to_int(str_of(id), 10, &number) ||
	    number >= UINT32_MAX)
		return err_set(db->task->err, "'%s' is not an ID", id);
	for (size_t i = 0; !shared && i < entries->len; i++)
		if (value_is_text(entries->items[i]->items[PASSWD_UID], id))
			return err_set(db->task->err, "the ID %s belongs to '%s'", id,
			    entries->items[i]->items[0]->str.ptr);
	return 0;
}

static int
require_group(const struct account_db *db, const char *which, struct group *group)
{
	return accounts_group(db->task, which, group) ?
	    0 :
	    err_unmet(db->task->err, "there is no group '%s'", which);
}

static int
set_members(const struct account_db *db, const char *name, const struct value *users)
{
	struct group group;

	if (require_group(db, name, &group) < 0)
		return -1;
	const struct value *joining = names_without(db->task->arena, users, group.members);
	for (size_t i = 0; i < joining->len; i++)
		if (account_require_user(db, joining->items[i]->str.ptr) == NULL)
			return -1;
	return edit(db, "group", name, GROUP_MEMBERS, value_join(db->task->arena, users, ",").ptr);
}

static int
set_member(const struct account_db *db, const char *name, const char *user, bool member)
{
	struct value *who = value_text(db->task->arena, user);
	struct group group;

	if (require_group(db, name, &group) < 0)
		return -1;
	size_t at = list_find(group.members, who);
	if ((at != CONTAINER_NOT_FOUND) == member)
		return 0;
	if (member)
		list_add(group.members, who);
	else
		container_remove_at(group.members, at);
	return set_members(db, name, group.members);
}

/* The groups that list a user as a member. */
static struct value *
memberships(const struct account_db *db, const char *user)
{
	const struct value *entries = lookup_entries(db->task, NULL, "group");
	struct value *names = list_new(db->task->arena);

	for (size_t i = 0; i < entries->len; i++)
		if (list_has_text(
			dict_get(describe_group(db->task, entries->items[i]), "members"), user))
			list_add(names, entries->items[i]->items[0]);
	return names;
}

static int
set_groups(const struct account_db *db, const char *name, const struct value *groups, bool append)
{
	const struct value *others = names_without(db->task->arena, memberships(db, name), groups);

	for (size_t i = 0; i < groups->len; i++)
		if (set_member(db, groups->items[i]->str.ptr, name, true) < 0)
			return -1;
	for (size_t i = 0; !append && i < others->len; i++)
		if (set_member(db, others->items[i]->str.ptr, name, false) < 0)
			return -1;
	return 0;
}

static int
add_group(
    const struct account_db *db, const char *name, const char *gid, bool system, bool shared_id)
{
	struct words argv = words_new(db->task->arena);

	if (gid != NULL && check_id(db, "group", gid, shared_id) < 0)
		return -1;
	words_extend(&argv, WORDS("addgroup", system ? "-S" : NULL));
	/* addgroup refuses an ID that is taken, so a shared one is set afterwards. */
	if (gid != NULL && !shared_id)
		words_extend(&argv, WORDS("-g", gid));
	words_extend(&argv, WORDS("--", name));
	if (run(db, argv.items) < 0)
		return -1;
	return gid != NULL && shared_id ? edit(db, "group", name, GROUP_GID, gid) : 0;
}

/* Chooses the primary group. NULL lets adduser make one, which it does not for system users. */
static int
choose_group(const struct account_db *db, const struct new_user *user, const char **chosen)
{
	struct group group;

	*chosen = NULL;
	if (user->gid == NULL && value_given(user->usergroup) && !value_truthy(user->usergroup)) {
		*chosen = "users";
	} else if (user->gid != NULL) {
		if (require_group(db, user->gid, &group) < 0)
			return -1;
		*chosen = group.name;
	} else if (user->system) {
		*chosen = user->name;
		return add_group(db, user->name, NULL, true, false);
	}
	return 0;
}

static int
add_user(const struct account_db *db, const struct new_user *user)
{
	struct words argv = words_new(db->task->arena);
	const char *group;
	struct user owner;

	if (user->uid != NULL && check_id(db, "passwd", user->uid, true) < 0)
		return -1;
	if (user->uid != NULL && accounts_user(db->task, user->uid, &owner))
		return err_set(db->task->err,
		    "the ID %s belongs to '%s', and BusyBox cannot share one", user->uid,
		    owner.name);
	if (choose_group(db, user, &group) < 0)
		return -1;
	const char *options[][2] = { { "-u", user->uid }, { "-G", group }, { "-h", user->home },
		{ "-s", user->shell }, { "-g", user->gecos != NULL ? user->gecos : "" } };
	words_extend(&argv, WORDS("adduser", "-D", user->system ? "-S" : NULL));
	for (size_t i = 0; i < COUNT_OF(options); i++)
		if (options[i][1] != NULL)
			words_extend(&argv, WORDS(options[i][0], options[i][1]));
	if (!user->createhome)
		words_add(&argv, "-H");
	words_extend(&argv, WORDS("--", user->name));
	if (run(db, argv.items) < 0)
		return -1;
	/* adduser also lists the user in the primary group, where useradd does not. */
	return group != NULL ? set_member(db, group, user->name, false) : 0;
}

/* deluser removes a user who is logged in, so there is nothing to force. */
static int
delete_user(const struct account_db *db, const char *name, bool with_home, UNUSED bool force)
{
	const struct value *user = account_require_user(db, name);

	if (user == NULL || set_groups(db, name, list_new(db->task->arena), false) < 0 ||
	    run(db, WORDS("deluser", name)) < 0)
		return -1;
	return with_home ? remove_path(db->task, dict_text(user, "home")) : 0;
}

static int
rename_user(const struct account_db *db, const char *name, const char *new_name)
{
	const struct value *groups = memberships(db, name);

	if (edit(db, "passwd", name, PASSWD_NAME, new_name) < 0 ||
	    (lookup_shadow(db->task, NULL, name) != NULL &&
		edit(db, "shadow", name, PASSWD_NAME, new_name) < 0) ||
	    set_groups(db, new_name, groups, true) < 0)
		return -1;
	return set_groups(db, name, list_new(db->task->arena), false);
}

static int
set_field(const struct account_db *db, const char *name, enum passwd_field field, const char *value,
    enum field_option option)
{
	const char *home = dict_text(account_require_user(db, name), "home");
	struct group group;

	if (home == NULL)
		return -1;
	if (field == PASSWD_NAME)
		return rename_user(db, name, value);
	if (field == PASSWD_UID && check_id(db, "passwd", value, option == FIELD_SHARED_ID) < 0)
		return -1;
	if (field == PASSWD_GID) {
		if (require_group(db, value, &group) < 0)
			return -1;
		value = str_printf(db->task->arena, "%u", group.gid);
	}
	if (option == FIELD_MOVE_HOME && fs_exists(value))
		return err_set(db->task->err, "cannot move %s: %s exists", home, value);
	if (option == FIELD_MOVE_HOME && fs_is_dir(home) &&
	    run(db, WORDS("mv", "--", home, value)) < 0)
		return -1;
	return edit(db, "passwd", name, field, value);
}

static int
delete_group(const struct account_db *db, const char *name)
{
	return run(db, WORDS("delgroup", name));
}

/* As with groupmod, users who have it as their primary group get the new ID too. */
static int
set_gid(const struct account_db *db, const char *name, const char *gid, bool shared_id)
{
	const struct value *users = lookup_entries(db->task, NULL, "passwd");
	struct group group;

	if (require_group(db, name, &group) < 0 || check_id(db, "group", gid, shared_id) < 0 ||
	    edit(db, "group", name, GROUP_GID, gid) < 0)
		return -1;
	const char *old = str_printf(db->task->arena, "%u", group.gid);
	for (size_t i = 0; i < users->len; i++) {
		struct value *const *fields = users->items[i]->items;

		if (value_is_text(fields[PASSWD_GID], old) &&
		    edit(db, "passwd", fields[PASSWD_NAME]->str.ptr, PASSWD_GID, gid) < 0)
			return -1;
	}
	return 0;
}

static int
set_ageing(const struct account_db *db, const char *name, enum ageing field, int64_t days)
{
	return edit(db, "shadow", name, SHADOW_FIRST_NUMBER + field,
	    days < 0 ? "" : str_printf(db->task->arena, "%" PRId64, days));
}

static int
set_hash(const struct account_db *db, const char *name, const char *hash)
{
	if (edit(db, "shadow", name, PASSWD_PASSWORD, hash) < 0)
		return -1;
	return set_ageing(db, name, AGEING_CHANGED, time(NULL) / SECONDS_PER_DAY);
}

static int
set_locked(const struct account_db *db, const char *name, bool locked)
{
	const char *hash = dict_text(lookup_shadow(db->task, NULL, name), "passwd");

	if (hash == NULL)
		return err_set(db->task->err, "'%s' has no entry in the shadow file", name);
	return edit(db, "shadow", name, PASSWD_PASSWORD,
	    str_printf(db->task->arena, "%s%s", locked ? "!" : "", hash + (*hash == '!')));
}

const struct toolset toolset_busybox = {
	.add_user = add_user,
	.delete_user = delete_user,
	.set_field = set_field,
	.set_groups = set_groups,
	.add_group = add_group,
	.delete_group = delete_group,
	.set_gid = set_gid,
	.set_member = set_member,
	.set_members = set_members,
	.set_hash = set_hash,
	.set_locked = set_locked,
	.set_ageing = set_ageing,
};
