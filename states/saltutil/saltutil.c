/* The states of `saltutil`. A tree's Python is always current, so they have nothing to change. */

#include "base/macros.h"
#include "data/args.h"
#include "python/kinds.h"
#include "states/families.h"
#include "thin/state.h"

#define ALWAYS_CURRENT "the tree's Python is always current"

struct sync_args {
	struct value *others;
};

static const struct arg_spec sync_spec[] = {
	ARG_WITHOUT_EFFECT("name", ALWAYS_CURRENT),
	ARG_WITHOUT_EFFECT("refresh", ALWAYS_CURRENT),
	ARG(struct sync_args, others, ARG_KEYWORDS, "Salt lets these pass"),
	{ 0 },
};

static int
sync_state(struct state *st, UNUSED const void *args)
{
	return state_ok(st, "No updates to sync");
}

#define SYNC(kind) \
	DEFINE("saltutil.sync_" kind, "Nothing, since " ALWAYS_CURRENT ".", sync_spec, \
	    struct sync_args, sync_state)

static const struct state_def states[] = {
	SYNC("all"),
	EACH_SYNCED_KIND(SYNC),
	{ .run = NULL },
};

const struct family family_saltutil = { STATE_TABLES(states), NULL };
