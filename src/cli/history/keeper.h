/*
 * The process that keeps the history while a run goes on. It asks git about the roots, moves the
 * run's lines from the queue into the database, takes in what earlier runs have left, and removes
 * what has expired. No other process of a run opens the database, so no handle crosses a fork.
 */
#ifndef THINCTL_CLI_HISTORY_KEEPER_H
#define THINCTL_CLI_HISTORY_KEEPER_H

#include "cli/config/config.h"
#include "cli/history/record.h"
#include "fleet/job/job.h"

/*
 * For a fork of the run. A byte on the socket says that there is a new line, and its end that the
 * run is over. The keeper's log goes the other way.
 */
_Noreturn void keeper_main(const struct config *, const struct job *, struct record *, int socket);

#endif
