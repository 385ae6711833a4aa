/* Compares the values of kernel settings, which the kernel often shows in another spelling. */
#ifndef THINCTL_STATES_SYSCTL_SPELLING_H
#define THINCTL_STATES_SYSCTL_SPELLING_H

#include <stdbool.h>

#include "base/arena.h"
#include "base/str.h"

/*
 * Whether a setting that has the value `found` would stay as it is if `wanted` were written to it.
 * `path` is the setting's file below /proc/sys. For example, "0x3" leaves "3" as it is, and the
 * reserved ports "8080,8081" leave "8080-8081". False if that cannot be known without trying.
 */
bool sysctl_value_holds(struct arena *, const char *path, struct str found, struct str wanted);
/* Whether `wanted` has more numbers than the setting takes, so that the kernel ignores the rest. */
bool sysctl_value_overflows(struct arena *, const char *path, struct str found, struct str wanted);

#endif
