/* The master's Salt, which serves the states and functions that thinctl lacks. */
#ifndef THINCTL_SLS_HOST_SALT_H
#define THINCTL_SLS_HOST_SALT_H

#include <stdbool.h>

#include "base/arena.h"
#include "base/err.h"
#include "base/macros.h"
#include "data/value.h"
#include "sls/host/host.h"
#include "sls/python/salt_thin.h"

/* Looks for Salt at the first call. One that cannot be read makes sls_check_settings() fail. */
const struct salt_thin *sls_salt(struct sls_host *) NONNULL_RESULT;
/* If thinctl lacks the name and Salt has it, this adds it to the index of python/claims.h. */
bool sls_salt_claim(struct sls_host *, const char *kind, const char *name);
/* Whether sls_salt_claim() has done so. */
bool sls_salt_has_claimed(const struct sls_host *, const char *kind, const char *name);
/* Whether it has done so at all, or the Python that python_reach() has seen names more of Salt. */
bool sls_salt_is_needed(struct sls_host *);
/* Grants and describes the thin. None if there is no Salt, or if that lacks a `name` not NULL. */
struct value *sls_salt_grant(
    struct sls_host *, struct arena *, const char *kind, const char *name, struct err *);

#endif
