/* Answers what an agent asks during a call. Nothing in a request is trusted. */
#ifndef THINCTL_SLS_PLAN_SERVE_H
#define THINCTL_SLS_PLAN_SERVE_H

#include "base/arena.h"
#include "base/err.h"
#include "base/fs.h"
#include "data/value.h"
#include "sls/host/host.h"

/* Returns the answer, or NULL. The contents of files go to `data` before it. */
struct value *sls_serve(
    struct sls_host *, struct arena *, struct value *request, struct sink data, struct err *);

#endif
