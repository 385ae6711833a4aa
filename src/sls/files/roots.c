#include <string.h>
#include <sys/stat.h>

#include "base/err.h"
#include "base/fs.h"
#include "base/macros.h"
#include "base/path.h"
#include "base/str.h"
#include "data/container.h"
#include "data/value.h"
#include "sls/files/roots.h"
#include "sls/files/seen.h"

#define LFS_START "version https://git-lfs.github.com/spec/v1"
#define LFS_SIZE_MAX 1024

struct roots
roots_of_files(struct arena *ar, const struct value *opts)
{
	return (struct roots){ .setting = "file_roots",
		.environments = dict_get(opts, "file_roots"),
		.ignored_globs = list_of(ar, dict_get(opts, "file_ignore_glob")),
		.ignored_regexes = list_of(ar, dict_get(opts, "file_ignore_regex")) };
}

void
roots_remember(struct roots *r)
{
	if (r->seen == NULL)
		r->seen = seen_new();
}

void
roots_forget(struct roots *r)
{
	seen_free(r->seen);
	r->seen = NULL;
}

bool
roots_has_env(const struct roots *r, const char *env)
{
	if (dict_get(r->environments, env) != NULL)
		return true;
	return dict_get(r->environments, ROOTS_ANY_ENV) != NULL && strchr(env, '/') == NULL &&
	    *env != '.';
}

int
roots_check_env(const struct roots *r, const char *env, struct err *e)
{
	if (roots_has_env(r, env) || strcmp(env, "base") == 0)
		return 0;
	return err_set(e, "%s has no environment '%s'", r->setting, env);
}

struct value *
roots_envs(struct arena *ar, const struct roots *r)
{
	struct value *names = list_new(ar);

	list_add_text(names, "base");
	for (size_t i = 0; i < r->environments->len; i++)
		if (!str_among(r->environments->keys[i]->str.ptr, "base " ROOTS_ANY_ENV))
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
	    roots_has_env(r, env) ? dict_get(r->environments, ROOTS_ANY_ENV) : NULL;
	dirs = list_new(ar);
	for (size_t i = 0; patterns != NULL && i < patterns->len; i++)
		list_add_text(dirs, str_replace(ar, patterns->items[i]->str, ROOTS_ANY_ENV, env));
	return dirs;
}

/* Returns an `enum roots_kind`, 0 for anything else or nothing, or -1. */
static int
kind_of(struct seen *seen, const char *file, struct err *e)
{
	struct stat info;
	int found = seen_probe(seen, file, &info, e);

	if (found <= 0)
		return found;
	return (S_ISREG(info.st_mode) ? ROOTS_FILE : 0) | (S_ISDIR(info.st_mode) ? ROOTS_DIR : 0);
}

static bool
may_be(struct seen *seen, const char *file, unsigned kinds)
{
	struct err reported_on_reading;
	int kind = kind_of(seen, file, &reported_on_reading);

	return kind < 0 || ((unsigned)kind & kinds) != 0;
}

bool
roots_may_be(const char *file, unsigned kinds)
{
	return may_be(NULL, file, kinds);
}

static const char *
find(struct arena *ar, const struct roots *r, const char *env, const char *path, unsigned kinds)
{
	const struct value *dirs = roots_dirs(ar, r, env);

	path = path_normalize(ar, path);
	for (size_t i = 0; i < dirs->len && !path_escapes(path); i++) {
		const char *file = path_join(ar, dirs->items[i]->str.ptr, path);

		if (r->looked_at != NULL)
			list_add_text(r->looked_at, file);
		if (may_be(r->seen, file, kinds))
			return file;
	}
	return NULL;
}

const char *
roots_find(struct arena *ar, const struct roots *r, const char *env, const char *path)
{
	return find(ar, r, env, path, ROOTS_FILE);
}

const char *
roots_find_dir(struct arena *ar, const struct roots *r, const char *env, const char *path)
{
	return find(ar, r, env, path, ROOTS_DIR);
}

int
roots_exists(struct arena *ar, const struct roots *r, const char *env, const char *path,
    unsigned kinds, struct err *e)
{
	const char *file = find(ar, r, env, path, kinds);
	int kind = file != NULL ? kind_of(r->seen, file, e) : 0;

	return kind < 0 ? -1 : ((unsigned)kind & kinds) != 0;
}

const char *
roots_relative(struct arena *ar, const struct roots *r, const char *env, const char *file)
{
	struct value *envs = roots_envs(ar, r);

	container_replace(envs, 0, value_text(ar, env));
	list_add_text(envs, "base");
	for (size_t i = 0; i < envs->len; i++) {
		const struct value *dirs = roots_dirs(ar, r, envs->items[i]->str.ptr);

		for (size_t k = 0; k < dirs->len; k++) {
			const char *dir = fs_absolute(ar, dirs->items[k]->str.ptr);

			if (path_within(file, dir))
				return file + strlen(dir) + strspn(file + strlen(dir), "/");
		}
	}
	return NULL;
}

static int
refuse_lfs_pointer(const char *file, struct str text, struct err *e)
{
	if (text.len > LFS_SIZE_MAX || !str_starts(text, LFS_START) ||
	    str_find(text, STR("\noid ")) == STR_NOT_FOUND)
		return 0;
	return err_set(e,
	    "%s is only a pointer into Git LFS; serve it from file_roots, out of a clone in which "
	    "\"git lfs pull\" has run",
	    file);
}

int
roots_check_contents(const char *file, const struct stat *info, struct err *e)
{
	char room[LFS_SIZE_MAX];

	if (!S_ISREG(info->st_mode) || info->st_size > LFS_SIZE_MAX)
		return 0;
	return refuse_lfs_pointer(file, fs_read_start(file, room, sizeof(room)), e);
}

int
roots_check_file(const char *file, struct stat *info, struct err *e)
{
	int found = fs_probe(file, info, e);

	return found > 0 && roots_check_contents(file, info, e) < 0 ? -1 : found;
}

int
roots_read(struct arena *ar, const char *file, struct str *contents, struct err *e)
{
	struct stat info;

	if (fs_read(ar, file, contents, e) == 0)
		return refuse_lfs_pointer(file, *contents, e);
	/* It has the better message for a link that leads nowhere. */
	fs_probe(file, &info, e);
	return -1;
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
