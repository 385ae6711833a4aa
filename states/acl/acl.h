/*
 * A file's POSIX access control lists, in the extended attributes where the kernel keeps them.
 * setfacl is not used, since it would cross mounts and follow links that were swapped in.
 */
#ifndef THINCTL_STATES_ACL_ACL_H
#define THINCTL_STATES_ACL_ACL_H

#include <linux/posix_acl.h>
#include <stdbool.h>
#include <stddef.h>
#include <stdint.h>
#include <sys/stat.h>

#include "thin/agent.h"

#define ACL_NO_ID UINT32_MAX

struct acl_entry {
	unsigned tag; /* ACL_USER_OBJ and so on */
	uint32_t id; /* of an ACL_USER or ACL_GROUP; otherwise ACL_NO_ID */
	unsigned perms;
};

/* The entries are in the kernel's order. A default list may be empty. */
struct acl {
	struct arena *arena;
	struct acl_entry *entries;
	size_t len;
};

struct acl_file {
	struct task *task;
	const char *path; /* for messages */
	int fd; /* opened with O_PATH */
	struct stat info;
};

/* For a file without an access list, that is the three entries of its mode. */
int acl_load(const struct acl_file *, bool is_default, struct acl *);
int acl_store(const struct acl_file *, bool is_default, const struct acl *);
bool acl_same(const struct acl *, const struct acl *);

struct acl_entry *acl_find(const struct acl *, unsigned tag, uint32_t id);
/* These return a new list, whose mask lets no other entry gain more than the change needs. */
struct acl acl_with(const struct acl *, struct acl_entry);
struct acl acl_without(const struct acl *, unsigned tag, uint32_t id);
/* Only the entries of the owner, the group and the others. The group keeps its effective rights. */
struct acl acl_stripped(const struct acl *);

#endif
