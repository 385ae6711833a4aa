/*
 * The mine: what hosts' mine_functions return. Those functions run when mine.get asks for them.
 */

#include <string.h>

#include "base/err.h"
#include "base/macros.h"
#include "base/words.h"
#include "data/args.h"
#include "data/container.h"
#include "data/show.h"
#include "data/value.h"
#include "sls/functions/functions.h"
#include "sls/functions/mine.h"
#include "sls/functions/signing.h"
#include "sls/host/function.h"
#include "sls/host/match.h"

#define MINE_DEPTH_MAX 8

struct get_args {
	struct value *tgt;
	struct value *fun;
	const char *tgt_type;
	bool exclude_minion;
	const char *roster;
};

static const struct arg_spec get_spec[] = {
	ARG(struct get_args, tgt, ARG_ANY, "the hosts to ask", .required = true),
	ARG(struct get_args, fun, ARG_ANY, "a name in mine_functions, or several",
	    .required = true),
	ARG(struct get_args, tgt_type, ARG_TEXT, "the matcher", .fallback = "glob",
	    .alias = "expr_form"),
	ARG(struct get_args, exclude_minion, ARG_BOOL, "leave this host out"),
	ARG(struct get_args, roster, ARG_TEXT, "the kind of roster, which must be the run's"),
	{ 0 },
};

/* A definition is a dict of keywords, or a list of positional arguments and such dicts. */
static struct value *
run_definition(struct sls_call *c, const char *name, struct value *definition)
{
	const struct value *items =
	    list_of(c->arena, value_is_container(definition) ? definition : NULL);
	struct value *positional = list_new(c->arena);
	struct value *keywords = dict_new(c->arena);
	struct value *entry = dict_new(c->arena);
	struct sls_call inner = *c;

	for (size_t i = 0; i < items->len; i++)
		if (items->items[i]->kind == VALUE_DICT)
			dict_extend(keywords, items->items[i]);
		else
			list_add(positional, items->items[i]);
	const struct value *function = dict_take(keywords, "mine_function");

	for (const char *const *key = WORDS("allow_tgt", "allow_tgt_type"); *key != NULL; key++)
		if (dict_get(keywords, *key) != NULL)
			dict_set(entry, *key, dict_take(keywords, *key));
	if (inner.caller == CALLER_COMMAND)
		inner.caller = CALLER_TEMPLATE;
	c->host->render.depth++;
	struct value *result = c->host->render.depth > MINE_DEPTH_MAX ?
	    err_null(c->err, "the mine function '%s' needs itself", name) :
	    sls_function_call(&inner, function != NULL ? value_show_text(c->arena, function) : name,
		positional, keywords);

	c->host->render.depth--;
	dict_set(entry, result != NULL ? "value" : "error",
	    result != NULL ? result : value_text(c->arena, c->err->text));
	return entry;
}

struct value *
mine_collect(struct sls_call *c, const struct value *names, bool all)
{
	struct value *merged = sls_function_call(c, "config.merge",
	    list_of(c->arena, value_text(c->arena, "mine_functions")), dict_new(c->arena));
	struct value *definitions = dict_new(c->arena);
	struct value *wanted = container_new(c->arena, VALUE_SET);
	struct value *entries = dict_new(c->arena);

	if (merged == NULL)
		return NULL;
	dict_extend(definitions, merged->kind == VALUE_DICT ? merged : NULL);
	dict_extend(definitions, c->host->mine_functions);
	for (size_t i = 0; all && i < definitions->len; i++)
		set_add(wanted, definitions->keys[i]);
	/* salt-ssh also runs a function that is not listed; a masterless minion does not. */
	for (size_t i = 0; i < names->len; i++)
		if (signing_is_request(names->items[i]))
			dict_put(entries, names->items[i], signing_on_host(c, names->items[i]));
		else if (!c->host->local || dict_find(definitions, names->items[i]) != NULL)
			set_add(wanted, names->items[i]);
	for (size_t i = 0; i < wanted->len; i++)
		dict_put(entries, wanted->keys[i],
		    run_definition(c, value_show_text(c->arena, wanted->keys[i]),
			dict_find(definitions, wanted->keys[i])));
	return entries;
}

/* The hosts that match, each with what mine_collect() gave there; this one has None. */
static struct value *
gather(struct sls_call *c, const struct get_args *a, struct value *names)
{
	struct sls_host *h = c->host;
	struct match_subject subject = match_subject(c->arena, h, c->err);
	struct value *hosts = dict_new(c->arena);

	if (h->offline.has_peers && !value_is_text(a->tgt, h->id))
		return err_null(c->err,
		    "a bundle cannot ask the roster's other hosts, so the target must be '%s'",
		    h->id);
	if (h->mine.gather == NULL) {
		int matched = h->local ?
		    match_run(&subject, a->tgt_type, a->tgt) :
		    err_set(c->err, "another host's mine function or pillar cannot call it");

		if (matched > 0)
			dict_set(hosts, h->id, value_none());
		return matched >= 0 ? hosts : NULL;
	}
	if (c->caller == CALLER_HOST || c->caller == CALLER_PILLAR)
		return err_null(c->err, "it asks other hosts, so it cannot be called from %s",
		    c->caller == CALLER_HOST ? "the host" : "pillar");
	if (a->roster != NULL && strcmp(a->roster, h->mine.roster) != 0)
		return err_null(
		    c->err, "it can ask only the run's own roster, which is %s", h->mine.roster);
	if (sls_host_allow_effect(h, c->err) < 0)
		return NULL;
	return h->mine.gather(h->mine.context, c->arena,
	    &(struct sls_mine_query){ a->tgt_type, a->tgt, names }, c->err);
}

static int
is_allowed(struct sls_call *c, const struct value *entry)
{
	struct match_subject subject = match_subject(c->arena, c->host, c->err);
	const char *matcher = dict_text(entry, "allow_tgt_type");

	if (entry == NULL || !value_given(dict_get(entry, "allow_tgt")))
		return entry != NULL;
	return match_run(
	    &subject, matcher != NULL ? matcher : "glob", dict_get(entry, "allow_tgt"));
}

static struct value *
read_mine(struct sls_call *c, const struct get_args *a)
{
	struct value *names = list_split(c->arena, a->fun, ",");
	bool several = names->len > 1 || value_is_sequence(a->fun);
	struct value *found = dict_new(c->arena);

	for (size_t i = 0; i < names->len; i++)
		if (names->items[i]->kind != VALUE_STR)
			return err_null(c->err, "a function's name must be text");
	const struct value *hosts = gather(c, a, names);

	for (size_t i = 0; hosts != NULL && i < hosts->len; i++) {
		const struct value *entries = hosts->items[i];

		if (!value_given(entries) && a->exclude_minion)
			continue;
		if (!value_given(entries) && (entries = mine_collect(c, names, false)) == NULL)
			return NULL;
		for (size_t k = 0; k < names->len; k++) {
			const struct value *entry = dict_find(entries, names->items[k]);
			int allowed = is_allowed(c, entry);

			if (allowed > 0 && dict_get(entry, "value") == NULL)
				allowed = err_set(c->err, "%s on %s: %s", names->items[k]->str.ptr,
				    hosts->keys[i]->str.ptr, dict_text(entry, "error"));
			if (allowed < 0)
				return NULL;
			if (allowed > 0)
				dict_put(several ?
					dict_ensure(found, names->items[k]->str.ptr, VALUE_DICT) :
					found,
				    hosts->keys[i], dict_get(entry, "value"));
		}
	}
	return hosts != NULL ? found : NULL;
}

static struct value *
mine_get(struct sls_call *c, const void *args)
{
	struct value *found = read_mine(c, args);

	return found != NULL ? found : err_null_wrap(c->err, "mine.get");
}

static const struct arg_spec update_spec[] = {
	ARG_WITHOUT_EFFECT("clear", "nothing is kept"),
	ARG_REFUSED("mine_functions"),
	{ 0 },
};

static struct value *
mine_update(UNUSED struct sls_call *c, UNUSED const void *args)
{
	return value_bool(true);
}

const struct sls_function sls_mine_functions[] = {
	DEFINE("mine.get", "What the mine functions of the roster's hosts return.", get_spec,
	    struct get_args, mine_get),
	DEFINE("mine.update", "Nothing, since mine.get is up to date in each run.", update_spec,
	    struct get_args, mine_update),
	{ .run = NULL },
};
