/* RabbitMQ's users, with their passwords, tags and permissions. */

#include <string.h>

#include "base/buf.h"
#include "base/digest.h"
#include "base/encode.h"
#include "base/err.h"
#include "base/random.h"
#include "base/words.h"
#include "data/container.h"
#include "data/show.h"
#include "states/lib/resource.h"
#include "states/rabbitmq/broker.h"
#include "states/rabbitmq/family.h"

#define SALT_BYTES 4
#define HASHING_PREFIX "rabbit_password_hashing_"

#define PASSWORD_ROW(is_required) \
	ARG(struct rabbit_args, password, ARG_TEXT, "the password", .roles = ROLE_SECRET, \
	    .required = (is_required))
#define TAGS_ROW ARG(struct rabbit_args, tags, ARG_ANY, "all of the user's tags")
#define RIGHT_ROW(word, member) \
	ARG_NAMED(word, struct rabbit_args, member, ARG_TEXT, "a regular expression", \
	    .fallback = "'.*'")

static const struct arg_spec present_spec[] = {
	RABBIT_NAME_ROW("name", "the user"),
	PASSWORD_ROW(false),
	ARG(struct rabbit_args, force, ARG_BOOL, "without a password, remove the one it has"),
	TAGS_ROW,
	ARG(struct rabbit_args, perms, ARG_LIST, "a list of {VHOST: [CONFIGURE, WRITE, READ]}"),
	RABBIT_RUNAS_ROW,
	{ 0 },
};

static const struct arg_spec add_spec[] = {
	RABBIT_NAME_ROW("name", "the user"),
	PASSWORD_ROW(false),
	RABBIT_RUNAS_ROW,
	{ 0 },
};

static const struct arg_spec password_spec[] = {
	RABBIT_NAME_ROW("name", "the user"),
	PASSWORD_ROW(true),
	RABBIT_RUNAS_ROW,
	{ 0 },
};

static const struct arg_spec tags_spec[] = {
	RABBIT_NAME_ROW("name", "the user"),
	TAGS_ROW,
	RABBIT_RUNAS_ROW,
	{ 0 },
};

static const struct arg_spec permissions_spec[] = {
	RABBIT_VHOST_ROW(.required = true),
	RABBIT_NAME_ROW("user", "the user"),
	RIGHT_ROW("conf", configure),
	RIGHT_ROW("write", write),
	RIGHT_ROW("read", read),
	RABBIT_RUNAS_ROW,
	{ 0 },
};

static const struct arg_spec vhost_spec[] = {
	RABBIT_VHOST_ROW(.required = true),
	RABBIT_RUNAS_ROW,
	{ 0 },
};

static const char *const rights[] = { "configure", "write", "read" };

/* The base64 of the salt and of the digest of salt and password. */
static const char *
hash_password(struct arena *ar, enum digest_kind kind, struct str salt, const char *password)
{
	struct buf bytes = buf_new(ar);

	buf_add(&bytes, salt);
	buf_add_text(&bytes, password);
	const char *digest = digest_of(ar, kind, buf_str(&bytes));

	buf_truncate(&bytes, salt.len);
	buf_add(&bytes, hex_decode(ar, str_of(digest)));
	return base64_encode(ar, buf_str(&bytes));
}

/* Returns 1, 0 or -1. A NULL password stands for none. */
static int
has_password(struct task *t, const struct value *user, const char *password)
{
	const char *hash = dict_text(user, "password_hash");
	struct str hashing = value_show(t->arena, dict_get(user, "hashing_algorithm"));
	enum digest_kind kind;
	struct str bytes;

	if (password == NULL || hash == NULL || *hash == '\0')
		return password == NULL && (hash == NULL || *hash == '\0');
	str_skip(&hashing, HASHING_PREFIX);
	if (digest_by_name(hashing.ptr, &kind, t->err) < 0 ||
	    base64_decode(t->arena, str_of(hash), &bytes, t->err) < 0)
		return -1;
	bytes = str_slice(bytes, 0, SALT_BYTES);
	return strcmp(hash, hash_password(t->arena, kind, bytes, password)) == 0;
}

/* Older servers export them as one text. */
static struct value *
tags_of(struct arena *ar, const struct value *user)
{
	return list_split(ar, dict_get(user, "tags"), ",");
}

/* `user` is the old definition, or empty. `tags` may be NULL to keep them. */
static int
define_user(struct task *t, const struct rabbit_args *a, const struct value *user,
    bool sets_password, struct value *tags)
{
	bool is_sha512 =
	    value_is_text(dict_get(user, "hashing_algorithm"), HASHING_PREFIX "sha512");
	enum digest_kind kind = is_sha512 ? DIGEST_SHA512 : DIGEST_SHA256;
	struct value *new = dict_new(t->arena);
	char salt[SALT_BYTES];

	dict_set_text(new, "name", a->name);
	dict_set_text(new, "password_hash", dict_text(user, "password_hash"));
	dict_set_text(new, "hashing_algorithm", dict_text(user, "hashing_algorithm"));
	dict_set(new, "tags",
	    value_str(t->arena,
		value_join(t->arena, tags != NULL ? tags : tags_of(t->arena, user), ",")));
	if (sets_password || user->len == 0) {
		random_fill(salt, sizeof(salt));
		dict_set_text(new, "password_hash",
		    a->password == NULL ? "" :
					  hash_password(t->arena, kind,
					      (struct str){ salt, sizeof(salt) }, a->password));
		dict_set(new, "hashing_algorithm",
		    value_printf(t->arena, HASHING_PREFIX "%s", digest_name(kind)));
	}
	return broker_define(t, a->runas, "users", new);
}

/* `perms` has the rights for each virtual host. */
static int
define_permissions(struct task *t, const struct rabbit_args *a, const struct value *perms)
{
	struct value *all = list_new(t->arena);

	for (size_t i = 0; i < perms->len; i++) {
		struct value *permission = container_clone(t->arena, perms->items[i]);

		dict_set_text(permission, "user", a->name);
		dict_set(permission, "vhost", perms->keys[i]);
		list_add(all, permission);
	}
	return broker_define(t, a->runas, "permissions", all);
}

/* The rights of the permissions whose member `selector` is `name`, by their member `key`. */
static struct value *
permissions_of(
    struct task *t, const char *runas, const char *selector, const char *name, const char *key)
{
	const struct value *all = broker_list(t, runas, "permissions");
	struct value *perms = dict_new(t->arena);

	for (size_t i = 0; all != NULL && i < all->len; i++) {
		if (!value_is_text(dict_get(all->items[i], selector), name))
			continue;
		struct value *entry = dict_ensure(perms, dict_text(all->items[i], key), VALUE_DICT);

		for (size_t k = 0; k < COUNT_OF(rights); k++)
			dict_set_text(entry, rights[k], dict_text(all->items[i], rights[k]));
	}
	return all != NULL ? perms : NULL;
}

static struct value *
list_user_permissions(struct task *t, const void *args)
{
	const struct rabbit_args *a = args;

	return permissions_of(t, a->runas, "user", a->name, "vhost");
}

static int
read_user(const struct resource *r, struct value *found)
{
	const struct rabbit_args *a = r->context;
	int exists = broker_find(r->task, a->runas, "users", NULL, a->name, found);

	if (exists <= 0)
		return exists;
	struct value *perms = list_user_permissions(r->task, a);
	const char *hash = dict_text(found, "password_hash");

	if (perms == NULL)
		return -1;
	dict_set(found, "tags", tags_of(r->task->arena, found));
	dict_set(found, "perms", perms);
	dict_set_text(found, "password", hash != NULL && *hash != '\0' ? hash : NULL);
	return 1;
}

static int
password_matches(
    const struct resource *r, UNUSED const struct value *found, UNUSED const struct value *wanted)
{
	return has_password(r->task, r->found, ((const struct rabbit_args *)r->context)->password);
}

static int
write_user(const struct resource *r)
{
	bool sets_password = dict_get(r->changing, "password") != NULL;
	struct value *tags = dict_get(r->changing, "tags");

	if ((r->found->len == 0 || sets_password || tags != NULL) &&
	    define_user(r->task, r->context, r->found, sets_password, tags) < 0)
		return -1;
	if (dict_get(r->changing, "perms") == NULL)
		return 0;
	return define_permissions(r->task, r->context, dict_get(r->wanted, "perms"));
}

static struct value *
delete_user(struct task *t, const void *args)
{
	const struct rabbit_args *a = args;

	return broker_report(t, a->runas, "Deleted", WORDS("delete_user", "--", a->name));
}

static int
remove_user(const struct resource *r)
{
	return delete_user(r->task, r->context) != NULL ? 0 : -1;
}

static const struct property user_properties[] = {
	{ "password", PROPERTY_SECRET, password_matches },
	{ .name = "tags", .flags = PROPERTY_SET },
	{ .name = "perms", .flags = PROPERTY_ADDS },
	{ 0 },
};

static const struct resource_type user_type = {
	.noun = "RabbitMQ user",
	.properties = user_properties,
	.read = read_user,
	.create = write_user,
	.update = write_user,
	.remove = remove_user,
	.needs_provider = true,
};

static struct value *
parse_perms(struct task *t, const struct value *list)
{
	struct value *perms = dict_new(t->arena);

	for (size_t i = 0; i < list->len; i++) {
		const struct value *item = list->items[i];

		for (size_t k = 0; k == 0 || k < item->len; k++) {
			if (item->kind != VALUE_DICT || item->len == 0 ||
			    !value_is_sequence(item->items[k]) ||
			    item->items[k]->len != COUNT_OF(rights))
				return err_null(t->err,
				    "perms must be a list of {VHOST: [CONFIGURE, WRITE, READ]}");
			struct value *entry = dict_ensure(
			    perms, value_show_text(t->arena, item->keys[k]), VALUE_DICT);

			for (size_t n = 0; n < COUNT_OF(rights); n++)
				dict_set_text(entry, rights[n],
				    value_show_text(t->arena, item->items[k]->items[n]));
		}
	}
	return perms;
}

static int
user_present(struct state *st, const void *args)
{
	const struct rabbit_args *a = args;
	struct resource r = resource_new(st, &user_type, a->name, a);
	struct value *perms = parse_perms(st->task, a->perms);

	if (perms == NULL)
		return -1;
	if (a->password != NULL || a->force)
		dict_set_text(r.wanted, "password", a->password != NULL ? a->password : "");
	resource_want(&r, "tags", list_split(st->arena, a->tags, " "));
	if (perms->len > 0)
		dict_set(r.wanted, "perms", perms);
	return resource_present(&r);
}

static int
user_absent(struct state *st, const void *args)
{
	struct resource r =
	    resource_new(st, &user_type, ((const struct rabbit_args *)args)->name, args);

	return resource_absent(&r);
}

/* The user's definition, which is empty if it need not exist and does not. */
static const struct value *
find_user(struct task *t, const struct rabbit_args *a, bool must_exist)
{
	struct value *user = dict_new(t->arena);
	int exists = broker_find(t, a->runas, "users", NULL, a->name, user);

	if (exists == 0 && must_exist)
		return err_null(t->err, "RabbitMQ has no user '%s'", a->name);
	return exists >= 0 ? user : NULL;
}

static struct value *
user_exists(struct task *t, const void *args)
{
	const struct value *user = find_user(t, args, false);

	return user != NULL ? value_bool(user->len > 0) : NULL;
}

static struct value *
list_users(struct task *t, const void *args)
{
	const struct value *all =
	    broker_list(t, ((const struct rabbit_args *)args)->runas, "users");
	struct value *users = dict_new(t->arena);

	for (size_t i = 0; all != NULL && i < all->len; i++)
		dict_set(users, dict_text(all->items[i], "name"), tags_of(t->arena, all->items[i]));
	return all != NULL ? users : NULL;
}

static struct value *
add_user(struct task *t, const void *args)
{
	const struct rabbit_args *a = args;
	const struct value *user = find_user(t, a, false);

	if (user == NULL)
		return NULL;
	if (user->len > 0)
		return err_null(t->err, "RabbitMQ already has a user '%s'", a->name);
	return broker_answer(t, define_user(t, a, user, true, NULL), "Added", a->name);
}

static struct value *
change_password(struct task *t, const void *args)
{
	const struct rabbit_args *a = args;
	const struct value *user = find_user(t, a, true);

	return broker_answer(t, user != NULL ? define_user(t, a, user, true, NULL) : -1,
	    a->password != NULL ? "Password Changed" : "Password Cleared", a->name);
}

static struct value *
check_password(struct task *t, const void *args)
{
	const struct rabbit_args *a = args;
	const struct value *user = find_user(t, a, false);
	int right = user == NULL ? -1 : user->len > 0 ? has_password(t, user, a->password) : 0;

	return right >= 0 ? value_bool(right) : NULL;
}

static struct value *
set_user_tags(struct task *t, const void *args)
{
	const struct rabbit_args *a = args;
	const struct value *user = find_user(t, a, true);
	struct value *tags = list_split(t->arena, a->tags, " ");

	return broker_answer(
	    t, user != NULL ? define_user(t, a, user, false, tags) : -1, "Tag(s) set", a->name);
}

static struct value *
set_permissions(struct task *t, const void *args)
{
	const struct rabbit_args *a = args;

	return broker_report(t, a->runas, "Permissions Set",
	    WORDS("set_permissions", str_printf(t->arena, "--vhost=%s", a->vhost), "--", a->name,
		a->configure, a->write, a->read));
}

static struct value *
list_permissions(struct task *t, const void *args)
{
	const struct rabbit_args *a = args;

	return permissions_of(t, a->runas, "vhost", a->vhost, "user");
}

const struct state_def rabbit_user_states[] = {
	DEFINE("rabbitmq_user.absent", "No such RabbitMQ user.", rabbit_named_spec,
	    struct rabbit_args, user_absent),
	DEFINE("rabbitmq_user.present", "A RabbitMQ user.", present_spec, struct rabbit_args,
	    user_present),
	{ .run = NULL },
};

const struct function_def rabbit_user_functions[] = {
	DEFINE("rabbitmq.add_user", "Add a user.", add_spec, struct rabbit_args, add_user),
	DEFINE("rabbitmq.change_password", "Set a user's password.", password_spec,
	    struct rabbit_args, change_password),
	DEFINE("rabbitmq.check_password", "Whether a user has this password.", password_spec,
	    struct rabbit_args, check_password),
	DEFINE("rabbitmq.clear_password", "Remove a user's password.", rabbit_named_spec,
	    struct rabbit_args, change_password),
	DEFINE("rabbitmq.delete_user", "Remove a user.", rabbit_named_spec, struct rabbit_args,
	    delete_user),
	DEFINE("rabbitmq.list_permissions", "Each user's rights in a virtual host.", vhost_spec,
	    struct rabbit_args, list_permissions),
	DEFINE("rabbitmq.list_user_permissions", "A user's rights in each virtual host.",
	    rabbit_named_spec, struct rabbit_args, list_user_permissions),
	DEFINE("rabbitmq.list_users", "Each user's tags.", rabbit_runas_spec, struct rabbit_args,
	    list_users),
	DEFINE("rabbitmq.set_permissions", "Set a user's rights in a virtual host.",
	    permissions_spec, struct rabbit_args, set_permissions),
	DEFINE("rabbitmq.set_user_tags", "Set a user's tags.", tags_spec, struct rabbit_args,
	    set_user_tags),
	DEFINE("rabbitmq.user_exists", "Whether there is such a user.", rabbit_named_spec,
	    struct rabbit_args, user_exists),
	{ .run = NULL },
};
