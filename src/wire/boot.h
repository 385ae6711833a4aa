/*
 * What tells one boot of a host from the next. A container has its machine's boot ID unless its
 * manager gives it one, so the start of process 1 counts too.
 */
#ifndef THINCTL_WIRE_BOOT_H
#define THINCTL_WIRE_BOOT_H

#include <stdbool.h>

#include "base/arena.h"
#include "base/macros.h"
#include "base/str.h"

/* The name of a boot on a host that shows neither. */
#define BOOT_UNKNOWN "/"

/* One word, from the boot ID and the text of /proc/1/stat. Either may be empty. */
const char *boot_name(struct arena *, struct str id, struct str init) NONNULL_RESULT;
const char *boot_of_this_machine(struct arena *) NONNULL_RESULT;
/* Only a part that both names have can differ, since a mount option may hide process 1. */
bool boot_differs(const char *old, const char *new);
/* The kernel's boot ID in such a name. */
struct str boot_kernel(const char *name);

#endif
