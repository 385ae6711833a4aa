/* The driver vault: PATH?FIELD or PATH/FIELD is a field of a secret in Vault. */

#include <string.h>

#include "data/container.h"
#include "sls/sdb/driver.h"
#include "sls/stores/backend.h"
#include "sls/stores/vault.h"

static const struct value *
config_of(const struct sdb_query *q)
{
	const struct value *settings = sdb_settings(q->sdb, q->arena, "vault", q->err);
	struct value *config = dict_new(q->arena);

	if (settings == NULL)
		return NULL;
	/* A profile with a server of its own must not send it the other's token. */
	if (dict_get(q->profile, "url") == NULL && dict_get(q->profile, "server") == NULL &&
	    value_is(dict_get(settings, "vault"), VALUE_DICT))
		dict_extend(config, dict_get(settings, "vault"));
	dict_extend(config, q->profile);
	return config;
}

int
sdb_from_vault(const struct sdb_query *q, struct value **found)
{
	const char *mark = strchr(q->key, '?') != NULL ? strchr(q->key, '?') : strrchr(q->key, '/');
	struct vault_secret secret;

	if (mark == NULL)
		return err_set(q->err, "the key must be PATH/FIELD or PATH?FIELD");
	const char *path = str_dup(q->arena, (struct str){ q->key, (size_t)(mark - q->key) });
	const struct value *config = config_of(q);
	int exists = config != NULL ? vault_read(q->arena, config, path, &secret, q->err) : -1;

	if (exists > 0)
		*found = dict_get(secret.data, mark + 1);
	/* As in Salt, the key may be the path of a whole secret. */
	else if (exists == 0 && *mark == '/' &&
	    vault_read(q->arena, config, q->key, &secret, q->err) > 0)
		*found = secret.data;
	else
		return -1;
	if (*found == NULL)
		return err_set(q->err, "the secret %s has no field '%s'", path, mark + 1);
	if (!value_truthy(dict_get(q->profile, "public")))
		backend_note(q->arena, *found);
	return 1;
}
