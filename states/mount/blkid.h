/* The tags of block devices, such as UUID and LABEL, as blkid reports them. */
#ifndef THINCTL_STATES_MOUNT_BLKID_H
#define THINCTL_STATES_MOUNT_BLKID_H

#include <stdbool.h>

#include "base/macros.h"
#include "data/value.h"
#include "thin/agent.h"

/* A dict of tags for each device. It is empty without blkid. `device` may be NULL for all. */
struct value *blkid_probe(struct task *, const char *device) NONNULL_RESULT;
/* Whether `spec` names a device by a tag, as UUID=... does. */
bool blkid_is_tag(const char *spec);
/* As blkid_probe(), for the devices that have this tag. */
struct value *blkid_search(struct task *, const char *tag) NONNULL_RESULT;

#endif
