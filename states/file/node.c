/* file.mknod, as a state and as a function. */

#include <limits.h>
#include <sys/stat.h>
#include <sys/sysmacros.h>
#include <unistd.h>

#include "base/buf.h"
#include "base/err.h"
#include "base/str.h"
#include "data/args.h"
#include "data/container.h"
#include "data/value.h"
#include "states/file/family.h"
#include "states/lib/paths.h"
#include "states/lib/perms.h"
#include "states/lib/undo_paths.h"
#include "thin/agent.h"
#include "thin/function.h"
#include "thin/gate.h"
#include "thin/state.h"

struct mknod_args {
	const char *name;
	const char *ntype;
	int64_t major;
	int64_t minor;
	const char *user;
	const char *group;
	int mode;
};

static const struct arg_spec mknod_spec[] = {
	ARG(struct mknod_args, name, ARG_PATH, "the node", .required = true,
	    .roles = ROLE_MANAGED_PATH),
	ARG(struct mknod_args, ntype, ARG_TEXT, "c or b for a device, p for a pipe",
	    .required = true),
	ARG(struct mknod_args, major, ARG_INT, "the device's major number"),
	ARG(struct mknod_args, minor, ARG_INT, "its minor number"),
	ARG(struct mknod_args, user, ARG_TEXT, "the owner"),
	ARG(struct mknod_args, group, ARG_TEXT, "the group"),
	ARG(struct mknod_args, mode, ARG_MODE, "the mode", .fallback = "'0600'"),
	{ 0 },
};

static int
create_node(
    struct state *st, const char *path, const struct stat *wanted, const struct perms *perms)
{
	struct perms parents = *perms;
	const char *name;

	if (!state_may_change(st, "create %s", path))
		return 0;
	parents.mode = ARG_NO_MODE;
	int dir = perms_make_parent(st->task, &parents, path, true) < 0 ||
		undo_paths_change(st->task, path, UNDO_METADATA) < 0 ?
	    -1 :
	    paths_open_parent(st->task, path, &name);
	if (dir < 0)
		return -1;
	int rc = mknodat(dir, name, wanted->st_mode, wanted->st_rdev) < 0 ?
	    err_sys(st->err, "cannot create %s", path) :
	    perms_apply_at(st->task, perms, dir, name, path);

	close(dir);
	state_plan(st, "new",
	    value_printf(st->arena, "%s %s created.",
		S_ISFIFO(wanted->st_mode)    ? "Fifo pipe" :
		    S_ISCHR(wanted->st_mode) ? "Character device" :
					       "Block device",
		path));
	return rc < 0 ? -1 : state_done(st, "Created %s", path);
}

static int
file_mknod(struct state *st, const void *args)
{
	const struct mknod_args *a = args;
	struct stat wanted = { .st_mode = S_IFIFO };
	struct perms perms;
	struct stat info;

	if (!str_among(a->ntype, "c b p"))
		return err_set(st->err, "ntype must be c, b or p, not '%s'", a->ntype);
	if (a->major < 0 || a->major > UINT_MAX || a->minor < 0 || a->minor > UINT_MAX)
		return err_set(st->err, "the device's numbers are out of range");
	if (*a->ntype != 'p') {
		wanted.st_mode = *a->ntype == 'c' ? S_IFCHR : S_IFBLK;
		wanted.st_rdev = makedev((unsigned)a->major, (unsigned)a->minor);
	}
	const char *path = paths_resolve(st->task, a->name);
	if (path == NULL || perms_resolve(st, a->user, a->group, a->mode, &perms) < 0)
		return -1;
	int found = paths_inspect(st->task, path, &info);

	if (found <= 0)
		return found < 0 ? -1 : create_node(st, path, &wanted, &perms);
	if ((info.st_mode & S_IFMT) != wanted.st_mode || info.st_rdev != wanted.st_rdev)
		return err_set(
		    st->err, "%s exists, but with another type or other numbers", a->name);
	if (!perms_differences(&perms, &info, st->planned))
		return state_ok(st, "%s is in the correct state", a->name);
	if (!state_may_change(st, "update %s", a->name))
		return 0;
	return perms_apply_path(st->task, &perms, path) < 0 ? -1 :
							      state_done(st, "Updated %s", a->name);
}

static struct value *
mknod_function(struct task *t, const void *args)
{
	struct task own = *t;
	struct state st = state_for_function(&own);
	struct value *report = dict_new(t->arena);

	/* The state opens and closes the gate of its own copy of the task. */
	if (gate_require(t, "file.mknod") < 0 || file_mknod(&st, args) < 0)
		return NULL;
	dict_set_text(report, "name", ((const struct mknod_args *)args)->name);
	dict_set(report, "changes", st.changes);
	dict_set_text(report, "comment", buf_text(&st.comment));
	dict_set_bool(report, "result", true);
	return report;
}

const struct state_def file_node_states[] = {
	DEFINE("file.mknod", "A device node or a named pipe.", mknod_spec, struct mknod_args,
	    file_mknod),
	{ .run = NULL },
};

const struct function_def file_node_functions[] = {
	DEFINE("file.mknod", "Makes a device node or a named pipe.", mknod_spec, struct mknod_args,
	    mknod_function),
	{ .run = NULL },
};
