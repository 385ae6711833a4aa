#include <string.h>

#include "base/err.h"
#include "base/fs.h"
#include "base/log.h"
#include "base/path.h"
#include "base/str.h"
#include "base/words.h"
#include "data/container.h"
#include "data/value.h"
#include "sls/files/roots.h"
#include "sls/git/cache.h"
#include "sls/git/checkout.h"
#include "sls/git/local.h"
#include "sls/git/program.h"

#define ROOT_SETTINGS WORDS("file_roots", "pillar_roots")

/* As fs_real(), but also for a path whose end does not exist. */
static const char *
real_path(struct arena *ar, const char *path)
{
	return fs_exists(path) || strchr(path + 1, '/') == NULL ?
	    fs_real(ar, path) :
	    path_join(ar, real_path(ar, path_dirname(ar, path)), path_basename(path));
}

/* NULL if there is none. Git is not asked, so that a tree without it needs no git. */
static const char *
work_tree_of(struct arena *ar, const char *real)
{
	for (; strcmp(real, "/") != 0; real = path_dirname(ar, real))
		if (fs_exists(path_join(ar, real, ".git")))
			return real;
	return NULL;
}

static void
add_version(struct arena *ar, struct value *versions, const char *repository, const char *commit,
    bool dirty)
{
	struct value *version = dict_new(ar);

	dict_set_text(version, "repository", repository);
	dict_set_text(version, "commit", commit);
	dict_set_bool(version, "dirty", dirty);
	if (list_find(versions, version) == CONTAINER_NOT_FOUND)
		list_add(versions, version);
}

static void
add_work_tree(
    struct arena *ar, struct value *versions, const char *work_tree, const struct value *roots)
{
	struct git_program g = git_in_work_tree(ar, work_tree);
	struct words args = words_new(ar);
	const char *commit = "";
	bool dirty = false;
	struct str line;
	struct err e;

	words_extend(&args,
	    WORDS("status", "--porcelain=v2", "--branch", "--no-ahead-behind",
		"--untracked-files=normal", "--"));
	for (size_t i = 0; i < roots->len; i++)
		words_add(&args, roots->items[i]->str.ptr);
	const char *status = git_output(&g, args.items, &e);

	if (status == NULL) {
		log_info("the commit of %s is not known: %s", work_tree, e.text);
		return;
	}
	for (struct str rest = str_of(status); str_next_line(&rest, &line);) {
		dirty |= !str_starts(line, "#");
		if (str_skip(&line, "# branch.oid "))
			commit = str_dup(ar, line);
	}
	if (git_is_commit(commit))
		add_version(ar, versions, work_tree, commit, dirty);
}

struct survey {
	struct arena *arena;
	const char *cache_dir;
	struct value *versions;
	struct value *work_trees; /* each with the list of its roots */
};

static void
survey_roots(const struct survey *s, const struct value *roots, bool with_remotes)
{
	struct arena *ar = s->arena;
	struct git_origin origin;

	for (size_t i = 0; roots != NULL && i < roots->len; i++) {
		const char *root = roots->items[i]->str.ptr;

		if (git_checkout_origin(ar, s->cache_dir, root, &origin)) {
			if (with_remotes || origin.below != NULL)
				add_version(
				    ar, s->versions, origin.repository, origin.commit, false);
			continue;
		}
		const char *work_tree = work_tree_of(ar, root = real_path(ar, root));

		if (work_tree != NULL)
			list_add_text(dict_ensure(s->work_trees, work_tree, VALUE_LIST), root);
	}
}

static void
survey_git_pillar(const struct survey *s, const struct value *checkouts, const char *env)
{
	for (size_t i = 0; checkouts != NULL && i < checkouts->len; i++) {
		const struct value *folders = dict_get(checkouts->items[i], "folders");
		struct value *folder = dict_get(folders, env);

		if (value_truthy(dict_get(checkouts->items[i], "follows")))
			folders = list_of(
			    s->arena, folder != NULL ? folder : dict_get(folders, ROOTS_ANY_ENV));
		survey_roots(s, folders, true);
	}
}

struct value *
git_versions(struct arena *ar, const char *cache_dir, const struct value *opts, const char *env)
{
	struct survey s = { ar, cache_dir, list_new(ar), dict_new(ar) };
	const struct value *externals = list_of(ar, dict_get(opts, "ext_pillar"));

	for (const char *const *name = ROOT_SETTINGS; *name != NULL; name++) {
		const struct value *envs = dict_get(opts, *name);

		for (size_t i = 0; envs != NULL && i < envs->len; i++)
			survey_roots(&s, envs->items[i], value_is_text(envs->keys[i], env));
	}
	for (size_t i = 0; i < externals->len; i++)
		survey_git_pillar(
		    &s, dict_get(dict_get(externals->items[i], "git"), "checkouts"), env);
	for (size_t i = 0; i < s.work_trees->len; i++)
		add_work_tree(
		    ar, s.versions, s.work_trees->keys[i]->str.ptr, s.work_trees->items[i]);
	return s.versions;
}

struct rewind {
	struct arena *arena;
	struct err *err;
	const char *cache_dir;
	const char *revision;
	struct git_cache cache;
	struct value *checkouts; /* by work tree */
};

/* A submodule is at the commit that the project around it had for it. */
static const char *
outermost(const struct rewind *r, const char *work_tree)
{
	struct git_program g = git_in_work_tree(r->arena, work_tree);
	const char *outer =
	    git_output(&g, WORDS("rev-parse", "--show-superproject-working-tree"), r->err);

	if (outer == NULL)
		return err_null_wrap(r->err, "%s", work_tree);
	return *outer == '\0' ? work_tree : outermost(r, outer);
}

/* Whether the repository knows a path, now or at the commit. Returns 1, 0 or -1. */
static int
is_tracked(const struct git_program *g, const char *commit, const char *path, struct err *e)
{
	const char *files = git_output(
	    g, WORDS("ls-files", str_printf(g->arena, "--with-tree=%s", commit), "--", path), e);

	return files == NULL ? -1 : *files != '\0';
}

static const char *
without_history(const struct rewind *r, const char *root)
{
	if (strstr(root, ROOTS_ANY_ENV) != NULL)
		return err_null(r->err, "%s is not in one repository for all environments", root);
	if (fs_exists(root))
		log_warning("%s is not kept in git, so it is used as it is now", root);
	return root;
}

static const char *
rewind_root(struct rewind *r, const char *root)
{
	struct arena *ar = r->arena;
	struct git_origin origin;

	if (git_checkout_origin(ar, r->cache_dir, root, &origin)) {
		if (origin.below == NULL)
			return root;
		root = str_printf(ar, "%s%s", origin.repository, origin.below);
	}
	const char *real = real_path(ar, root);
	const char *own = work_tree_of(ar, real);

	if (own == NULL)
		return without_history(r, root);
	const char *work_tree = outermost(r, own);

	if (work_tree == NULL)
		return NULL;
	struct git_program g = git_in_work_tree(ar, work_tree);
	const char *commit = git_find_commit(&g, r->revision, r->err);

	if (commit == NULL)
		return err_null_wrap(r->err, "%s has no commit '%s'", work_tree, r->revision);
	/* An ignored pillar would otherwise become an empty one. */
	int tracked =
	    own == work_tree && fs_exists(real) ? is_tracked(&g, commit, real, r->err) : 1;

	if (tracked <= 0)
		return tracked < 0 ? NULL : without_history(r, root);
	const char *checkout = git_checkout_local(&r->cache, work_tree, commit, r->err);

	if (checkout == NULL)
		return NULL;
	dict_set_text(r->checkouts, work_tree, checkout);
	return str_printf(ar, "%s%s", checkout, real + strlen(work_tree));
}

static int
rewind_roots(struct rewind *r, struct value *roots)
{
	for (size_t i = 0; i < roots->len; i++) {
		const char *root = rewind_root(r, roots->items[i]->str.ptr);

		if (root == NULL)
			return -1;
		container_replace(roots, i, value_text(r->arena, root));
	}
	return 0;
}

struct value *
git_opts_at_revision(struct arena *ar, const char *cache_dir, const struct value *opts,
    const char *revision, struct err *e)
{
	struct rewind r = { ar, e, cache_dir, revision, .checkouts = dict_new(ar) };
	struct value *earlier = container_clone(ar, opts);

	if (git_cache_open(ar, cache_dir, &r.cache, e) < 0)
		return NULL;
	for (const char *const *name = ROOT_SETTINGS; *name != NULL; name++) {
		struct value *envs = value_copy(ar, dict_get(opts, *name));

		for (size_t i = 0; i < envs->len; i++)
			if (rewind_roots(&r, envs->items[i]) < 0)
				return NULL;
		dict_set(earlier, *name, envs);
	}
	if (r.checkouts->len == 0)
		return err_null(e, "none of the file roots and pillar roots is kept in git");
	if (git_cache_publish(&r.cache, e) < 0)
		return NULL;
	git_cache_sweep(&r.cache);
	return earlier;
}
