/*
 * A reboot in a plan. The run stops at the state that has asked for it, and hands the master a
 * checkpoint. An agent in the next boot gets the plan again, with that checkpoint, and goes on.
 * Where no master can come back, the reboot waits for the end of the plan.
 */
#ifndef THINCTL_THIN_RUNNER_REBOOT_H
#define THINCTL_THIN_RUNNER_REBOOT_H

#include <stdbool.h>

#include "data/value.h"
#include "thin/agent.h"
#include "thin/runner/plan.h"

/* Whether shutdown can be given the message, which may be NULL. */
int reboot_check_message(const struct task *, const char *message);
/*
 * Asks for a reboot, once the state or the command line's function has ended and the janitor has
 * cleaned up. `message` has been checked, and `timeout` is 0 for the master's own.
 */
void reboot_request(struct task *, const char *message, double timeout);
/* Whether the task is one whose request would be heard. */
bool reboot_can_wait(const struct task *);

/* Takes the step's request, if any. Returns whether the plan stops, and the report is held back. */
bool reboot_suspend(struct plan *, struct value *report);
/* Brings a plan to where its checkpoint was made, and reports the step that has rebooted. */
int reboot_resume(struct plan *, const struct value *checkpoint, bool is_logged);

#endif
