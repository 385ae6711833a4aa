#include "base/arena.h"
#include "base/err.h"
#include "base/fs.h"
#include "base/proc.h"
#include "base/str.h"
#include "base/words.h"
#include "data/container.h"
#include "data/json.h"
#include "data/value.h"
#include "data/yaml.h"
#include "fleet/roster/ansible_files.h"
#include "fleet/roster/ansible_inventory.h"
#include "fleet/roster/ansible_listing.h"
#include "fleet/roster/printed.h"
#include "fleet/roster/program.h"

#define LISTER "ansible-inventory"

bool
ansible_is_listing(struct arena *ar, struct str text)
{
	struct err ignored;
	const struct value *top =
	    str_starts(str_trim(text), "{") ? json_parse(ar, text, NULL, &ignored) : NULL;

	for (size_t i = 0; top != NULL && i < top->len; i++)
		if (value_is_text(top->keys[i], "_meta") || value_is_sequence(top->items[i]) ||
		    value_is_sequence(dict_get(top->items[i], "hosts")) ||
		    value_is_sequence(dict_get(top->items[i], "children")))
			return true;
	return false;
}

/* ansible-inventory wraps the texts that are encrypted, or that it would not render. */
static struct value *
unwrap(struct ansible_files *f, struct value *v)
{
	struct value *closed = dict_get(v, "__ansible_vault");

	if (v->len == 1 && dict_text(v, "__ansible_unsafe") != NULL)
		return v->items[0];
	if (v->len == 1 && value_is(closed, VALUE_STR))
		return yaml_vault_value(f->arena, f->vaults, closed->str);
	for (size_t i = 0; i < v->len; i++)
		container_replace(v, i, unwrap(f, v->items[i]));
	return v;
}

static struct value *
parse_object(struct ansible_files *f, const char *path, struct str text, struct err *e)
{
	struct value *object = json_parse(f->arena, text, path, e);

	if (object != NULL && (object = unwrap(f, object))->kind != VALUE_DICT)
		return err_null(e, "%s must give a JSON object", path);
	return object;
}

static bool
is_list_of_names(const struct value *v)
{
	for (size_t i = 0; i < v->len; i++)
		if (v->items[i]->kind != VALUE_STR || str_has_nul(v->items[i]->str))
			return false;
	return v->kind == VALUE_LIST;
}

/* A group may also be a bare list of hosts, or the variables of one host of its name. */
static struct value *
in_full(struct arena *ar, struct value *name, struct value *given)
{
	struct value *body = dict_new(ar);

	if (dict_get(given, "hosts") != NULL || dict_get(given, "children") != NULL ||
	    dict_get(given, "vars") != NULL || (given->kind == VALUE_DICT && given->len == 0))
		return given;
	dict_set(body, "hosts", given->kind == VALUE_DICT ? list_of(ar, name) : given);
	if (given->kind == VALUE_DICT)
		dict_set(body, "vars", given);
	return body;
}

static int
add_group(struct ansible_inventory *inv, struct value *name, struct value *given, struct err *e)
{
	struct arena *ar = inv->arena;
	const struct value *body = in_full(ar, name, given);
	struct value *group = ansible_group(inv, name->str.ptr);
	const struct value *variables = dict_get(body, "vars");
	const struct value *hosts = dict_get(body, "hosts");
	const struct value *children = dict_get(body, "children");

	if ((hosts != NULL && !is_list_of_names(hosts)) ||
	    (children != NULL && !is_list_of_names(children)) ||
	    (variables != NULL && variables->kind != VALUE_DICT))
		return err_set(e,
		    "the hosts and children of '%s' must be lists of names, and its vars an object",
		    name->str.ptr);
	dict_extend(dict_get(group, "vars"), variables);
	for (size_t i = 0; hosts != NULL && i < hosts->len; i++) {
		dict_ensure(inv->hosts, hosts->items[i]->str.ptr, VALUE_DICT);
		list_add(dict_get(group, "hosts"), hosts->items[i]);
	}
	for (size_t i = 0; children != NULL && i < children->len; i++) {
		ansible_group(inv, children->items[i]->str.ptr);
		list_add(dict_get(group, "children"), children->items[i]);
	}
	return 0;
}

static struct value *
ask_for_variables(struct ansible_files *f, const char *path, const char *host, struct err *e)
{
	const char *const *argv = WORDS(fs_absolute(f->arena, path), "--host", host);
	const char *command = words_quote(f->arena, argv);
	struct str text;

	if (dict_get(f->texts, command) == NULL) {
		if (roster_run(f->arena, argv, NULL, &text, e) < 0)
			return NULL;
		dict_set(f->texts, command,
		    value_str(f->arena, str_trim(text).len > 0 ? text : STR("{}")));
	}
	return parse_object(f, command, dict_get(f->texts, command)->str, e);
}

int
ansible_listing_parse(
    struct ansible_inventory *inv, const char *path, struct str text, struct err *e)
{
	const struct value *top = parse_object(inv->files, path, text, e);
	const struct value *by_host = dict_get(dict_get(top, "_meta"), "hostvars");
	bool must_ask = by_host == NULL && roster_source_of(path) == SOURCE_PROGRAM;

	if (top == NULL)
		return -1;
	if (by_host != NULL && by_host->kind != VALUE_DICT)
		return err_set(e, "%s: hostvars must be an object", path);
	for (size_t i = 0; i < top->len; i++)
		if (!value_is_text(top->keys[i], "_meta") &&
		    add_group(inv, top->keys[i], top->items[i], e) < 0)
			return err_wrap(e, "%s", path);
	for (size_t i = 0; i < inv->hosts->len; i++) {
		const char *id = inv->hosts->keys[i]->str.ptr;
		const struct value *variables = dict_get(by_host, id);

		/* A host with a bad ID cannot be used, and the ID must not become an argument. */
		if (must_ask && printed_check_id(str_of(id), e) == 0 &&
		    (variables = ask_for_variables(inv->files, path, id, e)) == NULL)
			return -1;
		if (variables != NULL && variables->kind != VALUE_DICT)
			return err_set(e, "%s: the variables of '%s' must be an object", path, id);
		dict_extend(inv->hosts->items[i], variables);
	}
	return 0;
}

int
ansible_list(
    struct arena *ar, const char *path, const char *plugins, struct str *text, struct err *e)
{
	struct words env = words_environment(ar);

	if (proc_which(ar, LISTER, NULL) == NULL)
		return err_set(e, "that needs " LISTER ", which is not installed");
	/* Otherwise a source that fails gives a warning, and an inventory without its hosts. */
	words_setenv(&env, "ANSIBLE_INVENTORY_ANY_UNPARSED_IS_FAILED", "True");
	/* Older versions skip *.ini in a folder, so a plugin would miss those hosts. */
	words_setenv(&env, "ANSIBLE_INVENTORY_IGNORE",
	    str_replace(ar, STR(ANSIBLE_IGNORED_ENDINGS " ~"), " ", ","));
	if (plugins != NULL)
		words_setenv(&env, "ANSIBLE_INVENTORY_ENABLED", plugins);
	/* --export keeps each variable with its group, so that group_vars can still override it. */
	return roster_run(ar, WORDS(LISTER, "--list", "--export", "-i", fs_absolute(ar, path)),
	    env.items, text, e);
}
