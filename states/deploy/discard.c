#include <string.h>
#include <sys/stat.h>

#include "base/path.h"
#include "base/proc.h"
#include "base/str.h"
#include "base/walk.h"
#include "base/words.h"
#include "data/container.h"
#include "data/value.h"
#include "states/deploy/checkout.h"
#include "states/deploy/discard.h"
#include "states/deploy/git.h"
#include "states/lib/paths.h"
#include "thin/agent.h"
#include "thin/state.h"

/* Sets of paths in a working tree: what git would overwrite or remove, and the way there. */
struct discarded {
	struct value *paths;
	struct value *parents;
};

/* Adds the paths that a git command lists, each after `skip` other bytes. */
static int
add_discarded(const struct checkout *c, const char *const *args, size_t skip, struct discarded *d)
{
	struct arena *ar = c->state->arena;
	struct proc_result result;
	struct str entry;

	if (git_run(&c->git, args, &result) < 0)
		return -1;
	if (result.status != 0)
		return git_failed(&c->git, args, &result);
	while (git_next_entry(&result.out, &entry)) {
		const char *path = str_dup(ar, str_from(entry, skip));

		/* `git status` adds the former name of a file that was renamed or copied. */
		if (skip > 0 && (str_starts(entry, "R") || str_starts(entry, "C")))
			git_next_entry(&result.out, &entry);
		set_add(d->paths, value_text(ar, path));
		while (
		    *(path = path_dirname(ar, path)) != '\0' && dict_get(d->parents, path) == NULL)
			set_add(d->parents, value_text(ar, path));
	}
	return 0;
}

static int
check_discarded(const struct walk_entry *entry, void *context)
{
	const struct discarded *d = context;

	if (dict_get(d->paths, entry->relative) != NULL)
		return walk_check_removal(entry, NULL);
	if (entry->depth > 0 && dict_get(d->parents, entry->relative) == NULL)
		return 0;
	/* git replaces a file that stands where it needs a directory. */
	return S_ISDIR(entry->info.st_mode) ? walk_children(entry, check_discarded, context) :
					      walk_check_mount(entry);
}

int
discard_check_mounts(const struct checkout *c, const char *wanted)
{
	struct task *t = c->state->task;
	struct discarded d = { container_new(t->arena, VALUE_SET),
		container_new(t->arena, VALUE_SET) };
	const char *commit = checkout_commit(c, wanted);

	if (add_discarded(c,
		WORDS("status", "--porcelain", "-z", "--untracked-files=no",
		    "--ignore-submodules=all"),
		strlen("XY "), &d) < 0)
		return -1;
	/* A dry run may not have the commit yet. */
	if (commit != NULL && checkout_commit(c, "HEAD") != NULL &&
	    add_discarded(c,
		WORDS("diff-tree", "-r", "-z", "--name-only", "--diff-filter=A",
		    "--ignore-submodules", "HEAD", commit, "--"),
		0, &d) < 0)
		return -1;
	return paths_walk(t, paths_real(t, c->target), false, check_discarded, &d);
}
