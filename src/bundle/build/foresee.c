#include "base/arena.h"
#include "base/err.h"
#include "base/path.h"
#include "base/str.h"
#include "bundle/build/foresee.h"
#include "bundle/format/tree.h"
#include "bundle/offline/downloads.h"
#include "bundle/offline/servers.h"
#include "data/container.h"
#include "data/show.h"
#include "data/value.h"
#include "sls/ansible/installed.h"
#include "sls/compile/high.h"
#include "sls/files/roots.h"
#include "sls/functions/state.h"
#include "sls/host/function.h"
#include "sls/host/host.h"
#include "sls/host/python.h"
#include "sls/host/salt.h"
#include "sls/plan/build.h"
#include "sls/plan/refusals.h"
#include "sls/python/reach.h"
#include "sls/python/tree.h"

static struct value *
loaded_names(struct arena *ar, const struct value *loaded)
{
	struct value *names = list_new(ar);

	for (size_t i = 0; i < loaded->len; i++) {
		struct str name = loaded->keys[i]->str;

		str_skip(&name, "base:");
		list_add(names, value_str(ar, name));
	}
	return names;
}

/* Making the plan finds the sources, the imports of their templates, and the Ansible modules. */
static void
add_needed_by_plan(
    struct sls_host *h, const struct lows *lows, const struct value *refusals, struct value *result)
{
	struct value *needed = dict_get(result, "needed");
	struct value *sources = dict_ensure(result, "sources", VALUE_LIST);
	struct value *inputs = list_new(h->notes);
	const struct value *blobs = h->grants->blobs;

	plan_build(h, lows, refusals, inputs);
	for (size_t i = 0; i < inputs->len; i++)
		list_extend(sources, dict_keys(h->notes, inputs->items[i]));
	list_extend(needed, sources);
	for (size_t i = 0; i < blobs->len; i++)
		if (blobs->items[i]->kind == VALUE_STR)
			list_add(needed, blobs->items[i]);
	/* All that is in _grains is used, as in a directory that is copied. */
	const struct value *dirs =
	    roots_dirs(h->notes, &h->files, sls_option(h, "saltenv", "base"));

	for (size_t i = 0; i < dirs->len; i++)
		list_add_text(sources, path_join(h->notes, dirs->items[i]->str.ptr, "_grains"));
}

/* A tree's own Python must not be left out, and that of module_dirs and the like comes along. */
static void
add_own_python(struct sls_host *h, struct value *result)
{
	const struct python_tree *tree = sls_python(h, NULL);

	for (size_t i = 0; tree->is_used && i < tree->in_roots->len; i++)
		if (!str_starts(tree->in_roots->keys[i]->str, "_pillar/"))
			list_add(dict_get(result, "needed"), tree->in_roots->items[i]);
	for (size_t i = 0; i < tree->outside->len; i++)
		if (!str_starts(tree->outside->keys[i]->str, "_pillar/"))
			dict_set(dict_get(result, "python"),
			    path_join(
				h->notes, TREE_PYTHON_OUTSIDE, tree->outside->keys[i]->str.ptr),
			    tree->outside->items[i]);
}

/* Any file of the tree may be loaded where the bundle runs, and the grain files all are. */
static void
add_salt(struct sls_host *h, struct value *result)
{
	const struct value *names = h->python->names;

	for (size_t i = 0; i < names->len; i++)
		python_reach(h->python, "modules", names->items[i]->items[0]->str.ptr);
	if (sls_salt_is_needed(h))
		dict_set_text(dict_get(result, "python"), TREE_PYTHON_SALT, sls_salt(h)->path);
}

int
foresee_states(struct sls_host *h, struct value *names, struct value *result, struct err *e)
{
	struct arena *ar = h->notes;
	struct sls_call call = { .arena = h->arena,
		.err = e,
		.host = h,
		.caller = CALLER_COMMAND,
		.saltenv = sls_option(h, "saltenv", "base") };
	struct value *needed = dict_ensure(result, "needed", VALUE_LIST);

	h->files.looked_at = needed;
	struct compiled tree =
	    sls_compile_leniently(&call, names->len > 0 ? names : NULL, &(struct run_options){ 0 });
	struct lows lows = tree.lows;

	h->files.looked_at = NULL;
	/* An error counts only if the real host could have made no difference to it. */
	if (tree.errors->len > 0 && tree.unchecked->len == 0)
		return err_set(e, "%s", value_join(ar, tree.errors, "\n").ptr);
	const struct value *refusals = refusals_by_state(h, &lows);

	add_needed_by_plan(h, &lows, refusals, result);
	if (h->render.absolute_import != NULL)
		return err_set(e,
		    "a template imports %s by its full path, which a bundle does not keep; "
		    "give its path within the file roots",
		    h->render.absolute_import);
	dict_set(result, "sls", loaded_names(ar, tree.loaded));
	dict_set(result, "python", installed_used(h->ansible));
	add_own_python(h, result);
	add_salt(h, result);
	dict_set(result, "downloads", downloads_of(ar, h, &lows));
	dict_set(result, "servers", servers_needed(ar, &lows));
	dict_set(result, "repositories", repositories_needed(ar, &lows));
	dict_set(result, "unsupported", refusals_as_lines(ar, &lows, refusals));
	dict_set_bool(result, "foreseen", tree.unchecked->len == 0);
	return sls_check_settings(h, e);
}
