#include <string.h>

#include "base/buf.h"
#include "base/err.h"
#include "base/secret.h"
#include "base/str.h"
#include "base/words.h"
#include "data/container.h"
#include "data/mask.h"
#include "data/roles.h"
#include "data/value.h"
#include "python/claims.h"
#include "sls/ansible/ansible_module.h"
#include "sls/files/grant.h"
#include "sls/files/listings.h"
#include "sls/host/detach.h"
#include "sls/host/function.h"
#include "sls/host/host.h"
#include "sls/host/python.h"
#include "sls/python/reach.h"
#include "sls/signatures/needs.h"
#include "sls/signatures/signatures.h"
#include "wire/codec.h"

static bool
is_python(struct sls_call *c, const struct value *request)
{
	return sls_python_claim_function(c, dict_text(request, "function")) != CLAIM_NONE;
}

static struct value *
files_of_function(struct sls_call *c, const struct value *request)
{
	struct sls_host *h = c->host;
	struct value *files = dict_new(h->notes);
	const struct value *keywords = dict_get(request, "kwargs");
	const char *env = dict_text(keywords, "saltenv");

	grant_urls(
	    h->grants, dict_get(request, "args"), env != NULL ? env : c->saltenv, false, files);
	grant_urls(h->grants, keywords, env != NULL ? env : c->saltenv, false, files);
	for (const char *const *key = WORDS("args", "kwargs"); *key != NULL; key++)
		if (is_python(c, request))
			python_reach_grant(h->python, "modules", dict_text(request, "function"),
			    env != NULL ? env : c->saltenv, dict_get(request, *key), files);
	if (!value_is_text(dict_get(request, "function"), ANSIBLE_FUNCTION))
		return files;
	const char *name = ansible_module_called(h->notes, dict_get(request, "args"), keywords);
	const char *error =
	    dict_text(ansible_module_grant(h->ansible, c->saltenv, name, files), "error");

	return error == NULL ? files : err_null(c->err, "%s", error);
}

/* The host must mask them itself. It gets only those in its pillar and in what it is sent. */
static int
add_secrets(struct sls_host *h, const struct value *request, struct value *secrets, struct err *e)
{
	struct buf sent = buf_new(h->notes);

	if (secret_count() == 0)
		return 0;
	if (codec_encode(&sent, request, e) < 0 ||
	    (h->facts.pillar != NULL && codec_encode(&sent, h->facts.pillar, e) < 0))
		return -1;
	struct value *found = container_new(h->notes, VALUE_SET);

	mask_collect_secrets(h->notes, found, buf_str(&sent));
	for (size_t i = 0; i < h->grants->blobs->len; i++)
		if (h->grants->blobs->items[i]->kind == VALUE_BYTES)
			mask_collect_secrets(h->notes, found, h->grants->blobs->items[i]->str);
	list_extend(secrets, found);
	return 0;
}

/* Looks up the settings that the job's functions read with master_setting(). */
static int
add_settings(struct sls_call *c, const struct value *names, struct value *settings)
{
	struct sls_call lookup = { .arena = c->host->notes,
		.err = c->err,
		.host = c->host,
		.caller = CALLER_HOST,
		.saltenv = c->saltenv };

	for (size_t i = 0; i < names->len; i++) {
		if (dict_find(settings, names->items[i]) != NULL)
			continue;
		struct value *setting = value_is_text(names->items[i], SETTING_GRAINS) ?
		    c->host->facts.configured_grains :
		    sls_function_call(&lookup, "config.option",
			list_of(lookup.arena, names->items[i]), dict_new(lookup.arena));

		if (setting == NULL)
			return -1;
		dict_put(settings, names->items[i], setting);
	}
	return 0;
}

/* Does for the call of one function what detachable_check() does for a plan. */
static const char *
check_function(struct arena *ar, const struct value *request, struct value *order)
{
	const struct signature *signature = signature_of_function(dict_text(request, "function"));

	if (signature == NULL)
		return NULL;
	const struct value *given =
	    roles_by_name(ar, signature, dict_get(request, "args"), dict_get(request, "kwargs"));

	dict_set_bool(order, "downloads", needs_download(ar, signature, given));
	dict_set(order, "settings", list_split(ar, value_text(ar, signature->settings), " "));
	return needs_of_master(ar, signature, given, 0);
}

struct value *
detach_refusal(struct value *reasons)
{
	list_add_text(reasons,
	    "Nothing was changed. A detached job has no master; run this without --async.");
	return reasons;
}

struct value *
detach_call(struct sls_call *c, struct value *request)
{
	struct sls_host *h = c->host;
	struct value *order = container_clone(h->notes, h->detach);
	struct value *plan = dict_get(request, "plan");
	struct value *files = dict_get(plan, "files");
	const char *need = plan == NULL ? check_function(h->notes, request, order) : NULL;
	const struct value *settings =
	    list_of(h->notes, dict_take(plan != NULL ? plan : order, "settings"));

	if (plan == NULL && is_python(c, request))
		need = sls_python_need(h, "modules", dict_text(request, "function"));
	if (need != NULL) {
		c->retcode = 1;
		return detach_refusal(
		    list_of(h->notes, value_printf(h->notes, "%s needs the master", need)));
	}
	if (files == NULL) {
		if ((files = files_of_function(c, request)) == NULL)
			return NULL;
		dict_set(order, "files", files);
	}
	dict_set(request, "detach", order);
	if (listings_add_all(h->grants, files, c->err) < 0 ||
	    sls_python_take_along(h, files, c->err) < 0 ||
	    add_settings(c, settings, dict_ensure(order, "settings", VALUE_DICT)) < 0 ||
	    add_secrets(h, request, dict_ensure(order, "secrets", VALUE_LIST), c->err) < 0)
		return NULL;
	struct value *answer = sls_host_call(h, &h->agent, c->arena, request, &c->retcode, c->err);

	if (!value_is(answer, VALUE_LIST))
		return answer;
	c->retcode = 1;
	return detach_refusal(answer);
}
