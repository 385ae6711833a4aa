/* file.pruned and file.rmdir: they remove empty directories. */

#include <errno.h>
#include <fcntl.h>
#include <string.h>
#include <sys/stat.h>
#include <time.h>
#include <unistd.h>

#include "base/err.h"
#include "base/path.h"
#include "base/walk.h"
#include "data/args.h"
#include "data/compare.h"
#include "data/container.h"
#include "data/show.h"
#include "data/value.h"
#include "states/file/family.h"
#include "states/lib/paths.h"
#include "states/lib/undo_paths.h"
#include "thin/agent.h"
#include "thin/function.h"
#include "thin/gate.h"
#include "thin/state.h"

struct prune_args {
	const char *path;
	bool recurse;
	bool ignore_errors;
	bool verbose;
	double older_than;
};

#define RECURSE_ROW \
	ARG(struct prune_args, recurse, ARG_BOOL, "first remove the empty directories below it")
#define OLDER_ROW \
	ARG(struct prune_args, older_than, ARG_NUMBER, "only those unchanged for this many days")

static const struct arg_spec pruned_spec[] = {
	ARG_NAMED("name", struct prune_args, path, ARG_PATH, "the directory", .required = true),
	RECURSE_ROW,
	ARG(struct prune_args, ignore_errors, ARG_BOOL,
	    "recurse, and accept directories that are not empty"),
	OLDER_ROW,
	{ 0 },
};

static const struct arg_spec rmdir_spec[] = {
	ARG(struct prune_args, path, ARG_PATH, "the directory", .required = true),
	RECURSE_ROW,
	ARG(struct prune_args, verbose, ARG_BOOL, "also return what was deleted, and the errors"),
	OLDER_ROW,
	{ 0 },
};

struct prune {
	struct task *task;
	const struct prune_args *args;
	bool removing;
	struct value *deleted;
	struct value *errors; /* pairs of a path and the reason */
	size_t left; /* entries seen so far that stay */
};

static int
visit(const struct walk_entry *entry, void *context)
{
	struct prune *prune = context;
	const struct prune_args *a = prune->args;
	struct arena *ar = prune->task->arena;
	size_t left_before = prune->left;
	bool candidate =
	    S_ISDIR(entry->info.st_mode) && (entry->depth == 0 || a->recurse || a->ignore_errors);

	if (candidate && walk_children(entry, visit, prune) < 0)
		return -1;
	if (!candidate ||
	    (a->older_than > 0 &&
		difftime(time(NULL), entry->info.st_mtime) <= a->older_than * DAY_SECONDS)) {
		prune->left++;
		return 0;
	}
	bool is_empty = prune->left == left_before;
	bool is_mounted = entry->is_mount_point || entry->mount != NULL;

	if (is_empty && is_mounted && !a->ignore_errors)
		return walk_check_removal(entry, NULL);
	if (is_empty && !is_mounted && prune->removing &&
	    undo_paths_remove(prune->task, entry->path) < 0)
		return -1;
	errno = is_empty ? EBUSY : ENOTEMPTY;
	if (is_empty && !is_mounted &&
	    (!prune->removing || unlinkat(entry->dir, entry->name, AT_REMOVEDIR) == 0)) {
		list_add_text(prune->deleted, entry->path);
		return 0;
	}
	struct value *error = list_new(ar);

	list_add_text(error, strerror(errno));
	list_insert(error, 0, value_text(ar, entry->path));
	list_add(prune->errors, error);
	prune->left++;
	return 0;
}

static int
run_prune(struct task *t, const struct prune_args *a, bool removing, struct prune *prune)
{
	struct stat info;

	*prune = (struct prune){ t, a, removing, list_new(t->arena), list_new(t->arena), 0 };
	int found = paths_inspect(t, path_trim(t->arena, a->path), &info);

	if (found < 0 || (removing && gate_require(t, a->path) < 0))
		return -1;
	if (found == 0 || !S_ISDIR(info.st_mode))
		return err_unmet(t->err, "%s is not a directory", a->path);
	return paths_walk(t, a->path, false, visit, prune);
}

static int
file_pruned(struct state *st, const void *args)
{
	const struct prune_args *a = args;
	struct prune prune;
	struct stat info;
	int found = paths_inspect_target(st->task, a->path, &info);

	if (found < 0)
		return -1;
	if (found == 0 || !S_ISDIR(info.st_mode))
		return state_ok(st, "The directory %s is not present", a->path);
	if (run_prune(st->task, a, false, &prune) < 0)
		return -1;
	if (prune.deleted->len == 0 && (prune.errors->len == 0 || a->ignore_errors))
		return state_ok(st, "Nothing to remove from %s", a->path);
	state_plan_text(st, "deleted", a->path);
	if (!state_may_change(st, "remove %s",
		prune.deleted->len > 0 ? value_join(st->arena, prune.deleted, ", ").ptr : a->path))
		return 0;
	if (run_prune(st->task, a, true, &prune) < 0)
		return -1;
	bool failed = prune.errors->len > 0 && !a->ignore_errors;

	if (a->recurse || a->ignore_errors || failed)
		state_plan(
		    st, "deleted", value_sorted(st->arena, prune.deleted, NULL, false, st->err));
	if (failed)
		state_plan(st, "errors", prune.errors);
	state_done(st, "Removed %zu directories", prune.deleted->len);
	return failed ? err_set(st->err, "cannot remove %s",
			    value_join(st->arena, prune.errors->items[0], ": ").ptr) :
			0;
}

static struct value *
file_rmdir(struct task *t, const void *args)
{
	const struct prune_args *a = args;
	struct value *report = dict_new(t->arena);
	struct prune prune;

	if (run_prune(t, a, false, &prune) < 0 || run_prune(t, a, true, &prune) < 0)
		return NULL;
	dict_set(report, "deleted", prune.deleted);
	dict_set(report, "errors", prune.errors);
	dict_set_bool(
	    report, "result", prune.errors->len == 0 && (a->recurse || prune.deleted->len > 0));
	return a->verbose ? report : dict_get(report, "result");
}

const struct state_def file_prune_states[] = {
	DEFINE("file.pruned", "Removes a directory that is empty.", pruned_spec, struct prune_args,
	    file_pruned),
	{ .run = NULL },
};

const struct function_def file_prune_functions[] = {
	DEFINE("file.rmdir", "Removes a directory that is empty.", rmdir_spec, struct prune_args,
	    file_rmdir),
	{ .run = NULL },
};
