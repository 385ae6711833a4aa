/* Copies the runs that can still be read out of a damaged database. */
#ifndef THINCTL_CLI_HISTORY_SALVAGE_H
#define THINCTL_CLI_HISTORY_SALVAGE_H

#include "cli/history/db.h"

/* Goes on where an earlier call has stopped. The file stays, and an empty one marks it as done. */
int salvage_runs(struct db *, const char *damaged_path);

#endif
