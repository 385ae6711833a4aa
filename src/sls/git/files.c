/* Which environments a remote of gitfs_remotes has, and which commit serves each. */

#include <string.h>

#include "base/err.h"
#include "base/log.h"
#include "base/regex.h"
#include "base/str.h"
#include "data/container.h"
#include "data/show.h"
#include "data/value.h"
#include "sls/files/roots.h"
#include "sls/git/checkout.h"
#include "sls/git/program.h"
#include "sls/git/remote.h"
#include "sls/git/trees.h"

/* As in Salt, each is a glob or a regular expression, and need not be valid as both. */
static bool
matches_any(struct arena *ar, const struct value *patterns, const char *env)
{
	struct err ignored;

	for (size_t i = 0; patterns != NULL && i < patterns->len; i++) {
		const char *pattern = value_show_text(ar, patterns->items[i]);

		if (str_glob(pattern, env) ||
		    regex_test(ar, str_of(str_printf(ar, "\\A(?:%s)\\Z", pattern)), 0, str_of(env),
			&ignored) > 0)
			return true;
	}
	return false;
}

static bool
is_exposed(struct arena *ar, const struct git_remote *r, const char *env)
{
	const struct value *whitelist = dict_get(r->settings, "saltenv_whitelist");

	return !matches_any(ar, dict_get(r->settings, "saltenv_blacklist"), env) &&
	    (!value_truthy(whitelist) || matches_any(ar, whitelist, env));
}

static const char *
mapped_ref(const struct git_remote *r, const char *env)
{
	if (strcmp(env, "base") != 0)
		return dict_text(dict_get(r->environments, env), "ref");
	const char *own = dict_text(dict_get(dict_get(r->own, "saltenv"), env), "ref");

	return own != NULL ? own : dict_text(r->settings, "base");
}

/*
 * Whether branches and tags are environments under their own names. Under a pin they are only on
 * request, since any new branch could bring a top file that applies whatever it likes.
 */
static bool
maps_by_name(const struct git_remote *r)
{
	const struct value *disabled = dict_get(r->settings, "disable_saltenv_mapping");
	const struct value *whitelist = dict_get(r->settings, "saltenv_whitelist");
	const char *everywhere = dict_text(r->settings, "all_saltenvs");

	if (value_truthy(disabled) || dict_get(r->own, "disable_saltenv_mapping") != NULL)
		return !value_truthy(disabled);
	if (!git_is_commit(everywhere != NULL ? everywhere : mapped_ref(r, "base")))
		return true;
	return whitelist != NULL && whitelist->len > (size_t)list_has_text(whitelist, "base");
}

/* NULL if the settings give it none. */
static const char *
ref_of(const struct git_remote *r, const char *env)
{
	if (dict_text(r->settings, "all_saltenvs") != NULL)
		return dict_text(r->settings, "all_saltenvs");
	if (mapped_ref(r, env) != NULL)
		return mapped_ref(r, env);
	return maps_by_name(r) ? env : NULL;
}

/* A set of the environments that have a ref in the settings. */
static struct value *
named_environments(struct arena *ar, const struct git_remote *r)
{
	struct value *names = container_new(ar, VALUE_SET);

	set_add(names, value_text(ar, "base"));
	for (size_t i = 0; i < r->environments->len; i++)
		if (dict_get(r->environments->items[i], "ref") != NULL)
			set_add(names, r->environments->keys[i]);
	return names;
}

void
git_files_need(struct arena *ar, const struct git_remote *r)
{
	const struct value *names = named_environments(ar, r);

	for (size_t i = 0; i < names->len; i++)
		if (is_exposed(ar, r, names->items[i]->str.ptr))
			git_remote_need(ar, r, ref_of(r, names->items[i]->str.ptr));
	if (dict_text(r->settings, "all_saltenvs") != NULL)
		git_remote_need(ar, r, dict_text(r->settings, "all_saltenvs"));
	if (dict_text(r->settings, "fallback") != NULL &&
	    (maps_by_name(r) || r->repository->follows_refs))
		git_remote_need(ar, r, dict_text(r->settings, "fallback"));
	if (maps_by_name(r))
		git_remote_need(ar, r, NULL);
}

void
git_files_list(struct arena *ar, const struct git_remote *r, struct value *environments)
{
	const struct value *named = named_environments(ar, r);
	struct value *others = git_remote_names(ar, r);

	for (size_t i = 0; i < named->len; i++) {
		const char *env = named->items[i]->str.ptr;

		if (is_exposed(ar, r, env) &&
		    (git_is_commit(mapped_ref(r, env)) ||
			git_remote_find(ar, r, mapped_ref(r, env)) != NULL))
			set_add(environments, named->items[i]);
		dict_take(others, mapped_ref(r, env));
	}
	for (size_t i = 0; maps_by_name(r) && i < others->len; i++)
		if (is_exposed(ar, r, others->items[i]->str.ptr))
			set_add(environments, others->items[i]);
}

/* A ref that the remote's own settings name must exist. A global one is for those that have it. */
static int
report_missing(const struct git_remote *r, const char *env, const char *ref, struct err *e)
{
	bool is_base = strcmp(env, "base") == 0;

	if (dict_get(r->own, "all_saltenvs") != NULL || (is_base && dict_get(r->own, "base")) ||
	    dict_get(dict_get(dict_get(r->own, "saltenv"), env), "ref") != NULL)
		return err_set(e, "%s has no branch, tag or commit '%s'", r->label, ref);
	if (is_base)
		log_warning("%s has no branch '%s', so it adds nothing to the environment base; "
			    "set its base",
		    r->label, ref);
	return 0;
}

static const char *
folder_setting(const struct git_remote *r, const char *env, const char *name)
{
	const char *own = dict_text(dict_get(r->environments, env), name);

	return own != NULL ? own : dict_text(r->settings, name);
}

struct git_view
git_files_view(const struct git_remote *r, const char *env)
{
	return (struct git_view){ .root = folder_setting(r, env, "root"),
		.mountpoint = folder_setting(r, env, "mountpoint") };
}

static int
check_out(struct git_cache *c, const struct git_remote *r, const char *env, struct value *folders,
    struct err *e)
{
	const char *ref = is_exposed(c->arena, r, env) ? ref_of(r, env) : NULL;
	const char *fallback = dict_text(r->settings, "fallback");
	struct git_view view = git_files_view(r, env);

	if (ref == NULL)
		return 0;
	if (strcmp(ref, ROOTS_ANY_ENV) != 0)
		view.commit = git_remote_find(c->arena, r, ref);
	if (view.commit == NULL && fallback != NULL)
		view.commit = git_remote_find(c->arena, r, fallback);
	if (view.commit == NULL)
		return report_missing(r, env, ref, e);
	const char *folder =
	    git_checkout_remote(c, r->repository->git_dir, r->repository->address.url, view, e);

	if (folder == NULL)
		return err_wrap(e, "%s: environment '%s'", r->label, env);
	dict_set_text(folders, env, folder);
	return 0;
}

struct value *
git_files_check_out(struct git_cache *c, const struct git_remote *r,
    const struct value *environments, struct err *e)
{
	struct value *folders = dict_new(c->arena);
	struct value *names = container_clone(c->arena, environments);

	dict_extend(names, named_environments(c->arena, r));
	for (size_t i = 0; i < names->len; i++)
		if (check_out(c, r, names->keys[i]->str.ptr, folders, e) < 0)
			return NULL;
	return folders;
}
