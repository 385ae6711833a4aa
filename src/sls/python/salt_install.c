#include <glob.h>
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
#include "sls/files/roots.h"
#include "sls/python/salt_install.h"

/* Where a Python installation with the prefix in front keeps its packages. */
#define PACKAGES "/lib*/python3*/*-packages"
#define PREFIXES WORDS("/opt/saltstack/salt", "~/.local", "/usr/local", "/usr")
/* What one release of Salt or another imports, and what works without its compiled parts. */
#define LIBRARIES \
	"backports_abc certifi charset_normalizer contextvars distro idna immutables jinja2 " \
	"jmespath looseversion markupsafe msgpack packaging requests tornado typing_extensions " \
	"urllib3 yaml"

/* Adds the matches from the last to the first, which puts a newer Python before an older one. */
static void
add_matches(struct arena *ar, struct value *paths, const char *prefix, const char *pattern)
{
	glob_t matches;

	if (glob(str_printf(ar, "%s%s", fs_absolute(ar, prefix), pattern), GLOB_NOESCAPE, NULL,
		&matches) != 0)
		return;
	for (size_t i = matches.gl_pathc; i-- > 0;)
		list_add_text(paths, matches.gl_pathv[i]);
	globfree(&matches);
}

const char *
salt_install_find(struct arena *ar, const struct value *opts)
{
	struct value *found = list_new(ar);

	if (value_given(dict_get(opts, "salt_path")))
		return dict_text(opts, "salt_path");
	/* A onedir install has its commands in its prefix, and a virtual environment in bin. */
	for (const char *const *name = WORDS("salt-ssh", "salt-call"); *name != NULL; name++) {
		const char *command = proc_which(ar, *name, NULL);

		if (command == NULL)
			continue;
		const char *dir = path_dirname(ar, fs_real(ar, command));

		add_matches(ar, found, dir, PACKAGES "/salt/version.py");
		add_matches(ar, found, path_dirname(ar, dir), PACKAGES "/salt/version.py");
	}
	for (const char *const *prefix = PREFIXES; *prefix != NULL; prefix++)
		add_matches(ar, found, *prefix, PACKAGES "/salt/version.py");
	return found->len > 0 ? path_dirname(ar, found->items[0]->str.ptr) : NULL;
}

static bool
is_compiled(struct str path)
{
	return str_ends(path, ".pyc") || str_ends(path, ".so") ||
	    str_find(path, STR("__pycache__/")) != STR_NOT_FOUND;
}

/* A file that is among `files` already stays. */
static int
add_folder(struct arena *ar, struct value *files, const char *name, const char *dir, struct err *e)
{
	struct roots roots = { .setting = "salt_path", .environments = dict_new(ar) };

	list_add_text(dict_ensure(roots.environments, "base", VALUE_LIST), dir);
	const struct value *found = roots_list(ar, &roots, "base", ".", e);

	for (size_t i = 0; found != NULL && i < found->len; i++) {
		const char *path = path_join(ar, name, found->keys[i]->str.ptr);

		if (!is_compiled(str_of(path)) && dict_get(files, path) == NULL &&
		    fs_is_file(found->items[i]->str.ptr))
			dict_set(files, path, found->items[i]);
	}
	return found != NULL ? 0 : -1;
}

/* Returns 1, 0 if none of the `sites` has it, or -1. */
static int
add_library(struct arena *ar, struct value *files, const struct value *sites, const char *name,
    struct err *e)
{
	const char *module = str_printf(ar, "%s.py", name);

	for (size_t i = 0; i < sites->len; i++) {
		const char *site = sites->items[i]->str.ptr;

		if (fs_is_dir(path_join(ar, site, name)))
			return add_folder(ar, files, name, path_join(ar, site, name), e) < 0 ? -1 :
											       1;
		if (fs_is_file(path_join(ar, site, module))) {
			dict_set_text(files, module, path_join(ar, site, module));
			return 1;
		}
	}
	return 0;
}

static int
add_libraries(struct arena *ar, struct value *files, const struct value *sites,
    const struct value *opts, struct err *e)
{
	const struct value *extra = list_split(ar, dict_get(opts, "thin_extra_mods"), ",");
	struct str name;

	for (struct str rest = STR(LIBRARIES); str_next_word(&rest, &name);)
		if (add_library(ar, files, sites, str_dup(ar, name), e) < 0)
			return -1;
	for (size_t i = 0; i < extra->len; i++) {
		const char *wanted = value_show_text(ar, extra->items[i]);
		int found =
		    strpbrk(wanted, "./") == NULL ? add_library(ar, files, sites, wanted, e) : 0;

		if (found == 0)
			err_format(e, "thin_extra_mods: there is no Python package '%s'", wanted);
		if (found <= 0)
			return -1;
	}
	return 0;
}

struct value *
salt_install_files(struct arena *ar, const struct value *opts, const char *folder, struct err *e)
{
	const char *site = path_dirname(ar, path_normalize(ar, folder));
	struct value *sites = list_of(ar, value_text(ar, site));
	struct value *files = dict_new(ar);

	if (!fs_is_file(path_join(ar, folder, "version.py")))
		return err_null(
		    e, "%s is not the folder of Salt's package: it has no version.py", folder);
	if (add_folder(ar, files, "salt", folder, e) < 0)
		return NULL;
	/* That is where salt-pip installs. */
	add_matches(ar, sites, site, "/../../../extras-3*");
	for (size_t i = 0; i < sites->len; i++) {
		const char *dir = path_join(ar, sites->items[i]->str.ptr, "saltext");

		if (!value_truthy(dict_get(opts, "thin_exclude_saltexts")) && fs_is_dir(dir) &&
		    add_folder(ar, files, "saltext", dir, e) < 0)
			return NULL;
	}
	for (const char *const *prefix = PREFIXES; *prefix != NULL; prefix++)
		add_matches(ar, sites, *prefix, PACKAGES);
	return add_libraries(ar, files, sites, opts, e) == 0 ? files : NULL;
}
