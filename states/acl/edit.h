/* One change to the ACLs of a file, or of a whole tree. */
#ifndef THINCTL_STATES_ACL_EDIT_H
#define THINCTL_STATES_ACL_EDIT_H

#include <stdbool.h>
#include <stdint.h>

#include "data/args.h"
#include "data/value.h"
#include "states/acl/acl.h"
#include "thin/agent.h"
#include "thin/function.h"

#define ACL_TYPE_HELP "user, group, mask or other; with default: in front, for new files"
#define ACL_NAME_HELP "a user or group; without it, the file's owner or group"
#define ACL_PERMS_HELP "such as rw; X is x for directories and for files that are executable"

enum acl_action {
	ACL_SET,
	ACL_REMOVE,
	ACL_WIPE,
};

struct acl_edit {
	enum acl_action action;
	const char *type;
	const struct value *names; /* a list; an empty name is the file's own user or group */
	const char *perms;
	bool recurse;
	bool wipes_first; /* for ACL_SET: a file that changes loses its other entries */

	/* The outcome. */
	int64_t files_changed;
	const char *old_perms; /* of the first entry that changes, or NULL if there was none */
	const char *masked_path; /* the first file whose mask hides a right that was asked for */
};

/* Without `writes`, it only fills in the outcome, and fails where writing would be refused. */
int acl_edit_apply(struct task *, struct acl_edit *, const char *path, bool writes);

/* Calls `visit` for a file and, with `recurse`, for all below it but symbolic links. */
typedef int acl_visitor(const struct acl_file *, const char *mount, void *context);
int acl_walk(struct task *, const char *path, bool recurse, acl_visitor *visit, void *context);

extern const struct function_def acl_functions[];

#endif
