#include <string.h>

#include "base/str.h"
#include "data/container.h"
#include "data/show.h"
#include "sls/files/grant.h"
#include "sls/host/settings.h"
#include "sls/python/reach.h"
#include "sls/sdb/sdb.h"
#include "sls/signatures/signatures.h"

static const char *
declared_by(const struct signature *signature)
{
	return signature != NULL && signature->settings != NULL ? signature->settings : "";
}

void
sls_settings_grant_declared(struct sls_host *h, const struct signature *signature)
{
	struct str name;

	for (struct str rest = str_of(declared_by(signature)); str_next_word(&rest, &name);)
		grant_setting(h->grants, name);
}

/* The first argument of a function of `config`, or NULL. */
static const struct value *
key_of(struct low_call call)
{
	const struct value *key = dict_get(call.keywords, "key");

	if (value_truthy(call.positional))
		return call.positional->items[0];
	return key != NULL ? key : dict_get(call.keywords, "value");
}

void
sls_settings_grant_call(struct sls_host *h, struct arena *ar, struct low_call call)
{
	const char *delimiter = dict_text(call.keywords, "delimiter");
	struct str rest;

	sls_settings_grant_declared(h, signature_of_function(call.function));
	if (strcmp(call.function, "config.items") == 0)
		grant_setting(h->grants, STR("*"));
	if (!str_starts(str_of(call.function), "config.") || !value_is(key_of(call), VALUE_STR))
		return;
	struct str name = key_of(call)->str;

	if (strcmp(call.function, "config.get") == 0)
		str_cut(name, delimiter != NULL ? delimiter : ":", &name, &rest);
	else if (strcmp(call.function, "config.dot_vals") == 0)
		name = str_of(str_printf(ar, "%s.*", name.ptr));
	grant_setting(h->grants, name);
}

static bool
is_among_globs(struct arena *ar, const char *name, const char *globs)
{
	struct str glob;

	for (struct str rest = str_of(globs); str_next_word(&rest, &glob);)
		if (str_glob(str_dup(ar, glob), name))
			return true;
	return false;
}

/* Python names a setting itself, or a function or state that declares it. */
static bool
is_named_by_python(const struct sls_host *h, struct arena *ar, const char *name)
{
	const struct value *words = python_reach_granted_words(h->python, ar);

	for (size_t i = 0; i < words->len; i++) {
		const char *word = words->items[i]->str.ptr;

		if (strcmp(word, name) == 0 ||
		    is_among_globs(ar, name, declared_by(signature_of_function(word))) ||
		    is_among_globs(ar, name, declared_by(signature_of_state(word))))
			return true;
	}
	return false;
}

static bool
is_granted(const struct sls_host *h, struct arena *ar, const char *name)
{
	struct value *setting = dict_get(h->opts, name);

	return setting == NULL || h->local || h->grants->serves_master ||
	    sdb_references(ar, setting)->len == 0 || grant_covers_setting(h->grants, name) ||
	    is_named_by_python(h, ar, name) || !sdb_refers_to_secret(h->sdb, ar, name, setting);
}

int
sls_settings_check_grant(
    const struct sls_host *h, struct arena *ar, const char *name, struct err *e)
{
	if (is_granted(h, ar, name))
		return 0;
	return err_set(e,
	    "the setting %s refers to a secret, and nothing that this host runs names it; write "
	    "the name in full in the state or Python, or set it in the host's minion_opts",
	    name);
}

struct value *
sls_settings_granted(const struct sls_host *h, struct arena *ar, struct err *e)
{
	struct value *granted = dict_new(ar);

	for (size_t i = 0; i < h->opts->len; i++)
		if (is_granted(h, ar, value_show_text(ar, h->opts->keys[i])))
			dict_put(granted, h->opts->keys[i], h->opts->items[i]);
	return sdb_resolve(h->sdb, ar, "a setting", granted, e);
}
