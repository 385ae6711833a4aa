/* The steps that --confirm, --save-plan and --apply-plan add to a run, and to no other. */
#ifndef THINCTL_CLI_RUN_APPROVAL_H
#define THINCTL_CLI_RUN_APPROVAL_H

#include <stdbool.h>

#include "base/err.h"
#include "base/str.h"
#include "cli/approval/proposal.h"
#include "cli/config/config.h"
#include "cli/run/hosts.h"
#include "cli/run/report.h"
#include "data/value.h"
#include "fleet/job/job.h"
#include "fleet/pool/fleet.h"

struct approval {
	const struct config *config;
	const struct job *job;
	const char *save_to; /* or NULL */
	bool applies; /* the proposal comes from a file */
	bool asks;
	const struct value *order; /* ID: its place in the roster */
	struct str key;
	struct proposal proposal;
	const struct value *only; /* NULL, or a set of the hosts that the run is limited to */
};

/*
 * Before any login, once the job is read: refuses what cannot be approved, and sets the job's
 * terms. `only` is as for run_command().
 */
int approval_prepare(
    struct approval *, const struct config *, struct job *, const struct value *only, struct err *);
/*
 * Before the job: for --confirm, makes the dry run and asks. Reports the hosts that are not to run,
 * and takes them out of the selection.
 */
void approval_settle(
    struct approval *, struct job *, struct selection *, struct fleet *, struct report *);
/* Has the job's results kept, if they are to be saved. */
void approval_collect(struct approval *, struct audience *);
/* After report_finish(), when the command's secrets are known: writes the file of --save-plan. */
int approval_save(struct approval *, const struct interrupt *, struct err *);

#endif
