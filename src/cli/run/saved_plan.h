/* Reading the file of --apply-plan or --show-plan. */
#ifndef THINCTL_CLI_RUN_SAVED_PLAN_H
#define THINCTL_CLI_RUN_SAVED_PLAN_H

#include "base/err.h"
#include "base/str.h"
#include "cli/approval/proposal.h"
#include "cli/config/command_line.h"
#include "cli/config/config.h"

/* For --apply-plan. Fails unless the plan is intact, and made with this master's `key`. */
int saved_plan_open(const struct config *, struct proposal *, struct str *key, struct err *);
/* Gives the command line the plan's words and options, and enters the plan's directory. */
int saved_plan_restore(const struct config *, struct command_line *, struct err *);
/* For --show-plan. Returns the exit status, or -1. */
int saved_plan_show(const struct config *, struct err *);

#endif
