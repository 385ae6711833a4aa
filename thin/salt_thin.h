/*
 * The thin of Salt's own Python. It is cached inside the agent's thin, so that it is kept, replaced
 * and wiped along with that. A session works with a link to it in its store.
 */
#ifndef THINCTL_THIN_SALT_THIN_H
#define THINCTL_THIN_SALT_THIN_H

#include "data/value.h"
#include "thin/agent.h"

/* Where a detached job's `files` describe it. */
#define SALT_THIN_KEY "python|salt"

/* Returns its path in the store. It is fetched unless the cached one has the right digest. */
const char *salt_thin_obtain(struct task *, struct value *description);

#endif
