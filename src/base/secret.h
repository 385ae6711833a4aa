/* The secrets that this process has seen, so that they can be kept out of what it reports. */
#ifndef THINCTL_BASE_SECRET_H
#define THINCTL_BASE_SECRET_H

#include <stddef.h>

#include "base/arena.h"
#include "base/str.h"

#define SECRET_MASK "**********"

/* Also notes each of its lines, as a diff shows them. What is under four bytes long is left out. */
void secret_note(struct str);
/* How often that was called, also for those that are left out. */
size_t secret_times_noted(void);
/* The texts that are masked. */
size_t secret_count(void);
struct str secret_at(size_t index);
/* Returns `text` itself if it holds none, and else a terminated copy. */
struct str secret_mask(struct arena *, struct str text);

#endif
