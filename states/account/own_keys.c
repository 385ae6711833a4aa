/* The key pairs of this host and of its users. */

#include "base/fs.h"
#include "base/path.h"
#include "base/str.h"
#include "data/args.h"
#include "data/container.h"
#include "data/show.h"
#include "data/value.h"
#include "states/account/family.h"
#include "states/account/key_file.h"
#include "states/account/lookup.h"
#include "thin/accounts.h"
#include "thin/agent.h"
#include "thin/function.h"

#define USUAL_KEYS "id_rsa id_dsa id_ecdsa id_ed25519"

struct host_keys_args {
	const char *keydir;
	bool private;
	bool certs;
};

static const struct arg_spec host_keys_spec[] = {
	ARG(struct host_keys_args, keydir, ARG_PATH, "where they are", .fallback = "/etc/ssh"),
	ARG(struct host_keys_args, private, ARG_BOOL, "with the private keys", .fallback = "True"),
	ARG(struct host_keys_args, certs, ARG_BOOL, "with the certificates", .fallback = "True"),
	{ 0 },
};

struct user_keys_args {
	struct value *user;
	struct value *pubfile;
	struct value *prvfile;
};

static const struct arg_spec user_keys_spec[] = {
	ARG(struct user_keys_args, user, ARG_ANY, "a user or a list; by default all"),
	ARG(struct user_keys_args, pubfile, ARG_ANY, "the public key's file, or False for none"),
	ARG(struct user_keys_args, prvfile, ARG_ANY, "the private key's file, or False for none"),
	{ 0 },
};

static struct value *
ssh_host_keys(struct task *t, const void *args)
{
	const struct host_keys_args *a = args;
	struct value *keys = dict_new(t->arena);
	char **names = fs_list(t->arena, a->keydir, t->err);
	struct str type;
	struct str suffix;

	if (names == NULL)
		return NULL;
	for (; *names != NULL; names++) {
		struct str name = str_of(*names);

		if (!str_skip(&name, "ssh_host_") || !str_cut(name, "_key", &type, &suffix))
			continue;
		if (!str_is(suffix, ".pub") && !(a->private && suffix.len == 0) &&
		    !(a->certs && str_is(suffix, "-cert.pub")))
			continue;
		const char *text =
		    fs_read_optional(t->arena, path_join(t->arena, a->keydir, *names));
		dict_set_text(keys,
		    str_printf(t->arena, "%.*s%.*s", STR_ARG(type), STR_ARG(suffix)),
		    text != NULL ? text : "");
	}
	return keys;
}

static void
add_file_names(struct arena *ar, struct value *names, const struct value *given, const char *suffix)
{
	struct str usual =
	    value_is(given, VALUE_BOOL) && !given->boolean ? STR("") : STR(USUAL_KEYS);
	struct str name;

	if (value_is(given, VALUE_STR) && given->str.len > 0)
		list_add_text(names, given->str.ptr);
	else
		while (str_next_word(&usual, &name))
			list_add(names, value_printf(ar, "%.*s%s", STR_ARG(name), suffix));
}

/* Leaves out a key that cannot be read, or that lies behind an unsafe link. */
static void
add_user_keys(struct task *t, const struct user *user, const struct value *names, struct value *all)
{
	const char *dir = path_join(t->arena, user->home, ".ssh");
	struct key_file file;

	for (size_t i = 0; i < names->len; i++) {
		const char *name = names->items[i]->str.ptr;

		if (key_file_read(t, path_join(t->arena, dir, name), user, &file) == 0 &&
		    file.text.exists)
			dict_set(dict_ensure(all, user->name, VALUE_DICT),
			    *name == '/' ? path_basename(name) : name,
			    value_str(t->arena, str_trim(file.text.old)));
	}
}

static struct value *
ssh_user_keys(struct task *t, const void *args)
{
	const struct user_keys_args *a = args;
	const struct value *users =
	    value_truthy(a->user) ? list_of(t->arena, a->user) : lookup_names(t, NULL, "passwd");
	struct value *names = list_new(t->arena);
	struct value *all = dict_new(t->arena);
	struct user user;

	if (users == NULL)
		return NULL;
	add_file_names(t->arena, names, a->pubfile, ".pub");
	add_file_names(t->arena, names, a->prvfile, "");
	for (size_t i = 0; i < users->len; i++)
		if (accounts_user(t, value_show_text(t->arena, users->items[i]), &user))
			add_user_keys(t, &user, names, all);
	return all;
}

const struct function_def own_keys_functions[] = {
	DEFINE("ssh.host_keys", "This host's keys.", host_keys_spec, struct host_keys_args,
	    ssh_host_keys),
	DEFINE("ssh.user_keys", "Users' own keys.", user_keys_spec, struct user_keys_args,
	    ssh_user_keys),
	{ .run = NULL },
};
