#include <string.h>

#include "base/arena.h"
#include "base/ascii.h"
#include "base/buf.h"
#include "base/macros.h"
#include "base/str.h"
#include "base/utf8.h"
#include "cli/output/findings.h"
#include "cli/output/output.h"
#include "cli/output/rows.h"
#include "data/container.h"
#include "data/show.h"
#include "data/value.h"

/* A longer cell pushes the rest of its own row aside, and leaves the other rows alone. */
#define COLUMN_WIDTH_MAX 60
#define GAP 2

struct rows *
rows_new(struct arena *ar)
{
	struct rows *rows = ARENA_NEW(ar, struct rows);

	*rows = (struct rows){ .arena = ar, .hosts = dict_new(ar) };
	return rows;
}

static struct value *
new_row(struct rows *rows, const char *id)
{
	struct value *row = dict_new(rows->arena);

	list_add(dict_ensure(rows->hosts, id, VALUE_LIST), row);
	dict_set_text(row, "host", id);
	return row;
}

/* A cell is escaped text. A list or a dict in it is JSON. */
static struct value *
cell_of(struct arena *ar, const struct value *v)
{
	struct buf json = buf_new(ar);
	struct buf text = buf_new(ar);

	if (value_is_container(v)) {
		output_json_line(&json, v);
		utf8_add_for_terminal(&text, buf_str(&json));
	} else if (v != NULL) {
		utf8_add_for_terminal(&text, value_is_string(v) ? v->str : value_show(ar, v));
	}
	return value_from_buf(&text);
}

/* A key that is taken, as the grain `host` is, is told apart by a prefix. */
static void
set_cell(struct arena *ar, struct value *row, const char *column, const struct value *v)
{
	while (dict_get(row, column) != NULL || strcmp(column, "error") == 0)
		column = str_printf(ar, "value:%s", column);
	dict_set(row, column, cell_of(ar, v));
}

/* Nested keys are joined by colons, as grains.get takes them. */
static void
set_cells(struct arena *ar, struct value *row, const char *prefix, const struct value *dict)
{
	for (size_t i = 0; i < dict->len; i++) {
		const char *column =
		    str_printf(ar, "%s%s", prefix, cell_of(ar, dict->keys[i])->str.ptr);

		if (dict->items[i]->kind == VALUE_DICT && dict->items[i]->len > 0)
			set_cells(ar, row, str_printf(ar, "%s:", column), dict->items[i]);
		else
			set_cell(ar, row, column, dict->items[i]);
	}
}

static void
add_state_rows(struct rows *rows, const char *id, struct job_result result)
{
	const struct value *run = result.value;
	const char *failure = findings_failure_beside_states(result);
	struct arena *ar = rows->arena;
	struct arena *scratch = arena_new();
	const struct state_result *states = output_states_in_order(scratch, run);

	for (const struct state_result *state = states; state < states + run->len; state++) {
		struct value *row = new_row(rows, id);

		set_cell(ar, row, "id", state->id);
		set_cell(ar, row, "function", value_str(ar, output_state_function(scratch, state)));
		set_cell(ar, row, "name", state->name);
		set_cell(ar, row, "result", state->result);
		set_cell(ar, row, "comment", state->comment);
		set_cell(ar, row, "changes", value_truthy(state->changes) ? state->changes : NULL);
		if (value_truthy(state->warnings))
			set_cell(ar, row, "warnings", state->warnings);
	}
	if (failure != NULL)
		dict_set(new_row(rows, id), "error", cell_of(ar, value_text(scratch, failure)));
	arena_free(scratch);
}

static void
set_failure(struct arena *ar, struct value *row, struct job_result result)
{
	const struct value *why = result.value;

	if (result.outcome != HOST_FAILED && dict_text(why, "stderr") != NULL) {
		why = value_str(ar, str_trim(dict_get(why, "stderr")->str));
	} else if (why->kind == VALUE_DICT) {
		set_cells(ar, row, "", why);
		why = value_text(ar, result.reason);
	} else if (why->kind == VALUE_LIST) {
		why = value_str(ar, value_join(ar, why, "\n"));
	}
	dict_set(row, "error", cell_of(ar, value_truthy(why) ? why : value_text(ar, "failed")));
}

static bool
is_list_of_dicts(const struct value *v)
{
	for (size_t i = 0; i < v->len; i++)
		if (v->items[i]->kind != VALUE_DICT)
			return false;
	return value_is_sequence(v) && v->len > 0;
}

void
rows_add(struct rows *rows, const char *id, struct job_result result)
{
	const struct value *v = result.value;

	if (v->len > 0 && output_is_state_run(v))
		add_state_rows(rows, id, result);
	else if (result.outcome != HOST_SUCCEEDED)
		set_failure(rows->arena, new_row(rows, id), result);
	else if (is_list_of_dicts(v))
		for (size_t i = 0; i < v->len; i++)
			set_cells(rows->arena, new_row(rows, id), "", v->items[i]);
	else if (v->kind == VALUE_DICT)
		set_cells(rows->arena, new_row(rows, id), "", v);
	else
		set_cell(rows->arena, new_row(rows, id), "value", v);
}

/* All rows in order, after one that maps each column's name to itself. `error` comes last. */
static const struct value *
with_header(struct arena *ar, const struct rows *rows)
{
	struct value *all = list_new(ar);
	struct value *header = dict_new(ar);
	const struct value *ids = output_hosts_in_order(ar, rows->hosts, rows->order);

	if (ids->len == 0)
		dict_set_text(header, "host", "host");
	list_add(all, header);
	for (size_t i = 0; i < ids->len; i++)
		list_extend(all, dict_find(rows->hosts, ids->items[i]));
	for (size_t i = 1; i < all->len; i++)
		for (size_t k = 0; k < all->items[i]->len; k++)
			dict_put(header, all->items[i]->keys[k], all->items[i]->keys[k]);
	if (dict_take(header, "error") != NULL)
		dict_set_text(header, "error", "error");
	return all;
}

static struct str
cell_at(const struct value *all, size_t row, size_t column)
{
	const struct value *cell = dict_find(all->items[row], all->items[0]->keys[column]);

	return cell != NULL ? cell->str : STR("");
}

static bool
is_number(struct str text)
{
	struct str whole;
	struct str fraction;

	str_skip(&text, "-");
	return str_cut(text, ".", &whole, &fraction) ?
	    str_only(whole, ASCII_DIGITS) && str_only(fraction, ASCII_DIGITS) :
	    str_only(whole, ASCII_DIGITS);
}

static bool
opens_formula(struct str text)
{
	/* Spreadsheets for East Asian languages also take the wide forms. */
	static const char *const signs[] = { "=", "+", "-", "@", "\uff1d", "\uff0b", "\uff0d",
		"\uff20" };

	while (str_skip(&text, " ") || str_skip(&text, "\""))
		continue;
	for (size_t i = 0; i < COUNT_OF(signs); i++)
		if (str_starts(text, signs[i]))
			return true;
	return false;
}

/*
 * An apostrophe makes a cell text. A spreadsheet that splits at semicolons or tabs disregards the
 * quotes, so for it a cell also starts after one of those and after a line's end.
 */
static void
add_csv_cell(struct buf *out, struct str text)
{
	bool quoted = strpbrk(text.ptr, ",\"\n;\t") != NULL;
	bool starts_cell = !is_number(text);

	buf_add_text(out, quoted ? "\"" : "");
	for (size_t i = 0; i < text.len; i++) {
		if (starts_cell &&
		    (opens_formula(str_from(text, i)) ||
			(i == 0 && strchr("\t\n", text.ptr[0]) != NULL)))
			buf_add_char(out, '\'');
		buf_repeat(out, str_slice(text, i, i + 1), text.ptr[i] == '"' ? 2 : 1);
		starts_cell = strchr(";\t\n", text.ptr[i]) != NULL;
	}
	buf_add_text(out, quoted ? "\"" : "");
}

void
rows_show_csv(struct buf *out, UNUSED const struct output_style *style, const struct rows *rows)
{
	const struct value *all = with_header(out->arena, rows);

	for (size_t row = 0; row < all->len; row++)
		for (size_t column = 0; column < all->items[0]->len; column++) {
			add_csv_cell(out, cell_at(all, row, column));
			buf_add_char(out, column + 1 < all->items[0]->len ? ',' : '\n');
		}
}

/* One line for a row, so that grep and sort work. It may be pasted into a spreadsheet too. */
static struct str
table_cell(struct arena *ar, struct str text)
{
	const char *line = str_replace(ar, str_of(str_replace(ar, text, "\n", "\\n")), "\t", "\\t");

	return str_of(
	    str_printf(ar, "%s%s", opens_formula(text) && !is_number(text) ? "'" : "", line));
}

static void
add_table_row(struct buf *out, const struct output_style *style, const struct value *all,
    size_t row, const size_t *widths)
{
	const struct value *header = all->items[0];
	struct arena *ar = arena_new();
	size_t padding = 0;

	for (size_t column = 0; column < header->len; column++) {
		struct str cell = table_cell(ar, cell_at(all, row, column));
		enum colour colour =
		    value_is_text(header->keys[column], "error") ? COLOUR_RED : COLOUR_NONE;

		if (cell.len > 0) {
			buf_repeat(out, STR(" "), padding);
			output_paint(out, style, row == 0 ? COLOUR_BOLD : colour, cell);
			padding = 0;
		}
		padding += widths[column] - MIN_OF(widths[column], utf8_length(cell)) + GAP;
	}
	buf_add_char(out, '\n');
	arena_free(ar);
}

void
rows_show_table(struct buf *out, const struct output_style *style, const struct rows *rows)
{
	const struct value *all = with_header(out->arena, rows);
	size_t columns = all->items[0]->len;
	size_t *widths = arena_array(out->arena, columns, sizeof(*widths));

	for (size_t row = 0; row < all->len; row++) {
		struct arena *ar = arena_new();

		for (size_t column = 0; column < columns; column++) {
			size_t width = utf8_length(table_cell(ar, cell_at(all, row, column)));

			if (width <= COLUMN_WIDTH_MAX)
				widths[column] = MAX_OF(widths[column], width);
		}
		arena_free(ar);
	}
	for (size_t row = 0; row < all->len; row++)
		add_table_row(out, style, all, row, widths);
}
