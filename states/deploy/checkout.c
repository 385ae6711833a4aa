#include <string.h>

#include "base/err.h"
#include "base/fs.h"
#include "base/path.h"
#include "base/str.h"
#include "base/url.h"
#include "base/words.h"
#include "data/container.h"
#include "data/value.h"
#include "states/deploy/checkout.h"
#include "states/deploy/contents.h"
#include "states/deploy/git.h"
#include "states/deploy/git_packed.h"
#include "states/lib/paths.h"
#include "thin/agent.h"
#include "thin/state.h"

int
checkout_open(struct state *st, const struct git_access *access, const char *url,
    const char *target, const char *remote, struct checkout *c)
{
	*c = (struct checkout){ .state = st, .given_url = url, .target = target, .remote = remote };
	if (*remote == '\0')
		return err_set(st->err, "remote must not be empty");
	if (fs_exists(target) && !fs_is_dir(target))
		return err_unmet(st->err, "%s exists and is not a directory", target);
	if (git_open(st->task, access, &c->git) < 0 || git_check_word(&c->git, remote) < 0 ||
	    git_check_word(&c->git, url) < 0 || git_check_path(&c->git, target) < 0)
		return -1;
	c->git.dry_run = st->test;
	/* A repository in the home directory must not lend its settings to a new clone. */
	c->git.dir = "/";
	return url != NULL && (c->url = git_authorize(&c->git, url)) == NULL ? -1 : 0;
}

bool
checkout_exists(const struct checkout *c, const char *marker)
{
	return fs_exists(path_join(c->state->arena, c->target, marker));
}

int
checkout_enter(struct checkout *c)
{
	struct task *t = c->state->task;

	c->git.dir = c->target;
	/* If the target is no repository, git must not go on to one above it and reset that. */
	words_setenv(&c->git.env, "GIT_CEILING_DIRECTORIES",
	    path_dirname(t->arena, paths_real(t, c->target)));
	return git_check(&c->git, WORDS("rev-parse", "--git-dir")) != NULL ?
	    0 :
	    err_wrap(t->err, "%s", c->target);
}

const char *
checkout_commit(const struct checkout *c, const char *rev)
{
	return git_query(&c->git,
	    WORDS("rev-parse", "--quiet", "--verify",
		str_printf(c->state->arena, "%s^{commit}", rev)));
}

const char *
checkout_branch(const struct checkout *c)
{
	const char *ref = git_query(&c->git, WORDS("symbolic-ref", "--quiet", "HEAD"));
	struct str name = str_of(ref != NULL ? ref : "");

	return str_skip(&name, "refs/heads/") ? name.ptr : NULL;
}

int
checkout_is_dirty(const struct checkout *c, bool with_submodules)
{
	/* Edits inside a submodule are safe, since `git submodule update` is never forced. */
	const char *listed = git_check(&c->git,
	    WORDS("status", "--porcelain", "--untracked-files=no",
		with_submodules ? "--ignore-submodules=dirty" : "--ignore-submodules=all"));

	return listed != NULL ? *listed != '\0' : -1;
}

int
checkout_check_head_kept(const struct checkout *c, const char *wanted, const char *argument)
{
	if (checkout_branch(c) != NULL || checkout_commit(c, "HEAD") == NULL)
		return 0;
	const char *stranded = git_check(&c->git,
	    WORDS("rev-list", "--max-count=1", "HEAD", "--not", "--branches", "--tags", "--remotes",
		checkout_commit(c, wanted)));

	if (stranded == NULL || *stranded == '\0')
		return stranded != NULL ? 0 : -1;
	return err_set(c->state->err,
	    "%s has the commit %.7s, which is on no branch; set %s to leave it behind", c->target,
	    stranded, argument);
}

const char *
checkout_overwrite_option(bool force)
{
	return force ? "--force" : "--no-overwrite-ignore";
}

struct value *
checkout_remote_refs(const struct checkout *c)
{
	struct proc_result result;

	if (git_connect(&c->git,
		WORDS("ls-remote", "--", c->url, "HEAD", "refs/heads/*", "refs/tags/*"),
		&result) < 0) {
		/* An earlier state may bring the key, or make the host known. */
		c->state->err->kind = ERR_UNEXPLAINED;
		return err_null_wrap(
		    c->state->err, "cannot read %s", url_redacted(c->state->arena, c->url));
	}
	return git_parse_refs(c->state->arena, result.out);
}

struct value *
checkout_local_refs(const struct checkout *c, const char *prefix)
{
	const char *lines =
	    git_check(&c->git, WORDS("for-each-ref", "--format=%(objectname) %(refname)", prefix));

	return lines != NULL ? git_parse_refs(c->state->arena, str_of(lines)) : NULL;
}

const char *
checkout_tag_commit(const struct checkout *c, const struct value *refs, const char *tag)
{
	const char *peeled = dict_text(refs, str_printf(c->state->arena, "refs/tags/%s^{}", tag));

	return peeled != NULL ? peeled :
				dict_text(refs, str_printf(c->state->arena, "refs/tags/%s", tag));
}

const char *
checkout_remote_url(const struct checkout *c)
{
	return git_query(&c->git,
	    WORDS("config", "--get", str_printf(c->state->arena, "remote.%s.url", c->remote)));
}

bool
checkout_has_url(const struct checkout *c)
{
	const struct git_access *access = c->git.access;
	const char *current = checkout_remote_url(c);

	if (current == NULL || strcmp(current, c->url) == 0 || strcmp(current, c->given_url) == 0)
		return current != NULL;
	/* A clone that Salt made has https_user and https_pass in its URL. */
	return access->https_user != NULL &&
	    strcmp(current,
		str_printf(c->state->arena, "https://%s%s%s@%s", access->https_user,
		    access->https_pass != NULL ? ":" : "",
		    access->https_pass != NULL ? access->https_pass : "",
		    url_parse(c->url).host.ptr)) == 0;
}

bool
checkout_submodules_lag(const struct checkout *c)
{
	const char *listed = git_query(&c->git, WORDS("submodule", "status", "--recursive"));
	struct str rest = str_of(listed != NULL ? listed : "");
	struct str line;

	while (str_next_line(&rest, &line))
		if (!str_starts(line, " "))
			return true;
	return listed == NULL;
}

const char *
checkout_describe(const struct checkout *c, const char *there)
{
	return str_printf(
	    c->state->arena, "%s => %s", url_redacted(c->state->arena, c->url), there);
}

int
checkout_check_vacant(const struct checkout *c, bool force, const char *argument)
{
	struct state *st = c->state;

	if (!fs_is_dir(c->target))
		return 0;
	char **names = fs_list(st->arena, c->target, st->err);
	if (names == NULL)
		return -1;
	if (strcmp(paths_real(st->task, c->target), "/") == 0)
		return err_set(st->err, "the root directory cannot be made into a repository");
	if (*names == NULL)
		return 1;
	if (force)
		return contents_check(st->task, c->target) < 0 ? -1 : 1;
	err_format(st->err, "%s is neither empty nor a git repository", c->target);
	if (argument != NULL)
		err_append(st->err, "; set %s to remove what is in it", argument);
	return -1;
}

int
checkout_clone(struct checkout *c, const char *const *options)
{
	struct words args = words_new(c->state->arena);
	struct proc_result result;

	words_add(&args, "clone");
	if (strcmp(c->remote, "origin") != 0)
		words_extend(&args, WORDS("--origin", c->remote));
	words_extend(&args, options);
	words_extend(&args, WORDS("--", c->url, c->target));
	if (git_connect(&c->git, args.items, &result) < 0)
		return -1;
	return checkout_enter(c);
}

int
checkout_change(const struct checkout *c, const char *const *args)
{
	struct proc_result result;

	/* Git LFS fetches files while they are being checked out. */
	if (str_among(args[0], "checkout fetch merge reset submodule"))
		return git_connect(&c->git, args, &result);
	return git_check(&c->git, args) != NULL ? 0 : -1;
}

int
checkout_set_url(const struct checkout *c)
{
	return checkout_change(c,
	    WORDS("remote", checkout_remote_url(c) != NULL ? "set-url" : "add", c->remote, c->url));
}

/* One level at a time, since only a checked out submodule tells the URLs of its own. */
static int
update_packed_submodules(const struct checkout *c)
{
	struct checkout inner = *c;
	struct str line;

	if (checkout_change(c, WORDS("submodule", "init")) < 0 ||
	    git_packed_offer_submodules(&inner.git) < 0 ||
	    checkout_change(&inner, WORDS("submodule", "update")) < 0)
		return -1;
	const char *dirs = git_check(&c->git, WORDS("submodule", "--quiet", "foreach", "pwd"));

	if (dirs == NULL)
		return -1;
	inner = *c;
	for (struct str rest = str_of(dirs); str_next_line(&rest, &line);) {
		inner.git.dir = str_dup(c->state->arena, line);
		if (update_packed_submodules(&inner) < 0)
			return -1;
	}
	return 0;
}

int
checkout_update_submodules(const struct checkout *c)
{
	if (c->state->task->agent->options.offline)
		return update_packed_submodules(c);
	return checkout_change(c, WORDS("submodule", "update", "--init", "--recursive"));
}
