/*
 * The templates of states, which the master renders: ahead of time if it can, or else when asked.
 */
#ifndef THINCTL_SLS_PLAN_CONTENT_H
#define THINCTL_SLS_PLAN_CONTENT_H

#include <stdbool.h>

#include "base/arena.h"
#include "base/err.h"
#include "base/macros.h"
#include "data/value.h"
#include "sls/host/host.h"

/* The environment in which a state's salt:// URLs are looked up. */
const char *content_env(struct arena *, const struct value *low) NONNULL_RESULT;

/*
 * Tries the state's template without side effects, and looks up its `contents_pillar`. Returns what
 * the agent can use in place of asking, or NULL. Sets `*changed_shared` if the template wanted to
 * change a value that other templates see.
 */
struct value *content_prepare(struct sls_host *, const struct value *low, bool *changed_shared);

/* Answers the agent's request for a `url` or a `text` to be rendered with `variables`. */
struct value *content_render(
    struct sls_host *, const struct value *low, const struct value *request, struct err *);

#endif
