/*
 * Users and groups. A static program cannot load NSS modules, so these read /etc/passwd and
 * /etc/group, and ask getent for what is not there.
 */
#ifndef THINCTL_THIN_ACCOUNTS_H
#define THINCTL_THIN_ACCOUNTS_H

#include <stdbool.h>
#include <sys/types.h>

#include "base/macros.h"
#include "base/proc.h"
#include "data/value.h"
#include "thin/agent.h"

struct user {
	const char *name;
	const char *password;
	uid_t uid;
	gid_t gid;
	const char *gecos;
	const char *home;
	const char *shell;
};

struct group {
	const char *name;
	const char *password;
	gid_t gid;
	struct value *members; /* list of names */
};

/* Each takes a name or a number as text, and returns whether there is such an account. */
bool accounts_user(struct task *, const char *who, struct user *);
bool accounts_group(struct task *, const char *which, struct group *);
/* The name, or the number as text if it has none. */
const char *accounts_user_name(struct task *, uid_t) NONNULL_RESULT;
const char *accounts_group_name(struct task *, gid_t) NONNULL_RESULT;

/* Replaces a leading "~" or "~USER" by that home directory, if there is one. */
const char *accounts_expand_home(struct task *, const char *path) NONNULL_RESULT;
/* Has that done to every argument of the type ARG_PATH. */
void accounts_serve_arguments(struct agent *);

/* Every entry of "passwd" or "group", each a list of its fields as text. */
struct value *accounts_entries(struct task *, const char *database) NONNULL_RESULT;
/* The user's IDs and groups, for starting a program as that user. */
struct proc_identity accounts_identity(struct task *, const struct user *);

/* What getent prints for the key, or for the whole database if that is NULL. It may be empty. */
const char *accounts_getent(struct task *, const char *database, const char *key) NONNULL_RESULT;
/*
 * If getent fails, a look-up finds nothing and the accounts are in doubt. No state passes the gate
 * then, and accounts_check(), which follows every state and function, reports the failure once.
 */
bool accounts_in_doubt(const struct task *);
int accounts_check(struct task *);

#endif
