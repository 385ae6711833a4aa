/* A file of SSH keys: a text file that usually lies in a directory that its user controls. */
#ifndef THINCTL_STATES_ACCOUNT_KEY_FILE_H
#define THINCTL_STATES_ACCOUNT_KEY_FILE_H

#include "states/lib/perms.h"
#include "states/lib/text_file.h"
#include "thin/accounts.h"
#include "thin/agent.h"

#define KEY_FILE_PUBLIC_DIR \
	((struct perms){ .uid = PERMS_ANY_ID, .gid = PERMS_ANY_ID, .mode = 0755 })

struct key_file {
	struct text_file text;
	struct perms perms; /* to write it with */
	struct perms dir_perms; /* for its directory, if that has to be made */
};

/* A missing file has no lines. A new one is private to `owner`, which may be NULL. */
int key_file_read(struct task *, const char *path, const struct user *owner, struct key_file *);
/* The file of a user who does not exist. It has no lines, and its `text.path` is NULL. */
struct key_file key_file_of_nobody(struct task *);
/* Replaces the file if it was edited, and makes its directory if need be. */
int key_file_write(const struct key_file *);

#endif
