/* sdb.get and vault.read_secret. A host may call neither, since it could name any secret. */

#include "base/str.h"
#include "data/args.h"
#include "data/container.h"
#include "sls/functions/functions.h"
#include "sls/host/function.h"
#include "sls/sdb/sdb.h"

struct get_args {
	struct value *uri;
	bool strict;
};

static const struct arg_spec get_spec[] = {
	ARG(struct get_args, uri, ARG_ANY, "sdb://PROFILE/KEY; anything else is returned as it is",
	    .required = true),
	ARG(struct get_args, strict, ARG_BOOL,
	    "fail for anything else, and for a key that env or yaml lacks"),
	{ 0 },
};

static struct value *
get_reference(struct sls_call *c, const void *args)
{
	const struct get_args *a = args;
	struct value *found;

	if (a->uri->kind != VALUE_STR || !str_starts(a->uri->str, SDB_SCHEME))
		return a->strict ? err_null(c->err, "a reference starts with " SDB_SCHEME) : a->uri;
	int exists = sdb_get(c->host->sdb, c->arena, a->uri->str.ptr, &found, c->err);

	if (exists > 0)
		return found;
	return sdb_needed(c->host->sdb, exists == 0 && !a->strict ? value_none() : NULL);
}

struct read_args {
	const char *path;
	const char *key;
	bool metadata;
	struct value *fallback;
};

static const struct arg_spec read_spec[] = {
	ARG(struct read_args, path, ARG_TEXT, "such as secret/app", .required = true),
	ARG(struct read_args, key, ARG_TEXT, "return only this field"),
	ARG(struct read_args, metadata, ARG_BOOL, "for KV 2: return a dict of data and metadata"),
	ARG_NAMED("default", struct read_args, fallback, ARG_ANY,
	    "if the secret or the field is missing; any other failure is still an error"),
	{ 0 },
};

static struct value *
read_secret(struct sls_call *c, const void *args)
{
	const struct read_args *a = args;
	struct value *secret;
	int exists = sdb_read_vault(c->host->sdb, c->arena, a->path, &secret, c->err);

	if (exists <= 0)
		return sdb_needed(c->host->sdb, exists == 0 ? a->fallback : NULL);
	struct value *data = dict_get(secret, "data");

	if (a->key == NULL)
		return a->metadata && dict_get(secret, "metadata") != NULL ? secret : data;
	if (dict_get(data, a->key) != NULL)
		return dict_get(data, a->key);
	err_format(c->err, "the secret %s has no field '%s'", a->path, a->key);
	return sdb_needed(c->host->sdb, a->fallback);
}

const struct sls_function sls_secret_functions[] = {
	DEFINE("sdb.get", "A value from a database of the master's.", get_spec, struct get_args,
	    get_reference, ACCESS_MASTER),
	DEFINE("vault.read_secret", "A secret from Vault or OpenBao.", read_spec, struct read_args,
	    read_secret, ACCESS_MASTER),
	{ .run = NULL },
};
