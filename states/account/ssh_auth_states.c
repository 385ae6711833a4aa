/* The ssh_auth.* states. */

#include <string.h>

#include "base/str.h"
#include "data/args.h"
#include "data/container.h"
#include "data/show.h"
#include "data/value.h"
#include "states/account/authorized_keys.h"
#include "states/account/family.h"
#include "states/account/public_key.h"
#include "states/lib/source.h"
#include "thin/state.h"

struct auth_args {
	const char *name;
	struct value *ssh_keys;
	const char *user;
	const char *enc;
	const char *comment;
	struct value *source;
	struct value *options;
	const char *config;
	struct value *others;
};

static const struct arg_spec absent_spec[] = {
	ARG(struct auth_args, name, ARG_TEXT, "the key, or a whole line of the file",
	    .required = true),
	ARG(struct auth_args, user, ARG_TEXT, "whose keys they are", .required = true),
	ARG(struct auth_args, enc, ARG_TEXT, "the key's type", .fallback = "ssh-rsa"),
	ARG(struct auth_args, comment, ARG_TEXT, "its comment", .fallback = "''"),
	ARG(struct auth_args, source, ARG_ANY, "a file of keys, in place of the name",
	    .roles = ROLE_SOURCE),
	ARG(struct auth_args, options, ARG_LIST, "sshd's options for the key"),
	AUTHORIZED_CONFIG_ROW(struct auth_args),
	ARG_WITHOUT_EFFECT("fingerprint_hash_type", "keys are compared whole"),
	{ 0 },
};

static const struct arg_spec present_spec[] = {
	ARGS_FROM(struct auth_args, name, absent_spec),
	ARG(struct auth_args, others, ARG_KEYWORDS, "any other arguments"),
	{ 0 },
};

static const struct arg_spec manage_spec[] = {
	ARG(struct auth_args, ssh_keys, ARG_LIST, "all keys that the user has", .required = true),
	ARGS_FROM(struct auth_args, name, present_spec),
	{ 0 },
};

/* Reads a whole line or "BLOB [COMMENT]". The state's arguments give what it leaves out. */
static struct public_key
key_in(struct arena *ar, const struct auth_args *a, struct str text)
{
	struct public_key key = { "", a->enc, "", "" };
	struct str blob;

	if (!public_key_parse(ar, text, &key) && str_next_word(&text, &blob)) {
		key.blob = str_dup(ar, blob);
		key.comment = str_dup(ar, str_trim(text));
	}
	if (*key.prefix == '\0')
		key.prefix = value_join(ar, a->options, ",").ptr;
	if (*key.comment == '\0')
		key.comment = a->comment;
	return key;
}

static int
read_source(struct state *st, const struct auth_args *a, struct key_list *keys)
{
	struct source source;
	struct str text;
	struct str line;
	size_t line_count = 0;

	if (source_find(st, a->source, &source) < 0 || source_read(st, &source, &text) < 0 ||
	    key_list_parse_source(st->task, keys, text, source.url) < 0)
		return -1;
	for (struct str rest = str_trim(text); str_next_line(&rest, &line);)
		line_count++;
	for (struct public_key *key = keys->items; key < keys->items + keys->len; key++) {
		if (*key->prefix != '\0')
			continue;
		key->prefix = value_join(st->arena, a->options, ",").ptr;
		/* From a file of nothing but keys, Salt takes one word of each comment. */
		if (line_count == keys->len)
			key->comment = str_dup(
			    st->arena, (struct str){ key->comment, strcspn(key->comment, " ") });
	}
	return 0;
}

/* The keys that the source or the name gives, or for ssh_auth.manage the source and the list. */
static int
gather(struct state *st, const struct auth_args *a, struct key_list *keys)
{
	*keys = (struct key_list){ 0 };
	if (value_truthy(a->source) && read_source(st, a, keys) < 0)
		return -1;
	for (size_t i = 0; a->ssh_keys != NULL && i < a->ssh_keys->len; i++)
		key_list_add(st->arena, keys,
		    key_in(st->arena, a, value_show(st->arena, a->ssh_keys->items[i])));
	if (a->ssh_keys == NULL && keys->len == 0)
		key_list_add(st->arena, keys, key_in(st->arena, a, str_of(a->name)));
	return 0;
}

/* The name under which a change is reported: the key or, for a source, the state's name. */
static const char *
label(const struct auth_args *a, const struct public_key *key)
{
	return a->ssh_keys == NULL && value_truthy(a->source) ? a->name : key->blob;
}

static int
put_all(const struct auth_args *a, const struct key_list *keys, struct authorized_keys *file,
    struct value *changes)
{
	for (struct public_key *key = keys->items; key < keys->items + keys->len; key++) {
		int change = authorized_put(file, key);

		if (change < 0)
			return -1;
		if (change != KEY_UNCHANGED)
			dict_set_text(
			    changes, label(a, key), change == KEY_ADDED ? "New" : "Updated");
	}
	return 0;
}

static int
commit(struct state *st, struct authorized_keys *file, const struct value *changes)
{
	if (changes->len == 0)
		return state_ok(
		    st, "The authorized keys of %s are in the correct state", file->user);
	if (!state_may_change(st, "change the authorized keys of %s: %s", file->user,
		value_repr(st->arena, changes)))
		return 0;
	dict_extend(st->planned, changes);
	return authorized_save(file) < 0 ? -1 : state_done(st, "Updated %s", file->file.text.name);
}

static void
remove_others(struct state *st, const struct key_list *keys, struct authorized_keys *file,
    struct value *changes)
{
	struct key_list present = { 0 };

	key_list_parse(st->arena, &present, file->file.text.old);
	for (size_t i = 0; i < present.len; i++)
		if (dict_get(keys->blobs, present.items[i].blob) == NULL &&
		    authorized_remove(file, present.items[i].blob))
			dict_set_text(changes, present.items[i].blob, "Key removed");
}

/* Serves ssh_auth.manage too, which alone has `ssh_keys`. */
static int
ssh_auth_present(struct state *st, const void *args)
{
	const struct auth_args *a = args;
	struct value *changes = dict_new(st->arena);
	struct authorized_keys file;
	struct key_list keys;

	if (gather(st, a, &keys) < 0 || authorized_open(st->task, a->user, a->config, &file) < 0)
		return -1;
	if (a->ssh_keys != NULL)
		remove_others(st, &keys, &file, changes);
	else
		authorized_focus(&file, &keys);
	return put_all(a, &keys, &file, changes) < 0 ? -1 : commit(st, &file, changes);
}

static int
ssh_auth_absent(struct state *st, const void *args)
{
	const struct auth_args *a = args;
	struct value *changes = dict_new(st->arena);
	struct authorized_keys file;
	struct key_list keys;

	if (gather(st, a, &keys) < 0 || authorized_open(st->task, a->user, a->config, &file) < 0)
		return -1;
	authorized_focus(&file, &keys);
	for (size_t i = 0; i < keys.len; i++)
		if (authorized_remove(&file, keys.items[i].blob))
			dict_set_text(changes, label(a, &keys.items[i]), "Removed");
	return commit(st, &file, changes);
}

const struct state_def ssh_auth_states[] = {
	DEFINE("ssh_auth.absent", "A key that cannot log in as a user.", absent_spec,
	    struct auth_args, ssh_auth_absent),
	DEFINE("ssh_auth.manage", "These keys, and no others, can log in as a user.", manage_spec,
	    struct auth_args, ssh_auth_present),
	DEFINE("ssh_auth.present", "A key that can log in as a user.", present_spec,
	    struct auth_args, ssh_auth_present),
	{ .run = NULL },
};
