/* git.cloned, git.detached and git.present. */

#include <string.h>
#include <strings.h>

#include "base/err.h"
#include "base/macros.h"
#include "base/path.h"
#include "base/str.h"
#include "base/url.h"
#include "base/words.h"
#include "data/args.h"
#include "data/container.h"
#include "data/value.h"
#include "states/deploy/checkout.h"
#include "states/deploy/contents.h"
#include "states/deploy/discard.h"
#include "states/deploy/family.h"
#include "states/deploy/git.h"
#include "thin/state.h"

struct cloned_args {
	const char *name;
	const char *target;
	const char *branch;
	struct git_access access;
};

struct detached_args {
	const char *name;
	const char *rev;
	const char *target;
	const char *remote;
	bool force_clone;
	bool force_checkout;
	bool fetch_remote;
	bool hard_reset;
	bool submodules;
	struct git_access access;
};

struct present_args {
	const char *name;
	bool force;
	bool bare;
	const char *template;
	const char *separate_git_dir;
	struct value *shared;
	struct git_access access;
};

static const struct arg_spec cloned_spec[] = {
	ARG(struct cloned_args, name, ARG_TEXT, "the remote's URL", .required = true,
	    .roles = ROLE_SERVER),
	ARG(struct cloned_args, target, ARG_PATH, "where the clone is", .required = true,
	    .roles = ROLE_MANAGED_PATH),
	ARG(struct cloned_args, branch, ARG_TEXT, "the branch to be on"),
	ARGS_FROM(struct cloned_args, access, git_user_spec),
	ARGS_FROM(struct cloned_args, access, git_credentials_spec),
	{ 0 },
};

static const struct arg_spec detached_spec[] = {
	ARG(struct detached_args, name, ARG_TEXT, "the remote's URL", .required = true,
	    .roles = ROLE_SERVER),
	ARG(struct detached_args, rev, ARG_TEXT, "a branch, tag or commit", .required = true),
	ARG(struct detached_args, target, ARG_PATH, "where the clone is", .required = true,
	    .roles = ROLE_MANAGED_PATH),
	ARG(struct detached_args, remote, ARG_TEXT, "the remote's name", .fallback = "origin"),
	ARGS_FROM(struct detached_args, access, git_user_spec),
	ARG(struct detached_args, force_clone, ARG_BOOL, "empty a target that is no repository"),
	ARG(struct detached_args, force_checkout, ARG_BOOL, "check out even if that loses changes"),
	ARG(struct detached_args, fetch_remote, ARG_BOOL, "False: use only what the clone has",
	    .fallback = "True"),
	ARG(struct detached_args, hard_reset, ARG_BOOL, "discard uncommitted changes"),
	ARG(struct detached_args, submodules, ARG_BOOL, "update the submodules too",
	    .roles = ROLE_NEEDS_NETWORK),
	ARGS_FROM(struct detached_args, access, git_credentials_spec),
	{ 0 },
};

static const struct arg_spec present_spec[] = {
	ARG(struct present_args, name, ARG_PATH, "where the repository is", .required = true,
	    .roles = ROLE_MANAGED_PATH),
	ARG(struct present_args, force, ARG_BOOL, "empty a directory that is no such repository"),
	ARG(struct present_args, bare, ARG_BOOL, "without a working tree", .fallback = "True"),
	ARG(struct present_args, template, ARG_TEXT, "git's template directory"),
	ARG(struct present_args, separate_git_dir, ARG_TEXT, "where git's own files go",
	    .roles = ROLE_MANAGED_PATH),
	ARG(struct present_args, shared, ARG_ANY, "who else may use it, as for git init --shared"),
	ARGS_FROM(struct present_args, access, git_user_spec),
	{ 0 },
};

static int
switch_branch(struct checkout *c, const char *branch)
{
	struct state *st = c->state;
	const char *current = checkout_branch(c);

	if (branch == NULL || (current != NULL && strcmp(current, branch) == 0))
		return state_ok(st, "%s is cloned already", c->target);
	bool known = checkout_commit(c, branch) != NULL;
	const char *tag = checkout_commit(c, str_printf(st->arena, "refs/tags/%s", branch));
	const char *head = checkout_commit(c, "HEAD");

	/* `git clone --branch` takes a tag too, and then leaves HEAD detached. */
	if (current == NULL && tag != NULL && head != NULL && strcmp(tag, head) == 0)
		return state_ok(st, "%s is cloned already", c->target);
	if (checkout_check_head_kept(c, branch, "force_checkout in git.latest") < 0)
		return -1;
	state_plan_old_new(st, "branch", value_text(st->arena, current != NULL ? current : "HEAD"),
	    value_text(st->arena, branch));
	if (!state_may_change(st, "switch %s to the branch '%s'", c->target, branch))
		return 0;
	if (checkout_change(c,
		known ? WORDS("checkout", checkout_overwrite_option(false), branch, "--") :
			WORDS("checkout", checkout_overwrite_option(false), "-b", branch,
			    str_printf(st->arena, "origin/%s", branch), "--")) < 0)
		return -1;
	return state_done(st, "Switched %s to the branch '%s'", c->target, branch);
}

/* A URL without the parts that make no difference to which repository it names. */
static struct str
repository_of(const char *url)
{
	struct str host = url_parse(url).host;
	struct str name = str_of(host.len > 0 ? host.ptr : url);

	while (str_ends(name, "/"))
		name.len--;
	if (str_ends(name, ".git"))
		name.len -= strlen(".git");
	while (str_ends(name, "/"))
		name.len--;
	return name;
}

/* Any remote will do, since people rename origin or point it at their own fork. */
static int
check_cloned_from(const struct checkout *c)
{
	struct arena *ar = c->state->arena;
	const char *remotes =
	    git_query(&c->git, WORDS("config", "--local", "--get-regexp", "^remote\\..*\\.url$"));
	struct str wanted = repository_of(c->url);
	struct str line;
	struct str key;
	struct str url;

	for (struct str rest = str_of(remotes != NULL ? remotes : ""); str_next_line(&rest, &line);)
		if (str_cut(line, " ", &key, &url) &&
		    str_equal(repository_of(str_dup(ar, url)), wanted))
			return 0;
	return err_set(c->state->err,
	    "%s is a repository without the remote %s; git.latest would change its URL", c->target,
	    url_redacted(ar, c->url));
}

static int
git_cloned(struct state *st, const void *args)
{
	const struct cloned_args *a = args;
	struct checkout c;

	if (checkout_open(st, &a->access, a->name, a->target, "origin", &c) < 0 ||
	    git_check_word(&c.git, a->branch) < 0)
		return -1;
	if (checkout_exists(&c, ".git"))
		return checkout_enter(&c) < 0 || check_cloned_from(&c) < 0 ?
		    -1 :
		    switch_branch(&c, a->branch);
	if (checkout_check_vacant(&c, false, NULL) < 0)
		return -1;
	state_plan_text(st, "new", checkout_describe(&c, a->target));
	if (!state_may_change(st, "clone %s", checkout_describe(&c, a->target)))
		return 0;
	if (checkout_clone(&c, a->branch != NULL ? WORDS("--branch", a->branch) : WORDS(NULL)) < 0)
		return -1;
	return state_done(st, "Cloned %s", checkout_describe(&c, a->target));
}

/* The commit that the clone has for a branch of its remote, a tag or a commit's name, or NULL. */
static const char *
local_commit(const struct checkout *c, const char *rev)
{
	struct arena *ar = c->state->arena;
	const char *commit =
	    checkout_commit(c, str_printf(ar, "refs/remotes/%s/%s", c->remote, rev));

	if (commit == NULL)
		commit = checkout_commit(c, str_printf(ar, "refs/tags/%s", rev));
	return commit == NULL && git_is_hex(str_of(rev)) ? checkout_commit(c, rev) : commit;
}

/* The same on the remote. git cannot look up a commit's ID there, so that is returned as it is. */
static const char *
remote_commit(const struct checkout *c, const char *rev)
{
	const struct value *refs = checkout_remote_refs(c);

	if (refs == NULL)
		return NULL;
	const char *commit = dict_text(refs,
	    strcmp(rev, "HEAD") == 0 ? rev : str_printf(c->state->arena, "refs/heads/%s", rev));
	if (commit == NULL)
		commit = checkout_tag_commit(c, refs, rev);
	if (commit == NULL && !git_is_hex(str_of(rev)))
		return err_null(c->state->err, "the remote has no branch or tag '%s'", rev);
	return commit != NULL ? commit : rev;
}

static int
fetch_everything(const struct checkout *c)
{
	struct state *st = c->state;

	if (!state_may_change(st, "fetch from %s", url_redacted(st->arena, c->url)))
		return 0;
	if ((!checkout_has_url(c) && checkout_set_url(c) < 0) ||
	    checkout_change(c,
		WORDS("fetch", "--force", c->remote,
		    str_printf(st->arena, "refs/heads/*:refs/remotes/%s/*", c->remote),
		    "+refs/tags/*:refs/tags/*")) < 0)
		return -1;
	return state_done(st, "Fetched from %s", url_redacted(st->arena, c->url));
}

static int
discard_changes(const struct checkout *c)
{
	int dirty = checkout_is_dirty(c, false);

	if (dirty > 0 && discard_check_mounts(c, "HEAD") < 0)
		return -1;
	if (dirty > 0)
		state_plan(c->state, "forced update", value_bool(true));
	if (dirty <= 0 || !state_may_change(c->state, "discard the uncommitted changes"))
		return MIN_OF(dirty, 0);
	return checkout_change(c, WORDS("reset", "--hard", "HEAD", "--")) < 0 ?
	    -1 :
	    state_done(c->state, "Discarded the uncommitted changes");
}

static int
follow_submodules(const struct checkout *c)
{
	if (!checkout_submodules_lag(c))
		return 0;
	if (dict_get(c->state->changes, "HEAD") == NULL)
		state_plan(c->state, "submodules", value_bool(true));
	if (!state_may_change(c->state, "update the submodules"))
		return 0;
	return checkout_update_submodules(c) < 0 ? -1 :
						   state_done(c->state, "Updated the submodules");
}

/* `head` is NULL for a new clone, in which nothing is checked out yet. */
static int
detach(const struct checkout *c, const struct detached_args *a, const char *head)
{
	struct state *st = c->state;
	const char *commit = local_commit(c, a->rev);

	if (commit == NULL)
		return err_set(st->err, "%s has no revision '%s'", a->target, a->rev);
	if (head != NULL && strcmp(head, commit) == 0) {
		state_ok(st, "%s is at %s", a->target, a->rev);
	} else {
		if (a->force_checkout && discard_check_mounts(c, commit) < 0)
			return -1;
		state_plan_old_new(
		    st, "HEAD", value_text(st->arena, head), value_text(st->arena, commit));
		if (!state_may_change(st, "check out %s in %s", a->rev, a->target))
			return 0;
		if (checkout_change(c,
			WORDS("checkout", checkout_overwrite_option(a->force_checkout), commit,
			    "--")) < 0)
			return -1;
		state_done(st, "Checked out %s in %s", a->rev, a->target);
	}
	return a->submodules ? follow_submodules(c) : 0;
}

static int
clone_detached(struct checkout *c, const struct detached_args *a)
{
	struct state *st = c->state;
	int occupied = checkout_check_vacant(c, a->force_clone, "force_clone");
	bool clears = occupied > 0 && a->force_clone;

	/* Nothing is removed for a clone that cannot succeed. */
	if (occupied < 0 || remote_commit(c, a->rev) == NULL)
		return -1;
	if (!state_may_change(st, "%sclone %s", clears ? "empty the target and " : "",
		checkout_describe(c, a->target)))
		return 0;
	if (clears) {
		dict_set_bool(st->changes, "forced clone", true);
		if (contents_remove(st->task, a->target) < 0)
			return -1;
	}
	if (checkout_clone(c, WORDS("--no-checkout")) < 0)
		return -1;
	state_done(st, "Cloned %s", checkout_describe(c, a->target));
	return detach(c, a, NULL);
}

/* Returns 1, 0 or -1. A commit that the clone has needs no remote at all. */
static int
needs_fetch(const struct checkout *c, const struct detached_args *a)
{
	const char *local = local_commit(c, a->rev);

	if (!a->fetch_remote || (local != NULL && strncasecmp(local, a->rev, strlen(a->rev)) == 0))
		return 0;
	const char *remote = remote_commit(c, a->rev);
	if (remote == NULL)
		return -1;
	return local == NULL || strcmp(local, remote) != 0 || !checkout_has_url(c);
}

static int
git_detached(struct state *st, const void *args)
{
	const struct detached_args *a = args;
	struct checkout c;

	if (*a->rev == '\0')
		return err_set(st->err, "rev must not be empty");
	if (checkout_open(st, &a->access, a->name, a->target, a->remote, &c) < 0)
		return -1;
	if (!checkout_exists(&c, ".git"))
		return clone_detached(&c, a);
	int fetches = checkout_enter(&c) < 0 ? -1 : needs_fetch(&c, a);

	if (fetches >= 0 && !a->force_checkout && !a->hard_reset) {
		const char *local = local_commit(&c, a->rev);

		if (checkout_check_head_kept(&c, local != NULL ? local : a->rev, "force_checkout") <
		    0)
			return -1;
	}
	if (fetches < 0 || (fetches > 0 && fetch_everything(&c) < 0) ||
	    (a->hard_reset && discard_changes(&c) < 0))
		return -1;
	if (fetches > 0 && st->test)
		return 0;
	/* A run that ended just after the clone left a HEAD, but no files and no index. */
	bool empty = checkout_exists(&c, ".git/HEAD") && !checkout_exists(&c, ".git/index");
	return detach(&c, a, empty ? NULL : checkout_commit(&c, "HEAD"));
}

static int
git_present(struct state *st, const void *args)
{
	const struct present_args *a = args;
	struct words command = words_new(st->arena);
	struct checkout c;

	if (checkout_open(st, &a->access, NULL, a->name, "origin", &c) < 0 ||
	    git_check_path(&c.git, a->separate_git_dir) < 0)
		return -1;
	if (checkout_exists(&c, a->bare ? "HEAD" : ".git")) {
		/* Unlike other commands, this one does not mind who owns the repository. */
		if (git_check(&c.git,
			WORDS("rev-parse", "--resolve-git-dir",
			    a->bare ? a->name : path_join(st->arena, a->name, ".git"))) == NULL)
			return err_wrap(st->err, "%s is a damaged repository", a->name);
		return state_ok(st, "%s is a repository already", a->name);
	}
	int occupied = checkout_check_vacant(&c, a->force, "force");
	bool clears = occupied > 0 && a->force;

	if (occupied < 0)
		return -1;
	if (clears)
		state_plan(st, "forced init", value_bool(true));
	state_plan_text(st, "new", a->name);
	if (!state_may_change(
		st, "%smake a repository in %s", clears ? "remove everything and " : "", a->name))
		return 0;
	words_add(&command, "init");
	git_add_init_options(&command, a->bare, a->template, a->separate_git_dir, a->shared);
	words_extend(&command, WORDS("--", a->name));
	if (clears)
		dict_set_bool(st->changes, "forced init", true);
	if ((clears && contents_remove(st->task, a->name) < 0) ||
	    checkout_change(&c, command.items) < 0)
		return -1;
	return state_done(st, "Made a repository in %s", a->name);
}

const struct state_def git_states[] = {
	DEFINE("git.cloned", "Clone a repository once, and never update it.", cloned_spec,
	    struct cloned_args, git_cloned),
	DEFINE("git.detached", "Keep a clone at a commit, on no branch.", detached_spec,
	    struct detached_args, git_detached),
	DEFINE("git.present", "Make sure that a directory is a repository.", present_spec,
	    struct present_args, git_present),
	{ .run = NULL },
};
