#include <errno.h>
#include <fcntl.h>
#include <stdio.h>
#include <string.h>
#include <strings.h>
#include <sys/stat.h>
#include <unistd.h>

#include "base/ascii.h"
#include "base/err.h"
#include "base/fs.h"
#include "base/path.h"
#include "base/str.h"
#include "data/args.h"
#include "data/container.h"
#include "data/value.h"
#include "states/lib/paths.h"
#include "states/lib/perms.h"
#include "states/lib/undo_paths.h"
#include "thin/accounts.h"
#include "thin/agent.h"
#include "thin/gate.h"
#include "thin/runner/waiting.h"
#include "thin/state.h"

#define PROTECTED_HARDLINKS "/proc/sys/fs/protected_hardlinks"
/* Stands for an account that a dry run could not find, and differs from every real one. */
#define UNKNOWN_ID ((uid_t)-2)

static uid_t
number_or_unknown(const char *name)
{
	int64_t number;

	return str_to_int(str_of(name), 10, &number) && number >= 0 && number < UNKNOWN_ID ?
	    (uid_t)number :
	    UNKNOWN_ID;
}

int
perms_lookup(struct task *t, const char *user, const char *group, int mode, struct perms *perms)
{
	struct user account;
	struct group found_group;

	*perms = PERMS_ANY;
	perms->mode = mode;
	if (user != NULL && *user != '\0') {
		perms->user = user;
		perms->uid =
		    accounts_user(t, user, &account) ? account.uid : number_or_unknown(user);
	}
	if (group != NULL && *group != '\0') {
		perms->group = group;
		perms->gid = accounts_group(t, group, &found_group) ? found_group.gid :
								      number_or_unknown(group);
	}
	if (perms->uid == UNKNOWN_ID)
		return err_unmet(t->err, "there is no user '%s'", user);
	return perms->gid == UNKNOWN_ID ? err_unmet(t->err, "there is no group '%s'", group) : 0;
}

int
perms_resolve(struct state *st, const char *user, const char *group, int mode, struct perms *perms)
{
	if (perms_lookup(st->task, user, group, mode, perms) == 0)
		return 0;
	if (!st->test)
		return -1;
	return waiting_warns(st) ? 0 : state_ok(st, "So far, %s", st->err->text);
}

void
perms_default_owner(struct task *t, struct perms *perms)
{
	struct user account;

	if (perms->user == NULL) {
		perms->uid = geteuid();
		perms->user = accounts_user_name(t, perms->uid);
	}
	if (perms->group == NULL) {
		perms->gid = accounts_user(t, perms->user, &account) ? account.gid : getegid();
		perms->group = accounts_group_name(t, perms->gid);
	}
}

int
perms_parse_mode(struct task *t, const struct value *v, int *mode, bool *keep)
{
	*mode = ARG_NO_MODE;
	*keep = value_is(v, VALUE_STR) && strcasecmp(v->str.ptr, "keep") == 0;
	return *keep || !value_given(v) ? 0 : args_parse_mode(t->arena, v, mode, t->err);
}

struct perms
perms_for_parents(struct perms perms, int dir_mode)
{
	int mode = perms.mode;

	if (dir_mode != ARG_NO_MODE || mode == ARG_NO_MODE)
		perms.mode = dir_mode;
	else
		perms.mode = (mode | (mode & 0222) >> 1 | (mode & 0444) >> 2) & 0777;
	return perms;
}

static bool
owner_differs(const struct perms *perms, const struct stat *info)
{
	return (perms->uid != PERMS_ANY_ID && perms->uid != info->st_uid) ||
	    (perms->gid != PERMS_ANY_ID && perms->gid != info->st_gid);
}

static bool
mode_differs(const struct perms *perms, const struct stat *info)
{
	return perms->mode != ARG_NO_MODE && !S_ISLNK(info->st_mode) &&
	    (mode_t)perms->mode != (info->st_mode & 07777);
}

/* An account that the state gave as a number is reported as one. */
static void
report_account(struct value *changes, const char *key, const char *name, uid_t id)
{
	if (name == NULL || str_only(str_of(name), ASCII_DIGITS))
		dict_set_int(changes, key, id);
	else
		dict_set_text(changes, key, name);
}

bool
perms_differences(const struct perms *perms, const struct stat *info, struct value *changes)
{
	bool differs = owner_differs(perms, info) || mode_differs(perms, info);
	char digits[8];

	if (changes == NULL)
		return differs;
	if (perms->uid != PERMS_ANY_ID && perms->uid != info->st_uid)
		report_account(changes, "user", perms->user, perms->uid);
	if (perms->gid != PERMS_ANY_ID && perms->gid != info->st_gid)
		report_account(changes, "group", perms->group, perms->gid);
	if (mode_differs(perms, info)) {
		snprintf(digits, sizeof(digits), "%04o", (unsigned)perms->mode & 07777);
		dict_set_text(changes, "mode", digits);
	}
	return differs;
}

/* An O_PATH descriptor takes no fchmod(), but its name in /proc stands for the same inode. */
static int
change_mode(int fd, mode_t mode)
{
	char name[32];

	if (fchmod(fd, mode) == 0)
		return 0;
	snprintf(name, sizeof(name), "/proc/self/fd/%d", fd);
	return errno == EBADF ? chmod(name, mode) : -1;
}

int
perms_apply(struct task *t, const struct perms *perms, int fd, const char *path)
{
	struct stat info;

	if (gate_require(t, path) < 0)
		return -1;
	if (fstat(fd, &info) < 0)
		return err_sys(t->err, "cannot inspect %s", path);
	bool owner = owner_differs(perms, &info);
	bool has_mode = perms->mode != ARG_NO_MODE && !S_ISLNK(info.st_mode);

	/* The owner first, since changing it clears the set-ID bits. */
	if (owner && fchownat(fd, "", perms->uid, perms->gid, AT_EMPTY_PATH) < 0)
		return err_sys(t->err, "cannot change the owner of %s", path);
	if (has_mode && (owner || mode_differs(perms, &info)) &&
	    change_mode(fd, (mode_t)perms->mode) < 0)
		return err_sys(t->err, "cannot change the mode of %s", path);
	return 0;
}

/* Unless the kernel forbids it, a user can give anybody's file a second name in their directory. */
static bool
may_be_planted(struct task *t, int dir, int fd)
{
	struct stat holder;
	struct stat info;

	if (geteuid() != 0 || fstat(fd, &info) < 0 || S_ISDIR(info.st_mode) || info.st_nlink < 2 ||
	    fstat(dir, &holder) < 0 || holder.st_uid == 0 || holder.st_uid == info.st_uid)
		return false;
	const char *protection = fs_read_optional(t->arena, PROTECTED_HARDLINKS);
	return protection != NULL && strcmp(protection, "0") == 0;
}

static int
apply_undoably(struct task *t, const struct perms *perms, int fd, const char *path)
{
	struct stat info;

	if (t->undo != NULL && (fstat(fd, &info) < 0 || perms_differences(perms, &info, NULL)) &&
	    undo_paths_change_metadata(t, fd, path) < 0)
		return -1;
	return perms_apply(t, perms, fd, path);
}

int
perms_apply_at(
    struct task *t, const struct perms *perms, int dir, const char *name, const char *path)
{
	struct stat info;
	int fd = -1;

	/* Opening a device can have effects of its own. */
	if (fstatat(dir, name, &info, AT_SYMLINK_NOFOLLOW) == 0 &&
	    (S_ISREG(info.st_mode) || S_ISDIR(info.st_mode)))
		fd = openat(dir, name, O_RDONLY | O_NOFOLLOW | O_NONBLOCK | O_NOCTTY | O_CLOEXEC);
	if (fd < 0 && (fd = openat(dir, name, O_PATH | O_NOFOLLOW | O_CLOEXEC)) < 0)
		return err_sys(t->err, "cannot open %s", path);
	int rc = may_be_planted(t, dir, fd) ?
	    err_set(t->err,
		"%s is left alone: it is a hard link in another user's directory, and "
		"fs.protected_hardlinks is off",
		path) :
	    apply_undoably(t, perms, fd, path);

	/* Some file systems, such as CIFS and FAT, accept a change and ignore it. */
	if (rc == 0 && fstat(fd, &info) == 0 && perms_differences(perms, &info, NULL))
		rc = err_set(t->err, "%s did not take its new owner or mode", path);
	close(fd);
	return rc;
}

int
perms_apply_path(struct task *t, const struct perms *perms, const char *path)
{
	const char *name;
	int dir = paths_open_parent(t, path, &name);
	int rc = dir < 0 ? -1 : perms_apply_at(t, perms, dir, name, path);

	fd_close(&dir);
	return rc;
}

int
perms_make_dirs(struct task *t, const struct perms *perms, const char *path)
{
	const char *name;

	if (*path == '\0' || fs_is_dir(path))
		return 0;
	if (perms_make_dirs(t, perms, path_dirname(t->arena, path)) < 0 ||
	    undo_paths_change(t, path, UNDO_METADATA) < 0)
		return -1;
	int dir = paths_open_parent(t, path, &name);
	int rc = dir < 0 ? -1 : 0;

	if (rc == 0 && mkdirat(dir, name, perms->mode != ARG_NO_MODE ? 0700 : 0777) == 0)
		rc = perms_apply_at(t, perms, dir, name, path);
	else if (rc == 0 && (errno != EEXIST || !fs_is_dir(path)))
		rc = err_sys(t->err, "cannot create the directory %s", path);
	fd_close(&dir);
	return rc;
}

/* The directory that holds `path`. NULL if it is missing, and must not be made. */
static const char *
parent_of(struct task *t, const char *path, bool makedirs)
{
	const char *parent = path_dirname(t->arena, path_normalize(t->arena, path));

	if (makedirs || *parent == '\0' || fs_is_dir(parent))
		return parent;
	(void)err_unmet(t->err, "the directory %s does not exist; set makedirs to make it", parent);
	return NULL;
}

int
perms_make_parent(struct task *t, const struct perms *perms, const char *path, bool makedirs)
{
	const char *parent = parent_of(t, path, makedirs);

	return parent != NULL ? perms_make_dirs(t, perms, parent) : -1;
}

void
perms_foresee_parent(struct state *st, const char *path, bool makedirs)
{
	if (st->test && parent_of(st->task, path, makedirs) == NULL)
		waiting_warns(st);
}
