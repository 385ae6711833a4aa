#include <ctype.h>
#include <string.h>

#include "base/arena.h"
#include "base/err.h"
#include "base/fs.h"
#include "base/str.h"
#include "data/container.h"
#include "data/value.h"
#include "sls/ansible/ansible.h"
#include "sls/ansible/catalog.h"
#include "sls/ansible/imports.h"
#include "sls/files/grant.h"

#define PROFILE_IMPORTS \
	"from " CORE_UTILS "._internal._json._profiles " \
	"import _module_legacy_c2m, _module_legacy_m2c"

/* A name that is found in a comment or a string does no harm: at worst a file travels in vain. */
struct scanner {
	struct arena *arena;
	struct str rest;
	int brackets;
};

/* A dotted name, a comma or "*" of the statement at hand. Empty at its end. */
static struct str
next_token(struct scanner *s)
{
	while (s->rest.len > 0) {
		char c = *s->rest.ptr;
		size_t len = 0;

		while (len < s->rest.len &&
		    (isalnum((unsigned char)s->rest.ptr[len]) || s->rest.ptr[len] == '_' ||
			s->rest.ptr[len] == '.'))
			len++;
		if (len > 0 || c == ',' || c == '*') {
			struct str token = str_slice(s->rest, 0, MAX_OF(len, 1));

			s->rest = str_from(s->rest, token.len);
			return token;
		}
		if (c == '#')
			s->rest = str_from(s->rest, str_find(s->rest, STR("\n")));
		else if (str_skip(&s->rest, "\\\n") || str_skip(&s->rest, "\\\r\n"))
			continue;
		else if (c == '\0' || strchr(s->brackets > 0 ? " \t\r\n()" : " \t(", c) == NULL)
			break;
		else
			s->rest = str_from(s->rest, 1);
		s->brackets += (c == '(') - (c == ')');
	}
	return STR("");
}

/* `package` is what a single dot stands for. */
static const char *
absolute_name(struct arena *ar, struct str name, struct str package)
{
	if (!str_skip(&name, "."))
		return str_dup(ar, name);
	while (str_skip(&name, "."))
		package = str_slice(package, 0, str_find_last(package, STR(".")));
	return str_printf(
	    ar, "%.*s%s%.*s", STR_ARG(package), name.len > 0 ? "." : "", STR_ARG(name));
}

static void
read_statement(struct scanner *s, struct str package, struct value *names)
{
	struct str token = next_token(s);
	const char *from = NULL;

	if (str_is(token, "from")) {
		from = absolute_name(s->arena, next_token(s), package);
		token = next_token(s);
	}
	if (!str_is(token, "import"))
		return;
	if (from != NULL)
		list_add_text(names, from);
	for (bool starts = true; (token = next_token(s)).len > 0; starts = str_is(token, ","))
		if (starts && !str_is(token, "*"))
			list_add(names,
			    value_printf(s->arena, "%s%s%.*s", from != NULL ? from : "",
				from != NULL ? "." : "", STR_ARG(token)));
}

/* In "from a import b", b may be a module or just a name in a; both are listed. */
static struct value *
imported_names(struct arena *ar, struct str text, struct str package)
{
	struct value *names = list_new(ar);

	for (size_t i = 0; i < text.len; i++) {
		if (i > 0 && text.ptr[i - 1] != '\n' && text.ptr[i - 1] != ';' &&
		    text.ptr[i - 1] != ':')
			continue;
		struct str rest = str_from(text, i + strspn(text.ptr + i, " \t"));

		if (str_starts(rest, "from ") || str_starts(rest, "import "))
			read_statement(&(struct scanner){ ar, rest, 0 }, package, names);
	}
	return names;
}

bool
imports_any(struct arena *ar, struct str text)
{
	const struct value *names = imported_names(ar, text, STR("ansible.modules"));

	for (size_t i = 0; i < names->len; i++)
		if (str_glob("ansible*.module_utils*", names->items[i]->str.ptr))
			return true;
	return false;
}

static struct str
package_of(const struct catalog_entry *entry)
{
	struct str name = str_of(entry->import_name);

	return entry->is_package ? name : str_slice(name, 0, str_find_last(name, STR(".")));
}

/* A package is imported before what is in it. */
static void
want(struct arena *ar, struct value *wanted, const struct value *names)
{
	for (size_t i = 0; i < names->len; i++) {
		struct str name = names->items[i]->str;

		for (size_t end = 1; str_starts(name, "ansible") && end <= name.len; end++)
			if (end == name.len || name.ptr[end] == '.')
				set_add(wanted, value_str(ar, str_slice(name, 0, end)));
	}
}

static struct value *
describe(struct ansible *a, const struct catalog_entry *entry, struct value *wanted, struct err *e)
{
	struct arena *ar = a->arena;
	struct value *description = dict_new(ar);
	struct str text;

	if (entry->alias_of != NULL) {
		dict_set_text(description, "alias", entry->alias_of);
		want(ar, wanted, list_of(ar, dict_get(description, "alias")));
	}
	dict_set_bool(description, "package", entry->is_package);
	dict_set_bool(description, "own",
	    entry->in_tree || str_starts(str_of(entry->import_name), COLLECTIONS));
	if (entry->full_path == NULL)
		return description;
	const struct value *file = grant_file(a->grants, ar, entry->full_path, e);
	struct arena *brief = arena_new();
	int rc = file != NULL ? fs_read(brief, entry->full_path, &text, e) : -1;

	if (rc == 0) {
		dict_extend(description, file);
		want(ar, wanted, imported_names(brief, text, package_of(entry)));
	}
	arena_free(brief);
	return rc == 0 ? description : NULL;
}

struct value *
imports_of(struct ansible *a, const char *env, const struct catalog_entry *module, struct str text,
    struct err *e)
{
	struct arena *ar = a->arena;
	struct value *wanted = container_new(ar, VALUE_SET);
	struct value *found = dict_new(ar);
	struct catalog_entry entry;

	/* A module's arguments reach it through this one. */
	set_add(wanted, value_text(ar, CORE_UTILS ".basic"));
	want(ar, wanted, imported_names(ar, text, package_of(module)));
	/* From ansible-core 2.19, it imports the JSON profiles by a name that it puts together. */
	want(ar, wanted, imported_names(ar, STR(PROFILE_IMPORTS), STR("")));
	for (size_t i = 0; i < wanted->len; i++) {
		if (!catalog_find_import(a, env, wanted->items[i]->str.ptr, &entry))
			continue;
		struct value *description = describe(a, &entry, wanted, e);

		if (description == NULL)
			return NULL;
		dict_put(found, wanted->items[i], description);
	}
	if (dict_get(found, CORE_UTILS ".basic") == NULL)
		return err_null(e, "%s imports " CORE_UTILS ", and the master has no ansible-core",
		    module->full_path);
	return found;
}
