#include <glob.h>
#include <stdlib.h>
#include <string.h>

#include "base/arena.h"
#include "base/err.h"
#include "base/fs.h"
#include "base/path.h"
#include "base/proc.h"
#include "base/str.h"
#include "base/words.h"
#include "data/container.h"
#include "data/show.h"
#include "data/value.h"
#include "sls/ansible/ansible.h"
#include "sls/ansible/catalog.h"
#include "sls/ansible/installed.h"
#include "sls/files/roots.h"

/* Where a Python installation with the prefix in front keeps its packages. */
#define PACKAGES "/lib*/python3*/*-packages/ansible/release.py"
#define USUAL_COLLECTIONS "~/.ansible/collections:/usr/share/ansible/collections"

static const char *
core_below(struct arena *ar, const char *prefix)
{
	const char *core = NULL;
	glob_t matches;

	if (glob(str_printf(ar, "%s" PACKAGES, prefix), GLOB_NOESCAPE, NULL, &matches) != 0)
		return NULL;
	core = path_dirname(ar, matches.gl_pathv[matches.gl_pathc - 1]);
	globfree(&matches);
	return core;
}

/* Looks beside the command `ansible` first, since that may be in a virtual environment. */
static const char *
find_core(struct ansible *a)
{
	struct arena *ar = a->arena;
	const char *command = proc_which(ar, "ansible", NULL);
	const char *core = dict_text(a->opts, "ansible_core_path");

	if (core != NULL)
		return fs_absolute(ar, core);
	if (command != NULL)
		core = core_below(ar, path_dirname(ar, path_dirname(ar, fs_real(ar, command))));
	for (const char *const *prefix = WORDS("~/.local", "/usr/local", "/usr");
	     core == NULL && *prefix != NULL; prefix++)
		core = core_below(ar, fs_absolute(ar, *prefix));
	return core;
}

static const char *
core_dir(struct ansible *a)
{
	if (!a->looked_for_core)
		a->core_dir = find_core(a);
	a->looked_for_core = true;
	return a->core_dir;
}

/* The folders that have, or may have, an ansible_collections in them. */
static const struct value *
collection_roots(struct ansible *a)
{
	struct arena *ar = a->arena;
	struct value *roots = a->collection_roots;

	if (roots != NULL)
		return roots;
	struct value *given = dict_get(a->opts, "ansible_collections_path");
	const char *inherited = getenv("ANSIBLE_COLLECTIONS_PATH");
	const struct value *dirs = list_split(ar,
	    value_given(given) ? given :
				 value_text(ar, inherited != NULL ? inherited : USUAL_COLLECTIONS),
	    ":");

	roots = a->collection_roots = list_new(ar);
	for (size_t i = 0; i < dirs->len; i++) {
		const char *dir =
		    path_normalize(ar, fs_absolute(ar, value_show_text(ar, dirs->items[i])));

		list_add_text(roots,
		    strcmp(path_basename(dir), COLLECTIONS) == 0 ? path_dirname(ar, dir) : dir);
	}
	if (core_dir(a) != NULL)
		list_add_text(roots, path_dirname(ar, core_dir(a)));
	return roots;
}

/* A collection comes whole from the first root that has it. */
static const char *
locate(struct ansible *a, const char *path)
{
	struct arena *ar = a->arena;
	struct str rest = str_of(path);
	struct str part;

	if (str_skip(&rest, "ansible/"))
		return core_dir(a) != NULL ? path_join(ar, core_dir(a), rest.ptr) : NULL;
	for (int i = 0; i < 3; i++)
		str_cut(rest, "/", &part, &rest);
	const char *collection = str_dup(ar, (struct str){ path, strlen(path) - rest.len });
	const struct value *roots = collection_roots(a);

	for (size_t i = 0; i < roots->len; i++)
		if (roots_may_be(path_join(ar, roots->items[i]->str.ptr, collection), ROOTS_DIR))
			return path_join(ar, roots->items[i]->str.ptr, path);
	return NULL;
}

const char *
installed_file(struct ansible *a, const char *path)
{
	const char *full_path = locate(a, path);

	if (full_path == NULL || !roots_may_be(full_path, ROOTS_FILE))
		return NULL;
	dict_set_text(installed_used(a), path, full_path);
	return full_path;
}

bool
installed_has_dir(struct ansible *a, const char *path)
{
	const char *full_path = locate(a, path);

	return full_path != NULL && roots_may_be(full_path, ROOTS_DIR);
}

/* What is in a directory. A path that is missing, or a file, holds nothing. */
static const char *const *
names_in(struct arena *ar, const char *dir, struct err *e)
{
	static const char *const none[] = { NULL };

	return roots_may_be(dir, ROOTS_DIR) ? (const char *const *)fs_list(ar, dir, e) : none;
}

static int
add_collections(struct arena *ar, const char *top, struct value *collections, struct err *e)
{
	const char *const *space = names_in(ar, top, e);

	for (; space != NULL && *space != NULL; space++) {
		const char *const *name = names_in(ar, path_join(ar, top, *space), e);

		if (name == NULL)
			return -1;
		for (; *name != NULL; name++)
			set_add(collections, value_printf(ar, "%s.%s", *space, *name));
	}
	return space != NULL ? 0 : -1;
}

struct value *
installed_collections(struct ansible *a, struct err *e)
{
	struct arena *ar = a->arena;
	const struct value *roots = collection_roots(a);
	struct value *names = container_new(ar, VALUE_SET);

	for (size_t i = 0; i < roots->len; i++)
		if (add_collections(
			ar, path_join(ar, roots->items[i]->str.ptr, COLLECTIONS), names, e) < 0)
			return NULL;
	return names;
}

struct value *
installed_used(struct ansible *a)
{
	return a->used_files;
}
