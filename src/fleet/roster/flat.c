/* The rosters flat and dir: roster keys as YAML, in one file or in a file for each host. */

#include "base/arena.h"
#include "base/err.h"
#include "base/fs.h"
#include "base/macros.h"
#include "base/path.h"
#include "base/str.h"
#include "base/utf8.h"
#include "data/container.h"
#include "data/json.h"
#include "data/show.h"
#include "data/value.h"
#include "data/yaml.h"
#include "fleet/roster/ansible_listing.h"
#include "fleet/roster/printed.h"
#include "fleet/roster/program.h"
#include "fleet/roster/roster.h"
#include "sls/host/host.h"
#include "sls/host/location.h"
#include "sls/render/renderer.h"
#include "sls/render/template.h"
#include "sls/sls.h"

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

static bool
has_json_after_text(struct arena *ar, struct str text)
{
	size_t at = str_find(text, STR("\n{"));

	return at != STR_NOT_FOUND && ansible_is_listing(ar, str_from(text, at));
}

/* Printed text is data, so it passes no renderer. */
static const struct value *
load_printed(struct arena *ar, const char *path, struct str text, struct err *e)
{
	const struct value *file = json_parse(ar, text, path, e);
	struct str line;

	if (file == NULL && has_json_after_text(ar, text)) {
		str_next_line(&text, &line);
		return err_null(e,
		    "%s:1: '%.*s' comes before the JSON; warnings belong on standard error", path,
		    STR_ARG(line));
	}
	if (file == NULL)
		file = yaml_load(ar, text, &(struct yaml_source){ .file = path }, e);
	if (file == NULL && str_find(text, STR("{%")) != STR_NOT_FOUND)
		err_append(e, "\nWhat a program or a pipe gives is not rendered with Jinja.");
	return value_is(file, VALUE_NONE) ? dict_new(ar) : file;
}

/* `given` is a mapping of roster keys, or an address. */
static struct value *
keys_of(struct arena *ar, struct value *given)
{
	struct value *keys = dict_new(ar);

	if (given->kind == VALUE_DICT)
		dict_extend(keys, given);
	else
		dict_set(keys, "host", given);
	return keys;
}

int
inventory_read_flat(struct inventory *inv, struct value *opts, struct err *e)
{
	struct arena *ar = inv->arena;
	bool printed = roster_source_of(inv->path) != SOURCE_FILE;
	struct str text;

	/* It is read only once, since it may be a pipe. */
	if ((printed ? roster_read_text : fs_read)(ar, inv->path, &text, e) < 0)
		return -1;
	if (ansible_is_listing(ar, utf8_without_bom(text)))
		return inventory_read_listing(inv, utf8_without_bom(text), e);
	const struct value *file =
	    printed ? load_printed(ar, inv->path, text, e) : render(ar, inv->path, text, opts, e);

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
		struct value *keys = keys_of(ar, file->items[i]);

		if (value_is_sequence(file->items[i]))
			return err_set(e,
			    "%s: host '%s' must have an address, or a mapping of settings%s",
			    location_of_key(ar, file->keys[i], inv->path), id->str.ptr,
			    dict_text(file, "plugin") != NULL ?
				"; an inventory plugin needs --roster=ansible" :
				"");
		id->origin = file->keys[i]->origin;
		inventory_add(inv, id, printed ? printed_entry(ar, id, keys) : keys);
	}
	return 0;
}

static struct value *
read_host_file(struct arena *ar, const char *path, struct value *opts, struct err *e)
{
	struct str text;

	if (fs_read(ar, path, &text, e) < 0)
		return NULL;
	const struct value *file = render(ar, path, text, opts, e);

	if (file != NULL && file->kind != VALUE_DICT)
		return err_null(e, "%s must be a mapping of roster keys", path);
	return file != NULL ? container_clone(ar, file) : NULL;
}

int
inventory_read_dir(struct inventory *inv, struct value *opts, const char *domain, struct err *e)
{
	struct arena *ar = inv->arena;
	char **names = fs_list(ar, inv->path, e);

	for (char **name = names; name != NULL && *name != NULL; name++) {
		const char *path = path_join(ar, inv->path, *name);

		if (**name == '.' || str_ends(str_of(*name), "~") || fs_is_dir(path))
			continue;
		struct value *keys = read_host_file(ar, path, opts, e);

		if (keys == NULL)
			keys = inventory_fault(ar, e->text);
		else if (domain != NULL && *domain != '\0' && dict_get(keys, "host") == NULL)
			dict_set(keys, "host", value_printf(ar, "%s.%s", *name, domain));
		inventory_add(inv, value_text(ar, *name), keys);
	}
	return names != NULL ? 0 : -1;
}
