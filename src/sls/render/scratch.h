/* Memory for one render, so that the next one can use the same pages. */
#ifndef THINCTL_SLS_RENDER_SCRATCH_H
#define THINCTL_SLS_RENDER_SCRATCH_H

#include <stdbool.h>

#include "base/arena.h"
#include "sls/host/host.h"

struct scratch {
	struct arena *arena;
	struct sls_host *host;
	bool changed_before;
};

struct scratch scratch_start(struct sls_host *);
/* Frees the memory, unless shared values may now hold some of it. Returns whether they changed. */
bool scratch_end(struct scratch);

#endif
