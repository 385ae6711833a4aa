/* The options --guard, --guard-timeout and --rollback. */
#ifndef THINCTL_CLI_RUN_GUARD_H
#define THINCTL_CLI_RUN_GUARD_H

#include "base/err.h"
#include "cli/config/config.h"
#include "fleet/job/job.h"

/* Puts them into a job whose kind and function are known. Refuses them where they cannot work. */
int guard_read(const struct config *, struct job *, struct err *);

#endif
