/* The terraform roster: the salt_host resources of a state file. */

#include "base/arena.h"
#include "base/err.h"
#include "base/fs.h"
#include "base/str.h"
#include "data/container.h"
#include "data/json.h"
#include "data/value.h"
#include "data/yaml.h"
#include "fleet/roster/printed.h"
#include "fleet/roster/roster.h"

#define ATTRIBUTES \
	"host user passwd port sudo sudo_user tty priv timeout minion_opts thin_dir cmd_umask"

static int
add_host(struct inventory *inv, const struct value *attributes, struct err *e)
{
	struct arena *ar = inv->arena;
	struct value *id = dict_get(attributes, "salt_id");
	struct value *keys = dict_new(ar);

	if (!value_truthy(id))
		id = dict_get(attributes, "id");
	if (!value_is(id, VALUE_STR))
		return err_set(e, "a salt_host has no salt_id");
	if (dict_find(inv->entries, id) != NULL)
		return err_set(e, "two salt_host resources have the salt_id '%s'", id->str.ptr);
	for (size_t i = 0; i < attributes->len; i++) {
		const char *name = attributes->keys[i]->str.ptr;
		struct value *v = attributes->items[i];

		/* Before version 4 of the format, every attribute is text. */
		if (v->kind == VALUE_STR && str_among(name, "port timeout"))
			v = yaml_scalar(ar, v->str);
		/* One that is not set is null or empty, but False is a choice. */
		if (str_among(name, ATTRIBUTES) && (value_truthy(v) || v->kind == VALUE_BOOL))
			dict_set(keys, name, v);
	}
	inventory_add(inv, id, printed_entry(ar, id, keys));
	return 0;
}

static int
add_resources(struct inventory *inv, const struct value *resources, struct err *e)
{
	for (size_t i = 0; resources != NULL && i < resources->len; i++) {
		struct value *resource = resources->items[i];
		struct value *old_style = dict_get(resource, "primary");
		const struct value *instances = list_of(
		    inv->arena, old_style != NULL ? old_style : dict_get(resource, "instances"));

		if (!value_is_text(dict_get(resource, "type"), "salt_host"))
			continue;
		/* A deposed instance has been replaced, and waits to be destroyed. */
		for (size_t k = 0; k < instances->len; k++)
			if (dict_get(instances->items[k], "deposed") == NULL &&
			    add_host(inv, dict_get(instances->items[k], "attributes"), e) < 0)
				return err_wrap(e, "%s", inv->path);
	}
	return 0;
}

int
inventory_read_terraform(struct inventory *inv, struct err *e)
{
	struct str text;

	if (fs_read_text(inv->arena, inv->path, &text, e) < 0)
		return -1;
	const struct value *state = json_parse(inv->arena, text, inv->path, e);
	const struct value *modules = dict_get(state, "modules");

	if (state == NULL)
		return -1;
	if (modules == NULL && dict_get(state, "resources") == NULL)
		return err_set(e, "%s is not a Terraform state: it has no resources", inv->path);
	for (size_t i = 0; modules != NULL && i < modules->len; i++)
		if (add_resources(inv, dict_get(modules->items[i], "resources"), e) < 0)
			return -1;
	return add_resources(inv, dict_get(state, "resources"), e);
}
