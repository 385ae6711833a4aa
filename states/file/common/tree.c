#include <string.h>

#include "base/arena.h"
#include "base/err.h"
#include "base/file_version.h"
#include "base/path.h"
#include "base/str.h"
#include "base/url.h"
#include "base/walk.h"
#include "data/args.h"
#include "data/compare.h"
#include "data/container.h"
#include "data/path_choice.h"
#include "data/show.h"
#include "data/value.h"
#include "states/file/common/tree.h"
#include "states/lib/paths.h"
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
	ARG(struct tree_args, merge, ARG_BOOL,
	    "join all sources that exist; for each path the first one wins",
	    .roles = ROLE_MERGES_SOURCES),
	{ 0 },
};

/* A directory's URL without its query and its final slashes. */
static struct str
top_of(const char *url)
{
	struct str top = { url, strcspn(url, "?") };

	while (str_ends(top, "/") && !str_is(top, "salt://"))
		top.len--;
	return top;
}

const char *
tree_url(struct arena *ar, const struct tree *tree, const char *path)
{
	const char *url = dict_text(tree->origins, path);
	struct str top = top_of(url);

	return str_printf(ar, "%.*s%s%s%s", STR_ARG(top), str_ends(top, "/") ? "" : "/", path,
	    url + strcspn(url, "?"));
}

/* Returns 1, 0 if there is nothing at the URL, or -1. */
static int
find_top(struct task *t, const char *url)
{
	struct master_file file;

	if (!str_starts(str_of(url), "salt://"))
		return err_set(
		    t->err, "the source '%s' is not a salt:// URL", url_redacted(t->arena, url));
	int found = master_describe(t, url, &file);

	return found <= 0 || file.is_dir ? found : err_unmet(t->err, "%s is not a directory", url);
}

/* Whether a link, or something from an earlier source, leaves no room for the path. */
static bool
is_taken(
    struct arena *ar, const struct tree *tree, const struct value *earlier_dirs, const char *path)
{
	if (dict_get(earlier_dirs, path) != NULL)
		return true;
	for (; *path != '\0'; path = path_dirname(ar, path))
		if (dict_get(tree->links, path) != NULL || dict_get(tree->files, path) != NULL)
			return true;
	return false;
}

/* The set of the tree's directories, with those that only lead to something. */
static struct value *
all_dirs(struct arena *ar, const struct tree *tree)
{
	struct value *paths = dict_keys(ar, tree->dirs);
	struct value *dirs = container_new(ar, VALUE_SET);

	for (size_t i = 0; i < tree->links->len; i++)
		list_add_text(paths, path_dirname(ar, tree->links->keys[i]->str.ptr));
	for (size_t i = 0; i < paths->len; i++)
		for (const char *dir = paths->items[i]->str.ptr; *dir != '\0';
		     dir = path_dirname(ar, dir))
			set_add(dirs, value_text(ar, dir));
	return dirs;
}

/* A link that leads out of the roots would mean nothing on the host, so its target is copied. */
static bool
stays_link(struct arena *ar, const char *url, const char *path, const struct value *description)
{
	const char *target = dict_text(description, "link");

	if (target == NULL || dict_get(description, "kind") == NULL)
		return target != NULL;
	const char *top = str_dup(ar, str_from(top_of(url), strlen("salt://")));
	const char *from = path_dirname(ar, path_join(ar, top, path));

	return !path_escapes(path_normalize(ar, path_join(ar, from, target)));
}

static int
add_source(struct task *t, const struct tree_args *a, const char *url, struct tree *tree)
{
	struct arena *ar = t->arena;
	const struct value *listing = master_list(t, url);
	const struct value *earlier_dirs = all_dirs(ar, tree);
	struct path_choice choice = { a->include_pat, a->exclude_pat, a->maxdepth };
	struct value *origin = strchr(url, '?') != NULL ?
	    value_text(ar, url) :
	    value_printf(ar, "%s?saltenv=%s", url, t->saltenv);

	if (listing == NULL)
		return -1;
	for (size_t i = 0; i < listing->len; i++) {
		const char *path = listing->keys[i]->str.ptr;
		struct value *description = listing->items[i];
		struct master_file file = master_file_of(description);
		int chosen = path_choice_takes(choice, path, t->err);

		if (chosen < 0)
			return -1;
		if (dict_get(description, "version") != NULL)
			set_add(tree->versions, dict_get(description, "version"));
		if (chosen == 0 || is_taken(ar, tree, earlier_dirs, path))
			continue;
		if (a->keep_symlinks && stays_link(ar, url, path, description)) {
			dict_set(tree->links, path, dict_get(description, "link"));
		} else if (dict_text(description, "error") != NULL) {
			return err_set(t->err, "%s", dict_text(description, "error"));
		} else if (file.digest != NULL) {
			dict_set(tree->files, path, description);
			dict_set(tree->origins, path, origin);
			set_add(tree->dirs, value_text(ar, path_dirname(ar, path)));
		} else if (file.is_dir && a->include_empty) {
			set_add(tree->dirs, listing->keys[i]);
		}
	}
	return 0;
}

int
tree_list(struct task *t, const struct tree_args *a, struct tree *tree)
{
	struct arena *ar = t->arena;
	bool has_source = false;

	*tree = (struct tree){ .origins = dict_new(ar),
		.files = dict_new(ar),
		.versions = container_new(ar, VALUE_SET),
		.links = dict_new(ar),
		.dirs = container_new(ar, VALUE_SET) };
	for (size_t i = 0; i < a->source->len && (a->merge || !has_source); i++) {
		const char *url = value_show_text(ar, a->source->items[i]);
		int found = find_top(t, url);

		if (found < 0 || (found > 0 && add_source(t, a, url, tree) < 0))
			return -1;
		has_source |= found > 0;
	}
	if (!has_source)
		return err_set(t->err, "no source exists in the environment '%s': %s", t->saltenv,
		    value_join(ar, a->source, ", ").ptr);
	tree->dirs = value_sorted_keys(ar, tree->dirs);
	return 0;
}

struct removal {
	struct arena *arena;
	const struct tree *tree;
};

static int
refuse_source(const struct walk_entry *entry, void *context)
{
	const struct removal *r = context;

	if (dict_get(r->tree->versions, file_version_of(r->arena, &entry->info)) != NULL)
		return err_set(entry->err,
		    "clean would remove %s, which is part of the state's own source", entry->path);
	return walk_children(entry, refuse_source, context);
}

int
tree_check_removal(struct task *t, const struct tree *tree, const struct value *paths)
{
	struct removal removal = { t->arena, tree };

	for (size_t i = 0; i < paths->len; i++)
		if (paths_walk(t, paths->items[i]->str.ptr, false, refuse_source, &removal) < 0)
			return -1;
	return 0;
}
