#include <stdlib.h>
#include <string.h>

#include "base/ascii.h"
#include "base/buf.h"
#include "base/encode.h"
#include "base/err.h"
#include "base/fs.h"
#include "base/git_login.h"
#include "base/path.h"
#include "base/str.h"
#include "base/url.h"
#include "base/words.h"
#include "data/args.h"
#include "data/container.h"
#include "data/show.h"
#include "data/value.h"
#include "states/deploy/git.h"
#include "states/deploy/git_packed.h"
#include "states/lib/login.h"
#include "states/lib/paths.h"
#include "states/lib/scratch.h"
#include "states/lib/source.h"
#include "thin/accounts.h"
#include "thin/agent.h"
#include "thin/tool.h"

#define SSH_COMMAND "ssh -oBatchMode=yes -oStrictHostKeyChecking=accept-new"
/* For a dry run. ssh adds new host keys to the first of these files, and so remembers none. */
#define SSH_FORGETFUL " '-oUserKnownHostsFile=/dev/null ~/.ssh/known_hosts'"

const struct arg_spec git_user_spec[] = {
	ARG(struct git_access, user, ARG_TEXT, "the user to run git as"),
	ARG_WITHOUT_EFFECT("password", "it is for Windows"),
	ARG_WITHOUT_EFFECT("output_encoding", "git's output is taken as UTF-8"),
	{ 0 },
};

const struct arg_spec git_credentials_spec[] = {
	ARG(struct git_access, identity, ARG_LIST, "private ssh keys to try: paths or salt:// URLs",
	    .roles = ROLE_EACH_SOURCE),
	ARG(struct git_access, https_user, ARG_TEXT, "the user for an https:// remote"),
	ARG(struct git_access, https_pass, ARG_TEXT, "that user's password", .roles = ROLE_SECRET),
	{ 0 },
};

int
git_add_options(struct task *t, struct value *opts, struct words *words)
{
	if (!value_given(opts) || value_is_sequence(opts)) {
		for (size_t i = 0; opts != NULL && i < opts->len; i++)
			words_add(words, value_show_text(t->arena, opts->items[i]));
		return 0;
	}
	const char **split = shell_split(t->arena, value_show(t->arena, opts), t->err);
	if (split == NULL)
		return -1;
	words_extend(words, split);
	return 0;
}

int
git_open(struct task *t, const struct git_access *access, struct git *g)
{
	struct user user;

	*g = (struct git){ .task = t,
		.access = access,
		.user = access->user != NULL && *access->user != '\0' ? access->user : t->runas,
		.home = getenv("HOME") != NULL ? getenv("HOME") : "/",
		.env = words_new(t->arena),
		.command = words_new(t->arena) };
	if (g->user != NULL) {
		if (!accounts_user(t, g->user, &user))
			return err_unmet(t->err, "there is no user '%s'", g->user);
		login_environment(t, &user, "/bin/sh", &g->env);
		g->home = user.home;
	}
	g->dir = fs_is_dir(g->home) ? g->home : "/";
	words_setenv(&g->env, "LC_ALL", "C");
	words_setenv(&g->env, "GIT_TERMINAL_PROMPT", "0");
	/* Otherwise even `git status` rewrites the index. */
	words_setenv(&g->env, "GIT_OPTIONAL_LOCKS", "0");
	words_add(&g->command, "git");
	return git_add_options(t, access->git_opts, &g->command);
}

const char *
git_path(const struct git *g, const char *path)
{
	return path_join(g->task->arena, g->home, path);
}

int
git_check_path(const struct git *g, const char *path)
{
	return path != NULL ? paths_check_for_program(g->task, g->user, git_path(g, path)) : 0;
}

/* Salt puts these into a URL as they are, so trees have them with %XX escapes. */
static int
offer(struct git *g, const char *url, const char *user, const char *password)
{
	struct arena *ar = g->task->arena;

	return git_login_offer(&g->command, &g->env, url,
	    url_unescape(ar, str_of(user != NULL ? user : "")),
	    url_unescape(ar, str_of(password != NULL ? password : "")), g->task->err);
}

const char *
git_authorize(struct git *g, const char *url)
{
	struct arena *ar = g->task->arena;
	const struct git_access *access = g->access;
	struct url parts = url_parse(url);
	struct str user;
	struct str password;

	g->remote = url;
	if (access->https_user != NULL || access->https_pass != NULL) {
		if (!str_is(parts.scheme, "https"))
			return err_null(
			    g->task->err, "https_user and https_pass are only for an https:// URL");
		return offer(g, url, access->https_user, access->https_pass) < 0 ? NULL : url;
	}
	if (!str_among(str_dup(ar, parts.scheme), "http https") ||
	    !str_cut(parts.credentials, ":", &user, &password))
		return url;
	if (offer(g, url, str_dup(ar, user), str_dup(ar, password)) < 0)
		return NULL;
	return g->remote = url_without_credentials(ar, url);
}

/* Whether a command leaves the repository as it is. One that is not listed needs an open gate. */
static bool
only_inspects(const char *const *args)
{
	if (strcmp(args[0], "config") == 0) {
		for (args++; *args != NULL && **args == '-' && strcmp(*args, "--") != 0; args++)
			if (str_starts(str_of(*args), "--get"))
				return true;
		return false;
	}
	if (strcmp(args[0], "submodule") == 0)
		return args[1] != NULL && strcmp(args[1], "status") == 0;
	if (strcmp(args[0], "symbolic-ref") == 0)
		return args[1] != NULL && args[2] != NULL && args[3] == NULL &&
		    strcmp(args[1], "--quiet") == 0;
	return str_among(
	    args[0], "diff-tree for-each-ref ls-remote merge-base rev-list rev-parse status");
}

int
git_run(const struct git *g, const char *const *args, struct proc_result *result)
{
	struct words argv = words_new(g->task->arena);

	if (!only_inspects(args) && git_check_path(g, g->dir) < 0)
		return -1;
	words_extend(&argv, g->command.items);
	words_extend(&argv, args);
	return tool_run(g->task,
	    (struct tool){ .argv = argv.items,
		.env = g->env.items,
		.cwd = g->dir,
		.user = g->user,
		.inspects = only_inspects(args) },
	    result);
}

int
git_failed(const struct git *g, const char *const *args, const struct proc_result *result)
{
	struct task *t = g->task;

	tool_failed(t, WORDS("git", args[0]), result);
	return err_set(t->err, "%s", url_redacted_in(t->arena, str_of(t->err->text)));
}

const char *
git_check(const struct git *g, const char *const *args)
{
	struct proc_result result;

	if (git_run(g, args, &result) < 0 ||
	    (result.status != 0 && git_failed(g, args, &result) < 0))
		return NULL;
	return str_dup(g->task->arena, str_trim_right(result.out));
}

const char *
git_query(const struct git *g, const char *const *args)
{
	struct proc_result result;

	if (git_run(g, args, &result) < 0 || result.status != 0)
		return NULL;
	return str_dup(g->task->arena, str_trim_right(result.out));
}

static int
run_with_key(
    const struct git *g, const char *key, const char *const *args, struct proc_result *result)
{
	struct arena *ar = g->task->arena;
	struct git keyed = *g;

	keyed.env = words_new(ar);
	words_extend(&keyed.env, g->env.items);
	if (key != NULL)
		words_setenv(&keyed.env, "GIT_SSH_COMMAND",
		    str_printf(ar, SSH_COMMAND "%s -i %s", g->dry_run ? SSH_FORGETFUL : "",
			shell_quote(ar, str_of(key))));
	if (git_run(&keyed, args, result) < 0)
		return -1;
	return result->status == 0 ? 0 : git_failed(g, args, result);
}

/* A key from the master is on the host only for as long as the command runs. */
static int
run_with_identity(const struct git *g, struct value *identity, const char *const *args,
    struct proc_result *result)
{
	struct task t = *g->task;
	const char *key = accounts_expand_home(&t, value_show_text(t.arena, identity));
	struct scratch scratch;
	struct source source;

	if (!str_starts(str_of(key), "salt://")) {
		if (*key != '/' || !fs_is_file(key))
			return err_unmet(t.err,
			    "the identity '%.*s' is not the absolute path of a file",
			    (int)strcspn(key, "\n"), key);
		return run_with_key(g, key, args, result);
	}
	if (g->access->saltenv != NULL)
		t.saltenv = g->access->saltenv;
	if (source_locate(&t, identity, SOURCE_UNHASHED, NULL, &source) < 0 ||
	    scratch_open(&t, g->user, &scratch) < 0)
		return -1;
	key = scratch_add(&scratch, "identity", &source);
	int rc = key != NULL ? run_with_key(g, key, args, result) : -1;

	scratch_close(&scratch);
	return rc;
}

int
git_connect(const struct git *g, const char *const *args, struct proc_result *result)
{
	const struct value *identities = g->access->identity;
	struct buf failures = buf_new(g->task->arena);
	struct git redirected = *g;
	int packed = git_packed_offer(&redirected, args[0]);

	if (packed != 0 || !value_truthy(identities))
		return packed < 0 ? -1 : run_with_key(&redirected, NULL, args, result);
	for (size_t i = 0; i < identities->len; i++) {
		if (run_with_identity(g, identities->items[i], args, result) == 0)
			return 0;
		buf_separate(&failures, "\n");
		buf_add_text(&failures, g->task->err->text);
	}
	return err_set(g->task->err, "%s", buf_text(&failures));
}

int
git_check_word(const struct git *g, const char *word)
{
	return word != NULL && *word == '-' ?
	    err_set(
		g->task->err, "'%s' cannot be a name in git, since it starts with a dash", word) :
	    0;
}

bool
git_is_hex(struct str text)
{
	return str_only(text, ASCII_HEX);
}

struct value *
git_parse_refs(struct arena *ar, struct str lines)
{
	struct value *refs = dict_new(ar);
	struct str line;
	struct str commit;

	while (str_next_line(&lines, &line))
		if (str_next_word(&line, &commit) && str_trim(line).len > 0)
			dict_put(refs, value_str(ar, str_trim(line)), value_str(ar, commit));
	return refs;
}

bool
git_next_entry(struct str *rest, struct str *entry)
{
	size_t end = str_find(*rest, STR("\0"));

	if (end == STR_NOT_FOUND)
		return false;
	*entry = str_slice(*rest, 0, end);
	*rest = str_from(*rest, end + 1);
	return true;
}

void
git_add_init_options(struct words *words, bool bare, const char *template, const char *git_dir,
    const struct value *shared)
{
	struct arena *ar = words->arena;

	if (bare)
		words_add(words, "--bare");
	if (template != NULL)
		words_add(words, str_printf(ar, "--template=%s", template));
	if (git_dir != NULL)
		words_add(words, str_printf(ar, "--separate-git-dir=%s", git_dir));
	/* YAML has taken the zero off a mode such as 0660. */
	if (value_given(shared))
		words_add(words,
		    str_printf(ar, "--shared=%s%s", shared->kind == VALUE_INT ? "0" : "",
			str_ascii_lower(ar, value_show(ar, shared))));
}
