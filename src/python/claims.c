#include <string.h>

#include "base/str.h"
#include "data/container.h"
#include "data/value.h"
#include "python/claims.h"

enum python_claim
python_claim(const struct value *description, const char *kind, const char *name)
{
	const struct value *modules = dict_get(dict_get(description, "index"), kind);
	struct str module;
	struct str function;

	if (modules == NULL || !str_cut(str_of(name), ".", &module, &function))
		return CLAIM_NONE;
	const struct value *functions =
	    dict_find(modules, &(struct value){ .kind = VALUE_STR, .str = module });

	if (value_is(functions, VALUE_BOOL))
		return CLAIM_MODULE;
	return dict_get(functions, function.ptr) != NULL ? CLAIM_FUNCTION : CLAIM_NONE;
}

bool
python_may_have(const struct value *description, const char *kind)
{
	return dict_get(dict_get(description, "index"), kind) != NULL;
}
