#include "base/arena.h"
#include "base/err.h"
#include "base/macros.h"
#include "base/str.h"
#include "base/utf8.h"
#include "data/container.h"
#include "data/value.h"
#include "python/claims.h"
#include "sls/files/roots.h"
#include "sls/host/function.h"
#include "sls/host/host.h"
#include "sls/host/python.h"
#include "sls/host/source.h"
#include "sls/render/python_asks.h"
#include "sls/render/renderer.h"
#include "sls/signatures/salt_names.h"
#include "sls/signatures/signatures.h"

struct question {
	struct sls_call call;
	const struct sls_source *source;
	const struct value *body;
	const char *name;
};

static struct value *
answer_call(struct question *q)
{
	struct value *positional = list_of(q->call.arena, dict_get(q->body, "args"));
	struct value *keywords = dict_get(q->body, "kwargs");
	struct value *answer = dict_new(q->call.arena);
	struct value *result = value_is(keywords, VALUE_DICT) ?
	    sls_function_call(&q->call, q->name, positional, keywords) :
	    err_null(q->call.err, "Python's call is malformed");

	if (result == NULL)
		return NULL;
	dict_set(answer, "return", result);
	if (value_truthy(dict_get(q->body, "in_place")) && positional->len > 0)
		dict_set(answer, "first", positional->items[0]);
	return answer;
}

static struct value *
answer_has(struct question *q)
{
	int exists = sls_function_exists(&q->call, q->name);

	return exists < 0 ? NULL : value_bool(exists);
}

/* One that only Salt has counts, so that it is refused later with all the others. */
static struct value *
answer_has_state(struct question *q)
{
	struct str module;
	struct str function;

	str_cut(str_of(q->name), ".", &module, &function);
	return value_bool(signature_of_state(q->name) != NULL ||
	    sls_python_claim(q->call.host, q->source->env, "states", q->name) != CLAIM_NONE ||
	    salt_has_state(str_dup(q->call.arena, module), str_dup(q->call.arena, function)));
}

/* A pillar file may also import from the file roots. */
static struct value *
answer_read(struct question *q)
{
	struct arena *ar = q->call.arena;
	const char *text = dict_text(q->body, "url");
	const char *env = dict_text(q->body, "env");
	struct value *answer = dict_new(ar);
	struct salt_url url;
	struct str contents;

	if (salt_url_parse(ar, text != NULL ? text : "", env != NULL ? env : q->source->env, &url,
		q->call.err) < 0)
		return NULL;
	const char *file = roots_find(ar, sls_source_roots(q->source), url.env, url.path);

	if (file == NULL &&
	    (file = roots_find(ar, &q->call.host->files, url.env, url.path)) == NULL)
		return value_none();
	if (roots_read(ar, file, &contents, q->call.err) < 0)
		return NULL;
	dict_set_text(answer, "file", file);
	dict_set(answer, "text", value_str(ar, utf8_without_bom(contents)));
	return answer;
}

static struct value *
answer_render(struct question *q)
{
	const struct value *text = dict_get(q->body, "text");
	struct sls_source source = *q->source;

	if (!value_is(text, VALUE_STR))
		return err_null(q->call.err, "the renderer '%s' takes text", q->name);
	source.variables = dict_get(q->body, "variables");
	return renderer_run_native(q->call.arena, &source, text->str, q->name, q->call.err);
}

static const struct kind {
	const char *ask;
	struct value *(*answer)(struct question *);
} kinds[] = {
	{ "template_call", answer_call },
	{ "template_has", answer_has },
	{ "template_has_state", answer_has_state },
	{ "template_read", answer_read },
	{ "template_render", answer_render },
};

static const struct kind *
kind_of(const struct value *question)
{
	for (const struct kind *kind = kinds; kind < kinds + COUNT_OF(kinds); kind++)
		if (value_is_text(dict_get(question, "ask"), kind->ask))
			return kind;
	return NULL;
}

bool
python_asks_covers(const struct value *question)
{
	return kind_of(question) != NULL;
}

struct value *
python_asks_answer(struct sls_host *h, struct arena *ar, struct value *body, struct err *e)
{
	const struct sls_source *source = h->render.python_source;
	const struct kind *kind = kind_of(body);
	const char *name = dict_text(body, "name");
	bool was_attempting = h->render.attempting;

	if (source == NULL || kind == NULL)
		return err_null(e, "no renderer is running");
	struct question q = { .source = source,
		.body = body,
		.name = name != NULL ? name : "",
		.call = { .arena = ar,
		    .err = e,
		    .host = h,
		    .caller = source->caller,
		    .saltenv = source->caller == CALLER_PILLAR ? "base" : source->env } };

	h->render.attempting = h->render.python_attempting;
	struct value *answer = kind->answer(&q);

	h->render.attempting = was_attempting;
	return answer;
}
