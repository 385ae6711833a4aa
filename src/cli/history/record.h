/*
 * Writes the record of a run, in CACHEDIR/thinctl/runs. It is valid JSON after every host, so that
 * a run that was killed can be repeated too. docs/protocol.md has the format.
 */
#ifndef THINCTL_CLI_HISTORY_RECORD_H
#define THINCTL_CLI_HISTORY_RECORD_H

#include <stdbool.h>
#include <sys/types.h>

#include "base/macros.h"
#include "cli/config/config.h"
#include "cli/output/tally.h"
#include "data/value.h"
#include "fleet/job/job.h"

#define RECORD_VERSION 1
#define RECORD_SUFFIX ".json"
/* The first line describes the run and ends with this. Each host then has a line of its own. */
#define RECORD_HOSTS_OPENING ", \"hosts\": {"
/* Closes a record whose run has not ended. */
#define RECORD_OPEN_TAIL "\n}}\n"

struct record {
	const char *name; /* NULL if none is kept */
	const char *path;
	int fd;
	off_t tail_at;
	size_t hosts;
	bool failed; /* it could not be written, which has been reported */
};

/* Detached jobs are named and kept in the same way. 0 seconds is for ever. */
const char *record_new_name(struct arena *);
double record_keep_seconds(const struct config *);

const char *record_dir(const struct config *) NONNULL_RESULT;
bool record_is_file_name(const char *name);
/* What tells one configuration from another: its directory and its Saltfile. */
struct value *record_configuration(const struct config *) NONNULL_RESULT;

/* Also removes the records that have expired. The run goes on if its record cannot be written. */
struct record record_start(const struct config *, const struct job *, const struct tally *);
void record_host(struct record *, const struct host_tally *, struct value *result);
/* Returns whether all that was recorded so far is on the disk. */
bool record_sync(struct record *);
void record_finish(struct record *, int status);
/* Whether the run that writes this file is still going on. */
bool record_is_in_progress(const char *path);

#endif
