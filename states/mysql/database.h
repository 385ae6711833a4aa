/* Looks a MariaDB or MySQL database up. */
#ifndef THINCTL_STATES_MYSQL_DATABASE_H
#define THINCTL_STATES_MYSQL_DATABASE_H

#include "data/value.h"
#include "states/mysql/client.h"
#include "thin/agent.h"

/* Returns whether it exists, or -1. Puts its character_set and collate into the dict `found`. */
int mysql_database_find(
    struct task *, const struct mysql_connection *, const char *name, struct value *found);

#endif
