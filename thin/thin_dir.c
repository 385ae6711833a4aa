#include <errno.h>
#include <limits.h>
#include <signal.h>
#include <stdio.h>
#include <string.h>
#include <unistd.h>

#include "base/err.h"
#include "base/fs.h"
#include "base/path.h"
#include "base/random.h"
#include "base/str.h"
#include "thin/agent.h"
#include "thin/thin_dir.h"

#define THIN_PREFIX "thinctl-thin-"
#define RUN_PREFIX "thinctl-run-"
/* In a thin_dir that the shim made: the topmost directory that it had to make. */
#define MADE_FILE "thinctl-made"

static int
remove_thins(struct agent *agent, struct err *e)
{
	char **names = fs_list(agent->arena, agent->dir, e);

	if (names == NULL)
		return e->sys == ENOENT ? 0 : -1;
	for (; *names != NULL; names++)
		if (str_starts(str_of(*names), THIN_PREFIX) &&
		    fs_remove(path_join(agent->arena, agent->dir, *names), e) < 0)
			return -1;
	return 0;
}

/* A run directory's name holds the process number of its shim. */
static bool
is_abandoned(const char *name)
{
	struct str rest = str_of(name);
	struct str digits;
	int64_t pid;

	return str_skip(&rest, RUN_PREFIX) && str_cut(rest, "-", &digits, &rest) &&
	    str_to_int(digits, 10, &pid) && pid > 0 && pid <= INT_MAX && kill((pid_t)pid, 0) < 0 &&
	    errno == ESRCH;
}

void
thin_dir_sweep(struct agent *agent)
{
	struct err ignored;
	char **names = fs_list(agent->arena, agent->dir, &ignored);

	for (; names != NULL && *names != NULL; names++)
		if (is_abandoned(*names))
			fs_remove(path_join(agent->arena, agent->dir, *names), &ignored);
}

void
thin_dir_publish(struct agent *agent, const char *digest)
{
	struct arena *ar = agent->arena;
	struct err ignored;

	/* If another session gets there first, its thin serves as well. */
	remove_thins(agent, &ignored);
	rename(path_join(ar, agent->run_dir, "thin"),
	    str_printf(ar, "%s/" THIN_PREFIX "%s", agent->dir, digest));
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
remove_made_dirs(struct agent *agent, struct err *e)
{
	struct arena *ar = agent->arena;
	const char *note = path_join(ar, agent->dir, MADE_FILE);
	const char *top = fs_read_optional(ar, note);
	char **names = fs_list(ar, agent->dir, e);

	if (top == NULL || *top != '/' || names == NULL)
		return 0;
	for (; *names != NULL; names++)
		if (str_starts(str_of(*names), RUN_PREFIX))
			return 0;
	if (fs_remove(note, e) < 0)
		return -1;
	for (const char *dir = agent->dir; path_within(dir, top) && strcmp(dir, "/") != 0;
	     dir = path_dirname(ar, dir))
		if (remove_if_empty(dir, e) < 0)
			return -1;
	return 0;
}

int
thin_dir_clean(struct agent *agent, struct err *e)
{
	if (fs_remove(agent->run_dir, e) < 0)
		return -1;
	if (!agent->options.wipe)
		return 0;
	if (remove_thins(agent, e) < 0)
		return -1;
	return agent->options.thin_dir == NULL ? remove_if_empty(agent->dir, e) :
						 remove_made_dirs(agent, e);
}

const char *
thin_dir_scratch(struct task *t)
{
	const char *dir = path_join(t->arena, t->agent->run_dir, random_hex(t->arena, 6));

	/* Another session's wipe may have taken the thin directory away. */
	return fs_make_dirs(dir, 0700, t->err) < 0 ? NULL : dir;
}
