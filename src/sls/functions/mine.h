/* A host's side of the mine. */
#ifndef THINCTL_SLS_FUNCTIONS_MINE_H
#define THINCTL_SLS_FUNCTIONS_MINE_H

#include <stdbool.h>

#include "data/value.h"
#include "sls/host/function.h"

/*
 * Runs the named functions, and with `all` every one of the host's mine_functions. Returns a dict
 * from each name to its `value` or `error`, and any `allow_tgt` and `allow_tgt_type`. A name can
 * also be a request to sign a certificate; see signing.h.
 */
struct value *mine_collect(struct sls_call *, const struct value *names, bool all);

#endif
