#include <errno.h>
#include <fcntl.h>
#include <limits.h>
#include <math.h>
#include <string.h>
#include <sys/stat.h>
#include <sys/sysmacros.h>
#include <time.h>
#include <unistd.h>

#include "base/buf.h"
#include "base/err.h"
#include "base/fs.h"
#include "base/macros.h"
#include "base/path.h"
#include "base/str.h"
#include "data/args.h"
#include "data/container.h"
#include "data/show.h"
#include "data/value.h"
#include "states/file/family.h"
#include "states/lib/paths.h"
#include "states/lib/perms.h"
#include "states/lib/remove.h"
#include "thin/agent.h"
#include "thin/function.h"
#include "thin/gate.h"
#include "thin/state.h"

struct presence_args {
	const char *name;
	struct value *atime;
	struct value *mtime;
	bool makedirs;
	struct value *others;
};

static const struct arg_spec absent_spec[] = {
	ARG(struct presence_args, name, ARG_PATH, "the file, link or directory", .required = true),
	ARG(struct presence_args, others, ARG_KEYWORDS, "any other arguments"),
	{ 0 },
};

static const struct arg_spec exists_spec[] = {
	ARG(struct presence_args, name, ARG_TEXT, "the path", .required = true),
	ARG(struct presence_args, others, ARG_KEYWORDS, "any other arguments"),
	{ 0 },
};

#define TOUCH_ROWS \
	ARG(struct presence_args, name, ARG_PATH, "the path", .required = true, \
	    .roles = ROLE_MANAGED_PATH), \
	    ARG(struct presence_args, atime, ARG_ANY, \
		"when it was read, in seconds since 1970; by default now"), \
	    ARG(struct presence_args, mtime, ARG_ANY, "when it was changed")

static const struct arg_spec touch_spec[] = {
	TOUCH_ROWS,
	ARG(struct presence_args, makedirs, ARG_BOOL, "make missing parent directories"),
	{ 0 },
};

static const struct arg_spec touch_function_spec[] = {
	TOUCH_ROWS,
	{ 0 },
};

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
file_absent(struct state *st, const void *args)
{
	const struct presence_args *a = args;
	const char *path = path_trim(st->arena, a->name);
	const struct value *tree = list_of(st->arena, value_text(st->arena, path));
	const struct value *going = remove_preview(st->task, tree);

	if (going == NULL)
		return -1;
	if (going->len == 0)
		return state_ok(st, "%s is not present", path);
	state_plan_text(st, "removed", a->name);
	if (!state_may_change(st, "remove %s", value_join(st->arena, going, ", ").ptr))
		return 0;
	return remove_paths(st, tree) < 0 ? -1 : state_done(st, "Removed %s", path);
}

static int
expect_presence(struct state *st, const struct presence_args *a, bool wanted)
{
	const char *path = paths_expand(st->task, a->name);
	struct stat info;
	int found = paths_inspect_target(st->task, path, &info);

	if (found < 0)
		return -1;
	const char *finding = found ? "exists" : "does not exist";

	return found == wanted ? state_ok(st, "%s %s", path, finding) :
				 err_set(st->err, "%s %s", path, finding);
}

static int
file_exists(struct state *st, const void *args)
{
	return expect_presence(st, args, true);
}

static int
file_missing(struct state *st, const void *args)
{
	return expect_presence(st, args, false);
}

static int
read_times(struct task *t, const struct presence_args *a, struct timespec times[2])
{
	const struct value *const given[] = { a->atime, a->mtime };

	for (size_t i = 0; i < COUNT_OF(given); i++) {
		const struct value *v = value_is(given[i], VALUE_STR) ?
		    value_decimal(t->arena, given[i]->str) :
		    given[i];
		double seconds = value_is_number(v) ? value_as_float(v) : NAN;

		times[i] = (struct timespec){ .tv_nsec = UTIME_NOW };
		if (!value_given(given[i]))
			continue;
		if (!(fabs(seconds) < 1e15))
			return err_set(t->err, "%s is not a number of seconds",
			    value_repr(t->arena, given[i]));
		times[i] = (struct timespec){ (time_t)floor(seconds),
			(long)((seconds - floor(seconds)) * 1e9) };
	}
	return 0;
}

static int
touch(struct task *t, const char *given, const struct timespec times[2])
{
	const char *path = gate_check(t, given) < 0 ? NULL : paths_resolve(t, given);
	const char *name;
	int dir = path != NULL ? paths_open_parent(t, path, &name) : -1;

	if (dir < 0)
		return -1;
	int fd = openat(dir, name, O_WRONLY | O_CREAT | O_EXCL | O_CLOEXEC, 0666);
	int rc =
	    (fd < 0 && errno != EEXIST) || utimensat(dir, name, times, AT_SYMLINK_NOFOLLOW) < 0 ?
	    err_sys(t->err, "cannot touch %s", given) :
	    0;

	fd_close(&fd);
	close(dir);
	return rc;
}

static int
file_touch(struct state *st, const void *args)
{
	const struct presence_args *a = args;
	struct timespec times[2];

	if (read_times(st->task, a, times) < 0)
		return -1;
	state_plan_text(st, fs_exists(a->name) ? "touched" : "new", a->name);
	if (!state_may_change(st, "touch %s", a->name))
		return 0;
	if (perms_make_parent(st->task, &PERMS_ANY, a->name, a->makedirs) < 0 ||
	    touch(st->task, a->name, times) < 0)
		return -1;
	return state_done(st, "Touched %s", a->name);
}

static struct value *
touch_function(struct task *t, const void *args)
{
	const struct presence_args *a = args;
	struct timespec times[2];

	return read_times(t, a, times) < 0 || touch(t, a->name, times) < 0 ? NULL :
									     value_bool(true);
}

static int
create_node(
    struct state *st, const char *path, const struct stat *wanted, const struct perms *perms)
{
	struct perms parents = *perms;
	const char *name;

	if (!state_may_change(st, "create %s", path))
		return 0;
	parents.mode = ARG_NO_MODE;
	int dir = gate_check(st->task, path) < 0 ||
		perms_make_parent(st->task, &parents, path, true) < 0 ?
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
	if (gate_check(t, "file.mknod") < 0 || file_mknod(&st, args) < 0)
		return NULL;
	dict_set_text(report, "name", ((const struct mknod_args *)args)->name);
	dict_set(report, "changes", st.changes);
	dict_set_text(report, "comment", buf_text(&st.comment));
	dict_set_bool(report, "result", true);
	return report;
}

const struct state_def file_presence_states[] = {
	DEFINE("file.absent", "Nothing at this path; a directory goes with all in it.", absent_spec,
	    struct presence_args, file_absent),
	DEFINE("file.exists", "Fails unless the path exists.", exists_spec, struct presence_args,
	    file_exists),
	DEFINE("file.missing", "Fails if the path exists.", exists_spec, struct presence_args,
	    file_missing),
	DEFINE("file.touch", "Makes a file, or sets its times, on every run.", touch_spec,
	    struct presence_args, file_touch),
	DEFINE("file.mknod", "A device node or a named pipe.", mknod_spec, struct mknod_args,
	    file_mknod),
	{ .run = NULL },
};

const struct function_def file_presence_functions[] = {
	DEFINE("file.touch", "Makes a file, or sets its times.", touch_function_spec,
	    struct presence_args, touch_function),
	DEFINE("file.mknod", "Makes a device node or a named pipe.", mknod_spec, struct mknod_args,
	    mknod_function),
	{ .run = NULL },
};
