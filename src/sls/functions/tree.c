/* The functions of `slsutil`, `defaults` and `jinja` that look into the state tree. */

#include "base/err.h"
#include "base/fs.h"
#include "base/log.h"
#include "base/path.h"
#include "base/str.h"
#include "data/args.h"
#include "data/container.h"
#include "data/json.h"
#include "data/merge.h"
#include "data/show.h"
#include "data/value.h"
#include "data/yaml.h"
#include "sls/files/roots.h"
#include "sls/functions/functions.h"
#include "sls/host/function.h"
#include "sls/render/renderer.h"
#include "sls/render/template.h"

struct path_args {
	const char *path;
	struct value *filenames;
	const char *saltenv;
};

static const struct arg_spec exists_spec[] = {
	ARG(struct path_args, path, ARG_TEXT, "relative to the file roots", .required = true),
	ARG(struct path_args, saltenv, ARG_TEXT, "the environment", .fallback = "base"),
	{ 0 },
};

/* True, False, or NULL if that cannot be told. */
static struct value *
exists(struct sls_call *c, const struct path_args *a, const char *path, unsigned kinds)
{
	int found = roots_exists(c->arena, &c->host->files, a->saltenv, path, kinds, c->err);

	return found < 0 ? NULL : value_bool(found);
}

static struct value *
slsutil_file_exists(struct sls_call *c, const void *args)
{
	const struct path_args *a = args;

	return exists(c, a, a->path, ROOTS_FILE);
}

static struct value *
slsutil_dir_exists(struct sls_call *c, const void *args)
{
	const struct path_args *a = args;

	return exists(c, a, a->path, ROOTS_DIR);
}

static struct value *
slsutil_path_exists(struct sls_call *c, const void *args)
{
	const struct path_args *a = args;

	return exists(c, a, a->path, ROOTS_FILE | ROOTS_DIR);
}

static const struct arg_spec findup_spec[] = {
	ARG_NAMED("startpath", struct path_args, path, ARG_TEXT, "the directory to begin in",
	    .fallback = "''"),
	ARG(struct path_args, filenames, ARG_LIST, "the names to look for", .required = true),
	ARG(struct path_args, saltenv, ARG_TEXT, "the environment", .fallback = "base"),
	{ 0 },
};

static struct value *
slsutil_findup(struct sls_call *c, const void *args)
{
	const struct path_args *a = args;
	const char *dir = path_normalize(c->arena, a->path);
	const struct value *found = exists(c, a, dir, ROOTS_FILE | ROOTS_DIR);

	if (found == NULL)
		return NULL;
	if (!found->boolean)
		return err_null(c->err, "slsutil.findup: the file roots have no '%s'", dir);
	for (;; dir = path_dirname(c->arena, dir)) {
		for (size_t i = 0; i < a->filenames->len; i++) {
			const char *name = value_show_text(c->arena, a->filenames->items[i]);
			const char *path = path_normalize(c->arena, path_join(c->arena, dir, name));

			if ((found = exists(c, a, path, ROOTS_FILE | ROOTS_DIR)) == NULL)
				return NULL;
			if (found->boolean)
				return value_text(c->arena, path);
		}
		if (*dir == '\0')
			return err_null(c->err,
			    "slsutil.findup: there is no %s in '%s' or above it",
			    value_join(c->arena, a->filenames, " or ").ptr, a->path);
	}
}

struct renderer_args {
	const char *path;
	const char *string;
	const char *default_renderer;
	const char *saltenv;
	const char *sls;
	struct value *variables;
};

static const struct arg_spec renderer_spec[] = {
	ARG(struct renderer_args, path, ARG_TEXT, "a salt:// URL, or a path or URL for the host"),
	ARG(struct renderer_args, string, ARG_TEXT, "the text to render instead"),
	ARG(struct renderer_args, default_renderer, ARG_TEXT, "unless a #! line names others",
	    .fallback = "jinja|yaml"),
	ARG(struct renderer_args, saltenv, ARG_TEXT, "the environment", .fallback = "base"),
	ARG(struct renderer_args, sls, ARG_TEXT, "the template's variable of that name",
	    .fallback = "''"),
	ARG(struct renderer_args, variables, ARG_KEYWORDS, "variables for the template"),
	{ 0 },
};

/* Text from the host is rendered with no more rights than the host has. Returns 1, 0 or -1. */
static int
read_from_agent(struct sls_call *c, const char *path, struct sls_source *source, struct str *text)
{
	struct value *positional = list_new(c->arena);

	list_add_text(positional, path);
	const struct value *exists = *path == '/' ?
	    sls_function_forward(c, "file.file_exists", positional, dict_new(c->arena)) :
	    value_bool(true);

	if (!value_truthy(exists))
		return exists != NULL ? 0 : -1;
	const struct value *contents =
	    sls_function_forward(c, "cp.get_file_str", positional, dict_new(c->arena));
	if (contents == NULL)
		return -1;
	if (contents->kind != VALUE_STR)
		return err_set(c->err, "%s cannot be read as text", path);
	if (c->caller != CALLER_PILLAR)
		source->caller = CALLER_HOST;
	else if (*path == '/')
		source->path = "";
	source->file = path;
	*text = contents->str;
	return 1;
}

/* Returns 1, 0 if there is no such file, or -1. */
static int
read_source(
    struct sls_call *c, const struct renderer_args *a, struct sls_source *source, struct str *text)
{
	struct salt_url url;

	if (a->path == NULL || *a->path == '\0') {
		*text = str_of(a->string != NULL ? a->string : "");
		source->file = "the string of slsutil.renderer";
		return text->len > 0 ? 1 : err_set(c->err, "a path or a string is needed");
	}
	if (!str_starts(str_of(a->path), "salt://"))
		return read_from_agent(c, a->path, source, text);
	if (salt_url_parse(c->arena, a->path, a->saltenv, &url, c->err) < 0)
		return -1;
	source->path = url.path;
	source->file = roots_find(c->arena, &c->host->files, url.env, url.path);
	if (source->file == NULL)
		return 0;
	return roots_read(c->arena, source->file, text, c->err) < 0 ? -1 : 1;
}

static struct value *
slsutil_renderer(struct sls_call *c, const void *args)
{
	const struct renderer_args *a = args;
	struct value *variables = container_clone(c->arena, a->variables);
	struct sls_source source = { .host = c->host,
		.caller = c->caller == CALLER_PILLAR ? CALLER_PILLAR : CALLER_TEMPLATE,
		.env = a->saltenv,
		.sls = a->sls,
		.variables = variables };
	struct str text;

	if (value_is(dict_get(variables, "context"), VALUE_DICT))
		dict_extend(variables, dict_take(variables, "context"));
	int found = read_source(c, a, &source, &text);

	if (found < 0)
		return err_null_wrap(c->err, "slsutil.renderer");
	/* Formulas rely on this for optional files. */
	if (found == 0) {
		log_warning("slsutil.renderer: there is no %s, so it gives {}", a->path);
		return dict_new(c->arena);
	}
	struct value *result = renderer_run(c->arena, &source, &text, a->default_renderer, c->err);

	/*
	 * What is rendered as an SLS file always ends with a newline, even if its source does not.
	 */
	if (value_is(result, VALUE_STR) && str_ends(result->str, "\n") && !str_ends(text, "\n"))
		return value_str(c->arena, str_slice(result->str, 0, result->str.len - 1));
	return result;
}

struct import_args {
	const char *path;
	const char *value;
};

#define IMPORT_ROW \
	ARG(struct import_args, path, ARG_TEXT, "a template in the roots", .required = true)

static const struct arg_spec import_spec[] = { IMPORT_ROW, { 0 } };

static const struct arg_spec load_map_spec[] = {
	IMPORT_ROW,
	ARG(struct import_args, value, ARG_TEXT, "the variable to take from it", .required = true),
	{ 0 },
};

/* `template` imports `path` and writes JSON. The arguments are variables, so they stay data. */
static struct value *
import_with(struct sls_call *c, const struct import_args *a, struct str template)
{
	struct value *variables = dict_new(c->arena);
	struct sls_source source = { .host = c->host,
		.caller = c->caller == CALLER_PILLAR ? CALLER_PILLAR : CALLER_TEMPLATE,
		.env = c->saltenv,
		.sls = "",
		.file = "the module jinja",
		.variables = variables };

	dict_set_text(variables, "imported_path", a->path);
	dict_set_text(variables, "imported_name", a->value);
	return renderer_run(c->arena, &source, &template, "jinja|json", c->err);
}

static struct value *
jinja_import_json(struct sls_call *c, const void *args)
{
	return import_with(c, args, STR("{% import_json imported_path as it %}{{ it | tojson }}"));
}

static struct value *
jinja_import_yaml(struct sls_call *c, const void *args)
{
	return import_with(c, args, STR("{% import_yaml imported_path as it %}{{ it | tojson }}"));
}

static struct value *
jinja_load_map(struct sls_call *c, const void *args)
{
	return import_with(c, args,
	    STR("{% import imported_path as it with context %}{{ it[imported_name] | tojson }}"));
}

struct defaults_args {
	const char *key;
	struct value *fallback;
};

static const struct arg_spec defaults_spec[] = {
	ARG(struct defaults_args, key, ARG_TEXT, "a formula's directory, and a path after a colon",
	    .required = true),
	ARG_NAMED("default", struct defaults_args, fallback, ARG_ANY, "if it is missing",
	    .fallback = "''"),
	{ 0 },
};

/* None if the formula has no such file. */
static struct value *
load_defaults(struct sls_call *c, struct str formula)
{
	const char *yaml = roots_find(c->arena, &c->host->files, "base",
	    str_printf(c->arena, "%.*s/defaults.yaml", STR_ARG(formula)));
	const char *json = roots_find(c->arena, &c->host->files, "base",
	    str_printf(c->arena, "%.*s/defaults.json", STR_ARG(formula)));
	struct value *data = NULL;
	struct str text;

	if (yaml == NULL && json == NULL)
		return value_none();
	if (yaml != NULL)
		data = yaml_load_file(c->arena, yaml, c->err);
	else if (fs_read_text(c->arena, json, &text, c->err) == 0)
		data = json_parse(c->arena, text, json, c->err);
	return data == NULL || value_truthy(data) ? data : dict_new(c->arena);
}

static struct value *
defaults_get(struct sls_call *c, const void *args)
{
	const struct defaults_args *a = args;
	struct str formula;
	struct str path;
	bool nested = str_cut(str_of(a->key), ":", &formula, &path) && path.len > 0;
	struct value *data = load_defaults(c, formula);

	if (data == NULL || !nested)
		return data;
	struct value *found = value_traverse(c->arena, data, path.ptr, ":");
	return found != NULL ? found : a->fallback;
}

const struct sls_function sls_tree_functions[] = {
	DEFINE("defaults.get", "A value from a formula's defaults.yaml or defaults.json.",
	    defaults_spec, struct defaults_args, defaults_get, .access = ACCESS_MASTER),
	DEFINE("jinja.import_json", "Render a JSON file of the roots, and parse it.", import_spec,
	    struct import_args, jinja_import_json, .access = ACCESS_MASTER),
	DEFINE("jinja.import_yaml", "Render a YAML file of the roots, and parse it.", import_spec,
	    struct import_args, jinja_import_yaml, .access = ACCESS_MASTER),
	DEFINE("jinja.load_map", "A variable of a Jinja file, such as map.jinja.", load_map_spec,
	    struct import_args, jinja_load_map, .access = ACCESS_MASTER),
	DEFINE("slsutil.dir_exists", "Whether the file roots hold a directory.", exists_spec,
	    struct path_args, slsutil_dir_exists, .access = ACCESS_MASTER),
	DEFINE("slsutil.file_exists", "Whether the file roots hold a file.", exists_spec,
	    struct path_args, slsutil_file_exists, .access = ACCESS_MASTER),
	DEFINE("slsutil.findup", "The nearest file of a name, in a directory or above it.",
	    findup_spec, struct path_args, slsutil_findup, .access = ACCESS_MASTER),
	DEFINE("slsutil.path_exists", "Whether the file roots hold a file or a directory.",
	    exists_spec, struct path_args, slsutil_path_exists, .access = ACCESS_MASTER),
	DEFINE("slsutil.renderer", "Render a file or a text as an SLS file is rendered.",
	    renderer_spec, struct renderer_args, slsutil_renderer, .access = ACCESS_MASTER),
	{ .run = NULL },
};
