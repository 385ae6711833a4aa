#include <string.h>
#include <sys/stat.h>

#include "base/err.h"
#include "base/fs.h"
#include "base/macros.h"
#include "base/path.h"
#include "base/regex.h"
#include "base/spell.h"
#include "base/str.h"
#include "data/compare.h"
#include "data/container.h"
#include "data/show.h"
#include "data/value.h"
#include "sls/files/roots.h"

/* An environment of this name serves all others, and its directories may hold the name too. */
#define ANY_ENV "__env__"

/* The directories that a walk is inside of, so that a link back to one of them ends it. */
struct ancestor {
	const struct ancestor *parent;
	struct stat info;
};

struct roots
roots_of_files(struct arena *ar, const struct value *opts)
{
	return (struct roots){ "file_roots", dict_get(opts, "file_roots"),
		list_of(ar, dict_get(opts, "file_ignore_glob")),
		list_of(ar, dict_get(opts, "file_ignore_regex")) };
}

bool
roots_has_env(const struct roots *r, const char *env)
{
	if (dict_get(r->environments, env) != NULL)
		return true;
	return dict_get(r->environments, ANY_ENV) != NULL && strchr(env, '/') == NULL &&
	    *env != '.';
}

struct value *
roots_envs(struct arena *ar, const struct roots *r)
{
	struct value *names = list_new(ar);

	list_add_text(names, "base");
	for (size_t i = 0; i < r->environments->len; i++)
		if (!str_among(r->environments->keys[i]->str.ptr, "base " ANY_ENV))
			list_add(names, r->environments->keys[i]);
	return names;
}

struct value *
roots_dirs(struct arena *ar, const struct roots *r, const char *env)
{
	struct value *dirs = dict_get(r->environments, env);

	if (dirs != NULL)
		return dirs;
	const struct value *patterns =
	    roots_has_env(r, env) ? dict_get(r->environments, ANY_ENV) : NULL;
	dirs = list_new(ar);
	for (size_t i = 0; patterns != NULL && i < patterns->len; i++)
		list_add_text(dirs, str_replace(ar, patterns->items[i]->str, ANY_ENV, env));
	return dirs;
}

static const char *
find(struct arena *ar, const struct roots *r, const char *env, const char *path,
    bool (*suits)(const char *))
{
	const struct value *dirs = roots_dirs(ar, r, env);

	path = path_normalize(ar, path);
	for (size_t i = 0; i < dirs->len && !path_escapes(path); i++) {
		const char *place = path_join(ar, dirs->items[i]->str.ptr, path);

		if (suits(place))
			return place;
	}
	return NULL;
}

const char *
roots_find(struct arena *ar, const struct roots *r, const char *env, const char *path)
{
	return find(ar, r, env, path, fs_is_file);
}

const char *
roots_find_dir(struct arena *ar, const struct roots *r, const char *env, const char *path)
{
	return find(ar, r, env, path, fs_is_dir);
}

const char *
roots_find_sls(struct arena *ar, const struct roots *r, const char *env, const char *sls)
{
	static const char *const endings[] = { ".sls", "/init.sls" };
	const char *stem = str_replace(ar, str_of(sls), ".", "/");

	for (size_t i = 0; i < COUNT_OF(endings); i++) {
		const char *path = path_normalize(ar, str_printf(ar, "%s%s", stem, endings[i]));

		if (roots_find(ar, r, env, path) != NULL)
			return path;
	}
	return NULL;
}

static int
walk(struct arena *ar, struct value *found, const char *place, const char *path,
    const struct ancestor *parent, struct err *e)
{
	struct ancestor self = { .parent = parent };

	if (stat(place, &self.info) < 0 || !S_ISDIR(self.info.st_mode))
		return 0;
	for (; parent != NULL; parent = parent->parent)
		if (parent->info.st_dev == self.info.st_dev &&
		    parent->info.st_ino == self.info.st_ino)
			return 0;

	char **names = fs_list(ar, place, e);
	for (; names != NULL && *names != NULL; names++) {
		const char *child_place = path_join(ar, place, *names);
		const char *child_path = path_join(ar, path, *names);

		if (dict_get(found, child_path) == NULL)
			dict_set_text(found, child_path, child_place);
		if (walk(ar, found, child_place, child_path, &self, e) < 0)
			return -1;
	}
	return names != NULL ? 0 : -1;
}

/* Returns 1, 0 or -1. As in Salt, a path that is asked for by name is still found. */
static int
is_ignored(struct arena *ar, const struct roots *r, struct str path, struct err *e)
{
	int found = 0;

	for (size_t i = 0; r->ignored_globs != NULL && i < r->ignored_globs->len; i++)
		if (str_glob(value_show_text(ar, r->ignored_globs->items[i]), path.ptr))
			return 1;
	for (size_t i = 0; r->ignored_regexes != NULL && found == 0 && i < r->ignored_regexes->len;
	     i++)
		found = regex_test(ar, value_show(ar, r->ignored_regexes->items[i]), 0, path, e);
	return found;
}

struct value *
roots_list(struct arena *ar, const struct roots *r, const char *env, const char *dir, struct err *e)
{
	const struct value *dirs = roots_dirs(ar, r, env);
	struct value *found = dict_new(ar);
	struct value *sorted = dict_new(ar);

	dir = path_normalize(ar, dir);
	for (size_t i = 0; i < dirs->len && !path_escapes(dir); i++)
		if (walk(ar, found,
			path_join(ar, dirs->items[i]->str.ptr, strcmp(dir, ".") == 0 ? "" : dir),
			strcmp(dir, ".") == 0 ? "" : dir, NULL, e) < 0)
			return NULL;
	const struct value *paths = value_sorted_keys(ar, found);
	for (size_t i = 0; i < paths->len; i++) {
		int ignored = is_ignored(ar, r, paths->items[i]->str, e);

		if (ignored < 0)
			return NULL;
		if (ignored == 0)
			dict_put(sorted, paths->items[i], dict_find(found, paths->items[i]));
	}
	return sorted;
}

struct value *
roots_list_sls(struct arena *ar, const struct roots *r, const char *env, struct err *e)
{
	const struct value *files = roots_list(ar, r, env, ".", e);
	struct value *names = container_new(ar, VALUE_SET);

	if (files == NULL)
		return NULL;
	for (size_t i = 0; i < files->len; i++) {
		struct str path = files->keys[i]->str;

		if (!str_ends(path, ".sls") || !fs_is_file(files->items[i]->str.ptr))
			continue;
		path.len -= strlen(str_ends(path, "/init.sls") ? "/init.sls" : ".sls");
		set_add(names, value_text(ar, str_replace(ar, path, "/", ".")));
	}
	return value_sorted_keys(ar, names);
}

struct value *
roots_match_sls(
    struct arena *ar, const struct roots *r, const char *env, const char *pattern, struct err *e)
{
	struct value *matches = list_new(ar);
	const struct value *names =
	    str_is_glob(pattern) ? roots_list_sls(ar, r, env, e) : list_new(ar);

	if (names == NULL)
		return NULL;
	for (size_t i = 0; i < names->len; i++)
		if (str_glob(pattern, names->items[i]->str.ptr))
			list_add(matches, names->items[i]);
	if (matches->len == 0)
		list_add_text(matches, pattern);
	return matches;
}

void
roots_explain_missing_sls(
    struct arena *ar, const struct roots *r, const char *env, const char *sls, struct err *e)
{
	const struct value *names = roots_list_sls(ar, r, env, e);
	struct spelling spelling = spell_start(sls);

	if (!roots_has_env(r, env)) {
		err_format(e, "there is no SLS '%s', since %s has no environment '%s'", sls,
		    r->setting, env);
		return;
	}
	for (size_t i = 0; names != NULL && i < names->len; i++)
		spell_consider(&spelling, names->items[i]->str.ptr);
	if (str_ends(str_of(sls), ".sls"))
		spelling.best =
		    str_dup(ar, str_slice(str_of(sls), 0, strlen(sls) - strlen(".sls")));
	err_format(e, "there is no SLS '%s' in the environment '%s' (%s)", sls, env,
	    value_join(ar, roots_dirs(ar, r, env), ", ").ptr);
	spell_suggest(&spelling, e);
}

int
salt_url_parse(
    struct arena *ar, const char *url, const char *env, struct salt_url *out, struct err *e)
{
	struct str rest = str_of(url);
	struct str path;
	struct str query;

	if (!str_skip(&rest, "salt://"))
		return err_set(e, "%s is not a salt:// URL", url);
	str_skip(&rest, "|");
	while (str_skip(&rest, "/"))
		continue;
	out->env = env;
	if (str_cut(rest, "?saltenv=", &path, &query)) {
		str_cut(query, "&", &query, &rest);
		out->env = str_dup(ar, query);
	}
	out->path = path_normalize(ar, str_dup(ar, path));
	return path_escapes(out->path) ? err_set(e, "%s leads out of the file roots", url) : 0;
}
