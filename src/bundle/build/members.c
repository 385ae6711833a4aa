#include <string.h>
#include <sys/stat.h>

#include "base/arena.h"
#include "base/err.h"
#include "base/fs.h"
#include "base/log.h"
#include "base/path.h"
#include "base/regex.h"
#include "base/str.h"
#include "bundle/build/members.h"
#include "bundle/build/modes.h"
#include "bundle/build/packages.h"
#include "bundle/build/plan.h"
#include "bundle/build/sources.h"
#include "bundle/build/withheld.h"
#include "bundle/format/tree.h"
#include "data/container.h"
#include "data/show.h"
#include "data/value.h"
#include "sls/files/roots.h"

#define VERSION_CONTROL ".git .hg .svn"
#define PIPELINE_MAX 256

struct chooser {
	struct arena *arena;
	const struct bundle_plan *plan;
	struct value *withheld; /* real paths, of files and folders */
	struct value *git_withheld; /* the same for what gitfs serves, which is in the cache */
	struct value *members;
	struct value *packed; /* the set of full paths that went into `members` */
	struct value *left_out; /* by full path: whether --exclude is the reason */
	struct value *real_roots;
};

/* A pattern that matches a folder takes all that is in it. */
static bool
matches_any(struct arena *ar, const struct value *patterns, const char *path)
{
	for (; *path != '\0'; path = path_dirname(ar, path))
		for (size_t i = 0; patterns != NULL && i < patterns->len; i++)
			if (str_glob(path_normalize(ar, patterns->items[i]->str.ptr), path))
				return true;
	return false;
}

static bool
is_within_any(const struct value *dirs, const char *real)
{
	for (size_t i = 0; i < dirs->len; i++)
		if (path_within(real, dirs->items[i]->str.ptr))
			return true;
	return false;
}

static bool
is_from_git(const struct chooser *c, const char *root)
{
	return dict_get(c->plan->git.served, root) != NULL;
}

static bool
is_wanted(const struct chooser *c, const char *path, const char *file)
{
	const struct value *includes = dict_get(c->plan->options, "bundle_include");
	const char *root = str_dup(c->arena, (struct str){ file, strlen(file) - strlen(path) - 1 });
	struct str part;

	for (struct str rest = str_of(path); str_next_field(&rest, "/", &part);)
		if (str_among(str_dup(c->arena, part), VERSION_CONTROL))
			return false;
	if (is_from_git(c, root) ? is_within_any(c->git_withheld, fs_real(c->arena, file)) :
				   is_within_any(c->withheld, withheld_name_of(c->plan, file)))
		return false;
	return (includes == NULL || matches_any(c->arena, includes, path)) &&
	    !matches_any(c->arena, dict_get(c->plan->options, "bundle_exclude"), path);
}

static bool
can_be_packed(const struct chooser *c, const char *file)
{
	if (fs_is_file(file))
		return !withheld_by_contents(c->plan, file);
	if (!fs_is_dir(file))
		log_warning("%s leads to no file or folder, and is left out", file);
	return fs_is_dir(file);
}

/* The text of a link that leads to another packed file. NULL for any other, which is followed. */
static const char *
inner_link(struct arena *ar, const struct value *wanted, const char *path, const char *file)
{
	struct err ignored;
	const char *target = fs_read_link(ar, file, &ignored);
	const char *reached = target != NULL ?
	    dict_text(wanted, path_normalize(ar, path_join(ar, path_dirname(ar, path), target))) :
	    NULL;

	return reached != NULL && strcmp(fs_real(ar, reached), fs_real(ar, file)) == 0 ? target :
											 NULL;
}

static bool
lies_below_link(const struct chooser *c, const char *name)
{
	while (*(name = path_dirname(c->arena, name)) != '\0')
		if (dict_get(dict_get(c->members, name), "link") != NULL)
			return true;
	return false;
}

static void
warn_of_renderers(struct arena *ar, const char *file)
{
	char room[PIPELINE_MAX];
	struct str start =
	    str_ends(str_of(file), ".sls") ? fs_read_start(file, room, sizeof(room)) : STR("");
	struct err ignored;

	if (regex_test(ar, STR("\\A#!.*\\b(age|gpg|pass)\\b"), REGEX_BYTES, start, &ignored) > 0)
		log_warning(
		    "%s needs its renderer's keys where the bundle runs; only the pillar is "
		    "decrypted here",
		    file);
	if (regex_test(ar, STR("\\A#![^/\\n]*\\b(mako|py|pydsl|pyobjects)\\b"), REGEX_BYTES, start,
		&ignored) > 0)
		log_warning("%s needs Python 3 where the bundle runs", file);
}

static void
warn_of_outside(const struct chooser *c, const char *file)
{
	struct stat info;

	if (lstat(file, &info) == 0 && S_ISLNK(info.st_mode) &&
	    !is_within_any(c->real_roots, fs_real(c->arena, file)))
		log_warning("%s leads out of the file roots, so the bundle holds %s", file,
		    fs_real(c->arena, file));
}

static void
add_member(struct chooser *c, const char *name, const char *file, const char *link)
{
	if (link != NULL)
		dict_set_text(dict_ensure(c->members, name, VALUE_DICT), "link", link);
	else if (fs_is_file(file))
		dict_set_text(dict_ensure(c->members, name, VALUE_DICT), "file", file);
	else
		dict_set_text(c->members, name, file);
	warn_of_outside(c, file);
	warn_of_renderers(c->arena, file);
}

static int
add_environment(struct chooser *c, const struct roots *roots, const char *env, struct err *e)
{
	struct arena *ar = c->arena;
	const struct value *excludes = dict_get(c->plan->options, "bundle_exclude");
	const struct value *all = roots_list(ar, roots, env, ".", e);
	struct value *wanted = dict_new(ar);

	if (all == NULL)
		return -1;
	if (strchr(env, ':') != NULL || *env == '.')
		return err_set(e, "'%s' cannot be the name of an environment in a bundle", env);
	for (size_t i = 0; i < all->len; i++) {
		const char *path = all->keys[i]->str.ptr;
		const char *file = path_normalize(ar, all->items[i]->str.ptr);

		if (is_wanted(c, path, file) && can_be_packed(c, file)) {
			dict_set_text(wanted, path, file);
			set_add(c->packed, value_text(ar, file));
		} else {
			dict_set_bool(c->left_out, file, matches_any(ar, excludes, path));
		}
	}
	for (size_t i = 0; i < wanted->len; i++) {
		const char *path = wanted->keys[i]->str.ptr;
		const char *file = wanted->items[i]->str.ptr;
		const char *name = path_join(ar, tree_root_of(ar, env), path);

		if (!lies_below_link(c, name))
			add_member(c, name, file, inner_link(ar, wanted, path, file));
	}
	return 0;
}

static int
note_roots(struct chooser *c, const struct value *dirs, struct err *e)
{
	for (size_t i = 0; i < dirs->len; i++) {
		const char *root = dirs->items[i]->str.ptr;
		const char *name = withheld_name_of(c->plan, root);

		for (size_t k = 0; !is_from_git(c, root) && k < c->withheld->len; k++)
			if (path_within(name, c->withheld->items[k]->str.ptr))
				return err_set(e,
				    "the file root %s is within %s, which a bundle must not hold",
				    root, c->withheld->items[k]->str.ptr);
		list_add_text(c->real_roots, fs_real(c->arena, root));
	}
	return 0;
}

/* The files of ansible-core and of collections that the tree's Ansible modules import. */
static void
add_python(struct chooser *c, const struct value *used)
{
	for (size_t i = 0; i < used->len; i++) {
		dict_set(c->members, path_join(c->arena, TREE_PYTHON, used->keys[i]->str.ptr),
		    used->items[i]);
		set_add(c->packed,
		    value_text(c->arena, path_normalize(c->arena, used->items[i]->str.ptr)));
	}
}

static struct value *
collect_paths(const struct chooser *c, const char *key)
{
	const struct value *paths = bundle_plan_collect(c->plan, key);
	struct value *set = container_new(c->arena, VALUE_SET);

	for (size_t i = 0; i < paths->len; i++)
		set_add(
		    set, value_text(c->arena, path_normalize(c->arena, paths->items[i]->str.ptr)));
	return set;
}

static bool
lies_below(struct arena *ar, const struct value *dirs, const char *file)
{
	while (strchr(file + 1, '/') != NULL)
		if (dict_get(dirs, file = path_dirname(ar, file)) != NULL)
			return true;
	return false;
}

/*
 * A file that the states name must be packed. So must the contents of a directory that they copy,
 * except for what --exclude or the file_ignore settings leave out.
 */
static int
check_needed(const struct chooser *c, struct err *e)
{
	const struct value *needed = collect_paths(c, "needed");
	const struct value *sources = collect_paths(c, "sources");

	for (size_t i = 0; i < needed->len; i++) {
		const char *file = needed->items[i]->str.ptr;
		struct stat info;

		if (dict_get(c->packed, file) == NULL &&
		    (dict_get(c->left_out, file) != NULL || fs_is_file(file)))
			return err_set(
			    e, "the states need %s, which is left out of the bundle", file);
		if (dict_get(c->packed, file) != NULL && roots_check_file(file, &info, e) < 0)
			return -1;
	}
	for (size_t i = 0; i < c->left_out->len; i++) {
		const char *file = c->left_out->keys[i]->str.ptr;

		if (!c->left_out->items[i]->boolean && lies_below(c->arena, sources, file))
			return err_set(e,
			    "the states copy %s, which is left out of the bundle; --exclude it if "
			    "that is meant",
			    file);
	}
	return 0;
}

/* The compiler may not have got as far as these names, if an SLS file needs the host. */
static int
check_sls_names(const struct bundle_plan *plan, const struct roots *roots, struct err *e)
{
	struct arena *ar = plan->arena;
	const char *env =
	    dict_text(plan->opts, "saltenv") != NULL ? dict_text(plan->opts, "saltenv") : "base";

	for (size_t i = 0; i < plan->apply->len; i++) {
		const char *name = plan->apply->items[i]->str.ptr;

		if (!str_is_glob(name) && roots_find_sls(ar, roots, env, name) == NULL) {
			roots_explain_missing_sls(ar, roots, env, name, e);
			return -1;
		}
	}
	return 0;
}

struct value *
bundle_members(const struct bundle_plan *plan, const char *work, struct err *e)
{
	struct arena *ar = plan->arena;
	struct chooser c = { .arena = ar,
		.plan = plan,
		.withheld = withheld_paths(plan, work),
		.git_withheld = withheld_from_git(plan),
		.members = dict_new(ar),
		.packed = container_new(ar, VALUE_SET),
		.left_out = dict_new(ar),
		.real_roots = list_new(ar) };
	struct roots roots = roots_of_files(ar, plan->opts);
	const struct value *envs = roots_envs(ar, &roots);
	const char *packages = dict_text(plan->options, "packages");

	for (size_t i = 0; i < envs->len; i++)
		if (note_roots(&c, roots_dirs(ar, &roots, envs->items[i]->str.ptr), e) < 0)
			return NULL;
	for (size_t i = 0; i < envs->len; i++)
		if (add_environment(&c, &roots, envs->items[i]->str.ptr, e) < 0)
			return NULL;
	for (size_t i = 0; i < plan->hosts->len; i++)
		add_python(&c, dict_get(plan->hosts->items[i], "python"));
	if (check_sls_names(plan, &roots, e) < 0 || check_needed(&c, e) < 0 ||
	    bundle_set_modes(plan, c.members, e) < 0 ||
	    bundle_add_sources(plan, c.members, e) < 0 ||
	    (packages != NULL && bundle_add_packages(ar, packages, work, c.members, e) < 0))
		return NULL;
	return c.members;
}
