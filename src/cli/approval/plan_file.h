/* A proposal as the file of --save-plan. */
#ifndef THINCTL_CLI_APPROVAL_PLAN_FILE_H
#define THINCTL_CLI_APPROVAL_PLAN_FILE_H

#include <stdbool.h>

#include "base/arena.h"
#include "base/err.h"
#include "base/str.h"
#include "cli/approval/proposal.h"

/* `key` is the master's, here and below. */
int plan_file_write(const char *path, const struct proposal *, struct str key, struct err *);
/* Nothing in the file is trusted. What this returns is safe to show, but not yet to run. */
int plan_file_read(struct arena *, const char *path, struct proposal *, struct err *);
/* Whether a file that was read says that it was made with this key. */
bool plan_file_names_key(const struct proposal *, struct str key);
/* Whether it is just what was written with this key. */
bool plan_file_is_intact(const struct proposal *, struct str key);

#endif
