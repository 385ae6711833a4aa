/* Says which template is being rendered, for which host, and with whose rights. */
#ifndef THINCTL_SLS_HOST_SOURCE_H
#define THINCTL_SLS_HOST_SOURCE_H

#include "base/macros.h"
#include "data/value.h"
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
	/* For a file of the ext_pillar stack, which has its own roots and Jinja's own defaults. */
	const struct roots *own_roots;
	bool is_top;
};

const struct roots *sls_source_roots(const struct sls_source *) NONNULL_RESULT;
/* A call of an execution function on behalf of the template that `j` is rendering. */
struct sls_call template_call(struct jinja *j);

#endif
