/* The ansible roster: each host gets its groups' variables, and the groups become nodegroups. */

#include <string.h>

#include "base/arena.h"
#include "base/err.h"
#include "base/fs.h"
#include "base/macros.h"
#include "base/path.h"
#include "base/str.h"
#include "base/words.h"
#include "data/compare.h"
#include "data/container.h"
#include "data/show.h"
#include "data/value.h"
#include "fleet/roster/ansible_files.h"
#include "fleet/roster/ansible_inventory.h"
#include "fleet/roster/ansible_sources.h"
#include "fleet/roster/ansible_variables.h"
#include "fleet/roster/ansible_vault.h"
#include "fleet/roster/roster.h"
#include "sls/host/variables.h"

#define GROUP_DEPTH_MAX 100
#define DEFAULT_PRIORITY 1

/* Adds a group's hosts to `members`, and notes how far below "all" it lies at most. */
static int
walk_group(struct ansible_inventory *inv, const char *name, int64_t depth, struct value *members,
    struct err *e)
{
	struct value *group = dict_get(inv->groups, name);

	if (group == NULL)
		return err_set(e, "the group '%s' is named as a child, and is not defined", name);
	if (depth > GROUP_DEPTH_MAX)
		return err_set(e, "the group '%s' is among its own children", name);
	const struct value *hosts = dict_get(group, "hosts");
	const struct value *children = dict_get(group, "children");

	dict_set_int(group, "depth", MAX_OF(depth, dict_int(group, "depth", 0)));
	for (size_t i = 0; i < hosts->len; i++)
		set_add(members, hosts->items[i]);
	for (size_t i = 0; i < children->len; i++)
		if (walk_group(inv, children->items[i]->str.ptr, depth + 1, members, e) < 0)
			return -1;
	return 0;
}

/* "all" has every host, and "ungrouped" exactly those that no other group has. */
static void
fill_implicit_groups(struct ansible_inventory *inv)
{
	struct value *ungrouped = dict_get(ansible_group(inv, "ungrouped"), "hosts");
	struct value *grouped = container_new(inv->arena, VALUE_SET);

	for (size_t i = 0; i < inv->groups->len; i++) {
		const struct value *hosts = dict_get(inv->groups->items[i], "hosts");

		if (!str_among(inv->groups->keys[i]->str.ptr, "all ungrouped"))
			for (size_t k = 0; k < hosts->len; k++)
				set_add(grouped, hosts->items[k]);
	}
	container_clear(ungrouped);
	for (size_t i = 0; i < inv->hosts->len; i++)
		if (dict_find(grouped, inv->hosts->keys[i]) == NULL)
			list_add(ungrouped, inv->hosts->keys[i]);
	list_extend(
	    dict_get(ansible_group(inv, "all"), "hosts"), dict_keys(inv->arena, inv->hosts));
}

/* Groups apply by depth, then by priority, then by name. Only an inventory can set a priority. */
static struct value *
rank_of(struct arena *ar, struct value *name, const struct value *group, struct err *e)
{
	const struct value *given = dict_take(dict_get(group, "vars"), "ansible_group_priority");
	int64_t priority = DEFAULT_PRIORITY;

	if (given != NULL && !str_to_int(str_trim(value_show(ar, given)), 10, &priority))
		return err_null(
		    e, "the ansible_group_priority of '%s' must be a whole number", name->str.ptr);
	return tuple_pair(
	    ar, dict_get(group, "depth"), tuple_pair(ar, value_int(ar, priority), name));
}

/* Returns the names of the groups, in the order in which their variables apply. */
static struct value *
resolve_groups(struct ansible_inventory *inv, struct err *e)
{
	struct arena *ar = inv->arena;
	struct value *ranks = list_new(ar);

	fill_implicit_groups(inv);
	for (size_t i = 0; i < inv->groups->len; i++) {
		const char *name = inv->groups->keys[i]->str.ptr;

		if (walk_group(inv, name, strcmp(name, "all") != 0,
			dict_ensure(inv->groups->items[i], "members", VALUE_SET), e) < 0)
			return NULL;
	}
	for (size_t i = 0; i < inv->groups->len; i++) {
		struct value *rank = rank_of(ar, inv->groups->keys[i], inv->groups->items[i], e);

		if (rank == NULL)
			return NULL;
		list_add(ranks, rank);
	}
	return value_sorted(ar, dict_keys(ar, inv->groups), ranks, false, e);
}

/* For each host, the list of its groups in that order. */
static const struct value *
groups_by_host(const struct ansible_inventory *inv, const struct value *order)
{
	struct value *by_host = dict_new(inv->arena);

	for (size_t i = 0; i < inv->hosts->len; i++)
		dict_put(by_host, inv->hosts->keys[i], list_new(inv->arena));
	for (size_t i = 0; i < order->len; i++) {
		struct value *group = dict_find(inv->groups, order->items[i]);
		const struct value *members = dict_get(group, "members");

		for (size_t k = 0; k < members->len; k++)
			if (dict_find(by_host, members->items[k]) != NULL)
				list_add(dict_find(by_host, members->items[k]), group);
	}
	return by_host;
}

static int
add_host(struct inventory *inv, struct ansible_inventory *source, const struct value *groups,
    size_t number, struct err *e)
{
	struct arena *ar = inv->arena;
	struct value *id = source->hosts->keys[number];
	struct value *variables = dict_new(ar);

	for (const char *const *layer = WORDS("vars", "file_vars"); *layer != NULL; layer++)
		for (size_t i = 0; i < groups->len; i++)
			dict_extend(variables, dict_get(groups->items[i], *layer));
	dict_extend(variables, source->hosts->items[number]);
	if (ansible_read_variables(source->files, "host_vars", id->str.ptr, variables, e) < 0)
		return -1;
	struct value *keys = ansible_convert(ar, variables, source->files->unsafe, e);

	/* It matters only if the host is used, and an inventory may well hold Windows hosts too. */
	dict_put(inv->entries, id, keys != NULL ? keys : inventory_fault(ar, e->text));
	return 0;
}

static int
read_once(struct inventory *inv, struct ansible_files *files, struct err *e)
{
	struct ansible_inventory source = ansible_inventory_new(files);

	container_clear(inv->entries);
	container_clear(inv->groups);
	if (ansible_sources_read(&source, inv->path, e) < 0)
		return -1;
	const struct value *order = resolve_groups(&source, e);

	if (order == NULL)
		return err_wrap(e, "%s", inv->path);
	for (size_t i = 0; i < source.groups->len; i++) {
		struct value *group = source.groups->items[i];

		dict_put(inv->groups, source.groups->keys[i],
		    dict_keys(inv->arena, dict_get(group, "members")));
		if (ansible_read_variables(files, "group_vars", source.groups->keys[i]->str.ptr,
			dict_ensure(group, "file_vars", VALUE_DICT), e) < 0)
			return -1;
	}
	const struct value *groups = groups_by_host(&source, order);

	for (size_t i = 0; i < source.hosts->len; i++)
		if (add_host(inv, &source, groups->items[i], i, e) < 0)
			return -1;
	return 0;
}

/* One reading finds the vaults, so that Ansible, which is slow to start, opens them all at once. */
static int
read_inventory(struct inventory *inv, struct value *texts, struct err *e)
{
	struct arena *ar = inv->arena;
	struct ansible_files files = { .arena = ar,
		.dir = fs_is_dir(inv->path) ? inv->path : path_dirname(ar, inv->path),
		.texts = texts,
		.vaults = dict_new(ar),
		.unsafe = container_new(ar, VALUE_SET) };
	int rc;

	inv->is_ansibles = true;
	do
		rc = read_once(inv, &files, e);
	while (ansible_open_vaults(&files));
	for (size_t i = 0; rc == 0 && i < inv->entries->len; i++) {
		const struct value *opts = dict_get(inv->entries->items[i], "minion_opts");
		const char *id = inv->entries->keys[i]->str.ptr;

		ansible_warn_of_typos(ar, opts, id);
		ansible_warn_of_typos(ar, dict_get(opts, SLS_VARIABLES), id);
	}
	return rc;
}

int
inventory_read_ansible(struct inventory *inv, struct err *e)
{
	return read_inventory(inv, dict_new(inv->arena), e);
}

int
inventory_read_listing(struct inventory *inv, struct str text, struct err *e)
{
	struct value *texts = dict_new(inv->arena);

	dict_set(texts, inv->path, value_str(inv->arena, text));
	return read_inventory(inv, texts, e);
}
