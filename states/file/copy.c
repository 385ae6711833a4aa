/* file.copy and file.rename. */

#include <sys/stat.h>

#include "base/err.h"
#include "base/fs.h"
#include "base/path.h"
#include "data/args.h"
#include "data/value.h"
#include "states/file/common/move.h"
#include "states/file/family.h"
#include "states/lib/paths.h"
#include "states/lib/perms.h"
#include "states/lib/remove.h"
#include "thin/accounts.h"
#include "thin/state.h"

struct copy_args {
	const char *name;
	const char *source;
	bool force;
	bool makedirs;
	bool preserve;
	const char *user;
	const char *group;
	int mode;
	int dir_mode;
	bool subdir;
	struct value *others;
};

static const struct arg_spec copy_spec[] = {
	ARG(struct copy_args, name, ARG_PATH, "the copy", .required = true,
	    .roles = ROLE_MANAGED_PATH),
	ARG(struct copy_args, source, ARG_TEXT, "a file or directory on the host",
	    .required = true),
	ARG(struct copy_args, force, ARG_BOOL, "replace what is there, on every run"),
	ARG(struct copy_args, makedirs, ARG_BOOL, "make missing parent directories"),
	ARG(struct copy_args, preserve, ARG_BOOL, "take owner, group and mode from the source"),
	ARG(struct copy_args, user, ARG_TEXT, "the owner", .alias = "owner"),
	ARG(struct copy_args, group, ARG_TEXT, "the group, if not the owner's"),
	ARG(struct copy_args, mode, ARG_MODE, "the mode, if not the source's"),
	ARG(struct copy_args, dir_mode, ARG_MODE, "the mode of new parent directories"),
	ARG(struct copy_args, subdir, ARG_BOOL, "if name is a directory, copy into it"),
	ARG(struct copy_args, others, ARG_KEYWORDS, "any other arguments"),
	{ 0 },
};

static const struct arg_spec rename_spec[] = {
	ARG(struct copy_args, name, ARG_TEXT, "the new path", .required = true,
	    .roles = ROLE_MANAGED_PATH),
	ARG(struct copy_args, source, ARG_TEXT, "the old one", .required = true),
	ARG(struct copy_args, force, ARG_BOOL, "replace what is there"),
	ARG(struct copy_args, makedirs, ARG_BOOL, "make missing parent directories"),
	ARG(struct copy_args, others, ARG_KEYWORDS, "any other arguments"),
	{ 0 },
};

static int
wanted_perms(
    struct state *st, const struct copy_args *a, const struct stat *original, struct perms *perms)
{
	if (a->preserve) {
		*perms = (struct perms){ .uid = original->st_uid,
			.gid = original->st_gid,
			.mode = (int)(original->st_mode & 07777) };
		return 0;
	}
	if (perms_resolve(st, a->user, a->group, a->mode, perms) < 0)
		return -1;
	perms_default_owner(st->task, perms);
	return 0;
}

static int
file_copy(struct state *st, const void *args)
{
	const struct copy_args *a = args;
	const char *source = accounts_expand_home(st->task, a->source);
	const char *path = a->name;
	struct stat original;
	struct stat info;
	struct perms perms;

	if (stat(source, &original) < 0)
		return err_sys(st->err, "cannot copy %s", source);
	if (wanted_perms(st, a, &original, &perms) < 0)
		return -1;
	if (a->subdir && fs_is_dir(path))
		path = path_join(st->arena, path, path_basename(path_trim(st->arena, source)));
	if (!a->force && lstat(path, &info) == 0)
		return state_ok(st, "%s exists, and force is off", path);
	const char *remark = remove_remark(st->task, path);

	if (remark == NULL || move_check(st->task, source, true, path) < 0)
		return -1;
	perms_foresee_parent(st, path, a->makedirs);
	if (!state_may_change(st, "copy %s to %s%s", source, path, remark))
		return 0;

	struct perms parents = perms;
	if (parents.mode == ARG_NO_MODE)
		parents.mode = (int)(original.st_mode & 0777);
	parents = perms_for_parents(parents, a->dir_mode);
	if (perms_make_parent(st->task, &parents, path, a->makedirs) < 0 ||
	    move_copy(st->task, source, path, perms) < 0)
		return -1;
	state_plan_text(st, path, source);
	return state_done(st, "Copied %s to %s", source, path);
}

static int
file_rename(struct state *st, const void *args)
{
	const struct copy_args *a = args;
	const char *source =
	    paths_expand_variables(st->task, accounts_expand_home(st->task, a->source));
	const char *path =
	    paths_expand_variables(st->task, accounts_expand_home(st->task, a->name));
	struct stat info;

	if (*path != '/')
		return err_set(st->err, "'%s' is not an absolute path", path);
	int found = paths_inspect(st->task, source, &info);

	state_note_managed(st->task, path);
	if (found <= 0)
		return found < 0 ? -1 : state_ok(st, "%s has been moved already", source);
	if (!a->force && lstat(path, &info) == 0)
		return state_ok(st, "%s exists, and force is off", path);
	const char *remark = remove_remark(st->task, path);

	if (remark == NULL || move_check(st->task, source, false, path) < 0)
		return -1;
	perms_foresee_parent(st, path, a->makedirs);
	if (!state_may_change(st, "move %s to %s%s", source, path, remark))
		return 0;
	if (perms_make_parent(st->task, &PERMS_ANY, path, a->makedirs) < 0 ||
	    move_over(st->task, source, path) < 0)
		return -1;
	state_plan_text(st, path, source);
	return state_done(st, "Moved %s to %s", source, path);
}

const struct state_def file_copy_states[] = {
	DEFINE("file.copy", "A copy of a file or directory on the host.", copy_spec,
	    struct copy_args, file_copy),
	DEFINE("file.rename", "A file or directory that has been moved.", rename_spec,
	    struct copy_args, file_rename),
	{ .run = NULL },
};
