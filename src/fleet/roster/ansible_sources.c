#include "base/arena.h"
#include "base/err.h"
#include "base/fs.h"
#include "base/secret.h"
#include "base/str.h"
#include "base/words.h"
#include "data/container.h"
#include "data/mask.h"
#include "data/value.h"
#include "fleet/roster/ansible_files.h"
#include "fleet/roster/ansible_inventory.h"
#include "fleet/roster/ansible_listing.h"
#include "fleet/roster/ansible_sources.h"
#include "fleet/roster/ansible_variables.h"
#include "fleet/roster/ansible_vault.h"
#include "fleet/roster/printed.h"
#include "fleet/roster/program.h"
#include "fleet/roster/roster.h"

/* Among the texts that have been read. No path is empty. */
#define PLUGINS_KEY ""

/* ansible-inventory also repeats what the user's files say, and that stays the user's word. */
static struct value *
admit(struct ansible_inventory *inv, const char *folder, const struct value *name,
    const struct value *printed, const struct value *written, struct err *e)
{
	struct value *own = dict_new(inv->arena);

	dict_extend(own, written);
	if (ansible_read_variables(inv->files, folder, name->str.ptr, own, e) < 0)
		return NULL;
	return ansible_admit(inv->arena, printed, own);
}

static int
merge_printed(struct ansible_inventory *inv, struct ansible_inventory *printed, struct err *e)
{
	for (size_t i = 0; i < printed->groups->len; i++) {
		const struct value *name = printed->groups->keys[i];
		struct value *group = printed->groups->items[i];
		struct value *variables = admit(inv, "group_vars", name, dict_get(group, "vars"),
		    dict_get(dict_find(inv->groups, name), "vars"), e);

		if (variables == NULL)
			return -1;
		dict_set(group, "vars", variables);
	}
	for (size_t i = 0; i < printed->hosts->len; i++) {
		const struct value *id = printed->hosts->keys[i];
		const struct value *written = dict_find(inv->hosts, id);
		struct value *variables = written == NULL && printed_check_id(id->str, e) < 0 ?
		    inventory_fault(inv->arena, e->text) :
		    admit(inv, "host_vars", id, printed->hosts->items[i], written, e);

		if (variables == NULL)
			return -1;
		container_replace(printed->hosts, i, variables);
	}
	ansible_inventory_merge(inv, printed);
	return 0;
}

static int
read_vault(struct ansible_inventory *inv, const char *path, struct str text, struct err *e)
{
	struct ansible_inventory opened = ansible_inventory_new(inv->files);

	if (ansible_vault_text(inv->files, path, &text, e) < 0)
		return -1;
	int rc = ansible_inventory_parse(&opened, path, text, e);

	/* The error would quote the text. */
	if (rc < 0)
		return err_set(e, "the vault %s does not hold a valid inventory", path);
	for (size_t i = 0; i < opened.groups->len; i++)
		mask_add_secrets(inv->arena, secret_all(),
		    dict_get(opened.groups->items[i], "vars"), SECRET_MIN);
	mask_add_secrets(inv->arena, secret_all(), opened.hosts, SECRET_MIN);
	ansible_inventory_merge(inv, &opened);
	return rc;
}

/* Returns as ansible_inventory_parse() does. */
static int
read_source(struct ansible_inventory *inv, const char *path, struct err *e)
{
	enum roster_source source = roster_source_of(path);
	struct ansible_inventory printed = ansible_inventory_new(inv->files);
	struct str text;
	int rc;

	if (ansible_read_text(inv->files, path, &text, e) < 0)
		return -1;
	if (source == SOURCE_PROGRAM || ansible_is_listing(inv->arena, text))
		rc = ansible_listing_parse(&printed, path, text, e);
	else if (source == SOURCE_PIPE)
		rc = ansible_inventory_parse(&printed, path, text, e);
	else if (ansible_is_vault(text))
		return read_vault(inv, path, text, e);
	else
		return ansible_inventory_parse(inv, path, text, e);
	if (rc > 0)
		return err_set(e, "%s: a pipe cannot configure an inventory plugin", path);
	return rc < 0 ? -1 : merge_printed(inv, &printed, e);
}

/* Ansible gets the whole of `path`, since a plugin such as `constructed` works on its hosts. */
static int
read_plugins(struct ansible_inventory *inv, const char *path, const char *plugin, struct err *e)
{
	struct ansible_inventory printed = ansible_inventory_new(inv->files);
	struct value *texts = inv->files->texts;
	struct str text;

	if (dict_get(texts, PLUGINS_KEY) == NULL) {
		if (ansible_list(inv->arena, path, NULL, &text, e) < 0)
			return err_wrap(e, "%s names an inventory plugin", plugin);
		dict_set(texts, PLUGINS_KEY, value_str(inv->arena, text));
	}
	if (ansible_listing_parse(&printed, plugin, dict_get(texts, PLUGINS_KEY)->str, e) < 0)
		return -1;
	return merge_printed(inv, &printed, e);
}

int
ansible_sources_read(struct ansible_inventory *inv, const char *path, struct err *e)
{
	struct words sources = words_new(inv->arena);
	const char *plugin = NULL;

	if (!fs_is_dir(path))
		words_add(&sources, path);
	else if (ansible_find_inventories(path, &sources, e) < 0)
		return -1;
	for (size_t i = 0; i < sources.len; i++) {
		int rc = read_source(inv, sources.items[i], e);

		if (rc < 0)
			return -1;
		if (rc > 0)
			plugin = sources.items[i];
	}
	return plugin != NULL ? read_plugins(inv, path, plugin, e) : 0;
}
