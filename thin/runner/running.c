#include "thin/runner/running.h"
#include "base/err.h"
#include "data/container.h"
#include "data/value.h"
#include "wire/result.h"

void
running_add(
    struct arena *ar, struct value *results, const struct value *low, const struct value *report)
{
	struct state_result result;
	struct err malformed;

	if (result_from_report(ar, low, report, &result, &malformed) == 0)
		dict_set(results, result.key, result_to_entry(ar, &result));
}
