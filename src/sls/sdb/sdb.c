#include <stdbool.h>

#include "base/err.h"
#include "base/str.h"
#include "data/container.h"
#include "data/value.h"
#include "sls/sdb/sdb.h"

static void *
refuse(const struct value *key, const struct value *reference, struct err *e)
{
	err_format(e, "%s comes from sdb (%s), which thinctl does not have",
	    value_is(key, VALUE_STR) ? key->str.ptr : "the value", reference->str.ptr);
	if (key != NULL && key->origin != NULL)
		err_prepend(e, "%s:%zu", key->origin->file, key->origin->line);
	return NULL;
}

struct value *
sdb_resolve(const struct value *key, struct value *setting, struct err *e)
{
	bool resolved = true;

	if (setting->kind == VALUE_STR && str_starts(setting->str, "sdb://"))
		return refuse(key, setting, e);
	if (!value_is_container(setting) || !value_descend(setting))
		return setting;
	for (size_t i = 0; resolved && i < setting->len; i++)
		resolved = sdb_resolve(setting->kind == VALUE_DICT ? setting->keys[i] : key,
			       setting->items[i], e) != NULL;
	value_ascend();
	return resolved ? setting : NULL;
}

struct value *
sdb_resolve_all(struct value *settings, struct err *e)
{
	return sdb_resolve(NULL, settings, e);
}
