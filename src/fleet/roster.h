/* The hosts that can be reached, and how. */
#ifndef THINCTL_FLEET_ROSTER_H
#define THINCTL_FLEET_ROSTER_H

#include <stdbool.h>
#include <stddef.h>
#include <stdint.h>

#include "base/arena.h"
#include "base/err.h"
#include "data/value.h"
#include "fleet/host_settings.h"

struct roster {
	struct roster_host *hosts;
	size_t len;
};

/*
 * The hosts of a flat roster whose ID matches a glob, in the file's order. `defaults` is a dict of
 * the settings for those that a host lacks, and `overrides` of those that win over a host's.
 */
int roster_select(struct arena *, const char *path, const char *target,
    const struct value *defaults, const struct value *overrides, struct roster *, struct err *);
/* This machine alone. */
int roster_local(
    struct arena *, const char *id, const struct value *settings, struct roster *, struct err *);

#endif
