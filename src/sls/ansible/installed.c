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
#include "sls/ansible/catalog.h"
#include "sls/ansible/installed.h"
#include "sls/host/host.h"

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
find_core(struct sls_host *h)
{
	struct arena *ar = h->notes;
	const char *command = proc_which(ar, "ansible", NULL);
	const char *core = sls_option(h, "ansible_core_path", NULL);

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
core_dir(struct sls_host *h)
{
	if (dict_get(h->ansible, "core") == NULL)
		dict_set_text(h->ansible, "core", find_core(h));
	return dict_text(h->ansible, "core");
}

/* The folders that have, or may have, an ansible_collections in them. */
static const struct value *
collection_roots(struct sls_host *h)
{
	struct arena *ar = h->notes;
	struct value *roots = dict_get(h->ansible, "roots");

	if (roots != NULL)
		return roots;
	struct value *given = dict_get(h->opts, "ansible_collections_path");
	const char *inherited = getenv("ANSIBLE_COLLECTIONS_PATH");
	const struct value *dirs = list_split(ar,
	    value_given(given) ? given :
				 value_text(ar, inherited != NULL ? inherited : USUAL_COLLECTIONS),
	    ":");

	roots = dict_ensure(h->ansible, "roots", VALUE_LIST);
	for (size_t i = 0; i < dirs->len; i++) {
		const char *dir =
		    path_normalize(ar, fs_absolute(ar, value_show_text(ar, dirs->items[i])));

		list_add_text(roots,
		    strcmp(path_basename(dir), COLLECTIONS) == 0 ? path_dirname(ar, dir) : dir);
	}
	if (core_dir(h) != NULL)
		list_add_text(roots, path_dirname(ar, core_dir(h)));
	return roots;
}

/* A collection comes whole from the first root that has it. */
static const char *
place_of(struct sls_host *h, const char *path)
{
	struct arena *ar = h->notes;
	struct str rest = str_of(path);
	struct str part;

	if (str_skip(&rest, "ansible/"))
		return core_dir(h) != NULL ? path_join(ar, core_dir(h), rest.ptr) : NULL;
	for (int i = 0; i < 3; i++)
		str_cut(rest, "/", &part, &rest);
	const char *collection = str_dup(ar, (struct str){ path, strlen(path) - rest.len });
	const struct value *roots = collection_roots(h);

	for (size_t i = 0; i < roots->len; i++)
		if (fs_is_dir(path_join(ar, roots->items[i]->str.ptr, collection)))
			return path_join(ar, roots->items[i]->str.ptr, path);
	return NULL;
}

const char *
installed_file(struct sls_host *h, const char *path)
{
	const char *place = place_of(h, path);

	if (place == NULL || !fs_is_file(place))
		return NULL;
	dict_set_text(installed_used(h), path, place);
	return place;
}

bool
installed_has_dir(struct sls_host *h, const char *path)
{
	const char *place = place_of(h, path);

	return place != NULL && fs_is_dir(place);
}

struct value *
installed_collections(struct sls_host *h)
{
	struct arena *ar = h->notes;
	const struct value *roots = collection_roots(h);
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
installed_used(struct sls_host *h)
{
	return dict_ensure(h->ansible, "used", VALUE_DICT);
}
