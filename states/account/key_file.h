/* A file of SSH keys. It mostly lies where its user can plant links: see states/lib/paths.h. */
#ifndef THINCTL_STATES_ACCOUNT_KEY_FILE_H
#define THINCTL_STATES_ACCOUNT_KEY_FILE_H

#include <stdbool.h>

#include "base/str.h"
#include "data/value.h"
#include "states/lib/perms.h"
#include "thin/accounts.h"
#include "thin/agent.h"

#define KEY_FILE_PUBLIC_DIR \
	((struct perms){ .uid = PERMS_ANY_ID, .gid = PERMS_ANY_ID, .mode = 0755 })

struct key_file {
	struct task *task;
	const char *path;
	bool exists;
	struct str contents;
	struct value *lines; /* a list, without the line ends */
	struct perms perms; /* to write it with: the old file's, or else those given */
	struct perms dir_perms; /* for its directory, if that has to be made */
};

/* A missing file has no lines. A new one is private to `owner`, which may be NULL. */
int key_file_read(struct task *, const char *path, const struct user *owner, struct key_file *);
/* Replaces the file by its lines. */
int key_file_write(const struct key_file *);

#endif
