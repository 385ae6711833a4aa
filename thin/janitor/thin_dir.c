#include <sys/stat.h>
#include <errno.h>
#include <limits.h>
#include <stdio.h>
#include <string.h>
#include <unistd.h>

#include "base/ascii.h"
#include "base/err.h"
#include "base/fs.h"
#include "base/path.h"
#include "base/str.h"
#include "thin/janitor/thin_dir.h"

#define THIN_PREFIX "thinctl-thin-"
#define RUN_PREFIX "thinctl-run-"
#define SHA256_DIGITS 64
#define TAG_DIGITS_MIN 12
/* A file in a thin_dir that the shim has made. It names the topmost directory that was new. */
#define MADE_FILE "thinctl-made"

bool
run_name_parse(struct arena *ar, const char *name, struct run_name *parsed)
{
	struct str rest = str_of(name);
	struct str digits;
	struct str tag;
	int64_t pid;

	if (!str_skip(&rest, RUN_PREFIX) || !str_cut(rest, "-", &digits, &rest) ||
	    !str_to_int(digits, 10, &pid) || pid <= 0 || pid > INT_MAX ||
	    !str_cut(rest, "-", &tag, &rest) || !str_only(tag, ASCII_HEX_LOWER))
		return false;
	*parsed = (struct run_name){ (int)pid, str_dup(ar, tag), str_is(rest, "1") };
	return strcmp(run_name_text(ar, *parsed), name) == 0;
}

bool
run_name_is_ours(struct arena *ar, const char *name, struct run_name *parsed)
{
	return run_name_parse(ar, name, parsed) && strlen(parsed->tag) >= TAG_DIGITS_MIN;
}

static bool
is_thin(const char *path)
{
	struct str digest = str_of(path_basename(path));
	struct stat info;

	return str_skip(&digest, THIN_PREFIX) && digest.len == SHA256_DIGITS &&
	    str_only(digest, ASCII_HEX_LOWER) && lstat(path, &info) == 0 && S_ISDIR(info.st_mode) &&
	    info.st_uid == geteuid();
}

const char *
run_name_text(struct arena *ar, struct run_name name)
{
	return str_printf(ar, RUN_PREFIX "%d-%s-%d", name.shim, name.tag, name.wipe);
}

/* Moves cached thins into the run directory, so that no other session finds one half removed. */
static int
retire_thins(struct arena *ar, const char *run_dir, struct err *e)
{
	const char *dir = path_dirname(ar, run_dir);
	char **names = fs_list(ar, dir, e);

	if (names == NULL)
		return e->sys == ENOENT ? 0 : -1;
	for (; *names != NULL; names++) {
		const char *path = path_join(ar, dir, *names);

		if (is_thin(path) && rename(path, path_join(ar, run_dir, *names)) < 0 &&
		    fs_remove(path, e) < 0)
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
	struct run_name run;

	if (top == NULL || *top != '/' || names == NULL)
		return 0;
	for (; *names != NULL; names++)
		if (run_name_is_ours(ar, *names, &run) || is_thin(path_join(ar, dir, *names)))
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
