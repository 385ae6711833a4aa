#include <string.h>

#include "base/buf.h"
#include "base/err.h"
#include "base/macros.h"
#include "base/str.h"
#include "base/utf8.h"
#include "cli/output/output.h"
#include "cli/output/rows.h"
#include "data/compare.h"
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

struct state_result *
output_states_in_order(struct arena *ar, const struct value *v)
{
	struct state_result *states = arena_array(ar, v->len, sizeof(*states));
	struct value *numbers = list_new(ar);
	struct err ignored;

	for (size_t i = 0; i < v->len; i++) {
		struct value *number = output_state_at(v, i).number;

		list_add(numbers, value_is(number, VALUE_INT) ? number : value_int(ar, 0));
	}
	const struct value *keys = value_sorted(ar, dict_keys(ar, v), numbers, false, &ignored);

	for (size_t i = 0; i < v->len; i++)
		states[i] = output_state_at(v, dict_index(v, keys->items[i]));
	return states;
}

/* The key is module_|-ID_|-name_|-function. */
struct str
output_state_function(struct arena *ar, const struct state_result *state)
{
	struct str module;
	struct str rest;

	str_cut(str_of(state->key), "_|-", &module, &rest);
	rest = str_from(rest, str_find_last(rest, STR("_|-")) + strlen("_|-"));
	return str_of(str_printf(ar, "%.*s.%.*s", STR_ARG(module), STR_ARG(rest)));
}

struct value *
output_hosts_in_order(struct arena *ar, const struct value *hosts, const struct value *order)
{
	struct value *places = list_new(ar);
	struct err ignored;

	for (size_t i = 0; i < hosts->len; i++)
		list_add(places, value_int(ar, dict_int(order, hosts->keys[i]->str.ptr, 0)));
	return value_sorted(ar, dict_keys(ar, hosts), places, false, &ignored);
}

struct winsize
output_terminal_size(int fd)
{
	struct winsize size = { 0 };

	if (ioctl(fd, TIOCGWINSZ, &size) < 0 || size.ws_col == 0 || size.ws_row == 0)
		return (struct winsize){ .ws_row = 24, .ws_col = 80 };
	return size;
}

/* The note on the gap takes a line too. */
bool
output_is_too_long(size_t count, size_t limit)
{
	return limit > 0 && count > limit + 1;
}

bool
output_keeps_line(size_t index, size_t count, size_t limit)
{
	return !output_is_too_long(count, limit) || index < limit / 2 ||
	    index >= count - (limit - limit / 2);
}

struct str
output_gap(struct arena *ar, size_t count)
{
	return str_of(str_printf(ar, "[... %zu more lines ...]", count));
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
	{ "csv", "", "", "", .show_rows = rows_show_csv },
	{ "events", "", "", "", .add_host = NULL },
	{ "grouped", "", "", "", .show_groups = output_grouped, .for_people = true },
	{ "highstate", "", "", "", output_highstate_host, .for_people = true },
	{ "json", "{\n", ",\n", "\n}\n", .add_host = add_json_host },
	{ "markdown", "", "", "", .show_groups = output_markdown },
	{ "nested", "", "", "", output_nested_host, .for_people = true },
	{ "quiet", "", "", "", .add_host = add_nothing },
	{ "table", "", "", "", .show_rows = rows_show_table },
	{ "txt", "", "", "", .add_host = add_txt_host },
	{ "yaml", "", "", "", .add_host = add_yaml_host },
};

const struct outputter *
output_choose(const char *name, const char *function, struct err *e)
{
	if (name == NULL)
		name = sls_function_gives_results(function) ? "highstate" : "nested";
	for (size_t i = 0; i < COUNT_OF(outputters); i++)
		if (strcmp(name, outputters[i].name) == 0)
			return &outputters[i];
	return err_null(e,
	    "--out must be grouped, highstate, nested, table, csv, markdown, json, yaml, txt, "
	    "quiet or events, not '%s'",
	    name);
}

bool
output_is_events(const struct outputter *outputter)
{
	return strcmp(outputter->name, "events") == 0;
}
