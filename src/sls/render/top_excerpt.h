/*
 * A top file may have an entry for each of thousands of hosts. The first worker of a run indexes
 * those entries, and each worker that has the same YAML then takes only its own.
 */
#ifndef THINCTL_SLS_RENDER_TOP_EXCERPT_H
#define THINCTL_SLS_RENDER_TOP_EXCERPT_H

#include "base/arena.h"
#include "data/value.h"
#include "sls/render/template.h"

/*
 * The data of the top file, which may lack the entries for other hosts and the origins of its keys.
 * NULL if the file has to be rendered as usual, as when it has a mistake.
 */
struct value *top_excerpt(struct arena *, const struct sls_source *);

#endif
