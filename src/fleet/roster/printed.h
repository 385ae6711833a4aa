/*
 * What a program has printed comes from a cloud's tags and the like, which others may write. So it
 * may say where a host is and how to log in, but nothing that makes the master run a command.
 * Everything here is a list of what is allowed: a new roster key or setting is closed by default.
 */
#ifndef THINCTL_FLEET_ROSTER_PRINTED_H
#define THINCTL_FLEET_ROSTER_PRINTED_H

#include <stdbool.h>

#include "base/arena.h"
#include "base/err.h"
#include "base/str.h"
#include "data/value.h"

/* IDs reach file names, and commands in pillar templates. */
int printed_check_id(struct str id, struct err *);
/* One roster key. minion_opts need printed_is_setting() as well. */
int printed_check_key(struct arena *, const char *name, struct value *, struct err *);
/* Whether a variable may be a setting. The others are only data, under SLS_VARIABLES. */
bool printed_is_setting(const char *name, const struct value *);
/* A whole entry as it may be used, or one that holds only its fault. */
struct value *printed_entry(struct arena *, const struct value *id, const struct value *keys);

#endif
