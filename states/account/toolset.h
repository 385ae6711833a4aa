/* The programs that change accounts, behind one interface. Each function returns 0 or -1. */
#ifndef THINCTL_STATES_ACCOUNT_TOOLSET_H
#define THINCTL_STATES_ACCOUNT_TOOLSET_H

#include <stdbool.h>
#include <stdint.h>

#include "base/arena.h"
#include "base/macros.h"
#include "data/value.h"
#include "states/account/lookup.h"
#include "thin/agent.h"

struct toolset;

struct account_db {
	struct task *task;
	const char *root; /* of another system, or NULL */
	const struct toolset *tools;
	const char
	    *lookup_root; /* `root`, or "/" to leave the accounts of directory services out */
};

#define ACCOUNT_LOCAL_ROW(holder) \
	ARG(holder, local, ARG_BOOL, "disregard an account of this name in a directory service")

/* A member that is NULL gets the system's default. IDs are text, and `gid` may be a name. */
struct new_user {
	const char *name;
	const char *uid;
	const char *gid;
	const char *home;
	const char *shell;
	const char *gecos;
	struct value *usergroup; /* whether to make a group of the same name; may be None */
	bool unique;
	bool system;
	bool createhome;
	bool nologinit;
};

/* An option for set_field(). */
enum field_option {
	FIELD_PLAIN,
	FIELD_SHARED_ID, /* another account may have this ID too */
	FIELD_MOVE_HOME,
};

struct toolset {
	int (*add_user)(const struct account_db *, const struct new_user *);
	int (*delete_user)(const struct account_db *, const char *name, bool with_home, bool force);
	int (*set_field)(const struct account_db *, const char *name, enum passwd_field,
	    const char *value, enum field_option);
	/* Puts a user into a list of groups and, unless `append`, into no others. */
	int (*set_groups)(
	    const struct account_db *, const char *name, const struct value *groups, bool append);

	int (*add_group)(const struct account_db *, const char *name, const char *gid, bool system,
	    bool shared_id);
	int (*delete_group)(const struct account_db *, const char *name);
	int (*set_gid)(
	    const struct account_db *, const char *name, const char *gid, bool shared_id);
	int (*set_member)(
	    const struct account_db *, const char *name, const char *user, bool member);
	int (*set_members)(const struct account_db *, const char *name, const struct value *users);

	/* An empty hash lets the user in without a password. */
	int (*set_hash)(const struct account_db *, const char *name, const char *hash);
	int (*set_locked)(const struct account_db *, const char *name, bool locked);
	int (*set_ageing)(const struct account_db *, const char *name, enum ageing, int64_t days);
};

extern const struct toolset toolset_busybox;
extern const struct toolset toolset_shadow;

/*
 * Finds the tools with which to change the account `name`. Fails if that is not a valid name, or if
 * the account databases cannot be read.
 */
int account_db_open(struct task *, const char *root, const char *name, struct account_db *);
/* With `local`, an account counts as existing only if it is in the host's own files. */
void account_db_keep_local(struct account_db *, bool local);
/* Fails if the tools cannot set the least number of days between changes of password. */
int account_check_min_days(const struct account_db *);
/* Fails unless `name` is safe as a program's argument and as a member of a list. */
int account_check_name(struct task *, const char *name);
/* Fails if `value`, which may be NULL, would break a line of /etc/passwd. No error shows it. */
int account_check_field(struct task *, const char *what, const char *value);

/* The user, or NULL with an error. */
struct value *account_require_user(const struct account_db *, const char *name);
/* A list of names from a list, or from text with commas. NULL, with an error, if one is invalid. */
struct value *account_names(struct task *, struct value *);
/* The names in `these` that are not in `those`. */
struct value *names_without(
    struct arena *, const struct value *these, const struct value *those) NONNULL_RESULT;

/* For an execution function: True, or for a failure False, as in Salt, with the reason logged. */
struct value *account_outcome(struct task *, int rc) NONNULL_RESULT;

#endif
