/*
 * Decides, before any login, whether a command is a dry run. Whatever might have been meant as one
 * but would not be is an error. `configured` is the `test` setting, or NULL. Returns 1, 0 or -1.
 */
#ifndef THINCTL_CLI_DRY_RUN_H
#define THINCTL_CLI_DRY_RUN_H

#include "base/arena.h"
#include "base/err.h"
#include "cli/command_line.h"
#include "data/value.h"

int dry_run_decide(
    struct arena *, const struct command_line *, const struct value *configured, struct err *);

#endif
