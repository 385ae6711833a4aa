/* The options --reboot-if-needed and --reboot-timeout. */
#ifndef THINCTL_CLI_RUN_REBOOT_H
#define THINCTL_CLI_RUN_REBOOT_H

#include "base/err.h"
#include "cli/config/config.h"
#include "fleet/job/job.h"

/* Call it once the job's function is known. */
int reboot_read(const struct config *, struct job *, struct err *);

#endif
