/* The functions that change passwords. */

#include "base/macros.h"
#include "data/args.h"
#include "data/value.h"
#include "states/account/family.h"
#include "states/account/lookup.h"
#include "states/account/password.h"
#include "states/account/toolset.h"
#include "thin/agent.h"
#include "thin/function.h"

struct shadow_args {
	const char *name;
	const char *password;
	const char *crypt_salt;
	const char *algorithm;
	struct value *days[AGEING_FIELDS];
	const char *root;
};

#define NAME_ROW ARG(struct shadow_args, name, ARG_TEXT, "the user", .required = true)
#define ROOT_ROW ACCOUNT_ROOT_ROW(struct shadow_args)
#define DAYS_SPEC(word, field, help) \
	{ \
		NAME_ROW, \
		    ARG_NAMED( \
			word, struct shadow_args, days[field], ARG_ANY, help, .required = true), \
		    ROOT_ROW, \
		{ \
			0 \
		} \
	}

static const struct arg_spec name_spec[] = { NAME_ROW, ROOT_ROW, { 0 } };
static const struct arg_spec date_spec[] =
    DAYS_SPEC("date", AGEING_CHANGED, "a date, or days since 1970");
static const struct arg_spec expire_spec[] =
    DAYS_SPEC("expire", AGEING_EXPIRE, "a date, days since 1970, or -1");
static const struct arg_spec mindays_spec[] = DAYS_SPEC("mindays", AGEING_MIN, "days, or -1");
static const struct arg_spec maxdays_spec[] = DAYS_SPEC("maxdays", AGEING_MAX, "days, or -1");
static const struct arg_spec warndays_spec[] = DAYS_SPEC("warndays", AGEING_WARN, "days, or -1");
static const struct arg_spec inactdays_spec[] =
    DAYS_SPEC("inactdays", AGEING_INACTIVE, "days, or -1");

static const struct arg_spec set_spec[] = {
	NAME_ROW,
	ARG(struct shadow_args, password, ARG_TEXT, "the hash", .required = true,
	    .roles = ROLE_SECRET),
	ARG_WITHOUT_EFFECT("use_usermod", "usermod would show the hash to other users"),
	ROOT_ROW,
	{ 0 },
};

static const struct arg_spec generate_spec[] = {
	ARG(struct shadow_args, password, ARG_TEXT, "the password", .required = true,
	    .roles = ROLE_SECRET),
	ARG(struct shadow_args, crypt_salt, ARG_TEXT, "the salt; by default a random one"),
	ARG(struct shadow_args, algorithm, ARG_TEXT, "md5, sha256 or sha512", .fallback = "sha512"),
	{ 0 },
};

static struct value *
call_default_hash(struct task *t, UNUSED const void *args)
{
	return value_text(t->arena, "!");
}

static struct value *
call_gen_password(struct task *t, const void *args)
{
	const struct shadow_args *a = args;
	const char *hash = password_hash(t, a->password, a->algorithm, a->crypt_salt);

	return hash != NULL ? value_text(t->arena, hash) : NULL;
}

/* Without a password, it removes the old one. */
static struct value *
call_set_password(struct task *t, const void *args)
{
	const struct shadow_args *a = args;
	struct account_db db;

	if (account_db_open(t, a->root, a->name, &db) < 0 ||
	    account_check_field(t, "password's hash", a->password) < 0)
		return NULL;
	if (account_require_user(&db, a->name) == NULL)
		return account_outcome(t, -1);
	return account_outcome(
	    t, db.tools->set_hash(&db, a->name, a->password != NULL ? a->password : ""));
}

static struct value *
set_locked(struct task *t, const struct shadow_args *a, bool locked)
{
	struct account_db db;

	if (account_db_open(t, a->root, a->name, &db) < 0 || lookup_check_shadow(t, a->root) < 0)
		return NULL;
	return account_outcome(t, password_set_locked(&db, a->name, locked));
}

static struct value *
call_lock_password(struct task *t, const void *args)
{
	return set_locked(t, args, true);
}

static struct value *
call_unlock_password(struct task *t, const void *args)
{
	return set_locked(t, args, false);
}

/* Each function's table fills in one of the days. */
static struct value *
call_set_days(struct task *t, const void *args)
{
	const struct shadow_args *a = args;
	enum ageing field = 0;
	struct account_db db;
	int64_t days;

	while (field + 1 < AGEING_FIELDS && a->days[field] == NULL)
		field++;
	if (account_db_open(t, a->root, a->name, &db) < 0 ||
	    password_parse_days(t, a->days[field], &days) < 0)
		return NULL;
	return account_outcome(t, db.tools->set_ageing(&db, a->name, field, days));
}

const struct function_def shadow_functions[] = {
	DEFINE("shadow.default_hash", "The hash of a user who has no password yet.", NULL,
	    struct shadow_args, call_default_hash),
	DEFINE("shadow.del_password", "Let a user in without a password.", name_spec,
	    struct shadow_args, call_set_password),
	DEFINE("shadow.gen_password", "A password's hash.", generate_spec, struct shadow_args,
	    call_gen_password),
	DEFINE("shadow.lock_password", "Keep a user's password from working.", name_spec,
	    struct shadow_args, call_lock_password),
	DEFINE("shadow.set_date", "Set the day of a password's last change.", date_spec,
	    struct shadow_args, call_set_days),
	DEFINE("shadow.set_expire", "Set the day on which an account expires.", expire_spec,
	    struct shadow_args, call_set_days),
	DEFINE("shadow.set_inactdays", "Set how long an expired password still works.",
	    inactdays_spec, struct shadow_args, call_set_days),
	DEFINE("shadow.set_maxdays", "Set the most days between changes of password.", maxdays_spec,
	    struct shadow_args, call_set_days),
	DEFINE("shadow.set_mindays", "Set the least days between changes of password.",
	    mindays_spec, struct shadow_args, call_set_days),
	DEFINE("shadow.set_password", "Set a user's password hash.", set_spec, struct shadow_args,
	    call_set_password),
	DEFINE("shadow.set_warndays", "Set the days of warning before a password expires.",
	    warndays_spec, struct shadow_args, call_set_days),
	DEFINE("shadow.unlock_password", "Let a user's password work again.", name_spec,
	    struct shadow_args, call_unlock_password),
	{ .run = NULL },
};
