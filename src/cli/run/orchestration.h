/* What the command line means for an orchestration, and which hosts that can reach. */
#ifndef THINCTL_CLI_RUN_ORCHESTRATION_H
#define THINCTL_CLI_RUN_ORCHESTRATION_H

#include "base/arena.h"
#include "base/err.h"
#include "cli/config/command_line.h"
#include "cli/config/config.h"
#include "cli/run/hosts.h"
#include "data/value.h"
#include "fleet/job/job.h"

/* Turns --orchestrate NAME into --local state.orchestrate NAME. */
int orchestration_expand_option(struct arena *, struct command_line *, struct err *);
/* After request_read(): sets `orchestrates`, and refuses the options that cannot work then. */
int orchestration_read(const struct config *, struct job *, struct err *);
/*
 * In place of hosts_select(): the selection is the master alone, and the inventory is the roster.
 * `only` is as for run_command().
 */
int orchestration_select(const struct config *, struct job *, const struct value *only,
    struct selection *, struct err *);
/* After hosts_select(): lets --local state.graph draw an orchestration, if there is a roster. */
void orchestration_lend_roster(const struct config *, struct job *);

#endif
