/*
 * The external pillar stack. A configuration file is a template that lists YAML files. Those are
 * templates too, and each sees what the earlier ones have put on the stack.
 */

#include <string.h>

#include "base/fs.h"
#include "base/glob.h"
#include "base/path.h"
#include "data/container.h"
#include "data/merge.h"
#include "data/show.h"
#include "data/yaml.h"
#include "jinja/runtime.h"
#include "sls/host/source.h"
#include "sls/pillar/external.h"
#include "sls/pillar/stack_merge.h"
#include "sls/render/objects.h"
#include "sls/render/renderer.h"
#include "sls/render/template.h"
#include "sls/sdb/sdb.h"

#define ENVIRONMENT "__env__"

struct traverse_args {
	struct value *data;
	struct value *key;
	struct value *fallback;
	const char *delimiter;
};

static const struct arg_spec traverse_spec[] = {
	ARG(struct traverse_args, data, ARG_ANY, "dicts and lists", .required = true),
	ARG(struct traverse_args, key, ARG_ANY, "a path such as app:port", .required = true),
	ARG_NAMED("default", struct traverse_args, fallback, ARG_ANY, "if it is missing"),
	ARG(struct traverse_args, delimiter, ARG_TEXT, "between the parts", .fallback = ":"),
	{ 0 },
};

static struct value *
call_traverse(
    struct jinja *j, UNUSED struct value *self, struct value *positional, struct value *keywords)
{
	static const struct signature signature =
	    SIGNATURE("traverse", "", traverse_spec, struct traverse_args);
	const struct traverse_args *a =
	    args_bind(j->arena, &signature, positional, keywords, j->err);
	struct value *data = a != NULL ? jinja_defined(j, a->data) : NULL;

	if (data == NULL)
		return NULL;
	struct value *found = value_traverse_by(j->arena, data, a->key, a->delimiter);

	return found != NULL ? found : a->fallback != NULL ? a->fallback : value_none();
}

static const struct jinja_class traverse_class = { .base = { .name = "function" },
	.call = call_traverse };

static struct value *
variables_of(const struct external_call *c, const char *config)
{
	struct arena *ar = c->arena;
	struct value *variables = dict_new(ar);
	struct value *own = dict_ensure(variables, "__stack__", VALUE_DICT);

	dict_set(own, "traverse", value_object(ar, &traverse_class.base, NULL));
	dict_set_text(own, "cfg_path", config);
	dict_set(variables, "__opts__", opts_object(ar));
	dict_set(variables, "__salt__", salt_object(ar));
	dict_set(variables, "__grains__", grains_object(ar));
	dict_set_text(variables, "minion_id", c->host->id);
	dict_set(variables, "pillar", c->pillar);
	dict_set_text(variables, "pillarenv", sls_option(c->host, "pillarenv", NULL));
	return variables;
}

/* A configuration is a YAML list, or else has a name on each line. */
static struct value *
names_in(struct arena *ar, struct str text)
{
	struct err ignored;
	struct value *names = yaml_load(ar, text, NULL, &ignored);

	return value_is(names, VALUE_LIST) ? names : list_split(ar, value_str(ar, text), "\n");
}

static struct value *
merge_file(const struct external_call *c, const struct sls_source *source, struct value *stack)
{
	struct value *data = renderer_run(c->arena, source, NULL, "jinja|yaml", c->err);

	if (data == NULL)
		return NULL;
	if (data->kind != VALUE_DICT)
		return err_null(c->err, "%s must hold a mapping, not a %s", source->file,
		    value_type_name(data));
	/* A copy, since merging would change an anchor's value for its aliases too. */
	stack = stack_merge(c->arena, stack, value_copy(c->arena, data), c->err);
	return stack != NULL ? stack : err_null_wrap(c->err, "%s", source->file);
}

static struct value *
merge_config(const struct external_call *c, const char *config, struct value *stack)
{
	struct arena *ar = c->arena;
	const char *dir = path_dirname(ar, config);
	struct roots roots = { .setting = "stack", .environments = dict_new(ar) };
	struct value *variables = variables_of(c, config);
	struct sls_source source = { .host = c->host,
		.caller = CALLER_PILLAR,
		.env = "base",
		.sls = "",
		.path = path_basename(config),
		.file = config,
		.variables = variables,
		.own_roots = &roots };
	struct jinja_output listing;
	struct words files = words_new(ar);

	list_add_text(dict_ensure(roots.environments, "base", VALUE_LIST), dir);
	dict_set(variables, "stack", stack);
	if (template_render(ar, &source, NULL, &listing, c->err) < 0)
		return NULL;
	const struct value *names = names_in(ar, listing.text);

	for (size_t i = 0; i < names->len; i++) {
		const char *name = value_show_text(ar, names->items[i]);

		if (glob_expand(dir, name, &files, c->err) < 0)
			return NULL;
	}
	for (size_t i = 0; stack != NULL && i < files.len; i++) {
		source.file = path_normalize(ar, files.items[i]);
		if ((source.path = roots_relative(ar, &roots, "base", source.file)) == NULL)
			return err_null(c->err, "%s names %s, which is outside its folder", config,
			    source.file);
		dict_set(variables, "stack", stack);
		dict_set_text(variables, "ymlpath", source.file);
		stack = merge_file(c, &source, stack);
	}
	return stack;
}

/* The value that a selector such as grains:os or pillar:role stands for; None if it is missing. */
static struct value *
selected_by(const struct external_call *c, const char *selector)
{
	struct str path = str_of(selector);
	struct value *data;

	if (str_skip(&path, "pillar:"))
		data = c->pillar;
	else if (str_skip(&path, "grains:"))
		data = sls_grains(c->host, path.ptr, c->err);
	else if (str_skip(&path, "opts:"))
		data = c->host->opts;
	else
		return err_null(c->err, "'%s' must start with pillar:, grains: or opts:", selector);
	if (data == NULL)
		return NULL;
	struct value *found = value_traverse(c->arena, data, path.ptr, ":");

	if (found != NULL && data == c->host->opts)
		return sdb_resolve(c->host->sdb, c->arena, path.ptr, found, c->err);
	return found != NULL ? found : value_none();
}

static struct value *
configs_of(const struct external_call *c, const char *env)
{
	const struct value *selectors = c->settings;
	struct value *configs = list_new(c->arena);

	if (!value_is(selectors, VALUE_DICT))
		return list_of(c->arena, c->settings);
	for (size_t i = 0; i < selectors->len; i++) {
		const char *selector = value_show_text(c->arena, selectors->keys[i]);
		const struct value *choices = selectors->items[i];
		const struct value *chosen = selected_by(c, selector);

		if (chosen == NULL)
			return NULL;
		if (choices->kind != VALUE_DICT || value_is_container(chosen))
			return err_null(
			    c->err, "%s must be one value, and map values to files", selector);
		struct value *files = dict_find(choices, chosen);

		if (files == NULL && value_is_text(chosen, env))
			files = dict_get(choices, ENVIRONMENT);
		list_extend(configs, list_of(c->arena, files));
	}
	return configs;
}

struct value *
stack_pillar(const struct external_call *c)
{
	const char *env = sls_option(c->host, "pillarenv", sls_option(c->host, "saltenv", "base"));
	const struct value *configs = configs_of(c, env);
	struct value *stack = configs != NULL ? dict_new(c->arena) : NULL;

	for (size_t i = 0; stack != NULL && i < configs->len; i++) {
		struct str given = value_show(c->arena, configs->items[i]);
		const char *config =
		    fs_absolute(c->arena, str_replace(c->arena, given, ENVIRONMENT, env));

		/* An environment need not have a stack. */
		if (strstr(given.ptr, ENVIRONMENT) == NULL || !fs_is_missing(config))
			stack = merge_config(c, config, stack);
	}
	return stack;
}
