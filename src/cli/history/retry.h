/* --retry-failed: finds the run to repeat among the records, and restores its command line. */
#ifndef THINCTL_CLI_HISTORY_RETRY_H
#define THINCTL_CLI_HISTORY_RETRY_H

#include "base/err.h"
#include "cli/config/command_line.h"
#include "cli/config/config.h"
#include "data/value.h"

/*
 * Takes the run that the line names, or else the latest of this configuration that was not one of
 * --cron, and tells the operator which. Returns the set of hosts on which it did not succeed.
 * Unless that is empty, it enters the run's directory and gives the line its words and options.
 */
struct value *retry_prepare(const struct config *, struct command_line *, struct err *);

#endif
