/* The settings for the hosts that mine.get asks. */
#ifndef THINCTL_CLI_RUN_PEERS_H
#define THINCTL_CLI_RUN_PEERS_H

#include "base/err.h"
#include "cli/config/config.h"
#include "fleet/job/job.h"

/* Fills in the job's `mine`. The job must have its inventory. */
int peers_read(const struct config *, struct job *, struct err *);

#endif
