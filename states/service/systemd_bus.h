/*
 * Asks systemd about a unit as systemctl does: in the D-Bus protocol, at the socket that it keeps
 * for root. An answer takes a fraction of the time that starting systemctl does, so it need not be
 * read ahead, and is never out of date. Nothing is changed this way.
 */
#ifndef THINCTL_STATES_SERVICE_SYSTEMD_BUS_H
#define THINCTL_STATES_SERVICE_SYSTEMD_BUS_H

#include "data/value.h"
#include "thin/agent.h"

/* The key for a word such as "enabled". It is None for a unit without a file. */
#define SYSTEMD_BUS_FILE_STATE "file_state"

/*
 * The properties in `names`, which has commas between them, as `systemctl show` prints them, and
 * the state of the unit's file. NULL, without an error, if only systemctl can tell.
 */
struct value *systemd_bus_ask(struct task *, const char *unit, const char *names);

#endif
