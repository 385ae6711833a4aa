/* Reads the client's XML output, the only one of its formats that tells NULL from 'NULL'. */
#ifndef THINCTL_STATES_MYSQL_RESULT_H
#define THINCTL_STATES_MYSQL_RESULT_H

#include "base/arena.h"
#include "base/macros.h"
#include "base/str.h"
#include "data/value.h"

/* A list of results, each a list of rows. A row is of the given kind: a dict, or a list of pairs.
 */
struct value *mysql_parse_results(
    struct arena *, struct str xml, enum value_kind row) NONNULL_RESULT;

#endif
