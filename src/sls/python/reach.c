#include <string.h>

#include "base/arena.h"
#include "base/str.h"
#include "data/container.h"
#include "data/value.h"
#include "sls/files/grant.h"
#include "sls/files/roots.h"
#include "sls/python/index.h"
#include "sls/python/reach.h"
#include "sls/python/tree.h"

/* What is in a comment or a docstring, such as a usage example, does not count. */
#define NOT_PROSE "(?:\"\"\"[\\s\\S]*?\"\"\"|'''[\\s\\S]*?'''|^[ \\t]*#.*)(*SKIP)(*FAIL)|"
/* A whole URL, or the folder before its first placeholder. The root itself is never granted. */
#define URL NOT_PROSE "[\"'](salt://[\\w.-][^\"'{%\\n]*(?:(?=[\"'](?!\\s*\\+))|/))"
/* A URL whose whole path is filled in at run time. */
#define BARE_URL NOT_PROSE "[\"'](salt://)(?:[\"']\\s*\\+|(?:%s|\\{\\w*\\})[\"'])"
#define FUNCTION NOT_PROSE "(?|[\"'](\\w+\\.\\w+)[\"']|__salt__\\.(\\w+\\.\\w+))"
#define WORD NOT_PROSE "[\"']([\\w.-]+)[\"':]"
#define MODULE \
	NOT_PROSE "(?|(?:[\"']|__\\.)(\\w+)\\.[\\w{%\"']|\\b(?:import|from)[ \\t]+\\.?(\\w+))"
#define SALT_NAME NOT_PROSE "(?<![\\w./\"'-])(salt(?:\\.\\w+)+|saltext\\b)"
#define SALT_UTILITY NOT_PROSE "__utils__\\[[\"'](\\w+\\.\\w+)"
#define FROM_SALT \
	NOT_PROSE "\\bfrom[ \\t]+(salt\\b[\\w.]*[ \\t]+import[ \\t]+(?:\\([^)]*|[^#\\n]*))"
#define LIBRARY NOT_PROSE "^[ \\t]*(?:import|from)[ \\t]+(?!salt\\b|yaml\\b)(\\w+)"
#define IMPORTED "#.*(*SKIP)(*FAIL)|(?:\\bimport|,)[\\s(]*(\\w+)"
#define TEMPLATE NOT_PROSE "\\b(template)[\"']?\\s*[=:]"

#define NOT_ARGUMENTS "__env__ __id__ __sls__ fun state"

static void
add_all(struct value *set, const struct value *items)
{
	for (size_t i = 0; i < items->len; i++)
		set_add(set, items->items[i]);
}

static void
add_matches(struct arena *ar, struct value *set, struct str source, const char *pattern)
{
	add_all(set, python_index_search(ar, source, pattern));
}

static void
add_imports(struct arena *ar, struct value *imports, struct str source)
{
	const struct value *utilities = python_index_search(ar, source, SALT_UTILITY);
	const struct value *statements = python_index_search(ar, source, FROM_SALT);
	struct str module;

	add_matches(ar, imports, source, SALT_NAME);
	for (size_t i = 0; i < utilities->len; i++)
		set_add(imports, value_printf(ar, "salt.utils.%s", utilities->items[i]->str.ptr));
	for (size_t i = 0; i < statements->len; i++) {
		struct str rest = statements->items[i]->str;
		const struct value *names = python_index_search(ar, rest, IMPORTED);

		str_next_word(&rest, &module);
		for (size_t k = 0; k < names->len; k++)
			set_add(imports,
			    value_printf(ar, "%.*s.%s", STR_ARG(module), names->items[k]->str.ptr));
	}
}

static void
add_file(struct arena *ar, struct value *reach, struct value *modules, struct str source)
{
	add_matches(ar, dict_get(reach, "urls"), source, URL);
	add_matches(ar, dict_get(reach, "functions"), source, FUNCTION);
	add_matches(ar, dict_get(reach, "words"), source, WORD);
	add_imports(ar, dict_get(reach, "imports"), source);
	add_matches(ar, dict_get(reach, "libraries"), source, LIBRARY);
	add_matches(ar, modules, source, MODULE);
	if (str_find(source, STR("__states__")) != STR_NOT_FOUND &&
	    python_index_search(ar, source, TEMPLATE)->len > 0)
		dict_set_bool(reach, "renders", true);
	if (python_index_search(ar, source, BARE_URL)->len > 0)
		dict_set_bool(reach, "takes_paths", true);
}

struct value *
python_reach(struct python_tree *tree, const char *kind, const char *name)
{
	struct arena *ar = tree->arena;
	const char *key = str_printf(ar, "_%s/%.*s", kind, (int)strcspn(name, "."), name);

	if (dict_get(tree->reached, key) != NULL)
		return dict_get(tree->reached, key);
	struct value *reach = dict_ensure(tree->reached, key, VALUE_DICT);
	struct value *modules = container_new(ar, VALUE_SET);
	struct value *unseen = container_clone(ar, tree->names);

	dict_ensure(reach, "urls", VALUE_SET);
	dict_ensure(reach, "functions", VALUE_SET);
	dict_ensure(reach, "words", VALUE_SET);
	dict_ensure(reach, "imports", VALUE_SET);
	dict_ensure(reach, "libraries", VALUE_SET);
	set_add(modules, value_text(ar, strchr(key, '/') + 1));
	for (size_t i = 0; i < modules->len; i++) {
		for (size_t k = unseen->len; k-- > 0;) {
			struct str path = unseen->keys[k]->str;

			if (dict_find(unseen->items[k], modules->items[i]) == NULL ||
			    str_starts(path, "_pillar/") || str_starts(path, "_renderers/"))
				continue;
			add_file(ar, reach, modules, dict_get(tree->sources, path.ptr)->str);
			container_remove_at(unseen, k);
		}
	}
	return reach;
}

/* Never a folder: a plain word, such as a package's name, could open all that is below it. */
static void
grant_paths(struct grants *g, const struct value *v, const char *env, struct value *known)
{
	struct salt_url url;
	struct err ignored;

	if (v->kind == VALUE_STR) {
		const struct value *text = value_printf(g->arena, "salt://%s", v->str.ptr);

		if (salt_url_parse(g->arena, text->str.ptr, env, &url, &ignored) == 0 &&
		    roots_exists(g->arena, g->roots, url.env, url.path, ROOTS_FILE, &ignored) > 0)
			grant_urls(g, text, env, false, known);
	}
	if (!value_is_container(v) || !value_descend(v))
		return;
	for (size_t i = 0; i < v->len; i++)
		if (v->kind != VALUE_DICT || v->keys[i]->kind != VALUE_STR ||
		    !str_among(v->keys[i]->str.ptr, NOT_ARGUMENTS))
			grant_paths(g, v->items[i], env, known);
	value_ascend();
}

void
python_reach_grant(struct python_tree *tree, const char *kind, const char *name, const char *env,
    const struct value *arguments, struct value *known)
{
	struct value *reach = python_reach(tree, kind, name);
	const struct value *urls = dict_get(reach, "urls");

	tree->is_used = true;
	if (!tree->grants->sealed)
		dict_set_bool(reach, "is_granted", true);
	tree->grants->serves_python = true;
	if (arguments != NULL && value_truthy(dict_get(reach, "takes_paths")))
		grant_paths(tree->grants, arguments, env, known);
	/* A function that is not told of the environment looks in base. */
	for (size_t i = 0; i < urls->len; i++) {
		grant_urls(tree->grants, urls->items[i], env, false, known);
		grant_urls(tree->grants, urls->items[i], "base", false, known);
	}
}

struct value *
python_reach_granted_words(const struct python_tree *tree, struct arena *ar)
{
	struct value *words = container_new(ar, VALUE_SET);

	for (size_t i = 0; i < tree->sources->len; i++)
		if (str_starts(tree->sources->keys[i]->str, "_grains/"))
			add_matches(ar, words, tree->sources->items[i]->str, WORD);
	for (size_t i = 0; i < tree->reached->len; i++) {
		const struct value *reach = tree->reached->items[i];

		if (dict_get(reach, "is_granted") != NULL) {
			add_all(words, dict_get(reach, "words"));
			add_all(words, dict_get(reach, "functions"));
		}
	}
	return words;
}
