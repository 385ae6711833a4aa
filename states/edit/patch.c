/* file.patch and file.sed, which leave the editing to the host's programs of those names. */

#include <string.h>

#include "base/buf.h"
#include "base/encode.h"
#include "base/err.h"
#include "base/file_version.h"
#include "base/fs.h"
#include "base/path.h"
#include "base/proc.h"
#include "base/str.h"
#include "base/words.h"
#include "data/args.h"
#include "data/container.h"
#include "data/show.h"
#include "data/value.h"
#include "states/edit/edit.h"
#include "states/edit/family.h"
#include "states/lib/paths.h"
#include "states/lib/perms.h"
#include "states/lib/source.h"
#include "states/lib/text_file.h"
#include "states/lib/undo_paths.h"
#include "states/lib/writer.h"
#include "thin/agent.h"
#include "thin/function.h"
#include "thin/gate.h"
#include "thin/scratch_dir.h"
#include "thin/state.h"
#include "thin/tool.h"
#include "thin/undoable.h"

struct patch_args {
	const char *name;
	struct value *source;
	struct source_args fetch;
	const char *template;
	struct value *context;
	struct value *defaults;
	struct value *options;
	const char *reject_file;
	struct value *strip;
	struct value *others;
	const char *patchfile;
	bool dry_run;
};

static const struct arg_spec state_spec[] = {
	ARG(struct patch_args, name, ARG_PATH, "the file or directory", .required = true,
	    .roles = ROLE_MANAGED_PATH),
	ARG(struct patch_args, source, ARG_ANY, "the patch's URL or path", .required = true,
	    .roles = ROLE_SOURCE),
	ARGS_FROM(struct patch_args, fetch, source_spec),
	ARG(struct patch_args, template, ARG_TEXT, "jinja, mako or py, for the patch",
	    .roles = ROLE_TEMPLATE),
	ARG(struct patch_args, context, ARG_DICT, "variables for the template",
	    .roles = ROLE_TEMPLATE_DATA),
	ARG(struct patch_args, defaults, ARG_DICT, "variables that context overrides",
	    .roles = ROLE_TEMPLATE_DATA),
	ARG(struct patch_args, options, ARG_ANY, "further options for patch"),
	ARG(struct patch_args, reject_file, ARG_PATH, "where to save the hunks that do not apply"),
	ARG(struct patch_args, strip, ARG_ANY, "leading directories to take off the patch's names"),
	ARG(struct patch_args, others, ARG_KEYWORDS, "ignored, as in Salt"),
	{ 0 },
};

static const struct arg_spec function_spec[] = {
	ARG_NAMED("originalfile", struct patch_args, name, ARG_PATH, "the file or directory",
	    .required = true),
	ARG(struct patch_args, patchfile, ARG_PATH, "the patch", .required = true),
	ARG(struct patch_args, options, ARG_ANY, "further options for patch"),
	ARG(struct patch_args, dry_run, ARG_BOOL, "change nothing"),
	{ 0 },
};

struct patcher {
	struct task *task;
	const char *path;
	const char *patchfile;
	struct words options;
};

static bool
has_option(const struct words *options, const char *letter, const char *word)
{
	for (size_t i = 0; i < options->len; i++)
		if (str_starts(str_of(options->items[i]), letter) ||
		    str_starts(str_of(options->items[i]), word))
			return true;
	return false;
}

static int
patcher_start(struct task *t, const struct patch_args *a, struct patcher *p)
{
	*p = (struct patcher){ t, paths_resolve(t, a->name), a->patchfile, words_new(t->arena) };
	if (p->path == NULL)
		return -1;
	if (!fs_exists(p->path))
		return edit_missing(t, a->name);
	if (!tool_exists(t, "patch"))
		return err_unmet(t->err, "the program patch is not installed");
	if (value_is_sequence(a->options)) {
		for (size_t i = 0; i < a->options->len; i++)
			words_add(&p->options, value_show_text(t->arena, a->options->items[i]));
	} else if (value_given(a->options)) {
		const char **words =
		    shell_split(t->arena, value_show(t->arena, a->options), t->err);

		if (words == NULL)
			return err_wrap(t->err, "options");
		words_extend(&p->options, words);
	}
	if (fs_is_dir(p->path) && !has_option(&p->options, "-p", "--strip"))
		words_add(&p->options,
		    str_printf(t->arena, "-p%s",
			value_given(a->strip) ? value_show_text(t->arena, a->strip) : "0"));
	return 0;
}

static int
run_patch(const struct patcher *p, const char *const *more, struct proc_result *result)
{
	struct words argv = words_new(p->task->arena);

	words_add(&argv, "patch");
	words_extend(&argv, p->options.items);
	words_extend(&argv, more);
	if (!has_option(&argv, "-r", "--reject-file"))
		words_add(&argv, "--reject-file=-");
	words_extend(&argv, WORDS("-i", p->patchfile, fs_is_dir(p->path) ? "-d" : "--", p->path));
	return tool_run(p->task,
	    (struct tool){ .argv = argv.items,
		.delicate = true,
		.inspects = has_option(&argv, "--dry-run", "--dry-run") },
	    result);
}

/* As cmd.run_all gives it. */
static struct value *
describe_run(struct arena *ar, const struct proc_result *result)
{
	struct value *all = dict_new(ar);

	dict_set_int(all, "pid", result->pid);
	dict_set_int(all, "retcode", result->status);
	dict_set(all, "stdout", value_str(ar, str_trim_right(result->out)));
	dict_set(all, "stderr", value_str(ar, str_trim_right(result->err)));
	return all;
}

static int
fetch_patch(struct state *st, const struct patch_args *a, struct patcher *p)
{
	const char *scratch = scratch_dir_new(st->task);
	struct source_args fetch = a->fetch;
	struct source source;
	struct str text;

	fetch.trust_master = true;
	if (scratch == NULL || source_select(st, a->source, fetch, NULL, &source) < 0 ||
	    source_load(st->task, &source) < 0 ||
	    (a->template != NULL && source_render(st, &source, a->template, NULL) < 0) ||
	    source_read(st, &source, &text) < 0)
		return -1;
	p->patchfile = path_join(st->arena, scratch, "patch");
	struct task own = gate_exempt(st->task);

	return writer_replace(&own, p->patchfile, text, PERMS_ANY);
}

/* For a patch that does not apply: it may have been applied before. */
static int
explain_refusal(struct state *st, const struct patch_args *a, const struct patcher *p,
    const struct proc_result *trial)
{
	const char *discarded = str_printf(st->arena, "%s.result", p->patchfile);
	struct proc_result result;

	if (run_patch(p, WORDS("--dry-run", "--reverse", "--force"), &result) < 0)
		return -1;
	if (result.status == 0)
		return state_ok(st, "The patch is applied already");
	if (a->reject_file != NULL &&
	    state_may_change(st, "save the rejected hunks in %s", a->reject_file) &&
	    run_patch(p, WORDS("--forward", "-r", a->reject_file, "-o", discarded), &result) < 0)
		return -1;
	return err_unmet(st->err, "the patch does not apply cleanly, so nothing was changed:\n%s%s",
	    trial->out.ptr, trial->err.ptr);
}

/* Only patch knows which files of a directory it changes, and whether it leaves a backup. */
static int
apply_undoably(struct patcher p, struct proc_result *result)
{
	struct task *t = p.task;
	struct task covered = undoable_cover(t);
	const char *backup = str_printf(t->arena, "%s.orig", p.path);
	const char *version = file_version(t->arena, backup);

	if (!fs_is_dir(p.path)) {
		if (undo_paths_change(t, p.path, UNDO_ENTRY) < 0)
			return -1;
		p.task = &covered;
	}
	int rc = run_patch(&p, WORDS("--forward"), result);

	if (strcmp(version, file_version(t->arena, backup)) != 0)
		undoable_note_lasting(t);
	return rc;
}

static int
patch_state(struct state *st, const void *args)
{
	const struct patch_args *a = args;
	struct proc_result result;
	struct patcher p;

	if (patcher_start(st->task, a, &p) < 0)
		return -1;
	if (has_option(&p.options, "-N", "--forward") ||
	    has_option(&p.options, "-r", "--reject-file") ||
	    has_option(&p.options, "-o", "--output") ||
	    has_option(&p.options, "--dry-run", "--dry-run"))
		return err_set(st->err,
		    "options cannot have -N, -r, -o or --dry-run, which the state sets itself");
	if (a->reject_file != NULL && !fs_is_dir(path_dirname(st->arena, a->reject_file)))
		return err_unmet(
		    st->err, "the directory of the reject_file %s does not exist", a->reject_file);
	if (fetch_patch(st, a, &p) < 0 ||
	    run_patch(&p, WORDS("--dry-run", "--forward"), &result) < 0)
		return -1;
	if (result.status != 0)
		return explain_refusal(st, a, &p, &result);
	dict_extend(st->planned, describe_run(st->arena, &result));
	if (fs_is_dir(p.path))
		undoable_warn(st);
	if (!state_may_change(st, "patch %s", a->name))
		return 0;
	if (apply_undoably(p, &result) < 0)
		return -1;
	dict_extend(
	    result.status == 0 ? st->planned : st->changes, describe_run(st->arena, &result));
	if (result.status != 0)
		return err_set(
		    st->err, "patch failed with %s", proc_describe(st->arena, result.status));
	return state_done(st, "Patched %s", a->name);
}

static struct value *
patch_function(struct task *t, const void *args)
{
	const struct patch_args *a = args;
	struct proc_result result;
	struct patcher p;

	if (patcher_start(t, a, &p) < 0 ||
	    run_patch(
		&p, a->dry_run ? WORDS("--forward", "--dry-run") : WORDS("--forward"), &result) < 0)
		return NULL;
	t->retcode = result.status != 0;
	return describe_run(t->arena, &result);
}

struct sed_args {
	const char *path;
	const char *before;
	const char *after;
	const char *limit;
	struct value *backup;
	const char *options;
	const char *flags;
	bool escape_all;
	bool negate_match;
};

static const struct arg_spec sed_spec[] = {
	ARG(struct sed_args, path, ARG_PATH, "the file", .required = true),
	ARG(struct sed_args, before, ARG_TEXT, "a pattern of sed's", .required = true),
	ARG(struct sed_args, after, ARG_TEXT, "what replaces it", .required = true),
	ARG(struct sed_args, limit, ARG_TEXT, "only in lines that match this", .fallback = "''"),
	ARG(struct sed_args, backup, ARG_ANY, "the suffix of a copy, or False", .fallback = ".bak"),
	ARG(struct sed_args, options, ARG_TEXT, "options for sed", .fallback = "-r -e"),
	ARG(struct sed_args, flags, ARG_TEXT, "flags of its s command", .fallback = "g"),
	ARG(struct sed_args, escape_all, ARG_BOOL, "take the patterns literally"),
	ARG(struct sed_args, negate_match, ARG_BOOL, "only in lines that do not match limit"),
	{ 0 },
};

static void
add_sed_part(struct buf *script, const struct sed_args *a, const char *start, const char *text)
{
	buf_add_text(script, start);
	for (; *text != '\0'; text++) {
		if (strchr(a->escape_all ? "/^.[$()|*+?{" : "/", *text) != NULL)
			buf_add_char(script, '\\');
		buf_add_char(script, *text);
	}
	buf_add_char(script, '/');
}

static struct value *
sed_function(struct task *t, const void *args)
{
	const struct sed_args *a = args;
	const char **options = shell_split(t->arena, str_of(a->options), t->err);
	const char *suffix = value_truthy(a->backup) ? value_show_text(t->arena, a->backup) : "";
	struct buf script = buf_new(t->arena);
	struct words argv = words_new(t->arena);
	struct proc_result result;
	struct text_file file;

	if (options == NULL || text_file_read(t, a->path, NULL, &file) < 0)
		return NULL;
	if (!file.exists)
		return value_bool(false);
	if (a->limit[0] != '\0')
		add_sed_part(&script, a, "/", a->limit);
	add_sed_part(&script, a, a->negate_match ? "!s/" : "s/", a->before);
	add_sed_part(&script, a, "", a->after);
	buf_add_text(&script, a->flags);
	words_extend(&argv, WORDS("sed", str_printf(t->arena, "-i%s", suffix)));
	words_extend(&argv, options);
	/* Given a link, sed would put a regular file in its place. */
	words_extend(&argv, WORDS(buf_text(&script), file.path));
	if (tool_run(t, (struct tool){ .argv = argv.items }, &result) < 0)
		return NULL;
	t->retcode = result.status != 0;
	return describe_run(t->arena, &result);
}

const struct state_def edit_patch_states[] = {
	DEFINE("file.patch", "A file or directory with a patch applied.", state_spec,
	    struct patch_args, patch_state),
	{ .run = NULL },
};

const struct function_def edit_patch_functions[] = {
	DEFINE("file.patch", "Run patch on a file or directory.", function_spec, struct patch_args,
	    patch_function),
	DEFINE("file.sed", "Run a substitution of sed's on a file.", sed_spec, struct sed_args,
	    sed_function),
	{ .run = NULL },
};
