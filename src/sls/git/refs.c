/* The branches, tags and commits of a remote. */

#include <string.h>
#include <strings.h>

#include "base/ascii.h"
#include "base/err.h"
#include "base/str.h"
#include "data/container.h"
#include "data/value.h"
#include "sls/files/roots.h"
#include "sls/git/program.h"
#include "sls/git/remote.h"
#include "sls/git/repository.h"

#define ABBREVIATION_MIN 7

static struct value *
ref_types(struct arena *ar, const struct git_remote *r)
{
	struct value *types = dict_get(r->settings, "ref_types");

	return types != NULL ? types : list_split(ar, value_text(ar, GIT_REF_TYPES), " ");
}

/* NULL for sha. */
static const char *
prefix_of(const struct value *type)
{
	if (value_is_text(type, "sha"))
		return NULL;
	return value_is_text(type, "branch") ? GIT_BRANCHES : GIT_TAGS;
}

void
git_remote_need(struct arena *ar, const struct git_remote *r, const char *ref)
{
	if (ref != NULL && git_is_commit(ref))
		set_add(r->repository->pins, value_text(ar, str_ascii_lower(ar, str_of(ref))));
	else
		r->repository->follows_refs = true;
}

static const char *
find_abbreviated(struct arena *ar, const struct git_repository *repository, const char *ref)
{
	struct git_program g = git_in_bare(ar, repository->git_dir);
	struct err ignored;

	if (strlen(ref) < ABBREVIATION_MIN || !str_only(str_of(ref), ASCII_HEX))
		return NULL;
	const char *commit = git_find_commit(&g, ref, &ignored);

	/* Git would also take a branch of that name, which ref_types may not allow. */
	return commit != NULL && strncasecmp(commit, ref, strlen(ref)) == 0 ? commit : NULL;
}

const char *
git_remote_find(struct arena *ar, const struct git_remote *r, const char *ref)
{
	const struct value *types = ref_types(ar, r);
	const struct value *commits = r->repository->commits;
	const char *commit = NULL;

	/* A branch that is named like a pinned commit must not take its place. */
	if (git_is_commit(ref))
		return dict_text(
		    commits, str_printf(ar, GIT_PINS "%s", str_ascii_lower(ar, str_of(ref))));
	for (size_t i = 0; commit == NULL && i < types->len; i++) {
		const char *prefix = prefix_of(types->items[i]);

		commit = prefix != NULL ? dict_text(commits, str_printf(ar, "%s%s", prefix, ref)) :
					  find_abbreviated(ar, r->repository, ref);
	}
	return commit;
}

struct value *
git_remote_names(struct arena *ar, const struct git_remote *r)
{
	const struct value *types = ref_types(ar, r);
	const struct value *commits = r->repository->commits;
	struct value *names = container_new(ar, VALUE_SET);

	for (size_t i = 0; i < commits->len; i++)
		for (size_t k = 0; k < types->len; k++) {
			struct str name = commits->keys[i]->str;
			const char *prefix = prefix_of(types->items[k]);

			/* That name would serve every environment that the roots do not list. */
			if (prefix != NULL && str_skip(&name, prefix) &&
			    !str_is(name, ROOTS_ANY_ENV))
				set_add(names, value_str(ar, name));
		}
	return names;
}
