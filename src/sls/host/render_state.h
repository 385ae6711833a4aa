/* What the renders for one host share while they run. */
#ifndef THINCTL_SLS_HOST_RENDER_STATE_H
#define THINCTL_SLS_HOST_RENDER_STATE_H

#include <stdbool.h>
#include <stddef.h>

#include "data/value.h"

/* Through functions such as slsutil.renderer, a template can start another render. */
#define RENDER_DEPTH_MAX 8

struct sls_source;

struct sls_render_state {
	struct value *templates; /* the cache of parsed template files */
	size_t depth; /* how many renders are running inside one another */
	const char *absolute_import; /* the last template that was imported by its full path */
	/*
	 * A managed file's template is first attempted ahead of its state's turn, and must then
	 * have no side effect. If it tries one, the attempt is abandoned and made again later.
	 */
	bool attempting;
	bool attempt_abandoned;
	/* The innermost file that the master's Python is rendering, and whether as an attempt. */
	const struct sls_source *python_source;
	bool python_attempting;
};

#endif
