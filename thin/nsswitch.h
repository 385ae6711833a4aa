/* Where the C library of the host looks up names, as /etc/nsswitch.conf says. */
#ifndef THINCTL_THIN_NSSWITCH_H
#define THINCTL_THIN_NSSWITCH_H

#include <stdbool.h>

#include "base/arena.h"
#include "base/macros.h"
#include "data/value.h"

/* The words on the lines of a database such as "hosts": its sources, and actions in brackets. */
struct value *nsswitch_sources(struct arena *, const char *database) NONNULL_RESULT;
/* Whether it is certain that nothing but /etc/group makes users members of groups. */
bool nsswitch_groups_are_local(struct arena *);

#endif
