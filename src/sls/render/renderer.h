/* From an SLS, pillar or top file to data, through the renderers that its "#!" line names. */
#ifndef THINCTL_SLS_RENDER_RENDERER_H
#define THINCTL_SLS_RENDER_RENDERER_H

#include "base/arena.h"
#include "base/err.h"
#include "base/str.h"
#include "data/value.h"
#include "sls/render/template.h"

/*
 * `text` is NULL to read `source->file`. `fallback` is the pipeline for a file without such a line,
 * or NULL for the `renderer` setting. A file that holds nothing gives an empty dict.
 */
struct value *renderer_run(struct arena *, const struct sls_source *, const struct str *text,
    const char *fallback, struct err *);
/* One renderer that is not Python, whatever the text's first line says. */
struct value *renderer_run_native(
    struct arena *, const struct sls_source *, struct str text, const char *name, struct err *);

#endif
