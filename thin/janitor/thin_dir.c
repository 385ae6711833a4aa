#include <errno.h>
#include <limits.h>
#include <stdio.h>
#include <string.h>
#include <unistd.h>

#include "base/err.h"
#include "base/fs.h"
#include "base/path.h"
#include "base/str.h"
#include "thin/janitor/thin_dir.h"

#define THIN_PREFIX "thinctl-thin-"
#define RUN_PREFIX "thinctl-run-"
/* In a thin_dir that the shim made: the topmost directory that it had to make. */
#define MADE_FILE "thinctl-made"

bool
run_name_parse(struct arena *ar, const char *name, struct run_name *parsed)
{
	struct str rest = str_of(name);
	struct str digits;
	struct str tag;
	int64_t pid;

	if (!str_skip(&rest, RUN_PREFIX) || !str_cut(rest, "-", &digits, &rest) ||
	    !str_to_int(digits, 10, &pid) || pid <= 0 || pid > INT_MAX)
		return false;
	str_cut(rest, "-", &tag, &rest);
	*parsed = (struct run_name){ (int)pid, str_dup(ar, tag), str_is(rest, "1") };
	return tag.len > 0;
}

const char *
run_name_text(struct arena *ar, struct run_name name)
{
	return str_printf(ar, RUN_PREFIX "%d-%s-%d", name.shim, name.tag, name.wipe);
}

/* Moves them into the run directory, so that no other session meets one that is half removed. */
static int
retire_thins(struct arena *ar, const char *run_dir, struct err *e)
{
	const char *dir = path_dirname(ar, run_dir);
	char **names = fs_list(ar, dir, e);

	if (names == NULL)
		return e->sys == ENOENT ? 0 : -1;
	for (; *names != NULL; names++) {
		const char *path = path_join(ar, dir, *names);

		if (str_starts(str_of(*names), THIN_PREFIX) &&
		    rename(path, path_join(ar, run_dir, *names)) < 0 && fs_remove(path, e) < 0)
			return -1;
	}
	return 0;
}

void
thin_dir_publish(struct arena *ar, const char *run_dir, const char *digest)
{
	struct err ignored;

	/* If another session gets there first, its thin serves as well. */
	retire_thins(ar, run_dir, &ignored);
	rename(path_join(ar, run_dir, "thin"),
	    str_printf(ar, "%s/" THIN_PREFIX "%s", path_dirname(ar, run_dir), digest));
}

/* Another session may still be using the directory; the last to leave removes it. */
static int
remove_if_empty(const char *dir, struct err *e)
{
	if (rmdir(dir) == 0 || errno == ENOENT || errno == ENOTEMPTY || errno == EEXIST)
		return 0;
	return err_sys(e, "cannot remove %s", dir);
}

static int
remove_made_dirs(struct arena *ar, const char *dir, struct err *e)
{
	const char *note = path_join(ar, dir, MADE_FILE);
	const char *top = fs_read_optional(ar, note);
	char **names = fs_list(ar, dir, e);

	if (top == NULL || *top != '/' || names == NULL)
		return 0;
	for (; *names != NULL; names++)
		if (str_starts(str_of(*names), RUN_PREFIX) ||
		    str_starts(str_of(*names), THIN_PREFIX))
			return 0;
	if (fs_remove(note, e) < 0)
		return -1;
	for (; path_within(dir, top) && strcmp(dir, "/") != 0; dir = path_dirname(ar, dir))
		if (remove_if_empty(dir, e) < 0)
			return -1;
	return 0;
}

int
thin_dir_leave(struct arena *ar, const char *run_dir, bool wipe, bool chosen, struct err *e)
{
	const char *dir = path_dirname(ar, run_dir);

	if ((wipe && retire_thins(ar, run_dir, e) < 0) || fs_remove(run_dir, e) < 0)
		return -1;
	return chosen ? remove_made_dirs(ar, dir, e) : remove_if_empty(dir, e);
}
