/* Reads the files that runs append to (record.h) into the database. */
#ifndef THINCTL_CLI_HISTORY_QUEUE_H
#define THINCTL_CLI_HISTORY_QUEUE_H

#include <stdbool.h>
#include <sys/types.h>

#include "cli/history/db.h"

struct queue_reader {
	const char *path;
	off_t offset; /* of the first line that has not been stored */
	bool is_damaged; /* a line made no sense */
	bool holds_delivery; /* a detached job's result, which its host no longer has */
};

/* Stores the whole lines that are new, in one transaction. A file that is gone has none. */
int queue_store_news(struct db *, struct queue_reader *);
/* Whether a run has its lock on that file. */
bool queue_is_locked(const char *path);

#endif
