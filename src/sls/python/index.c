#include <string.h>

#include "base/arena.h"
#include "base/err.h"
#include "base/regex.h"
#include "base/str.h"
#include "data/container.h"
#include "data/value.h"
#include "sls/python/index.h"
#include "sls/python/tree.h"

/*
 * A file replaces Salt's file of the same name. Salt keeps these modules in files of other names,
 * such as aptpkg.py, so a tree's pkg.py overrides only the functions that it has.
 */
#define NAMED_OTHERWISE \
	"acl ansible cmd debconf docker group ini ip locale log pip pkg random service shadow " \
	"sys " \
	"sysctl user virtualenv"

#define VIRTUAL_NAME "^[^#\\n]*__virtual(?:name|_aliases)__\\s*=\\s*(\\([^)]*|\\[[^]]*|.*)"
#define VIRTUAL_BODY "^def __virtual__\\b(.*\\n(?:(?:[ \\t#].*|\\r?)\\n)*+.*)"
/* Not the reason in `return False, "missing"`, nor the condition in `return x if "y" in z`. */
#define RETURNED \
	"(?:\\breturn|\\belse|\\band|\\bor|[^=!]=)[ \\t(]*[\"'](\\w+)[\"'](?![ " \
	"\\t]+(?:in|not)\\b)"
#define QUOTED "[\"'](\\w+)[\"']"
#define DEFINED "^(?|[ \\t]*def[ \\t]+(\\w+)|(?:\\xef\\xbb\\xbf)def[ \\t]+(\\w+)|(\\w+)[ \\t]*=)"
#define ALIASES "^__func_alias__\\s*=([^}]*)"

struct value *
python_index_search(struct arena *ar, struct str source, const char *pattern)
{
	struct value *found = container_new(ar, VALUE_SET);
	struct arena *scratch = arena_new();
	struct err ignored;
	struct regex *regex =
	    regex_compile(scratch, str_of(pattern), REGEX_BYTES | REGEX_MULTILINE, &ignored);
	struct str group;

	for (int more = regex != NULL ? regex_search(regex, source, 0, &ignored) : 0; more > 0;
	     more = regex_search_again(regex, &ignored))
		if (regex_group(regex, 1, &group))
			set_add(found, value_str(ar, group));
	arena_free(scratch);
	return found;
}

/* Adds what `inner` matches within what `outer` matches. */
static void
add_within(
    struct arena *ar, struct value *set, struct str source, const char *outer, const char *inner)
{
	const struct value *passages = python_index_search(ar, source, outer);

	for (size_t i = 0; i < passages->len; i++) {
		const struct value *found = python_index_search(ar, passages->items[i]->str, inner);

		for (size_t k = 0; k < found->len; k++)
			set_add(set, found->items[k]);
	}
}

struct value *
python_index_modules(struct arena *ar, struct str stem, struct str source)
{
	struct value *names = container_new(ar, VALUE_SET);

	set_add(names, value_str(ar, stem));
	add_within(ar, names, source, VIRTUAL_NAME, QUOTED);
	add_within(ar, names, source, VIRTUAL_BODY, RETURNED);
	return names;
}

struct value *
python_index_functions(struct arena *ar, struct str source)
{
	struct value *functions = python_index_search(ar, source, DEFINED);

	add_within(ar, functions, source, ALIASES, QUOTED);
	return functions;
}

void
python_index_add(struct python_tree *tree, const char *kind, const char *path, struct str source)
{
	struct arena *ar = tree->arena;
	struct value *names = container_new(ar, VALUE_SET);
	struct str stem;
	struct str rest;

	if (!str_cut(str_of(strchr(path, '/') + 1), "/", &stem, &rest))
		stem.len -= strlen(".py");
	set_add(names, value_str(ar, stem));
	dict_set(tree->names, path, names);
	if (str_find(source, STR("__lowstate__")) != STR_NOT_FOUND)
		dict_set_bool(tree->summary, "reads_lowstate", true);
	if (str_find(source, STR("__running__")) != STR_NOT_FOUND)
		dict_set_bool(tree->summary, "reads_running", true);
	if (!str_among(kind, "modules states") || str_starts(stem, "_") ||
	    (rest.len > 0 && !str_is(rest, "__init__.py")))
		return;
	names = python_index_modules(ar, stem, source);
	dict_set(tree->names, path, names);

	struct value *index =
	    dict_ensure(dict_ensure(tree->summary, "index", VALUE_DICT), kind, VALUE_DICT);
	const struct value *functions = python_index_functions(ar, source);

	for (size_t i = 0; i < names->len; i++) {
		const char *module = names->items[i]->str.ptr;

		if (i == 0 && !str_among(module, NAMED_OTHERWISE))
			dict_set_bool(index, module, true);
		for (size_t k = 0; k < functions->len; k++)
			if (!value_is(dict_get(index, module), VALUE_BOOL))
				set_add(dict_ensure(index, module, VALUE_SET), functions->items[k]);
	}
}
