#include <limits.h>
#include <stdlib.h>
#include <string.h>
#include <sys/stat.h>

#include "base/digest.h"
#include "base/err.h"
#include "base/fs.h"
#include "base/path.h"
#include "data/args.h"
#include "data/container.h"
#include "data/contents.h"
#include "data/show.h"
#include "data/value.h"
#include "states/file/diff.h"
#include "states/file/family.h"
#include "states/file/perms.h"
#include "states/file/source.h"
#include "states/file/writer.h"
#include "thin/content.h"
#include "thin/state.h"

struct managed_args {
	const char *name;
	struct value *source;
	const char *user;
	const char *group;
	int mode;
	const char *template;
	bool makedirs;
	int dir_mode;
	struct value *context;
	bool replace;
	struct value *defaults;
	bool show_changes;
	bool create;
	struct value *contents;
	struct value *contents_pillar;
	bool contents_newline;
	const char *contents_delimiter;
	struct value *others;
};

static const struct arg_spec managed_spec[] = {
	ARG(struct managed_args, name, ARG_PATH, "the file", .required = true),
	ARG(struct managed_args, source, ARG_ANY, "a URL or path, or a list to take the first of"),
	ARG(struct managed_args, user, ARG_TEXT, "its owner", .alias = "owner"),
	ARG(struct managed_args, group, ARG_TEXT, "its group"),
	ARG(struct managed_args, mode, ARG_MODE, "its mode"),
	ARG(struct managed_args, template, ARG_TEXT, "jinja, to render the source or contents"),
	ARG(struct managed_args, makedirs, ARG_BOOL, "make missing parent directories"),
	ARG(struct managed_args, dir_mode, ARG_MODE, "their mode"),
	ARG(struct managed_args, context, ARG_DICT, "variables for the template"),
	ARG(struct managed_args, replace, ARG_BOOL, "replace other contents", .fallback = "True"),
	ARG(struct managed_args, defaults, ARG_DICT, "variables that context overrides"),
	ARG(struct managed_args, show_changes, ARG_BOOL, "give a diff", .fallback = "True",
	    .alias = "show_diff"),
	ARG(struct managed_args, create, ARG_BOOL, "make it if it is missing", .fallback = "True"),
	ARG(struct managed_args, contents, ARG_ANY, "text, or a list of lines"),
	ARG(struct managed_args, contents_pillar, ARG_LIST, "pillar keys that hold the contents"),
	ARG(struct managed_args, contents_newline, ARG_BOOL, "end with a newline",
	    .fallback = "True"),
	ARG(struct managed_args, contents_delimiter, ARG_TEXT, "within those keys",
	    .fallback = ":"),
	ARG_REFUSED("attrs"),
	ARG_REFUSED("backup"),
	ARG_REFUSED("check_cmd"),
	ARG_REFUSED("contents_grains"),
	ARG_REFUSED("encoding"),
	ARG_REFUSED("selinux"),
	ARG_REFUSED("skip_verify"),
	ARG_REFUSED("source_hash"),
	ARG(struct managed_args, others, ARG_KEYWORDS, "further variables for the template"),
	{ 0 },
};

static struct value *
given_contents(struct state *st, const struct managed_args *a)
{
	struct value *parts = list_new(st->arena);

	for (size_t i = 0; i < a->contents_pillar->len; i++) {
		struct value *part =
		    content_pillar(st, value_show_text(st->arena, a->contents_pillar->items[i]),
			a->contents_delimiter);

		if (part == NULL)
			return NULL;
		list_extend(parts, list_of(st->arena, part));
	}
	return contents_text(st->arena, value_given(a->contents) ? a->contents : parts,
	    a->contents_newline, st->err);
}

static int
find_contents(struct state *st, const struct managed_args *a, struct source *source)
{
	if (value_truthy(a->source)) {
		if (source_find(st, a->source, source) < 0)
			return -1;
	} else {
		const struct value *text = given_contents(st, a);

		if (text == NULL)
			return -1;
		*source = source_of_text(st->arena, text->str);
	}
	return a->template != NULL ? source_render(st, source, a->template, NULL) : 0;
}

/* Returns 1 if the contents differ, 0 if not, or -1. */
static int
plan_contents(struct state *st, const struct managed_args *a, const char *path,
    const struct stat *info, const struct source *source)
{
	const char *digest = info->st_size == source->size ?
	    digest_of_file(st->arena, DIGEST_SHA256, path, st->err) :
	    "";
	struct str old;
	struct str new;

	if (digest == NULL || strcmp(digest, source->digest) == 0)
		return digest == NULL ? -1 : 0;
	if (!a->show_changes)
		state_plan_text(st, "diff", "<show_changes=False>");
	else if (info->st_size > DIFF_INPUT_MAX || source->size > DIFF_INPUT_MAX)
		state_plan_text(st, "diff", "Replace large file");
	else if (fs_read(st->arena, path, &old, st->err) < 0 || source_read(st, source, &new) < 0)
		return -1;
	else
		state_plan_text(st, "diff", diff_unified(st->arena, old, new));
	return 1;
}

static int
write_file(struct state *st, const char *path, const struct source *source, struct perms perms)
{
	struct writer w;

	if (state_require_gate(st) < 0 || writer_open(st->task, path, &w) < 0)
		return -1;
	int rc = source_stream(st, source, writer_sink(&w)) < 0 ? -1 : writer_commit(&w, perms);
	writer_abandon(&w);
	return rc;
}

static int
create_file(struct state *st, const struct managed_args *a, const char *path,
    const struct source *source, struct perms perms)
{
	const char *parent = path_dirname(st->arena, path);
	struct perms parent_perms = perms;

	state_plan_text(st, st->test ? "newfile" : "diff", st->test ? path : "New file");
	if (!state_may_change(st, "create %s", path))
		return 0;
	if (!a->makedirs && !fs_is_dir(parent))
		return err_set(
		    st->err, "the directory %s does not exist; set makedirs to make it", parent);
	/* Without dir_mode, whoever may do anything with the file may enter the directory. */
	if (a->dir_mode != ARG_NO_MODE)
		parent_perms.mode = a->dir_mode;
	else if (a->mode != ARG_NO_MODE)
		parent_perms.mode =
		    (a->mode | (a->mode & 0222) >> 1 | (a->mode & 0444) >> 2) & 0777;
	if (perms_make_dirs(st->task, &parent_perms, parent) < 0 ||
	    write_file(st, path, source, perms) < 0)
		return -1;
	if (a->mode != ARG_NO_MODE)
		state_plan(st, "mode", value_printf(st->arena, "%04o", (unsigned)a->mode));
	return state_done(st, "File %s updated", path);
}

static int
file_managed(struct state *st, const void *args)
{
	const struct managed_args *a = args;
	int kinds =
	    value_truthy(a->source) + value_given(a->contents) + (a->contents_pillar->len > 0);
	char resolved[PATH_MAX];
	const char *path = realpath(a->name, resolved) != NULL ? resolved : a->name;
	struct source source;
	struct perms perms;
	struct stat info;
	bool exists = stat(path, &info) == 0;

	if (kinds > 1)
		return err_set(
		    st->err, "only one of source, contents and contents_pillar can be given");
	if (exists && !S_ISREG(info.st_mode))
		return err_set(st->err, "%s is not a regular file", path);
	if (!exists && !a->create)
		return state_ok(st, "File %s is not present, and create is off", path);
	bool compares = !exists || (a->replace && kinds > 0);
	if (perms_resolve(st, a->user, a->group, a->mode, &perms) < 0 ||
	    (compares && find_contents(st, a, &source) < 0))
		return -1;
	if (!exists)
		return create_file(st, a, path, &source, perms);

	int differs = compares ? plan_contents(st, a, path, &info, &source) : 0;
	if (differs < 0)
		return -1;
	if (!perms_differences(&perms, &info, st->planned) && !differs)
		return state_ok(st, "File %s is in the correct state", path);
	if (!state_may_change(st, "update %s", path))
		return 0;
	if ((differs ? write_file(st, path, &source, perms) :
		       perms_apply_path(st->task, &perms, path)) < 0)
		return -1;
	return state_done(st, "File %s updated", path);
}

const struct state_def file_managed_states[] = {
	{ SIGNATURE("file.managed", "A file with these contents, owner and mode.", managed_spec,
	      struct managed_args),
	    file_managed, NULL },
	{ .run = NULL },
};
