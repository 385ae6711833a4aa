/* The commands that start a shell on a host without ssh. */
#ifndef THINCTL_FLEET_CONTAINER_COMMAND_H
#define THINCTL_FLEET_CONTAINER_COMMAND_H

#include "base/arena.h"
#include "base/err.h"
#include "fleet/roster/host_settings.h"

/* The command that runs `shell`, an argument vector, on a host with a connection or a command. */
const char *const *container_command(
    struct arena *, const struct roster_host *, const char *const *shell, struct err *);

#endif
