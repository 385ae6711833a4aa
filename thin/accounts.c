#include <stdlib.h>
#include <string.h>

#include "base/arena.h"
#include "base/ascii.h"
#include "base/buf.h"
#include "base/err.h"
#include "base/fs.h"
#include "base/proc.h"
#include "base/str.h"
#include "base/words.h"
#include "data/args.h"
#include "data/container.h"
#include "data/value.h"
#include "thin/accounts.h"
#include "thin/agent.h"
#include "thin/nsswitch.h"
#include "thin/tool.h"

#define PASSWD_FIELDS 7
#define GROUP_FIELDS 4
#define ID_FIELD 2
#define MEMBERS_FIELD 3
#define GETENT_NOT_FOUND 2
#define GETENT_CANNOT_LIST 3
#define FAILURE_KEY "accounts_failure"

static struct value *
fields_of(struct arena *ar, struct str line)
{
	struct value *fields = list_new(ar);
	struct str field;

	while (str_next_field(&line, ":", &field))
		list_add(fields, value_str(ar, field));
	return fields;
}

static int64_t
id_in(const struct value *fields, size_t index)
{
	int64_t id;

	return index < fields->len && str_to_int(fields->items[index]->str, 10, &id) && id >= 0 &&
		id < UINT32_MAX ?
	    id :
	    -1;
}

static bool
is_whole(const struct value *fields, const char *database)
{
	return fields->len >= (strcmp(database, "passwd") == 0 ? PASSWD_FIELDS : GROUP_FIELDS) &&
	    id_in(fields, ID_FIELD) >= 0;
}

static const char *
from_file(struct task *t, const char *database)
{
	const char *text = fs_read_optional(t->arena, str_printf(t->arena, "/etc/%s", database));

	return text != NULL ? text : "";
}

const char *
accounts_getent(struct task *t, const char *database, const char *key)
{
	const char *const *argv = WORDS("getent", database, key);
	struct task quiet = *t;
	struct proc_result result;
	struct err e;

	if (!tool_exists(t, "getent"))
		return "";
	quiet.err = &e;
	if (tool_run(&quiet, (struct tool){ argv, .inspects = true, .once = true }, &result) == 0) {
		if (result.status == 0)
			return str_dup(t->arena, str_trim_right(result.out));
		if (result.status == GETENT_NOT_FOUND || result.status == GETENT_CANNOT_LIST)
			return "";
		tool_failed(&quiet, argv, &result);
	}
	dict_set_text(t->agent->memory, FAILURE_KEY, e.text);
	return "";
}

bool
accounts_in_doubt(const struct task *t)
{
	return dict_get(t->agent->memory, FAILURE_KEY) != NULL;
}

int
accounts_check(struct task *t)
{
	if (!accounts_in_doubt(t))
		return 0;
	return err_set(t->err, "cannot look up an account: %s",
	    dict_take(t->agent->memory, FAILURE_KEY)->str.ptr);
}

static const struct value *
find_in(struct task *t, const char *text, const char *database, const char *key, bool by_id)
{
	const char *wanted = str_printf(t->arena, by_id ? ":%s:" : "%s:", key);
	struct str rest = str_of(text);
	struct str line;

	while (str_next_line(&rest, &line)) {
		if (by_id ? str_find(line, str_of(wanted)) == STR_NOT_FOUND :
			    !str_starts(line, wanted))
			continue;
		const struct value *fields = fields_of(t->arena, line);
		if (is_whole(fields, database) &&
		    value_is_text(fields->items[by_id ? ID_FIELD : 0], key))
			return fields;
	}
	return NULL;
}

static const struct value *
find(struct task *t, const char *database, const char *key)
{
	bool by_id = str_only(str_of(key), ASCII_DIGITS);
	const struct value *fields = find_in(t, from_file(t, database), database, key, by_id);

	if (fields != NULL || *key == '\0' || *key == '-')
		return fields;
	/* A directory service may answer with another spelling of the name. */
	fields = fields_of(t->arena, str_of(accounts_getent(t, database, key)));
	return is_whole(fields, database) ? fields : NULL;
}

bool
accounts_user(struct task *t, const char *who, struct user *user)
{
	const struct value *fields = find(t, "passwd", who);

	if (fields == NULL || id_in(fields, 3) < 0)
		return false;
	*user = (struct user){
		.name = fields->items[0]->str.ptr,
		.password = fields->items[1]->str.ptr,
		.uid = (uid_t)id_in(fields, 2),
		.gid = (gid_t)id_in(fields, 3),
		.gecos = fields->items[4]->str.ptr,
		.home = fields->items[5]->str.ptr,
		.shell = fields->items[6]->str.ptr,
	};
	return true;
}

bool
accounts_group(struct task *t, const char *which, struct group *group)
{
	const struct value *fields = find(t, "group", which);

	if (fields == NULL)
		return false;
	*group = (struct group){ fields->items[0]->str.ptr, fields->items[1]->str.ptr,
		(gid_t)id_in(fields, 2), list_split(t->arena, fields->items[MEMBERS_FIELD], ",") };
	return true;
}

static const char *
name_of(struct task *t, const char *database, unsigned id)
{
	const char *number = str_printf(t->arena, "%u", id);
	const struct value *fields = find(t, database, number);

	return fields != NULL ? fields->items[0]->str.ptr : number;
}

const char *
accounts_user_name(struct task *t, uid_t uid)
{
	return name_of(t, "passwd", uid);
}

const char *
accounts_group_name(struct task *t, gid_t gid)
{
	return name_of(t, "group", gid);
}

struct value *
accounts_entries(struct task *t, const char *database)
{
	const char *text = accounts_getent(t, database, NULL);
	struct str rest = str_of(*text != '\0' ? text : from_file(t, database));
	struct value *entries = list_new(t->arena);
	struct str line;

	while (str_next_line(&rest, &line)) {
		struct value *fields = fields_of(t->arena, line);

		if (is_whole(fields, database))
			list_add(entries, fields);
	}
	return entries;
}

/* NULL if the user is named in a comment or with white space, on which C libraries differ. */
static const char *
local_group_ids(struct task *t, const char *user)
{
	struct buf ids = buf_new(t->arena);
	struct err ignored;
	struct str rest;
	struct str line;
	struct str member;

	if (fs_read(t->arena, "/etc/group", &rest, &ignored) < 0)
		return NULL;
	while (str_next_line(&rest, &line)) {
		if (str_find(line, str_of(user)) == STR_NOT_FOUND)
			continue;
		const struct value *fields = fields_of(t->arena, line);

		if (fields->len != GROUP_FIELDS || id_in(fields, ID_FIELD) < 0 ||
		    strchr("#+- \t", *line.ptr) != NULL)
			return NULL;
		for (struct str members = fields->items[MEMBERS_FIELD]->str;
		     str_next_field(&members, ",", &member);) {
			if (str_is(member, user))
				buf_printf(&ids, "%s ", fields->items[ID_FIELD]->str.ptr);
			else if (str_is(str_trim(member), user))
				return NULL;
		}
	}
	return buf_text(&ids);
}

/* The numbers of a user's further groups, with spaces between them. */
static struct str
group_ids(struct task *t, const char *user)
{
	struct tool id = { WORDS("id", "-G", "--", user), .inspects = true, .once = true };
	struct task quiet = *t;
	struct err ignored;
	const char *listed = NULL;

	quiet.err = &ignored;
	if (t->agent->options.shortcuts && nsswitch_groups_are_local(t->arena))
		listed = local_group_ids(t, user);
	if (listed == NULL)
		listed = tool_check(&quiet, id);
	return str_of(listed != NULL ? listed : "");
}

struct proc_identity
accounts_identity(struct task *t, const struct user *user)
{
	struct str rest = group_ids(t, user->name);
	gid_t *groups = arena_array(t->arena, rest.len + 1, sizeof(gid_t));
	size_t count = 0;
	struct str word;
	int64_t gid;

	groups[count++] = user->gid;
	while (str_next_word(&rest, &word))
		if (str_to_int(word, 10, &gid) && (gid_t)gid != user->gid)
			groups[count++] = (gid_t)gid;
	return (struct proc_identity){ user->uid, user->gid, groups, count };
}

const char *
accounts_expand_home(struct task *t, const char *path)
{
	size_t len = strcspn(path, "/");
	const char *home = len == 1 ? getenv("HOME") : NULL;
	struct user user;

	if (*path != '~')
		return path;
	if (len > 1 &&
	    accounts_user(t, str_dup(t->arena, (struct str){ path + 1, len - 1 }), &user))
		home = user.home;
	return home != NULL ? str_printf(t->arena, "%s%s", home, path + len) : path;
}

static const char *
expand_argument(void *agent, struct arena *ar, const char *path, struct err *e)
{
	struct task t = { .arena = ar, .err = e, .agent = agent };
	const char *expanded = accounts_expand_home(&t, path);

	if (accounts_check(&t) < 0)
		return NULL;
	return *expanded == '/' ?
	    expanded :
	    err_null_unmet(e, "there is no home directory %.*s", (int)strcspn(path, "/"), path);
}

void
accounts_serve_arguments(struct agent *agent)
{
	args_set_home_expander(expand_argument, agent);
}
