/* An answer may call the agent, which may ask again. */

#include "base/err.h"
#include "base/log.h"
#include "base/macros.h"
#include "data/container.h"
#include "data/show.h"
#include "data/value.h"
#include "sls/content.h"
#include "sls/function.h"
#include "sls/grant.h"
#include "sls/host.h"
#include "sls/pillar.h"
#include "sls/run.h"
#include "sls/serve.h"

#define SERVE_DEPTH_MAX 16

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

	return grant_describe(r->host, r->arena, url != NULL ? url : "", r->env, r->err);
}

static struct value *
serve_list(const struct request *r)
{
	const char *url = dict_text(r->body, "url");

	return grant_list(r->host, r->arena, url != NULL ? url : "", r->env, r->err);
}

/* The files follow one another; the agent knows their sizes and checks their digests. */
static struct value *
serve_fetch(const struct request *r)
{
	const struct value *digests = list_of(r->arena, dict_get(r->body, "digests"));

	for (size_t i = 0; i < digests->len; i++)
		if (grant_stream(
			r->host, value_show_text(r->arena, digests->items[i]), r->data, r->err) < 0)
			return NULL;
	return value_none();
}

static struct value *
serve_render(const struct request *r)
{
	const struct value *low = run_state(r->host, r->body, r->err);

	return low != NULL ? content_render(r->host, low, r->body, r->err) : NULL;
}

static struct value *
serve_function(const struct request *r)
{
	struct sls_host *h = r->host;
	/* In the host's arena, since a function may put its arguments into values that are shared.
	 */
	struct value *body = value_copy(h->arena, r->body);
	struct sls_call call = { .arena = h->arena,
		.err = r->err,
		.host = h,
		.caller = CALLER_TARGET,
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
		return NULL;
	dict_set(answer, "return", result);
	dict_set_int(answer, "retcode", call.retcode);
	return answer;
}

static struct value *
serve_has_function(const struct request *r)
{
	const char *name = dict_text(r->body, "function");

	return value_bool(name != NULL && sls_function_find(name) != NULL);
}

static struct value *
serve_reload_grains(const struct request *r)
{
	return sls_host_set_grains(r->host, r->body, r->err) < 0 ? NULL : value_none();
}

static struct value *
serve_reload_pillar(const struct request *r)
{
	pillar_compile(r->host);
	/* The reasons may quote pillar files that are not this host's to see. */
	if (sls_pillar(r->host, r->err) == NULL) {
		log_error("%s", r->err->text);
		return err_null(r->err, "the pillar could not be compiled again");
	}
	return value_none();
}

static const struct {
	const char *name;
	struct value *(*serve)(const struct request *);
} questions[] = {
	{ "describe", serve_describe },
	{ "fetch", serve_fetch },
	{ "function", serve_function },
	{ "has_function", serve_has_function },
	{ "list", serve_list },
	{ "reload_grains", serve_reload_grains },
	{ "reload_pillar", serve_reload_pillar },
	{ "render", serve_render },
};

struct value *
sls_serve(struct sls_host *h, struct arena *ar, struct value *body, struct sink data, struct err *e)
{
	const char *env = dict_text(body, "saltenv");
	struct request r = { h, ar, e, body, data, env != NULL ? env : "base" };

	if (h->serve_depth >= SERVE_DEPTH_MAX)
		return err_null(e, "calls between master and agent are nested more than %d deep",
		    SERVE_DEPTH_MAX);
	for (size_t i = 0; i < COUNT_OF(questions); i++) {
		if (value_is_text(dict_get(body, "ask"), questions[i].name)) {
			h->serve_depth++;
			struct value *answer = questions[i].serve(&r);
			h->serve_depth--;
			return answer;
		}
	}
	return err_null(e, "the master does not know what the agent asks for");
}
