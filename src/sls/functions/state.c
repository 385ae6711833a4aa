#include "base/err.h"
#include "base/macros.h"
#include "base/str.h"
#include "data/args.h"
#include "data/compare.h"
#include "data/container.h"
#include "data/show.h"
#include "data/value.h"
#include "sls/compile/graph.h"
#include "sls/compile/high.h"
#include "sls/files/roots.h"
#include "sls/functions/functions.h"
#include "sls/functions/state.h"
#include "sls/functions/state_options.h"
#include "sls/host/function.h"
#include "sls/host/host.h"
#include "sls/host/location.h"
#include "sls/plan/check.h"
#include "sls/plan/run.h"
#include "sls/render/template.h"
#include "sls/render/top.h"

struct state_args {
	const char *subject; /* state.single's function, state.sls_id's ID, or a top file */
	struct value *mods;
	struct value *name;
	struct value *whitelist;
	struct value *keywords;
	struct run_options options;
};

enum goal {
	GOAL_RUN,
	GOAL_SHOW_HIGH,
	GOAL_SHOW_LOW,
	GOAL_SHOW_STATES,
	GOAL_SHOW_GRAPH,
};

#define OPTION_ROWS ARGS_FROM(struct state_args, options, state_options_spec)
#define MODS_ROW(...) \
	ARG(struct state_args, mods, ARG_ANY, "SLS names or globs, as a list or with commas", \
	    __VA_ARGS__)
#define WHITELIST_ROW \
	ARG(struct state_args, whitelist, ARG_ANY, "take only these SLS names from the top file")

static const struct arg_spec apply_spec[] = { MODS_ROW(.required = false), OPTION_ROWS,
	WHITELIST_ROW, { 0 } };
static const struct arg_spec sls_spec[] = { MODS_ROW(.required = true), OPTION_ROWS, { 0 } };
static const struct arg_spec highstate_spec[] = { OPTION_ROWS, WHITELIST_ROW, { 0 } };

static const struct arg_spec top_spec[] = {
	ARG_NAMED("topfn", struct state_args, subject, ARG_TEXT, "the top file", .required = true),
	OPTION_ROWS,
	{ 0 },
};

static const struct arg_spec sls_id_spec[] = {
	ARG_NAMED("id_", struct state_args, subject, ARG_TEXT, "the ID", .required = true),
	MODS_ROW(.required = true),
	OPTION_ROWS,
	{ 0 },
};

static const struct arg_spec single_spec[] = {
	ARG_NAMED(
	    "fun", struct state_args, subject, ARG_TEXT, "the state function", .required = true),
	ARG(struct state_args, name, ARG_ANY, "its name, and its ID", .required = true),
	ARG_NAMED("test", struct state_args, options.test, ARG_ANY, "change nothing"),
	ARG_NAMED("pillar", struct state_args, options.pillar, ARG_DICT, "merged over the pillar"),
	ARG_NAMED("saltenv", struct state_args, options.saltenv, ARG_TEXT, "the environment"),
	ARG_NAMED(
	    "pillarenv", struct state_args, options.pillarenv, ARG_TEXT, "that of the pillar"),
	ARG_NAMED("queue", struct state_args, options.queue, ARG_ANY, QUEUE_HELP),
	ARG_NAMED("concurrent", struct state_args, options.concurrent, ARG_ANY, CONCURRENT_HELP),
	ARG(struct state_args, keywords, ARG_KEYWORDS, "the state's own arguments"),
	{ 0 },
};

void
sls_load_named(struct high *high, struct value *mods)
{
	struct value *matches = dict_new(high->arena);

	dict_set(
	    matches, sls_option(high->host, "saltenv", "base"), list_split(high->arena, mods, ","));
	if (matches->items[0]->len == 0)
		list_add_text(high->errors, "no SLS was named");
	if (high->errors->len == 0)
		high_load(high, matches);
}

/* NULL if there are errors. `name` is NULL for the usual top file. */
static struct value *
read_top(struct high *high, const char *name)
{
	struct sls_host *h = high->host;
	struct top top;
	struct err e;

	if (high->errors->len > 0)
		return NULL;
	if (top_of_states(h, sls_option(h, "saltenv", NULL),
		name != NULL ? name : sls_option(h, "state_top", "top.sls"), &top, &e) == 0)
		return top.matches;
	location_add_error(high->arena, high->errors, NULL, "top file: %s", e.text);
	return NULL;
}

/* Returns false if the top file was read, and gives the host nothing. */
static bool
load_top(struct high *high, const char *name, struct value *whitelist)
{
	const struct value *wanted = list_split(high->arena, whitelist, ",");
	const struct value *matches = read_top(high, name);

	if (matches == NULL)
		return true;

	for (size_t i = 0; wanted->len > 0 && i < matches->len; i++)
		for (size_t k = matches->items[i]->len; k-- > 0;)
			if (list_find(wanted, matches->items[i]->items[k]) == CONTAINER_NOT_FOUND)
				container_remove_at(matches->items[i], k);
	high_load(high, matches);
	return matches->len > 0;
}

static struct value *
show_lows(struct arena *ar, struct lows lows, enum goal goal)
{
	struct value *shown = list_new(ar);

	for (size_t i = 0; i < lows.len; i++) {
		struct value *sls = dict_get(lows.items[i].data, "__sls__");

		if (goal == GOAL_SHOW_LOW)
			list_add(shown, lows.items[i].data);
		else if (list_find(shown, sls) == CONTAINER_NOT_FOUND)
			list_add(shown, sls);
	}
	return shown;
}

static struct value *
finish(struct sls_call *c, struct high *high, enum goal goal, const char *only)
{
	struct value *graph = goal == GOAL_SHOW_GRAPH && high->errors->len == 0 ?
	    graph_as_dot(c->arena, high_to_lows(high), high->errors) :
	    NULL;

	if (high->errors->len > 0) {
		c->retcode = 1;
		return high->errors;
	}
	if (goal == GOAL_SHOW_GRAPH)
		return graph;
	if (goal == GOAL_SHOW_HIGH)
		return high_show(high);
	if (goal == GOAL_RUN)
		return run_states(c, high_to_lows(high), only);
	return show_lows(c->arena, high_to_lows(high), goal);
}

static struct value *
compile(struct sls_call *c, const struct state_args *a, enum goal goal)
{
	struct high high;

	state_options_start(c, &a->options, &high);
	if (goal == GOAL_RUN)
		state_options_check_dry_run(&high, &a->options);
	if (a->mods != NULL)
		sls_load_named(&high, a->mods);
	else if (!load_top(&high, a->subject, a->whitelist) && goal == GOAL_RUN)
		return run_nothing(c);
	/* Salt's show_sls, show_highstate and show_low_sls leave extend and the like undone. */
	if (goal == GOAL_RUN || goal == GOAL_SHOW_GRAPH ||
	    (goal != GOAL_SHOW_HIGH && a->mods == NULL))
		high_resolve(&high);
	else if (high.errors->len == 0)
		high_verify(&high);
	return finish(c, &high, goal, NULL);
}

static struct value *
state_apply(struct sls_call *c, const void *args)
{
	return compile(c, args, GOAL_RUN);
}

/* With `may_follow`, any error may be due to a file that needs the host and was left out. */
static void
sort_errors(struct compiled *tree, struct high *high, bool may_follow)
{
	for (size_t i = 0; i < high->errors->len; i++) {
		struct value *error = high->errors->items[i];
		bool is_unknown = may_follow || sls_is_unknown(high->host, error->str);

		list_add(is_unknown ? tree->unchecked : tree->errors, error);
	}
	container_clear(high->errors);
}

/* Adds an unknown that no error has told of. Returns whether there has been any. */
static bool
note_unknowns(struct compiled *tree, const struct sls_host *h, size_t before)
{
	struct err e;

	if (sls_check_unknowns(h, before, &e) < 0 && tree->unchecked->len == 0)
		list_add_text(tree->unchecked, e.text);
	return tree->unchecked->len > 0;
}

/* Goes on after an error while the declarations are well formed, so that all errors are shown. */
static struct compiled
compile_leniently(struct sls_call *c, const struct state_args *a)
{
	static void (*const steps[])(struct high *) = { high_verify, high_extend, high_verify,
		high_reverse_requisites, high_exclude };
	struct compiled tree = { .errors = list_new(c->arena), .unchecked = list_new(c->arena) };
	size_t unknowns = c->host->facts.unknowns->len;
	bool is_sound = true;
	struct high high;

	state_options_start(c, &a->options, &high);
	sort_errors(&tree, &high, false);
	tree.loaded = high.loaded;
	/* With a part of the pillar, every state would be a guess. */
	if (note_unknowns(&tree, c->host, unknowns))
		return tree;
	container_clear(c->host->facts.pillar_errors);
	if (a->mods != NULL) {
		sls_load_named(&high, a->mods);
	} else if (!load_top(&high, NULL, a->whitelist)) {
		tree.is_empty = tree.errors->len == 0;
		list_add_text(tree.errors, "no top file gives this host any states");
	}
	sort_errors(&tree, &high, false);
	bool is_partial = note_unknowns(&tree, c->host, unknowns);

	for (size_t i = 0; i < COUNT_OF(steps) && is_sound; i++) {
		steps[i](&high);
		is_sound = steps[i] != high_verify || high.errors->len == 0;
		sort_errors(&tree, &high, is_partial && steps[i] != high_verify);
	}
	if (is_sound)
		tree.lows = high_to_lows(&high);
	return tree;
}

struct compiled
sls_compile_leniently(struct sls_call *c, struct value *mods, const struct run_options *options)
{
	return compile_leniently(c, &(struct state_args){ .mods = mods, .options = *options });
}

static struct value *
state_check(struct sls_call *c, const void *args)
{
	return check_states(c, compile_leniently(c, args));
}

static struct value *
state_show_high(struct sls_call *c, const void *args)
{
	return compile(c, args, GOAL_SHOW_HIGH);
}

static struct value *
state_show_low(struct sls_call *c, const void *args)
{
	return compile(c, args, GOAL_SHOW_LOW);
}

static struct value *
state_show_states(struct sls_call *c, const void *args)
{
	return compile(c, args, GOAL_SHOW_STATES);
}

static struct value *
state_graph(struct sls_call *c, const void *args)
{
	return compile(c, args, GOAL_SHOW_GRAPH);
}

static struct value *
state_show_top(struct sls_call *c, const void *args)
{
	const struct state_args *a = args;
	struct high high;

	state_options_start(c, &a->options, &high);
	struct value *matches = read_top(&high, NULL);
	return matches != NULL ? matches : finish(c, &high, GOAL_SHOW_HIGH, NULL);
}

static struct value *
state_show_usage(struct sls_call *c, const void *args)
{
	const struct state_args *a = args;
	const struct value *envs = roots_envs(c->arena, &c->host->files);
	struct value *usage = dict_new(c->arena);
	struct high high;

	state_options_start(c, &a->options, &high);
	const struct value *matches = read_top(&high, NULL);
	for (size_t i = 0; matches != NULL && i < envs->len; i++) {
		const struct value *all =
		    roots_list_sls(c->arena, &c->host->files, envs->items[i]->str.ptr, c->err);
		struct value *entry = dict_ensure(usage, envs->items[i]->str.ptr, VALUE_DICT);
		struct value *used = dict_ensure(entry, "used", VALUE_LIST);
		struct value *unused = dict_ensure(entry, "unused", VALUE_LIST);

		if (all == NULL)
			return NULL;
		for (size_t k = 0; k < all->len; k++)
			list_add(list_find(dict_find(matches, envs->items[i]), all->items[k]) !=
				    CONTAINER_NOT_FOUND ?
				used :
				unused,
			    all->items[k]);
		dict_set_int(entry, "count_all", (int64_t)all->len);
		dict_set_int(entry, "count_used", (int64_t)used->len);
		dict_set_int(entry, "count_unused", (int64_t)unused->len);
	}
	return matches != NULL ? usage : finish(c, &high, GOAL_SHOW_HIGH, NULL);
}

static struct value *
state_sls_id(struct sls_call *c, const void *args)
{
	const struct state_args *a = args;
	struct high high;

	state_options_start(c, &a->options, &high);
	state_options_check_dry_run(&high, &a->options);
	sls_load_named(&high, a->mods);
	high_resolve(&high);
	if (high.errors->len == 0 && dict_get(high.ids, a->subject) == NULL)
		location_add_error(high.arena, high.errors, NULL, "there is no ID '%s' in %s",
		    a->subject, value_repr(c->arena, a->mods));
	return finish(c, &high, GOAL_RUN, a->subject);
}

static struct value *
state_single(struct sls_call *c, const void *args)
{
	const struct state_args *a = args;
	struct value *data = dict_new(c->arena);
	struct value *body = dict_ensure(data, value_show_text(c->arena, a->name), VALUE_DICT);
	struct value *arguments = dict_ensure(body, a->subject, VALUE_LIST);
	struct high high;

	for (size_t i = 0; i < a->keywords->len; i++) {
		list_add(arguments, dict_new(c->arena));
		dict_put(arguments->items[i], a->keywords->keys[i], a->keywords->items[i]);
	}
	state_options_start(c, &a->options, &high);
	state_options_check_dry_run(&high, &a->options);
	dict_set(body, "__sls__", value_none());
	high_add(&high, data,
	    &(struct sls_source){ .env = sls_option(c->host, "saltenv", "base"), .sls = "" });
	high_resolve(&high);
	return finish(c, &high, GOAL_RUN, NULL);
}

static int
check_readable(struct sls_call *c, const char *sls)
{
	const struct roots *roots = &c->host->files;
	const char *env = sls_option(c->host, "saltenv", "base");
	const char *path = roots_find_sls(c->arena, roots, env, sls);
	struct str text;

	return path != NULL ?
	    roots_read(c->arena, roots_find(c->arena, roots, env, path), &text, c->err) :
	    0;
}

static struct value *
state_sls_exists(struct sls_call *c, const void *args)
{
	const struct state_args *a = args;
	const struct value *names = list_split(c->arena, a->mods, ",");
	struct value *shown = compile(c, a, GOAL_SHOW_HIGH);

	/* What could not be read is not thereby missing. */
	if (c->host->facts.pillar_errors->len > 0)
		return shown;
	for (size_t i = 0; i < names->len; i++)
		if (check_readable(c, value_show_text(c->arena, names->items[i])) < 0)
			return NULL;
	bool exists = c->retcode == 0;
	c->retcode = 0;
	return value_bool(exists);
}

static struct value *
state_id_exists(struct sls_call *c, const void *args)
{
	const struct state_args *a = args;
	const struct value *wanted = list_split(c->arena, value_text(c->arena, a->subject), ",");
	struct value *ids = compile(c, a, GOAL_SHOW_HIGH);
	bool all = true;

	for (size_t i = 0; i < wanted->len; i++)
		all &= dict_find(ids, wanted->items[i]) != NULL;
	return c->retcode == 0 ? value_bool(all) : ids;
}

const struct sls_function sls_state_functions[] = {
	DEFINE("state.apply", "Apply SLS files, or else the top file.", apply_spec,
	    struct state_args, state_apply, .access = ACCESS_COMMAND),
	DEFINE("state.check",
	    "List what would be refused, is missing or looks like a typo. Changes nothing.",
	    apply_spec, struct state_args, state_check, .access = ACCESS_COMMAND),
	DEFINE("state.graph", "The states of SLS files and their requisites, as a DOT graph.",
	    sls_spec, struct state_args, state_graph, .access = ACCESS_COMMAND),
	DEFINE("state.graph_highstate",
	    "The top file's states and their requisites, as a DOT graph.", highstate_spec,
	    struct state_args, state_graph, .access = ACCESS_COMMAND),
	DEFINE("state.highstate", "Apply the top file.", highstate_spec, struct state_args,
	    state_apply, .access = ACCESS_COMMAND),
	DEFINE("state.id_exists", "Whether SLS files have these IDs.", sls_id_spec,
	    struct state_args, state_id_exists, .access = ACCESS_COMMAND),
	DEFINE("state.show_highstate", "The top file's declarations.", highstate_spec,
	    struct state_args, state_show_high, .access = ACCESS_COMMAND),
	DEFINE("state.show_low_sls", "The states of SLS files, in order.", sls_spec,
	    struct state_args, state_show_low, .access = ACCESS_COMMAND),
	DEFINE("state.show_lowstate", "The top file's states, in order.", highstate_spec,
	    struct state_args, state_show_low, .access = ACCESS_COMMAND),
	DEFINE("state.show_sls", "The declarations of SLS files.", sls_spec, struct state_args,
	    state_show_high, .access = ACCESS_COMMAND),
	DEFINE("state.show_state_usage", "Which SLS files the top file names.", highstate_spec,
	    struct state_args, state_show_usage, .access = ACCESS_COMMAND),
	DEFINE("state.show_states", "The SLS files that have states.", highstate_spec,
	    struct state_args, state_show_states, .access = ACCESS_COMMAND),
	DEFINE("state.show_top", "What the top file gives this host.", highstate_spec,
	    struct state_args, state_show_top, .access = ACCESS_COMMAND),
	DEFINE("state.single", "Apply one state function.", single_spec, struct state_args,
	    state_single, .access = ACCESS_COMMAND),
	DEFINE("state.sls", "Apply SLS files.", sls_spec, struct state_args, state_apply,
	    .access = ACCESS_COMMAND),
	DEFINE("state.sls_exists", "Whether SLS files exist and compile.", sls_spec,
	    struct state_args, state_sls_exists, .access = ACCESS_COMMAND),
	DEFINE("state.sls_id", "Apply one ID and what it needs.", sls_id_spec, struct state_args,
	    state_sls_id, .access = ACCESS_COMMAND),
	DEFINE("state.test", "state.apply with test=True.", apply_spec, struct state_args,
	    state_apply, .access = ACCESS_COMMAND),
	DEFINE("state.top", "Apply another top file.", top_spec, struct state_args, state_apply,
	    .access = ACCESS_COMMAND),
	{ .run = NULL },
};

bool
sls_function_is_orchestration(const char *name)
{
	return str_among(name, "state.orchestrate state.orch");
}

bool
sls_function_runs_states(const char *name)
{
	const struct sls_function *f = sls_function_find(name);

	for (const struct sls_function *given = sls_given_state_functions; given->run != NULL;
	     given++)
		if (f == given)
			return true;
	if (sls_function_is_orchestration(name))
		return true;
	return f != NULL &&
	    (f->run == state_apply || f->run == state_single || f->run == state_sls_id);
}

bool
sls_function_gives_results(const char *name)
{
	return sls_function_runs_states(name) || str_is(str_of(name), "state.diff");
}

bool
sls_function_is_preview(const char *name)
{
	return str_among(name, "state.check state.diff state.render");
}
