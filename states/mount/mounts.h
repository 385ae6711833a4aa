/* What is mounted or used for swap, and the programs that change it. */
#ifndef THINCTL_STATES_MOUNT_MOUNTS_H
#define THINCTL_STATES_MOUNT_MOUNTS_H

#include <stdbool.h>

#include "base/macros.h"
#include "base/str.h"
#include "data/value.h"
#include "thin/agent.h"

struct mount_request {
	const char *name; /* the mount point */
	const char *device; /* NULL to let mount look the name up in /etc/fstab */
	const char *fstype; /* may be NULL */
	struct value *opts; /* as in `struct fstab_entry` */
	const char *user; /* who runs the program; may be NULL */
	bool mkmnt;
};

/* What mount.active gives, by escaped mount point, but without the devices' UUIDs and labels. */
struct value *mounts_active(struct task *, bool extended);
/* The extended description of what is mounted at `name`; None if nothing is. */
struct value *mounts_find(struct task *, const char *name);

int mounts_make_point(struct task *, const struct mount_request *);
int mounts_mount(struct task *, const struct mount_request *);
/* Mounts it if it is not mounted. */
int mounts_remount(struct task *, const struct mount_request *);
/* `what` is a mount point or a device. With `lazy`, it is detached even if it is busy. */
int mounts_unmount(struct task *, const char *what, const char *user, bool lazy);

/* By escaped path, as mount.swaps gives them. */
struct value *mounts_swaps(struct task *);
/* The description of a swap area, by path or tag; None if it is not in use. */
struct value *mounts_find_swap(struct task *, const char *name);
/* Returns the description. `priority` may be NULL. */
struct value *mounts_swap_on(struct task *, const char *name, const char *priority);

/*
 * The kernel does not show every option, so those of the latest mount are kept where a minion
 * keeps them. The record is an empty dict if there is none. Passwords are left out of it.
 */
struct value *mounts_recall(struct task *, const char *name) NONNULL_RESULT;
int mounts_remember(struct task *, const char *name, const struct mount_request *);
int mounts_forget(struct task *, const char *name);
bool mounts_is_password(struct str option);

#endif
