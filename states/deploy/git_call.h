/* What the git.* functions share. Most are one git command, with a caller's `opts` in it. */
#ifndef THINCTL_STATES_DEPLOY_GIT_CALL_H
#define THINCTL_STATES_DEPLOY_GIT_CALL_H

#include <stdbool.h>

#include "base/words.h"
#include "data/args.h"
#include "data/value.h"
#include "states/deploy/git.h"
#include "thin/agent.h"

/* One struct serves them all; each table gives Salt's names to the members that apply. */
struct git_call_args {
	const char *cwd;
	const char *first; /* operands, in git's order */
	const char *second;
	const char *text; /* what is no operand, such as a message */
	struct value *list;
	struct value *opts;
	bool flag;
	bool other_flag;
	struct git_access access;
};

#define GIT_CWD_ROW \
	ARG_NAMED("cwd", struct git_call_args, cwd, ARG_TEXT, "the repository", .required = true)
#define GIT_OPTS_ROWS \
	ARG_NAMED( \
	    "opts", struct git_call_args, opts, ARG_ANY, "further options for the subcommand"), \
	    ARG_NAMED("git_opts", struct git_call_args, access.git_opts, ARG_ANY, \
		"options for git itself")
#define GIT_USER_ROWS \
	ARGS_FROM(struct git_call_args, access, git_user_spec), \
	    ARG_WITHOUT_EFFECT("ignore_retcode", "commands are never logged")
#define GIT_REMOTE_ROWS \
	GIT_USER_ROWS, ARGS_FROM(struct git_call_args, access, git_credentials_spec), \
	    ARG_NAMED("saltenv", struct git_call_args, access.saltenv, ARG_TEXT, \
		"the environment of a salt:// identity")

struct git_call {
	const char *const *start; /* the subcommand and its fixed options */
	const char *const *end; /* what follows `opts` and the operands; may be NULL */
	bool with_stderr; /* git tells there what it did */
	const char *const *creates; /* the directories of a new repository; may be NULL */
};

/* Runs git in `cwd`, unless that is NULL, and returns its output as a str. */
struct value *git_call(struct task *, const struct git_call_args *, struct git_call);
/* Adds the items of a list, or of text with commas. */
void git_add_list(struct value *list, struct words *);

#endif
