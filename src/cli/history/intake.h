/*
 * Takes into the database what lies beside it: the queue's files, records of version 1, and the
 * runs in a damaged database. A file is removed only once all that it holds is on the disk.
 */
#ifndef THINCTL_CLI_HISTORY_INTAKE_H
#define THINCTL_CLI_HISTORY_INTAKE_H

#include <stdbool.h>

#include "base/err.h"
#include "cli/config/config.h"
#include "cli/history/db.h"

/* `except` is the caller's own file in the queue, or NULL. */
int intake_all(struct db *, const struct config *, const char *except);
/*
 * Brings the history up to date, and calls `read` with it. If the former fails, that is an error
 * with `must_be_whole`, and else a warning. Returns 1, or 0 if there is no history at all, or -1.
 */
int intake_and_read(const struct config *, bool must_be_whole,
    int (*read)(struct db *, void *context), void *context, struct err *);

#endif
