#include <string.h>

#include "base/err.h"
#include "base/macros.h"
#include "base/str.h"
#include "base/utf8.h"
#include "data/container.h"
#include "data/json.h"
#include "data/value.h"
#include "data/yaml.h"
#include "jinja/jinja.h"
#include "sls/files/roots.h"
#include "sls/host/host.h"
#include "sls/render/gpg.h"
#include "sls/render/renderer.h"
#include "sls/render/template.h"

/* What passes from one renderer to the next: text, or data once a parser has run. */
struct stage {
	struct arena *arena;
	struct err *err;
	const struct sls_source *source;
	const char *file; /* lives as long as the data, for the origins of its keys */
	struct jinja_output text;
	bool is_file; /* the text is still that of the file */
	struct value *data;
};

static int
run_jinja(struct stage *s)
{
	struct str text = s->text.text;

	return template_render(s->arena, s->source, s->is_file ? NULL : &text, &s->text, s->err);
}

static struct origin
trace_line(const void *context, size_t line)
{
	const struct jinja_output *text = context;

	return text->lines[MIN_OF(line, text->line_count) - 1];
}

static int
run_yaml(struct stage *s)
{
	struct yaml_source source = { .file = s->file,
		.ordered = true,
		.trace = s->text.line_count > 0 ? trace_line : NULL,
		.context = &s->text };

	s->data = yaml_load(s->arena, s->text.text, &source, s->err);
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
run_gpg(struct stage *s)
{
	struct value *clear = gpg_decrypt_within(s->arena, s->source->host,
	    s->data != NULL ? s->data : value_str(s->arena, s->text.text), s->err);

	if (clear != NULL && s->data == NULL)
		s->text = (struct jinja_output){ .text = clear->str };
	else
		s->data = clear;
	return clear != NULL ? 0 : -1;
}

static const struct renderer {
	const char *name;
	int (*run)(struct stage *);
	bool takes_data;
} renderers[] = {
	{ "gpg", run_gpg, true },
	{ "jinja", run_jinja, false },
	{ "json", run_json, false },
	{ "yaml", run_yaml, false },
};

static const struct renderer *
find_renderer(struct stage *s, struct str step)
{
	struct str word;

	str_next_word(&step, &word);
	const char *name = str_dup(s->arena, word);
	for (size_t i = 0; i < COUNT_OF(renderers); i++)
		if (strcmp(name, renderers[i].name) == 0)
			return &renderers[i];
	if (str_among(name, "py pydsl pyobjects mako stateconf wempy genshi cheetah"))
		return err_null(s->err,
		    "%s:1: the renderer '%s' needs Python, which thinctl does not run", s->file,
		    name);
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
	    str_trim(first).len > 0)
		line = str_trim(first);
	/* The old spelling: yaml_jinja is jinja|yaml. */
	if (str_find(line, STR("|")) == STR_NOT_FOUND && str_cut(line, "_", &second, &first))
		return str_of(str_printf(s->arena, "%.*s|%.*s", STR_ARG(first), STR_ARG(second)));
	return line;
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
	struct str step;

	if (text != NULL)
		s.text.text = *text;
	else if (roots_read(ar, source->file, &s.text.text, e) < 0)
		return NULL;
	s.text.text = utf8_without_bom(s.text.text);
	if (str_trim(s.text.text).len == 0)
		return dict_new_ordered(ar);

	struct str pipeline = pipeline_of(&s, fallback);
	for (struct str rest = pipeline; str_next_field(&rest, "|", &step);)
		if (find_renderer(&s, step) == NULL)
			return NULL;
	while (str_next_field(&pipeline, "|", &step)) {
		const struct renderer *renderer = find_renderer(&s, step);

		if (s.data != NULL && !renderer->takes_data)
			return err_null(e,
			    "%s:1: the renderer '%s' takes text, but the one before it gives data",
			    s.file, renderer->name);
		if (renderer->run(&s) < 0)
			return NULL;
		s.is_file = false;
	}
	return s.data != NULL ? s.data : value_str(ar, s.text.text);
}
