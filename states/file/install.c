#include <string.h>
#include <sys/stat.h>
#include <unistd.h>

#include "base/err.h"
#include "base/fs.h"
#include "base/path.h"
#include "base/str.h"
#include "data/args.h"
#include "data/container.h"
#include "data/value.h"
#include "states/file/common/attributes.h"
#include "states/file/common/label.h"
#include "states/file/family.h"
#include "states/file/install.h"
#include "states/lib/backup.h"
#include "states/lib/check_cmd.h"
#include "states/lib/diff.h"
#include "states/lib/paths.h"
#include "states/lib/perms.h"
#include "states/lib/signed.h"
#include "states/lib/source.h"
#include "states/lib/writer.h"
#include "thin/agent.h"
#include "thin/state.h"

const struct arg_spec install_spec[] = {
	ARG(struct install_args, user, ARG_TEXT, "the owner", .alias = "owner"),
	ARG(struct install_args, group, ARG_TEXT, "the group"),
	ARG(struct install_args, dir_mode, ARG_MODE, "the mode of directories"),
	ARG(struct install_args, template, ARG_TEXT, "jinja, mako or py, for the contents",
	    .roles = ROLE_TEMPLATE),
	ARG(struct install_args, context, ARG_DICT, "variables for the template",
	    .roles = ROLE_TEMPLATE_DATA),
	ARG(struct install_args, defaults, ARG_DICT, "variables that context overrides",
	    .roles = ROLE_TEMPLATE_DATA),
	ARG(struct install_args, replace, ARG_BOOL, "replace other contents", .fallback = "True"),
	ARG(struct install_args, backup, ARG_TEXT, "minion, to keep replaced contents in the cache",
	    .setting = "backup_mode"),
	ARG(struct install_args, show_changes, ARG_BOOL, "give a diff", .fallback = "True",
	    .alias = "show_diff"),
	ARG(struct install_args, follow_symlinks, ARG_BOOL,
	    "manage a link's target, rather than replace the link", .fallback = "True"),
	ARGS_FROM(struct install_args, check, check_cmd_spec),
	ARG(struct install_args, selinux, ARG_DICT,
	    "the label's seuser, serole, setype and serange"),
	WINDOWS_ROWS,
	{ 0 },
};

bool
install_is_template(const struct install_args *a)
{
	return a->template != NULL && *a->template != '\0' && strcmp(a->template, "False") != 0;
}

struct value *
install_variables(struct state *st, const char *path)
{
	struct value *gathered = dict_get(dict_get(st->task->agent->memory, "accumulators"), path);
	struct value *variables = dict_new(st->arena);

	if (value_truthy(gathered))
		dict_set(variables, "accumulator", gathered);
	return variables;
}

static int
write_source(struct state *st, const struct install *file, const char *path, bool backup)
{
	struct writer w;

	if (writer_open(st->task, path, &w) < 0)
		return -1;
	bool ready = (file->source == NULL || source_fill(st, file->source, &w, path) == 0) &&
	    (!backup || backup_file(st->task, path) == 0);
	int rc = ready ? writer_commit(&w, file->perms) : -1;

	writer_abandon(&w);
	return rc;
}

static int
check_contents(struct state *st, const struct install *file)
{
	return check_cmd_run(st, &file->args->check, file->source, file->path, file->perms);
}

static int
load_source(struct state *st, const struct install *file)
{
	if (source_load(st->task, file->source) < 0)
		return -1;
	return file->signing != NULL ? signed_check_source(st, file->source, file->signing) : 0;
}

/* `info` is NULL for a new file. */
static int
plan_diff(struct state *st, const struct install *file, const struct stat *info)
{
	bool shows = file->args->show_changes;
	bool filters = info != NULL && file->ignored != NULL && diff_filter_is_set(file->ignored);
	bool is_large =
	    (info != NULL && info->st_size > DIFF_INPUT_MAX) || file->source->size > DIFF_INPUT_MAX;
	struct str old = STR("");
	struct str new;

	state_plan_text(st, "diff", info != NULL ? "Replace large file" : "New large file");
	if (!shows)
		state_plan_text(st, "diff", "<show_changes=False>");
	if (is_large || (!shows && !filters))
		return 0;
	if ((info != NULL && fs_read(st->arena, file->path, &old, st->err) < 0) ||
	    source_read_update(st, file->source, file->path, &new) < 0)
		return -1;
	if (shows)
		state_plan_text(st, "diff", diff_unified(st->arena, old, new));
	if (filters)
		st->is_cosmetic = !diff_matters(st->arena, file->ignored, old, new);
	return 0;
}

static int
create_file(struct state *st, const struct install *file)
{
	struct perms parents = perms_for_parents(file->perms, file->args->dir_mode);
	struct stat fresh = { .st_uid = geteuid(), .st_gid = getegid() };

	if ((file->source != NULL && load_source(st, file) < 0) ||
	    (file->attrs != NULL && attributes_plan(st, file->path, file->attrs) < 0))
		return -1;
	if (st->test)
		state_plan_text(st, "newfile", file->path);
	else if (file->source == NULL)
		state_plan(st, "new", value_printf(st->arena, "file %s created", file->path));
	else
		state_plan_text(st, "diff", "New file");
	if (file->shows_new_contents && file->source != NULL && file->source->size > 0 &&
	    plan_diff(st, file, NULL) < 0)
		return -1;
	perms_foresee_parent(st, file->path, file->makedirs);
	if (!state_may_change(st, "create %s", file->path))
		return 0;
	if (check_contents(st, file) < 0 ||
	    perms_make_parent(st->task, &parents, file->path, file->makedirs) < 0 ||
	    write_source(st, file, file->path, false) < 0)
		return -1;
	perms_differences(&file->perms, &fresh, st->planned);
	if (file->source != NULL && file->source->url != NULL && file->perms.mode == ARG_NO_MODE &&
	    lstat(file->path, &fresh) == 0)
		state_plan(st, "mode", value_printf(st->arena, "%04o", fresh.st_mode & 07777));
	bool marked = (!value_truthy(file->args->selinux) ||
			  label_set(st->task, file->path, file->args->selinux, true) == 0) &&
	    (file->attrs == NULL || attributes_set(st->task, file->path, file->attrs) == 0);

	/* The file is there even if its label or attributes could not be set. */
	state_done(st, "File %s updated", file->path);
	return marked ? 0 : -1;
}

/* Returns 1 if the contents differ, 0 if not, or -1. */
static int
plan_contents(struct state *st, const struct install *file, const struct stat *info)
{
	int current = S_ISLNK(info->st_mode) ? 0 : source_is_at(st->task, file->source, file->path);

	if (current != 0)
		return current < 0 ? -1 : 0;
	if (!S_ISREG(info->st_mode) && !S_ISLNK(info->st_mode))
		return err_unmet(st->err, "%s is not a regular file", file->path);
	if (load_source(st, file) < 0)
		return -1;
	if (S_ISLNK(info->st_mode))
		state_plan_text(st, "diff", "Replace symbolic link with regular file");
	else if (plan_diff(st, file, info) < 0)
		return -1;
	return 1;
}

static int
apply(struct state *st, const struct install *file, const struct stat *info, bool rewrite)
{
	const struct install_args *a = file->args;
	bool backup =
	    S_ISREG(info->st_mode) && a->backup != NULL && str_among(a->backup, "minion both");

	if ((rewrite ? write_source(st, file, file->path, backup) :
		       perms_apply_path(st->task, &file->perms, file->path)) < 0)
		return -1;
	return value_truthy(a->selinux) ? label_set(st->task, file->path, a->selinux, true) : 0;
}

/* An immutable file cannot be changed, so its flags are cleared first and set again afterwards. */
static int
apply_with_attributes(
    struct state *st, const struct install *file, const struct stat *info, bool rewrite)
{
	const char *before = S_ISREG(info->st_mode) ? attributes_get(st->task, file->path) : "";
	struct task quiet = *st->task;
	struct err ignored;

	if (before == NULL ||
	    (strpbrk(before, "ia") != NULL && attributes_set(st->task, file->path, "") < 0))
		return -1;
	if (apply(st, file, info, rewrite) == 0)
		return attributes_set(st->task, file->path, file->attrs);
	quiet.err = &ignored;
	attributes_set(&quiet, file->path, before);
	return -1;
}

static int
update_file(struct state *st, struct install *file, const struct stat *info)
{
	int rewrite = file->source != NULL ? plan_contents(st, file, info) : 0;

	if (!S_ISREG(info->st_mode) && rewrite == 0)
		file->attrs = NULL;
	if (rewrite < 0 ||
	    (file->attrs != NULL && S_ISREG(info->st_mode) &&
		attributes_plan(st, file->path, file->attrs) < 0) ||
	    (value_truthy(file->args->selinux) &&
		label_plan(st, file->path, file->args->selinux) < 0))
		return -1;
	perms_differences(&file->perms, info, st->planned);
	/* A new owner, mode, label or attribute counts, whatever the diff is. */
	st->is_cosmetic &= st->planned->len == 1;
	if (st->planned->len == 0)
		return state_ok(st, "%s %s is in the correct state", st->test ? "The file" : "File",
		    file->path);
	if (!state_may_change(st, "update %s", file->path))
		return 0;
	if ((rewrite && check_contents(st, file) < 0) ||
	    (file->attrs != NULL ? apply_with_attributes(st, file, info, rewrite) :
				   apply(st, file, info, rewrite)) < 0)
		return -1;
	return state_done(st, "File %s updated", file->path);
}

int
install_file(struct state *st, struct install file)
{
	struct stat info;

	if (fs_is_dir(file.path) || str_ends(str_of(file.path), "/"))
		return err_unmet(st->err, "%s is a directory", file.path);
	if (lstat(file.path, &info) == 0 && S_ISLNK(info.st_mode) && file.args->follow_symlinks &&
	    (file.path = paths_resolve(st->task, file.path)) == NULL)
		return -1;
	/* Even the diff of a file must not come through a link that another user has planted. */
	if (paths_check_parent(st->task, file.path) < 0)
		return -1;
	state_note_managed(st->task, file.path);
	if (file.source != NULL && source_check_not_at(st->task, file.source, file.path) < 0)
		return -1;
	int found = paths_inspect(st->task, file.path, &info);

	if (found < 0)
		return -1;
	return found ? update_file(st, &file, &info) : create_file(st, &file);
}
