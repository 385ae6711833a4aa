#include "base/arena.h"
#include "base/curl.h"
#include "base/err.h"
#include "base/fs.h"
#include "base/log.h"
#include "base/macros.h"
#include "base/str.h"
#include "data/args.h"
#include "data/container.h"
#include "data/show.h"
#include "data/value.h"
#include "sls/ansible/ansible_module.h"
#include "sls/files/grant.h"
#include "sls/host/function.h"
#include "sls/host/host.h"
#include "sls/host/python.h"
#include "sls/host/salt.h"
#include "sls/pillar/pillar.h"
#include "sls/plan/content.h"
#include "sls/plan/delta.h"
#include "sls/plan/grain_programs.h"
#include "sls/plan/inputs.h"
#include "sls/plan/run.h"
#include "sls/plan/serve.h"

/* An answer may call the agent, which may ask again. */
#define SERVE_DEPTH_MAX 16
/* Some answers are kept, so a host must not be able to ask without end. */
#define HOST_MEMORY_MAX (2048 * MIB)

struct request {
	struct sls_host *host;
	struct arena *arena;
	struct err *err;
	struct value *body;
	struct sink data;
	const char *env;
};

static struct value *
serve_describe(const struct request *r)
{
	const char *url = dict_text(r->body, "url");

	return grant_describe(r->host->grants, r->arena, url != NULL ? url : "", r->env, r->err);
}

static struct value *
serve_list(const struct request *r)
{
	const char *url = dict_text(r->body, "url");

	return grant_list(
	    r->host->grants, r->arena, url != NULL ? url : "", r->env, ROOTS_NO_LIMIT, r->err);
}

/* The files follow one another; the agent knows their sizes and checks their digests. */
static struct value *
serve_fetch(const struct request *r)
{
	const struct value *digests = list_of(r->arena, dict_get(r->body, "digests"));

	for (size_t i = 0; i < digests->len; i++)
		if (grant_stream(r->host->grants, value_show_text(r->arena, digests->items[i]),
			r->data, r->err) < 0)
			return NULL;
	return value_none();
}

static struct value *
serve_delta(const struct request *r)
{
	return delta_serve(r->host->grants, r->arena, r->body, r->data, r->err);
}

static struct value *
serve_render(const struct request *r)
{
	struct value *stateless = dict_new(r->arena);
	const struct value *low =
	    dict_get(r->body, "state") != NULL ? run_state(r->host, r->body, r->err) : stateless;

	dict_set_text(stateless, "__id__", "a function");
	dict_set_text(stateless, "__env__", r->env);
	return low != NULL ? content_render(r->host, low, r->body, r->err) : NULL;
}

static struct value *
serve_inputs(const struct request *r)
{
	const char *kernel = dict_text(r->body, "kernel");

	return inputs_for_host(r->host, r->arena, str_of(kernel != NULL ? kernel : ""));
}

/* They may quote pillar files that are not this host's to see. */
static void *
withhold_pillar_errors(const struct request *r)
{
	log_error("%s", r->err->text);
	return err_null(r->err, "the pillar has errors");
}

static struct value *
serve_function(const struct request *r)
{
	struct sls_host *h = r->host;
	const struct value *body = r->body;
	struct sls_call call = { .arena = r->arena,
		.err = r->err,
		.host = h,
		.caller = CALLER_HOST,
		.saltenv = r->env };
	const char *name = dict_text(body, "function");
	struct value *answer = dict_new(r->arena);

	if (name == NULL || !value_is(dict_get(body, "args"), VALUE_LIST) ||
	    !value_is(dict_get(body, "kwargs"), VALUE_DICT))
		return err_null(r->err, "the agent's call is malformed");
	if (sls_function_find(name) == NULL)
		return err_null(r->err, "'%s' is not available", name);
	struct value *result =
	    sls_function_call(&call, name, dict_get(body, "args"), dict_get(body, "kwargs"));
	if (result == NULL)
		return value_truthy(h->facts.pillar_errors) ? withhold_pillar_errors(r) : NULL;
	dict_set(answer, "return", result);
	dict_set_int(answer, "retcode", call.retcode);
	return answer;
}

static struct value *
serve_fact(const struct request *r)
{
	const char *name = dict_text(r->body, "name");

	if (name == NULL)
		return err_null(r->err, "the agent's question is malformed");
	struct value *facts =
	    sls_python_fact(r->host, r->arena, name, dict_text(r->body, "key"), r->err);

	return facts == NULL && value_truthy(r->host->facts.pillar_errors) ?
	    withhold_pillar_errors(r) :
	    facts;
}

static struct value *
serve_module(const struct request *r)
{
	const char *name = dict_text(r->body, "name");

	return ansible_module_describe(r->host->ansible, r->env, name != NULL ? name : "", r->err);
}

static struct value *
serve_salt(const struct request *r)
{
	return sls_salt_grant(
	    r->host, r->arena, dict_text(r->body, "kind"), dict_text(r->body, "name"), r->err);
}

static struct value *
serve_parameters(const struct request *r)
{
	const char *name = dict_text(r->body, "function");
	const struct sls_function *f = name != NULL ? sls_function_find(name) : NULL;

	return f != NULL ? args_names(r->arena, &f->signature) : value_none();
}

static struct value *
serve_manuals(const struct request *r)
{
	struct value *manuals = dict_new(r->arena);

	for (const struct sls_function *const *table = sls_function_tables; *table != NULL; table++)
		for (const struct sls_function *f = *table; f->run != NULL; f++)
			dict_set(manuals, f->signature.name, args_manual(r->arena, &f->signature));
	return manuals;
}

static struct value *
serve_download(const struct request *r)
{
	const char *url = dict_text(r->body, "url");
	const struct sls_stand_in *stand_in = r->host->offline.stand_in;

	if (url != NULL && stand_in != NULL)
		return stand_in->download(r->host, r->arena, url, r->data, r->err) < 0 ?
		    NULL :
		    value_none();
	if (url == NULL || !grant_covers_download(r->host->grants, url))
		return err_null(
		    r->err, "the master downloads only URLs that this host's states name");
	if (curl_get(
		r->arena, url, value_truthy(dict_get(r->body, "verify_ssl")), r->data, r->err) < 0)
		return err_null_wrap(
		    r->err, "the host has neither curl nor wget, and on the master");
	return value_none();
}

static struct value *
serve_configured_grains(const struct request *r)
{
	return r->host->facts.configured_grains;
}

static struct value *
serve_reload_grains(const struct request *r)
{
	return sls_host_set_grains(r->host, r->body, r->err) < 0 ||
		grain_programs_run(r->host, r->err) < 0 ?
	    NULL :
	    value_none();
}

static struct value *
serve_reload_pillar(const struct request *r)
{
	container_clear(r->host->render.templates);
	pillar_compile(r->host);
	return sls_pillar(r->host, r->err) != NULL ? value_none() : withhold_pillar_errors(r);
}

static struct value *
serve_step(const struct request *r)
{
	const struct sls_orchestration *o = &r->host->orchestration;

	if (o->serve == NULL)
		return err_null(r->err, "only an orchestration can start a step");
	return o->serve(o->context, r->arena, r->body, r->err);
}

static const struct {
	const char *name;
	struct value *(*serve)(const struct request *);
} questions[] = {
	{ "configured_grains", serve_configured_grains },
	{ "delta", serve_delta },
	{ "describe", serve_describe },
	{ "download", serve_download },
	{ "fact", serve_fact },
	{ "fetch", serve_fetch },
	{ "function", serve_function },
	{ "inputs", serve_inputs },
	{ "list", serve_list },
	{ "manuals", serve_manuals },
	{ "module", serve_module },
	{ "parameters", serve_parameters },
	{ "reload_grains", serve_reload_grains },
	{ "reload_pillar", serve_reload_pillar },
	{ "render", serve_render },
	{ "salt", serve_salt },
	{ "step", serve_step },
};

/* What a nested question reads counts for the outermost. */
static struct value *
serve_reviewed(const struct request *r, struct value *(*serve)(const struct request *))
{
	struct sls_host *h = r->host;

	if (h->review.served == NULL || h->run == NULL || h->files.looked_at != NULL)
		return serve(r);
	inputs_start(h);
	struct value *answer = serve(r);
	const struct value *inputs = inputs_finish(h, dict_new(r->arena));

	return h->review.served(h->review.context, dict_text(r->body, "ask"), inputs, r->err) < 0 ?
	    NULL :
	    answer;
}

struct value *
sls_serve(struct sls_host *h, struct arena *ar, struct value *body, struct sink data, struct err *e)
{
	const char *env = dict_text(body, "saltenv");
	struct request r = { h, ar, e, body, data, env != NULL ? env : "base" };

	if (h->serve_depth >= SERVE_DEPTH_MAX)
		return err_null(e, "calls between master and agent are nested more than %d deep",
		    SERVE_DEPTH_MAX);
	if (arena_size(h->arena) + arena_size(h->notes) > HOST_MEMORY_MAX)
		return err_null(
		    e, "this host takes more than %zu MiB on the master", HOST_MEMORY_MAX / MIB);
	for (size_t i = 0; i < COUNT_OF(questions); i++) {
		if (value_is_text(dict_get(body, "ask"), questions[i].name)) {
			h->serve_depth++;
			struct value *answer = serve_reviewed(&r, questions[i].serve);
			h->serve_depth--;
			return answer;
		}
	}
	return err_null(e, "the master does not know what the agent asks for");
}
