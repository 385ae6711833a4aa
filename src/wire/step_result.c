#include "base/str.h"
#include "data/container.h"
#include "data/value.h"
#include "wire/result.h"
#include "wire/step_result.h"

bool
step_outcome_is_success(const struct value *outcome)
{
	return value_is(outcome, VALUE_STR) &&
	    str_among(outcome->str.ptr, "succeeded changed " STEP_OUTCOME_EARLIER);
}

struct value *
step_new_returns(struct arena *ar, const struct state_result *step)
{
	const struct value *all = dict_get(step->changes, "ret");
	struct value *returns = dict_new_ordered(ar);

	for (size_t i = 0; step->hosts != NULL && value_is(all, VALUE_DICT) && i < all->len; i++)
		if (!value_is_text(dict_find(step->hosts, all->keys[i]), STEP_OUTCOME_EARLIER))
			dict_put(returns, all->keys[i], all->items[i]);
	return returns;
}
