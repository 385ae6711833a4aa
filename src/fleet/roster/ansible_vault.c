/*
 * ansible-inventory lists a vault's values without saying which they are, and leaves a single
 * !vault encrypted. So it gets an inventory of its own, with a host for each encrypted text, and a
 * rule that makes it use the text. No plain text reaches a disk.
 */

#include <stdlib.h>
#include <sys/stat.h>

#include "base/arena.h"
#include "base/buf.h"
#include "base/cleaner.h"
#include "base/encode.h"
#include "base/err.h"
#include "base/fs.h"
#include "base/log.h"
#include "base/path.h"
#include "base/random.h"
#include "base/str.h"
#include "data/container.h"
#include "data/json.h"
#include "data/value.h"
#include "fleet/roster/ansible_files.h"
#include "fleet/roster/ansible_listing.h"
#include "fleet/roster/ansible_vault.h"

/* As base64, text is not taken for a template, a number or a list. */
#define RULE "{plugin: constructed, compose: {opened: 'closed | string | b64encode'}}\n"
#define NO_PASSWORD \
	"ansible-inventory has no password that opens it; set ANSIBLE_VAULT_PASSWORD_FILE"

bool
ansible_is_vault(struct str text)
{
	return str_starts(text, "$ANSIBLE_VAULT");
}

int
ansible_vault_text(struct ansible_files *f, const char *path, struct str *text, struct err *e)
{
	struct value *closed = value_str(f->arena, *text);
	const struct value *opened = dict_find(f->vaults, closed);

	if (opened == NULL)
		dict_put(f->vaults, closed, value_none());
	if (!value_is(opened, VALUE_STR))
		return err_set(e, "%s is an Ansible vault: %s", path,
		    f->vault_failure != NULL ? f->vault_failure : NO_PASSWORD);
	*text = opened->str;
	return 0;
}

static int
remove_dir(const void *dir, struct err *e)
{
	return fs_remove(dir, e);
}

static int
write_inventory(struct arena *ar, const char *dir, const struct value *closed, struct err *e)
{
	struct buf hosts = buf_new(ar);

	buf_add_text(&hosts, "all:\n  hosts:\n");
	for (size_t i = 0; i < closed->len; i++) {
		buf_printf(&hosts, "    v%zu: {closed: !vault ", i);
		if (json_write(&hosts, closed->items[i], (struct json_format){ .ascii = true }, e) <
		    0)
			return -1;
		buf_add_text(&hosts, "}\n");
	}
	if (mkdir(dir, 0700) < 0)
		return err_sys(e, "cannot create %s", dir);
	if (fs_replace(path_join(ar, dir, "1.yml"), buf_str(&hosts), 0600, e) < 0)
		return -1;
	return fs_replace(path_join(ar, dir, "2.yml"), STR(RULE), 0600, e);
}

static const struct value *
list_opened(struct arena *ar, const struct value *closed, struct err *e)
{
	const char *temp = getenv("TMPDIR");
	const char *dir = str_printf(ar, "%s/thinctl-vaults-%s",
	    temp != NULL && *temp == '/' ? temp : "/tmp", random_hex(ar, 8));
	struct cleaner cleaner;
	struct str text;

	if (cleaner_start(&cleaner, remove_dir, dir, e) < 0)
		return NULL;
	bool listed = write_inventory(ar, dir, closed, e) == 0 &&
	    ansible_list(ar, dir, "yaml,constructed", &text, e) == 0;

	cleaner_finish(&cleaner, 0);
	return listed ? json_parse(ar, text, "ansible-inventory", e) : NULL;
}

static struct value *
plain_text_of(struct arena *ar, const struct value *variables)
{
	const struct value *opened = dict_get(variables, "opened");
	struct err ignored;
	struct str text;

	if (value_is(opened, VALUE_DICT))
		opened = dict_get(opened, "__ansible_unsafe");
	if (!value_is(opened, VALUE_STR) || base64_decode(ar, opened->str, &text, &ignored) < 0 ||
	    ansible_is_vault(text))
		return value_bool(false);
	return value_str(ar, text);
}

bool
ansible_open_vaults(struct ansible_files *f)
{
	struct arena *ar = f->arena;
	struct value *closed = list_new(ar);
	struct err e;

	for (size_t i = 0; i < f->vaults->len; i++)
		if (!value_given(f->vaults->items[i]))
			list_add(closed, f->vaults->keys[i]);
	if (closed->len == 0)
		return false;
	const struct value *listing = list_opened(ar, closed, &e);
	const struct value *by_host = dict_get(dict_get(listing, "_meta"), "hostvars");

	if (listing == NULL) {
		f->vault_failure = str_dup(ar, str_of(e.text));
		log_info("cannot open the inventory's vaults: %s", e.text);
	}
	for (size_t i = 0; i < closed->len; i++)
		dict_put(f->vaults, closed->items[i],
		    plain_text_of(ar, dict_get(by_host, str_printf(ar, "v%zu", i))));
	return true;
}
