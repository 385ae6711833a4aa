/*
 * No lock outlasts a reboot, and a run that wipes leaves no file. So each state run writes a line
 * to the system's log, where a run that goes on after a reboot finds those that came in between.
 */
#ifndef THINCTL_THIN_RUNNER_RUN_LOG_H
#define THINCTL_THIN_RUNNER_RUN_LOG_H

#include <stdbool.h>

#include "data/value.h"
#include "thin/agent.h"

/* Returns whether a logger has taken the line. It never waits for one. */
bool run_log_write(const struct task *);
/* A set with the description of each other run since the boot. NULL if the log lacks this one. */
struct value *run_log_others(struct task *);

#endif
