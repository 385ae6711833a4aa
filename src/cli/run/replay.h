/* --show-run: gives the recorded results of a run to a report, as if they had just come in. */
#ifndef THINCTL_CLI_RUN_REPLAY_H
#define THINCTL_CLI_RUN_REPLAY_H

#include "base/err.h"
#include "cli/config/config.h"

/* Returns 0 if the run was shown, however it had ended, or -1. */
int replay_run(const struct config *, const char *id, struct err *);

#endif
