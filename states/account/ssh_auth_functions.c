/* The ssh.* functions for authorized keys. Their answers are Salt's, word for word. */

#include "base/macros.h"
#include "data/args.h"
#include "data/container.h"
#include "data/show.h"
#include "data/value.h"
#include "states/account/authorized_keys.h"
#include "states/account/family.h"
#include "states/account/key_file.h"
#include "states/account/lookup.h"
#include "states/account/public_key.h"
#include "states/lib/source.h"
#include "thin/agent.h"
#include "thin/function.h"

struct auth_args {
	const char *user;
	struct value *users;
	const char *key;
	const char *source;
	const char *enc;
	const char *comment;
	struct value *options;
	const char *config;
	const char *saltenv;
	const char *fingerprint_hash_type;
};

#define USER_ROW ARG(struct auth_args, user, ARG_TEXT, "whose keys they are", .required = true)
#define KEY_ROW ARG(struct auth_args, key, ARG_TEXT, "the key, in base64", .required = true)
#define CONFIG_ROW AUTHORIZED_CONFIG_ROW(struct auth_args)
#define UNUSED_DIGEST_ROW ARG_WITHOUT_EFFECT("fingerprint_hash_type", "keys are compared whole")

static const struct arg_spec list_spec[] = {
	ARG_NAMED("user", struct auth_args, users, ARG_ANY, "a user or a list; by default all"),
	CONFIG_ROW,
	FINGERPRINT_ROW(struct auth_args),
	{ 0 },
};

static const struct arg_spec key_spec[] = {
	USER_ROW,
	KEY_ROW,
	ARG(struct auth_args, enc, ARG_TEXT, "its type", .fallback = "ssh-rsa"),
	ARG(struct auth_args, comment, ARG_TEXT, "its comment", .fallback = "''"),
	ARG(struct auth_args, options, ARG_LIST, "sshd's options for it"),
	CONFIG_ROW,
	ARG_WITHOUT_EFFECT("cache_keys", "Salt does not use it either"),
	UNUSED_DIGEST_ROW,
	{ 0 },
};

static const struct arg_spec remove_spec[] = { USER_ROW, KEY_ROW, CONFIG_ROW, UNUSED_DIGEST_ROW,
	{ 0 } };

static const struct arg_spec source_file_spec[] = {
	USER_ROW,
	ARG(struct auth_args, source, ARG_TEXT, "a file of keys", .required = true,
	    .roles = ROLE_SOURCE),
	CONFIG_ROW,
	ARG(struct auth_args, saltenv, ARG_TEXT, "the environment that has it"),
	UNUSED_DIGEST_ROW,
	{ 0 },
};

static struct value *
describe(struct task *t, const struct auth_args *a, const struct key_file *file)
{
	struct value *described = dict_new(t->arena);
	struct key_list keys = { 0 };

	key_list_parse(t->arena, &keys, file->text.old);
	for (size_t i = 0; i < keys.len; i++) {
		const struct public_key *key = &keys.items[i];
		const char *fingerprint =
		    public_key_fingerprint(t, key->blob, a->fingerprint_hash_type);
		struct value *entry = dict_ensure(described, key->blob, VALUE_DICT);

		if (fingerprint == NULL)
			return NULL;
		dict_set_text(entry, "enc", key->type);
		dict_set_text(entry, "comment", key->comment);
		dict_set(
		    entry, "options", list_split(t->arena, value_text(t->arena, key->prefix), ","));
		dict_set_text(entry, "fingerprint", fingerprint);
	}
	return described;
}

static struct value *
call_auth_keys(struct task *t, const void *args)
{
	const struct auth_args *a = args;
	const struct value *users =
	    value_truthy(a->users) ? list_of(t->arena, a->users) : lookup_names(t, NULL, "passwd");
	struct value *all = dict_new(t->arena);
	struct authorized_keys keys;

	for (size_t i = 0; users != NULL && i < users->len; i++) {
		const char *user = value_show_text(t->arena, users->items[i]);
		struct value *described = authorized_open(t, user, a->config, &keys) < 0 ?
		    NULL :
		    describe(t, a, &keys.file);

		if (described == NULL || (value_truthy(a->users) && !value_is_sequence(a->users)))
			return described;
		if (keys.file.text.exists)
			dict_set(all, user, described);
	}
	return users != NULL ? all : NULL;
}

/* Opens the user's file, and lists the keys that the call is about. */
static int
prepare(
    struct task *t, const struct auth_args *a, struct authorized_keys *file, struct key_list *keys)
{
	struct task fetching = *t;
	struct str text;

	*keys = (struct key_list){ 0 };
	if (authorized_open(t, a->user, a->config, file) < 0)
		return -1;
	if (a->source == NULL) {
		const char *options = value_join(t->arena, list_of(t->arena, a->options), ",").ptr;

		key_list_add(
		    t->arena, keys, (struct public_key){ options, a->enc, a->key, a->comment });
		return 0;
	}
	if (a->saltenv != NULL)
		fetching.saltenv = a->saltenv;
	return source_read_url(&fetching, a->source, true, &text) < 0 ?
	    -1 :
	    key_list_parse_source(t, keys, text, a->source);
}

static struct value *
call_check(struct task *t, const void *args)
{
	static const char *const answers[] = {
		[KEY_UNCHANGED] = "exists", [KEY_ADDED] = "add", [KEY_REPLACED] = "update"
	};
	const struct auth_args *a = args;
	struct value *statuses = dict_new(t->arena);
	struct authorized_keys file;
	struct key_list keys;

	if (prepare(t, a, &file, &keys) < 0)
		return NULL;
	for (size_t i = 0; i < keys.len; i++) {
		int change = authorized_put(&file, &keys.items[i]);

		if (change < 0)
			return NULL;
		dict_set_text(statuses, keys.items[i].blob, answers[change]);
	}
	return a->source != NULL ? statuses : dict_get(statuses, a->key);
}

static struct value *
call_set(struct task *t, const void *args)
{
	static const char *const answers[] = {
		[KEY_UNCHANGED] = "no change", [KEY_ADDED] = "new", [KEY_REPLACED] = "replace"
	};
	int greatest = KEY_UNCHANGED;
	struct authorized_keys file;
	struct key_list keys;

	if (prepare(t, args, &file, &keys) < 0)
		return NULL;
	for (size_t i = 0; i < keys.len; i++) {
		int change = authorized_put(&file, &keys.items[i]);

		if (change < 0)
			return NULL;
		greatest = MAX_OF(greatest, change);
	}
	return greatest != KEY_UNCHANGED && authorized_save(&file) < 0 ?
	    NULL :
	    value_text(t->arena, answers[greatest]);
}

static struct value *
call_remove(struct task *t, const void *args)
{
	struct authorized_keys file;
	struct key_list keys;
	bool removed = false;

	if (prepare(t, args, &file, &keys) < 0)
		return NULL;
	for (size_t i = 0; i < keys.len; i++)
		removed |= authorized_remove(&file, keys.items[i].blob);
	return removed && authorized_save(&file) < 0 ?
	    NULL :
	    value_text(t->arena, removed ? "Key removed" : "Key not present");
}

const struct function_def ssh_auth_functions[] = {
	DEFINE("ssh.auth_keys", "The keys that can log in as a user.", list_spec, struct auth_args,
	    call_auth_keys),
	DEFINE("ssh.check_key", "What authorizing a key would take.", key_spec, struct auth_args,
	    call_check),
	DEFINE("ssh.check_key_file", "What authorizing a file's keys would take.", source_file_spec,
	    struct auth_args, call_check),
	DEFINE("ssh.rm_auth_key", "Remove an authorized key.", remove_spec, struct auth_args,
	    call_remove),
	DEFINE("ssh.rm_auth_key_from_file", "Remove the authorized keys that a file lists.",
	    source_file_spec, struct auth_args, call_remove),
	DEFINE("ssh.set_auth_key", "Authorize a key.", key_spec, struct auth_args, call_set),
	DEFINE("ssh.set_auth_key_from_file", "Authorize the keys that a file lists.",
	    source_file_spec, struct auth_args, call_set),
	{ .run = NULL },
};
