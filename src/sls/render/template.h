/* Jinja as Salt sets it up: its settings, its variables and its way of finding templates. */
#ifndef THINCTL_SLS_RENDER_TEMPLATE_H
#define THINCTL_SLS_RENDER_TEMPLATE_H

#include "base/arena.h"
#include "base/err.h"
#include "base/macros.h"
#include "base/str.h"
#include "data/value.h"
#include "jinja/jinja.h"
#include "sls/host/source.h"

/* `text` is NULL to read `source->file`, which is then parsed only once. */
int template_render(struct arena *, const struct sls_source *, const struct str *text,
    struct jinja_output *, struct err *);
/* What jinja_defects() says of the template. NULL, with the error, if it cannot even be parsed. */
struct value *template_defects(
    struct arena *, const struct sls_source *, const struct str *text, struct err *);
/* Adds `sls`, `slspath`, `tpldir` and the like to a dict. */
void template_add_sls_variables(struct arena *, struct value *, const struct sls_source *);

#endif
