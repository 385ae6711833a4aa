/* The state user.present. */

#include <inttypes.h>
#include <string.h>

#include "base/buf.h"
#include "base/err.h"
#include "base/fs.h"
#include "base/macros.h"
#include "base/str.h"
#include "data/args.h"
#include "data/compare.h"
#include "data/container.h"
#include "data/show.h"
#include "data/value.h"
#include "states/account/family.h"
#include "states/account/lookup.h"
#include "states/account/password.h"
#include "states/account/toolset.h"
#include "states/account/user.h"
#include "states/lib/perms.h"
#include "thin/accounts.h"
#include "thin/agent.h"
#include "thin/state.h"

#define REDACTED "XXX-REDACTED-XXX"
#define HOME_MODE 0755

struct present_args {
	struct new_user user;
	struct value *groups;
	struct value *optional_groups;
	bool remove_groups;
	const char *password;
	bool hash_password;
	bool enforce_password;
	bool empty_password;
	const char *gecos[GECOS_FIELDS];
	struct value *ageing[AGEING_FIELDS];
	bool allow_uid_change;
	bool allow_gid_change;
	struct value *password_lock;
	bool local;
	bool persist_home;
};

static const struct arg_spec present_spec[] = {
	ARG_NAMED("name", struct present_args, user.name, ARG_TEXT, "the user", .required = true),
	ARG_NAMED("uid", struct present_args, user.uid, ARG_TEXT, "the user's ID"),
	ARG_NAMED(
	    "gid", struct present_args, user.gid, ARG_TEXT, "the primary group, by name or ID"),
	ARG_NAMED("usergroup", struct present_args, user.usergroup, ARG_ANY,
	    "whether the primary group is one of the same name"),
	ARG(struct present_args, groups, ARG_ANY, "further groups, which must exist"),
	ARG(struct present_args, optional_groups, ARG_ANY, "further groups, if they exist"),
	ARG(struct present_args, remove_groups, ARG_BOOL, "leave all other groups",
	    .fallback = "True"),
	ARG_NAMED("home", struct present_args, user.home, ARG_TEXT, "the home directory",
	    .roles = ROLE_MANAGED_PATH),
	ARG_NAMED("createhome", struct present_args, user.createhome, ARG_BOOL,
	    "make it if it is missing", .fallback = "True"),
	ARG(struct present_args, password, ARG_TEXT, "the password's hash", .roles = ROLE_SECRET),
	ARG(struct present_args, hash_password, ARG_BOOL,
	    "the password is in clear, and is to be hashed"),
	ARG(struct present_args, enforce_password, ARG_BOOL,
	    "replace a password that is already set", .fallback = "True"),
	ARG(struct present_args, empty_password, ARG_BOOL, "let the user in without a password"),
	ARG_NAMED("shell", struct present_args, user.shell, ARG_TEXT, "the login shell"),
	ARG_NAMED("unique", struct present_args, user.unique, ARG_BOOL,
	    "no other user may have this ID", .fallback = "True"),
	ARG_NAMED("system", struct present_args, user.system, ARG_BOOL,
	    "pick a new user's ID from the system's range"),
	ARG_NAMED("fullname", struct present_args, gecos[0], ARG_TEXT, "the full name"),
	ARG_NAMED("roomnumber", struct present_args, gecos[1], ARG_TEXT, "the room"),
	ARG_NAMED("workphone", struct present_args, gecos[2], ARG_TEXT, "the telephone at work"),
	ARG_NAMED("homephone", struct present_args, gecos[3], ARG_TEXT, "the telephone at home"),
	ARG_NAMED("other", struct present_args, gecos[4], ARG_TEXT, "the rest of the comment"),
	ARG_WITHOUT_EFFECT("loginclass", "it is for BSD"),
	ARG_NAMED("date", struct present_args, ageing[AGEING_CHANGED], ARG_ANY,
	    "the day of the password's last change"),
	ARG_NAMED("mindays", struct present_args, ageing[AGEING_MIN], ARG_ANY,
	    "the least days between changes of password"),
	ARG_NAMED("maxdays", struct present_args, ageing[AGEING_MAX], ARG_ANY,
	    "the most days between them"),
	ARG_NAMED("inactdays", struct present_args, ageing[AGEING_INACTIVE], ARG_ANY,
	    "days for which an expired password still works"),
	ARG_NAMED("warndays", struct present_args, ageing[AGEING_WARN], ARG_ANY,
	    "days of warning before it expires"),
	ARG_NAMED("expire", struct present_args, ageing[AGEING_EXPIRE], ARG_ANY,
	    "the day on which the account expires"),
	ARG_WITHOUT_EFFECT("win_homedrive", "it is for Windows"),
	ARG_WITHOUT_EFFECT("win_profile", "it is for Windows"),
	ARG_WITHOUT_EFFECT("win_logonscript", "it is for Windows"),
	ARG_WITHOUT_EFFECT("win_description", "it is for Windows"),
	ARG_NAMED("nologinit", struct present_args, user.nologinit, ARG_BOOL,
	    "keep a new user out of lastlog and faillog"),
	ARG(struct present_args, allow_uid_change, ARG_BOOL, "change the ID of an existing user"),
	ARG(struct present_args, allow_gid_change, ARG_BOOL,
	    "change the primary group of an existing user"),
	ARG(struct present_args, password_lock, ARG_ANY,
	    "whether the password is locked; by default, as it is"),
	ACCOUNT_LOCAL_ROW(struct present_args),
	ARG(struct present_args, persist_home, ARG_BOOL, "move the old home to a new one"),
	{ 0 },
};

/* The state's arguments for the fields of `enum ageing`. */
static const char *const ageing_arguments[AGEING_FIELDS] = { "date", "mindays", "maxdays",
	"warndays", "inactdays", "expire" };

/* The arguments, checked and completed. */
struct wanted {
	struct state *st;
	struct account_db db;
	/* Its `password` is the hash, and its `groups` include the optional ones that exist. */
	struct present_args args;
	struct value *days[AGEING_FIELDS];
};

/* An account at one moment. */
struct snapshot {
	struct value *user;
	struct value *shadow; /* NULL if there is no entry */
};

static struct snapshot
take_snapshot(const struct wanted *w)
{
	const char *name = w->args.user.name;
	struct value *user = lookup_user(w->st->task, w->db.lookup_root, name);

	return (
	    struct snapshot){ user, user != NULL ? lookup_shadow(w->st->task, NULL, name) : NULL };
}

static const char *
hash_in(struct snapshot account)
{
	return account.shadow != NULL ? dict_text(account.shadow, "passwd") : "!";
}

static bool
group_exists(const struct wanted *w, const char *name)
{
	return lookup_group(w->st->task, NULL, name) != NULL || group_is_expected(w->st, name);
}

static int
resolve_groups(struct wanted *w)
{
	struct present_args *a = &w->args;
	struct value *groups = account_names(w->st->task, a->groups);
	struct value *optional = account_names(w->st->task, a->optional_groups);
	struct buf missing = buf_new(w->st->arena);

	if (groups == NULL || optional == NULL)
		return -1;
	for (size_t i = 0; i < groups->len; i++) {
		if (group_exists(w, groups->items[i]->str.ptr))
			continue;
		buf_separate(&missing, ", ");
		buf_add(&missing, groups->items[i]->str);
	}
	if (missing.len > 0 && !w->st->test)
		return err_unmet(w->st->err, "these groups do not exist: %s", buf_text(&missing));
	/* A dry run cannot know which groups an earlier package or command would add. */
	if (missing.len > 0)
		state_ok(w->st, "These groups have to exist by then: %s", buf_text(&missing));
	optional = names_without(w->st->arena, optional, groups);
	for (size_t i = 0; i < optional->len; i++)
		if (group_exists(w, optional->items[i]->str.ptr))
			list_add(groups, optional->items[i]);
	if (!value_given(a->groups) && groups->len == 0)
		a->remove_groups = false;
	a->groups = groups;
	return 0;
}

/* Where the tools cannot set it, 0 and -1 both say that there is no minimum. */
static int
resolve_min_days(struct wanted *w, struct snapshot account)
{
	const struct value *days = w->days[AGEING_MIN];
	int64_t present = dict_int(account.shadow, ageing_names[AGEING_MIN], -1);

	if (days == NULL || days->integer == present || account_check_min_days(&w->db) == 0)
		return 0;
	w->days[AGEING_MIN] = NULL;
	return days->integer > 0 || present > 0 ? -1 : 0;
}

static int
resolve_password(struct wanted *w, struct snapshot account)
{
	struct present_args *a = &w->args;
	struct task *t = w->st->task;
	bool needs_shadow =
	    a->password != NULL || a->empty_password || value_given(a->password_lock);
	int64_t days;

	for (size_t i = 0; i < AGEING_FIELDS; i++) {
		/* Programs take an expiry of 0 for "never" or for 1970, so Salt skips it. */
		if (!value_given(a->ageing[i]) ||
		    (i == AGEING_EXPIRE && !value_truthy(a->ageing[i])))
			continue;
		if (password_parse_days(t, a->ageing[i], &days) < 0)
			return err_wrap(t->err, "%s", ageing_arguments[i]);
		w->days[i] = value_int(t->arena, days);
		needs_shadow = true;
	}
	if (needs_shadow && lookup_check_shadow(t, NULL) < 0)
		return -1;
	if (resolve_min_days(w, account) < 0)
		return -1;
	if (a->empty_password)
		a->password = "";
	else if (a->password != NULL && !a->enforce_password &&
	    !str_only(str_of(hash_in(account)), "!"))
		a->password = NULL;
	else if (a->password != NULL && a->hash_password &&
	    (a->password = password_hash_like(t, a->password, hash_in(account))) == NULL)
		return -1;
	return account_check_field(t, "password's hash", a->password);
}

static int
resolve_arguments(struct wanted *w, struct snapshot account)
{
	struct present_args *a = &w->args;
	const char **texts[] = { &a->user.uid, &a->user.gid, &a->user.home, &a->user.shell,
		&a->password };

	/* Templates often leave these empty for "not given". */
	for (size_t i = 0; i < COUNT_OF(texts); i++)
		if (*texts[i] != NULL && **texts[i] == '\0')
			*texts[i] = NULL;
	if (account.user != NULL && a->user.gid == NULL && value_truthy(a->user.usergroup) &&
	    group_exists(w, a->user.name))
		a->user.gid = a->user.name;
	if (user_check_fields(w->st->task, &a->user, a->gecos) < 0 || resolve_groups(w) < 0)
		return -1;
	return resolve_password(w, account);
}

/* Compares the groups. Without remove_groups, the user stays in their old primary group too. */
static void
compare_groups(const struct wanted *w, const struct value *user, struct value *differences)
{
	const struct present_args *a = &w->args;
	struct task *t = w->st->task;
	int64_t gid = dict_int(user, "gid", -1);
	struct value *primary = list_new(t->arena);
	struct group group;

	if (a->user.gid == NULL)
		list_add_text(primary, lookup_group_name(t, NULL, gid));
	else if (accounts_group(t, a->user.gid, &group))
		list_add_text(primary, group.name);
	if (a->user.gid != NULL &&
	    (primary->len > 0 ? group.gid != gid :
				strcmp(a->user.gid, lookup_group_name(t, NULL, gid)) != 0))
		dict_set_text(differences, "gid", a->user.gid);

	struct value *wanted = container_clone(t->arena, a->groups);
	if (!a->remove_groups)
		list_extend(wanted, names_without(t->arena, dict_get(user, "groups"), wanted));
	wanted = names_without(t->arena, wanted, primary);
	list_add_text(primary, lookup_group_name(t, NULL, gid));
	const struct value *present = names_without(t->arena, dict_get(user, "groups"), primary);
	const struct value *missing = names_without(t->arena, wanted, present);
	const struct value *extra = names_without(t->arena, present, wanted);
	/* A group of the user's own name is never a reason for a change. */
	if (missing->len > 0 || extra->len > (list_has_text(extra, a->user.name) ? 1 : 0))
		dict_set(differences, "groups",
		    a->remove_groups ? wanted : names_without(t->arena, wanted, present));
}

static void
compare_shadow(const struct wanted *w, struct snapshot account, struct value *differences)
{
	const struct present_args *a = &w->args;
	const char *hash = hash_in(account);
	bool lock = value_truthy(a->password_lock);

	if (a->password != NULL && strcmp(hash, a->password) != 0 &&
	    !(lock && *hash == '!' && strcmp(hash + 1, a->password) == 0)) {
		dict_set_text(differences, "passwd", REDACTED);
		hash = a->password;
	}
	if (value_given(a->password_lock) && (*hash == '!') != lock)
		dict_set_bool(differences, "password_lock", lock);
	for (size_t i = 0; i < AGEING_FIELDS; i++)
		if (w->days[i] != NULL &&
		    !value_equal(w->days[i], dict_get(account.shadow, ageing_names[i])))
			dict_set(differences, ageing_arguments[i], w->days[i]);
}

static const char *
home_of(const struct wanted *w, const struct value *user)
{
	return w->args.user.home != NULL ? w->args.user.home : dict_text(user, "home");
}

/* The properties that differ, with the values that they should have. */
static struct value *
compare(const struct wanted *w, struct snapshot account)
{
	const struct present_args *a = &w->args;
	struct value *differences = dict_new(w->st->arena);
	const char *texts[][2] = { { "uid", a->user.uid }, { "home", a->user.home },
		{ "shell", a->user.shell } };

	for (size_t i = 0; i < COUNT_OF(texts); i++)
		if (texts[i][1] != NULL &&
		    !str_is(
			value_show(w->st->arena, dict_get(account.user, texts[i][0])), texts[i][1]))
			dict_set_text(differences, texts[i][0], texts[i][1]);
	for (size_t i = 0; i < GECOS_FIELDS; i++)
		if (a->gecos[i] != NULL &&
		    !value_is_text(dict_get(account.user, gecos_names[i]), a->gecos[i]))
			dict_set_text(differences, gecos_names[i], a->gecos[i]);
	if (a->user.createhome && !fs_exists(home_of(w, account.user)))
		dict_set_text(differences, "missing home", home_of(w, account.user));
	compare_groups(w, account.user, differences);
	compare_shadow(w, account, differences);
	return differences;
}

static int
update_shadow(const struct wanted *w, const struct value *differences)
{
	const struct account_db *db = &w->db;
	const char *name = w->args.user.name;
	const struct value *lock = dict_get(differences, "password_lock");
	bool new_hash = dict_get(differences, "passwd") != NULL;
	const char *hash = w->args.password;

	/* A password that is to be locked never works, not even for a moment. */
	if (new_hash && value_truthy(lock))
		hash = str_printf(w->st->arena, "!%s", hash);
	if ((new_hash && db->tools->set_hash(db, name, hash) < 0) ||
	    (lock != NULL && password_set_locked(db, name, lock->boolean) < 0))
		return -1;
	for (enum ageing i = 0; i < AGEING_FIELDS; i++) {
		/* A new hash moves the date of the last change. */
		bool differs = dict_get(differences, ageing_arguments[i]) != NULL ||
		    (i == AGEING_CHANGED && new_hash && w->days[i] != NULL);

		if (differs && db->tools->set_ageing(db, name, i, w->days[i]->integer) < 0)
			return -1;
	}
	return 0;
}

static int
make_home(const struct wanted *w, const char *home)
{
	struct perms perms = PERMS_ANY;
	struct perms parents = PERMS_ANY;
	const struct value *user = account_require_user(&w->db, w->args.user.name);

	if (user == NULL)
		return -1;
	if (*home != '/')
		return err_set(w->st->err, "the home '%s' is not an absolute path", home);
	perms.uid = (uid_t)dict_int(user, "uid", -1);
	perms.gid = (gid_t)dict_int(user, "gid", -1);
	perms.mode = parents.mode = HOME_MODE;
	/* Only the home itself is the user's, not a parent such as /srv that has to be made too. */
	if (perms_make_parent(w->st->task, &parents, home, true) < 0 ||
	    perms_make_dirs(w->st->task, &perms, home) < 0)
		return -1;
	dict_set_text(w->st->changes, "home", home);
	return state_ok(w->st, "Made the home directory %s", home);
}

static bool
moves_home(const struct wanted *w, const struct value *user, const struct value *differences)
{
	return w->args.persist_home && dict_get(differences, "home") != NULL &&
	    fs_is_dir(dict_text(user, "home"));
}

static int
move_home(const struct wanted *w)
{
	const struct new_user *user = &w->args.user;
	struct perms parents = PERMS_ANY;

	parents.mode = HOME_MODE;
	if (perms_make_parent(w->st->task, &parents, user->home, true) < 0)
		return -1;
	return w->db.tools->set_field(&w->db, user->name, PASSWD_HOME, user->home, FIELD_MOVE_HOME);
}

static int
update(const struct wanted *w, const struct value *user, const struct value *differences)
{
	static const struct {
		const char *key;
		enum passwd_field field;
	} fields[] = { { "home", PASSWD_HOME }, { "uid", PASSWD_UID }, { "gid", PASSWD_GID },
		{ "shell", PASSWD_SHELL } };
	const struct present_args *a = &w->args;
	const struct account_db *db = &w->db;
	const struct value *groups = dict_get(differences, "groups");
	bool moves = moves_home(w, user, differences);
	const char *home = moves ? NULL : dict_text(differences, "missing home");
	bool new_gecos = false;

	if (moves && move_home(w) < 0)
		return -1;
	for (size_t i = 0; i < COUNT_OF(fields); i++) {
		const char *value = dict_text(differences, fields[i].key);
		bool shared = fields[i].field == PASSWD_UID && !a->user.unique;

		if (value != NULL && !(moves && fields[i].field == PASSWD_HOME) &&
		    db->tools->set_field(db, a->user.name, fields[i].field, value,
			shared ? FIELD_SHARED_ID : FIELD_PLAIN) < 0)
			return -1;
	}
	for (size_t i = 0; i < GECOS_FIELDS; i++)
		new_gecos |= dict_get(differences, gecos_names[i]) != NULL;
	if (new_gecos &&
	    db->tools->set_field(db, a->user.name, PASSWD_GECOS,
		user_gecos(w->st->arena, a->gecos, user), FIELD_PLAIN) < 0)
		return -1;
	if (groups != NULL &&
	    db->tools->set_groups(db, a->user.name, groups, !a->remove_groups) < 0)
		return -1;
	return home != NULL && make_home(w, home) < 0 ? -1 : update_shadow(w, differences);
}

static const char *
listed(struct arena *ar, const struct value *differences)
{
	struct buf text = buf_new(ar);

	for (size_t i = 0; i < differences->len; i++)
		buf_printf(&text, "\n%s: %s", differences->keys[i]->str.ptr,
		    value_show_text(ar, differences->items[i]));
	return buf_text(&text);
}

static int
verify(const struct wanted *w, struct snapshot account)
{
	if (account.user == NULL)
		return err_set(w->st->err, "the user '%s' cannot be found", w->args.user.name);
	const struct value *left = compare(w, account);
	return left->len == 0 ?
	    0 :
	    err_set(w->st->err, "these could not be changed:%s", listed(w->st->arena, left));
}

static void
report_changed(struct state *st, const struct value *before, const struct value *after)
{
	for (size_t i = 0; after != NULL && i < after->len; i++) {
		const char *key = after->keys[i]->str.ptr;

		if (!value_equal(after->items[i], dict_get(before, key)))
			dict_set(st->changes, key,
			    strcmp(key, "passwd") == 0 ? value_text(st->arena, REDACTED) :
							 after->items[i]);
	}
}

static int
check_allowed(const struct wanted *w, const struct value *user, const struct value *differences,
    const char *id, bool allowed)
{
	if (allowed || dict_get(differences, id) == NULL)
		return 0;
	return err_set(w->st->err,
	    "the %s of '%s' is %" PRId64
	    ", not %s; set allow_%s_change to change it, and mind the files that have the old one",
	    id, w->args.user.name, dict_int(user, id, -1), dict_text(differences, id), id);
}

static int
change_user(const struct wanted *w, struct snapshot before)
{
	struct state *st = w->st;
	const char *name = w->args.user.name;
	const struct value *differences = compare(w, before);

	if (differences->len == 0)
		return state_ok(st, "User %s is present and up to date", name);
	if (check_allowed(w, before.user, differences, "uid", w->args.allow_uid_change) < 0 ||
	    check_allowed(w, before.user, differences, "gid", w->args.allow_gid_change) < 0 ||
	    user_check_new_ids(&w->db, before.user, differences) < 0 ||
	    user_check_new_home(&w->db, dict_text(differences, "missing home")) < 0 ||
	    (moves_home(w, before.user, differences) &&
		user_check_move(&w->db, before.user, w->args.user.home) < 0))
		return -1;
	if (!state_may_change(st, "change the user %s:%s", name, listed(st->arena, differences)))
		return 0;
	int rc = update(w, before.user, differences);
	struct snapshot after = take_snapshot(w);
	report_changed(st, before.user, after.user);
	report_changed(st, before.shadow, after.shadow);
	return rc < 0 || verify(w, after) < 0 ? -1 : state_done(st, "Updated user %s", name);
}

static int
create_user(struct wanted *w)
{
	struct present_args *a = &w->args;
	struct state *st = w->st;

	if (a->user.createhome && user_check_new_home(&w->db, a->user.home) < 0)
		return -1;
	if (!state_may_change(st, "add the user %s", a->user.name)) {
		if (a->user.gid == NULL &&
		    (!value_given(a->user.usergroup) || value_truthy(a->user.usergroup)))
			group_expect(st, a->user.name);
		return 0;
	}
	a->user.gecos = user_gecos(st->arena, a->gecos, NULL);
	int rc = user_add(&w->db, a->user, a->groups);
	struct snapshot account = take_snapshot(w);
	dict_extend(st->changes, account.user);
	if (rc < 0)
		return -1;
	if (!a->user.createhome)
		dict_set_text(st->changes, "home", "");
	if (a->password == NULL && !value_truthy(a->password_lock))
		a->password_lock = NULL;

	struct value *differences = dict_new(st->arena);
	compare_shadow(w, account, differences);
	if (update_shadow(w, differences) < 0)
		return -1;
	if (a->password != NULL)
		dict_set_text(st->changes, "password", a->empty_password ? "" : REDACTED);
	for (size_t i = 0; i < AGEING_FIELDS; i++)
		if (w->days[i] != NULL)
			dict_set(st->changes, ageing_arguments[i], w->days[i]);
	container_clear(differences);
	compare_shadow(w, take_snapshot(w), differences);
	if (differences->len > 0)
		return err_set(
		    st->err, "these could not be set:%s", listed(st->arena, differences));
	return state_done(st, "New user %s created", a->user.name);
}

static int
user_present(struct state *st, const void *args)
{
	struct wanted w = { .st = st, .args = *(const struct present_args *)args };

	if (account_db_open(st->task, NULL, w.args.user.name, &w.db) < 0)
		return -1;
	account_db_keep_local(&w.db, w.args.local);
	struct snapshot account = take_snapshot(&w);
	if (resolve_arguments(&w, account) < 0)
		return -1;
	return account.user != NULL ? change_user(&w, account) : create_user(&w);
}

const struct state_def user_present_states[] = {
	DEFINE("user.present", "A user with these properties.", present_spec, struct present_args,
	    user_present),
	{ .run = NULL },
};
