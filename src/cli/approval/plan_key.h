/* The master's key for plans. It stays in the pki directory, and no plan holds it. */
#ifndef THINCTL_CLI_APPROVAL_PLAN_KEY_H
#define THINCTL_CLI_APPROVAL_PLAN_KEY_H

#include "base/err.h"
#include "base/macros.h"
#include "base/str.h"
#include "cli/config/config.h"

const char *plan_key_path(const struct config *) NONNULL_RESULT;
/* Returns 1, 0 if there is none, or -1. */
int plan_key_read(const struct config *, struct str *key, struct err *);
/* Makes it first if there is none. */
int plan_key_ensure(const struct config *, struct str *key, struct err *);

#endif
