/* file.touch, as a state and as a function. */

#include <errno.h>
#include <fcntl.h>
#include <math.h>
#include <sys/stat.h>
#include <time.h>
#include <unistd.h>

#include "base/err.h"
#include "base/fs.h"
#include "base/macros.h"
#include "base/str.h"
#include "data/args.h"
#include "data/show.h"
#include "data/value.h"
#include "states/file/family.h"
#include "states/lib/paths.h"
#include "states/lib/perms.h"
#include "states/lib/undo_paths.h"
#include "thin/agent.h"
#include "thin/function.h"
#include "thin/state.h"

struct touch_args {
	const char *name;
	struct value *atime;
	struct value *mtime;
	bool makedirs;
};

#define TOUCH_ROWS \
	ARG(struct touch_args, name, ARG_PATH, "the path", .required = true, \
	    .roles = ROLE_MANAGED_PATH), \
	    ARG(struct touch_args, atime, ARG_ANY, \
		"when it was read, in seconds since 1970; by default now"), \
	    ARG(struct touch_args, mtime, ARG_ANY, "when it was changed")

static const struct arg_spec touch_spec[] = {
	TOUCH_ROWS,
	ARG(struct touch_args, makedirs, ARG_BOOL, "make missing parent directories"),
	{ 0 },
};

static const struct arg_spec touch_function_spec[] = {
	TOUCH_ROWS,
	{ 0 },
};

static int
read_times(struct task *t, const struct touch_args *a, struct timespec times[2])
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
	const char *path = paths_resolve(t, given);
	const char *name;
	int dir = path != NULL && undo_paths_change(t, path, UNDO_TIMES) == 0 ?
	    paths_open_parent(t, path, &name) :
	    -1;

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
	const struct touch_args *a = args;
	struct timespec times[2];

	if (read_times(st->task, a, times) < 0 || paths_resolve(st->task, a->name) == NULL)
		return -1;
	state_plan_text(st, fs_exists(a->name) ? "touched" : "new", a->name);
	perms_foresee_parent(st, a->name, a->makedirs);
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
	const struct touch_args *a = args;
	struct timespec times[2];

	return read_times(t, a, times) < 0 || touch(t, a->name, times) < 0 ? NULL :
									     value_bool(true);
}

const struct state_def file_touch_states[] = {
	DEFINE("file.touch", "Makes a file, or sets its times, on every run.", touch_spec,
	    struct touch_args, file_touch),
	{ .run = NULL },
};

const struct function_def file_touch_functions[] = {
	DEFINE("file.touch", "Makes a file, or sets its times.", touch_function_spec,
	    struct touch_args, touch_function),
	{ .run = NULL },
};
