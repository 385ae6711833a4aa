/* Which commits a remote of the external pillar git serves, and as which environments. */

#include <string.h>

#include "base/err.h"
#include "base/str.h"
#include "data/container.h"
#include "data/value.h"
#include "sls/files/roots.h"
#include "sls/git/checkout.h"
#include "sls/git/program.h"
#include "sls/git/remote.h"
#include "sls/git/trees.h"

static bool
follows_host(const struct git_remote *r)
{
	return value_is_text(dict_get(r->settings, "branch"), ROOTS_ANY_ENV);
}

/* NULL if each environment has its own. */
static const char *
only_ref(const struct git_remote *r)
{
	return dict_text(r->settings, follows_host(r) ? "all_saltenvs" : "branch");
}

void
git_pillar_need(struct arena *ar, const struct git_remote *r)
{
	git_remote_need(ar, r, only_ref(r));
	if (only_ref(r) == NULL)
		git_remote_need(ar, r, dict_text(r->settings, "base"));
	if (dict_text(r->settings, "fallback") != NULL && r->repository->follows_refs)
		git_remote_need(ar, r, dict_text(r->settings, "fallback"));
}

static const char *
fixed_environment(const struct git_remote *r)
{
	const char *branch = dict_text(r->settings, "branch");

	if (dict_text(r->settings, "env") != NULL)
		return dict_text(r->settings, "env");
	return git_is_commit(branch) || value_is_text(dict_get(r->settings, "base"), branch) ?
	    "base" :
	    branch;
}

/* A dict from environments to refs. */
static struct value *
wanted_refs(struct arena *ar, const struct git_remote *r)
{
	struct value *refs = dict_new(ar);

	if (only_ref(r) != NULL) {
		dict_set_text(
		    refs, follows_host(r) ? ROOTS_ANY_ENV : fixed_environment(r), only_ref(r));
		return refs;
	}
	const struct value *names = git_remote_names(ar, r);
	struct value *base = dict_get(r->settings, "base");

	for (size_t i = 0; i < names->len; i++)
		if (!git_is_commit(names->items[i]->str.ptr))
			dict_put(refs, names->items[i], names->items[i]);
	dict_take(refs, "base");
	if (git_remote_find(ar, r, base->str.ptr) != NULL)
		dict_set(refs, "base", base);
	if (dict_get(r->settings, "fallback") != NULL)
		dict_set(refs, ROOTS_ANY_ENV, dict_get(r->settings, "fallback"));
	return refs;
}

static const char *
check_out(struct git_cache *c, const struct git_remote *r, const char *ref, struct err *e)
{
	const char *fallback = dict_text(r->settings, "fallback");
	struct git_view view = { git_remote_find(c->arena, r, ref), dict_text(r->settings, "root"),
		dict_text(r->settings, "mountpoint") };

	if (view.commit == NULL && fallback != NULL)
		view.commit = git_remote_find(c->arena, r, fallback);
	if (view.commit == NULL)
		return err_null(e, "%s has no branch, tag or commit '%s'", r->label, ref);
	const char *folder =
	    git_checkout_remote(c, r->repository->git_dir, r->repository->address.url, view, e);

	return folder != NULL ? folder : err_null_wrap(e, "%s: '%s'", r->label, ref);
}

struct value *
git_pillar_check_out(struct git_cache *c, const struct git_remote *r, struct err *e)
{
	const struct value *refs = wanted_refs(c->arena, r);
	struct value *result = dict_new(c->arena);
	struct value *folders = dict_ensure(result, "folders", VALUE_DICT);

	if (!follows_host(r) &&
	    (dict_get(r->own, "base") != NULL || dict_get(r->own, "all_saltenvs") != NULL))
		return err_null(e,
		    "%s: base and all_saltenvs are only for the branch " ROOTS_ANY_ENV, r->label);
	for (size_t i = 0; i < refs->len; i++) {
		const char *folder = check_out(c, r, refs->items[i]->str.ptr, e);

		if (folder == NULL)
			return NULL;
		dict_set_text(folders, refs->keys[i]->str.ptr, folder);
	}
	dict_set_text(result, "repository", r->repository->address.url);
	dict_set(result, "root", dict_get(r->settings, "root"));
	dict_set_bool(result, "mounted", !value_is_text(dict_get(r->settings, "mountpoint"), "."));
	dict_set_bool(result, "follows", follows_host(r));
	if (only_ref(r) == NULL && dict_get(r->settings, "env") != NULL)
		dict_set(result, "env", dict_get(r->settings, "env"));
	return result;
}
