/* state.render and state.diff: what the tree would give a host, without a run. */

#include <string.h>
#include <time.h>

#include "base/err.h"
#include "base/log.h"
#include "base/path.h"
#include "base/str.h"
#include "base/utf8.h"
#include "data/args.h"
#include "data/container.h"
#include "data/diff.h"
#include "data/low.h"
#include "data/roles.h"
#include "data/show.h"
#include "data/value.h"
#include "sls/compile/high.h"
#include "sls/files/roots.h"
#include "sls/functions/functions.h"
#include "sls/functions/state.h"
#include "sls/functions/state_options.h"
#include "sls/host/function.h"
#include "sls/host/host.h"
#include "sls/pillar/secrets.h"
#include "sls/plan/build.h"
#include "sls/plan/check.h"
#include "sls/plan/refusals.h"
#include "sls/plan/run.h"
#include "sls/signatures/signatures.h"
#include "sls/snapshot/files.h"
#include "sls/snapshot/snapshot.h"
#include "wire/result.h"

struct preview_args {
	const char *subject; /* a path on the host, or a revision */
	struct value *mods;
	bool show_changes;
	struct run_options options;
};

#define MODS_ROW \
	ARG(struct preview_args, mods, ARG_ANY, "SLS names or globs, in place of the top file")

static const struct arg_spec render_spec[] = {
	ARG_NAMED("path", struct preview_args, subject, ARG_TEXT, "the file's path on the host",
	    .required = true),
	MODS_ROW,
	ARGS_FROM(struct preview_args, options, state_options_spec),
	ARG(struct preview_args, show_changes, ARG_BOOL,
	    "show it even if its state has show_changes: False or no_log"),
	{ 0 },
};

static const struct arg_spec diff_spec[] = {
	ARG_NAMED("revision", struct preview_args, subject, ARG_TEXT,
	    "a commit, a branch or a tag of the roots' repository", .required = true),
	MODS_ROW,
	ARGS_FROM(struct preview_args, options, state_options_spec),
	{ 0 },
};

static bool
names_path(struct arena *ar, const struct value *low, const char *path)
{
	const struct value *named = roles_value(signature_of_low(ar, low), low, ROLE_MANAGED_PATH);

	return value_is(named, VALUE_STR) && strcmp(path_normalize(ar, named->str.ptr), path) == 0;
}

/* The last state that writes a path as a whole, and the other states that name it. */
struct writers {
	const struct value *low;
	const struct value *file;
	struct value *others; /* their IDs and functions */
};

static struct writers
find_writers(struct sls_host *h, const struct lows *lows, const char *path)
{
	struct snapshot_reader reader = snapshot_reader_new(h, lows, false);
	struct writers found = { .others = list_new(h->notes) };

	reader.only = path;
	plan_build(h, lows, refusals_by_state(h, lows), list_new(h->notes));
	for (size_t i = 0; i < lows->len; i++) {
		const struct value *low = lows->items[i].data;
		const struct value *files = snapshot_files(&reader, low);
		const struct value *other = files->len > 0 ? found.low : low;

		if (other != NULL && (files->len > 0 || names_path(h->notes, low, path)))
			list_add(found.others,
			    value_printf(h->notes, "'%s' (%s)", dict_text(other, "__id__"),
				low_function(h->notes, other)));
		if (files->len > 0)
			found = (struct writers){ low, files->items[0], found.others };
	}
	return found;
}

static struct value *
text_of_file(struct sls_call *c, const char *path, const struct value *file)
{
	const char *problem =
	    dict_text(file, dict_get(file, "error") != NULL ? "error" : "unknown");
	struct str text;

	if (problem != NULL)
		return err_null(c->err, "%s: %s", path, problem);
	if (dict_get(file, "link") != NULL)
		return err_null(c->err, "%s is a link to %s", path, dict_text(file, "link"));
	int found = snapshot_file_read(c->arena, file, &text, c->err);

	if (found == 0)
		return err_null(c->err, "%s is larger than the %jd bytes that can be shown", path,
		    (intmax_t)DIFF_INPUT_MAX);
	if (found < 0)
		return NULL;
	if (str_has_nul(text) || !utf8_valid(text))
		return err_null(c->err, "%s is not text in UTF-8, so it is not shown", path);
	diff_note_private_keys(text);
	return value_str(c->arena, text);
}

static struct value *
state_render(struct sls_call *c, const void *args)
{
	const struct preview_args *a = args;
	const char *path = path_normalize(c->arena, a->subject);

	if (*path != '/')
		return err_null(c->err, "'%s' is not a full path on the host", a->subject);
	pillar_count_short_secrets();
	struct compiled tree = sls_compile_leniently(c, a->mods, &a->options);

	if (tree.errors->len > 0)
		return err_null(c->err, "%s", value_join(c->arena, tree.errors, "\n").ptr);
	if (tree.unchecked->len > 0)
		return err_null(c->err,
		    "%s\nThat may bear on %s; to leave it out, name the file's SLS after the path",
		    value_join(c->arena, tree.unchecked, "\n").ptr, path);
	struct writers found = find_writers(c->host, &tree.lows, path);
	const char *others = value_join(c->arena, found.others, ", ").ptr;

	if (found.low == NULL && found.others->len > 0)
		return err_null(c->err,
		    "no state gives the whole contents of %s; it is named by %s", path, others);
	if (found.low == NULL)
		return err_null(c->err, "no state of this host writes %s", path);
	if (snapshot_contents_are_hidden(found.low) && !a->show_changes)
		return err_null(c->err,
		    "the state '%s' hides the contents of %s; say show_changes=True to see them",
		    dict_text(found.low, "__id__"), path);
	if (found.others->len > 0)
		log_warning("this is %s as '%s' writes it; it is also named by %s", path,
		    dict_text(found.low, "__id__"), others);
	return text_of_file(c, path, found.file);
}

/* An SLS that is named, and that one side lacks, has been added or removed. */
static struct value *
existing_mods(struct sls_host *h, const struct preview_args *a)
{
	const struct value *names = list_split(h->notes, a->mods, ",");
	const char *env =
	    a->options.saltenv != NULL ? a->options.saltenv : sls_option(h, "saltenv", "base");
	struct value *existing = list_new(h->notes);
	struct err e;

	for (size_t i = 0; i < names->len; i++) {
		const struct value *found = roots_match_sls(
		    h->notes, &h->files, env, value_show_text(h->notes, names->items[i]), &e);

		if (found == NULL ||
		    roots_find_sls(h->notes, &h->files, env, found->items[0]->str.ptr) != NULL)
			list_add(existing, names->items[i]);
	}
	return existing;
}

/* The names that `h` has, and with `other` also those that neither has, which are mistakes. */
static struct value *
mods_of_side(struct sls_host *h, struct sls_host *other, const struct preview_args *a)
{
	const struct value *names = list_split(h->notes, a->mods, ",");
	struct value *mods = existing_mods(h, a);
	const struct value *elsewhere = other != NULL ? existing_mods(other, a) : names;

	for (size_t i = 0; i < names->len; i++)
		if (list_find(mods, names->items[i]) == CONTAINER_NOT_FOUND &&
		    list_find(elsewhere, names->items[i]) == CONTAINER_NOT_FOUND)
			list_add(mods, names->items[i]);
	return mods;
}

static struct compiled
compile_side(
    const struct sls_call *c, struct sls_host *h, struct sls_host *other, struct preview_args a)
{
	struct sls_call call = { h->arena, c->err, h, c->caller, c->saltenv, false, 0 };
	struct value *mods = a.mods != NULL ? mods_of_side(h, other, &a) : NULL;

	if (mods != NULL && mods->len == 0 && value_truthy(a.mods))
		return (struct compiled){ .errors = mods, .unchecked = mods, .is_empty = true };
	/* Templates can change these. */
	if (a.options.pillar != NULL)
		a.options.pillar = value_copy(h->arena, a.options.pillar);
	struct compiled tree = sls_compile_leniently(&call, mods, &a.options);

	if (tree.is_empty)
		container_clear(tree.errors);
	return tree;
}

static void
add_failure(struct arena *ar, struct value *results, const char *id, const char *prefix,
    const struct value *messages)
{
	struct value *lines = list_new(ar);

	for (size_t i = 0; i < messages->len; i++)
		list_add(lines, value_printf(ar, "%s%s", prefix, messages->items[i]->str.ptr));
	if (lines->len > 0)
		dict_set(results, str_printf(ar, "thinctl_|-%s_|-%s_|-compiled", id, id),
		    run_failure(ar, id, results->len, value_str(ar, value_join(ar, lines, "\n"))));
}

static struct value *
state_diff(struct sls_call *c, const void *args)
{
	const struct preview_args *a = args;
	struct sls_host *h = c->host;
	struct value *results = dict_new_ordered(c->arena);

	if (h->at_revision == NULL)
		return err_null(c->err, "state.diff needs the tree's repository");
	pillar_count_short_secrets();
	h->review.time = h->at_revision->review.time = time(NULL);
	h->at_revision->working_files = &h->files;
	struct compiled then = compile_side(c, h->at_revision, NULL, *a);
	struct snapshot_side old = { snapshot_render(h->at_revision, &then.lows),
		then.errors->len + then.unchecked->len > 0 };
	struct compiled now = compile_side(c, h, h->at_revision, *a);

	if (now.errors->len > 0) {
		c->retcode = 1;
		return now.errors;
	}
	if (now.is_empty && then.is_empty)
		return run_nothing(c);
	struct snapshot_side new = { snapshot_render(h, &now.lows), now.unchecked->len > 0 };

	list_extend(then.errors, then.unchecked);
	add_failure(c->arena, results, "working tree", NOT_CHECKED, now.unchecked);
	add_failure(c->arena, results, "revision",
	    str_printf(c->arena, NOT_CHECKED "at %s: ", a->subject), then.errors);
	snapshot_review(c->arena, old, new, results);
	for (size_t i = 0; i < results->len; i++) {
		struct state_result result =
		    result_from_entry(results->keys[i]->str.ptr, results->items[i]);

		c->retcode |= result_has_failed(&result);
		h->changed |= result_has_changed(&result);
	}
	return sls_check_settings(h->at_revision, c->err) == 0 ? results : NULL;
}

const struct sls_function sls_state_preview_functions[] = {
	DEFINE("state.diff",
	    "How the states and their files differ from those of a revision. Changes nothing.",
	    diff_spec, struct preview_args, state_diff, .access = ACCESS_COMMAND),
	DEFINE("state.render", "A file as its state would write it, with secrets masked.",
	    render_spec, struct preview_args, state_render, .access = ACCESS_COMMAND),
	{ .run = NULL },
};
