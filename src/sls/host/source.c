#include "jinja/runtime.h"
#include "sls/files/roots.h"
#include "sls/host/function.h"
#include "sls/host/host.h"
#include "sls/host/source.h"

const struct roots *
sls_source_roots(const struct sls_source *source)
{
	if (source->own_roots != NULL)
		return source->own_roots;
	return source->caller == CALLER_PILLAR ? &source->host->pillar_files : &source->host->files;
}

struct sls_call
template_call(struct jinja *j)
{
	const struct sls_source *source = j->context;

	return (struct sls_call){ .arena = j->arena,
		.err = j->err,
		.host = source->host,
		.caller = source->caller,
		.saltenv = source->env };
}
