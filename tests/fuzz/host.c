/* The made-up host on which the fuzz targets render and compile. */

#include <stdlib.h>

#include "base/arena.h"
#include "base/buf.h"
#include "base/err.h"
#include "base/log.h"
#include "base/macros.h"
#include "base/str.h"
#include "data/container.h"
#include "data/value.h"
#include "data/yaml.h"
#include "sls/host/host.h"
#include "sls/sls.h"
#include "tests/fuzz/fuzz.h"
#include "wire/codec.h"

static struct value *
refuse_call(UNUSED void *context, UNUSED struct arena *ar, struct value *request, struct err *e)
{
	struct buf bytes = buf_new(arena_new());

	if (codec_encode(&bytes, request, e) == 0)
		err_format(e, "there is no agent");
	arena_free(bytes.arena);
	return NULL;
}

struct sls_host *
fuzz_host(void)
{
	struct arena *ar = arena_new();
	struct err e;
	struct sls_host *h = sls_host_new("box",
	    yaml_load(ar,
		STR("{file_roots: {}, pillar_roots: {}, nodegroups: {g: 'b* or N@h', h: [a]}}"),
		NULL, &e),
	    NULL);

	arena_free(ar);
	/* The renderers that decrypt must find no program to start. */
	setenv("PATH", "/nonexistent", 1);
	log_set_level(LOG_LEVEL_QUIET);
	h->agent = h->master_agent = (struct sls_endpoint){ refuse_call, NULL };
	h->facts.greeted = true;
	h->facts.grains =
	    yaml_load(h->arena, STR("{id: box, os: Debian, ipv4: [127.0.0.1]}"), NULL, &e);
	h->facts.pillar =
	    yaml_load(h->arena, STR("{a: {b: [1, 2.5, é], c: ~}, s: text}"), NULL, &e);
	h->facts.pillar_errors = list_new(h->arena);
	return h;
}
