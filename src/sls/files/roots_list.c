/* Listings of the roots, and the SLS names that they give. */

#include <errno.h>
#include <string.h>
#include <sys/stat.h>

#include "base/err.h"
#include "base/fs.h"
#include "base/path.h"
#include "base/regex.h"
#include "base/spell.h"
#include "base/str.h"
#include "data/compare.h"
#include "data/container.h"
#include "data/name_index.h"
#include "data/show.h"
#include "data/value.h"
#include "sls/files/roots.h"
#include "sls/files/roots_list.h"

struct lister {
	struct arena *arena;
	struct err *err;
	const struct roots *roots;
	struct value *found;
	struct roots_limit *left;
};

/* The directories that a walk is inside of, so that a link back to one of them ends it. */
struct ancestor {
	const struct ancestor *parent;
	struct stat info;
};

bool
roots_is_editor_lock(const char *file)
{
	return str_starts(str_of(path_basename(file)), ".#") && !fs_exists(file);
}

/* Returns 1, 0 or -1. As in Salt, an ignored path is still found when it is asked for by name. */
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

/* An unreadable directory does no harm if the settings leave out all that is in it. */
static int
fail_unless_ignored(const struct lister *l, const char *path)
{
	struct str contents = str_of(str_printf(l->arena, "%s/*", path));

	return *path != '\0' && is_ignored(l->arena, l->roots, contents, l->err) > 0 ? 0 : -1;
}

static void
add_entry(const struct lister *l, const char *path, struct roots_entry entry)
{
	static const struct value_class entry_class = { .name = "entry" };

	if (roots_is_editor_lock(entry.file) || dict_get(l->found, path) != NULL)
		return;
	struct roots_entry *kept = ARENA_NEW(l->arena, struct roots_entry);

	*kept = entry;
	dict_set(l->found, path, value_object(l->arena, &entry_class, kept));
}

static int
walk(const struct lister *l, const char *dir, const char *path, const struct ancestor *self)
{
	for (const struct ancestor *above = self->parent; above != NULL; above = above->parent)
		if (above->info.st_dev == self->info.st_dev &&
		    above->info.st_ino == self->info.st_ino)
			return 0;

	char **names = fs_list(l->arena, dir, l->err);

	for (; names != NULL && *names != NULL; names++) {
		const char *file = path_join(l->arena, dir, *names);
		const char *child_path = path_join(l->arena, path, *names);
		struct ancestor child = { .parent = self };
		bool is_plain = lstat(file, &child.info) == 0 && !S_ISLNK(child.info.st_mode);
		bool resolves = is_plain || stat(file, &child.info) == 0;

		if (!resolves && errno != ENOENT && errno != ENOTDIR && errno != ELOOP) {
			err_format_sys(l->err, "cannot read %s", file);
			return fail_unless_ignored(l, path);
		}
		if (--l->left->entries < 0 || (l->left->bytes -= child.info.st_size) < 0)
			return err_set(l->err, "%s holds too much", dir);
		add_entry(l, child_path, (struct roots_entry){ file, is_plain, child.info });
		if (resolves && S_ISDIR(child.info.st_mode) &&
		    walk(l, file, child_path, &child) < 0)
			return -1;
	}
	return names != NULL ? 0 : fail_unless_ignored(l, path);
}

struct value *
roots_list_entries(struct arena *ar, const struct roots *r, const char *env, const char *dir,
    struct roots_limit limit, struct err *e)
{
	const struct value *dirs = roots_dirs(ar, r, env);
	struct value *found = dict_new(ar);
	struct value *sorted = dict_new(ar);
	struct lister lister = { ar, e, r, found, &limit };

	dir = path_normalize(ar, dir);
	dir = strcmp(dir, ".") == 0 ? "" : dir;
	for (size_t i = 0; i < dirs->len && !path_escapes(dir); i++) {
		const char *top = path_trim(ar, path_join(ar, dirs->items[i]->str.ptr, dir));
		struct ancestor self = { 0 };
		int exists = fs_probe(top, &self.info, e);

		if (exists < 0 ||
		    (exists && S_ISDIR(self.info.st_mode) && walk(&lister, top, dir, &self) < 0))
			return NULL;
	}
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
roots_list(struct arena *ar, const struct roots *r, const char *env, const char *dir, struct err *e)
{
	struct value *files = roots_list_entries(ar, r, env, dir, ROOTS_NO_LIMIT, e);

	for (size_t i = 0; files != NULL && i < files->len; i++) {
		const struct roots_entry *entry = files->items[i]->self;

		container_replace(files, i, value_text(ar, entry->file));
	}
	return files;
}

static struct value *
list_sls_below(
    struct arena *ar, const struct roots *r, const char *env, const char *dir, struct err *e)
{
	const struct value *files = roots_list(ar, r, env, dir, e);
	struct value *names = container_new(ar, VALUE_SET);

	if (files == NULL)
		return NULL;
	for (size_t i = 0; i < files->len; i++) {
		struct str path = files->keys[i]->str;

		if (!str_ends(path, ".sls") || !roots_may_be(files->items[i]->str.ptr, ROOTS_FILE))
			continue;
		path.len -= strlen(str_ends(path, "/init.sls") ? "/init.sls" : ".sls");
		set_add(names, value_text(ar, str_replace(ar, path, "/", ".")));
	}
	return value_sorted_keys(ar, names);
}

struct value *
roots_list_sls(struct arena *ar, const struct roots *r, const char *env, struct err *e)
{
	return list_sls_below(ar, r, env, ".", e);
}

/* The only directory that a glob can match in: "app/web" for "app.web.site*". */
static const char *
dir_of_glob(struct arena *ar, const char *pattern)
{
	struct str literal = { pattern, strcspn(pattern, "*?[") };

	return path_dirname(ar, str_replace(ar, literal, ".", "/"));
}

struct value *
roots_match_sls_again(struct arena *ar, const struct roots *r, const char *env, const char *pattern,
    struct value *listings, struct err *e)
{
	struct value *matches = list_new(ar);

	if (str_is_glob(pattern)) {
		const char *dir = dir_of_glob(ar, pattern);
		struct value *key = tuple_pair(ar, value_text(ar, env), value_text(ar, dir));
		struct value *names = dict_find(listings, key);

		if (names == NULL && (names = list_sls_below(ar, r, env, dir, e)) == NULL)
			return NULL;
		if (listings != NULL)
			dict_put(listings, key, names);
		matches = name_index_match(ar, names, pattern);
	}
	if (matches->len == 0)
		list_add_text(matches, pattern);
	return matches;
}

struct value *
roots_match_sls(
    struct arena *ar, const struct roots *r, const char *env, const char *pattern, struct err *e)
{
	return roots_match_sls_again(ar, r, env, pattern, NULL, e);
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
