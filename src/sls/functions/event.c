/* event.send. There is no event bus: an event becomes a line of --out=events. */

#include "base/err.h"
#include "data/args.h"
#include "data/container.h"
#include "data/value.h"
#include "sls/functions/functions.h"
#include "sls/host/function.h"
#include "sls/host/host.h"
#include "wire/result.h"

struct event_args {
	const char *tag;
	struct value *data;
	struct value *with_env;
	struct value *with_grains;
	struct value *with_pillar;
	bool with_env_opts;
	struct value *others;
};

#define TAG_ROW ARG(struct event_args, tag, ARG_TEXT, "what kind of event it is", .required = true)
#define DATA_ROW ARG(struct event_args, data, ARG_ANY, "a dict to send with it")
#define PRELOAD_ROW ARG_WITHOUT_EFFECT("preload", "it is for Salt's own transport")

static const struct arg_spec send_spec[] = {
	TAG_ROW,
	DATA_ROW,
	PRELOAD_ROW,
	ARG(struct event_args, with_env, ARG_ANY, "add the host's environment, or these variables"),
	ARG(struct event_args, with_grains, ARG_ANY, "add the grains, or a list of them"),
	ARG(struct event_args, with_pillar, ARG_ANY, "add the pillar, or a list of its keys"),
	ARG(struct event_args, with_env_opts, ARG_BOOL, "add saltenv and pillarenv"),
	ARG(struct event_args, others, ARG_KEYWORDS, "further data"),
	{ 0 },
};

static const struct arg_spec fire_spec[] = { DATA_ROW, TAG_ROW, PRELOAD_ROW, { 0 } };

/* Adds what `function` returns under `key`: all of it, or the keys in the list `wanted`. */
static int
attach(struct sls_call *c, struct value *data, const char *key, const char *function,
    const struct value *wanted)
{
	struct sls_call inner = *c;

	if (!value_truthy(wanted))
		return 0;
	if (inner.caller == CALLER_COMMAND)
		inner.caller = CALLER_TEMPLATE;
	struct value *all =
	    sls_function_call(&inner, function, list_new(c->arena), dict_new(c->arena));

	if (all == NULL)
		return -1;
	dict_set(data, key, value_is_sequence(wanted) ? dict_new(c->arena) : all);
	for (size_t i = 0; value_is_sequence(wanted) && i < wanted->len; i++)
		if (dict_find(all, wanted->items[i]) != NULL)
			dict_put(dict_get(data, key), wanted->items[i],
			    dict_find(all, wanted->items[i]));
	return 0;
}

static struct value *
event_send(struct sls_call *c, const void *args)
{
	const struct event_args *a = args;
	struct sls_host *h = c->host;
	struct value *data = dict_new(c->arena);

	if (value_given(a->data) && a->data->kind != VALUE_DICT)
		return err_null(
		    c->err, "an event's data must be a dict, not a %s", value_type_name(a->data));
	if (sls_host_allow_effect(h, c->err) < 0 ||
	    attach(c, data, "environ", "environ.items", a->with_env) < 0 ||
	    attach(c, data, "grains", "grains.items", a->with_grains) < 0 ||
	    attach(c, data, "pillar", "pillar.raw", a->with_pillar) < 0)
		return NULL;
	if (a->with_env_opts) {
		dict_set_text(data, "saltenv", sls_option(h, "saltenv", "base"));
		dict_set_text(data, "pillarenv", sls_option(h, "pillarenv", NULL));
	}
	dict_extend(data, a->others);
	dict_extend(data, value_given(a->data) ? a->data : NULL);
	if (h->observer.tell != NULL)
		h->observer.tell(
		    h->observer.context, &(struct state_event){ .tag = a->tag, .data = data });
	return value_bool(true);
}

#define FIRE_SUMMARY "The same as event.send, with the data first."

const struct sls_function sls_event_functions[] = {
	DEFINE("event.fire", FIRE_SUMMARY, fire_spec, struct event_args, event_send),
	DEFINE("event.fire_master", FIRE_SUMMARY, fire_spec, struct event_args, event_send),
	DEFINE("event.send", "Send an event, which --out=events prints.", send_spec,
	    struct event_args, event_send),
	{ .run = NULL },
};
