#include <string.h>

#include "base/arena.h"
#include "base/err.h"
#include "base/str.h"
#include "data/container.h"
#include "data/value.h"
#include "python/claims.h"
#include "sls/host/facts.h"
#include "sls/host/function.h"
#include "sls/host/host.h"
#include "sls/host/python.h"
#include "sls/host/salt.h"
#include "sls/host/settings.h"
#include "sls/python/reach.h"
#include "sls/python/tree.h"
#include "sls/sdb/sdb.h"
#include "sls/signatures/signatures.h"

/* Python can read these in a detached job, whatever its text names. */
#define COMMON_SETTINGS "cachedir conf_file config_dir hash_type pillarenv saltenv"

struct python_tree *
sls_python(struct sls_host *h, const char *env)
{
	struct err e;

	if (python_tree_add(h->python, sls_option(h, "saltenv", "base"), &e) < 0 ||
	    (env != NULL && python_tree_add(h->python, env, &e) < 0))
		set_add(h->setting_errors, value_text(h->notes, e.text));
	return h->python;
}

enum python_claim
sls_python_claim(struct sls_host *h, const char *env, const char *kind, const char *name)
{
	enum python_claim claim = python_claim(sls_python(h, env)->summary, kind, name);

	return claim == CLAIM_NONE && sls_salt_claim(h, kind, name) ? CLAIM_FUNCTION : claim;
}

enum python_claim
sls_python_claim_function(const struct sls_call *c, const char *name)
{
	bool is_trees = c->caller == CALLER_COMMAND || c->caller == CALLER_TEMPLATE;

	return sls_python_claim(c->host, is_trees ? c->saltenv : NULL, "modules", name);
}

static enum python_place
place_of(const struct sls_host *h, const struct sls_endpoint *endpoint)
{
	return endpoint == &h->master_agent ? PYTHON_ON_MASTER : PYTHON_ON_HOST;
}

void
sls_python_announce(struct sls_host *h, const struct sls_endpoint *endpoint, struct value *request)
{
	struct python_tree *tree = h->python;
	enum python_place place = place_of(h, endpoint);

	if (!tree->is_wanted[place] || tree->is_told[place])
		return;
	dict_set(request, "python", python_tree_describe(tree, place));
	tree->is_told[place] = true;
}

struct value *
sls_python_request(struct sls_host *h, const struct sls_endpoint *endpoint, struct arena *ar,
    const char *what, struct value *keywords, struct err *e)
{
	struct value *request = dict_new(ar);

	sls_python(h, NULL)->is_wanted[place_of(h, endpoint)] = true;
	dict_set_text(request, "python_request", what);
	dict_set(request, "kwargs", keywords);
	return sls_host_call(h, endpoint, ar, request, NULL, e);
}

int
sls_python_provides(struct sls_call *c, const char *name, bool is_native)
{
	struct sls_host *h = c->host;
	enum python_claim claim = sls_python_claim_function(c, name);
	struct value *keywords = dict_new(c->arena);

	if (claim == CLAIM_NONE && (is_native || !python_may_have(h->python->summary, "modules")))
		return 0;
	dict_set_text(keywords, "kind", "modules");
	dict_set_text(keywords, "name", name);
	dict_set_bool(keywords, "anywhere", !is_native);
	const struct value *found =
	    sls_python_request(h, c->caller == CALLER_PILLAR ? &h->master_agent : &h->agent,
		c->arena, "loader.provides", keywords, c->err);

	/* A host needs no Python to tell that it lacks a name which no file claims. */
	if (found == NULL && (claim != CLAIM_NONE || h->render.attempting))
		return err_wrap(c->err, "%s needs Python", name);
	return value_is(found, VALUE_LIST);
}

static int
add_setting(struct sls_host *h, struct value *settings, const char *name, struct err *e)
{
	struct value *setting = dict_get(h->opts, name);

	if (setting == NULL)
		return 0;
	if ((setting = sdb_resolve(h->sdb, h->notes, name, setting, e)) == NULL)
		return -1;
	dict_set(settings, name, setting);
	return 0;
}

struct value *
sls_python_fact(
    struct sls_host *h, struct arena *ar, const char *name, const char *key, struct err *e)
{
	struct value *settings = dict_new(ar);

	if (strcmp(name, "grains") == 0)
		return sls_grains(h, key, e);
	if (strcmp(name, "pillar") == 0)
		return sls_pillar(h, e);
	if (key == NULL)
		return sls_settings_granted(h, ar, e);
	if (sls_settings_check_grant(h, ar, key, e) < 0 || add_setting(h, settings, key, e) < 0)
		return NULL;
	return settings;
}

const char *
sls_python_need(struct sls_host *h, const char *kind, const char *name)
{
	const struct value *reach = python_reach(h->python, kind, name);
	const struct value *functions = dict_get(reach, "functions");

	if (value_truthy(dict_get(reach, "renders")))
		return str_printf(h->notes, "a template in the Python of %s", name);
	for (size_t i = 0; i < functions->len; i++) {
		const char *called = functions->items[i]->str.ptr;
		const struct signature *signature = signature_of_function(called);

		if (signature != NULL ? signature->needs_master :
					sls_function_find(called) != NULL &&
			    !str_among(called, PYTHON_DETACHED_FUNCTIONS))
			return str_printf(h->notes,
			    "the function %s, which the Python of %s names,", called, name);
	}
	return NULL;
}

static bool
is_named(const struct python_tree *tree, const struct value *word)
{
	for (size_t i = 0; i < tree->reached->len; i++)
		if (dict_find(dict_get(tree->reached->items[i], "words"), word) != NULL)
			return true;
	return false;
}

int
sls_python_take_along(struct sls_host *h, struct value *files, struct err *e)
{
	if (!h->python->is_used)
		return 0;
	const struct value *description = python_tree_describe(h->python, PYTHON_ON_HOST);
	struct value *facts = dict_ensure(files, "python|facts", VALUE_DICT);
	struct value *settings = dict_ensure(facts, "opts", VALUE_DICT);
	struct value *grains = sls_grains(h, NULL, e);
	struct value *pillar = grains != NULL ? sls_pillar(h, e) : NULL;
	bool needs_salt = sls_salt_is_needed(h);
	struct value *salt = needs_salt ? sls_salt_grant(h, h->notes, NULL, NULL, e) : value_none();

	if (pillar == NULL || salt == NULL)
		return -1;
	dict_set(files, "python|salt", salt);
	dict_set(files, "python|runtime", dict_get(description, "runtime"));
	dict_set(files, "python|tree", dict_get(description, "tree"));
	dict_set(facts, "grains", grains);
	dict_set(facts, "pillar", pillar);
	for (size_t i = 0; i < h->opts->len; i++) {
		const struct value *key = h->opts->keys[i];
		struct err withheld;

		if (key->kind == VALUE_STR &&
		    (needs_salt || str_among(key->str.ptr, COMMON_SETTINGS) ||
			is_named(h->python, key)) &&
		    sls_settings_check_grant(h, h->notes, key->str.ptr, &withheld) == 0 &&
		    add_setting(h, settings, key->str.ptr, e) < 0)
			return -1;
	}
	return 0;
}
