#include <string.h>

#include "base/buf.h"
#include "base/err.h"
#include "base/str.h"
#include "data/container.h"
#include "data/value.h"
#include "states/account/lookup.h"
#include "states/account/toolset.h"
#include "states/account/user.h"
#include "thin/agent.h"
#include "thin/state.h"

#define EXPECTED_GROUPS "account.expected_groups"

int
user_check_fields(
    struct task *t, const struct new_user *user, const char *const gecos[GECOS_FIELDS])
{
	for (size_t i = 0; i < GECOS_FIELDS; i++) {
		if (account_check_field(t, gecos_names[i], gecos[i]) < 0)
			return -1;
		if (gecos[i] != NULL && i + 1 < GECOS_FIELDS && strchr(gecos[i], ',') != NULL)
			return err_set(t->err,
			    "the %s cannot hold a comma, which separates it from the next field",
			    gecos_names[i]);
	}
	return account_check_field(t, "home", user->home) < 0 ?
	    -1 :
	    account_check_field(t, "shell", user->shell);
}

const char *
user_gecos(struct arena *ar, const char *const fields[GECOS_FIELDS], const struct value *old)
{
	struct buf gecos = buf_new(ar);

	for (size_t i = 0; i < GECOS_FIELDS; i++) {
		const char *field = fields[i] != NULL ? fields[i] : dict_text(old, gecos_names[i]);

		buf_printf(&gecos, "%s,", field != NULL ? field : "");
	}
	while (str_ends(buf_str(&gecos), ","))
		buf_truncate(&gecos, gecos.len - 1);
	return buf_text(&gecos);
}

int
user_add(const struct account_db *db, struct new_user user, const struct value *groups)
{
	/* The tools would try to make this group again. */
	if (user.gid == NULL && !value_truthy(user.usergroup) && list_has_text(groups, user.name))
		user.gid = user.name;
	if (db->tools->add_user(db, &user) < 0)
		return -1;
	const struct value *added = account_require_user(db, user.name);
	if (added == NULL)
		return -1;
	if (names_without(db->task->arena, groups, dict_get(added, "groups"))->len == 0)
		return 0;
	return db->tools->set_groups(db, user.name, groups, false);
}

void
group_expect(struct state *st, const char *name)
{
	dict_set_bool(
	    dict_ensure(st->task->agent->memory, EXPECTED_GROUPS, VALUE_DICT), name, true);
}

bool
group_is_expected(const struct state *st, const char *name)
{
	return st->test &&
	    dict_get(dict_get(st->task->agent->memory, EXPECTED_GROUPS), name) != NULL;
}
