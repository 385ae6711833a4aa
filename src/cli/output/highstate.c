/* The highstate outputter: Salt's report of a state run. */

#include <string.h>

#include "base/buf.h"
#include "base/macros.h"
#include "base/str.h"
#include "cli/output/output.h"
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

static enum colour
colour_of(const struct value *state)
{
	const struct value *result = dict_get(state, "result");

	if (!value_given(result))
		return COLOUR_YELLOW;
	if (!value_truthy(result))
		return COLOUR_RED;
	return output_state_is_clean(state) ? COLOUR_GREEN : COLOUR_CYAN;
}

static void
add_indented(struct buf *out, struct str text, size_t indent)
{
	const char *newline = str_printf(out->arena, "\n%*s", (int)indent, "");

	buf_printf(out, "%s\n", str_replace(out->arena, str_trim(text), "\n", newline));
}

static void
add_field(struct buf *out, const char *label, struct str text)
{
	buf_printf(out, "%*s: ", VALUE_COLUMN - 2, label);
	add_indented(out, text, VALUE_COLUMN);
}

static struct str
member(struct arena *ar, const struct value *state, const char *name)
{
	return dict_get(state, name) != NULL ? value_show(ar, dict_get(state, name)) : STR("");
}

/* `key` is module_|-ID_|-name_|-function. */
static struct str
function_of(struct arena *ar, struct str key)
{
	struct str module;
	struct str rest;

	str_cut(key, "_|-", &module, &rest);
	rest = str_from(rest, str_find_last(rest, STR("_|-")) + strlen("_|-"));
	return str_of(str_printf(ar, "%.*s.%.*s", STR_ARG(module), STR_ARG(rest)));
}

static void
add_full_state(
    struct buf *out, const struct output_style *style, struct str key, const struct value *state)
{
	struct arena *ar = out->arena;
	struct buf text = buf_new(ar);

	buf_add_text(&text, "----------\n");
	add_field(&text, "ID", member(ar, state, "__id__"));
	add_field(&text, "Function", function_of(ar, key));
	if (!str_ends(str_of(style->state_output), "_id") &&
	    !str_equal(member(ar, state, "__id__"), member(ar, state, "name")))
		add_field(&text, "Name", member(ar, state, "name"));
	add_field(&text, "Result", member(ar, state, "result"));
	add_field(&text, "Comment", member(ar, state, "comment"));
	if (dict_get(state, "start_time") != NULL && dict_get(state, "duration") != NULL) {
		add_field(&text, "Started", member(ar, state, "start_time"));
		add_field(&text, "Duration",
		    str_of(str_printf(ar, "%s ms", member(ar, state, "duration").ptr)));
	}
	buf_add_text(&text, "     Changes:   \n");
	output_paint(out, style, colour_of(state), buf_str(&text));
	if (value_truthy(dict_get(state, "changes")))
		output_nested(out, style, dict_get(state, "changes"), VALUE_COLUMN);
}

static void
add_terse_state(
    struct buf *out, const struct output_style *style, struct str key, const struct value *state)
{
	static const char *const verdicts[] = { [COLOUR_RED] = "Failed",
		[COLOUR_GREEN] = "Clean",
		[COLOUR_YELLOW] = "Differs",
		[COLOUR_CYAN] = "Changed" };
	struct arena *ar = out->arena;
	struct buf text = buf_new(ar);

	buf_printf(&text, "  Name: %s - Function: %s - Result: %s",
	    member(ar, state, str_ends(str_of(style->state_output), "_id") ? "__id__" : "name").ptr,
	    function_of(ar, key).ptr, verdicts[colour_of(state)]);
	if (dict_get(state, "start_time") != NULL)
		buf_printf(&text, " - Started: %s - Duration: %s ms",
		    member(ar, state, "start_time").ptr, member(ar, state, "duration").ptr);
	buf_add_char(&text, '\n');
	output_paint(out, style, colour_of(state), buf_str(&text));
}

static void
add_state(
    struct buf *out, const struct output_style *style, struct str key, const struct value *state)
{
	struct str mode = str_of(style->state_output);
	struct buf warnings = buf_new(out->arena);
	bool clean = output_state_is_clean(state);

	if (clean && !style->state_verbose)
		return;
	if (str_starts(mode, "terse") ||
	    (str_starts(mode, "mixed") && colour_of(state) != COLOUR_RED) ||
	    (str_starts(mode, "changes") && clean))
		add_terse_state(out, style, key, state);
	else
		add_full_state(out, style, key, state);
	if (value_truthy(dict_get(state, "warnings")))
		add_field(&warnings, "Warnings",
		    value_join(out->arena, dict_get(state, "warnings"), "\n"));
	output_paint(out, style, COLOUR_YELLOW, buf_str(&warnings));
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

static struct str
count_line(struct arena *ar, const char *label, size_t count, int width, const char *notes)
{
	return str_of(str_printf(ar, "%s: %*zu%s%s%s\n", label, width - (int)strlen(label) - 2,
	    count, *notes != '\0' ? " (" : "", notes, *notes != '\0' ? ")" : ""));
}

static void
add_summary(
    struct buf *out, const struct output_style *style, const char *id, const struct summary *s)
{
	struct arena *ar = out->arena;
	size_t largest = MAX_OF(MAX_OF(s->succeeded, s->pending), s->failed);
	int width = (int)strlen(str_printf(ar, "Succeeded: %zu", largest));
	const char *rule = &"--------------------------------"[32 - width];
	bool seconds = s->milliseconds > 999;
	struct buf notes = buf_new(ar);

	if (s->pending > 0)
		buf_printf(&notes, "unchanged=%zu", s->pending);
	if (s->changed > 0)
		buf_printf(&notes, "%schanged=%zu", s->pending > 0 ? ", " : "", s->changed);
	output_paint(
	    out, style, COLOUR_CYAN, str_of(str_printf(ar, "\nSummary for %s\n%s\n", id, rule)));
	output_paint(out, style, COLOUR_GREEN,
	    count_line(ar, "Succeeded", s->succeeded + s->pending, width, buf_text(&notes)));
	output_paint(out, style, s->failed > 0 ? COLOUR_RED : COLOUR_CYAN,
	    count_line(ar, "Failed", s->failed, width, ""));
	if (s->warned > 0)
		output_paint(
		    out, style, COLOUR_YELLOW, count_line(ar, "Warnings", s->warned, width, ""));
	output_paint(out, style, COLOUR_CYAN,
	    str_of(str_printf(ar, "%s\nTotal states run: %*zu\nTotal run time: %*.3f %s\n", rule,
		width - 7, s->succeeded + s->pending + s->failed, width - 5,
		seconds ? s->milliseconds / 1000 : s->milliseconds, seconds ? "s" : "ms")));
}

static void
add_errors(
    struct buf *out, const struct output_style *style, const char *id, const struct value *errors)
{
	struct buf text = buf_new(out->arena);

	buf_printf(&text, "%s:\n    Data failed to compile:\n", id);
	for (size_t i = 0; i < errors->len; i++) {
		buf_add_text(&text, "----------\n    ");
		add_indented(&text, value_show(out->arena, errors->items[i]), 4);
	}
	output_paint(out, style, COLOUR_RED, buf_str(&text));
}

void
output_highstate_host(
    struct buf *out, const struct output_style *style, const char *id, struct value *result)
{
	struct arena *ar = out->arena;
	struct value *numbers = list_new(ar);
	struct summary summary = { 0 };
	struct err ignored;

	if (!output_is_state_run(result)) {
		if (result->kind == VALUE_LIST)
			add_errors(out, style, id, result);
		else
			output_nested_host(out, style, id, result);
		return;
	}
	for (size_t i = 0; i < result->len; i++) {
		list_add(numbers, value_int(ar, dict_int(result->items[i], "__run_num__", 0)));
		count_state(&summary, result->items[i]);
	}
	const struct value *keys =
	    value_sorted(ar, dict_keys(ar, result), numbers, false, &ignored);

	output_paint(out, style, summary.failed > 0 ? COLOUR_RED : COLOUR_GREEN,
	    str_of(str_printf(ar, "%s:\n", id)));
	for (size_t i = 0; i < keys->len; i++)
		add_state(out, style, keys->items[i]->str, dict_find(result, keys->items[i]));
	add_summary(out, style, id, &summary);
}
