/* file.directory: a directory, the owners and modes below it, and `clean`. */

#include <errno.h>
#include <sys/stat.h>

#include "base/err.h"
#include "base/fs.h"
#include "base/path.h"
#include "base/str.h"
#include "base/walk.h"
#include "data/args.h"
#include "data/container.h"
#include "data/show.h"
#include "data/value.h"
#include "states/file/clean.h"
#include "states/file/common/move.h"
#include "states/file/family.h"
#include "states/lib/paths.h"
#include "states/lib/perms.h"
#include "states/lib/remove.h"
#include "thin/state.h"

struct directory_args {
	const char *name;
	const char *user;
	const char *group;
	struct value *recurse;
	int64_t max_depth;
	int dir_mode;
	int file_mode;
	bool makedirs;
	bool clean;
	struct value *exclude_pat;
	bool follow_symlinks;
	bool force;
	const char *backupname;
	bool allow_symlink;
	bool children_only;
	struct value *others;
};

static const struct arg_spec directory_spec[] = {
	ARG(struct directory_args, name, ARG_PATH, "the directory", .required = true,
	    .roles = ROLE_MANAGED_PATH),
	ARG(struct directory_args, user, ARG_TEXT, "its owner", .alias = "owner"),
	ARG(struct directory_args, group, ARG_TEXT, "its group"),
	ARG(struct directory_args, recurse, ARG_ANY,
	    "what holds below it too: user, group, mode; also ignore_files, ignore_dirs, silent"),
	ARG(struct directory_args, max_depth, ARG_INT, "levels of directories to recurse into",
	    .fallback = "-1"),
	ARG(struct directory_args, dir_mode, ARG_MODE, "its mode", .alias = "mode"),
	ARG(struct directory_args, file_mode, ARG_MODE,
	    "the mode of files below it, if not dir_mode"),
	ARG(struct directory_args, makedirs, ARG_BOOL, "make missing parent directories"),
	ARG(struct directory_args, clean, ARG_BOOL,
	    "remove all in it that no required state manages"),
	ARG(struct directory_args, exclude_pat, ARG_LIST,
	    "what clean spares: shell patterns, or E@ and a regular expression"),
	ARG(struct directory_args, follow_symlinks, ARG_BOOL,
	    "set owner and mode on the targets of links"),
	ARG(struct directory_args, force, ARG_BOOL, "remove a file or link that is in the way"),
	ARG(struct directory_args, backupname, ARG_TEXT, "rename what is in the way to this"),
	ARG(struct directory_args, allow_symlink, ARG_BOOL, "a link to a directory will do",
	    .fallback = "True"),
	ARG(struct directory_args, children_only, ARG_BOOL, "leave its own owner and mode alone"),
	WINDOWS_ROWS,
	ARG_REFUSED("beacon"),
	ARG(struct directory_args, others, ARG_KEYWORDS, "any other arguments"),
	{ 0 },
};

/* A pass over the directory: first to find what differs, and then to change it. */
struct pass {
	struct state *st;
	const struct directory_args *args;
	const struct value *recurse;
	struct perms top;
	struct perms dirs;
	struct perms files;
	struct value *differences; /* by path */
	struct value *done; /* those that the second pass has changed so far */
	bool changing;
};

static int
read_recurse(struct pass *pass)
{
	const struct directory_args *a = pass->args;
	struct state *st = pass->st;
	const struct value *words = value_truthy(a->recurse) ? a->recurse : list_new(st->arena);
	bool valid = value_is_sequence(words);

	for (size_t i = 0; valid && i < words->len; i++)
		valid = str_among(value_show_text(st->arena, words->items[i]),
		    "user group mode ignore_files ignore_dirs silent");
	if (!valid)
		return err_set(st->err,
		    "recurse must be a list of user, group, mode, ignore_files, ignore_dirs or "
		    "silent");
	if (list_has_text(words, "ignore_files") && list_has_text(words, "ignore_dirs"))
		return err_set(st->err, "recurse cannot have both ignore_files and ignore_dirs");
	pass->recurse = words;
	pass->dirs = pass->top;
	if (!list_has_text(words, "user"))
		pass->dirs.uid = PERMS_ANY_ID;
	if (!list_has_text(words, "group"))
		pass->dirs.gid = PERMS_ANY_ID;
	if (!list_has_text(words, "mode"))
		pass->dirs.mode = ARG_NO_MODE;
	pass->files = pass->dirs;
	if (list_has_text(words, "mode") && a->file_mode != ARG_NO_MODE)
		pass->files.mode = a->file_mode;
	if (list_has_text(words, "ignore_files"))
		pass->files = PERMS_ANY;
	if (list_has_text(words, "ignore_dirs"))
		pass->dirs = PERMS_ANY;
	return 0;
}

static int
ensure_perms(struct pass *pass, const struct walk_entry *entry, const struct perms *perms)
{
	struct state *st = pass->st;
	const char *target = NULL;
	struct stat info = entry->info;

	if (S_ISLNK(info.st_mode) && pass->args->follow_symlinks && fs_exists(entry->path) &&
	    ((target = paths_resolve(st->task, entry->path)) == NULL || lstat(target, &info) < 0))
		return target == NULL ? -1 : 0;
	if (!perms_differences(perms, &info, NULL))
		return 0;
	if (walk_check_mount(entry) < 0)
		return -1;
	struct value *change = dict_new(st->arena);

	perms_differences(perms, &info, change);
	if (!pass->changing) {
		dict_set(pass->differences, entry->path, change);
		return 0;
	}
	int rc = target != NULL ?
	    perms_apply_path(st->task, perms, target) :
	    perms_apply_at(st->task, perms, entry->dir, entry->name, entry->path);
	if (rc < 0)
		return st->err->sys == ENOENT ? 0 : -1;
	dict_set(pass->done, entry->path, change);
	dict_extend(st->planned, change);
	return 0;
}

static int
visit_below(const struct walk_entry *entry, void *context)
{
	struct pass *pass = context;
	int64_t max_depth = pass->args->max_depth;
	bool is_dir =
	    S_ISLNK(entry->info.st_mode) ? fs_is_dir(entry->path) : S_ISDIR(entry->info.st_mode);

	if (is_dir && max_depth >= 0 && entry->depth > max_depth)
		return 0;
	if (entry->depth > 0 && ensure_perms(pass, entry, is_dir ? &pass->dirs : &pass->files) < 0)
		return -1;
	return walk_children(entry, visit_below, pass);
}

static int
visit_top(const struct walk_entry *entry, void *context)
{
	struct pass *pass = context;

	return ensure_perms(pass, entry, &pass->top);
}

static int
run_pass(struct pass *pass, const char *path)
{
	if (!pass->args->children_only &&
	    paths_walk(pass->st->task, path, false, visit_top, pass) < 0)
		return -1;
	return pass->recurse->len > 0 ? paths_walk(pass->st->task, path, true, visit_below, pass) :
					0;
}

static int
update_directory(struct pass *pass, const char *path)
{
	const struct directory_args *a = pass->args;
	struct state *st = pass->st;
	const struct value *none = list_new(st->arena);
	struct value *stale =
	    a->clean ? clean_find(st, path, a->exclude_pat, none) : list_new(st->arena);
	const struct value *going = stale != NULL ? remove_preview(st->task, stale) : NULL;

	if (going == NULL || run_pass(pass, path) < 0)
		return -1;
	for (size_t i = 0; i < going->len; i++)
		dict_set_text(dict_ensure(pass->differences, going->items[i]->str.ptr, VALUE_DICT),
		    "removed", "Removed due to clean");
	if (pass->differences->len == 0)
		return state_ok(st, "%s %s is in the correct state",
		    st->test ? "The directory" : "Directory", path);
	if (list_has_text(pass->recurse, "silent"))
		state_plan_text(st, "recursion", "Changes silenced");
	else
		dict_extend(st->planned, pass->differences);
	if (!state_may_change(st, "update the directory %s", path))
		return 0;
	pass->changing = true;
	if (run_pass(pass, path) < 0 || remove_paths(st, stale) < 0) {
		dict_extend(st->changes, pass->done);
		return -1;
	}
	if (stale->len > 0)
		state_plan(st, "removed", stale);
	state_done(st, "Directory %s updated", path);
	if (list_has_text(pass->recurse, "user") && pass->top.user == NULL)
		return err_set(st->err, "recurse lists 'user', but no user is given");
	if (list_has_text(pass->recurse, "group") && pass->top.group == NULL)
		return err_set(st->err, "recurse lists 'group', but no group is given");
	return 0;
}

static int
create_directory(struct pass *pass, const char *path, const struct stat *obstacle)
{
	const struct directory_args *a = pass->args;
	struct state *st = pass->st;
	const char *what = obstacle != NULL && S_ISLNK(obstacle->st_mode) ? "Symlink" : "File";
	const char *aside = NULL;

	if (paths_check_parent(st->task, path) < 0)
		return -1;
	if (obstacle != NULL && a->backupname != NULL &&
	    (aside = move_backup_name(st->task, path, a->backupname, a->force)) == NULL)
		return -1;
	if (obstacle != NULL && aside == NULL && !a->force)
		return err_unmet(st->err,
		    "%s exists and is not a directory; set force or backupname to replace it",
		    path);
	if (obstacle != NULL && remove_check(st->task, aside != NULL ? aside : path) < 0)
		return -1;
	if (obstacle != NULL && aside == NULL)
		state_plan(st, "forced",
		    value_printf(
			st->arena, "%s %s forcibly replaced", what, st->test ? "would be" : "was"));
	dict_set_text(dict_ensure(st->planned, path, VALUE_DICT), "directory", "new");
	perms_foresee_parent(st, path, a->makedirs);
	if (!state_may_change(st, "create the directory %s", path))
		return 0;
	if (obstacle != NULL &&
	    (aside != NULL ? move_over(st->task, path, aside) : remove_path(st->task, path)) < 0)
		return -1;
	if (perms_make_parent(st->task, &pass->top, path, a->makedirs) < 0 ||
	    perms_make_dirs(st->task, &pass->top, path) < 0)
		return -1;
	return state_done(st, "Directory %s created", path);
}

static int
file_directory(struct state *st, const void *args)
{
	const struct directory_args *a = args;
	const char *path = path_trim(st->arena, a->name);
	struct pass pass = {
		.st = st, .args = a, .differences = dict_new(st->arena), .done = dict_new(st->arena)
	};
	struct stat info;

	if (a->max_depth >= 0 && a->clean)
		return err_set(st->err, "max_depth and clean cannot be combined");
	if (perms_resolve(st, a->user, a->group, a->dir_mode, &pass.top) < 0 ||
	    read_recurse(&pass) < 0)
		return -1;
	int found = paths_inspect(st->task, path, &info);

	if (found <= 0)
		return found < 0 ? -1 : create_directory(&pass, path, NULL);
	bool link_will_do = S_ISLNK(info.st_mode) && a->allow_symlink && !a->force;

	if (S_ISDIR(info.st_mode) || (link_will_do && fs_is_dir(path)))
		return update_directory(&pass, path);
	/* An earlier state may yet make what the link points to. */
	return create_directory(
	    &pass, path, link_will_do && st->test && !fs_exists(path) ? NULL : &info);
}

const struct state_def file_directory_states[] = {
	DEFINE("file.directory", "A directory with this owner and mode.", directory_spec,
	    struct directory_args, file_directory),
	{ .run = NULL },
};
