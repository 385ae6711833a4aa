/*
 * A run's side of the history. It only appends lines to a file of its own in the queue, so nothing
 * that happens to the database can hold it up. Its keeper (keeper.h) moves them into the database.
 */
#ifndef THINCTL_CLI_HISTORY_RECORD_H
#define THINCTL_CLI_HISTORY_RECORD_H

#include <stdbool.h>
#include <stdint.h>
#include <sys/types.h>

#include "base/macros.h"
#include "cli/config/config.h"
#include "cli/output/tally.h"
#include "data/value.h"
#include "fleet/job/job.h"

/* A file of the queue has a JSON object on each line. The first one is description.h's. */
#define RECORD_QUEUE_SUFFIX ".queue"

struct record {
	const char *name; /* NULL if none is kept */
	const char *path; /* in the queue */
	int fd; /* locked for as long as the run goes on */
	pid_t keeper; /* 0 if there is none */
	int keeper_socket;
	bool failed; /* it could not be written, which has been reported */
};

/* Detached jobs are named and kept in the same way. 0 seconds is for ever. */
const char *record_new_name(struct arena *);
double record_keep_seconds(const struct config *);
/* The time in a name, in microseconds since 1970. -1 if it is no run's name. */
int64_t record_name_time(struct str name);
/* The same for a file whose name is a run's and that suffix. */
int64_t record_file_time(const char *path, const char *suffix);
const char *record_queue_path(struct arena *, const char *dir, const char *name) NONNULL_RESULT;
/* Holds the database and the queue. */
const char *record_dir(const struct config *) NONNULL_RESULT;

/* The run goes on if its record cannot be written. */
struct record record_start(const struct config *, const struct job *, const struct tally *);
void record_host(struct record *, const struct host_tally *, struct value *result);
/* The same for one step of an orchestration. Steps count from 1, since 0 is the run's own result.
 */
void record_step(struct record *, int64_t number, const char *name, const struct host_tally *,
    struct value *result);
/* Replaces the words that the run was described with, once their secrets are known. */
void record_words(struct record *, const struct config *, const struct job *);
/* Adds the dict's members to the run's description. */
void record_note(struct record *, const struct value *);
/* Returns whether all that was recorded so far is on the disk. */
bool record_sync(struct record *);
void record_finish(struct record *, int status);

#endif
