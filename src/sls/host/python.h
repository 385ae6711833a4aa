/* The master's side of a tree's own Python, which runs in an agent's interpreter. */
#ifndef THINCTL_SLS_HOST_PYTHON_H
#define THINCTL_SLS_HOST_PYTHON_H

#include <stdbool.h>

#include "base/arena.h"
#include "base/err.h"
#include "base/macros.h"
#include "data/value.h"
#include "python/claims.h"
#include "sls/host/function.h"
#include "sls/host/host.h"

/*
 * The host's tree, with the run's own environment and `env`, which may be NULL. A folder that
 * cannot be listed makes sls_check_settings() fail, since it might override anything.
 */
struct python_tree *sls_python(struct sls_host *, const char *env) NONNULL_RESULT;
/* What the master's Salt has, and neither the tree nor thinctl, counts as the tree's. */
enum python_claim sls_python_claim(
    struct sls_host *, const char *env, const char *kind, const char *name);
/* The same for an execution function. A host cannot have another environment's files added. */
enum python_claim sls_python_claim_function(const struct sls_call *, const char *name);
/* Adds the description to a call, if that agent needs it. */
void sls_python_announce(struct sls_host *, const struct sls_endpoint *, struct value *request);
/* Has an agent do python_request(). */
struct value *sls_python_request(struct sls_host *, const struct sls_endpoint *, struct arena *,
    const char *what, struct value *keywords, struct err *);

/* Whether Python has the execution function. Returns 1, 0 or -1. */
int sls_python_provides(struct sls_call *, const char *name, bool is_native);
/* Answers Python's "fact": a dict with at least `key` of the grains, pillar or opts, if it is set.
 */
struct value *sls_python_fact(
    struct sls_host *, struct arena *, const char *name, const char *key, struct err *);

/* Why a Python state or function cannot do without the master, or NULL. */
const char *sls_python_need(struct sls_host *, const char *kind, const char *name);
/* Adds what a detached job's Python needs to its `files`. */
int sls_python_take_along(struct sls_host *, struct value *files, struct err *);

#endif
