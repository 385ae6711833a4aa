#include <string.h>

#include "base/err.h"
#include "base/str.h"
#include "base/words.h"
#include "data/container.h"
#include "data/value.h"
#include "sls/git/program.h"
#include "sls/git/submodules.h"

/* As in git, each "../" takes a name off the outer URL, whose path may start at a colon. */
static const char *
resolve_url(struct arena *ar, const char *outer, const char *given)
{
	struct str rest = str_of(given);
	char *base = str_dup(ar, str_of(outer));
	char separator = '/';

	if (!str_starts(rest, "./") && !str_starts(rest, "../"))
		return given;
	if (str_ends(str_of(base), "/"))
		base[strlen(base) - 1] = '\0';
	for (;;) {
		char *end = strrchr(base, strchr(base, '/') != NULL ? '/' : ':');

		if (str_skip(&rest, "./"))
			continue;
		if (end == NULL || !str_skip(&rest, "../"))
			break;
		separator = *end;
		*end = '\0';
	}
	rest.len -= str_ends(rest, "/");
	return str_printf(ar, "%s%c%.*s", base, separator, STR_ARG(rest));
}

/* By a submodule's name, its settings in .gitmodules, which need not exist. */
static const struct value *
read_settings(const struct git_program *g, const char *commit)
{
	struct arena *ar = g->arena;
	struct value *modules = dict_new(ar);
	struct err ignored;
	const char *listed = git_output(g,
	    WORDS("config", "--blob", str_printf(ar, "%s:.gitmodules", commit), "--list"),
	    &ignored);
	struct str line;
	struct str key;

	for (struct str rest = str_of(listed != NULL ? listed : ""); str_next_line(&rest, &line);) {
		if (!str_skip(&line, "submodule.") || !str_cut(line, "=", &key, &line))
			continue;
		char *name = str_dup(ar, key);
		char *dot = strrchr(name, '.');

		if (dot == NULL)
			continue;
		*dot = '\0';
		dict_set_text(dict_ensure(modules, name, VALUE_DICT), dot + 1, str_dup(ar, line));
	}
	return modules;
}

struct value *
git_submodules(
    struct arena *ar, const char *git_dir, const char *url, const char *revision, struct err *e)
{
	struct git_program g = git_in_bare(ar, git_dir);
	const char *commit = git_find_commit(&g, revision, e);
	struct value *found = list_new(ar);

	if (commit == NULL)
		return err_null(e, "none of its branches and tags leads to '%s'", revision);
	const struct value *modules = read_settings(&g, commit);

	for (size_t i = 0; i < modules->len; i++) {
		const char *path = dict_text(modules->items[i], "path");
		const char *given = dict_text(modules->items[i], "url");
		struct value *module = dict_new(ar);
		struct str object;

		if (path == NULL || given == NULL ||
		    value_is_text(dict_get(modules->items[i], "update"), "none"))
			continue;
		const char *entry = git_output(&g, WORDS("ls-tree", commit, "--", path), e);

		if (entry == NULL)
			return NULL;
		struct str rest = str_of(entry);

		if (!str_skip(&rest, GIT_LINK_START) || !str_cut(rest, "\t", &object, &rest))
			continue;
		dict_set_text(module, "url", resolve_url(ar, url, given));
		dict_set(module, "commit", value_str(ar, object));
		list_add(found, module);
	}
	return found;
}
