#include <string.h>

#include "base/str.h"
#include "data/container.h"
#include "data/name_index.h"
#include "data/value.h"

struct value *
name_index_match(struct arena *ar, const struct value *sorted, const char *pattern)
{
	struct str start = { pattern, strcspn(pattern, "*?[") };
	struct value *found = list_new(ar);
	size_t at = 0;

	for (size_t end = sorted->len; at < end;) {
		size_t middle = at + (end - at) / 2;

		if (str_compare(sorted->items[middle]->str, start) < 0)
			at = middle + 1;
		else
			end = middle;
	}
	for (; at < sorted->len; at++) {
		struct str name = sorted->items[at]->str;

		if (!str_equal(str_slice(name, 0, start.len), start))
			break;
		if (str_is(name, pattern) || str_glob(pattern, name.ptr))
			list_add(found, sorted->items[at]);
		if (!str_is_glob(pattern))
			break;
	}
	return found;
}
