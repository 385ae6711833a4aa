/* The module `match`: whether a target selects this host, and choices that depend on that. */

#include "base/err.h"
#include "base/str.h"
#include "data/args.h"
#include "data/container.h"
#include "data/value.h"
#include "sls/functions/functions.h"
#include "sls/functions/lookup.h"
#include "sls/host/function.h"
#include "sls/host/host.h"
#include "sls/host/match.h"

struct match_args {
	struct value *tgt;
	const char *minion_id;
	const char *delimiter;
	const char *tgt_type;
	struct value *merge;
	bool merge_lists;
	struct value *fallback;
};

#define TARGET_ROW ARG(struct match_args, tgt, ARG_ANY, "the expression", .required = true)
#define MINION_ID_ROW \
	ARG(struct match_args, minion_id, ARG_TEXT, "match this name instead of the host's")
#define TARGET_TYPE_ROW \
	ARG(struct match_args, tgt_type, ARG_TEXT, "the matcher", .fallback = "compound")
#define MERGE_ROW ARG(struct match_args, merge, ARG_ANY, "a dict to merge over what matched")
#define MERGE_LISTS_ROW \
	ARG(struct match_args, merge_lists, ARG_BOOL, "add to lists instead of replacing them")

static const struct arg_spec address_spec[] = {
	TARGET_ROW,
	{ 0 },
};

static const struct arg_spec name_spec[] = {
	TARGET_ROW,
	MINION_ID_ROW,
	{ 0 },
};

static const struct arg_spec data_spec[] = {
	TARGET_ROW,
	ARG(struct match_args, delimiter, ARG_TEXT, "between the parts of the path",
	    .fallback = ":"),
	{ 0 },
};

/* A malformed expression is an error. Salt answers False, which a "not" turns into every host. */
static int
matches(
    struct sls_call *c, const struct match_args *a, const char *matcher, struct value *expression)
{
	struct match_subject subject = match_subject(c->arena, c->host, c->err);

	if (!str_among(
		matcher, "compound glob grain grain_pcre ipcidr list pcre pillar pillar_pcre"))
		return err_set(c->err, "match: there is no matcher '%s'", matcher);
	if (a->minion_id != NULL)
		subject.id = a->minion_id;
	if (a->delimiter != NULL)
		subject.delimiter = a->delimiter;
	return match_run(&subject, matcher, expression);
}

static struct value *
run_matcher(struct sls_call *c, const struct match_args *a, const char *matcher)
{
	int found = matches(c, a, matcher, a->tgt);

	return found < 0 ? NULL : value_bool(found > 0);
}

#define DEFINE_MATCHER(matcher) \
	static struct value *run_##matcher(struct sls_call *c, const void *args) \
	{ \
		return run_matcher(c, args, #matcher); \
	}

DEFINE_MATCHER(compound)
DEFINE_MATCHER(glob)
DEFINE_MATCHER(grain)
DEFINE_MATCHER(grain_pcre)
DEFINE_MATCHER(ipcidr)
DEFINE_MATCHER(list)
DEFINE_MATCHER(pcre)
DEFINE_MATCHER(pillar)
DEFINE_MATCHER(pillar_pcre)

static const struct arg_spec filter_by_spec[] = {
	ARG_NAMED(
	    "lookup", struct match_args, tgt, ARG_DICT, "values by expression", .required = true),
	TARGET_TYPE_ROW,
	MINION_ID_ROW,
	MERGE_ROW,
	MERGE_LISTS_ROW,
	ARG_NAMED("default", struct match_args, fallback, ARG_ANY, "the key to use if none matches",
	    .fallback = "default"),
	{ 0 },
};

static struct value *
match_filter_by(struct sls_call *c, const void *args)
{
	const struct match_args *a = args;

	for (size_t i = 0; i < a->tgt->len; i++) {
		int found = matches(c, a, a->tgt_type, a->tgt->keys[i]);

		if (found < 0)
			return NULL;
		if (found > 0)
			return lookup_merge_over(
			    c->arena, a->tgt->items[i], a->merge, a->merge_lists, c->err);
	}
	struct value *fallback = dict_find(a->tgt, a->fallback);
	return fallback != NULL ? fallback : value_none();
}

static const struct arg_spec search_by_spec[] = {
	ARG_NAMED("lookup", struct match_args, tgt, ARG_DICT, "lists of expressions, by name",
	    .required = true),
	TARGET_TYPE_ROW,
	MINION_ID_ROW,
	{ 0 },
};

static struct value *
match_search_by(struct sls_call *c, const void *args)
{
	const struct match_args *a = args;
	struct value *names = list_new(c->arena);

	for (size_t i = 0; i < a->tgt->len; i++) {
		const struct value *expressions = list_of(c->arena, a->tgt->items[i]);

		for (size_t k = 0; k < expressions->len; k++) {
			int found = matches(c, a, a->tgt_type, expressions->items[k]);

			if (found < 0)
				return NULL;
			if (found > 0)
				list_add(names, a->tgt->keys[i]);
		}
	}
	return names->len > 0 ? names : value_none();
}

static const struct arg_spec ifelse_spec[] = {
	ARG_NAMED("args", struct match_args, tgt, ARG_REST,
	    "pairs of condition and value, then a default"),
	TARGET_TYPE_ROW,
	MINION_ID_ROW,
	MERGE_ROW,
	MERGE_LISTS_ROW,
	{ 0 },
};

static struct value *
match_ifelse(struct sls_call *c, const void *args)
{
	const struct match_args *a = args;

	if (a->tgt->len % 2 == 0)
		return err_null(
		    c->err, "ifelse takes pairs of condition and value, and then a default");
	for (size_t i = 0; i + 1 < a->tgt->len; i += 2) {
		struct value *condition = a->tgt->items[i];
		int found = condition->kind == VALUE_BOOL ? condition->boolean :
							    matches(c, a, a->tgt_type, condition);

		if (found < 0)
			return NULL;
		if (found > 0)
			return lookup_merge_over(
			    c->arena, a->tgt->items[i + 1], a->merge, a->merge_lists, c->err);
	}
	return a->tgt->items[a->tgt->len - 1];
}

const struct sls_function sls_match_functions[] = {
	DEFINE("match.compound", "Whether the host matches a compound expression.", name_spec,
	    struct match_args, run_compound),
	DEFINE("match.glob", "Whether the host matches a glob.", name_spec, struct match_args,
	    run_glob),
	DEFINE("match.grain", "Whether the host matches a glob on a grain.", data_spec,
	    struct match_args, run_grain),
	DEFINE("match.grain_pcre", "Whether the host matches a regular expression on a grain.",
	    data_spec, struct match_args, run_grain_pcre),
	DEFINE("match.ipcidr", "Whether the host matches an address or a network.", address_spec,
	    struct match_args, run_ipcidr),
	DEFINE("match.list", "Whether the host matches a list of names.", name_spec,
	    struct match_args, run_list),
	DEFINE("match.pcre", "Whether the host matches a regular expression.", name_spec,
	    struct match_args, run_pcre),
	DEFINE("match.pillar", "Whether the host matches a glob on a pillar value.", data_spec,
	    struct match_args, run_pillar),
	DEFINE("match.pillar_pcre",
	    "Whether the host matches a regular expression on a pillar value.", data_spec,
	    struct match_args, run_pillar_pcre),
	DEFINE("match.filter_by", "The value of the first expression that matches.", filter_by_spec,
	    struct match_args, match_filter_by),
	DEFINE("match.ifelse", "The value after the first condition that holds.", ifelse_spec,
	    struct match_args, match_ifelse),
	DEFINE("match.search_by", "The names whose expressions match.", search_by_spec,
	    struct match_args, match_search_by),
	{ .run = NULL },
};
