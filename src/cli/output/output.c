#include <string.h>

#include "base/buf.h"
#include "base/err.h"
#include "base/macros.h"
#include "base/str.h"
#include "base/utf8.h"
#include "cli/output/output.h"
#include "data/container.h"
#include "data/json.h"
#include "data/show.h"
#include "data/value.h"
#include "data/yaml.h"
#include "sls/functions/state.h"

void
output_paint(struct buf *out, const struct output_style *style, enum colour colour, struct str text)
{
	bool painted = style->colour && colour != COLOUR_NONE && text.len > 0;

	if (painted)
		buf_printf(out, "\033[0;%dm", colour);
	utf8_add_for_terminal(out, text);
	if (painted)
		buf_add_text(out, "\033[0m");
}

bool
output_is_state_run(const struct value *v)
{
	for (size_t i = 0; v->kind == VALUE_DICT && i < v->len; i++) {
		if (v->keys[i]->kind != VALUE_STR)
			return false;
		struct state_result state = output_state_at(v, i);

		if (state.id == NULL || state.name == NULL || state.result == NULL ||
		    state.comment == NULL)
			return false;
	}
	return v->kind == VALUE_DICT;
}

struct state_result
output_state_at(const struct value *v, size_t index)
{
	return result_from_entry(v->keys[index]->str.ptr, v->items[index]);
}

void
output_json_line(struct buf *out, const struct value *v)
{
	struct json_format format = { .lenient = true };
	size_t start = out->len;
	struct err e;

	if (json_write(out, v, format, &e) < 0) {
		buf_truncate(out, start);
		json_write(out, value_text(out->arena, e.text), format, &e);
	}
}

/* All hosts go into one object, which is written as they finish. */
static void
add_json_host(
    struct buf *out, const struct output_style *style, const char *id, struct value *result)
{
	struct value *wrapped = dict_new(out->arena);
	struct buf text = buf_new(out->arena);
	const char *indent =
	    str_printf(out->arena, "%*s", style->indent > 0 ? style->indent : 4, "");
	struct json_format format = { .indent = style->indent >= 0 ? indent : NULL,
		.lenient = true };
	size_t brace = style->indent >= 0 ? strlen("{\n") : strlen("{");
	struct err e;

	dict_set(wrapped, id, result);
	if (json_write(&text, wrapped, format, &e) < 0) {
		buf_truncate(&text, 0);
		dict_set_text(wrapped, id, e.text);
		json_write(&text, wrapped, format, &e);
	}
	buf_add(out, str_slice(buf_str(&text), brace, text.len - brace));
}

/* The mappings of all hosts, one after another, make one. */
static void
add_yaml_host(
    struct buf *out, const struct output_style *style, const char *id, struct value *result)
{
	struct yaml_format format = { .layout = YAML_LAYOUT_BLOCK,
		.indent = MAX_OF(style->indent, 0) };
	struct value *wrapped = dict_new(out->arena);
	size_t start = out->len;
	struct err e;

	dict_set(wrapped, id, result);
	if (yaml_dump(out, wrapped, format, &e) < 0) {
		buf_truncate(out, start);
		dict_set_text(wrapped, id, e.text);
		yaml_dump(out, wrapped, format, &e);
	}
}

static void
add_txt_host(
    struct buf *out, UNUSED const struct output_style *style, const char *id, struct value *result)
{
	struct str rest = value_show(out->arena, result);
	struct str line = STR("");

	do {
		str_next_line(&rest, &line);
		utf8_add_for_terminal(out, str_of(id));
		buf_add_text(out, ": ");
		utf8_add_for_terminal(out, str_slice(line, 0, line.len - str_ends(line, "\r")));
		buf_add_char(out, '\n');
	} while (rest.len > 0);
}

static void
add_nothing(UNUSED struct buf *out, UNUSED const struct output_style *style, UNUSED const char *id,
    UNUSED struct value *result)
{
}

static const struct outputter outputters[] = {
	{ "events", "", "", "", NULL, false },
	{ "highstate", "", "", "", output_highstate_host, true },
	{ "json", "{\n", ",\n", "\n}\n", add_json_host, false },
	{ "nested", "", "", "", output_nested_host, true },
	{ "quiet", "", "", "", add_nothing, false },
	{ "txt", "", "", "", add_txt_host, false },
	{ "yaml", "", "", "", add_yaml_host, false },
};

const struct outputter *
output_choose(const char *name, const char *function, struct err *e)
{
	if (name == NULL)
		name = sls_function_runs_states(function) ? "highstate" : "nested";
	for (size_t i = 0; i < COUNT_OF(outputters); i++)
		if (strcmp(name, outputters[i].name) == 0)
			return &outputters[i];
	return err_null(
	    e, "--out must be highstate, nested, json, yaml, txt, quiet or events, not '%s'", name);
}
