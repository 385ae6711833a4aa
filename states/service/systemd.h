/* The systemd back end, and what only systemd can do.
 * Masks also work where it has not booted the system. */
#ifndef THINCTL_STATES_SERVICE_SYSTEMD_H
#define THINCTL_STATES_SERVICE_SYSTEMD_H

#include <stdbool.h>
#include <time.h>

#include "data/value.h"
#include "states/service/manager.h"
#include "thin/agent.h"

/* Fails unless it is installed. */
int systemd_require(struct task *);
int systemd_reload(struct task *);

/* Whether the unit is on its way up, as between two automatic restarts: 1, 0 or -1. */
int systemd_is_starting(const struct service *);
/* Whether the unit has no [Install] section, and so cannot be enabled or disabled: 1, 0 or -1. */
int systemd_is_static(const struct service *);

/* A `runtime` mask lasts until the next boot. */
bool systemd_masked(const struct service *, bool runtime);
int systemd_set_masked(const struct service *, bool runtime, bool on);

/* Adds what the unit has logged since then to the error, as far as this user may read it. */
void systemd_add_journal(const struct service *, struct timespec since);
/* The unit's properties. */
struct value *systemd_show(const struct service *);
/* The set of units whose files are in a state such as "static". */
struct value *systemd_unit_files(const struct service *, const char *state);

#endif
