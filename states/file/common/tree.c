#include <string.h>

#include "base/arena.h"
#include "base/err.h"
#include "base/path.h"
#include "base/regex.h"
#include "base/str.h"
#include "base/utf8.h"
#include "data/args.h"
#include "data/compare.h"
#include "data/container.h"
#include "data/show.h"
#include "data/value.h"
#include "states/file/common/tree.h"
#include "states/lib/url.h"
#include "thin/agent.h"
#include "thin/master.h"

const struct arg_spec tree_spec[] = {
	ARG(struct tree_args, source, ARG_LIST,
	    "a salt:// directory, or a list to take the first of", .required = true,
	    .roles = ROLE_SOURCE),
	ARG(struct tree_args, include_pat, ARG_LIST,
	    "only paths that match: shell patterns, or E@ and a regular expression"),
	ARG(struct tree_args, exclude_pat, ARG_LIST, "paths that are neither copied nor cleaned"),
	ARG(struct tree_args, maxdepth, ARG_INT, "levels of directories below the source",
	    .fallback = "-1"),
	ARG(struct tree_args, include_empty, ARG_BOOL, "also make directories without files"),
	ARG(struct tree_args, keep_symlinks, ARG_BOOL, "copy links within the file roots as links"),
	{ 0 },
};

int
tree_matches(struct task *t, const struct value *patterns, const char *path)
{
	struct arena *ar = arena_new();
	int matches = 0;

	for (size_t i = 0; matches == 0 && i < patterns->len; i++) {
		struct str pattern = value_show(ar, patterns->items[i]);

		matches = str_skip(&pattern, "E@") ?
		    regex_test(ar, pattern, 0, utf8_repair(ar, str_of(path)), t->err) :
		    str_glob(pattern.ptr, path);
	}
	arena_free(ar);
	return matches;
}

const char *
tree_url(struct arena *ar, const struct tree *tree, const char *path)
{
	return str_printf(ar, "%s%s%s%s", tree->url, str_ends(str_of(tree->url), "/") ? "" : "/",
	    path, tree->query);
}

/* Returns the URL as it was given. */
static const char *
find_top(struct task *t, const struct value *sources, struct tree *tree)
{
	for (size_t i = 0; i < sources->len; i++) {
		struct str url = value_show(t->arena, sources->items[i]);
		struct str top = str_slice(url, 0, strcspn(url.ptr, "?"));
		struct master_file file;

		if (!str_starts(url, "salt://"))
			return err_null(t->err, "the source '%s' is not a salt:// URL",
			    url_redacted(t->arena, url.ptr));
		int found = master_describe(t, url.ptr, &file);
		if (found < 0)
			return NULL;
		if (found == 0)
			continue;
		tree->query = top.len < url.len ? url.ptr + top.len :
						  str_printf(t->arena, "?saltenv=%s", t->saltenv);
		while (str_ends(top, "/") && !str_is(top, "salt://"))
			top.len--;
		tree->url = str_dup(t->arena, top);
		return file.is_dir ? url.ptr : err_null(t->err, "%s is not a directory", url.ptr);
	}
	return err_null(t->err, "no source exists in the environment '%s': %s", t->saltenv,
	    value_join(t->arena, sources, ", ").ptr);
}

static int
is_chosen(struct task *t, const struct tree_args *a, const char *path)
{
	int64_t depth = 0;

	for (const char *at = path; *at != '\0'; at++)
		depth += *at == '/';
	if (a->maxdepth >= 0 && depth > a->maxdepth)
		return 0;
	int included = a->include_pat->len > 0 ? tree_matches(t, a->include_pat, path) : 1;
	if (included <= 0)
		return included;
	int excluded = tree_matches(t, a->exclude_pat, path);
	return excluded < 0 ? -1 : !excluded;
}

static bool
is_below_link(struct arena *ar, const struct tree *tree, const char *path)
{
	while (*(path = path_dirname(ar, path)) != '\0')
		if (dict_get(tree->links, path) != NULL)
			return true;
	return false;
}

/* A link that leads out of the roots would mean nothing on the host, so its target is copied. */
static bool
stays_link(
    struct arena *ar, const struct tree *tree, const char *path, const struct value *description)
{
	const char *target = dict_text(description, "link");

	if (target == NULL || dict_get(description, "kind") == NULL)
		return target != NULL;
	const char *from = path_dirname(ar, path_join(ar, tree->url + strlen("salt://"), path));
	return !path_escapes(path_normalize(ar, path_join(ar, from, target)));
}

int
tree_list(struct task *t, const struct tree_args *a, struct tree *tree)
{
	struct arena *ar = t->arena;
	const char *url = find_top(t, a->source, tree);
	const struct value *listing = url != NULL ? master_list(t, url) : NULL;

	if (listing == NULL)
		return -1;
	tree->files = dict_new(ar);
	tree->links = dict_new(ar);
	tree->dirs = container_new(ar, VALUE_SET);
	for (size_t i = 0; i < listing->len; i++) {
		const char *path = listing->keys[i]->str.ptr;
		struct value *description = listing->items[i];
		struct master_file file = master_file_of(description);
		int chosen = is_chosen(t, a, path);

		if (chosen < 0)
			return -1;
		if (chosen == 0 || is_below_link(ar, tree, path))
			continue;
		if (a->keep_symlinks && stays_link(ar, tree, path, description)) {
			dict_set(tree->links, path, dict_get(description, "link"));
		} else if (dict_text(description, "error") != NULL) {
			return err_set(t->err, "%s", dict_text(description, "error"));
		} else if (file.digest != NULL) {
			dict_set(tree->files, path, description);
			set_add(tree->dirs, value_text(ar, path_dirname(ar, path)));
		} else if (file.is_dir && a->include_empty) {
			set_add(tree->dirs, listing->keys[i]);
		}
	}
	tree->dirs = value_sorted_keys(ar, tree->dirs);
	return 0;
}
