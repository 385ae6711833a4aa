/*
 * x509's signing policies, and the way of a request to the authority that signs it. To reach
 * another host, a request travels like the name of a mine function. It is bytes, which the names of
 * mine.get never are, and the master itself puts in who asks.
 */
#ifndef THINCTL_SLS_FUNCTIONS_SIGNING_H
#define THINCTL_SLS_FUNCTIONS_SIGNING_H

#include <stdbool.h>

#include "data/value.h"
#include "sls/host/function.h"

#define SIGNING_POLICIES "x509_signing_policies"
/* The `ca_server` that means the master, unless the roster has such a host. */
#define SIGNING_MASTER "master"

bool signing_is_request(const struct value *name);
/* These two return a dict with `value` or `error`, as for a mine function. */
struct value *signing_on_host(struct sls_call *, const struct value *request);
struct value *signing_on_master(
    struct sls_call *, const struct value *settings, const struct value *request);

#endif
