#include <string.h>

#include "base/arena.h"
#include "base/buf.h"
#include "base/err.h"
#include "base/fs.h"
#include "base/macros.h"
#include "base/path.h"
#include "base/str.h"
#include "data/container.h"
#include "data/show.h"
#include "data/value.h"
#include "python/runtime.h"
#include "sls/files/grant.h"
#include "sls/files/roots.h"
#include "sls/python/index.h"
#include "sls/python/tree.h"
#include "wire/codec.h"

#define BOOT "thinctl/boot.py"
#define MASTERS_RUNTIME "thinctl/master/"

static const struct kind {
	const char *name;
	const char *setting; /* the one that lists further folders */
	bool stays_on_master;
} kinds[] = {
	{ "grains", "grains_dirs", false },
	{ "modules", "module_dirs", false },
	{ "pillar", "pillar_dirs", true },
	{ "renderers", "render_dirs", true },
	{ "states", "states_dirs", false },
	{ "utils", "utils_dirs", false },
};

struct python_tree *
python_tree_new(struct arena *ar, const struct value *opts, struct grants *grants)
{
	struct python_tree *tree = ARENA_NEW(ar, struct python_tree);

	*tree = (struct python_tree){ .arena = ar,
		.opts = opts,
		.grants = grants,
		.environments = container_new(ar, VALUE_SET),
		.sources = dict_new(ar),
		.in_roots = dict_new(ar),
		.outside = dict_new(ar),
		.names = dict_new(ar),
		.summary = dict_new(ar),
		.reached = dict_new(ar),
		.from_salt = dict_new(ar) };
	return tree;
}

/* A file that cannot be read must fail only what calls it, so it raises that error when loaded. */
static struct value *
source_of(struct arena *ar, const char *file)
{
	struct str source;
	struct err e;

	if (roots_read(ar, file, &source, &e) < 0)
		source = str_of(
		    str_printf(ar, "raise OSError(%s)\n", value_repr(ar, value_text(ar, e.text))));
	return value_bytes(ar, source);
}

static void
outdate_descriptions(struct python_tree *tree, enum python_place first)
{
	for (int place = first; place < PYTHON_PLACE_COUNT; place++) {
		tree->is_wanted[place] = true;
		tree->is_told[place] = false;
	}
}

static void
add_file(struct python_tree *tree, const struct kind *kind, const char *path, const char *file)
{
	struct value *source = source_of(tree->arena, file);

	dict_set(tree->sources, path, source);
	python_index_add(tree, kind->name, path, source->str);
	container_clear(tree->reached);
	outdate_descriptions(tree, kind->stays_on_master ? PYTHON_ON_MASTER : PYTHON_ON_HOST);
}

void
python_tree_add_claim(struct python_tree *tree, const char *kind, const char *name)
{
	struct value *index =
	    dict_ensure(dict_ensure(tree->summary, "index", VALUE_DICT), kind, VALUE_DICT);
	struct str module;
	struct str function;

	str_cut(str_of(name), ".", &module, &function);
	set_add(dict_ensure(index, str_dup(tree->arena, module), VALUE_SET),
	    value_str(tree->arena, function));
	outdate_descriptions(tree, PYTHON_ON_HOST);
}

static int
add_from_roots(struct python_tree *tree, const struct kind *kind, const char *env, struct err *e)
{
	struct arena *ar = tree->arena;
	struct roots roots = *tree->grants->roots;

	/* They are no input of the state whose turn it happens to be. */
	roots.looked_at = NULL;
	const struct value *files =
	    roots_list(ar, &roots, env, str_printf(ar, "_%s", kind->name), e);

	for (size_t i = 0; files != NULL && i < files->len; i++) {
		if (!str_ends(files->keys[i]->str, ".py") ||
		    dict_find(tree->outside, files->keys[i]) != NULL)
			continue;
		dict_put(tree->in_roots, files->keys[i], files->items[i]);
		add_file(tree, kind, files->keys[i]->str.ptr, files->items[i]->str.ptr);
	}
	return files != NULL ? 0 : -1;
}

/* module_dirs holds modules itself, and also a folder of each kind, which is not among those. */
static bool
lies_in_kind(struct str path)
{
	str_skip(&path, "_");
	for (const struct kind *kind = kinds; kind < kinds + COUNT_OF(kinds); kind++)
		if (str_starts(path, kind->name) && path.ptr[strlen(kind->name)] == '/')
			return true;
	return false;
}

/* As in Salt, the first folder that has a file wins, over the file roots too. */
static int
add_from_folder(struct python_tree *tree, const struct kind *kind, const char *dir, struct err *e)
{
	struct arena *ar = tree->arena;
	struct roots roots = { .setting = kind->setting, .environments = dict_new(ar) };

	if (fs_is_missing(dir))
		return 0;
	list_add_text(dict_ensure(roots.environments, "base", VALUE_LIST), dir);
	const struct value *files = roots_list(ar, &roots, "base", ".", e);

	for (size_t i = 0; files != NULL && i < files->len; i++) {
		const char *path = str_printf(ar, "_%s/%s", kind->name, files->keys[i]->str.ptr);

		if (!str_ends(files->keys[i]->str, ".py") || lies_in_kind(files->keys[i]->str) ||
		    dict_get(tree->sources, path) != NULL)
			continue;
		dict_set(tree->outside, path, files->items[i]);
		add_file(tree, kind, path, files->items[i]->str.ptr);
	}
	return files != NULL ? 0 : -1;
}

/* Adds each folder that a setting lists, or its subfolder `below`. */
static int
add_from_setting(struct python_tree *tree, const struct kind *kind, const char *setting,
    const char *below, struct err *e)
{
	struct arena *ar = tree->arena;
	const struct value *dirs = list_of(ar, dict_get(tree->opts, setting));

	for (size_t i = 0; i < dirs->len; i++) {
		const char *dir = fs_absolute(ar, value_show_text(ar, dirs->items[i]));

		if (add_from_folder(tree, kind, path_join(ar, dir, below), e) < 0)
			return err_wrap(e, "%s", setting);
	}
	return 0;
}

static int
add_outside(struct python_tree *tree, const struct kind *kind, struct err *e)
{
	const char *folder = str_printf(tree->arena, "_%s", kind->name);

	if (add_from_setting(tree, kind, "module_dirs", kind->name, e) < 0 ||
	    add_from_setting(tree, kind, "module_dirs", folder, e) < 0)
		return -1;
	return add_from_setting(tree, kind, kind->setting, "", e);
}

int
python_tree_add(struct python_tree *tree, const char *env, struct err *e)
{
	bool is_first = tree->environments->len == 0;

	if (dict_get(tree->environments, env) != NULL)
		return 0;
	set_add(tree->environments, value_text(tree->arena, env));
	for (const struct kind *kind = kinds; kind < kinds + COUNT_OF(kinds); kind++) {
		if ((is_first && add_outside(tree, kind, e) < 0) ||
		    (roots_has_env(tree->grants->roots, env) &&
			add_from_roots(tree, kind, env, e) < 0))
			return -1;
		/* Last, since Salt may have left old copies of the roots' files there. */
		if (is_first &&
		    add_from_setting(tree, kind, "extension_modules", kind->name, e) < 0)
			return -1;
	}
	return 0;
}

struct value *
python_tree_list(const struct python_tree *tree, const char *kind)
{
	const char *folder = str_printf(tree->arena, "_%s/", kind);
	struct value *paths = list_new(tree->arena);

	for (size_t i = 0; i < tree->sources->len; i++) {
		struct str path = tree->sources->keys[i]->str;

		if (str_skip(&path, folder))
			list_add(paths, value_str(tree->arena, path));
	}
	return paths;
}

/* boot.py, and then the path and the text of each other file, with a NUL before each. */
static struct str
pack_runtime(struct arena *ar, enum python_place place)
{
	struct buf pack = buf_new(ar);

	for (const struct python_file *file = python_runtime; file->path != NULL; file++)
		if (strcmp(file->path, BOOT) == 0)
			buf_add_text(&pack, file->text);
	for (const struct python_file *file = python_runtime; file->path != NULL; file++)
		if (strcmp(file->path, BOOT) != 0 &&
		    (place == PYTHON_ON_MASTER || !str_starts(str_of(file->path), MASTERS_RUNTIME)))
			buf_printf(&pack, "%c%s%c%s", 0, file->path, 0, file->text);
	return buf_str(&pack);
}

static bool
stays_on_master(struct str path)
{
	for (const struct kind *kind = kinds; kind < kinds + COUNT_OF(kinds); kind++)
		if (kind->stays_on_master && str_starts(str_from(path, 1), kind->name))
			return true;
	return false;
}

/* The keywords of loader.receive(). */
static struct str
pack_files(const struct python_tree *tree, enum python_place place)
{
	struct value *keywords = dict_new(tree->arena);
	struct value *files = dict_ensure(keywords, "files", VALUE_DICT);
	struct buf pack = buf_new(tree->arena);
	struct err never;

	for (size_t i = 0; i < tree->sources->len; i++)
		if (place == PYTHON_ON_MASTER || !stays_on_master(tree->sources->keys[i]->str))
			dict_put(files, tree->sources->keys[i], tree->sources->items[i]);
	codec_encode(&pack, keywords, &never);
	return buf_str(&pack);
}

struct value *
python_tree_describe(struct python_tree *tree, enum python_place place)
{
	struct arena *ar = tree->arena;
	struct value *description = container_clone(ar, tree->summary);
	struct value *seconds = dict_get(tree->opts, "python_timeout");

	dict_set(description, "runtime", grant_text(tree->grants, ar, pack_runtime(ar, place)));
	dict_set(description, "tree", grant_text(tree->grants, ar, pack_files(tree, place)));
	dict_set(description, "timeout", value_is_number(seconds) ? seconds : value_int(ar, 0));
	if (place == PYTHON_ON_HOST)
		dict_set_text(
		    description, "interpreter", dict_text(tree->opts, "python_interpreter"));
	return description;
}
