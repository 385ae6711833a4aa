#include <string.h>

#include "base/buf.h"
#include "base/err.h"
#include "base/random.h"
#include "base/secret.h"
#include "base/str.h"
#include "data/args.h"
#include "data/container.h"
#include "data/show.h"
#include "data/value.h"
#include "sls/functions/functions.h"
#include "sls/functions/signing.h"
#include "sls/host/function.h"
#include "sls/host/host.h"
#include "sls/host/match.h"
#include "wire/codec.h"

#define REQUEST_MAX (256 * 1024)
#define NONCE_BYTES 16

struct signing_args {
	const char *signing_policy;
	struct value *kwargs;
	const char *ca_server;
	bool draft;
};

#define POLICY_ROW \
	ARG(struct signing_args, signing_policy, ARG_TEXT, "a name in " SIGNING_POLICIES, \
	    .required = true)

static const struct arg_spec policy_spec[] = { POLICY_ROW, ARG_REFUSED("ca_server"), { 0 } };

static const struct arg_spec sign_spec[] = {
	POLICY_ROW,
	ARG(struct signing_args, kwargs, ARG_DICT, "the subject, extensions and public_key",
	    .required = true),
	ARG(struct signing_args, ca_server, ARG_TEXT, "a host of the roster, or master",
	    .required = true),
	ARG(struct signing_args, draft, ARG_BOOL, "leave the signature out"),
	{ 0 },
};

static bool
is_secret(const struct value *key, const struct value *v)
{
	return value_is_string(key) && value_given(v) &&
	    (str_ends(key->str, "passphrase") ||
		(str_ends(key->str, "private_key") && value_is_string(v) &&
		    !str_starts(v->str, "/")));
}

/* A policy is a dict, or a list of dicts. */
static struct value *
find_policy(struct sls_call *c, const struct value *data, const char *name)
{
	const struct value *parts =
	    list_of(c->arena, dict_get(dict_get(data, SIGNING_POLICIES), name));
	struct value *policy = dict_new(c->arena);

	for (size_t i = 0; i < parts->len; i++)
		if (parts->items[i]->kind == VALUE_DICT)
			dict_extend(policy, parts->items[i]);
	for (size_t i = 0; i < policy->len; i++)
		if (is_secret(policy->keys[i], policy->items[i]))
			secret_note(value_show(c->arena, policy->items[i]));
	return policy->len > 0 ? policy : NULL;
}

static struct value *
own_policy(struct sls_call *c, const char *name)
{
	const struct value *pillar = sls_pillar(c->host, c->err);
	struct value *policy = find_policy(c, pillar, name);

	if (pillar == NULL || policy != NULL ||
	    (policy = find_policy(c, c->host->opts, name)) != NULL)
		return policy;
	return err_null(c->err, "%s has no policy '%s' in the %s of its pillar or its settings",
	    c->host->id, name, SIGNING_POLICIES);
}

static struct value *
get_signing_policy(struct sls_call *c, const void *args)
{
	struct value *policy = own_policy(c, ((const struct signing_args *)args)->signing_policy);

	/* Only the agent, which signs, has a use for these. */
	for (size_t i = policy != NULL && c->caller != CALLER_HOST ? policy->len : 0; i-- > 0;)
		if (is_secret(policy->keys[i], policy->items[i]))
			container_remove_at(policy, i);
	return policy;
}

/* Only the ID counts, since a host can claim any grain, and so steer its pillar too. */
static int
check_asker(struct sls_call *c, const struct value *policy, const char *id)
{
	struct match_subject subject = match_subject(c->arena, c->host, c->err);
	struct value *minions = dict_get(policy, "minions");
	const struct value *targets = list_of(c->arena, minions);
	int matches = minions == NULL;

	subject.id = id;
	for (size_t i = 0; i < targets->len && matches == 0; i++) {
		const char *text = value_show_text(c->arena, targets->items[i]);

		for (const char *at = text; (at = strchr(at, '@')) != NULL; at++)
			if (at == text || (at[-1] != 'L' && at[-1] != 'E') ||
			    (at - text > 1 && at[-2] != ' '))
				return err_set(c->err,
				    "the policy's minions can match only IDs: globs, L@ and E@");
		matches = match_run(&subject, "compound", value_text(c->arena, text));
	}
	if (matches == 0)
		return err_set(c->err, "the policy's minions do not include %s", id);
	return matches < 0 ? -1 : 0;
}

/* `settings` are the master's if it signs, and NULL if the call's host does. */
static struct value *
sign(struct sls_call *c, const struct value *settings, const struct value *encoded)
{
	const struct value *request = codec_decode(c->arena, encoded->str, c->err);
	const char *name = dict_text(request, "policy");
	struct value *keywords = dict_new(c->arena);
	struct sls_call inner = *c;

	if (request == NULL)
		return NULL;
	struct value *policy =
	    settings != NULL ? find_policy(c, settings, name) : own_policy(c, name);

	if (policy == NULL && settings != NULL)
		return err_null(
		    c->err, "its settings have no policy '%s' in " SIGNING_POLICIES, name);
	if (policy == NULL || check_asker(c, policy, dict_text(request, "asker")) < 0)
		return NULL;
	dict_set(keywords, "policy", policy);
	dict_set(keywords, "request", dict_get(request, "fields"));
	dict_set(keywords, "draft", dict_get(request, "draft"));
	/* Neither kind of caller gives the agent access to a file that the request names. */
	inner.caller = settings != NULL ? CALLER_PILLAR : CALLER_HOST;
	inner.last = false;
	return sls_function_forward(&inner, "x509.sign_by_policy", list_new(c->arena), keywords);
}

struct value *
signing_on_master(struct sls_call *c, const struct value *settings, const struct value *request)
{
	struct value *result = sign(c, settings, request);
	struct value *entry = dict_new(c->arena);

	dict_set(entry, result != NULL ? "value" : "error",
	    result != NULL ? result :
			     value_str(c->arena, secret_mask(c->arena, str_of(c->err->text))));
	return entry;
}

struct value *
signing_on_host(struct sls_call *c, const struct value *request)
{
	return signing_on_master(c, NULL, request);
}

bool
signing_is_request(const struct value *name)
{
	return value_is(name, VALUE_BYTES);
}

static struct value *
deliver(struct sls_call *c, const char *server, struct value *request)
{
	struct sls_host *h = c->host;
	struct value *servers = list_of(c->arena, value_text(c->arena, server));

	if (strcmp(server, h->id) == 0)
		return signing_on_host(c, request);
	if (h->mine.gather == NULL) {
		if (h->local && h->offline.stand_in == NULL && strcmp(server, SIGNING_MASTER) == 0)
			return signing_on_master(c, h->opts, request);
		return err_null(c->err, "there is no roster here to find %s in", server);
	}
	const struct value *found = h->mine.gather(h->mine.context, c->arena,
	    &(struct sls_mine_query){ "list", servers, list_of(c->arena, request) }, c->err);
	struct value *entry = dict_find(dict_get(found, server), request);

	return found == NULL || entry != NULL ?
	    entry :
	    err_null(c->err, "the roster has no host %s", server);
}

static struct value *
sign_remote_certificate(struct sls_call *c, const void *args)
{
	const struct signing_args *a = args;
	struct value *request = dict_new(c->arena);
	struct buf encoded = buf_new(c->arena);

	if (c->caller == CALLER_PILLAR)
		return err_null(c->err, "pillar cannot have a certificate signed");
	dict_set_text(request, "asker", c->host->id);
	dict_set_text(request, "policy", a->signing_policy);
	dict_set(request, "fields", a->kwargs);
	dict_set_bool(request, "draft", a->draft);
	/* The mine would answer a repeated question from its memory. */
	dict_set_text(request, "nonce", random_hex(c->arena, NONCE_BYTES));
	if (sls_host_allow_effect(c->host, c->err) < 0 ||
	    codec_encode(&encoded, request, c->err) < 0)
		return NULL;
	if (encoded.len > REQUEST_MAX)
		return err_null(c->err, "the request has more than %d bytes", REQUEST_MAX);
	const struct value *entry =
	    deliver(c, a->ca_server, value_bytes(c->arena, buf_str(&encoded)));

	if (entry != NULL && dict_get(entry, "value") == NULL)
		return err_null(
		    c->err, "%s did not sign: %s", a->ca_server, dict_text(entry, "error"));
	return dict_get(entry, "value");
}

const struct sls_function sls_signing_functions[] = {
	DEFINE("x509.get_signing_policy", "One of the host's own signing policies.", policy_spec,
	    struct signing_args, get_signing_policy),
	DEFINE("x509.sign_remote_certificate", "Has an authority sign a certificate for this host.",
	    sign_spec, struct signing_args, sign_remote_certificate),
	{ .run = NULL },
};
