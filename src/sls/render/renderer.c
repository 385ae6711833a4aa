#include <string.h>

#include "base/err.h"
#include "base/macros.h"
#include "base/str.h"
#include "base/utf8.h"
#include "data/container.h"
#include "data/json.h"
#include "data/show.h"
#include "data/value.h"
#include "data/yaml.h"
#include "jinja/jinja.h"
#include "jinja/lines.h"
#include "sls/files/roots.h"
#include "sls/files/seen.h"
#include "sls/host/host.h"
#include "sls/host/parse_once.h"
#include "sls/render/python.h"
#include "sls/render/renderer.h"
#include "sls/render/scratch.h"
#include "sls/render/sealed.h"
#include "sls/render/template.h"
#include "sls/sdb/sdb.h"
#include "sls/stores/backend.h"

/* What passes from one renderer to the next: text, or data once a parser has run. */
struct stage {
	struct arena *arena;
	struct err *err;
	const struct sls_source *source;
	const char *file; /* lives as long as the data, for the origins of its keys */
	struct jinja_output text;
	bool is_file; /* the text is still that of the file */
	struct value *data;
	struct str step; /* the running renderer's name and arguments */
	struct str original;
	bool names_own_pipeline; /* with a "#!" line */
	const struct origin *free_text; /* see `struct jinja_output` */
};

/* Salt's other renderers that need Python. */
#define ABSENT_RENDERERS "cheetah genshi stateconf wempy"
#define OLD_PIPELINES "json_jinja json_mako json_wempy yaml_jinja yaml_mako yaml_wempy"

/* An SLS file is rendered once, and all that is needed of that afterwards is the text. */
static int
render_in_scratch(struct stage *s, struct str text)
{
	struct scratch scratch = scratch_start(s->source->host);
	int rc = template_render(scratch.arena, s->source, &text, &s->text, s->err);

	if (rc == 0)
		s->text = lines_copy_output(s->arena, &s->text);
	scratch_end(scratch);
	return rc;
}

static int
run_jinja(struct stage *s)
{
	const struct sls_source *source = s->source;
	struct str text = s->text.text;
	/* A template could put its own values into the caller's variables. */
	bool is_sls = s->is_file && source->sls != NULL && source->caller == CALLER_TEMPLATE &&
	    source->variables == NULL;
	int rc = is_sls ?
	    render_in_scratch(s, text) :
	    template_render(s->arena, source, s->is_file ? NULL : &text, &s->text, s->err);

	if (rc < 0)
		return -1;
	if (s->free_text == NULL)
		s->free_text = s->text.free_text;
	return 0;
}

static struct origin
trace_line(const void *context, size_t line)
{
	return jinja_origin_of_line(context, line);
}

static int
run_yaml(struct stage *s)
{
	struct yaml_source source = { .file = s->file,
		.ordered = true,
		.trace = s->text.line_count > 0 ? trace_line : NULL,
		.context = &s->text };

	s->data = parse_yaml_once(s->source->host, s->arena, s->text.text, source, s->err);
	if (s->data != NULL && !value_truthy(s->data))
		s->data = dict_new_ordered(s->arena);
	return s->data != NULL ? 0 : -1;
}

static int
run_json(struct stage *s)
{
	struct str text = s->text.text;

	/* The newline stays, so that errors have the right line. */
	if (str_starts(text, "#!"))
		text = str_from(text, str_find(text, STR("\n")));
	s->data = str_trim(text).len == 0 ? dict_new(s->arena) :
					    json_parse(s->arena, text, s->file, s->err);
	return s->data != NULL ? 0 : -1;
}

/* Before a parser it works on the text, and after one on each string. */
static int
decrypt(struct stage *s, const struct decrypter *decrypter)
{
	struct value *clear = sdb_decrypt(s->source->host->sdb, s->arena, decrypter,
	    s->data != NULL ? s->data : value_str(s->arena, s->text.text), s->err);

	if (clear != NULL && s->data == NULL)
		s->text = (struct jinja_output){ .text = clear->str };
	else
		s->data = clear;
	return clear != NULL ? 0 : -1;
}

/* A default pipeline may have such a step, and must still take a host's file without messages. */
static int
decrypt_messages(struct stage *s, const struct decrypter *decrypter)
{
	if (sealed_check_source(s->source, s->names_own_pipeline, s->err) == 0)
		return decrypt(s, decrypter);
	struct str text = s->data != NULL ? value_show(s->arena, s->data) : s->text.text;

	return s->names_own_pipeline || str_find(text, str_of(decrypter->begin)) != STR_NOT_FOUND ?
	    -1 :
	    0;
}

static int
run_gpg(struct stage *s)
{
	return decrypt_messages(s, &gpg_decrypter);
}

static int
run_age(struct stage *s)
{
	return decrypt_messages(s, &age_decrypter);
}

static int
run_pass(struct stage *s)
{
	if (s->data == NULL && s->names_own_pipeline)
		return err_set(
		    s->err, "%s:1: the renderer 'pass' must come after yaml or json", s->file);
	return sealed_check_source(s->source, s->names_own_pipeline, s->err) < 0 ?
	    -1 :
	    decrypt(s, &pass_decrypter);
}

/*
 * Whatever a host says can reach a template, through grains, pillar or a function. So the master
 * runs only the text of the tree's files, into which Jinja has put nothing but plain words.
 */
static int
check_code(const struct stage *s, struct python_step step)
{
	const struct sls_source *source = s->source;
	bool is_from_tree = source->path != NULL;

	if (source->host->local)
		return 0;
	if (source->caller == CALLER_HOST ||
	    (!is_from_tree && (!step.is_own || s->names_own_pipeline)))
		return err_set(s->err,
		    "%s:1: the renderer '%s' runs on the master, so it takes only the tree's files",
		    s->file, step.engine);
	if (s->free_text != NULL && !step.is_own && strcmp(step.engine, "py") != 0)
		return err_set(s->err,
		    "%s:%zu: Jinja may put only words, numbers and paths into code that '%s' runs "
		    "on the master; read the value in that code instead",
		    s->free_text->file, s->free_text->line, step.engine);
	return 0;
}

static int
run_python(struct stage *s, bool is_own)
{
	struct str rest = s->step;
	struct str name;

	str_next_word(&rest, &name);
	struct python_step step = { str_dup(s->arena, name), is_own, str_trim(rest), s->data };

	/* As in Salt, `py` takes the file, whatever has come before it. */
	if (step.input == NULL)
		step.input =
		    value_str(s->arena, !is_own && str_is(name, "py") ? s->original : s->text.text);
	struct value *result =
	    check_code(s, step) < 0 ? NULL : python_render(s->arena, s->source, step, s->err);

	if (result == NULL)
		return -1;
	s->data = value_is_string(result) ? NULL : result;
	if (s->data == NULL)
		s->text = (struct jinja_output){ .text = result->str };
	else if (!value_truthy(s->data))
		s->data = dict_new_ordered(s->arena);
	return 0;
}

static int
run_code(struct stage *s)
{
	return run_python(s, false);
}

static int
run_own(struct stage *s)
{
	return run_python(s, true);
}

static const struct renderer {
	const char *names;
	int (*run)(struct stage *);
	bool takes_data;
} renderers[] = {
	{ "age", run_age, true },
	{ "gpg", run_gpg, true },
	{ "jinja", run_jinja, false },
	{ "json", run_json, false },
	{ "pass", run_pass, true },
	{ PYTHON_RENDERERS, run_code, false },
	{ "yaml", run_yaml, false },
}, own_renderer = { "", run_own, true };

static const struct renderer *
built_in(const char *name)
{
	for (size_t i = 0; i < COUNT_OF(renderers); i++)
		if (str_among(name, renderers[i].names))
			return &renderers[i];
	return NULL;
}

static const char *
name_of(struct arena *ar, struct str step)
{
	struct str word = STR("");

	str_next_word(&step, &word);
	return str_dup(ar, word);
}

static const struct renderer *
find_renderer(struct stage *s, struct str step)
{
	const char *name = name_of(s->arena, step);
	const struct renderer *known = built_in(name);
	bool is_known = known != NULL || str_among(name, ABSENT_RENDERERS);

	if (python_may_be_own(s->source, "renderers", name, is_known))
		return &own_renderer;
	if (known != NULL)
		return known;
	return err_null(s->err, "%s:1: thinctl does not have the renderer '%s'", s->file, name);
}

static struct str
pipeline_of(struct stage *s, const char *fallback)
{
	struct str rest = s->text.text;
	struct str line = str_of(
	    fallback != NULL ? fallback : sls_option(s->source->host, "renderer", "jinja|yaml"));
	struct str first;
	struct str second;

	/* "#!/usr/bin/env ..." is for editors, and names no renderer. */
	if (!str_starts(rest, "#!/") && str_skip(&rest, "#!") && str_next_line(&rest, &first) &&
	    str_trim(first).len > 0) {
		line = str_trim(first);
		s->names_own_pipeline = true;
	}
	/* The old spelling: yaml_jinja is jinja|yaml. */
	if (str_among(str_dup(s->arena, line), OLD_PIPELINES) &&
	    str_cut(line, "_", &second, &first))
		return str_of(str_printf(s->arena, "%.*s|%.*s", STR_ARG(first), STR_ARG(second)));
	return line;
}

static struct value *
run_pipeline(struct stage *s, const char *fallback)
{
	struct str step;

	s->original = s->text.text = utf8_without_bom(s->text.text);
	if (str_trim(s->text.text).len == 0)
		return dict_new_ordered(s->arena);

	struct str pipeline = pipeline_of(s, fallback);
	for (struct str rest = pipeline; str_next_field(&rest, "|", &step);)
		if (find_renderer(s, step) == NULL)
			return NULL;
	while (str_next_field(&pipeline, "|", &step)) {
		const struct renderer *renderer = find_renderer(s, step);

		if (s->data != NULL && !renderer->takes_data)
			return err_null(s->err,
			    "%s:1: the renderer '%s' takes text, but the one before it gives data",
			    s->file, name_of(s->arena, step));
		s->step = step;
		if (renderer->run(s) < 0)
			return NULL;
		s->is_file = false;
	}
	return s->data != NULL ? s->data : value_str(s->arena, s->text.text);
}

/* A file that was encrypted value by value is data. One that was encrypted whole is rendered. */
static struct value *
run_sops(struct stage *s, const struct sops_file *sealed, const char *fallback)
{
	struct value *data = sealed_open(s->arena, s->source, sealed, s->err);

	if (!value_is_string(data))
		return data;
	s->text.text = data->str;
	s->is_file = false;
	if ((data = run_pipeline(s, fallback)) != NULL)
		backend_note(s->arena, data);
	else
		backend_hide_text(s->file, "cannot be rendered", s->err);
	return data;
}

struct value *
renderer_run(struct arena *ar, const struct sls_source *source, const struct str *text,
    const char *fallback, struct err *e)
{
	struct stage s = { .arena = ar,
		.err = e,
		.source = source,
		.file = str_dup(ar, str_of(source->file)),
		.is_file = text == NULL };
	struct sops_file sealed;

	if (text != NULL)
		s.text.text = *text;
	else if (seen_read(sls_source_roots(source)->seen, ar, source->file, &s.text.text, e) < 0)
		return NULL;
	return sops_recognize(ar, s.file, s.text.text, &sealed) ? run_sops(&s, &sealed, fallback) :
								  run_pipeline(&s, fallback);
}

struct value *
renderer_run_native(struct arena *ar, const struct sls_source *source, struct str text,
    const char *name, struct err *e)
{
	struct stage s = { .arena = ar,
		.err = e,
		.source = source,
		.file = str_dup(ar, str_of(source->file)),
		.text.text = text };
	const struct renderer *renderer = built_in(name);

	if (renderer == NULL || renderer->run == run_code)
		return err_null(e, "'%s' is not a native renderer", name);
	if (renderer->run(&s) < 0)
		return NULL;
	return s.data != NULL ? s.data : value_str(ar, s.text.text);
}
