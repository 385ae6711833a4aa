/* The functions that make, copy, move and remove paths, and change their owners and modes. */

#include <string.h>
#include <sys/stat.h>

#include "base/err.h"
#include "base/fs.h"
#include "base/path.h"
#include "data/args.h"
#include "data/container.h"
#include "data/value.h"
#include "states/file/common/link.h"
#include "states/file/common/move.h"
#include "states/file/functions/tables.h"
#include "states/lib/paths.h"
#include "states/lib/perms.h"
#include "states/lib/remove.h"
#include "thin/accounts.h"
#include "thin/agent.h"
#include "thin/function.h"

struct change_args {
	const char *path;
	const char *source;
	const char *user;
	const char *group;
	int mode;
	bool force;
	bool atomic;
	bool recurse;
	bool remove_existing;
	bool rename_only;
	struct value *others;
};

#define USER_ROW ARG(struct change_args, user, ARG_TEXT, "the owner")
#define GROUP_ROW ARG(struct change_args, group, ARG_TEXT, "the group")

static const struct arg_spec mkdir_spec[] = {
	ARG_NAMED(
	    "dir_path", struct change_args, path, ARG_TEXT, "the directory", .required = true),
	USER_ROW,
	GROUP_ROW,
	ARG(struct change_args, mode, ARG_MODE, "the mode"),
	{ 0 },
};

static const struct arg_spec makedirs_spec[] = {
	ARG(struct change_args, path, ARG_TEXT,
	    "a path whose directory is needed; end it with / for itself", .required = true),
	USER_ROW,
	GROUP_ROW,
	ARG(struct change_args, mode, ARG_MODE, "the mode"),
	{ 0 },
};

static const struct arg_spec makedirs_perms_spec[] = {
	ARG_NAMED("name", struct change_args, path, ARG_TEXT, "the directory", .required = true),
	USER_ROW,
	GROUP_ROW,
	ARG(struct change_args, mode, ARG_MODE, "the mode", .fallback = "'0755'"),
	{ 0 },
};

static const struct arg_spec remove_spec[] = {
	ARG(struct change_args, path, ARG_PATH, "a file, link or directory", .required = true),
	ARG(struct change_args, others, ARG_KEYWORDS, "any other arguments"),
	{ 0 },
};

static const struct arg_spec rename_spec[] = {
	ARG_NAMED("src", struct change_args, source, ARG_PATH, "the old path", .required = true),
	ARG_NAMED("dst", struct change_args, path, ARG_TEXT, "the new one", .required = true),
	{ 0 },
};

static const struct arg_spec move_spec[] = {
	ARG_NAMED("src", struct change_args, source, ARG_PATH, "the old path", .required = true),
	ARG_NAMED("dst", struct change_args, path, ARG_PATH,
	    "the new one, or a directory to move it into", .required = true),
	ARG_NAMED("disallow_copy_and_unlink", struct change_args, rename_only, ARG_BOOL,
	    "do what file.rename does"),
	{ 0 },
};

static const struct arg_spec copy_spec[] = {
	ARG_NAMED("src", struct change_args, source, ARG_PATH, "the original", .required = true),
	ARG_NAMED("dst", struct change_args, path, ARG_TEXT, "the copy", .required = true),
	ARG(struct change_args, recurse, ARG_BOOL, "copy a directory"),
	ARG(struct change_args, remove_existing, ARG_BOOL,
	    "replace a directory instead of adding to it"),
	{ 0 },
};

static const struct arg_spec link_spec[] = {
	ARG_NAMED("src", struct change_args, source, ARG_PATH, "the file", .required = true),
	ARG(struct change_args, path, ARG_TEXT, "its new name", .required = true),
	{ 0 },
};

static const struct arg_spec symlink_spec[] = {
	ARG_NAMED(
	    "src", struct change_args, source, ARG_TEXT, "what it points to", .required = true),
	ARG(struct change_args, path, ARG_PATH, "the link", .required = true),
	ARG(struct change_args, force, ARG_BOOL, "replace a file or another link"),
	ARG(struct change_args, atomic, ARG_BOOL, "the same; it always takes one step"),
	LINK_FOLLOW_ROW,
	{ 0 },
};

static const struct arg_spec chown_spec[] = {
	ARG(struct change_args, path, ARG_TEXT, "the path", .required = true),
	USER_ROW,
	GROUP_ROW,
	{ 0 },
};

static const struct arg_spec chgrp_spec[] = {
	ARG(struct change_args, path, ARG_TEXT, "the path", .required = true),
	GROUP_ROW,
	{ 0 },
};

static const struct arg_spec set_mode_spec[] = {
	ARG(struct change_args, path, ARG_TEXT, "the path", .required = true),
	ARG(struct change_args, mode, ARG_MODE, "the mode", .required = true),
	{ 0 },
};

static struct value *
true_unless(int rc)
{
	return rc < 0 ? NULL : value_bool(true);
}

static int
make_dirs(struct task *t, const struct change_args *a, const char *dir)
{
	struct perms perms;

	return perms_lookup(t, a->user, a->group, a->mode, &perms) < 0 ?
	    -1 :
	    perms_make_dirs(t, &perms, path_normalize(t->arena, dir));
}

static struct value *
file_mkdir(struct task *t, const void *args)
{
	const struct change_args *a = args;

	return true_unless(make_dirs(t, a, accounts_expand_home(t, a->path)));
}

static struct value *
file_makedirs_perms(struct task *t, const void *args)
{
	return file_mkdir(t, args) != NULL ? value_none() : NULL;
}

static struct value *
file_makedirs(struct task *t, const void *args)
{
	const struct change_args *a = args;
	const char *dir =
	    path_normalize(t->arena, path_dirname(t->arena, accounts_expand_home(t, a->path)));

	if (fs_is_dir(dir))
		return value_printf(t->arena, "Directory '%s' already exists", dir);
	return make_dirs(t, a, dir) < 0 ? NULL : value_none();
}

static struct value *
file_remove(struct task *t, const void *args)
{
	const struct change_args *a = args;
	struct stat info;
	bool exists = lstat(a->path, &info) == 0;

	return remove_path(t, a->path) < 0 ? NULL : value_bool(exists);
}

static struct value *
file_rename(struct task *t, const void *args)
{
	const struct change_args *a = args;

	return true_unless(move_rename(t, a->source, accounts_expand_home(t, a->path)));
}

static struct value *
file_move(struct task *t, const void *args)
{
	const struct change_args *a = args;
	struct value *report = dict_new(t->arena);
	const char *to = a->path;

	if (a->rename_only)
		return file_rename(t, a);
	if (fs_is_dir(to))
		to = path_join(t->arena, to, path_basename(path_trim(t->arena, a->source)));
	if (fs_exists(to) && (to != a->path || fs_is_dir(a->source)))
		return err_null(t->err, "%s exists already", to);
	if (move_over(t, a->source, to) < 0)
		return NULL;
	dict_set_bool(report, "result", true);
	dict_set(
	    report, "comment", value_printf(t->arena, "'%s' moved to '%s'", a->source, a->path));
	return report;
}

/* Adds to a directory that exists, file by file. */
static int
merge(struct task *t, const char *from, const char *to)
{
	struct stat info;

	if (lstat(from, &info) < 0 || !S_ISDIR(info.st_mode) || !fs_is_dir(to))
		return fs_is_dir(to) ? err_set(t->err, "%s is a directory", to) :
				       move_copy(t, from, to, PERMS_ANY);
	char **names = fs_list(t->arena, from, t->err);
	for (; names != NULL && *names != NULL; names++)
		if (merge(t, path_join(t->arena, from, *names), path_join(t->arena, to, *names)) <
		    0)
			return -1;
	return names != NULL ? 0 : -1;
}

static struct value *
file_copy(struct task *t, const void *args)
{
	const struct change_args *a = args;
	const char *from = paths_resolve(t, a->source);
	const char *to = from != NULL ? paths_resolve(t, accounts_expand_home(t, a->path)) : NULL;

	if (to == NULL)
		return NULL;
	if (!a->recurse && (fs_is_dir(from) || fs_is_dir(to)))
		return err_null(
		    t->err, "%s is a directory, which needs recurse", fs_is_dir(from) ? from : to);
	if (fs_is_dir(from) && perms_make_parent(t, &PERMS_ANY, to, true) < 0)
		return NULL;
	return true_unless(a->remove_existing && fs_is_dir(from) ?
		move_copy(t, from, to, PERMS_ANY) :
		merge(t, from, to));
}

static struct value *
file_link(struct task *t, const void *args)
{
	const struct change_args *a = args;
	struct link link = {
		.path = accounts_expand_home(t, a->path), .target = a->source, .hard = true
	};
	struct stat info;

	return lstat(link.path, &info) == 0 ? err_null(t->err, "%s exists already", link.path) :
					      true_unless(link_make(t, &link));
}

static struct value *
file_symlink(struct task *t, const void *args)
{
	const struct change_args *a = args;
	struct link link = { .path = a->path, .target = a->source, .perms = PERMS_ANY };
	const char *target = fs_read_link(t->arena, a->path, t->err);
	struct stat info;

	if (target != NULL &&
	    strcmp(path_normalize(t->arena, target), path_normalize(t->arena, a->source)) == 0)
		return value_bool(true);
	if (!a->force && !a->atomic && lstat(a->path, &info) == 0)
		return err_null(t->err, "%s exists already; set force to replace it", a->path);
	return true_unless(link_make(t, &link));
}

static struct value *
change_owner(struct task *t, const struct change_args *a, const char *path)
{
	struct perms perms;

	if (path == NULL || perms_lookup(t, a->user, a->group, ARG_NO_MODE, &perms) < 0 ||
	    perms_apply_path(t, &perms, path) < 0)
		return NULL;
	return value_none();
}

static struct value *
file_lchown(struct task *t, const void *args)
{
	const struct change_args *a = args;

	return change_owner(t, a, accounts_expand_home(t, a->path));
}

static struct value *
file_chown(struct task *t, const void *args)
{
	const struct change_args *a = args;
	const char *path = accounts_expand_home(t, a->path);

	return change_owner(t, a, fs_exists(path) ? paths_resolve(t, path) : path);
}

static struct value *
file_set_mode(struct task *t, const void *args)
{
	const struct change_args *a = args;
	const char *path = paths_resolve(t, accounts_expand_home(t, a->path));
	struct perms perms = PERMS_ANY;

	perms.mode = a->mode;
	return path == NULL || perms_apply_path(t, &perms, path) < 0 ?
	    NULL :
	    value_printf(t->arena, "%04o", (unsigned)a->mode);
}

const struct function_def file_change_functions[] = {
	DEFINE("file.chgrp", "Changes a path's group.", chgrp_spec, struct change_args, file_chown),
	DEFINE("file.chown", "Changes a path's owner and group.", chown_spec, struct change_args,
	    file_chown),
	DEFINE("file.copy", "Copies a file or directory, with its owner and mode.", copy_spec,
	    struct change_args, file_copy),
	DEFINE("file.lchown", "Changes the owner and group of a link itself.", chown_spec,
	    struct change_args, file_lchown),
	DEFINE("file.link", "Makes a hard link.", link_spec, struct change_args, file_link),
	DEFINE("file.makedirs", "Makes the directories that lead to a path.", makedirs_spec,
	    struct change_args, file_makedirs),
	DEFINE("file.makedirs_perms", "Makes a directory and its parents.", makedirs_perms_spec,
	    struct change_args, file_makedirs_perms),
	DEFINE("file.mkdir", "Makes a directory and its parents.", mkdir_spec, struct change_args,
	    file_mkdir),
	DEFINE("file.move", "Moves a file or directory, also to another file system.", move_spec,
	    struct change_args, file_move),
	DEFINE("file.remove", "Removes a path with all below it; returns whether it existed.",
	    remove_spec, struct change_args, file_remove),
	DEFINE("file.rename", "Renames a file or directory.", rename_spec, struct change_args,
	    file_rename),
	DEFINE("file.set_mode", "Changes a path's mode.", set_mode_spec, struct change_args,
	    file_set_mode),
	DEFINE("file.symlink", "Makes a symbolic link.", symlink_spec, struct change_args,
	    file_symlink),
	{ .run = NULL },
};
