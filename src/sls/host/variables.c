#include "base/arena.h"
#include "data/container.h"
#include "data/value.h"
#include "sls/host/variables.h"

struct value *
variables_with_settings(struct arena *ar, struct value *opts)
{
	if (!value_is(dict_get(opts, SLS_VARIABLES), VALUE_DICT))
		return opts;
	struct value *all = container_clone(ar, dict_get(opts, SLS_VARIABLES));

	dict_extend(all, opts);
	return all;
}
