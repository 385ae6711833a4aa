/*
 * Accounts as Salt's user.info, group.info and shadow.info describe them. With a `root`, only the
 * files below that directory count; without one, directory services do too. Names are never taken
 * for numbers.
 */
#ifndef THINCTL_STATES_ACCOUNT_LOOKUP_H
#define THINCTL_STATES_ACCOUNT_LOOKUP_H

#include <stdint.h>

#include "base/macros.h"
#include "data/args.h"
#include "data/value.h"
#include "thin/agent.h"

#define ACCOUNT_ROOT_ROW(holder) ARG(holder, root, ARG_PATH, "the root directory of another system")

#define SECONDS_PER_DAY 86400

enum passwd_field {
	PASSWD_NAME,
	PASSWD_PASSWORD,
	PASSWD_UID,
	PASSWD_GID,
	PASSWD_GECOS,
	PASSWD_HOME,
	PASSWD_SHELL,
};

#define GROUP_GID 2
#define GROUP_MEMBERS 3
#define SHADOW_FIRST_NUMBER 2

/* What the fields of a user's comment are called, in their order. */
#define GECOS_FIELDS 5
extern const char *const gecos_names[GECOS_FIELDS];

/* The numbers in a shadow entry, in their order. -1 stands for an empty field. */
enum ageing {
	AGEING_CHANGED,
	AGEING_MIN,
	AGEING_MAX,
	AGEING_WARN,
	AGEING_INACTIVE,
	AGEING_EXPIRE,
	AGEING_FIELDS,
};

extern const char *const ageing_names[AGEING_FIELDS];

/* The path of "passwd", "group" or "shadow". */
const char *lookup_path(struct task *, const char *root, const char *database) NONNULL_RESULT;
/* Every entry of such a database, each a list of its fields as text. */
struct value *lookup_entries(struct task *, const char *root, const char *database) NONNULL_RESULT;
/* The sorted names in such a database. Fails as lookup_check() does. */
struct value *lookup_names(struct task *, const char *root, const char *database);

/* These give NULL, with no error, for an account that does not exist. */
struct value *lookup_user(struct task *, const char *root, const char *name);
struct value *lookup_group(struct task *, const char *root, const char *name);
struct value *lookup_shadow(struct task *, const char *root, const char *name);

/* The number as text if the group has no name. */
const char *lookup_group_name(struct task *, const char *root, int64_t gid) NONNULL_RESULT;

/* The descriptions of entries. */
struct value *describe_user(
    struct task *, const char *root, const struct value *entry) NONNULL_RESULT;
struct value *describe_group(struct task *, const struct value *entry) NONNULL_RESULT;

/*
 * The look-ups find nothing in a file that they cannot read, so call these first. One fails if
 * passwd or group cannot be read, the other if there is a shadow file that cannot.
 */
int lookup_check(struct task *, const char *root);
int lookup_check_shadow(struct task *, const char *root);

#endif
