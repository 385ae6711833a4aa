/* Writes an archive's members into a destination. Each file appears whole, by rename. */
#ifndef THINCTL_STATES_ARCHIVE_UNPACK_H
#define THINCTL_STATES_ARCHIVE_UNPACK_H

#include "data/value.h"
#include "states/archive/destination.h"
#include "states/archive/recipe.h"
#include "thin/agent.h"

/* Finds what would stop the unpacking halfway: a wrong password, or a damaged zip file. */
int unpack_check(struct task *, const char *path, const char *label, const struct recipe *);
/*
 * The destination must exist. Adds the name of each member that it has written, as the archive has
 * it, to the list `names`.
 */
int unpack(struct destination *, const char *path, const char *label, const struct recipe *,
    struct value *names);

/* Cuts such a list short as Salt's `trim_output` says: at a number, or at 100 for True. */
struct value *unpack_trim(
    struct task *, struct value *names, struct value *trim_output, const struct recipe *);

#endif
