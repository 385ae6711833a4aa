#include "sls/compile/requisite_walk.h"
#include "base/str.h"
#include "data/container.h"
#include "data/value.h"

struct requisite_walk
requisite_walk_start(const struct value *entry, const char *except)
{
	const struct value *requisites = dict_get(entry, "requisites");

	return (struct requisite_walk){ .requisites = requisites, .except = except };
}

bool
requisite_walk_next(struct requisite_walk *w)
{
	for (; w->requisites != NULL && w->kind_at < w->requisites->len; w->kind_at++) {
		const struct value *spans = w->requisites->items[w->kind_at];

		w->kind = w->requisites->keys[w->kind_at]->str.ptr;
		if (w->span_at == 0 && w->offset == 0 && str_among(w->kind, w->except))
			continue;
		for (; w->span_at + 1 < spans->len; w->span_at += 2) {
			w->number = (size_t)spans->items[w->span_at]->integer + w->offset++;
			if (w->number <= (size_t)spans->items[w->span_at + 1]->integer)
				return true;
			w->offset = 0;
		}
		w->span_at = 0;
	}
	return false;
}
