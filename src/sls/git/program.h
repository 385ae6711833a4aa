/* Running git on the master. It has the user's configuration, but no terminal and no hooks. */
#ifndef THINCTL_SLS_GIT_PROGRAM_H
#define THINCTL_SLS_GIT_PROGRAM_H

#include <stdbool.h>

#include "base/arena.h"
#include "base/err.h"
#include "base/str.h"
#include "base/words.h"

/* How the line of a submodule starts, in the output of ls-tree. */
#define GIT_LINK_START "160000 commit "

struct git_program {
	struct arena *arena;
	struct words command; /* "git" and the options before the subcommand */
	struct words env;
	double timeout; /* seconds for each command; 0 for no limit */
};

/* For the repository that `dir` is in. */
struct git_program git_in_work_tree(struct arena *, const char *dir);
struct git_program git_in_bare(struct arena *, const char *dir);
/* Adds "NAME=VALUE" to git's configuration. */
void git_configure(struct git_program *, const char *setting);
/* `args` starts with the subcommand. Returns the output without its last line end. */
const char *git_output(const struct git_program *, const char *const *args, struct err *);
/* The full name of the commit that `revision` stands for. */
const char *git_find_commit(const struct git_program *, const char *revision, struct err *);
/* Whether it is the full name of a commit. */
bool git_is_commit(const char *);

#endif
