/*
 * `user` and `group` of archive.extracted. They apply to the archive's members and to the
 * directories that were made for those, and to nothing else that is in the destination.
 */
#ifndef THINCTL_STATES_ARCHIVE_OWNERS_H
#define THINCTL_STATES_ARCHIVE_OWNERS_H

#include "base/arena.h"
#include "data/value.h"
#include "states/archive/destination.h"
#include "states/lib/perms.h"
#include "thin/state.h"

/* The paths are normalized, and relative to the destination, which is itself ".". */
struct members {
	struct value *names; /* a set */
	struct value *parents; /* a set of the directories that lead to them */
	struct value *tops; /* a set of their first components */
};

struct members members_new(struct arena *);
void members_add(struct arena *, struct members *, const char *path);

/*
 * The set of directories that the archive shares with others, which keep their owner and mode.
 * They hold something that is not a member, as etc does when etc/app.conf is unpacked into /. The
 * single top directory of an archive, such as app, is the archive's own whatever it holds.
 */
struct value *members_shared_dirs(const struct members *, struct destination *);

/* Plans, passes the gate and reports. `only` is enforce_ownership_on, or NULL. */
int owners_enforce(struct state *, struct destination *, const struct members *,
    const struct perms *, const char *only);

#endif
