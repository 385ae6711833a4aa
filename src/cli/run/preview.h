/* Prepares a job for --offline and for state.diff, and says how old the grains are. */
#ifndef THINCTL_CLI_RUN_PREVIEW_H
#define THINCTL_CLI_RUN_PREVIEW_H

#include "base/arena.h"
#include "base/err.h"
#include "base/macros.h"
#include "cli/config/config.h"
#include "fleet/job/job.h"
#include "fleet/roster/roster.h"

/* After request_read(). It refuses whatever needs a login. */
int preview_prepare(const struct config *, struct job *, struct err *);
/* Lines that say where the grains of an offline job's hosts come from. */
const char *preview_describe_grains(
    struct arena *, const struct job *, const struct roster *) NONNULL_RESULT;

#endif
