/* The git.* functions that deal with remotes. */

#include "base/err.h"
#include "base/path.h"
#include "base/regex.h"
#include "base/str.h"
#include "base/url.h"
#include "base/words.h"
#include "data/args.h"
#include "data/container.h"
#include "data/value.h"
#include "states/deploy/family.h"
#include "states/deploy/git.h"
#include "states/deploy/git_call.h"
#include "thin/agent.h"
#include "thin/function.h"

#define NAME_ROW \
	ARG_NAMED("remote", struct git_call_args, text, ARG_TEXT, "the remote's name", \
	    .fallback = "origin")
#define REDACT_ROW \
	ARG_NAMED("redact_auth", struct git_call_args, flag, ARG_BOOL, "hide users and passwords", \
	    .fallback = "True")
#define URL_ROW \
	ARG_NAMED("url", struct git_call_args, first, ARG_TEXT, "the remote's URL", \
	    .required = true, .roles = ROLE_SERVER)
/* A line of git fetch's report: the old and new commit, or else what it is; then the name. */
#define FETCH_LINE \
	"^[ *t]+(?:([0-9a-f]+)\\.\\.([0-9a-f]+)|\\[(new tag|new branch|tag update)\\]) +(\\S+) " \
	"+->"

static const struct arg_spec clone_spec[] = {
	ARG_NAMED(
	    "cwd", struct git_call_args, cwd, ARG_TEXT, "where the clone goes", .required = true),
	URL_ROW,
	ARG_NAMED(
	    "name", struct git_call_args, text, ARG_TEXT, "put it into this directory below `cwd`"),
	GIT_OPTS_ROWS,
	GIT_REMOTE_ROWS,
	{ 0 },
};

static const struct arg_spec fetch_spec[] = {
	GIT_CWD_ROW,
	ARG_NAMED("remote", struct git_call_args, first, ARG_TEXT, "the remote"),
	ARG_NAMED(
	    "force", struct git_call_args, flag, ARG_BOOL, "fetch branches that were rewritten"),
	ARG_NAMED("refspecs", struct git_call_args, list, ARG_ANY, "what to fetch"),
	GIT_OPTS_ROWS,
	GIT_REMOTE_ROWS,
	{ 0 },
};

static const struct arg_spec ls_remote_spec[] = {
	ARG_NAMED(
	    "cwd", struct git_call_args, cwd, ARG_TEXT, "the repository, if the remote is a name"),
	ARG_NAMED("remote", struct git_call_args, first, ARG_TEXT, "a remote's name or URL",
	    .fallback = "origin", .roles = ROLE_SERVER),
	ARG_NAMED("ref", struct git_call_args, second, ARG_TEXT, "only the refs that match this"),
	GIT_OPTS_ROWS,
	GIT_REMOTE_ROWS,
	{ 0 },
};

static const struct arg_spec pull_spec[] = {
	GIT_CWD_ROW,
	GIT_OPTS_ROWS,
	GIT_REMOTE_ROWS,
	{ 0 },
};

static const struct arg_spec push_spec[] = {
	GIT_CWD_ROW,
	ARG_NAMED("remote", struct git_call_args, first, ARG_TEXT, "the remote"),
	ARG_NAMED("ref", struct git_call_args, second, ARG_TEXT, "what to push"),
	GIT_OPTS_ROWS,
	GIT_REMOTE_ROWS,
	{ 0 },
};

static const struct arg_spec remote_get_spec[] = {
	GIT_CWD_ROW,
	NAME_ROW,
	GIT_USER_ROWS,
	REDACT_ROW,
	{ 0 },
};

static const struct arg_spec remote_refs_spec[] = {
	URL_ROW,
	ARG_NAMED("heads", struct git_call_args, flag, ARG_BOOL, "the branches"),
	ARG_NAMED("tags", struct git_call_args, other_flag, ARG_BOOL, "the tags"),
	GIT_REMOTE_ROWS,
	ARG_NAMED(
	    "filter", struct git_call_args, second, ARG_TEXT, "only the refs that match this"),
	{ 0 },
};

static const struct arg_spec remote_set_spec[] = {
	GIT_CWD_ROW,
	ARG_NAMED(
	    "url", struct git_call_args, first, ARG_TEXT, "the remote's URL", .required = true),
	NAME_ROW,
	GIT_USER_ROWS,
	ARG_REFUSED("https_user"),
	ARG_REFUSED("https_pass"),
	ARG_NAMED("push_url", struct git_call_args, second, ARG_TEXT, "another URL for pushing"),
	ARG_REFUSED("push_https_user"),
	ARG_REFUSED("push_https_pass"),
	{ 0 },
};

static const struct arg_spec remotes_spec[] = {
	GIT_CWD_ROW,
	GIT_USER_ROWS,
	REDACT_ROW,
	{ 0 },
};

static const struct arg_spec submodule_spec[] = {
	GIT_CWD_ROW,
	ARG_NAMED("command", struct git_call_args, text, ARG_TEXT, "what to do, such as update",
	    .required = true),
	GIT_OPTS_ROWS,
	GIT_REMOTE_ROWS,
	{ 0 },
};

static struct value *
git_clone(struct task *t, const void *args)
{
	struct git_call_args a = *(const struct git_call_args *)args;

	a.second = a.text != NULL ? path_join(t->arena, a.cwd, a.text) : a.cwd;
	a.cwd = NULL;
	struct git_call call = { .start = WORDS("clone"), .creates = WORDS(a.second) };

	return git_call(t, &a, call) != NULL ? value_bool(true) : NULL;
}

static void
note_fetched(struct arena *ar, const struct regex *line, struct value *fetched)
{
	struct str name;
	struct str kind;
	struct str commit;

	regex_group(line, 4, &name);
	if (regex_group(line, 3, &kind)) {
		const char *key = str_is(kind, "new tag") ? "new tags" : "new branches";

		list_add(dict_ensure(fetched, str_is(kind, "tag update") ? "updated tags" : key,
			     VALUE_LIST),
		    value_str(ar, name));
		return;
	}
	struct value *branch = dict_ensure(
	    dict_ensure(fetched, "updated branches", VALUE_DICT), str_dup(ar, name), VALUE_DICT);
	regex_group(line, 1, &commit);
	dict_set(branch, "old", value_str(ar, commit));
	regex_group(line, 2, &commit);
	dict_set(branch, "new", value_str(ar, commit));
}

static struct value *
git_fetch(struct task *t, const void *args)
{
	const struct git_call_args *a = args;
	struct words refspecs = words_new(t->arena);
	struct value *fetched = dict_new(t->arena);

	if (value_truthy(a->list))
		words_add(&refspecs, "--");
	git_add_list(a->list, &refspecs);
	const struct value *said = git_call(t, a,
	    (struct git_call){ .start = WORDS("fetch", a->flag ? "--force" : NULL),
		.end = refspecs.items,
		.with_stderr = true });
	struct regex *line =
	    said != NULL ? regex_compile(t->arena, STR(FETCH_LINE), REGEX_MULTILINE, t->err) : NULL;
	int found = line != NULL ? regex_search(line, said->str, 0, t->err) : -1;

	for (; found > 0; found = regex_search_again(line, t->err))
		note_fetched(t->arena, line, fetched);
	return found == 0 ? fetched : NULL;
}

/* Serves git.remote_refs too, which has the two flags. */
static struct value *
git_ls_remote(struct task *t, const void *args)
{
	const struct git_call_args *a = args;
	struct words start = words_new(t->arena);

	words_add(&start, "ls-remote");
	if (a->flag)
		words_add(&start, "--heads");
	if (a->other_flag)
		words_add(&start, "--tags");
	const struct value *lines = git_call(t, a, (struct git_call){ .start = start.items });
	return lines != NULL ? git_parse_refs(t->arena, lines->str) : NULL;
}

static struct value *
git_pull(struct task *t, const void *args)
{
	return git_call(t, args, (struct git_call){ .start = WORDS("pull") });
}

static struct value *
git_push(struct task *t, const void *args)
{
	return git_call(t, args, (struct git_call){ .start = WORDS("push") });
}

static struct value *
git_remotes(struct task *t, const void *args)
{
	const struct git_call_args *a = args;
	const struct value *lines =
	    git_call(t, a, (struct git_call){ .start = WORDS("remote", "--verbose") });
	struct value *remotes = dict_new(t->arena);
	struct str line;
	struct str name;

	if (lines == NULL)
		return NULL;
	/* NAME, a tab, and "URL (fetch)" or "URL (push)". */
	for (struct str rest = lines->str; str_next_line(&rest, &line);) {
		str_cut(line, "\t", &name, &line);
		size_t end = str_find_last(line, STR(" ("));
		if (end == STR_NOT_FOUND)
			continue;
		const char *url = str_dup(t->arena, str_slice(line, 0, end));
		dict_set_text(dict_ensure(remotes, str_dup(t->arena, name), VALUE_DICT),
		    str_starts(str_from(line, end), " (push") ? "push" : "fetch",
		    a->flag && url_is_remote(url) ? url_redacted(t->arena, url) : url);
	}
	return remotes;
}

static struct value *
git_remote_get(struct task *t, const void *args)
{
	const struct git_call_args *a = args;
	const struct value *remotes = git_remotes(t, a);

	if (remotes != NULL && dict_get(remotes, a->text) == NULL)
		return err_null(t->err, "%s has no remote '%s'", a->cwd, a->text);
	return dict_get(remotes, a->text);
}

static struct value *
git_remote_set(struct task *t, const void *args)
{
	const struct git_call_args *a = args;
	const struct git_call_args local = {
		.cwd = a->cwd, .text = a->text, .flag = true, .access = a->access
	};
	const struct value *remotes = git_remotes(t, &local);

	if (remotes == NULL)
		return NULL;
	const char *action = dict_get(remotes, a->text) != NULL ? "set-url" : "add";
	if (git_call(t, &local,
		(struct git_call){ .start = WORDS("remote", action, "--", a->text, a->first) }) ==
	    NULL)
		return NULL;
	const char *push_key = str_printf(t->arena, "remote.%s.pushurl", a->text);

	/* Unsetting fails if there is nothing to unset, which is as good. */
	git_call(t, &local, (struct git_call){ .start = WORDS("config", "--unset-all", push_key) });
	if (a->second != NULL &&
	    git_call(t, &local,
		(struct git_call){ .start = WORDS("config", push_key, a->second) }) == NULL)
		return NULL;
	return git_remote_get(t, &local);
}

static struct value *
git_submodule(struct task *t, const void *args)
{
	const struct git_call_args *a = args;

	return git_call(t, a, (struct git_call){ .start = WORDS("submodule", a->text) });
}

const struct function_def git_remote_functions[] = {
	DEFINE("git.clone", "Clone a repository.", clone_spec, struct git_call_args, git_clone),
	DEFINE("git.fetch", "Fetch, and say which refs changed.", fetch_spec, struct git_call_args,
	    git_fetch),
	DEFINE("git.ls_remote", "A remote's refs, with their commits.", ls_remote_spec,
	    struct git_call_args, git_ls_remote),
	DEFINE("git.pull", "Fetch and merge.", pull_spec, struct git_call_args, git_pull),
	DEFINE("git.push", "Push to a remote.", push_spec, struct git_call_args, git_push),
	DEFINE("git.remote_get", "A remote's URLs.", remote_get_spec, struct git_call_args,
	    git_remote_get),
	DEFINE("git.remote_refs", "The refs at a URL, with their commits.", remote_refs_spec,
	    struct git_call_args, git_ls_remote),
	DEFINE("git.remote_set", "Add a remote, or change its URLs.", remote_set_spec,
	    struct git_call_args, git_remote_set),
	DEFINE(
	    "git.remotes", "Every remote's URLs.", remotes_spec, struct git_call_args, git_remotes),
	DEFINE("git.submodule", "Run git submodule.", submodule_spec, struct git_call_args,
	    git_submodule),
	{ .run = NULL },
};
