/*
 * A top file may have an entry for each of thousands of hosts. If it is plain YAML, the first
 * worker of a run indexes those entries by ID, and each worker then takes only its own.
 */
#ifndef THINCTL_SLS_RENDER_TOP_EXCERPT_H
#define THINCTL_SLS_RENDER_TOP_EXCERPT_H

#include "base/arena.h"
#include "data/value.h"
#include "sls/render/template.h"

/*
 * The data of the top file, without the entries that name one other host, and without the origins
 * of its keys. NULL if the file has to be rendered as usual, as when it has a mistake.
 */
struct value *top_excerpt(struct arena *, const struct sls_source *);

#endif
