/*
 * The record of a run, in CACHEDIR/thinctl/runs. It is whole JSON after every host, so that a run
 * that was killed can be repeated too. docs/protocol.md has the format.
 */
#ifndef THINCTL_CLI_HISTORY_RECORD_H
#define THINCTL_CLI_HISTORY_RECORD_H

#include <stdbool.h>
#include <sys/types.h>

#include "base/err.h"
#include "cli/config/command_line.h"
#include "cli/config/config.h"
#include "cli/output/tally.h"
#include "data/value.h"
#include "fleet/job/job.h"

struct record {
	const char *name; /* NULL if none is kept */
	int fd;
	off_t tail_at;
	size_t hosts;
};

/* They hold for detached jobs too. 0 seconds is for ever. */
const char *record_new_name(struct arena *);
double record_keep_seconds(const struct config *);

/* Prunes the old ones too. A record that cannot be written is only a warning. */
struct record record_start(const struct config *, const struct job *, const struct tally *);
void record_host(struct record *, const struct host_tally *, struct value *result);
void record_finish(struct record *, int status);

/*
 * For --retry-failed: enters the directory of the run that the line names, or of the latest, and
 * gives the line that run's words and options. Returns a set of the hosts that did not succeed.
 */
struct value *record_recall(const struct config *, struct command_line *, struct err *);

#endif
