#include <string.h>

#include "base/buf.h"
#include "base/macros.h"
#include "base/str.h"
#include "base/utf8.h"
#include "cli/output.h"
#include "data/compare.h"
#include "data/container.h"
#include "data/show.h"
#include "data/value.h"

/* The column in which a state's values start. */
#define VALUE_COLUMN 14

struct summary {
	size_t succeeded;
	size_t pending;
	size_t failed;
	size_t changed;
	size_t warned;
	double milliseconds;
};

static void
add_indented(struct buf *out, struct str text, size_t indent)
{
	const char *newline = str_printf(out->arena, "\n%*s", (int)indent, "");

	utf8_add_for_terminal(out, str_of(str_replace(out->arena, str_trim(text), "\n", newline)));
	buf_add_char(out, '\n');
}

static void
add_field(struct buf *out, const char *label, struct str text)
{
	buf_printf(out, "%*s: ", VALUE_COLUMN - 2, label);
	add_indented(out, text, VALUE_COLUMN);
}

/* `name` is module_|-ID_|-name_|-function. */
static void
add_state(struct buf *out, struct str name, const struct value *state)
{
	struct arena *ar = out->arena;
	struct str module;
	struct str rest;

	str_cut(name, "_|-", &module, &rest);
	struct str function = str_from(rest, str_find_last(rest, STR("_|-")) + strlen("_|-"));
	struct str id = value_show(ar, dict_get(state, "__id__"));

	buf_add_text(out, "----------\n");
	add_field(out, "ID", id);
	add_field(out, "Function",
	    str_of(str_printf(ar, "%.*s.%.*s", STR_ARG(module), STR_ARG(function))));
	if (!str_equal(id, value_show(ar, dict_get(state, "name"))))
		add_field(out, "Name", value_show(ar, dict_get(state, "name")));
	add_field(out, "Result", value_show(ar, dict_get(state, "result")));
	add_field(out, "Comment", value_show(ar, dict_get(state, "comment")));
	if (dict_get(state, "start_time") != NULL && dict_get(state, "duration") != NULL) {
		add_field(out, "Started", value_show(ar, dict_get(state, "start_time")));
		add_field(out, "Duration",
		    str_of(
			str_printf(ar, "%s ms", value_show_text(ar, dict_get(state, "duration")))));
	}
	buf_add_text(out, "     Changes:   \n");
	if (value_truthy(dict_get(state, "changes")))
		output_nested(out, dict_get(state, "changes"), VALUE_COLUMN);
	if (value_truthy(dict_get(state, "warnings")))
		add_field(out, "Warnings", value_join(ar, dict_get(state, "warnings"), "\n"));
}

static void
count_state(struct summary *summary, const struct value *state)
{
	const struct value *result = dict_get(state, "result");

	summary->pending += !value_given(result);
	summary->succeeded += value_truthy(result);
	summary->failed += value_given(result) && !value_truthy(result);
	summary->changed += value_truthy(dict_get(state, "changes"));
	summary->warned += value_truthy(dict_get(state, "warnings"));
	if (value_is_number(dict_get(state, "duration")))
		summary->milliseconds += value_as_float(dict_get(state, "duration"));
}

static void
add_count(struct buf *out, const char *label, size_t count, int width)
{
	buf_printf(out, "%s: %*zu", label, width - (int)strlen(label) - 2, count);
}

static void
add_summary(struct buf *out, const char *id, const struct summary *s)
{
	size_t largest = MAX_OF(MAX_OF(s->succeeded, s->pending), s->failed);
	int width = (int)strlen(str_printf(out->arena, "Succeeded: %zu", largest));
	const char *rule = &"--------------------------------"[32 - width];
	bool seconds = s->milliseconds > 999;
	struct buf notes = buf_new(out->arena);

	buf_add_text(out, "\nSummary for ");
	add_indented(out, str_of(id), 0);
	buf_printf(out, "%s\n", rule);
	add_count(out, "Succeeded", s->succeeded + s->pending, width);
	if (s->pending > 0)
		buf_printf(&notes, "unchanged=%zu", s->pending);
	if (s->changed > 0)
		buf_printf(&notes, "%schanged=%zu", s->pending > 0 ? ", " : "", s->changed);
	if (notes.len > 0)
		buf_printf(out, " (%s)", buf_text(&notes));
	buf_add_char(out, '\n');
	add_count(out, "Failed", s->failed, width);
	if (s->warned > 0) {
		buf_add_char(out, '\n');
		add_count(out, "Warnings", s->warned, width);
	}
	buf_printf(out, "\n%s\nTotal states run: %*zu\n", rule, width - 7,
	    s->succeeded + s->pending + s->failed);
	buf_printf(out, "Total run time: %*.3f %s\n", width - 5,
	    seconds ? s->milliseconds / 1000 : s->milliseconds, seconds ? "s" : "ms");
}

/* Each result's run number, or NULL if the value is not the outcome of a state run. */
static struct value *
run_numbers(struct arena *ar, const struct value *v)
{
	static const char *const members[] = { "__id__", "name", "result", "comment" };
	struct value *numbers = list_new(ar);

	for (size_t i = 0; v->kind == VALUE_DICT && i < v->len; i++) {
		for (size_t k = 0; k < COUNT_OF(members); k++)
			if (v->keys[i]->kind != VALUE_STR ||
			    dict_get(v->items[i], members[k]) == NULL)
				return NULL;
		list_add(numbers, value_int(ar, dict_int(v->items[i], "__run_num__", 0)));
	}
	return v->kind == VALUE_DICT ? numbers : NULL;
}

void
output_highstate_host(struct buf *out, const char *id, struct value *result)
{
	const struct value *numbers = run_numbers(out->arena, result);
	struct summary summary = { 0 };
	struct err ignored;

	if (numbers == NULL && result->kind != VALUE_LIST) {
		output_nested_host(out, id, result);
		return;
	}
	utf8_add_for_terminal(out, str_of(id));
	buf_add_text(out, numbers != NULL ? ":\n" : ":\n    Data failed to compile:\n");
	for (size_t i = 0; numbers == NULL && i < result->len; i++) {
		buf_add_text(out, "----------\n    ");
		add_indented(out, value_show(out->arena, result->items[i]), 4);
	}
	if (numbers == NULL)
		return;
	const struct value *names =
	    value_sorted(out->arena, dict_keys(out->arena, result), numbers, false, &ignored);
	for (size_t i = 0; i < names->len; i++) {
		add_state(out, names->items[i]->str, dict_find(result, names->items[i]));
		count_state(&summary, dict_find(result, names->items[i]));
	}
	add_summary(out, id, &summary);
}
