/* The mine of a masterless minion: what this host's own mine_functions return. */

#include "base/err.h"
#include "base/macros.h"
#include "data/args.h"
#include "data/container.h"
#include "data/show.h"
#include "data/value.h"
#include "sls/function.h"
#include "sls/functions/functions.h"
#include "sls/match.h"

#define MINE_DEPTH_MAX 8

struct get_args {
	struct value *tgt;
	struct value *fun;
	const char *tgt_type;
	bool exclude_minion;
};

static const struct arg_spec get_spec[] = {
	ARG(struct get_args, tgt, ARG_ANY, "the hosts to ask", .required = true),
	ARG(struct get_args, fun, ARG_ANY, "a name in mine_functions, or several",
	    .required = true),
	ARG(struct get_args, tgt_type, ARG_TEXT, "the matcher", .fallback = "glob",
	    .alias = "expr_form"),
	ARG(struct get_args, exclude_minion, ARG_BOOL, "leave this host out"),
	{ 0 },
};

static int
require_local(struct sls_call *c, const char *function)
{
	if (!c->host->local)
		return err_set(c->err,
		    "%s would have to ask the other hosts, which thinctl cannot do; with --local "
		    "it sees this host alone",
		    function);
	return 0;
}

/* A definition is a dict of keywords, or a list of positional arguments and such dicts. */
static struct value *
run_definition(struct sls_call *c, const char *name, struct value *definition)
{
	const struct value *items =
	    list_of(c->arena, value_is_container(definition) ? definition : NULL);
	struct value *positional = list_new(c->arena);
	struct value *keywords = dict_new(c->arena);
	struct sls_call inner = *c;

	for (size_t i = 0; i < items->len; i++)
		if (items->items[i]->kind == VALUE_DICT)
			dict_extend(keywords, items->items[i]);
		else
			list_add(positional, items->items[i]);
	const struct value *function = dict_take(keywords, "mine_function");
	/* These say which other hosts may read it. */
	dict_take(keywords, "allow_tgt");
	dict_take(keywords, "allow_tgt_type");

	if (c->host->render_depth >= MINE_DEPTH_MAX)
		return err_null(c->err, "the mine function '%s' needs itself", name);
	if (inner.caller == CALLER_COMMAND)
		inner.caller = CALLER_TEMPLATE;
	c->host->render_depth++;
	struct value *result = sls_function_call(&inner,
	    function != NULL ? value_show_text(c->arena, function) : name, positional, keywords);
	c->host->render_depth--;
	return result;
}

static struct value *
definitions_of(struct sls_call *c)
{
	struct value *name = list_new(c->arena);

	list_add_text(name, "mine_functions");
	return sls_function_call(c, "config.merge", name, dict_new(c->arena));
}

static struct value *
mine_get(struct sls_call *c, const void *args)
{
	const struct get_args *a = args;
	struct match_subject subject = match_subject(c->arena, c->host, c->err);
	const struct value *names = list_split(c->arena, a->fun, ",");
	bool several = names->len > 1 || value_is_sequence(a->fun);
	struct value *found = dict_new(c->arena);

	if (require_local(c, "mine.get") < 0)
		return NULL;
	int matched = match_run(&subject, a->tgt_type, a->tgt);
	const struct value *definitions = matched >= 0 ? definitions_of(c) : NULL;
	if (definitions == NULL)
		return NULL;
	for (size_t i = 0; matched > 0 && !a->exclude_minion && i < names->len; i++) {
		const char *name = value_show_text(c->arena, names->items[i]);

		if (dict_get(definitions, name) == NULL)
			continue;
		struct value *result = run_definition(c, name, dict_get(definitions, name));
		if (result == NULL)
			return err_null_wrap(c->err, "mine.get");
		dict_set(
		    several ? dict_ensure(found, name, VALUE_DICT) : found, c->host->id, result);
	}
	return found;
}

static const struct arg_spec update_spec[] = {
	ARG_WITHOUT_EFFECT("clear", "nothing is kept"),
	ARG_REFUSED("mine_functions"),
	{ 0 },
};

static struct value *
mine_update(struct sls_call *c, UNUSED const void *args)
{
	return require_local(c, "mine.update") < 0 ? NULL : value_bool(true);
}

const struct sls_function sls_mine_functions[] = {
	{ SIGNATURE("mine.get", "What this host's mine functions return; only with --local.",
	      get_spec, struct get_args),
	    mine_get, ACCESS_ANY },
	{ SIGNATURE("mine.update", "Nothing, since mine.get is always up to date.", update_spec,
	      struct get_args),
	    mine_update, ACCESS_ANY },
	{ .run = NULL },
};
