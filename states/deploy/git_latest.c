/* git.latest: a clone that follows a branch, a tag or a commit of its remote. */

#include <inttypes.h>
#include <string.h>

#include "base/err.h"
#include "base/macros.h"
#include "base/regex.h"
#include "base/str.h"
#include "base/url.h"
#include "base/words.h"
#include "data/args.h"
#include "data/compare.h"
#include "data/container.h"
#include "data/value.h"
#include "states/deploy/checkout.h"
#include "states/deploy/contents.h"
#include "states/deploy/discard.h"
#include "states/deploy/family.h"
#include "states/deploy/git.h"
#include "states/deploy/tags.h"
#include "thin/state.h"

struct latest_args {
	const char *name;
	const char *target;
	const char *rev;
	const char *branch;
	bool update_head;
	bool force_checkout;
	bool force_clone;
	bool force_fetch;
	struct value *force_reset;
	bool submodules;
	bool bare;
	bool mirror;
	const char *remote;
	bool fetch_tags;
	bool sync_tags;
	int64_t depth;
	const char *refspec_branch;
	const char *refspec_tag;
	struct git_access access;
};

static const struct arg_spec latest_spec[] = {
	ARG(struct latest_args, name, ARG_TEXT, "the remote's URL", .required = true,
	    .roles = ROLE_SERVER),
	ARG(struct latest_args, target, ARG_PATH, "where the clone is", .required = true,
	    .roles = ROLE_MANAGED_PATH),
	ARG(struct latest_args, rev, ARG_TEXT, "the remote's branch, tag or commit",
	    .fallback = "HEAD"),
	ARG(struct latest_args, branch, ARG_TEXT,
	    "the local branch; by default the one that is checked out"),
	ARGS_FROM(struct latest_args, access, git_user_spec),
	ARG(struct latest_args, update_head, ARG_BOOL, "False: only fetch", .fallback = "True"),
	ARG(struct latest_args, force_checkout, ARG_BOOL,
	    "switch branches even if that loses changes"),
	ARG(struct latest_args, force_clone, ARG_BOOL, "empty a target that is no repository"),
	ARG(struct latest_args, force_fetch, ARG_BOOL, "fetch branches that were rewritten"),
	ARG(struct latest_args, force_reset, ARG_ANY,
	    "discard local work; remote-changes: only if the commit differs"),
	ARG(struct latest_args, submodules, ARG_BOOL, "update the submodules too",
	    .roles = ROLE_NEEDS_NETWORK),
	ARG(struct latest_args, bare, ARG_BOOL, "clone without a working tree"),
	ARG(struct latest_args, mirror, ARG_BOOL, "a bare clone that copies every ref"),
	ARG(struct latest_args, remote, ARG_TEXT, "the remote's name", .fallback = "origin"),
	ARG(struct latest_args, fetch_tags, ARG_BOOL, "fetch every tag", .fallback = "True"),
	ARG(struct latest_args, sync_tags, ARG_BOOL, "delete tags that the remote lacks",
	    .fallback = "True"),
	ARG(struct latest_args, depth, ARG_INT, "clone only so many commits of a branch or tag"),
	ARGS_FROM(struct latest_args, access, git_credentials_spec),
	ARG(struct latest_args, refspec_branch, ARG_TEXT, "the branches to fetch",
	    .fallback = "'*'"),
	ARG(struct latest_args, refspec_tag, ARG_TEXT, "the tags to fetch", .fallback = "'*'"),
	{ 0 },
};

enum rev_kind {
	REV_HEAD,
	REV_BRANCH,
	REV_TAG,
	REV_COMMIT,
};

struct latest {
	struct state *state;
	const struct latest_args *args;
	struct checkout checkout;
	bool may_reset;

	/* The remote. */
	const struct value *refs;
	enum rev_kind kind;
	const char *wanted; /* a commit, which may be abbreviated; NULL if the remote is empty */

	/* The clone, before anything is changed. */
	const char *head; /* NULL if it has no commit */
	const char *current; /* NULL if it is on no branch */
	const char *branch; /* the one to end up on */
	const char *base; /* the commit that this branch has; NULL if it is new */
	bool switches;
	bool dirty;
};

static bool
is_at(const char *commit, const char *wanted)
{
	return commit != NULL && str_starts(str_of(commit), wanted);
}

static int
find_wanted(struct latest *l)
{
	struct state *st = l->state;
	const char *rev = l->args->rev;

	if ((l->refs = checkout_remote_refs(&l->checkout)) == NULL)
		return -1;
	if (strcmp(rev, "HEAD") == 0) {
		l->kind = REV_HEAD;
		l->wanted = dict_text(l->refs, "HEAD");
	} else if ((l->wanted = dict_text(l->refs, str_printf(st->arena, "refs/heads/%s", rev))) !=
	    NULL) {
		l->kind = REV_BRANCH;
	} else if ((l->wanted = checkout_tag_commit(&l->checkout, l->refs, rev)) != NULL) {
		l->kind = REV_TAG;
	} else if (git_is_hex(str_of(rev))) {
		l->kind = REV_COMMIT;
		l->wanted = str_ascii_lower(st->arena, str_of(rev));
	} else {
		return err_set(st->err, "the remote has no branch or tag '%s'", rev);
	}
	if (l->args->depth != 0 && l->kind != REV_BRANCH && l->kind != REV_TAG)
		return err_set(st->err, "with depth, rev must be a branch or a tag of the remote");
	return 0;
}

static int
inspect(struct latest *l)
{
	const struct checkout *c = &l->checkout;
	int dirty = checkout_is_dirty(c, l->args->submodules);

	l->dirty = dirty > 0;
	l->head = checkout_commit(c, "HEAD");
	l->current = checkout_branch(c);
	l->branch = l->args->branch != NULL ? l->args->branch : l->current;
	l->switches = l->args->branch != NULL &&
	    (l->current == NULL || strcmp(l->current, l->args->branch) != 0);
	l->base = l->switches ?
	    checkout_commit(c, str_printf(l->state->arena, "refs/heads/%s", l->branch)) :
	    l->head;
	return MIN_OF(dirty, 0);
}

static const char *
branch_key(const struct latest *l, const char *setting)
{
	return str_printf(l->state->arena, "branch.%s.%s", l->branch, setting);
}

/* A branch is tracked; a tag or a commit tracks nothing; for HEAD it does not matter. */
static bool
tracks_rightly(const struct latest *l)
{
	const struct git *g = &l->checkout.git;

	if (l->kind == REV_HEAD || l->branch == NULL)
		return true;
	const char *merge = git_query(g, WORDS("config", "--get", branch_key(l, "merge")));
	if (l->kind != REV_BRANCH || merge == NULL)
		return l->kind != REV_BRANCH && merge == NULL;
	const char *remote = git_query(g, WORDS("config", "--get", branch_key(l, "remote")));
	return remote != NULL && strcmp(remote, l->args->remote) == 0 &&
	    strcmp(merge, str_printf(l->state->arena, "refs/heads/%s", l->args->rev)) == 0;
}

/* It uses `git config`, since `git branch` cannot track a branch that a shallow clone lacks. */
static int
set_tracking(const struct latest *l)
{
	const struct checkout *c = &l->checkout;

	if (tracks_rightly(l))
		return 0;
	if (l->kind != REV_BRANCH)
		return checkout_change(c, WORDS("branch", "--unset-upstream"));
	if (checkout_change(
		c, WORDS("config", "--replace-all", branch_key(l, "remote"), c->remote)) < 0)
		return -1;
	return checkout_change(c,
	    WORDS("config", "--replace-all", branch_key(l, "merge"),
		str_printf(l->state->arena, "refs/heads/%s", l->args->rev)));
}

static bool
is_fast_forward(const struct latest *l)
{
	return l->base == NULL ||
	    git_query(&l->checkout.git, WORDS("merge-base", "--is-ancestor", l->base, l->wanted)) !=
	    NULL;
}

/* Fails if reaching the wanted commit would lose what the state may not discard. */
static int
check_losses(const struct latest *l, bool forward)
{
	struct err *e = l->state->err;

	if (l->dirty && !l->may_reset)
		return err_set(e, "%s has uncommitted changes; set force_reset to discard them",
		    l->args->target);
	if (l->dirty && l->switches && !l->args->force_checkout)
		return err_set(e,
		    "%s has uncommitted changes; set force_checkout to switch to the branch '%s'",
		    l->args->target, l->branch);
	if (!forward && !l->may_reset)
		return err_set(e,
		    "going from %.7s to %.7s is not a fast-forward; set force_reset to do it "
		    "anyway, or `branch` to use another local branch",
		    l->base, l->wanted);
	if (l->branch == NULL && (l->kind == REV_BRANCH || (l->kind == REV_HEAD && forward)) &&
	    !is_at(l->head, l->wanted))
		return err_set(e, "%s is on no branch, so it cannot follow one; set `branch`",
		    l->args->target);
	return 0;
}

/* Switches to the branch, and moves that to the wanted commit. */
static int
move_branch(const struct latest *l, bool reset)
{
	const struct checkout *c = &l->checkout;
	const char *commit = checkout_commit(c, l->wanted);
	struct words args = words_new(l->state->arena);

	if (commit == NULL)
		return err_set(
		    l->state->err, "no branch or tag that was fetched leads to %s", l->wanted);
	words_extend(&args, WORDS("checkout", checkout_overwrite_option(l->args->force_checkout)));
	words_extend(
	    &args, l->base == NULL ? WORDS("-b", l->branch, commit, "--") : WORDS(l->branch, "--"));
	if (l->switches && checkout_change(c, args.items) < 0)
		return -1;
	if (reset && checkout_change(c, WORDS("reset", "--hard", commit, "--")) < 0)
		return -1;
	if (!reset && !is_at(l->base, commit) &&
	    checkout_change(c,
		WORDS("merge", "--ff-only",
		    l->may_reset ? "--overwrite-ignore" : checkout_overwrite_option(false),
		    commit)) < 0)
		return -1;
	return set_tracking(l);
}

/* The revision goes straight into `changes`, since it stays changed if a later step fails. */
static void
report_revision(const struct latest *l, const char *old)
{
	struct state *st = l->state;
	const char *now = checkout_commit(&l->checkout, "HEAD");

	if (now == NULL || is_at(old, now))
		return;
	struct value *change = dict_ensure(st->changes, "revision", VALUE_DICT);
	dict_set_text(change, "old", old);
	dict_set_text(change, "new", now);
}

static const char *
tags_refspec(const struct latest *l)
{
	const char *pattern = l->args->refspec_tag;

	return str_printf(l->state->arena, "+refs/tags/%s:refs/tags/%s", pattern, pattern);
}

/* A shallow clone lacks most tags. The next run would fetch those, with all of their history. */
static int
clone_shallow(struct latest *l)
{
	const struct latest_args *a = l->args;
	struct arena *ar = l->state->arena;
	const char *depth = str_printf(ar, "--depth=%" PRId64, a->depth);

	if (checkout_clone(&l->checkout, WORDS(depth, "--branch", a->rev)) < 0)
		return -1;
	if (!a->fetch_tags || tags_only_in(ar, l->refs, dict_new(ar), a->refspec_tag)->len == 0)
		return 0;
	return checkout_change(&l->checkout, WORDS("fetch", depth, a->remote, tags_refspec(l)));
}

static int
clone_anew(struct latest *l)
{
	const struct latest_args *a = l->args;
	struct checkout *c = &l->checkout;
	struct state *st = l->state;
	struct words options = words_new(st->arena);
	int occupied = checkout_check_vacant(c, a->force_clone, "force_clone");
	bool clears = occupied > 0 && a->force_clone;

	if (occupied < 0)
		return -1;
	if (clears) {
		state_plan(st, "forced clone", value_bool(true));
		if (state_may_change(st, "empty %s", a->target) &&
		    (contents_remove(st->task, a->target) < 0 ||
			state_done(st, "Emptied %s", a->target) < 0))
			return -1;
	}
	state_plan_text(st, "new", checkout_describe(c, a->target));
	if (!state_may_change(st, "clone %s", checkout_describe(c, a->target)))
		return 0;
	if (a->bare || a->mirror)
		words_add(&options, a->mirror ? "--mirror" : "--bare");
	if ((a->depth != 0 ? clone_shallow(l) : checkout_clone(c, options.items)) < 0)
		return -1;
	dict_extend(st->changes, st->planned);
	container_clear(st->planned);
	if (!a->bare && !a->mirror && l->wanted != NULL &&
	    (inspect(l) < 0 || move_branch(l, !is_at(l->head, l->wanted)) < 0 ||
		(a->submodules && checkout_update_submodules(c) < 0)))
		return -1;
	report_revision(l, NULL);
	return state_done(st, "Cloned %s", checkout_describe(c, a->target));
}

static int
follow_url(const struct latest *l)
{
	const struct checkout *c = &l->checkout;
	struct state *st = l->state;
	const char *shown = url_redacted(st->arena, c->url);

	if (checkout_has_url(c))
		return 0;
	const char *old = checkout_remote_url(c);

	if (old == NULL)
		state_plan_text(st, "new", checkout_describe(c, c->remote));
	else
		state_plan_old_new(st, "url", value_text(st->arena, url_redacted(st->arena, old)),
		    value_text(st->arena, shown));
	if (!state_may_change(st, "point the remote '%s' to %s", c->remote, shown))
		return 0;
	return checkout_set_url(c) < 0 ?
	    -1 :
	    state_done(st, "Pointed the remote '%s' to %s", c->remote, shown);
}

/* A fetch that brings no tag changes nothing that the state reports, so neither does a dry run. */
static int
fetch(const struct latest *l)
{
	const struct latest_args *a = l->args;
	struct state *st = l->state;
	struct words args = words_new(st->arena);

	if (st->test && st->planned->len == 0)
		return state_ok(st, "Would fetch from '%s'", a->remote);
	if (!state_may_change(st, "fetch from '%s'", a->remote))
		return 0;
	words_extend(&args, WORDS("fetch", a->force_fetch ? "--force" : "--no-force", a->remote));
	if (a->fetch_tags && !a->mirror)
		words_extend(&args,
		    WORDS(str_printf(st->arena, "refs/heads/%s:refs/remotes/%s/%s",
			      a->refspec_branch, a->remote, a->refspec_branch),
			tags_refspec(l)));
	if (checkout_change(&l->checkout, args.items) == 0)
		return state_done(st, "Fetched from '%s'", a->remote);
	if (!a->force_fetch)
		err_append(st->err, "\nIf a branch was rewritten, set force_fetch.");
	return -1;
}

/* Whether the clone has the wanted commit under the name that the remote has for it. */
static bool
is_fetched(const struct latest *l)
{
	struct arena *ar = l->state->arena;
	const char *name = l->wanted;

	if (l->kind == REV_BRANCH)
		name = str_printf(ar, "refs/remotes/%s/%s", l->args->remote, l->args->rev);
	if (l->kind == REV_TAG)
		name = str_printf(ar, "refs/tags/%s", l->args->rev);
	return is_at(checkout_commit(&l->checkout, name), l->wanted);
}

static int
follow_refs(const struct latest *l)
{
	const struct latest_args *a = l->args;
	struct state *st = l->state;
	const struct value *local = checkout_local_refs(&l->checkout, "refs/tags/");
	bool fetched = is_fetched(l);

	if (local == NULL)
		return -1;
	if (l->kind == REV_TAG && !fetched && !l->may_reset &&
	    checkout_tag_commit(&l->checkout, local, a->rev) != NULL &&
	    checkout_commit(&l->checkout, l->wanted) != NULL)
		return err_set(st->err,
		    "the remote has moved the tag '%s'; set force_reset to follow it", a->rev);
	if (follow_url(l) < 0 ||
	    (a->sync_tags && tags_delete_gone(&l->checkout, local, l->refs, l->may_reset) < 0))
		return -1;
	struct value *new_tags = tags_only_in(st->arena, l->refs, local, a->refspec_tag);
	if (a->fetch_tags && new_tags->len > 0)
		state_plan(st, "new_tags", new_tags);
	else if (fetched)
		return 0;
	return fetch(l);
}

static int
follow_commit(const struct latest *l)
{
	const struct latest_args *a = l->args;
	struct state *st = l->state;
	bool there = is_at(l->head, l->wanted);
	bool lags = a->submodules && checkout_submodules_lag(&l->checkout);

	if (there && !l->dirty && !l->switches && tracks_rightly(l) && !lags)
		return state_ok(st, "%s is up to date", a->target);
	/* A dry run has not fetched the commit, and assumes that it is a fast-forward. */
	bool forward = checkout_commit(&l->checkout, l->wanted) == NULL || is_fast_forward(l);

	if (check_losses(l, forward) < 0 ||
	    ((l->may_reset || a->force_checkout) &&
		discard_check_mounts(&l->checkout, l->wanted) < 0))
		return -1;
	/* With remote-changes, dropping edits is a part of every update, and so is not "forced". */
	if (!forward || (l->dirty && (there || !value_is_text(a->force_reset, "remote-changes"))))
		state_plan(st, "forced update", value_bool(true));
	if (there && lags)
		state_plan(st, "submodules", value_bool(true));
	const char *loss = l->dirty ? ", without its uncommitted changes" : "";

	if (st->test && !there)
		state_plan_old_new(st, "revision", value_text(st->arena, l->head),
		    value_text(st->arena, l->wanted));
	if (!state_may_change(st, "bring %s to %s (%.7s)%s", a->target, a->rev, l->wanted, loss))
		return 0;
	int rc = move_branch(l, l->dirty || !forward);

	report_revision(l, l->head);
	if (rc < 0 || (a->submodules && checkout_update_submodules(&l->checkout) < 0))
		return -1;
	return state_done(st, "Brought %s to %s (%.7s)%s", a->target, a->rev, l->wanted, loss);
}

static int
update(struct latest *l)
{
	const struct latest_args *a = l->args;
	struct state *st = l->state;

	if (inspect(l) < 0)
		return -1;
	if (l->wanted == NULL && l->head != NULL)
		return err_set(
		    st->err, "the remote has no HEAD: it is empty, or its default branch is gone");
	if (l->wanted == NULL)
		return state_ok(st, "%s is empty, as is its remote", a->target);
	bool there = is_at(l->head, l->wanted);
	bool stays = !a->update_head && !l->switches && !there;

	if (l->dirty && there && !l->switches &&
	    (!l->may_reset || value_is_text(a->force_reset, "remote-changes")))
		return follow_url(l) < 0 ?
		    -1 :
		    state_ok(st, "%s is up to date, but has uncommitted changes", a->target);
	if (l->switches && !a->force_checkout &&
	    checkout_check_head_kept(&l->checkout, l->wanted, "force_checkout") < 0)
		return -1;
	/* The losses that are known already are checked before the fetch changes anything. */
	if ((!stays && check_losses(l, true) < 0) || follow_refs(l) < 0)
		return -1;
	return stays ? state_ok(st, "%s stays where it is, since update_head is off", a->target) :
		       follow_commit(l);
}

/* Plans the branches and tags that a mirror lacks, or has at other commits than its remote. */
static int
plan_mirrored(const struct latest *l)
{
	struct state *st = l->state;
	const struct value *local = checkout_local_refs(&l->checkout, "refs/");
	struct value *differing = list_new(st->arena);

	for (size_t i = 0; local != NULL && i < l->refs->len; i++) {
		struct value *name = l->refs->keys[i];

		if (str_starts(name->str, "refs/") && !str_ends(name->str, "^{}") &&
		    !value_equal(dict_find(local, name), l->refs->items[i]))
			list_add(differing, name);
	}
	if (differing->len > 0)
		state_plan(st, "refs", differing);
	return local != NULL ? 0 : -1;
}

static int
update_bare(const struct latest *l)
{
	struct state *st = l->state;
	const char *head = checkout_commit(&l->checkout, "HEAD");

	if (follow_url(l) < 0 || (l->args->mirror && plan_mirrored(l) < 0))
		return -1;
	if (st->test && l->args->mirror && l->wanted != NULL && !is_at(head, l->wanted))
		state_plan_old_new(
		    st, "revision", value_text(st->arena, head), value_text(st->arena, l->wanted));
	if (fetch(l) < 0)
		return -1;
	report_revision(l, head);
	return 0;
}

static int
git_latest(struct state *st, const void *args)
{
	const struct latest_args *a = args;
	struct latest l = { .state = st, .args = a, .may_reset = value_truthy(a->force_reset) };
	bool bare = a->bare || a->mirror;

	if (l.may_reset && !value_equal(a->force_reset, value_bool(true)) &&
	    !value_is_text(a->force_reset, "remote-changes"))
		return err_set(st->err, "force_reset must be True, False or remote-changes");
	if (bare && strcmp(a->rev, "HEAD") != 0)
		return err_set(st->err, "a bare clone or a mirror cannot have a rev");
	if (checkout_open(st, &a->access, a->name, a->target, a->remote, &l.checkout) < 0 ||
	    git_check_word(&l.checkout.git, a->branch) < 0 || find_wanted(&l) < 0)
		return -1;
	if (!checkout_exists(&l.checkout, bare ? "refs" : ".git"))
		return clone_anew(&l);
	if (checkout_enter(&l.checkout) < 0)
		return -1;
	return bare ? update_bare(&l) : update(&l);
}

const struct state_def git_latest_states[] = {
	DEFINE("git.latest", "Keep a clone at a branch, tag or commit of its remote.", latest_spec,
	    struct latest_args, git_latest),
	{ .run = NULL },
};
