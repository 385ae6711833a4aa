/* Password hashes and their ageing. No password or hash is ever put into argv or a message. */
#ifndef THINCTL_STATES_ACCOUNT_PASSWORD_H
#define THINCTL_STATES_ACCOUNT_PASSWORD_H

#include <stdbool.h>
#include <stdint.h>

#include "data/value.h"
#include "states/account/toolset.h"
#include "thin/agent.h"

/* Hashes with "md5", "sha256" or "sha512". A NULL `salt` is a random one. */
const char *password_hash(
    struct task *, const char *password, const char *algorithm, const char *salt);
/* Hashes with the algorithm and salt of `old`, so that the same password gives the same hash. */
const char *password_hash_like(struct task *, const char *password, const char *old);

/* Locks or unlocks. Fails rather than unlock an account that would then need no password. */
int password_set_locked(const struct account_db *, const char *name, bool locked);
/* Reads a number of days, or a date such as 2030-01-31 as the days since 1970. */
int password_parse_days(struct task *, const struct value *, int64_t *days);

#endif
