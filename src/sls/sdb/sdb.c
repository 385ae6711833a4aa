#include <stdbool.h>

#include "base/err.h"
#include "base/str.h"
#include "data/container.h"
#include "data/value.h"
#include "data/yaml.h"
#include "sls/sdb/sdb.h"

static bool
is_reference(const struct value *v)
{
	return v->kind == VALUE_STR &&
	    (str_starts(v->str, "sdb://") || str_is(v->str, YAML_VAULT_VALUE));
}

static void *
refuse(const char *name, const struct value *reference, struct err *e)
{
	if (str_is(reference->str, YAML_VAULT_VALUE))
		err_format(e, "%s is in an Ansible vault, which thinctl cannot open", name);
	else
		err_format(e, "%s comes from sdb (%s), which thinctl does not have", name,
		    reference->str.ptr);
	if (reference->origin != NULL)
		err_prepend(e, "%s:%zu", reference->origin->file, reference->origin->line);
	return NULL;
}

struct value *
sdb_resolve(const char *name, struct value *setting, struct err *e)
{
	bool resolved = true;

	if (is_reference(setting))
		return refuse(name, setting, e);
	if (!value_is_container(setting) || !value_descend(setting))
		return setting;
	for (size_t i = 0; resolved && i < setting->len; i++) {
		bool named = setting->kind == VALUE_DICT && setting->keys[i]->kind == VALUE_STR;

		resolved = sdb_resolve(named ? setting->keys[i]->str.ptr : name, setting->items[i],
			       e) != NULL;
	}
	value_ascend();
	return resolved ? setting : NULL;
}

struct value *
sdb_resolve_all(struct value *settings, struct err *e)
{
	return sdb_resolve("a setting", settings, e);
}

void
sdb_note_origins(const struct value *key, struct value *setting)
{
	if (is_reference(setting) && setting->origin == NULL)
		setting->origin = key->origin;
	if (!value_is_container(setting) || !value_descend(setting))
		return;
	for (size_t i = 0; i < setting->len; i++)
		sdb_note_origins(
		    setting->kind == VALUE_DICT ? setting->keys[i] : key, setting->items[i]);
	value_ascend();
}
