/* Whether what is mounted is what a state asks for. `active` is what mounts_find() gave. */
#ifndef THINCTL_STATES_MOUNT_MATCH_H
#define THINCTL_STATES_MOUNT_MATCH_H

#include "base/macros.h"
#include "data/value.h"
#include "states/mount/mounts.h"
#include "thin/agent.h"

/* What a state says about options that the kernel does not show as they were given. */
struct option_rules {
	struct value *invisible_options; /* these three are lists */
	struct value *invisible_keys;
	struct value *hidden_opts;
	struct value *ignored_keys; /* by type of file system; may be NULL */
	struct value *translations; /* may be NULL */
};

/* Returns 1, 0, or -1 if the wanted device does not exist, so that it cannot be mounted either. */
int mount_match_device(struct task *, const struct mount_request *, const struct value *active);
/* Whether one of the regular expressions matches the device that is mounted: 1, 0 or -1. */
int mount_match_pattern(struct task *, const struct value *patterns, const struct value *active);

/* The options that are not in effect, and those that the latest mount had and this one lacks. */
struct value *mount_match_options(struct task *, const struct mount_request *,
    const struct option_rules *, const struct value *active) NONNULL_RESULT;

/*
 * For a bind mount, its options together with those of the file system that its source is on. Salt
 * writes that list to the fstab and to its record once the mount exists. NULL for other mounts.
 */
struct value *mount_match_inherited(struct task *, const struct mount_request *);

#endif
