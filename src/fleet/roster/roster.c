#include <string.h>

#include "base/arena.h"
#include "base/err.h"
#include "base/str.h"
#include "base/words.h"
#include "data/container.h"
#include "data/show.h"
#include "data/value.h"
#include "fleet/roster/host_settings.h"
#include "fleet/roster/roster.h"
#include "sls/host/location.h"
#include "sls/pillar/secrets.h"
#include "sls/sdb/sdb.h"

/* In an entry: the command line has given its address. */
#define ADDRESS_KEY "__address__"

struct inventory
inventory_new(struct arena *ar, const char *path, struct value *defaults, struct value *overrides)
{
	return (struct inventory){ .arena = ar,
		.path = path,
		.entries = dict_new(ar),
		.groups = dict_new(ar),
		.defaults = defaults,
		.overrides = overrides };
}

void
inventory_add(struct inventory *inv, struct value *id, struct value *keys)
{
	if (dict_get(keys, "user") == NULL && dict_get(inv->defaults, "user") == NULL)
		dict_set_text(keys, "user", "root");
	dict_put(inv->entries, id, keys);
}

struct value *
inventory_fault(struct arena *ar, const char *reason)
{
	struct value *keys = dict_new(ar);

	dict_set_text(keys, ROSTER_FAULT_KEY, reason);
	return keys;
}

/* A host that is called docker can still have a port. */
bool
inventory_names_connection(const char *address)
{
	struct str kind;
	struct str name;
	struct str each;
	int64_t port;

	if (!str_cut(str_of(address), ":", &kind, &name) || str_to_int(name, 10, &port))
		return false;
	for (struct str rest = STR(HOST_CONNECTIONS); str_next_word(&rest, &each);)
		if (str_equal(kind, each))
			return true;
	return false;
}

const char *
inventory_add_connection(struct inventory *inv, const char *address, const char *id)
{
	struct value *keys = dict_ensure(inv->entries, id, VALUE_DICT);
	struct str kind;
	struct str name;

	str_cut(str_of(address), ":", &kind, &name);
	container_clear(keys);
	dict_set(keys, "connection", value_str(inv->arena, kind));
	dict_set(keys, "host", value_str(inv->arena, name));
	return id;
}

const char *
inventory_add_address(struct inventory *inv, const char *address, struct err *e)
{
	struct arena *ar = inv->arena;
	struct str host = str_of(address);
	size_t at = str_find_last(host, STR("@"));
	struct str port = STR("");
	int64_t number = 0;

	if (inventory_names_connection(address))
		return inventory_add_connection(inv, address, address);
	host = str_from(host, at != STR_NOT_FOUND ? at + 1 : 0);
	size_t colon = str_find_last(host, STR(":"));

	/* An IPv6 address needs brackets to have a port. */
	if (str_skip(&host, "[")) {
		if (!str_cut(host, "]", &host, &port) || (port.len > 0 && !str_skip(&port, ":")))
			return err_null(e, "'%s' is not [USER@]HOST[:PORT]", address);
	} else if (colon != STR_NOT_FOUND && colon == str_find(host, STR(":"))) {
		str_cut(host, ":", &host, &port);
	}
	if (host.len == 0 || (port.len > 0 && (!str_to_int(port, 10, &number) || number < 1)))
		return err_null(e, "'%s' is not [USER@]HOST[:PORT]", address);
	const char *id = str_dup(ar, host);

	/* Two ports or users of one host are two hosts. */
	if (dict_get(dict_get(inv->entries, id), ADDRESS_KEY) != NULL)
		id = address;
	bool is_new = dict_get(inv->entries, id) == NULL;
	struct value *keys = dict_ensure(inv->entries, id, VALUE_DICT);

	dict_set_bool(keys, ADDRESS_KEY, true);
	if (is_new)
		dict_set(keys, "host", value_str(ar, host));
	if (at != STR_NOT_FOUND)
		dict_set(keys, "user", value_str(ar, (struct str){ address, at }));
	if (number > 0)
		dict_set_int(keys, "port", number);
	return id;
}

/* The account for ssh says nothing about a container or an image. */
static void
drop_login_defaults(struct value *defaults, const struct value *entry)
{
	dict_take(defaults, "connection");
	dict_take(defaults, "connect_command");
	if (value_is_text(dict_get(entry, "connection"), "ssh"))
		return;
	for (const char *const *key = WORDS("user", "sudo", "ssh_pre_hook"); *key != NULL; key++)
		dict_take(defaults, *key);
}

struct value *
inventory_keys(struct arena *ar, const struct inventory *inv, const char *id)
{
	struct value *keys = container_clone(ar, inv->defaults);
	const struct value *entry = dict_get(inv->entries, id);
	struct value *options = list_new(ar);

	if (dict_get(entry, "connection") != NULL || dict_get(entry, "connect_command") != NULL)
		drop_login_defaults(keys, entry);
	dict_extend(keys, entry);
	dict_take(keys, ADDRESS_KEY);
	/* Of an option that is given twice, ssh takes the first. */
	list_extend(options, list_of(ar, dict_get(inv->overrides, "ssh_options")));
	list_extend(options, list_of(ar, dict_get(keys, "ssh_options")));
	dict_extend(keys, inv->overrides);
	dict_set(keys, "ssh_options", options);
	return keys;
}

/* References in minion_opts are looked at only when a run uses them, but for its grains. */
static int
resolve_references(struct arena *ar, const struct inventory *inv, struct value *keys, struct err *e)
{
	struct sdb sdb = { .settings = inv->opts, .note_plain = pillar_note_secrets };

	for (size_t i = 0; i < keys->len; i++) {
		struct value *given = keys->items[i];
		bool is_nested =
		    value_is_text(keys->keys[i], "minion_opts") && given->kind == VALUE_DICT;
		struct value *used = is_nested ? dict_get(given, "grains") : given;

		sdb_note_origins(keys->keys[i], given);
		if (used == NULL)
			continue;
		if ((used = sdb_resolve(&sdb, ar, value_show_text(ar, keys->keys[i]), used, e)) ==
		    NULL)
			return -1;
		if (is_nested)
			dict_set(given = container_clone(ar, given), "grains", used);
		container_replace(keys, i, is_nested ? given : used);
	}
	return 0;
}

int
inventory_host(struct arena *ar, const struct inventory *inv, const char *id,
    struct roster_host *host, struct err *e)
{
	struct arena *scratch = arena_new();
	struct value *keys = inventory_keys(scratch, inv, id);
	bool local = value_truthy(dict_take(keys, ROSTER_LOCAL_KEY));
	const struct value *key =
	    inv->entries->keys[dict_index(inv->entries, value_text(scratch, id))];
	const char *fault = dict_text(keys, ROSTER_FAULT_KEY);
	int rc = fault != NULL ? err_set(e, "host '%s': %s", id, fault) : 0;

	if (rc == 0 && resolve_references(ar, inv, keys, e) < 0)
		rc = err_wrap(e, "host '%s'", id);
	if (rc == 0)
		rc = host_from_settings(ar, id, local, keys, host, e);
	arena_free(scratch);
	return rc < 0 && key->origin != NULL ?
	    err_wrap(e, "%s", location_of_key(ar, key, inv->path)) :
	    rc;
}
