/* What is known of a run when it starts: who gave which command where. It holds no secret. */
#ifndef THINCTL_CLI_HISTORY_DESCRIPTION_H
#define THINCTL_CLI_HISTORY_DESCRIPTION_H

#include "base/arena.h"
#include "base/err.h"
#include "base/macros.h"
#include "cli/config/command_line.h"
#include "cli/config/config.h"
#include "cli/output/tally.h"
#include "data/value.h"
#include "fleet/job/job.h"

/* What it takes to give the command again: `function`, `test`, `directory`, `options`, `words`. */
struct value *description_of_command(const struct config *, const struct job *) NONNULL_RESULT;
/* Enters that directory, and gives the line those words, and the options that it lacks. */
int description_restore(struct arena *, const struct value *, struct command_line *, struct err *);
/*
 * That with further columns of the table `runs`, and the IDs of the hosts as `selected`. All of
 * `pillar=` is masked, until record_words().
 */
struct value *description_of_run(const struct config *, const struct job *, const struct tally *,
    const char *name) NONNULL_RESULT;
/* What tells one configuration from another: its directory and its Saltfile. */
struct value *description_of_configuration(const struct config *) NONNULL_RESULT;
/*
 * The target, function and arguments, quoted for a shell. Before them come the options that say how
 * to read them, and after them those that say how the run was approved.
 */
const char *description_command(struct arena *, const struct value *run) NONNULL_RESULT;

#endif
