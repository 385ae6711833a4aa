#include <glob.h>
#include <stdlib.h>
#include <string.h>

#include "base/arena.h"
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

/* That of the command `ansible` comes first, since it may be in a virtual environment. */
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
place_of(struct ansible *a, const char *path)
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
		if (fs_is_dir(path_join(ar, roots->items[i]->str.ptr, collection)))
			return path_join(ar, roots->items[i]->str.ptr, path);
	return NULL;
}

const char *
installed_file(struct ansible *a, const char *path)
{
	const char *place = place_of(a, path);

	if (place == NULL || !fs_is_file(place))
		return NULL;
	dict_set_text(installed_used(a), path, place);
	return place;
}

bool
installed_has_dir(struct ansible *a, const char *path)
{
	const char *place = place_of(a, path);

	return place != NULL && fs_is_dir(place);
}

struct value *
installed_collections(struct ansible *a)
{
	struct arena *ar = a->arena;
	const struct value *roots = collection_roots(a);
	struct value *names = container_new(ar, VALUE_SET);
	struct err ignored;

	for (size_t i = 0; i < roots->len; i++) {
		const char *top = path_join(ar, roots->items[i]->str.ptr, COLLECTIONS);

		for (char **space = fs_list(ar, top, &ignored); space != NULL && *space != NULL;
		     space++)
			for (char **name = fs_list(ar, path_join(ar, top, *space), &ignored);
			     name != NULL && *name != NULL; name++)
				set_add(names, value_printf(ar, "%s.%s", *space, *name));
	}
	return names;
}

struct value *
installed_used(struct ansible *a)
{
	return a->used_files;
}
