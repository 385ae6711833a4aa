/* Removes full returns after keep_jobs_seconds, and whole runs after keep_history. */
#ifndef THINCTL_CLI_HISTORY_EXPIRY_H
#define THINCTL_CLI_HISTORY_EXPIRY_H

#include "cli/config/config.h"
#include "cli/history/db.h"

/* Works in short transactions, oldest first, for as long as the database's owner has time. */
int expiry_apply(struct db *, const struct config *);

#endif
