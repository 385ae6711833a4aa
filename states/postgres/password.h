/* PostgreSQL's password hashes. They are made here, so that no password can reach a server's log.
 */
#ifndef THINCTL_STATES_POSTGRES_PASSWORD_H
#define THINCTL_STATES_POSTGRES_PASSWORD_H

#include <stdbool.h>

#include "thin/agent.h"

#define PG_MD5 "md5"
#define PG_SCRAM "scram-sha-256"

/* Returns a password that is a hash already as it is. */
const char *pg_password_hash(struct task *, const char *role, const char *password, bool scram);
/* Whether `stored` is this password or its hash: by that method, or by either if it is NULL. */
bool pg_password_matches(
    struct arena *, const char *role, const char *password, const char *method, const char *stored);

#endif
