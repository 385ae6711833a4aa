/* gpg.present and gpg.absent. */

#include "base/err.h"
#include "base/fs.h"
#include "base/words.h"
#include "data/container.h"
#include "states/gpg/family.h"
#include "states/gpg/keyring.h"
#include "states/lib/remove.h"
#include "states/lib/resource.h"
#include "states/lib/source.h"

struct key_args {
	struct value *name;
	struct value *keys;
	struct keyring_args where;
	const char *keyserver;
	const char *trust;
	struct value *source;
	bool skip_keyserver;
	const char *text;
	bool keyring_absent_if_empty;
	struct value *others;
};

#define NAME_ROW(role) \
	ARG(struct key_args, name, ARG_ANY, "a key's long ID or fingerprint", .required = true, \
	    .roles = (role))
#define KEYS_ROW ARG(struct key_args, keys, ARG_LIST, "several, in place of the name")
#define OTHERS_ROW ARG(struct key_args, others, ARG_KEYWORDS, "ignored")

static const struct arg_spec present_spec[] = {
	NAME_ROW(ROLE_NEEDS_NETWORK),
	KEYS_ROW,
	USER_ROW(struct key_args),
	ARG(struct key_args, keyserver, ARG_TEXT, "where to get them, if not from GnuPG's own"),
	HOME_ROW(struct key_args),
	ARG(struct key_args, trust, ARG_TEXT, "how far their owners are trusted, such as fully"),
	KEYRING_ROW(struct key_args),
	ARG(struct key_args, source, ARG_LIST, "files to look in if the keyserver fails",
	    .roles = ROLE_SOURCE),
	ARG(struct key_args, skip_keyserver, ARG_BOOL, "look only in those files",
	    .roles = ROLE_STAYS_OFFLINE),
	ARG(struct key_args, text, ARG_TEXT, "the keys themselves", .roles = ROLE_STAYS_OFFLINE),
	OTHERS_ROW,
	{ 0 },
};

static const struct arg_spec absent_spec[] = {
	NAME_ROW(0),
	KEYS_ROW,
	USER_ROW(struct key_args),
	HOME_ROW(struct key_args),
	KEYRING_ROW(struct key_args),
	ARG(struct key_args, keyring_absent_if_empty, ARG_BOOL,
	    "remove that file if no key is left"),
	OTHERS_ROW,
	{ 0 },
};

struct job {
	const struct key_args *args;
	struct keyring keyring;
};

static int
read_key(const struct resource *r, struct value *found)
{
	const struct job *job = r->context;
	const struct value *key = keyring_find(&job->keyring, r->name, false);

	if (!value_given(key))
		return key != NULL ? 0 : -1;
	dict_set(found, "fingerprint", dict_get(key, "fingerprint"));
	dict_set(found, "trust", dict_get(key, "ownerTrust"));
	dict_set_bool(found, "expired", value_truthy(dict_get(key, "expired")));
	return 1;
}

/* Returns 1 if the keyring has the key and it has not expired, 0 if not, or -1. */
static int
is_usable(const struct resource *r)
{
	struct value *found = dict_new(r->task->arena);
	int exists = read_key(r, found);

	if (exists > 0 && value_truthy(dict_get(found, "expired")))
		return err_set(r->task->err, "the key %s has expired", r->name) + 1;
	return exists;
}

/* Other keys in the text stay out. Returns as is_usable() does. */
static int
import_from(const struct resource *r, struct str text, const char *what)
{
	const struct job *job = r->context;

	if (keys_select(r->task, text, r->name, &text) < 0)
		return -1;
	if (text.len == 0)
		return err_set(r->task->err, "%s does not have the key %s", what, r->name) + 1;
	return keyring_run(&job->keyring, WORDS("--import"), text, false) != NULL ? is_usable(r) :
										    -1;
}

static int
fetch(const struct resource *r)
{
	const struct job *job = r->context;
	const struct key_args *a = job->args;
	struct source source;
	struct str text;
	int rc = 0;

	if (a->text != NULL)
		return import_from(r, str_of(a->text), "text") > 0 ? 0 : -1;
	if (!a->skip_keyserver && keyring_receive(&job->keyring, a->keyserver, r->name) == 0)
		rc = is_usable(r);
	for (size_t i = 0; rc == 0 && i < a->source->len; i++)
		if (source_find(r->state, a->source->items[i], &source) == 0 &&
		    source_read(r->state, &source, &text) == 0)
			rc = import_from(r, text, "source");
	return rc > 0 ? 0 : -1;
}

static int
update_key(const struct resource *r)
{
	const struct job *job = r->context;
	const char *trust = dict_text(r->changing, "trust");
	struct value *found = dict_new(r->task->arena);

	if (dict_get(r->changing, "expired") != NULL && fetch(r) < 0)
		return -1;
	if (trust == NULL)
		return 0;
	return read_key(r, found) > 0 ?
	    keyring_trust(&job->keyring, dict_text(found, "fingerprint"), trust) :
	    -1;
}

/* gpg refuses if it has the secret key too. */
static int
remove_key(const struct resource *r)
{
	const struct job *job = r->context;
	struct words words = words_new(r->task->arena);

	/* All keyrings of a home share its trust database, and another may hold this key too. */
	if (job->keyring.path != NULL)
		words_extend(
		    &words, WORDS("--trust-model", "always", "--trustdb-name", "/dev/null/none"));
	words_extend(&words, WORDS("--yes", "--delete-keys", dict_text(r->found, "fingerprint")));
	return keyring_run(&job->keyring, words.items, STR(""), false) != NULL ? 0 : -1;
}

static void
report_key(const struct resource *r)
{
	struct arena *ar = r->task->arena;
	struct value *change = dict_new(ar);
	struct value *new = container_clone(ar, r->found);

	dict_extend(new, r->changing);
	dict_set(change, "old", r->found->len > 0 ? r->found : value_none());
	dict_set(change, "new", r->wanted->len > 0 ? new : value_none());
	state_plan(r->state, r->name, change);
}

static const struct resource_type key_type = {
	.noun = "key",
	.properties =
	    (const struct property[]){ { .name = "expired" }, { .name = "trust" }, { 0 } },
	.read = read_key,
	.create = update_key,
	.update = update_key,
	.remove = remove_key,
	.report = report_key,
};

static int
each_key(struct state *st, struct job *job, const char *trust, int (*manage)(struct resource *))
{
	const struct key_args *a = job->args;
	const struct value *keys = a->keys->len > 0 ? a->keys : list_of(st->arena, a->name);

	for (size_t i = 0; i < keys->len; i++)
		if (key_id(st->task, keys->items[i]) == NULL)
			return -1;
	if (keyring_open(st->task, &a->where, &job->keyring) < 0)
		return resource_unreadable(st);
	for (size_t i = 0; i < keys->len; i++) {
		struct resource r =
		    resource_new(st, &key_type, key_id(st->task, keys->items[i]), job);

		dict_set_bool(r.wanted, "expired", false);
		dict_set_text(r.wanted, "trust", trust);
		if (manage(&r) < 0)
			return -1;
	}
	return 0;
}

static int
gpg_present(struct state *st, const void *args)
{
	const struct key_args *a = args;
	const char *trust = NULL;

	if (a->skip_keyserver && a->text == NULL && a->source->len == 0)
		return err_set(st->err, "skip_keyserver needs source or text");
	if (a->trust != NULL && (trust = trust_title(st->task, a->trust)) == NULL)
		return -1;
	return each_key(st, &(struct job){ .args = a }, trust, resource_present);
}

static int
gpg_absent(struct state *st, const void *args)
{
	struct job job = { .args = args };
	int rc = each_key(st, &job, NULL, resource_absent);
	const char *path = job.keyring.path;

	if (rc < 0 || !job.args->keyring_absent_if_empty || path == NULL || fs_is_missing(path))
		return rc;
	const struct value *left = keyring_list(&job.keyring, false);

	/* In a dry run, the keys that would go are still there. */
	if (left == NULL || left->len > (st->test ? st->changes->len : 0))
		return left != NULL ? 0 : -1;
	state_plan_text(st, "removed", path);
	if (!state_may_change(st, "remove the empty keyring %s", path))
		return 0;
	if (remove_path(st->task, path) < 0)
		return -1;
	return state_done(st, "Removed the empty keyring %s", path);
}

const struct state_def gpg_states[] = {
	DEFINE("gpg.absent", "Public keys that a keyring must not have.", absent_spec,
	    struct key_args, gpg_absent),
	DEFINE(
	    "gpg.present", "Public keys in a keyring.", present_spec, struct key_args, gpg_present),
	{ .run = NULL },
};
