#include <string.h>

#include "base/macros.h"
#include "base/str.h"
#include "data/container.h"
#include "data/mask.h"
#include "data/yaml.h"
#include "sls/sdb/driver.h"
#include "sls/sdb/sdb.h"
#include "sls/stores/backend.h"
#include "sls/stores/vault.h"

#define DEPTH_MAX 8

static const struct driver {
	const char *name;
	int (*get)(const struct sdb_query *, struct value **);
	bool is_store; /* its values are secrets, unless the profile is public */
} drivers[] = {
	{ "command", sdb_from_command, true },
	{ "env", sdb_from_env, false },
	{ "pass", sdb_from_pass, true },
	{ "vault", sdb_from_vault, true },
	{ "yaml", sdb_from_yaml, false },
};

static const struct driver *
driver_of(const struct value *profile)
{
	for (size_t i = 0; i < COUNT_OF(drivers); i++)
		if (value_is_text(dict_get(profile, "driver"), drivers[i].name))
			return &drivers[i];
	return NULL;
}

static bool
is_reference(const struct value *v)
{
	return v->kind == VALUE_STR &&
	    (str_starts(v->str, SDB_SCHEME) || str_is(v->str, YAML_VAULT_VALUE));
}

static void
note_plain(const struct sdb *sdb, struct arena *ar, const char *name, struct value *v)
{
	struct value *found = dict_new(ar);

	dict_set(found, name, v);
	if (sdb->note_plain != NULL)
		sdb->note_plain(sdb->settings, found);
}

/* `q->key` is the whole reference. */
static int
ask_driver(const struct sdb_query *q, struct value **found)
{
	struct str name;
	struct str key;

	if (!str_cut(str_from(str_of(q->key), strlen(SDB_SCHEME)), "/", &name, &key) ||
	    key.len == 0)
		return err_set(q->err, "a reference has the form " SDB_SCHEME "PROFILE/KEY");
	const char *profile_name = str_dup(q->arena, name);
	struct value *profile = dict_get(q->sdb->settings, profile_name);
	const struct driver *driver = driver_of(profile);

	if (dict_text(profile, "driver") == NULL)
		return err_set(
		    q->err, "the settings have no profile '%s' with a driver", profile_name);
	if (driver == NULL)
		return err_set(
		    q->err, "thinctl does not have the driver '%s'", dict_text(profile, "driver"));
	if ((profile = sdb_resolve(q->sdb, q->arena, profile_name, profile, q->err)) == NULL)
		return -1;
	struct sdb_query own = { q->arena, q->err, q->sdb, container_clone(q->arena, profile),
		key.ptr };

	dict_take(own.profile, "driver");
	return driver->get(&own, found);
}

static int
ask_vault(const struct sdb_query *q, struct value **found)
{
	const struct value *settings = sdb_settings(q->sdb, q->arena, "vault", q->err);
	struct vault_secret secret;

	if (settings == NULL)
		return -1;
	int exists = vault_read(q->arena, dict_get(settings, "vault"), q->key, &secret, q->err);

	if (exists <= 0)
		return exists;
	backend_note(q->arena, secret.data);
	*found = dict_new(q->arena);
	dict_set(*found, "data", secret.data);
	if (secret.metadata != NULL)
		dict_set(*found, "metadata", secret.metadata);
	return 1;
}

/* A recorded answer is a list of the value, or an empty list if there was none. */
static int
replay(const struct sdb_query *q, struct value **found)
{
	const struct value *answer = dict_get(q->sdb->recorded, q->key);

	if (!value_is(answer, VALUE_LIST))
		return err_set(
		    q->err, "a bundle holds only what its templates read while it was built");
	if (answer->len > 0)
		*found = value_copy(q->arena, answer->items[0]);
	else
		err_format(q->err, "%s was missing when the bundle was built", q->key);
	return answer->len > 0;
}

static int
ask(const struct sdb_query *q, int (*source)(const struct sdb_query *, struct value **),
    struct value **found)
{
	struct sdb *sdb = q->sdb;
	size_t secrets_before = backend_note_count();

	if (sdb->recorded != NULL)
		return replay(q, found);
	if (sdb->depth >= DEPTH_MAX)
		return err_set(q->err, "the profiles refer to each other in a circle");
	sdb->depth++;
	int exists = source(q, found);

	sdb->depth--;
	/* What a profile has needed, such as a token, stays on the master. */
	if (sdb->recording != NULL && sdb->depth == 0 && exists >= 0) {
		struct value *answer = list_new(sdb->recording_arena);

		if (exists)
			list_add(answer, value_copy(sdb->recording_arena, *found));
		dict_set(sdb->recording, q->key, answer);
		sdb->recorded_secret |= backend_note_count() > secrets_before;
	}
	return exists;
}

int
sdb_get(struct sdb *sdb, struct arena *ar, const char *uri, struct value **found, struct err *e)
{
	int exists = ask(&(struct sdb_query){ ar, e, sdb, NULL, uri }, ask_driver, found);

	if (exists > 0)
		note_plain(sdb, ar, strrchr(uri, '/') + 1, *found);
	else
		err_prepend(e, "%s", uri);
	return exists;
}

int
sdb_read_vault(
    struct sdb *sdb, struct arena *ar, const char *path, struct value **found, struct err *e)
{
	return ask(&(struct sdb_query){ ar, e, sdb, NULL, path }, ask_vault, found);
}

static struct value *
follow(struct sdb *sdb, struct arena *ar, const char *name, const struct value *reference,
    struct err *e)
{
	struct value *found;

	if (str_is(reference->str, YAML_VAULT_VALUE)) {
		err_format(e, "%s is in an Ansible vault, which thinctl cannot open", name);
	} else if (sdb_get(sdb, ar, reference->str.ptr, &found, e) > 0) {
		note_plain(sdb, ar, name, found);
		return found;
	} else {
		err_prepend(e, "%s", name);
	}
	sdb->has_failed = true;
	if (reference->origin != NULL)
		err_prepend(e, "%s:%zu", reference->origin->file, reference->origin->line);
	return NULL;
}

struct value *
sdb_resolve(
    struct sdb *sdb, struct arena *ar, const char *name, struct value *setting, struct err *e)
{
	struct value *resolved = setting;

	if (is_reference(setting))
		return follow(sdb, ar, name, setting, e);
	if (!value_is_container(setting) || setting->kind == VALUE_SET || !value_descend(setting))
		return setting;
	for (size_t i = 0; i < setting->len; i++) {
		bool named = setting->kind == VALUE_DICT && setting->keys[i]->kind == VALUE_STR;
		struct value *item = sdb_resolve(
		    sdb, ar, named ? setting->keys[i]->str.ptr : name, setting->items[i], e);

		if (item == NULL) {
			resolved = NULL;
			break;
		}
		if (item == setting->items[i])
			continue;
		if (resolved == setting)
			resolved = container_clone(ar, setting);
		container_replace(resolved, i, item);
	}
	value_ascend();
	return resolved;
}

struct value *
sdb_settings(struct sdb *sdb, struct arena *ar, const char *names, struct err *e)
{
	struct value *settings = dict_new(ar);
	struct str word;

	for (struct str rest = str_of(names); str_next_word(&rest, &word);) {
		const char *name = str_dup(ar, word);

		if (value_given(dict_get(sdb->settings, name)))
			dict_set(settings, name, dict_get(sdb->settings, name));
	}
	return sdb_resolve(sdb, ar, "a setting", settings, e);
}

struct value *
sdb_needed(struct sdb *sdb, struct value *v)
{
	sdb->has_failed |= v == NULL;
	return v;
}

struct value *
sdb_decrypt(struct sdb *sdb, struct arena *ar, const struct decrypter *decrypter,
    struct value *data, struct err *e)
{
	const struct value *settings = sdb_settings(sdb, ar, decrypter->settings, e);

	return sdb_needed(
	    sdb, settings != NULL ? decrypt_within(ar, decrypter, settings, data, e) : NULL);
}

struct value *
sdb_decrypt_sops(struct sdb *sdb, struct arena *ar, const struct sops_file *file, struct err *e)
{
	const struct value *settings = sdb_settings(sdb, ar, SOPS_SETTINGS, e);

	return sdb_needed(sdb, settings != NULL ? sops_decrypt(ar, file, settings, e) : NULL);
}

static void
add_references(struct value *references, struct value *v)
{
	if (is_reference(v))
		list_add(references, v);
	if (!value_is_container(v) || !value_descend(v))
		return;
	for (size_t i = 0; i < v->len; i++)
		add_references(references, v->items[i]);
	value_ascend();
}

struct value *
sdb_references(struct arena *ar, struct value *v)
{
	struct value *references = list_new(ar);

	add_references(references, v);
	return references;
}

static bool
is_secret(struct sdb *sdb, struct arena *ar, const char *name, const struct value *reference)
{
	const char *rest = reference->str.ptr + strlen(SDB_SCHEME);
	const struct value *profile =
	    dict_get(sdb->settings, str_dup(ar, (struct str){ rest, strcspn(rest, "/") }));
	const struct driver *driver = driver_of(profile);
	size_t secrets_before = backend_note_count();
	struct value *found;
	struct err ignored;

	if (driver != NULL && driver->is_store)
		return !value_truthy(dict_get(profile, "public"));
	if (sdb_get(sdb, ar, reference->str.ptr, &found, &ignored) <= 0)
		return true;
	note_plain(sdb, ar, name, found);
	return backend_note_count() > secrets_before || value_holds_secret(ar, found);
}

bool
sdb_refers_to_secret(struct sdb *sdb, struct arena *ar, const char *name, struct value *setting)
{
	const struct value *references = sdb_references(ar, setting);

	for (size_t i = 0; i < references->len; i++)
		if (!str_starts(references->items[i]->str, SDB_SCHEME) ||
		    is_secret(sdb, ar, name, references->items[i]))
			return true;
	return false;
}

void
sdb_remove_private(struct value *settings)
{
	dict_take(settings, "ext_pillar");
	if (dict_get(dict_get(settings, "vault"), "auth") != NULL)
		dict_take(settings, "vault");
	for (size_t i = settings->len; i-- > 0;)
		if (driver_of(settings->items[i]) != NULL)
			container_remove_at(settings, i);
}

void
sdb_note_origins(const struct value *key, struct value *setting)
{
	if (is_reference(setting) && setting->origin == NULL)
		setting->origin = key->origin;
	if (!value_is_container(setting) || !value_descend(setting))
		return;
	for (size_t i = 0; i < setting->len; i++)
		sdb_note_origins(
		    setting->kind == VALUE_DICT ? setting->keys[i] : key, setting->items[i]);
	value_ascend();
}
