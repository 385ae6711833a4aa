/* Running git as a user, with the keys and passwords that a remote asks for. */
#ifndef THINCTL_STATES_DEPLOY_GIT_H
#define THINCTL_STATES_DEPLOY_GIT_H

#include <stdbool.h>

#include "base/arena.h"
#include "base/macros.h"
#include "base/proc.h"
#include "base/str.h"
#include "base/words.h"
#include "data/args.h"
#include "data/value.h"
#include "thin/agent.h"

/* The arguments that say who runs git. A table has the rows of those that apply. */
struct git_access {
	const char *user;
	struct value *identity;
	const char *https_user;
	const char *https_pass;
	const char *saltenv;
	struct value *git_opts;
};

/* user and its companions; identity, https_user and https_pass. */
extern const struct arg_spec git_user_spec[];
extern const struct arg_spec git_credentials_spec[];

struct git {
	struct task *task;
	const struct git_access *access;
	const char *user; /* NULL: the agent's own */
	const char *home;
	const char *dir; /* where git runs; at first the home directory */
	const char *remote; /* the URL that git_authorize() has returned, or NULL */
	bool dry_run; /* ssh must not remember a new host key */
	struct words env;
	struct words command; /* "git" and the options before the subcommand */
};

/* Needs no closing. */
int git_open(struct task *, const struct git_access *, struct git *);
/* As in Salt, a relative path starts at the user's home. */
const char *git_path(const struct git *, const char *path) NONNULL_RESULT;
/* Fails if git would follow, as root, a link that another user controls. `path` may be NULL. */
int git_check_path(const struct git *, const char *path);
/*
 * Offers https_user and https_pass, or else the user and password in the URL, to the server of that
 * URL and to no other. Returns the URL to give to git, which shows it in its arguments.
 */
const char *git_authorize(struct git *, const char *url);

/* `args` starts with the subcommand. A status other than 0 is not an error. */
int git_run(const struct git *, const char *const *args, struct proc_result *);
/* Sets the error for a command that failed, without any password from a URL. Returns -1. */
int git_failed(const struct git *, const char *const *args, const struct proc_result *);
/* The output without white space at its end. A status other than 0 is an error. */
const char *git_check(const struct git *, const char *const *args);
/* The same, but NULL is no error: it means that there is no such thing. */
const char *git_query(const struct git *, const char *const *args);
/* For commands that reach a remote: tries each identity in turn, and fails if none succeeds. */
int git_connect(const struct git *, const char *const *args, struct proc_result *);

/* Fails for a word that git would take for an option. `word` may be NULL. */
int git_check_word(const struct git *, const char *word);
/* Adds Salt's `opts`: a list, or text that is split as a shell would. */
int git_add_options(struct task *, struct value *opts, struct words *);
/* From lines of "COMMIT NAME", as ls-remote and show-ref print them: a dict from name to commit. */
struct value *git_parse_refs(struct arena *, struct str lines) NONNULL_RESULT;
/* Takes the next entry off output in which each ends with a NUL. */
bool git_next_entry(struct str *rest, struct str *entry);
/* Whether it could be a commit's name. */
bool git_is_hex(struct str);
/* Each of the last three may be NULL. */
void git_add_init_options(struct words *, bool bare, const char *template, const char *git_dir,
    const struct value *shared);

#endif
