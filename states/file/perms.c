/* Stands for an account that a dry run could not find, and differs from every real one. */

#include <fcntl.h>
#include <stdio.h>
#include <sys/stat.h>
#include <unistd.h>

#include "base/err.h"
#include "base/fs.h"
#include "base/path.h"
#include "base/str.h"
#include "data/args.h"
#include "data/container.h"
#include "data/value.h"
#include "states/file/perms.h"
#include "thin/accounts.h"
#include "thin/agent.h"
#include "thin/state.h"

#define UNKNOWN_ID ((uid_t)-2)

static int
resolve_id(struct state *st, const char *what, const char *name, uid_t *id)
{
	int64_t number;

	if (str_to_int(str_of(name), 10, &number) && number >= 0 && number < UNKNOWN_ID) {
		*id = (uid_t)number;
		return 0;
	}
	*id = UNKNOWN_ID;
	return st->test ? 0 : err_set(st->err, "there is no %s '%s'", what, name);
}

int
perms_resolve(struct state *st, const char *user, const char *group, int mode, struct perms *perms)
{
	struct user account;
	struct group team;

	*perms = (struct perms){ user, group, PERMS_ANY_ID, PERMS_ANY_ID, mode };
	if (user != NULL && accounts_user(st->task, user, &account))
		perms->uid = account.uid;
	else if (user != NULL && resolve_id(st, "user", user, &perms->uid) < 0)
		return -1;
	if (group != NULL && accounts_group(st->task, group, &team))
		perms->gid = team.gid;
	else if (group != NULL)
		return resolve_id(st, "group", group, &perms->gid);
	return 0;
}

bool
perms_differences(const struct perms *perms, const struct stat *info, struct value *changes)
{
	bool user = perms->uid != PERMS_ANY_ID && perms->uid != info->st_uid;
	bool group = perms->gid != PERMS_ANY_ID && perms->gid != info->st_gid;
	bool mode = perms->mode != ARG_NO_MODE && (mode_t)perms->mode != (info->st_mode & 07777);
	char digits[8];

	if (user)
		dict_set_text(changes, "user", perms->user);
	if (group)
		dict_set_text(changes, "group", perms->group);
	if (mode) {
		snprintf(digits, sizeof(digits), "%04o", (unsigned)perms->mode & 07777);
		dict_set_text(changes, "mode", digits);
	}
	return user || group || mode;
}

int
perms_apply(struct task *t, const struct perms *perms, int fd, const char *path)
{
	struct stat info;

	if (fstat(fd, &info) < 0)
		return err_sys(t->err, "cannot inspect %s", path);
	bool owner = (perms->uid != PERMS_ANY_ID && perms->uid != info.st_uid) ||
	    (perms->gid != PERMS_ANY_ID && perms->gid != info.st_gid);

	/* The owner first, since changing it clears the set-ID bits. */
	if (owner && fchown(fd, perms->uid, perms->gid) < 0)
		return err_sys(t->err, "cannot change the owner of %s", path);
	if (perms->mode != ARG_NO_MODE &&
	    (owner || (mode_t)perms->mode != (info.st_mode & 07777)) &&
	    fchmod(fd, (mode_t)perms->mode) < 0)
		return err_sys(t->err, "cannot change the mode of %s", path);
	return 0;
}

int
perms_apply_path(struct task *t, const struct perms *perms, const char *path)
{
	int fd = open(path, O_RDONLY | O_NOFOLLOW | O_NONBLOCK | O_NOCTTY | O_CLOEXEC);

	if (fd < 0)
		return err_sys(t->err, "cannot open %s", path);
	int rc = perms_apply(t, perms, fd, path);
	close(fd);
	return rc;
}

int
perms_make_dirs(struct task *t, const struct perms *perms, const char *dir)
{
	if (fs_is_dir(dir))
		return 0;
	if (perms_make_dirs(t, perms, path_dirname(t->arena, dir)) < 0)
		return -1;
	if (mkdir(dir, perms->mode != ARG_NO_MODE ? 0700 : 0777) < 0)
		return err_sys(t->err, "cannot create the directory %s", dir);
	return perms_apply_path(t, perms, dir);
}
