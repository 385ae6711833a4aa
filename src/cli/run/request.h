/* What the words of the command line ask for, settled before any login. */
#ifndef THINCTL_CLI_RUN_REQUEST_H
#define THINCTL_CLI_RUN_REQUEST_H

#include "base/err.h"
#include "cli/config/config.h"
#include "fleet/job/job.h"

/*
 * Fills in the job's function and arguments, whether it is a dry run, and how it takes the lock.
 * Whatever might have been meant as a dry run but would not be one is an error.
 */
int request_read(const struct config *, struct job *, struct err *);

#endif
