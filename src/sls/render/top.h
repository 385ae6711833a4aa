/* Top files, which say which SLS files a host gets from each environment. */
#ifndef THINCTL_SLS_RENDER_TOP_H
#define THINCTL_SLS_RENDER_TOP_H

#include "base/err.h"
#include "data/value.h"
#include "sls/host/host.h"

struct top {
	struct value *matches; /* environment: list of SLS names and globs */
	struct value *optional; /* pillar only: the "ENV:SLS" that may be missing */
	struct value *sections; /* the merged top file itself */
};

/* `only_env` may be NULL. `name` is the top file's path within the roots. */
int top_of_states(
    struct sls_host *, const char *only_env, const char *name, struct top *, struct err *);
int top_of_pillar(struct sls_host *, const char *only_env, struct top *, struct err *);

#endif
