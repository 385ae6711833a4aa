#include "sls/render/scratch.h"
#include "base/arena.h"
#include "sls/host/host.h"

struct scratch
scratch_start(struct sls_host *h)
{
	return (struct scratch){ arena_new(), h, arena_take_written(h->arena) };
}

bool
scratch_end(struct scratch s)
{
	struct sls_host *h = s.host;
	bool changed_shared = arena_take_written(h->arena);

	/* This render may be nested in another, which must not miss a change. */
	if (s.changed_before || changed_shared)
		arena_may_write(h->arena);
	/* It may also have added to a list that the outer render has made and shared. */
	if (changed_shared || (s.changed_before && h->render.depth > 0))
		arena_adopt(h->arena, s.arena);
	else
		arena_free(s.arena);
	return changed_shared;
}
