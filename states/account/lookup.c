#include <errno.h>
#include <string.h>

#include "base/ascii.h"
#include "base/err.h"
#include "base/fs.h"
#include "base/path.h"
#include "base/str.h"
#include "base/words.h"
#include "data/compare.h"
#include "data/container.h"
#include "data/show.h"
#include "data/value.h"
#include "states/account/lookup.h"
#include "thin/accounts.h"
#include "thin/agent.h"
#include "thin/tool.h"

const char *const gecos_names[] = { "fullname", "roomnumber", "workphone", "homephone", "other" };
const char *const ageing_names[] = { "lstchg", "min", "max", "warn", "inact", "expire" };

static const char *
text_at(const struct value *entry, size_t index)
{
	return index < entry->len ? entry->items[index]->str.ptr : "";
}

static int64_t
number_at(const struct value *entry, size_t index)
{
	int64_t number;

	return str_to_int(str_of(text_at(entry, index)), 10, &number) ? number : -1;
}

/* Only the entries of `name`, unless that is NULL. */
static struct value *
parse_entries(struct arena *ar, const char *text, const char *name)
{
	struct value *entries = list_new(ar);
	struct str rest = str_of(text != NULL ? text : "");
	struct str line;
	struct str field;
	struct str others;

	while (str_next_line(&rest, &line)) {
		if (!str_cut(line, ":", &field, &others) || strchr("#+-:", *line.ptr) != NULL ||
		    (name != NULL && !str_is(field, name)))
			continue;
		struct value *entry = list_new(ar);
		while (str_next_field(&line, ":", &field))
			list_add(entry, value_str(ar, field));
		list_add(entries, entry);
	}
	return entries;
}

const char *
lookup_path(struct task *t, const char *root, const char *database)
{
	return path_join(t->arena, root != NULL ? root : "/", path_join(t->arena, "etc", database));
}

static struct value *
local_entries(struct task *t, const char *root, const char *database, const char *name)
{
	return parse_entries(
	    t->arena, fs_read_optional(t->arena, lookup_path(t, root, database)), name);
}

struct value *
lookup_entries(struct task *t, const char *root, const char *database)
{
	return root == NULL && strcmp(database, "shadow") != 0 ?
	    accounts_entries(t, database) :
	    local_entries(t, root, database, NULL);
}

struct value *
lookup_names(struct task *t, const char *root, const char *database)
{
	struct value *names = lookup_entries(t, root, database);

	if (lookup_check(t, root) < 0)
		return NULL;
	for (size_t i = 0; i < names->len; i++)
		container_replace(names, i, names->items[i]->items[0]);
	return value_sorted(t->arena, names, NULL, false, t->err);
}

static const char *
ask_directory(struct task *t, const char *database, const char *name)
{
	/* Not every getent knows the shadow database. */
	return strcmp(database, "shadow") == 0 ?
	    tool_output_optional(t, WORDS("getent", database, name)) :
	    accounts_getent(t, database, name);
}

static const struct value *
find_entry(struct task *t, const char *root, const char *database, const char *name)
{
	const struct value *found = local_entries(t, root, database, name);

	/* getent would take digits for an ID. */
	if (found->len == 0 && root == NULL && *name != '\0' && *name != '-' &&
	    !str_only(str_of(name), ASCII_DIGITS))
		found = parse_entries(t->arena, ask_directory(t, database, name), NULL);
	return found->len > 0 ? found->items[0] : NULL;
}

struct value *
describe_group(struct task *t, const struct value *entry)
{
	struct value *info = dict_new(t->arena);

	dict_set_text(info, "name", text_at(entry, 0));
	dict_set_text(info, "passwd", text_at(entry, 1));
	dict_set_int(info, "gid", number_at(entry, GROUP_GID));
	dict_set(info, "members",
	    list_split(t->arena, value_text(t->arena, text_at(entry, GROUP_MEMBERS)), ","));
	return info;
}

static void
add_directory_groups(
    struct task *t, const struct value *user, const struct value *local_ids, struct value *names)
{
	struct user who = { .name = text_at(user, PASSWD_NAME),
		.gid = (gid_t)number_at(user, PASSWD_GID) };
	struct proc_identity identity = accounts_identity(t, &who);
	struct group group;

	for (size_t i = 0; i < identity.group_count; i++) {
		const struct value *gid = value_int(t->arena, identity.groups[i]);

		if (dict_find(local_ids, gid) == NULL &&
		    accounts_group(t, value_show_text(t->arena, gid), &group))
			set_add(names, value_text(t->arena, group.name));
	}
}

/* Sorted, and with the primary one. */
static struct value *
groups_of(struct task *t, const char *root, const struct value *user)
{
	const struct value *entries = local_entries(t, root, "group", NULL);
	struct value *local_ids = container_new(t->arena, VALUE_SET);
	struct value *names = container_new(t->arena, VALUE_SET);

	for (size_t i = 0; i < entries->len; i++) {
		const struct value *group = describe_group(t, entries->items[i]);
		struct value *gid = dict_get(group, "gid");
		bool primary = gid->integer == number_at(user, PASSWD_GID) &&
		    dict_find(local_ids, gid) == NULL;

		if (primary ||
		    list_has_text(dict_get(group, "members"), text_at(user, PASSWD_NAME)))
			set_add(names, dict_get(group, "name"));
		set_add(local_ids, gid);
	}
	if (root == NULL)
		add_directory_groups(t, user, local_ids, names);
	return value_sorted_keys(t->arena, names);
}

struct value *
describe_user(struct task *t, const char *root, const struct value *entry)
{
	struct value *info = dict_new(t->arena);
	struct str gecos = str_of(text_at(entry, PASSWD_GECOS));

	dict_set_int(info, "gid", number_at(entry, PASSWD_GID));
	dict_set(info, "groups", groups_of(t, root, entry));
	dict_set_text(info, "home", text_at(entry, PASSWD_HOME));
	dict_set_text(info, "name", text_at(entry, PASSWD_NAME));
	dict_set_text(info, "passwd", text_at(entry, PASSWD_PASSWORD));
	dict_set_text(info, "shell", text_at(entry, PASSWD_SHELL));
	dict_set_int(info, "uid", number_at(entry, PASSWD_UID));
	for (size_t i = 0; i < GECOS_FIELDS; i++) {
		struct str field = gecos;

		/* The last field takes the rest, commas and all. */
		if (i + 1 < GECOS_FIELDS && !str_cut(gecos, ",", &field, &gecos))
			gecos = STR("");
		dict_set(info, gecos_names[i], value_str(t->arena, field));
	}
	return info;
}

struct value *
lookup_user(struct task *t, const char *root, const char *name)
{
	const struct value *entry = find_entry(t, root, "passwd", name);

	return entry != NULL ? describe_user(t, root, entry) : NULL;
}

struct value *
lookup_group(struct task *t, const char *root, const char *name)
{
	const struct value *entry = find_entry(t, root, "group", name);

	return entry != NULL ? describe_group(t, entry) : NULL;
}

const char *
lookup_group_name(struct task *t, const char *root, int64_t gid)
{
	if (root == NULL)
		return accounts_group_name(t, (gid_t)gid);
	const struct value *entries = local_entries(t, root, "group", NULL);
	for (size_t i = 0; i < entries->len; i++)
		if (number_at(entries->items[i], GROUP_GID) == gid)
			return text_at(entries->items[i], 0);
	return value_show_text(t->arena, value_int(t->arena, gid));
}

struct value *
lookup_shadow(struct task *t, const char *root, const char *name)
{
	const struct value *entry = find_entry(t, root, "shadow", name);
	struct value *info = dict_new(t->arena);

	if (entry == NULL)
		return NULL;
	dict_set_text(info, "name", text_at(entry, 0));
	dict_set_text(info, "passwd", text_at(entry, 1));
	for (size_t i = 0; i < AGEING_FIELDS; i++)
		dict_set_int(info, ageing_names[i], number_at(entry, SHADOW_FIRST_NUMBER + i));
	return info;
}

int
lookup_check_shadow(struct task *t, const char *root)
{
	struct str text;

	return fs_read(t->arena, lookup_path(t, root, "shadow"), &text, t->err) < 0 &&
		t->err->sys != ENOENT ?
	    -1 :
	    0;
}

int
lookup_check(struct task *t, const char *root)
{
	struct str text;

	return fs_read(t->arena, lookup_path(t, root, "passwd"), &text, t->err) < 0 ?
	    -1 :
	    fs_read(t->arena, lookup_path(t, root, "group"), &text, t->err);
}
