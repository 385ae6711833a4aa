/* The git.* functions that work inside one repository. */

#include "base/err.h"
#include "base/macros.h"
#include "base/str.h"
#include "base/words.h"
#include "data/args.h"
#include "data/container.h"
#include "data/value.h"
#include "states/deploy/family.h"
#include "states/deploy/git.h"
#include "states/deploy/git_call.h"
#include "thin/agent.h"
#include "thin/function.h"

#define REV_ROW(...) \
	ARG_NAMED("rev", struct git_call_args, first, ARG_TEXT, "the revision", __VA_ARGS__)
#define FILE_ROW \
	ARG_NAMED("filename", struct git_call_args, text, ARG_TEXT, "the file", .required = true)

struct init_args {
	struct git_call_args call;
	const char *template;
	const char *separate_git_dir;
	struct value *shared;
};

static const struct arg_spec plain_spec[] = {
	GIT_CWD_ROW,
	GIT_USER_ROWS,
	{ 0 },
};

static const struct arg_spec file_spec[] = {
	GIT_CWD_ROW,
	FILE_ROW,
	GIT_OPTS_ROWS,
	GIT_USER_ROWS,
	{ 0 },
};

static const struct arg_spec branch_spec[] = {
	GIT_CWD_ROW,
	ARG_NAMED("name", struct git_call_args, first, ARG_TEXT, "the branch"),
	GIT_OPTS_ROWS,
	GIT_USER_ROWS,
	{ 0 },
};

static const struct arg_spec checkout_spec[] = {
	GIT_CWD_ROW,
	REV_ROW(.required = false),
	ARG_NAMED("force", struct git_call_args, flag, ARG_BOOL, "even if that loses changes"),
	GIT_OPTS_ROWS,
	GIT_USER_ROWS,
	{ 0 },
};

static const struct arg_spec commit_spec[] = {
	GIT_CWD_ROW,
	ARG_NAMED("message", struct git_call_args, text, ARG_TEXT, "the message", .required = true),
	GIT_OPTS_ROWS,
	GIT_USER_ROWS,
	ARG_NAMED("filename", struct git_call_args, list, ARG_LIST, "commit only this file"),
	{ 0 },
};

static const struct arg_spec describe_spec[] = {
	GIT_CWD_ROW,
	REV_ROW(.fallback = "HEAD"),
	GIT_USER_ROWS,
	{ 0 },
};

static const struct arg_spec diff_spec[] = {
	GIT_CWD_ROW,
	ARG_NAMED("item1", struct git_call_args, first, ARG_TEXT, "a revision to compare"),
	ARG_NAMED("item2", struct git_call_args, second, ARG_TEXT, "the other one"),
	GIT_OPTS_ROWS,
	GIT_USER_ROWS,
	ARG_REFUSED("no_index"),
	ARG_NAMED("cached", struct git_call_args, flag, ARG_BOOL, "compare what is staged"),
	ARG_NAMED("paths", struct git_call_args, list, ARG_ANY, "only these files"),
	{ 0 },
};

static const struct arg_spec discard_spec[] = {
	GIT_CWD_ROW,
	ARG_NAMED("path", struct git_call_args, text, ARG_TEXT, "where", .fallback = "'.'"),
	GIT_USER_ROWS,
	{ 0 },
};

static const struct arg_spec init_spec[] = {
	GIT_CWD_ROW,
	ARG_NAMED("bare", struct git_call_args, flag, ARG_BOOL, "without a working tree"),
	ARG(struct init_args, template, ARG_TEXT, "git's template directory"),
	ARG(struct init_args, separate_git_dir, ARG_TEXT, "where git's own files go"),
	ARG(struct init_args, shared, ARG_ANY, "who else may use it, as for git init --shared"),
	GIT_OPTS_ROWS,
	GIT_USER_ROWS,
	{ 0 },
};

static const struct arg_spec list_branches_spec[] = {
	GIT_CWD_ROW,
	ARG_NAMED("remote", struct git_call_args, flag, ARG_BOOL, "the remotes' branches"),
	GIT_USER_ROWS,
	{ 0 },
};

static const struct arg_spec rev_spec[] = {
	GIT_CWD_ROW,
	REV_ROW(.required = false),
	GIT_OPTS_ROWS,
	GIT_REMOTE_ROWS,
	{ 0 },
};

static const struct arg_spec reset_spec[] = {
	GIT_CWD_ROW,
	GIT_OPTS_ROWS,
	GIT_REMOTE_ROWS,
	{ 0 },
};

static const struct arg_spec revision_spec[] = {
	GIT_CWD_ROW,
	REV_ROW(.fallback = "HEAD"),
	ARG_NAMED("short", struct git_call_args, flag, ARG_BOOL, "abbreviate it"),
	GIT_USER_ROWS,
	{ 0 },
};

static const struct arg_spec stash_spec[] = {
	GIT_CWD_ROW,
	ARG_NAMED("action", struct git_call_args, text, ARG_TEXT, "what to do", .fallback = "save"),
	GIT_OPTS_ROWS,
	GIT_USER_ROWS,
	{ 0 },
};

static const struct arg_spec symbolic_ref_spec[] = {
	GIT_CWD_ROW,
	ARG_NAMED(
	    "ref", struct git_call_args, first, ARG_TEXT, "the symbolic ref", .required = true),
	ARG_NAMED("value", struct git_call_args, second, ARG_TEXT, "what to point it to"),
	GIT_OPTS_ROWS,
	GIT_USER_ROWS,
	{ 0 },
};

static const struct arg_spec tag_spec[] = {
	GIT_CWD_ROW,
	ARG_NAMED("name", struct git_call_args, first, ARG_TEXT, "the tag", .required = true),
	ARG_NAMED("ref", struct git_call_args, second, ARG_TEXT, "what to tag; by default HEAD"),
	ARG_NAMED("message", struct git_call_args, text, ARG_TEXT, "makes it an annotated tag"),
	GIT_OPTS_ROWS,
	GIT_USER_ROWS,
	{ 0 },
};

static const struct arg_spec version_spec[] = {
	ARG_NAMED("versioninfo", struct git_call_args, flag, ARG_BOOL, "as a list of its parts"),
	{ 0 },
};

static struct value *
git_add(struct task *t, const void *args)
{
	const struct git_call_args *a = args;

	return git_call(t, a,
	    (struct git_call){ .start = WORDS("add", "--verbose"), .end = WORDS("--", a->text) });
}

static struct value *
git_branch(struct task *t, const void *args)
{
	return git_call(t, args, (struct git_call){ .start = WORDS("branch") }) != NULL ?
	    value_bool(true) :
	    NULL;
}

static struct value *
git_checkout(struct task *t, const void *args)
{
	const struct git_call_args *a = args;

	if (a->first == NULL && !value_truthy(a->opts))
		return err_null(t->err, "git.checkout needs a rev, or -b among its opts");
	return git_call(t, a,
	    (struct git_call){
		.start = WORDS("checkout", a->flag ? "--force" : NULL), .with_stderr = true });
}

static const char *const *
paths_of(struct task *t, struct value *paths)
{
	struct words words = words_new(t->arena);

	if (value_truthy(paths))
		words_add(&words, "--");
	git_add_list(paths, &words);
	return words.items;
}

static struct value *
git_commit(struct task *t, const void *args)
{
	const struct git_call_args *a = args;

	return git_call(t, a,
	    (struct git_call){
		.start = WORDS("commit", "-m", a->text), .end = paths_of(t, a->list) });
}

static struct value *
git_current_branch(struct task *t, const void *args)
{
	return git_call(
	    t, args, (struct git_call){ .start = WORDS("rev-parse", "--abbrev-ref", "HEAD") });
}

static struct value *
git_describe(struct task *t, const void *args)
{
	return git_call(t, args, (struct git_call){ .start = WORDS("describe", "--always") });
}

static struct value *
git_diff(struct task *t, const void *args)
{
	const struct git_call_args *a = args;

	return git_call(t, a,
	    (struct git_call){
		.start = WORDS("diff", a->flag ? "--cached" : NULL), .end = paths_of(t, a->list) });
}

static struct value *
git_discard_local_changes(struct task *t, const void *args)
{
	const struct git_call_args *a = args;

	return git_call(t, a,
	    (struct git_call){ .start = WORDS("checkout", "--", a->text), .with_stderr = true });
}

static struct value *
git_init(struct task *t, const void *args)
{
	const struct init_args *a = args;
	struct git_call_args from_home = a->call;
	struct words start = words_new(t->arena);

	from_home.cwd = NULL;
	words_add(&start, "init");
	git_add_init_options(&start, a->call.flag, a->template, a->separate_git_dir, a->shared);
	return git_call(t, &from_home,
	    (struct git_call){ .start = start.items,
		.end = WORDS("--", a->call.cwd),
		.creates = WORDS(a->call.cwd, a->separate_git_dir) });
}

static struct value *
list_refs(struct task *t, const struct git_call_args *a, const char *below)
{
	struct value *lines = git_call(t, a,
	    (struct git_call){
		.start = WORDS("for-each-ref", "--format=%(refname:short)", below) });

	return lines != NULL ? list_split(t->arena, lines, "\n") : NULL;
}

static struct value *
git_list_branches(struct task *t, const void *args)
{
	const struct git_call_args *a = args;

	return list_refs(t, a, a->flag ? "refs/remotes/" : "refs/heads/");
}

static struct value *
git_list_tags(struct task *t, const void *args)
{
	return list_refs(t, args, "refs/tags/");
}

static struct value *
git_merge(struct task *t, const void *args)
{
	return git_call(t, args, (struct git_call){ .start = WORDS("merge") });
}

static struct value *
git_reset(struct task *t, const void *args)
{
	return git_call(t, args, (struct git_call){ .start = WORDS("reset") });
}

static struct value *
git_rev_parse(struct task *t, const void *args)
{
	return git_call(t, args, (struct git_call){ .start = WORDS("rev-parse") });
}

static struct value *
git_revision(struct task *t, const void *args)
{
	const struct git_call_args *a = args;

	return git_call(
	    t, a, (struct git_call){ .start = WORDS("rev-parse", a->flag ? "--short" : NULL) });
}

static struct value *
git_rm(struct task *t, const void *args)
{
	const struct git_call_args *a = args;

	return git_call(
	    t, a, (struct git_call){ .start = WORDS("rm"), .end = WORDS("--", a->text) });
}

static struct value *
git_stash(struct task *t, const void *args)
{
	const struct git_call_args *a = args;

	return git_call(t, a, (struct git_call){ .start = WORDS("stash", a->text) });
}

static const char *
status_name(struct arena *ar, struct str code)
{
	static const char *const names[][2] = { { "M", "modified" }, { "A", "new" },
		{ "D", "deleted" }, { "??", "untracked" } };

	for (size_t i = 0; i < COUNT_OF(names); i++)
		if (str_is(code, names[i][0]))
			return names[i][1];
	return str_dup(ar, code);
}

static struct value *
git_status(struct task *t, const void *args)
{
	const struct value *listed =
	    git_call(t, args, (struct git_call){ .start = WORDS("status", "-z", "--porcelain") });
	struct value *files = dict_new(t->arena);
	struct str entry;

	if (listed == NULL)
		return NULL;
	for (struct str rest = listed->str; git_next_entry(&rest, &entry);) {
		struct str code = str_trim(str_slice(entry, 0, 2));

		list_add(dict_ensure(files, status_name(t->arena, code), VALUE_LIST),
		    value_str(t->arena, str_from(entry, 3)));
		/* A file that was renamed or copied is followed by its old name. */
		if (str_starts(code, "R") || str_starts(code, "C"))
			git_next_entry(&rest, &entry);
	}
	return files;
}

static struct value *
git_symbolic_ref(struct task *t, const void *args)
{
	return git_call(t, args, (struct git_call){ .start = WORDS("symbolic-ref") });
}

static struct value *
git_tag(struct task *t, const void *args)
{
	const struct git_call_args *a = args;

	return git_call(t, a,
	    (struct git_call){ .start = WORDS("tag", a->text != NULL ? "-m" : NULL, a->text),
		.with_stderr = true });
}

static struct value *
git_version(struct task *t, const void *args)
{
	const struct git_call_args *a = args;
	const struct value *said = git_call(t, a, (struct git_call){ .start = WORDS("--version") });
	struct str word = STR("");
	int64_t number;

	if (said == NULL)
		return NULL;
	struct str rest = said->str;
	str_skip(&rest, "git version");
	str_next_word(&rest, &word);
	if (!a->flag)
		return value_str(t->arena, word);
	struct value *parts = list_split(t->arena, value_str(t->arena, word), ".");
	for (size_t i = 0; i < parts->len; i++)
		if (str_to_int(parts->items[i]->str, 10, &number))
			container_replace(parts, i, value_int(t->arena, number));
	return parts;
}

const struct function_def git_functions[] = {
	DEFINE("git.add", "Stage a file.", file_spec, struct git_call_args, git_add),
	DEFINE("git.branch", "Make, change or delete a branch.", branch_spec, struct git_call_args,
	    git_branch),
	DEFINE("git.checkout", "Check out a revision.", checkout_spec, struct git_call_args,
	    git_checkout),
	DEFINE(
	    "git.commit", "Commit what is staged.", commit_spec, struct git_call_args, git_commit),
	DEFINE("git.current_branch", "The branch that is checked out.", plain_spec,
	    struct git_call_args, git_current_branch),
	DEFINE("git.describe", "A revision by its nearest tag.", describe_spec,
	    struct git_call_args, git_describe),
	DEFINE("git.diff", "The differences between revisions or files.", diff_spec,
	    struct git_call_args, git_diff),
	DEFINE("git.discard_local_changes", "Undo what is not staged.", discard_spec,
	    struct git_call_args, git_discard_local_changes),
	DEFINE("git.init", "Make a repository.", init_spec, struct init_args, git_init),
	DEFINE("git.list_branches", "The branches' names.", list_branches_spec,
	    struct git_call_args, git_list_branches),
	DEFINE(
	    "git.list_tags", "The tags' names.", plain_spec, struct git_call_args, git_list_tags),
	DEFINE("git.merge", "Merge a revision.", rev_spec, struct git_call_args, git_merge),
	DEFINE("git.reset", "Run git reset.", reset_spec, struct git_call_args, git_reset),
	DEFINE(
	    "git.rev_parse", "Run git rev-parse.", rev_spec, struct git_call_args, git_rev_parse),
	DEFINE("git.revision", "The commit that a revision leads to.", revision_spec,
	    struct git_call_args, git_revision),
	DEFINE("git.rm", "Remove a tracked file.", file_spec, struct git_call_args, git_rm),
	DEFINE("git.stash", "Run git stash.", stash_spec, struct git_call_args, git_stash),
	DEFINE("git.status", "The files that differ, by the way they do.", plain_spec,
	    struct git_call_args, git_status),
	DEFINE("git.symbolic_ref", "Read or set a symbolic ref.", symbolic_ref_spec,
	    struct git_call_args, git_symbolic_ref),
	DEFINE("git.tag", "Make or delete a tag.", tag_spec, struct git_call_args, git_tag),
	DEFINE("git.version", "git's version.", version_spec, struct git_call_args, git_version),
	{ .run = NULL },
};
