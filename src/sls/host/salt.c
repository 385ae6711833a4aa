#include <string.h>

#include "base/arena.h"
#include "base/err.h"
#include "base/str.h"
#include "data/container.h"
#include "data/value.h"
#include "python/claims.h"
#include "sls/files/grant.h"
#include "sls/host/function.h"
#include "sls/host/host.h"
#include "sls/host/salt.h"
#include "sls/python/provided.h"
#include "sls/python/salt_thin.h"
#include "sls/python/tree.h"
#include "sls/signatures/signatures.h"

const struct salt_thin *
sls_salt(struct sls_host *h)
{
	struct python_tree *tree = h->python;
	struct err e;

	if (tree->salt != NULL)
		return tree->salt;
	tree->salt = ARENA_NEW(tree->arena, struct salt_thin);
	if (salt_thin_open(tree->arena, tree->opts, tree->salt, &e) < 0)
		set_add(h->setting_errors, value_text(h->notes, e.text));
	return tree->salt;
}

static bool
is_salts_alone(struct sls_host *h, const char *kind, const char *name)
{
	bool is_native = strcmp(kind, "states") == 0 ?
	    signature_of_state(name) != NULL :
	    signature_of_function(name) != NULL || sls_function_find(name) != NULL;

	return !is_native && python_claim(h->python->summary, kind, name) == CLAIM_NONE &&
	    salt_thin_has(sls_salt(h), kind, name);
}

bool
sls_salt_claim(struct sls_host *h, const char *kind, const char *name)
{
	if (!is_salts_alone(h, kind, name))
		return false;
	python_tree_add_claim(h->python, kind, name);
	set_add(dict_ensure(h->python->from_salt, kind, VALUE_SET), value_text(h->notes, name));
	return true;
}

bool
sls_salt_has_claimed(const struct sls_host *h, const char *kind, const char *name)
{
	return dict_get(dict_get(h->python->from_salt, kind), name) != NULL;
}

static bool
reaches_salt(struct sls_host *h, const struct value *reach)
{
	const struct value *imports = dict_get(reach, "imports");
	const struct value *libraries = dict_get(reach, "libraries");
	const struct value *functions = dict_get(reach, "functions");

	for (size_t i = 0; i < libraries->len; i++)
		if (salt_thin_has(sls_salt(h), "libraries", libraries->items[i]->str.ptr))
			return true;
	for (size_t i = 0; i < imports->len; i++)
		if (!python_is_provided(h->notes, imports->items[i]->str))
			return true;
	for (size_t i = 0; i < functions->len; i++) {
		const char *name = functions->items[i]->str.ptr;

		if (is_salts_alone(h, "modules", name) || is_salts_alone(h, "states", name))
			return true;
	}
	return false;
}

bool
sls_salt_is_needed(struct sls_host *h)
{
	const struct value *reached = h->python->reached;
	bool is_named = h->python->from_salt->len > 0;

	for (size_t i = 0; !is_named && i < reached->len; i++)
		is_named = reaches_salt(h, reached->items[i]);
	return is_named && sls_salt(h)->path != NULL;
}

struct value *
sls_salt_grant(
    struct sls_host *h, struct arena *ar, const char *kind, const char *name, struct err *e)
{
	const struct salt_thin *thin = sls_salt(h);

	if (sls_check_settings(h, e) < 0)
		return NULL;
	if (thin->path == NULL ||
	    (kind != NULL && name != NULL && !salt_thin_has(thin, kind, name)))
		return value_none();
	return grant_file(h->grants, ar, thin->path, e);
}
