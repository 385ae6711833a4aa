/* The state.* functions that take their states from an argument, and not from the tree. */

#include "base/err.h"
#include "base/str.h"
#include "data/args.h"
#include "data/container.h"
#include "data/show.h"
#include "data/value.h"
#include "sls/compile/high.h"
#include "sls/files/roots.h"
#include "sls/functions/functions.h"
#include "sls/functions/state_options.h"
#include "sls/host/function.h"
#include "sls/host/host.h"
#include "sls/plan/run.h"
#include "sls/render/renderer.h"

struct given_args {
	struct value *data;
	const char *tem;
	struct run_options options;
};

#define OPTION_ROWS ARGS_FROM(struct given_args, options, state_options_spec)

static const struct arg_spec high_spec[] = {
	ARG(struct given_args, data, ARG_DICT, "what an SLS file would hold", .required = true),
	OPTION_ROWS,
	{ 0 },
};

static const struct arg_spec low_spec[] = {
	ARG(struct given_args, data, ARG_DICT, "state, fun, name and the state's other arguments",
	    .required = true),
	OPTION_ROWS,
	{ 0 },
};

static const struct arg_spec template_spec[] = {
	ARG(struct given_args, tem, ARG_TEXT, "an SLS file on the host, or a salt:// URL",
	    .required = true),
	OPTION_ROWS,
	{ 0 },
};

static const struct arg_spec template_str_spec[] = {
	ARG(struct given_args, tem, ARG_TEXT, "the text of an SLS file", .required = true),
	OPTION_ROWS,
	{ 0 },
};

/* Gives the declarations. It may fill in `source`, which starts as one without a file. */
typedef struct value *declarer(struct sls_call *, const struct given_args *, struct sls_source *);

static struct value *
run_given(struct sls_call *c, const struct given_args *a, declarer *declare)
{
	struct high high;

	state_options_start(c, &a->options, &high);
	state_options_check_dry_run(&high, &a->options);
	struct sls_source source = { .host = c->host,
		.caller = CALLER_TEMPLATE,
		.env = sls_option(c->host, "saltenv", "base"),
		.sls = "" };
	struct value *data = high.errors->len == 0 ? declare(c, a, &source) : dict_new(c->arena);

	if (data == NULL)
		return NULL;
	if (data->kind != VALUE_DICT)
		return err_null(c->err, "%s must map IDs to states, but is a %s", source.file,
		    value_type_name(data));
	high_add(&high, data, &source);
	high_resolve(&high);
	if (high.errors->len == 0)
		return run_states(c, high_to_lows(&high), NULL);
	c->retcode = 1;
	return high.errors;
}

static struct value *
declare_high(UNUSED struct sls_call *c, const struct given_args *a, UNUSED struct sls_source *s)
{
	return a->data;
}

static struct value *
declare_low(struct sls_call *c, const struct given_args *a, UNUSED struct sls_source *source)
{
	const struct value *low = a->data;
	const struct value *id = dict_get(low, dict_get(low, "__id__") != NULL ? "__id__" : "name");
	struct value *data = dict_new(c->arena);

	if (dict_text(low, "state") == NULL || dict_text(low, "fun") == NULL ||
	    dict_get(low, "name") == NULL)
		return err_null(c->err, "state.low needs the keys state, fun and name");
	struct value *body = dict_ensure(data, value_show_text(c->arena, id), VALUE_DICT);
	struct value *arguments = dict_ensure(body, dict_text(low, "state"), VALUE_LIST);

	list_add(arguments, dict_get(low, "fun"));
	for (size_t i = 0; i < low->len; i++) {
		const char *key = value_show_text(c->arena, low->keys[i]);

		if (str_among(key, "__sls__ __env__")) {
			dict_set(body, key, low->items[i]);
		} else if (!str_among(key, "state fun __id__")) {
			list_add(arguments, dict_new(c->arena));
			dict_set(arguments->items[arguments->len - 1], key, low->items[i]);
		}
	}
	return data;
}

static struct value *
declare_text(struct sls_call *c, const struct given_args *a, struct sls_source *source)
{
	struct str text = str_of(a->tem);

	source->path = "";
	source->file = "<template-str>";
	return renderer_run(c->arena, source, &text, NULL, c->err);
}

static struct value *
declare_from_roots(struct sls_call *c, const char *text, struct sls_source *source)
{
	struct salt_url url;

	if (salt_url_parse(c->arena, text, source->env, &url, c->err) < 0)
		return NULL;
	source->env = url.env;
	source->path = url.path;
	source->file = roots_find(c->arena, &c->host->files, url.env, url.path);
	if (source->file == NULL)
		return err_null(c->err, "there is no %s in the environment '%s'", text, url.env);
	return renderer_run(c->arena, source, NULL, NULL, c->err);
}

/* What another machine has sent must not become a way to read or run anything on the master. */
static struct value *
declare_file(struct sls_call *c, const struct given_args *a, struct sls_source *source)
{
	struct sls_host *h = c->host;
	const char *path =
	    str_printf(c->arena, "%s%s", a->tem, str_ends(str_of(a->tem), ".sls") ? "" : ".sls");

	if (str_starts(str_of(path), "salt://"))
		return declare_from_roots(c, path, source);
	const struct value *text = sls_function_forward(
	    c, "file.read", list_of(c->arena, value_text(c->arena, path)), dict_new(c->arena));

	if (text == NULL)
		return NULL;
	if (text->kind != VALUE_STR)
		return err_null(c->err, "%s cannot be read as text", path);
	source->file = path;
	source->path = h->local ? "" : NULL;
	source->caller = h->local ? CALLER_TEMPLATE : CALLER_HOST;
	h->grants->sealed = !h->local;
	struct value *data = renderer_run(c->arena, source, &text->str, NULL, c->err);

	if (!h->local && dict_get(data, "include") != NULL)
		return err_null(
		    c->err, "%s is the host's file, so it cannot include the master's", path);
	return data;
}

static struct value *
state_high(struct sls_call *c, const void *args)
{
	return run_given(c, args, declare_high);
}

static struct value *
state_low(struct sls_call *c, const void *args)
{
	return run_given(c, args, declare_low);
}

static struct value *
state_template(struct sls_call *c, const void *args)
{
	return run_given(c, args, declare_file);
}

static struct value *
state_template_str(struct sls_call *c, const void *args)
{
	return run_given(c, args, declare_text);
}

const struct sls_function sls_given_state_functions[] = {
	DEFINE("state.high", "Apply declarations that are given as data.", high_spec,
	    struct given_args, state_high, .access = ACCESS_COMMAND),
	DEFINE("state.low", "Apply one state that is given as low data.", low_spec,
	    struct given_args, state_low, .access = ACCESS_COMMAND),
	DEFINE("state.template", "Apply one SLS file, by its path.", template_spec,
	    struct given_args, state_template, .access = ACCESS_COMMAND),
	DEFINE("state.template_str", "Apply an SLS file that is given as text.", template_str_spec,
	    struct given_args, state_template_str, .access = ACCESS_COMMAND),
	{ .run = NULL },
};
