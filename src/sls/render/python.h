/*
 * Renderers, templates and external pillars that are Python. They run in the interpreter of the
 * agent on the master, whose side is in src/python/runtime/thinctl/master/.
 */
#ifndef THINCTL_SLS_RENDER_PYTHON_H
#define THINCTL_SLS_RENDER_PYTHON_H

#include <stdbool.h>

#include "base/arena.h"
#include "base/err.h"
#include "base/str.h"
#include "data/value.h"
#include "sls/host/source.h"

/* The renderers that run their input as code. */
#define PYTHON_RENDERERS "mako py pydsl pyobjects"

struct python_step {
	const char *engine;
	bool is_own; /* it is in _renderers */
	struct str argline;
	struct value *input;
};

/*
 * Whether to look for `name` in the tree's folder of a kind, such as "renderers". Any file there
 * may give itself that name, but only one that is so named replaces what `is_known` to thinctl.
 */
bool python_may_be_own(
    const struct sls_source *, const char *kind, const char *name, bool is_known);

/* The caller has made sure that an input which is run as code is the tree's own. */
struct value *python_render(
    struct arena *, const struct sls_source *, struct python_step, struct err *);
/* For a managed template that the host may have written or chosen. */
struct value *python_render_on_host(
    struct arena *, const struct sls_source *, struct python_step, struct err *);
/* Has the master's interpreter do `what`. Its `__salt__` calls have the rights of `source`. */
struct value *python_on_master(struct arena *, const struct sls_source *, const char *what,
    struct value *keywords, struct err *);

#endif
