#include <string.h>

#include "base/arena.h"
#include "base/err.h"
#include "base/fs.h"
#include "base/macros.h"
#include "base/str.h"
#include "base/utf8.h"
#include "data/container.h"
#include "data/show.h"
#include "data/value.h"
#include "fleet/roster/host_settings.h"
#include "fleet/roster/roster.h"
#include "sls/host/host.h"
#include "sls/host/location.h"
#include "sls/render/renderer.h"
#include "sls/render/template.h"
#include "sls/sdb/sdb.h"
#include "sls/sls.h"

/* In an entry: the command line has given its address. */
#define ADDRESS_KEY "__address__"

struct inventory
inventory_new(struct arena *ar, const char *path, struct value *defaults, struct value *overrides)
{
	return (struct inventory){ ar, path, dict_new(ar), dict_new(ar), defaults, overrides };
}

static struct value *
refuse_call(UNUSED void *context, UNUSED struct arena *ar, struct value *request, struct err *e)
{
	const char *function = dict_text(request, "function");

	return err_null(e, "a roster is rendered before there is any host, so it cannot call %s",
	    function != NULL ? function : "one");
}

/* The rendered data refers to the stand-in host's memory, so the arena takes that over. */
static const struct value *
render(struct arena *ar, const char *path, struct str text, struct value *opts, struct err *e)
{
	struct sls_host *h = sls_host_new("", opts, NULL);
	struct sls_source source = {
		.host = h, .caller = CALLER_TEMPLATE, .env = "base", .sls = "", .file = path
	};

	arena_adopt(ar, h->arena);
	arena_adopt(ar, h->notes);
	h->agent = h->master_agent = (struct sls_endpoint){ refuse_call, NULL };
	h->facts.greeted = true;
	h->facts.pillar = dict_new(h->arena);
	h->facts.pillar_errors = list_new(h->arena);
	return renderer_run(ar, &source, &text, NULL, e);
}

static bool
has_ini_section(struct str text)
{
	struct str line;

	while (str_next_line(&text, &line))
		if (str_starts(utf8_without_bom(line), "[") && str_ends(str_trim(line), "]"))
			return true;
	return false;
}

int
inventory_read_flat(struct inventory *inv, struct value *opts, struct err *e)
{
	struct arena *ar = inv->arena;
	struct str text;

	/* It is read only once, since it may be a pipe. */
	if (fs_read(ar, inv->path, &text, e) < 0)
		return -1;
	const struct value *file = render(ar, inv->path, text, opts, e);

	if (file == NULL && has_ini_section(text))
		err_append(e, "\nAn inventory of Ansible's needs --roster=ansible.");
	if (file == NULL)
		return -1;
	if (file->kind != VALUE_DICT)
		return err_set(e,
		    "%s: a roster must map host IDs to their settings; an inventory of Ansible's "
		    "needs --roster=ansible",
		    inv->path);
	for (size_t i = 0; i < file->len; i++) {
		struct value *id = value_str(ar, value_show(ar, file->keys[i]));
		struct value *keys = dict_new(ar);

		if (value_is_sequence(file->items[i]))
			return err_set(e,
			    "%s: host '%s' must have an address, or a mapping of settings",
			    location_of_key(ar, file->keys[i], inv->path), id->str.ptr);
		if (dict_get(inv->defaults, "user") == NULL)
			dict_set_text(keys, "user", "root");
		if (file->items[i]->kind == VALUE_DICT)
			dict_extend(keys, file->items[i]);
		else
			dict_set(keys, "host", file->items[i]);
		id->origin = file->keys[i]->origin;
		dict_put(inv->entries, id, keys);
	}
	return 0;
}

const char *
inventory_add_address(struct inventory *inv, const char *address, struct err *e)
{
	struct arena *ar = inv->arena;
	struct str host = str_of(address);
	size_t at = str_find_last(host, STR("@"));
	struct str port = STR("");
	int64_t number = 0;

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

struct value *
inventory_keys(struct arena *ar, const struct inventory *inv, const char *id)
{
	struct value *keys = container_clone(ar, inv->defaults);
	struct value *options = list_new(ar);

	dict_extend(keys, dict_get(inv->entries, id));
	dict_take(keys, ADDRESS_KEY);
	/* Of an option that is given twice, ssh takes the first. */
	list_extend(options, list_of(ar, dict_get(inv->overrides, "ssh_options")));
	list_extend(options, list_of(ar, dict_get(keys, "ssh_options")));
	dict_extend(keys, inv->overrides);
	dict_set(keys, "ssh_options", options);
	return keys;
}

int
inventory_host(struct arena *ar, const struct inventory *inv, const char *id,
    struct roster_host *host, struct err *e)
{
	struct value *keys = inventory_keys(ar, inv, id);
	bool local = value_truthy(dict_take(keys, ROSTER_LOCAL_KEY));
	const struct value *key = inv->entries->keys[dict_index(inv->entries, value_text(ar, id))];
	const char *fault = dict_text(keys, ROSTER_FAULT_KEY);
	int rc = fault != NULL ? err_set(e, "host '%s': %s", id, fault) : 0;

	/* References in minion_opts are looked at only when a run uses them, but for its grains. */
	for (size_t i = 0; rc == 0 && i < keys->len; i++) {
		struct value *used = value_is_text(keys->keys[i], "minion_opts") ?
		    dict_get(keys->items[i], "grains") :
		    keys->items[i];

		sdb_note_origins(keys->keys[i], keys->items[i]);
		if (used != NULL &&
		    sdb_resolve(value_show_text(ar, keys->keys[i]), used, e) == NULL)
			rc = err_wrap(e, "host '%s'", id);
	}
	if (rc == 0)
		rc = host_from_settings(ar, id, local, keys, host, e);
	return rc < 0 && key->origin != NULL ?
	    err_wrap(e, "%s", location_of_key(ar, key, inv->path)) :
	    rc;
}
