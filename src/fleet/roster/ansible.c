/* The ansible roster: an inventory's variables become roster keys, and its groups nodegroups. */

#include <string.h>

#include "base/arena.h"
#include "base/encode.h"
#include "base/err.h"
#include "base/fs.h"
#include "base/log.h"
#include "base/macros.h"
#include "base/path.h"
#include "base/spell.h"
#include "base/str.h"
#include "base/words.h"
#include "data/compare.h"
#include "data/container.h"
#include "data/show.h"
#include "data/value.h"
#include "fleet/roster/ansible_files.h"
#include "fleet/roster/ansible_inventory.h"
#include "fleet/roster/roster.h"

#define GROUP_DEPTH_MAX 100
#define DEFAULT_PRIORITY 1

/* Each variable's names, less "ansible_". A later one wins, as in Ansible. */
static const char *const conversions[][2] = {
	{ "host ssh_host", "host" },
	{ "port ssh_port", "port" },
	{ "user ssh_user", "user" },
	{ "password ssh_pass ssh_password", "passwd" },
	{ "private_key_file ssh_private_key_file", "priv" },
	{ "ssh_executable", "ssh_program" },
	{ "sudo become", "sudo" },
	{ "sudo_user become_user", "sudo_user" },
	{ "become_method", "sudo_method" },
	{ "sudo_pass become_pass become_password", "sudo_passwd" },
};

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

/* Ansible gives ssh its port and user before the further arguments, and ssh takes the first. */
static bool
is_overruled(struct arena *ar, const char *option, const struct value *keys)
{
	const char *name = str_ascii_lower(ar, (struct str){ option, strcspn(option, "= \t") });

	return str_among(name, "port user") && dict_get(keys, name) != NULL;
}

/* `earlier` has the keys that win over these arguments. */
static int
convert_ssh_arguments(struct arena *ar, const struct value *given, const struct value *earlier,
    struct value *keys, struct err *e)
{
	const char **words =
	    shell_split(ar, value_given(given) ? value_show(ar, given) : STR(""), e);

	for (; words != NULL && *words != NULL; words++) {
		const char *flag = str_dup(ar, str_slice(str_of(*words), 0, 2));

		/* Compression makes no difference to where thinctl logs in, and it has its own. */
		if (strcmp(*words, "-C") == 0)
			continue;
		if (!str_among(flag, "-F -J -o") || (words[0][2] == '\0' && words[1] == NULL))
			return err_set(e,
			    "of ssh's arguments thinctl takes only -C, -F, -J and -o, not '%s'",
			    *words);
		const char *value = words[0][2] != '\0' ? *words + 2 : *++words;

		if (flag[1] == 'F')
			dict_set_text(keys, "ssh_config_file", value);
		else if (!is_overruled(ar, value, earlier))
			list_add(dict_ensure(keys, "ssh_options", VALUE_LIST),
			    value_printf(ar, "%s%s", flag[1] == 'J' ? "ProxyJump=" : "", value));
	}
	return words != NULL ? 0 : -1;
}

/* A plugin may be named with its collection. */
static const char *
plugin_name(struct arena *ar, const struct value *given)
{
	struct str name = str_of(value_show_text(ar, given));

	if (!str_skip(&name, "ansible.builtin.") && !str_skip(&name, "ansible.legacy."))
		str_skip(&name, "community.general.");
	return name.ptr;
}

/* As in salt-ssh, the variables that are left over become the host's minion_opts. */
static struct value *
convert(struct arena *ar, struct value *variables, struct err *e)
{
	struct value *keys = dict_new(ar);
	const struct value *given = dict_take(variables, "ansible_connection");
	const char *connection = value_given(given) ? plugin_name(ar, given) : "ssh";
	struct str name;

	if (dict_text(variables, ROSTER_FAULT_KEY) != NULL)
		return err_null(e, "%s", dict_text(variables, ROSTER_FAULT_KEY));
	if (!str_among(connection, "ssh smart paramiko paramiko_ssh local"))
		return err_null(e, "thinctl has no connection '%s'", connection);
	if (strcmp(connection, "local") == 0)
		dict_set_bool(keys, ROSTER_LOCAL_KEY, true);
	for (size_t i = 0; i < COUNT_OF(conversions); i++) {
		for (struct str rest = str_of(conversions[i][0]); str_next_word(&rest, &name);) {
			struct value *v =
			    dict_take(variables, str_printf(ar, "ansible_%.*s", STR_ARG(name)));

			if (value_is(v, VALUE_STR) && strstr(v->str.ptr, "{{") != NULL)
				return err_null(e,
				    "ansible_%.*s is a template, which thinctl does not fill in",
				    STR_ARG(name));
			if (value_given(v))
				dict_set(keys, conversions[i][1], v);
		}
	}
	if (dict_get(keys, "sudo_method") != NULL)
		dict_set_text(keys, "sudo_method", plugin_name(ar, dict_get(keys, "sudo_method")));
	if (convert_ssh_arguments(
		ar, dict_take(variables, "ansible_ssh_args"), dict_new(ar), keys, e) < 0 ||
	    convert_ssh_arguments(
		ar, dict_take(variables, "ansible_ssh_common_args"), keys, keys, e) < 0 ||
	    convert_ssh_arguments(
		ar, dict_take(variables, "ansible_ssh_extra_args"), keys, keys, e) < 0)
		return NULL;
	dict_set(keys, "minion_opts", variables);
	return keys;
}

/* With a typo such as ansible_usr, thinctl would log in as another user, or elsewhere. */
static void
warn_of_typos(struct arena *ar, const struct value *left, const char *id)
{
	struct str known;

	for (size_t i = 0; i < left->len; i++) {
		const char *written = value_show_text(ar, left->keys[i]);
		struct str name = str_of(str_ascii_lower(ar, str_of(written)));

		if (!str_skip(&name, "ansible_"))
			continue;
		struct spelling spelling = spell_start(name.ptr);

		for (size_t k = 0; k < COUNT_OF(conversions); k++)
			for (struct str rest = str_of(conversions[k][0]);
			     str_next_word(&rest, &known);)
				if (str_equal(name, known))
					spelling = (struct spelling){ name.ptr, name.ptr, 0 };
				else
					spell_consider(&spelling, str_dup(ar, known));
		if (spelling.best != NULL)
			log_warning("%s: '%s' has no effect; did you mean 'ansible_%s'?", id,
			    written, spelling.best);
	}
}

static int
add_host(struct inventory *inv, struct ansible_inventory *source, const struct value *order,
    size_t number, const char *dir, struct err *e)
{
	struct arena *ar = inv->arena;
	struct value *id = source->hosts->keys[number];
	struct value *variables = dict_new(ar);

	for (const char *const *layer = WORDS("vars", "file_vars"); *layer != NULL; layer++) {
		for (size_t i = 0; i < order->len; i++) {
			const struct value *group = dict_find(source->groups, order->items[i]);

			if (dict_find(dict_get(group, "members"), id) != NULL)
				dict_extend(variables, dict_get(group, *layer));
		}
	}
	dict_extend(variables, source->hosts->items[number]);
	if (ansible_read_variables(
		ar, str_printf(ar, "%s/host_vars/%s", dir, id->str.ptr), variables, e) < 0)
		return -1;
	struct value *keys = convert(ar, variables, e);

	if (keys != NULL)
		warn_of_typos(ar, variables, id->str.ptr);
	/* It matters only if the host is used, and an inventory may well hold Windows hosts too. */
	if (keys == NULL) {
		keys = dict_new(ar);
		dict_set_text(keys, ROSTER_FAULT_KEY, e->text);
	}
	dict_put(inv->entries, id, keys);
	return 0;
}

static int
read_files(struct ansible_inventory *source, const char *path, struct err *e)
{
	struct words files = words_new(source->arena);

	if (!fs_is_dir(path))
		return ansible_inventory_read(source, path, e);
	if (ansible_find_inventories(path, &files, e) < 0)
		return -1;
	for (size_t i = 0; i < files.len; i++)
		if (ansible_inventory_read(source, files.items[i], e) < 0)
			return -1;
	return 0;
}

int
inventory_read_ansible(struct inventory *inv, struct err *e)
{
	struct arena *ar = inv->arena;
	struct ansible_inventory source = { ar, dict_new(ar), dict_new(ar) };
	const char *dir = fs_is_dir(inv->path) ? inv->path : path_dirname(ar, inv->path);

	if (read_files(&source, inv->path, e) < 0)
		return -1;
	const struct value *order = resolve_groups(&source, e);

	if (order == NULL)
		return err_wrap(e, "%s", inv->path);
	for (size_t i = 0; i < source.groups->len; i++) {
		struct value *group = source.groups->items[i];

		dict_put(
		    inv->groups, source.groups->keys[i], dict_keys(ar, dict_get(group, "members")));
		if (ansible_read_variables(ar,
			str_printf(ar, "%s/group_vars/%s", dir, source.groups->keys[i]->str.ptr),
			dict_ensure(group, "file_vars", VALUE_DICT), e) < 0)
			return -1;
	}
	for (size_t i = 0; i < source.hosts->len; i++)
		if (add_host(inv, &source, order, i, dir, e) < 0)
			return -1;
	return 0;
}
