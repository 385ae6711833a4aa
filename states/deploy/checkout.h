/* The steps that git's states share. Those that change something need an open gate. */
#ifndef THINCTL_STATES_DEPLOY_CHECKOUT_H
#define THINCTL_STATES_DEPLOY_CHECKOUT_H

#include <stdbool.h>

#include "base/macros.h"
#include "data/value.h"
#include "states/deploy/git.h"
#include "thin/state.h"

struct checkout {
	struct state *state;
	struct git git;
	const char *given_url;
	const char *url; /* the same without a password */
	const char *target; /* the working tree; the name is that of Salt's argument */
	const char *remote;
};

/* `url` is NULL for a repository that has no remote. */
int checkout_open(struct state *, const struct git_access *, const char *url, const char *target,
    const char *remote, struct checkout *);
/* Whether `marker` exists in `target`, so that the directory looks like a repository. */
bool checkout_exists(const struct checkout *, const char *marker);
/* Makes git run in `target` from now on. Fails unless git accepts it as a repository. */
int checkout_enter(struct checkout *);

/* The full name of the commit that `rev` leads to, or NULL. */
const char *checkout_commit(const struct checkout *, const char *rev);
/* The branch that is checked out, or NULL if HEAD is detached. */
const char *checkout_branch(const struct checkout *);
/*
 * Whether tracked files have uncommitted changes: 1, 0 or -1. With `with_submodules`, a submodule
 * that is at another commit counts too.
 */
int checkout_is_dirty(const struct checkout *, bool with_submodules);
/*
 * Fails if going to the commit `wanted` would lose commits that only a detached HEAD leads to. The
 * error suggests `argument`. Call it before a fetch, which may take the remote's own commits off
 * their branches.
 */
int checkout_check_head_kept(const struct checkout *, const char *wanted, const char *argument);
/* For checkout and merge, which by default overwrite a file that is listed in .gitignore. */
const char *checkout_overwrite_option(bool force) NONNULL_RESULT;
/* The remote's HEAD, branches and tags, as git_parse_refs() gives them. */
struct value *checkout_remote_refs(const struct checkout *);
/* The same for those of the clone whose names start with `prefix`. */
struct value *checkout_local_refs(const struct checkout *, const char *prefix);
/* The commit that a tag among such refs leads to, or NULL. */
const char *checkout_tag_commit(const struct checkout *, const struct value *refs, const char *tag);
/* The remote's URL as the repository has it, or NULL, and whether that is the wanted one. */
const char *checkout_remote_url(const struct checkout *);
bool checkout_has_url(const struct checkout *);
/* Whether a submodule is missing, or at another commit than the checkout names. */
bool checkout_submodules_lag(const struct checkout *);
/* "URL => there", as `changes` has it. */
const char *checkout_describe(const struct checkout *, const char *there) NONNULL_RESULT;

/*
 * Fails if `target` holds something, unless `force` is set. `argument` is NULL, or the name that
 * the error gives for `force`. Returns whether `target` is a directory.
 */
int checkout_check_vacant(const struct checkout *, bool force, const char *argument);

/* Clones and enters the clone. */
int checkout_clone(struct checkout *, const char *const *options);
int checkout_set_url(const struct checkout *);
int checkout_update_submodules(const struct checkout *);
/* Any other git command that changes the repository. */
int checkout_change(const struct checkout *, const char *const *args);

#endif
