/* file.recurse: copies a directory from the master's file roots. */

#include <sys/stat.h>

#include "base/arena.h"
#include "base/buf.h"
#include "base/err.h"
#include "base/fs.h"
#include "base/macros.h"
#include "base/path.h"
#include "data/args.h"
#include "data/container.h"
#include "data/show.h"
#include "data/value.h"
#include "states/file/clean.h"
#include "states/file/common/link.h"
#include "states/file/common/tree.h"
#include "states/file/family.h"
#include "states/file/install.h"
#include "states/lib/paths.h"
#include "states/lib/perms.h"
#include "states/lib/remove.h"
#include "states/lib/source.h"
#include "thin/agent.h"
#include "thin/master.h"
#include "thin/runner/waiting.h"
#include "thin/state.h"

#define PREFETCH_FILE_MAX ((int64_t)MIB)
#define PREFETCH_BATCH_MAX (4 * (int64_t)MIB)
/* A dry run of a larger tree only names the new files. */
#define SHOWN_FILES_MAX 100

struct recurse_args {
	const char *name;
	struct tree_args tree;
	bool clean;
	struct value *file_mode;
	int sym_mode;
	bool force_symlinks;
	struct install_args install;
	struct value *others;
};

static const struct arg_spec recurse_spec[] = {
	ARG(struct recurse_args, name, ARG_PATH, "the directory", .required = true),
	ARGS_FROM(struct recurse_args, tree, tree_spec),
	ARG(struct recurse_args, clean, ARG_BOOL,
	    "remove all that is neither in the source nor managed by a required state"),
	ARG(struct recurse_args, file_mode, ARG_ANY,
	    "the mode of files, or keep for those on the master"),
	ARG(struct recurse_args, sym_mode, ARG_MODE,
	    "the mode of directories that are made for a link alone"),
	ARG(struct recurse_args, force_symlinks, ARG_BOOL, "remove what is in a link's way"),
	ARGS_FROM(struct recurse_args, install, install_spec),
	ARG_WITHOUT_EFFECT("keep_source", "files from the master are not cached"),
	ARG_WITHOUT_EFFECT("makedirs", "missing parents are always made"),
	ARG(struct recurse_args, others, ARG_KEYWORDS, "further variables for the templates"),
	{ 0 },
};

struct copy {
	const struct recurse_args *args;
	const char *top;
	struct tree tree;
	struct perms dir_perms;
	struct perms file_perms;
	bool keep_mode;
	bool *current; /* for each file: it has the source's contents already */
	size_t prefetched; /* look_ahead() has dealt with the files before this one */
};

typedef int part_function(struct state *, struct copy *, size_t number, const char *path);

/*
 * Runs the work on one path as a state of its own, in memory of its own. Its changes go under that
 * path, and its failure does not stop the others.
 */
static void
run_part(struct state *st, struct copy *copy, part_function *function, size_t number,
    const struct value *relative)
{
	struct task task = *st->task;
	struct state part = *st;

	part.task = &task;
	part.arena = task.arena = arena_new();
	part.result = STATE_SUCCEEDED;
	part.comment = buf_new(part.arena);
	part.planned = dict_new(part.arena);
	part.changes = dict_new(part.arena);
	const char *path =
	    path_trim(part.arena, path_join(part.arena, copy->top, relative->str.ptr));

	if (function(&part, copy, number, path) < 0) {
		err_prepend(st->err, "%s", path);
		if (!waiting_excuses(st)) {
			state_ok(st, "%s", st->err->text);
			part.result = STATE_FAILED;
		}
	} else if (part.result == STATE_PENDING) {
		state_ok(st, "%s", buf_text(&part.comment));
	}
	if (part.changes->len > 0)
		dict_set(st->changes, path, value_copy(st->arena, part.changes));
	st->result = MAX_OF(st->result, part.result);
	arena_free(part.arena);
}

static int
copy_directory(struct state *st, struct copy *copy, UNUSED size_t number, const char *path)
{
	struct value *change = dict_ensure(st->planned, path, VALUE_DICT);
	struct stat info;
	int exists = paths_inspect(st->task, path, &info);

	if (exists < 0)
		return -1;
	if (fs_is_dir(path)) {
		if (!perms_differences(&copy->dir_perms, &info, change) ||
		    !state_may_change(st, "update the directory %s", path))
			return 0;
		return perms_apply_path(st->task, &copy->dir_perms, path) < 0 ?
		    -1 :
		    state_done(st, "Updated");
	}
	if (exists && !copy->args->clean)
		return err_unmet(st->err, "it exists and is not a directory");
	dict_set_text(change, "directory", "new");
	if (!state_may_change(st, "create the directory %s", path))
		return 0;
	if (remove_path(st->task, path) < 0 ||
	    perms_make_dirs(st->task, &copy->dir_perms, path) < 0)
		return -1;
	return state_done(st, "Created");
}

static int
copy_link(struct state *st, struct copy *copy, size_t number, const char *path)
{
	struct link link = { .path = path,
		.target = copy->tree.links->items[number]->str.ptr,
		.perms = copy->dir_perms,
		.force = copy->args->force_symlinks,
		.makedirs = true };

	link.perms.mode = copy->args->sym_mode;
	perms_default_owner(st->task, &link.perms);
	return link_ensure(st, &link);
}

static bool
shows_new_contents(const struct state *st, const struct copy *copy)
{
	return st->test && copy->tree.files->len <= SHOWN_FILES_MAX;
}

/* Finds which of the next files are current, and fetches the others in one round trip. */
static void
look_ahead(struct state *st, struct copy *copy)
{
	const struct value *files = copy->tree.files;
	struct master_file *batch =
	    arena_array(st->arena, files->len - copy->prefetched, sizeof(*batch));
	size_t count = 0;

	for (int64_t total = 0; copy->prefetched < files->len && total < PREFETCH_BATCH_MAX;
	     copy->prefetched++) {
		const char *path =
		    path_join(st->arena, copy->top, files->keys[copy->prefetched]->str.ptr);
		struct master_file file = master_file_of(files->items[copy->prefetched]);
		struct source source = source_of_master(NULL, &file);
		struct stat info;
		bool exists = lstat(path, &info) == 0;

		if (file.size > PREFETCH_FILE_MAX || (exists && !copy->args->install.replace) ||
		    (st->test && !exists && !shows_new_contents(st, copy)))
			continue;
		if (exists && S_ISREG(info.st_mode) && source_is_at(st->task, &source, path) > 0) {
			copy->current[copy->prefetched] = true;
			continue;
		}
		batch[count++] = file;
		total += file.size;
	}
	/* After a failure, each file's own fetch tells which one is at fault. */
	master_prefetch(st->task, batch, count);
}

static int
render(struct state *st, const struct copy *copy, struct source *source, const char *path)
{
	struct value *variables = install_variables(st, path);

	dict_set_text(variables, "name", path);
	if (copy->file_perms.mode != ARG_NO_MODE)
		dict_set(variables, "mode",
		    value_printf(st->arena, "%04o", (unsigned)copy->file_perms.mode));
	return source_render(st, source, copy->args->install.template, variables);
}

/* Whether the state says nothing about owners, modes and labels. */
static bool
only_contents_count(const struct copy *copy)
{
	const struct perms *perms = &copy->file_perms;

	return perms->uid == PERMS_ANY_ID && perms->gid == PERMS_ANY_ID &&
	    perms->mode == ARG_NO_MODE && copy->args->install.user == NULL &&
	    copy->args->install.group == NULL && !copy->keep_mode &&
	    !value_truthy(copy->args->install.selinux);
}

static int
copy_file(struct state *st, struct copy *copy, size_t number, const char *path)
{
	const struct install_args *how = &copy->args->install;
	struct master_file file = master_file_of(copy->tree.files->items[number]);
	struct source source = source_of_master(
	    tree_url(st->arena, &copy->tree, copy->tree.files->keys[number]->str.ptr), &file);
	struct install install = { .args = how,
		.path = path,
		.perms = copy->file_perms,
		.makedirs = true,
		.shows_new_contents = shows_new_contents(st, copy) };
	bool wanted = how->replace || !fs_exists(path);

	if (copy->args->clean && how->replace && fs_is_dir(path)) {
		state_plan_text(st, "diff", "Replaced directory with a new file");
		const char *remark = remove_remark(st->task, path);

		if (remark == NULL)
			return -1;
		if (!state_may_change(st, "replace the directory %s by a file%s", path, remark))
			return 0;
		if (remove_paths(st, list_of(st->arena, value_text(st->arena, path))) < 0)
			return -1;
		state_done(st, "Removed");
	}
	if (!install_is_template(how) && number >= copy->prefetched)
		look_ahead(st, copy);
	if (copy->current[number] && only_contents_count(copy))
		return 0;
	if (wanted && install_is_template(how) && render(st, copy, &source, path) < 0)
		return -1;
	if (wanted && copy->keep_mode)
		install.perms.mode = file.mode;
	install.source = wanted && !copy->current[number] ? &source : NULL;
	return install_file(st, install);
}

/* Everything that the source puts below the top, by its path on the host. */
static struct value *
own_paths(struct arena *ar, const struct copy *copy)
{
	const struct tree *tree = &copy->tree;
	struct value *relative = dict_keys(ar, tree->files);
	struct value *paths = list_new(ar);

	list_extend(relative, dict_keys(ar, tree->links));
	list_extend(relative, tree->dirs);
	for (size_t i = 0; i < relative->len; i++)
		list_add_text(paths, path_join(ar, copy->top, relative->items[i]->str.ptr));
	return paths;
}

/* It also checks the directories that stand where the source has a file, since those go too. */
static struct value *
find_stale(struct state *st, const struct copy *copy, const struct value *own)
{
	if (!copy->args->clean)
		return list_new(st->arena);
	for (size_t i = 0; copy->args->install.replace && i < copy->tree.files->len; i++)
		if (fs_is_dir(own->items[i]->str.ptr) &&
		    (remove_check(st->task, own->items[i]->str.ptr) < 0 ||
			tree_check_removal(
			    st->task, &copy->tree, list_of(st->arena, own->items[i])) < 0))
			return NULL;
	struct value *stale = clean_find(st, copy->top, copy->args->tree.exclude_pat, own);

	return stale != NULL && tree_check_removal(st->task, &copy->tree, stale) == 0 ? stale :
											NULL;
}

static int
remove_stale(struct state *st, const struct copy *copy, const struct value *own)
{
	struct value *stale = find_stale(st, copy, own);
	const struct value *going = stale != NULL ? remove_preview(st->task, stale) : NULL;

	if (going == NULL)
		return -1;
	if (going->len == 0 ||
	    !state_may_change(st, "remove %s", value_join(st->arena, going, ", ").ptr))
		return 0;
	state_plan(st, "removed", stale);
	return remove_paths(st, stale) < 0 ? -1 : state_done(st, "Cleaned %s", copy->top);
}

static int
prepare(struct state *st, const struct recurse_args *a, struct copy *copy)
{
	if (dict_get(a->others, "mode") != NULL)
		return err_set(st->err, "file.recurse has no 'mode'; give file_mode and dir_mode");
	if (dict_get(a->others, "source_hash") != NULL)
		state_warn(st, "source_hash is not checked: file.recurse copies a whole directory");
	if (perms_resolve(
		st, a->install.user, a->install.group, a->install.dir_mode, &copy->dir_perms) < 0)
		return -1;
	copy->file_perms = copy->dir_perms;
	if (perms_parse_mode(st->task, a->file_mode, &copy->file_perms.mode, &copy->keep_mode) <
		0 ||
	    tree_list(st->task, &a->tree, &copy->tree) < 0)
		return -1;
	if (fs_exists(copy->top) && !fs_is_dir(copy->top))
		return err_unmet(st->err, "%s exists and is not a directory", copy->top);
	if (!fs_is_dir(copy->top) && !list_has_text(copy->tree.dirs, ""))
		list_insert(copy->tree.dirs, 0, value_text(st->arena, ""));
	copy->current = arena_array(st->arena, copy->tree.files->len + 1, sizeof(bool));
	return 0;
}

static int
file_recurse(struct state *st, const void *args)
{
	const struct recurse_args *a = args;
	struct copy copy = { .args = a, .top = path_trim(st->arena, a->name) };
	const struct tree *tree = &copy.tree;

	if (prepare(st, a, &copy) < 0)
		return -1;
	const struct value *own = own_paths(st->arena, &copy);

	for (size_t i = 0; i < own->len; i++)
		state_note_managed(st->task, own->items[i]->str.ptr);
	/* What would stop the cleaning stops the state before its first change. */
	const struct value *stale = find_stale(st, &copy, own);

	if (stale == NULL || remove_preview(st->task, stale) == NULL)
		return -1;
	for (size_t i = 0; i < tree->dirs->len; i++)
		run_part(st, &copy, copy_directory, i, tree->dirs->items[i]);
	for (size_t i = 0; i < tree->files->len; i++)
		run_part(st, &copy, copy_file, i, tree->files->keys[i]);
	for (size_t i = 0; i < tree->links->len; i++)
		run_part(st, &copy, copy_link, i, tree->links->keys[i]);
	if (stale->len > 0 && remove_stale(st, &copy, own) < 0)
		return -1;
	if (st->result != STATE_SUCCEEDED)
		return 0;
	return st->changes->len > 0 ?
	    state_ok(st, "Recursively updated %s", copy.top) :
	    state_ok(st, "The directory %s is in the correct state", copy.top);
}

const struct state_def file_recurse_states[] = {
	DEFINE("file.recurse", "A directory with the files of one on the master.", recurse_spec,
	    struct recurse_args, file_recurse),
	{ .run = NULL },
};
