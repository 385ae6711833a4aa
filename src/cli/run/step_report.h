/*
 * Shows, counts and records what an orchestration's steps do on their hosts. It prints no results,
 * since the orchestration's own has them all.
 */
#ifndef THINCTL_CLI_RUN_STEP_REPORT_H
#define THINCTL_CLI_RUN_STEP_REPORT_H

#include "cli/run/report.h"
#include "fleet/orchestrate/conductor.h"

struct step_audience step_report_audience(struct report *);

#endif
