#include <stdlib.h>
#include <string.h>
#include <time.h>

#include "base/buf.h"
#include "base/err.h"
#include "base/fs.h"
#include "base/macros.h"
#include "base/path.h"
#include "base/str.h"
#include "base/words.h"
#include "data/container.h"
#include "data/show.h"
#include "states/gpg/keyring.h"
#include "states/lib/openpgp.h"
#include "states/lib/paths.h"
#include "states/lib/perms.h"
#include "thin/accounts.h"
#include "thin/tool.h"

#define LONG_ID_DIGITS 16
#define HOME_MODE 0700

/* Those of a line of --with-colons, as GnuPG's doc/DETAILS has them. */
enum column {
	COLUMN_TYPE,
	COLUMN_VALIDITY,
	COLUMN_LENGTH,
	COLUMN_ID = 4,
	COLUMN_CREATED,
	COLUMN_EXPIRES,
	COLUMN_OWNER_TRUST = 8,
	COLUMN_NAME,
	COLUMN_COUNT,
};

/* In the order of their numbers in --import-ownertrust, from 1. */
static const struct {
	const char *level;
	const char *letter;
	const char *title;
} trusts[] = {
	{ "expired", "e", "Expired" },
	{ "unknown", "q", "Unknown" },
	{ "not_trusted", "n", "Not Trusted" },
	{ "marginally", "m", "Marginally Trusted" },
	{ "fully", "f", "Fully Trusted" },
	{ "ultimately", "u", "Ultimately Trusted" },
};

static const char *const daemons[] = { "gpg-agent", "dirmngr", "keyboxd" };

int
keyring_open(struct task *t, const struct keyring_args *a, struct keyring *k)
{
	const char *user = a->user != NULL ? a->user : t->runas;
	const char *home =
	    a->gnupghome != NULL || user != NULL ? a->gnupghome : getenv("GNUPGHOME");
	struct user account;

	if (user != NULL && !accounts_user(t, user, &account))
		return err_unmet(t->err, "there is no user '%s'", user);
	if (home == NULL || *home != '/')
		home = user != NULL ? path_join(t->arena, account.home, ".gnupg") :
				      accounts_expand_home(t, "~/.gnupg");
	*k = (struct keyring){ .task = t, .user = user, .home = home };
	if (a->keyring != NULL && *a->keyring != '\0')
		k->path = path_join(t->arena, home, accounts_expand_home(t, a->keyring));
	if (paths_check_for_program(t, user, home) < 0 ||
	    (k->path != NULL && paths_check_for_program(t, user, k->path) < 0))
		return -1;
	k->sockets = tool_check(t,
	    (struct tool){ .argv = WORDS("gpgconf", "--homedir", home, "--list-dirs", "socketdir"),
		.user = user,
		.inspects = true });
	return k->sockets != NULL ? 0 : -1;
}

static bool
lacks(const struct keyring *k, const char *name)
{
	return fs_is_missing(path_join(k->task->arena, k->home, name));
}

static bool
is_running(const struct keyring *k, const char *daemon)
{
	return fs_exists(str_printf(k->task->arena, "%s/S.%s", k->sockets, daemon));
}

static int
make_home(const struct keyring *k)
{
	struct perms perms;

	if (!fs_is_missing(k->home))
		return 0;
	if (perms_lookup(k->task, k->user, NULL, HOME_MODE, &perms) < 0)
		return -1;
	perms_default_owner(k->task, &perms);
	return perms_make_dirs(k->task, &perms, k->home);
}

struct value *
keyring_run(const struct keyring *k, const char *const *words, struct str input, bool inspects)
{
	struct task *t = k->task;
	struct words argv = words_new(t->arena);
	struct tool tool = { .user = k->user, .input = input, .inspects = inspects };
	bool was_running[COUNT_OF(daemons)];
	struct proc_result result;
	struct proc_result ignored;

	if (!inspects && make_home(k) < 0)
		return NULL;
	words_extend(&argv, WORDS("gpg", "--batch", "--no-tty", "--homedir", k->home));
	if (k->path != NULL)
		words_extend(&argv, WORDS("--no-default-keyring", "--keyring", k->path));
	/* gpg would take a key that is new to this keyring for one that has no trust yet. */
	if (k->path != NULL && !inspects)
		words_extend(&argv,
		    WORDS(
			"--import-options=keep-ownertrust", "--keyserver-options=keep-ownertrust"));
	/* Otherwise gpg makes or updates the files that it misses. */
	if (inspects)
		words_extend(&argv, WORDS("--lock-never", "--no-auto-check-trustdb"));
	if (inspects && lacks(k, "trustdb.gpg"))
		words_extend(&argv, WORDS("--trust-model", "always"));
	if (fs_is_missing(k->home))
		words_add(&argv, "--no-options");
	words_extend(&argv, words);
	for (size_t i = 0; i < COUNT_OF(daemons); i++)
		was_running[i] = is_running(k, daemons[i]);
	tool.argv = argv.items;
	int rc = tool_run(t, tool, &result);

	for (size_t i = 0; rc == 0 && i < COUNT_OF(daemons); i++) {
		const char *const *stop =
		    WORDS("gpgconf", "--homedir", k->home, "--kill", daemons[i]);

		if (!was_running[i] && is_running(k, daemons[i]))
			rc = tool_run(t,
			    (struct tool){ .argv = stop, .user = k->user, .inspects = true },
			    &ignored);
	}
	if (rc == 0 && result.status != 0) {
		/* It may be a secret key or a decrypted text. */
		result.out = STR("");
		rc = tool_failed(t, argv.items, &result);
	}
	return rc == 0 ? value_bytes(t->arena, result.out) : NULL;
}

static const char *
title_of(struct str letter)
{
	for (size_t i = 0; i < COUNT_OF(trusts); i++)
		if (str_is(letter, trusts[i].letter))
			return trusts[i].title;
	return str_is(letter, "r") ? "Revoked" : "Unknown";
}

static int64_t
add_date(struct value *key, const char *name, struct str column)
{
	char text[32];
	struct tm parts;
	int64_t seconds;

	if (!str_to_int(column, 10, &seconds) ||
	    localtime_r(&(time_t){ (time_t)seconds }, &parts) == NULL ||
	    strftime(text, sizeof(text), "%Y-%m-%d", &parts) == 0)
		return 0;
	dict_set_text(key, name, text);
	return seconds;
}

static struct value *
new_key(struct arena *ar, const struct str *columns)
{
	struct value *key = dict_new(ar);
	int64_t expires = add_date(key, "expires", columns[COLUMN_EXPIRES]);

	if (expires > 0)
		dict_set_bool(key, "expired", time(NULL) >= expires);
	add_date(key, "created", columns[COLUMN_CREATED]);
	dict_set(key, "keyid", value_str(ar, columns[COLUMN_ID]));
	dict_set(key, "keyLength", value_str(ar, columns[COLUMN_LENGTH]));
	dict_set_text(key, "ownerTrust", title_of(columns[COLUMN_OWNER_TRUST]));
	dict_set_text(key, "trust", title_of(columns[COLUMN_VALIDITY]));
	dict_set(key, "uids", list_new(ar));
	return key;
}

static struct value *
parse_listing(struct arena *ar, const struct value *listing)
{
	struct value *keys = list_new(ar);
	struct value *key = NULL;
	struct str line;

	if (listing == NULL)
		return NULL;
	for (struct str rest = listing->str; str_next_line(&rest, &line);) {
		struct str columns[COLUMN_COUNT];

		for (size_t i = 0; i < COLUMN_COUNT; i++)
			if (!str_next_field(&line, ":", &columns[i]))
				columns[i] = STR("");
		if (str_is(columns[COLUMN_TYPE], "pub") || str_is(columns[COLUMN_TYPE], "sec"))
			list_add(keys, key = new_key(ar, columns));
		if (key == NULL)
			continue;
		if (str_is(columns[COLUMN_TYPE], "fpr") && dict_get(key, "fingerprint") == NULL)
			dict_set(key, "fingerprint", value_str(ar, columns[COLUMN_NAME]));
		if (str_is(columns[COLUMN_TYPE], "uid"))
			list_add_text(dict_get(key, "uids"),
			    str_replace(ar,
				str_of(str_replace(ar, columns[COLUMN_NAME], "\\x3a", ":")),
				"\\x5c", "\\"));
	}
	return keys;
}

struct value *
keyring_list(const struct keyring *k, bool secret)
{
	if (k->path != NULL ?
		fs_is_missing(k->path) :
		lacks(k, "pubring.kbx") && lacks(k, "pubring.gpg") && lacks(k, "public-keys.d"))
		return list_new(k->task->arena);
	return parse_listing(k->task->arena,
	    keyring_run(k,
		WORDS("--with-colons", "--with-fingerprint",
		    secret ? "--list-secret-keys" : "--list-keys"),
		STR(""), true));
}

struct value *
keyring_show(const struct keyring *k, struct str keys)
{
	return parse_listing(k->task->arena,
	    keyring_run(k, WORDS("--no-keyring", "--with-colons", "--show-keys"), keys, true));
}

struct value *
keyring_find(const struct keyring *k, const char *id, bool secret)
{
	const struct value *keys = keyring_list(k, secret);
	struct value *found = value_none();

	for (size_t i = 0; keys != NULL && i < keys->len; i++) {
		if (!value_is_text(dict_get(keys->items[i], "keyid"), id) &&
		    !value_is_text(dict_get(keys->items[i], "fingerprint"), id))
			continue;
		if (value_given(found))
			return err_null(
			    k->task->err, "several keys have the ID %s; give a fingerprint", id);
		found = keys->items[i];
	}
	return keys != NULL ? found : NULL;
}

const char *
key_id(struct task *t, const struct value *given)
{
	char *id = str_replace(t->arena, value_show(t->arena, given), " ", "");

	for (char *c = id; *c != '\0'; c++)
		if (*c >= 'a' && *c <= 'z')
			*c = (char)(*c - 'a' + 'A');
	struct str digits = str_of(id);

	str_skip(&digits, "0X");
	if (digits.len < LONG_ID_DIGITS || !str_only(digits, "0123456789ABCDEF"))
		return err_null(t->err, "%s is neither a fingerprint nor a key's ID of 16 digits",
		    value_repr(t->arena, given));
	return digits.ptr;
}

int
keys_select(struct task *t, struct str text, const char *id, struct str *selected)
{
	struct buf out = buf_new(t->arena);
	struct openpgp_key key;

	if (openpgp_dearmor(t->arena, text, &text, t->err) < 0)
		return -1;
	while (openpgp_next_key(t->arena, &text, &key))
		if (key.fingerprints->len > 0 && str_ends(key.fingerprints->items[0]->str, id))
			buf_add(&out, key.packets);
	*selected = buf_str(&out);
	return 0;
}

int
keyring_receive(const struct keyring *k, const char *keyserver, const char *id)
{
	const char *const *words = WORDS("--keyserver", keyserver, "--recv-keys", id);

	return keyring_run(k, keyserver != NULL ? words : words + 2, STR(""), false) != NULL ? 0 :
											       -1;
}

const char *
trust_title(struct task *t, const char *level)
{
	for (size_t i = 0; i < COUNT_OF(trusts); i++)
		if (strcmp(level, trusts[i].level) == 0)
			return trusts[i].title;
	return err_null(t->err,
	    "the trust is '%s', not expired, unknown, not_trusted, marginally, fully or ultimately",
	    level);
}

int
keyring_trust(const struct keyring *k, const char *fingerprint, const char *title)
{
	size_t i = 0;

	while (strcmp(title, trusts[i].title) != 0)
		i++;
	struct str line = str_of(str_printf(k->task->arena, "%s:%zu:\n", fingerprint, i + 1));

	return keyring_run(k, WORDS("--import-ownertrust"), line, false) != NULL ? 0 : -1;
}
