#include <string.h>

#include "base/err.h"
#include "base/fs.h"
#include "base/log.h"
#include "base/str.h"
#include "data/container.h"
#include "data/value.h"
#include "sls/files/roots.h"
#include "sls/git/cache.h"
#include "sls/git/checkout.h"
#include "sls/git/remote.h"
#include "sls/git/repository.h"
#include "sls/git/trees.h"

/* An item of ext_pillar that names git. */
struct pillar_entry {
	struct pillar_entry *next;
	struct value *item;
	struct git_remote *remotes;
};

static int
read_pillars(struct git_remotes *all, struct value *opts, struct pillar_entry **next, struct err *e)
{
	struct arena *ar = all->arena;
	const struct value *items = list_of(ar, dict_get(opts, "ext_pillar"));

	for (size_t i = 0; i < items->len; i++) {
		if (dict_get(items->items[i], "git") == NULL)
			continue;
		*next = ARENA_NEW(ar, struct pillar_entry);
		(*next)->item = items->items[i];
		if (git_remotes_read(all, GIT_FOR_PILLAR, dict_get(items->items[i], "git"),
			&(*next)->remotes, e) < 0)
			return -1;
		for (const struct git_remote *r = (*next)->remotes; r != NULL; r = r->next)
			git_pillar_need(ar, r);
		next = &(*next)->next;
	}
	return 0;
}

/* So that pillarenv may name an environment that only git has. */
static void
declare_environments(struct value *pillar_roots, const struct value *folders)
{
	for (size_t i = 0; dict_get(pillar_roots, ROOTS_ANY_ENV) == NULL && i < folders->len; i++)
		dict_ensure(pillar_roots, folders->keys[i]->str.ptr, VALUE_LIST);
}

/* `pillars` gains each remote's checkouts. */
static int
add_pillar(struct git_trees *t, const struct pillar_entry *entry, struct value *opts,
    struct value *pillars, struct err *e)
{
	struct value *resolved = dict_new(t->arena);
	struct value *checkouts = dict_ensure(resolved, "checkouts", VALUE_LIST);

	for (const struct git_remote *r = entry->remotes; r != NULL; r = r->next) {
		struct value *checkout = git_pillar_check_out(&t->cache, r, e);

		if (checkout == NULL)
			return -1;
		list_add(checkouts, checkout);
		declare_environments(dict_get(opts, "pillar_roots"), dict_get(checkout, "folders"));
	}
	dict_set_bool(
	    resolved, "includes", value_truthy(dict_get(t->sdb.settings, "git_pillar_includes")));
	dict_set(entry->item, "git", resolved);
	list_extend(pillars, checkouts);
	return 0;
}

static const char *
commit_of(const struct git_trees *t, const char *folder)
{
	struct git_origin origin;

	return git_checkout_origin(t->arena, t->cache_dir, folder, &origin) ? origin.commit : "";
}

static bool
shares_commit(const struct git_trees *t, const struct value *pillar, const char *folder)
{
	const struct value *folders = dict_get(pillar, "folders");

	for (size_t i = 0; i < folders->len; i++)
		if (strcmp(commit_of(t, folders->items[i]->str.ptr), commit_of(t, folder)) == 0)
			return true;
	return false;
}

/*
 * One repository often holds both, with the pillar in a folder or on branches of its own. Any
 * branch or tag may then be one of the pillar's, unless the settings name it for the states.
 */
static void
note_pillar_paths(struct git_trees *t, const struct value *pillars, const struct git_remote *r,
    const char *env, const char *folder)
{
	struct git_view view = git_files_view(r, env);
	bool is_named = strcmp(env, "base") == 0 || dict_get(r->environments, env) != NULL;

	for (size_t i = 0; i < pillars->len; i++) {
		const struct value *pillar = pillars->items[i];
		const char *root = dict_text(pillar, "root");

		if (!value_is_text(dict_get(pillar, "repository"), r->repository->address.url))
			continue;
		if (strcmp(root, view.root) != 0)
			list_add_text(
			    t->pillar_paths, git_checkout_place(t->arena, folder, view, root));
		else if (!is_named || shares_commit(t, pillar, folder))
			set_add(t->all_pillar, value_text(t->arena, folder));
	}
}

/* Returns the remotes' folders, as a list for each environment. */
static struct value *
check_out_files(struct git_trees *t, const struct git_remote *remotes, const struct value *local,
    const struct value *pillars, struct err *e)
{
	struct arena *ar = t->arena;
	struct value *environments = container_new(ar, VALUE_SET);
	struct value *added = dict_new(ar);

	for (size_t i = 0; i < local->len; i++)
		set_add(environments, local->keys[i]);
	for (const struct git_remote *r = remotes; r != NULL; r = r->next)
		git_files_list(ar, r, environments);
	for (const struct git_remote *r = remotes; r != NULL; r = r->next) {
		const struct value *folders = git_files_check_out(&t->cache, r, environments, e);

		if (folders == NULL || git_cache_publish(&t->cache, e) < 0)
			return NULL;
		if (dict_get(folders, "base") != NULL && !fs_is_dir(dict_text(folders, "base")))
			log_warning(
			    "%s has no folder '%s', so it adds nothing to the environment base",
			    r->label, git_files_view(r, "base").root);
		for (size_t i = 0; i < folders->len; i++) {
			const char *env = folders->keys[i]->str.ptr;

			list_add(dict_ensure(added, env, VALUE_LIST), folders->items[i]);
			set_add(t->served, folders->items[i]);
			note_pillar_paths(t, pillars, r, env, folders->items[i]->str.ptr);
		}
	}
	return added;
}

static void
join_roots(const struct git_trees *t, struct value *opts, const struct value *added)
{
	struct arena *ar = t->arena;
	struct roots local = roots_of_files(ar, opts);
	struct value *joined = container_clone(ar, local.environments);

	for (size_t i = 0; i < added->len; i++) {
		const struct value *own = roots_dirs(ar, &local, added->keys[i]->str.ptr);
		struct value *dirs = container_clone(ar, t->before_roots ? added->items[i] : own);

		list_extend(dirs, t->before_roots ? own : added->items[i]);
		dict_put(joined, added->keys[i], dirs);
	}
	dict_set(opts, "file_roots", joined);
}

int
git_trees_add(struct git_trees *t, struct value *opts, struct err *e)
{
	struct arena *ar = t->arena;
	struct git_remotes all = { ar, &t->sdb, NULL };
	struct pillar_entry *entries = NULL;
	struct value *pillars = list_new(ar);
	struct git_remote *remotes;

	t->served = container_new(ar, VALUE_SET);
	t->pillar_paths = list_new(ar);
	t->all_pillar = container_new(ar, VALUE_SET);
	/* The entries are changed in place, and `opts` shares them with the settings. */
	if (dict_get(opts, "ext_pillar") != NULL)
		dict_set(opts, "ext_pillar", value_copy(ar, dict_get(opts, "ext_pillar")));
	if (git_remotes_read(&all, GIT_FOR_FILES, t->file_remotes, &remotes, e) < 0 ||
	    read_pillars(&all, opts, &entries, e) < 0)
		return -1;
	if (remotes == NULL && entries == NULL)
		return 0;
	for (const struct git_remote *r = remotes; r != NULL; r = r->next)
		git_files_need(ar, r);
	if (git_cache_open(ar, t->cache_dir, &t->cache, e) < 0 ||
	    git_fetch_all(&t->cache, all.repositories, t->limits, e) < 0)
		return -1;
	for (; entries != NULL; entries = entries->next)
		if (add_pillar(t, entries, opts, pillars, e) < 0)
			return -1;
	const struct value *added = git_cache_publish(&t->cache, e) == 0 ?
	    check_out_files(t, remotes, dict_get(opts, "file_roots"), pillars, e) :
	    NULL;

	if (added == NULL)
		return -1;
	join_roots(t, opts, added);
	git_cache_sweep(&t->cache);
	return 0;
}

void
git_trees_drop_pillars(const struct git_trees *t, struct value *opts)
{
	const struct value *roots = dict_get(opts, "file_roots");

	for (size_t i = 0; i < roots->len; i++)
		for (size_t k = roots->items[i]->len; k-- > 0;)
			if (dict_find(t->all_pillar, roots->items[i]->items[k]) != NULL)
				container_remove_at(roots->items[i], k);
}
