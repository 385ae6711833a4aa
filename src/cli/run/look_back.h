/* --history and --show-run, which only read the history. */
#ifndef THINCTL_CLI_RUN_LOOK_BACK_H
#define THINCTL_CLI_RUN_LOOK_BACK_H

#include <stdbool.h>

#include "base/err.h"
#include "cli/config/config.h"

/* Whether the command line has one of them, or one of their own options. */
bool look_back_is_asked(const struct config *);
/* Returns the exit status, or -1. */
int look_back(const struct config *, struct err *);

#endif
