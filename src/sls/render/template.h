/* Jinja as Salt sets it up: its settings, its variables and its way of finding templates. */
#ifndef THINCTL_SLS_RENDER_TEMPLATE_H
#define THINCTL_SLS_RENDER_TEMPLATE_H

#include "base/arena.h"
#include "base/err.h"
#include "base/macros.h"
#include "base/str.h"
#include "data/value.h"
#include "jinja/jinja.h"
#include "jinja/runtime.h"
#include "sls/files/roots.h"
#include "sls/host/function.h"
#include "sls/host/host.h"

/* A file or a text to be rendered for a host. Filters find it in `jinja->context`. */
struct sls_source {
	struct sls_host *host;
	enum sls_caller caller; /* CALLER_PILLAR also selects the pillar roots */
	const char *env;
	const char *sls; /* NULL for a managed template; "" for a top file */
	const char *path; /* within the roots, or NULL */
	const char *file; /* as errors name it */
	const struct value *variables; /* further ones, or NULL */
};

const struct roots *sls_source_roots(const struct sls_source *) NONNULL_RESULT;
/* A call of an execution function on behalf of the template that `j` is rendering. */
struct sls_call template_call(struct jinja *j);

/* `text` is NULL to read `source->file`, which is then parsed only once. */
int template_render(struct arena *, const struct sls_source *, const struct str *text,
    struct jinja_output *, struct err *);

#endif
