#include <string.h>

#include "base/arena.h"
#include "base/ascii.h"
#include "base/err.h"
#include "base/fs.h"
#include "base/path.h"
#include "base/spell.h"
#include "base/str.h"
#include "base/words.h"
#include "data/container.h"
#include "data/show.h"
#include "data/value.h"
#include "data/yaml.h"
#include "sls/ansible/ansible.h"
#include "sls/ansible/catalog.h"
#include "sls/ansible/installed.h"
#include "sls/files/roots.h"

#define PLATFORM_PYTHON "/usr/libexec/platform-python"
#define LIBRARY "_library"
#define BUILTIN "ansible.builtin"
#define NAME_BYTES ASCII_ALNUM "_-."
/* Files with these endings may lie beside an Ansible module, and are not one. */
#define OTHER_ENDINGS ".bak .json .md .orig .ps1 .pyc .rst .swp .txt .yaml .yml"
#define REDIRECTS_MAX 8

/* NAMESPACE.NAME, and what follows it. */
struct full_name {
	const char *collection;
	const char *rest;
};

static bool
split_name(struct arena *ar, const char *name, struct full_name *parts)
{
	const char *dot = strchr(name, '.');

	if (dot == NULL || (dot = strchr(dot + 1, '.')) == NULL)
		return false;
	*parts =
	    (struct full_name){ str_dup(ar, (struct str){ name, (size_t)(dot - name) }), dot + 1 };
	return true;
}

static const char *
as_path(struct arena *ar, const char *import_name)
{
	return str_replace(ar, str_of(import_name), ".", "/");
}

/* `kind` is "modules", "module_utils" or "action". */
static const char *
import_name_of(struct arena *ar, struct full_name name, const char *kind)
{
	if (strcmp(name.collection, BUILTIN) != 0)
		return str_printf(
		    ar, COLLECTIONS ".%s.plugins.%s.%s", name.collection, kind, name.rest);
	return str_printf(
	    ar, "ansible.%s%s.%s", strcmp(kind, "action") == 0 ? "plugins." : "", kind, name.rest);
}

static const char *
file_of(struct ansible *a, const char *import_name, const char *ending)
{
	return installed_file(
	    a, str_printf(a->arena, "%s%s", as_path(a->arena, import_name), ending));
}

/* The collection's routing entry for a name that was renamed or removed, or NULL. */
static const struct value *
routing_of(struct ansible *a, struct full_name name, const char *kind)
{
	struct arena *ar = a->arena;
	struct value *known = a->routing;
	struct err ignored;

	if (dict_get(known, name.collection) == NULL) {
		const char *full_path = strcmp(name.collection, BUILTIN) == 0 ?
		    installed_file(a, "ansible/config/ansible_builtin_runtime.yml") :
		    file_of(
			a, str_printf(ar, COLLECTIONS ".%s.meta.runtime", name.collection), ".yml");
		struct value *runtime =
		    full_path != NULL ? yaml_load_file(ar, full_path, &ignored) : NULL;

		dict_set(known, name.collection, runtime != NULL ? runtime : value_none());
	}
	return dict_get(
	    dict_get(dict_get(dict_get(known, name.collection), "plugin_routing"), kind),
	    name.rest);
}

/* Returns 1, 0 or -1. */
static int
find_in_library(struct ansible *a, const char *env, const char *name, struct catalog_entry *entry,
    struct err *e)
{
	const struct value *files = roots_list(a->arena, a->grants->roots, env, LIBRARY, e);

	for (size_t i = 0; files != NULL && i < files->len; i++) {
		const char *path = files->keys[i]->str.ptr;
		struct str ending = str_of(path_basename(path));

		if (!str_skip(&ending, name) ||
		    str_starts(str_of(path), LIBRARY "/module_utils/") ||
		    (ending.len > 0 &&
			(strrchr(ending.ptr, '.') != ending.ptr || str_ends(ending, "~") ||
			    str_among(ending.ptr, OTHER_ENDINGS))) ||
		    !roots_may_be(files->items[i]->str.ptr, ROOTS_FILE))
			continue;
		*entry = (struct catalog_entry){ .full_path = files->items[i]->str.ptr,
			.import_name = str_printf(a->arena, "ansible.modules.%s", name),
			.in_tree = true };
		return 1;
	}
	return files != NULL ? 0 : -1;
}

/* ansible-core has a file of nothing but documentation for each of its action plugins. */
static bool
is_only_documentation(struct ansible *a, const char *full_path)
{
	const char *text =
	    str_ends(str_of(full_path), ".py") ? fs_read_optional(a->arena, full_path) : NULL;

	return text != NULL && strstr(text, "module_utils") == NULL &&
	    strstr(text, "WANT_JSON") == NULL && strstr(text, "<<INCLUDE_ANSIBLE_MODULE") == NULL &&
	    strstr(text, "__main__") == NULL;
}

static enum catalog_outcome
find_in_collection(
    struct ansible *a, struct full_name name, struct catalog_entry *entry, struct err *e)
{
	const char *import_name = import_name_of(a->arena, name, "modules");
	const char *full_path = NULL;

	for (const char *const *ending = WORDS(".py", "", ".sh");
	     full_path == NULL && *ending != NULL; ending++)
		full_path = file_of(a, import_name, *ending);
	if (full_path != NULL && !is_only_documentation(a, full_path)) {
		*entry =
		    (struct catalog_entry){ .full_path = full_path, .import_name = import_name };
		return CATALOG_FOUND;
	}
	if (file_of(a, import_name, ".ps1") != NULL)
		err_format(e, "%s.%s is a module for Windows", name.collection, name.rest);
	else if (full_path != NULL ||
	    file_of(a, import_name_of(a->arena, name, "action"), ".py") != NULL)
		err_format(e,
		    "%s.%s is only an action plugin of Ansible's controller, which thinctl does "
		    "not run",
		    name.collection, name.rest);
	else
		return CATALOG_MISSING;
	return CATALOG_REFUSED;
}

static enum catalog_outcome
find_by_full_name(
    struct ansible *a, struct full_name name, struct catalog_entry *entry, struct err *e)
{
	for (int i = 0; i < REDIRECTS_MAX; i++) {
		enum catalog_outcome outcome = find_in_collection(a, name, entry, e);

		if (outcome != CATALOG_MISSING)
			return outcome;
		const struct value *routing = routing_of(a, name, "modules");
		const char *reason = dict_text(dict_get(routing, "tombstone"), "warning_text");
		const char *next = dict_text(routing, "redirect");

		err_format(e, "the master has no Ansible module %s.%s%s%s", name.collection,
		    name.rest, reason != NULL ? ": " : "", reason != NULL ? reason : "");
		if (next == NULL || !str_only(str_of(next), NAME_BYTES) ||
		    !split_name(a->arena, next, &name))
			break;
	}
	return CATALOG_MISSING;
}

static void
suggest_ansible_module(struct ansible *a, const char *name, struct err *e)
{
	struct arena *ar = a->arena;
	const char *package = installed_file(a, "ansible/modules/__init__.py");
	struct spelling spelling = spell_start(name);
	struct err ignored;

	for (char **files = package != NULL ? fs_list(ar, path_dirname(ar, package), &ignored) :
					      NULL;
	     files != NULL && *files != NULL; files++)
		spell_consider(
		    &spelling, str_dup(ar, (struct str){ *files, strcspn(*files, ".") }));
	spell_suggest(&spelling, e);
}

static enum catalog_outcome
find_in_any_collection(
    struct ansible *a, const char *name, struct catalog_entry *entry, struct err *e)
{
	struct arena *ar = a->arena;
	const struct value *collections = installed_collections(a, e);
	struct value *holders = list_new(ar);

	if (collections == NULL)
		return CATALOG_REFUSED;
	for (size_t i = 0; i < collections->len; i++) {
		struct full_name full = { collections->items[i]->str.ptr, name };

		if (file_of(a, import_name_of(ar, full, "modules"), ".py") != NULL)
			list_add(holders, collections->items[i]);
	}
	if (holders->len == 1)
		return find_in_collection(
		    a, (struct full_name){ holders->items[0]->str.ptr, name }, entry, e);
	if (holders->len > 1)
		err_format(e, "several collections have a module '%s', so give its full name: %s",
		    name, value_join(ar, holders, ", ").ptr);
	else
		err_format(e, "there is no module '%s' in salt://" LIBRARY "%s", name,
		    installed_has_dir(a, "ansible/modules") ?
			", ansible-core or a collection" :
			", and the master has no ansible-core");
	if (holders->len == 0)
		suggest_ansible_module(a, name, e);
	return CATALOG_MISSING;
}

enum catalog_outcome
catalog_find_ansible_module(struct ansible *a, const char *env, const char *name,
    struct catalog_entry *entry, struct err *e)
{
	struct str rest = str_of(name);
	struct full_name full;

	if (!str_only(rest, NAME_BYTES) || *name == '.' || str_ends(rest, ".") ||
	    strstr(name, "..") != NULL) {
		err_format(e, "'%.100s' cannot be the name of a module", name);
		return CATALOG_MISSING;
	}
	if (str_skip(&rest, "ansible.legacy.") || str_skip(&rest, "legacy."))
		name = rest.ptr;
	int in_library = find_in_library(a, env, name, entry, e);

	if (in_library != 0)
		return in_library > 0 ? CATALOG_FOUND : CATALOG_REFUSED;
	/* The state ansible.builtin.ping has the function builtin.ping. */
	if (split_name(a->arena, name, &full) ||
	    split_name(a->arena, str_printf(a->arena, "ansible.%s", name), &full))
		return find_by_full_name(a, full, entry, e);
	full = (struct full_name){ BUILTIN, name };
	enum catalog_outcome outcome = find_by_full_name(a, full, entry, e);

	return outcome != CATALOG_MISSING || routing_of(a, full, "modules") != NULL ?
	    outcome :
	    find_in_any_collection(a, name, entry, e);
}

static bool
find_in_tree(struct ansible *a, const char *env, const char *rest, struct catalog_entry *entry)
{
	struct arena *ar = a->arena;

	for (const char *const *top = WORDS("_module_utils", LIBRARY "/module_utils"); *top != NULL;
	     top++) {
		const char *path = path_join(ar, *top, as_path(ar, rest));

		entry->is_package = roots_find_dir(ar, a->grants->roots, env, path) != NULL;
		entry->full_path = roots_find(ar, a->grants->roots, env,
		    str_printf(ar, "%s%s.py", path, entry->is_package ? "/__init__" : ""));
		entry->in_tree = entry->full_path != NULL || entry->is_package;
		if (entry->in_tree)
			return true;
	}
	return false;
}

bool
catalog_find_import(
    struct ansible *a, const char *env, const char *name, struct catalog_entry *entry)
{
	struct arena *ar = a->arena;
	struct str rest = str_of(name);
	struct full_name full = { BUILTIN, NULL };

	*entry = (struct catalog_entry){ .import_name = name };
	if (str_skip(&rest, COLLECTIONS ".") && split_name(ar, rest.ptr, &full))
		rest = str_of(full.rest);
	if (!str_skip(&rest, full.rest != NULL ? "plugins.module_utils." : CORE_UTILS "."))
		return false;
	if (full.rest == NULL && find_in_tree(a, env, rest.ptr, entry))
		return true;
	entry->is_package = installed_has_dir(a, as_path(ar, name));
	entry->full_path = file_of(a, name, entry->is_package ? "/__init__.py" : ".py");
	if (entry->full_path != NULL || entry->is_package)
		return true;
	/* Most names that get here are functions in a Python module, and need no routing. */
	if (strchr(rest.ptr, '.') != NULL &&
	    installed_file(a, str_printf(ar, "%s.py", path_dirname(ar, as_path(ar, name)))) != NULL)
		return false;
	if (full.rest == NULL && strchr(rest.ptr, '.') != NULL)
		return false;
	full.rest = rest.ptr;
	const char *moved = dict_text(routing_of(a, full, "module_utils"), "redirect");

	if (moved == NULL || !str_only(str_of(moved), NAME_BYTES))
		return false;
	if (str_starts(str_of(moved), COLLECTIONS "."))
		entry->alias_of = moved;
	else if (split_name(ar, moved, &full))
		entry->alias_of = import_name_of(ar, full, "module_utils");
	return entry->alias_of != NULL;
}

/* The file is long, and so it is searched and not parsed. */
struct value *
catalog_pythons(struct ansible *a)
{
	const char *full_path = installed_file(a, "ansible/config/base.yml");
	struct arena *scratch = arena_new();
	const char *text = full_path != NULL ? fs_read_optional(scratch, full_path) : NULL;
	struct value *names = list_new(a->arena);
	struct str rest = str_of(text != NULL ? text : "");
	struct str line;

	/* Up to 2.16, Ansible prefers the Python that belongs to the distribution. */
	if (str_find(rest, STR("'8': " PLATFORM_PYTHON)) != STR_NOT_FOUND) {
		list_add_text(names, PLATFORM_PYTHON);
		list_add_text(names, "/usr/bin/python3");
	}
	if (str_cut(rest, "\nINTERPRETER_PYTHON_FALLBACK:", &line, &rest) &&
	    str_cut(rest, "default:\n", &line, &rest))
		while (str_next_line(&rest, &line) && str_skip(&line, "  - "))
			if (str_find(line, STR("python3")) != STR_NOT_FOUND)
				list_add(names, value_str(a->arena, line));
	arena_free(scratch);
	return names;
}

const char *
catalog_version(struct ansible *a)
{
	const char *full_path = installed_file(a, "ansible/release.py");
	const char *text = full_path != NULL ? fs_read_optional(a->arena, full_path) : NULL;
	struct str before;
	struct str rest;

	if (text == NULL || !str_cut(str_of(text), "\n__version__ = ", &before, &rest))
		return "0.0";
	rest = str_from(rest, 1);
	return str_dup(a->arena, str_slice(rest, 0, strcspn(rest.ptr, "'\"")));
}
