#include <limits.h>
#include <stdlib.h>
#include <sys/stat.h>

#include "base/err.h"
#include "base/fs.h"
#include "base/path.h"
#include "data/args.h"
#include "data/container.h"
#include "data/value.h"
#include "states/file/family.h"
#include "states/file/perms.h"
#include "thin/state.h"

struct directory_args {
	const char *name;
	const char *user;
	const char *group;
	int dir_mode;
	bool makedirs;
	struct value *others;
};

static const struct arg_spec directory_spec[] = {
	ARG(struct directory_args, name, ARG_PATH, "the directory", .required = true),
	ARG(struct directory_args, user, ARG_TEXT, "its owner", .alias = "owner"),
	ARG(struct directory_args, group, ARG_TEXT, "its group"),
	ARG(struct directory_args, dir_mode, ARG_MODE, "its mode", .alias = "mode"),
	ARG(struct directory_args, makedirs, ARG_BOOL, "make missing parent directories"),
	ARG_REFUSED("backupname"),
	ARG_REFUSED("children_only"),
	ARG_REFUSED("clean"),
	ARG_REFUSED("force"),
	ARG_REFUSED("recurse"),
	ARG(struct directory_args, others, ARG_KEYWORDS, "any other arguments"),
	{ 0 },
};

static int
create_directory(
    struct state *st, const struct directory_args *a, const char *path, const struct perms *perms)
{
	const char *parent = path_dirname(st->arena, path);

	dict_set_text(dict_ensure(st->planned, path, VALUE_DICT), "directory", "new");
	if (!state_may_change(st, "create the directory %s", path))
		return 0;
	if (!a->makedirs && !fs_is_dir(parent))
		return err_set(
		    st->err, "the directory %s does not exist; set makedirs to make it", parent);
	return perms_make_dirs(st->task, perms, path) < 0 ?
	    -1 :
	    state_done(st, "Directory %s created", path);
}

static int
file_directory(struct state *st, const void *args)
{
	const struct directory_args *a = args;
	char resolved[PATH_MAX];
	const char *path =
	    realpath(a->name, resolved) != NULL ? resolved : path_normalize(st->arena, a->name);
	struct value *differences = dict_new(st->arena);
	struct perms perms;
	struct stat info;

	if (perms_resolve(st, a->user, a->group, a->dir_mode, &perms) < 0)
		return -1;
	if (lstat(path, &info) < 0)
		return create_directory(st, a, path, &perms);
	if (!S_ISDIR(info.st_mode))
		return err_set(st->err, "%s exists and is not a directory", a->name);
	if (!perms_differences(&perms, &info, differences))
		return state_ok(st, "The directory %s is in the correct state", a->name);
	state_plan(st, a->name, differences);
	if (!state_may_change(st, "update the directory %s", a->name))
		return 0;
	return perms_apply_path(st->task, &perms, path) < 0 ?
	    -1 :
	    state_done(st, "Directory %s updated", a->name);
}

const struct state_def file_directory_states[] = {
	{ SIGNATURE("file.directory", "A directory with this owner and mode.", directory_spec,
	      struct directory_args),
	    file_directory, NULL },
	{ .run = NULL },
};
