/* A run, from the settings to the exit status. */
#ifndef THINCTL_CLI_RUN_RUN_H
#define THINCTL_CLI_RUN_RUN_H

#include "base/err.h"
#include "cli/config/config.h"
#include "data/value.h"
#include "fleet/job/job.h"

/*
 * `only` is NULL, or a set of the hosts to keep. Returns the exit status, or -1 for what went wrong
 * before any login.
 */
int run_command(const struct config *, const struct value *only, struct err *);
/* The same for a job whose settings, grains, thin and pillar come from a bundle. */
int run_packed(const struct config *, const struct job *, struct err *);

#endif
