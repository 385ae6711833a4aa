#include <limits.h>
#include <stdlib.h>
#include <string.h>

#include "base/err.h"
#include "base/log.h"
#include "base/path.h"
#include "base/proc.h"
#include "base/str.h"
#include "base/words.h"
#include "data/container.h"
#include "data/show.h"
#include "data/value.h"
#include "states/account/lookup.h"
#include "states/account/toolset.h"
#include "thin/agent.h"
#include "thin/master.h"
#include "thin/tool.h"

int
account_check_name(struct task *t, const char *name)
{
	if (*name == '\0' || *name == '-' || strpbrk(name, ":,/\r\n") != NULL)
		return err_set(t->err, "%s is not the name of an account",
		    value_repr(t->arena, value_text(t->arena, name)));
	return 0;
}

int
account_check_field(struct task *t, const char *what, const char *value)
{
	if (value != NULL && strpbrk(value, ":\r\n") != NULL)
		return err_set(t->err, "the %s cannot hold a colon or a line break", what);
	return 0;
}

static bool
is_busybox(struct task *t, const char *applet)
{
	const char *path = proc_which(t->arena, applet, NULL);
	char target[PATH_MAX];

	return path != NULL && realpath(path, target) != NULL &&
	    str_starts(str_of(path_basename(target)), "busybox");
}

int
account_db_open(struct task *t, const char *root, const char *name, struct account_db *db)
{
	*db = (struct account_db){ t, root, &toolset_shadow, root };
	if (!tool_exists(t, "useradd") && is_busybox(t, "adduser"))
		db->tools = &toolset_busybox;
	if (db->tools == &toolset_busybox && root != NULL)
		return err_set(t->err, "BusyBox cannot change the accounts below %s", root);
	return lookup_check(t, root) < 0 ? -1 : account_check_name(t, name);
}

void
account_db_keep_local(struct account_db *db, bool local)
{
	if (local && db->root == NULL)
		db->lookup_root = "/";
}

int
account_check_min_days(const struct account_db *db)
{
	const char *usage = tool_output_optional(db->task, WORDS("chage", "--help"));

	if (usage == NULL || strstr(usage, "--mindays") != NULL)
		return 0;
	return err_set(db->task->err,
	    "mindays cannot be set: the shadow tools have no such setting from version 4.20");
}

struct value *
account_require_user(const struct account_db *db, const char *name)
{
	struct value *user = lookup_user(db->task, db->lookup_root, name);

	return user != NULL ? user : err_null_unmet(db->task->err, "there is no user '%s'", name);
}

struct value *
account_names(struct task *t, struct value *given)
{
	const struct value *items = list_split(t->arena, given, ",");
	struct value *names = list_new(t->arena);

	for (size_t i = 0; i < items->len; i++) {
		const char *name = value_show_text(t->arena, items->items[i]);

		if (account_check_name(t, name) < 0)
			return NULL;
		if (!list_has_text(names, name))
			list_add_text(names, name);
	}
	return names;
}

struct value *
names_without(struct arena *ar, const struct value *these, const struct value *those)
{
	struct value *rest = list_new(ar);

	for (size_t i = 0; i < these->len; i++)
		if (list_find(those, these->items[i]) == CONTAINER_NOT_FOUND)
			list_add(rest, these->items[i]);
	return rest;
}

struct value *
account_outcome(struct task *t, int rc)
{
	if (rc < 0) {
		master_log(t, "error", t->err->text);
		t->retcode = 1;
	}
	return value_bool(rc == 0);
}
