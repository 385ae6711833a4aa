/* The password hashes of MariaDB's and MySQL's authentication plugins. */
#ifndef THINCTL_STATES_MYSQL_PASSWORD_H
#define THINCTL_STATES_MYSQL_PASSWORD_H

#include <stdbool.h>

#include "base/arena.h"
#include "base/macros.h"
#include "base/str.h"

#define MYSQL_NATIVE "mysql_native_password"
#define MYSQL_SHA2 "caching_sha2_password"
/* The plugins whose hashes mysql_password_matches() knows. */
#define MYSQL_KNOWN_PLUGINS MYSQL_NATIVE " " MYSQL_SHA2 " sha256_password"

const char *mysql_native_hash(struct arena *, const char *password) NONNULL_RESULT;
bool mysql_password_matches(struct arena *, const char *password, struct str stored);

#endif
