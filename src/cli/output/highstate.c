/* The highstate outputter: Salt's report of a state run. */

#include <string.h>

#include "base/buf.h"
#include "base/macros.h"
#include "base/str.h"
#include "cli/output/output.h"
#include "data/container.h"
#include "data/show.h"
#include "data/value.h"
#include "wire/step_result.h"

/* The column in which a state's values start. */
#define VALUE_COLUMN 14
/* How far the states of a step's hosts are indented. */
#define HOST_INDENT 8

struct summary {
	size_t succeeded;
	size_t pending;
	size_t failed;
	size_t changed;
	size_t warned;
	double milliseconds;
};

static void add_state(struct buf *, const struct output_style *, const struct state_result *);

static enum colour
colour_of(const struct state_result *state)
{
	if (result_is_pending(state))
		return COLOUR_YELLOW;
	if (result_has_failed(state))
		return COLOUR_RED;
	return result_is_clean(state) ? COLOUR_GREEN : COLOUR_CYAN;
}

static void
add_indented(struct buf *out, struct str text, size_t indent)
{
	struct str line;

	for (text = str_trim(text); str_cut(text, "\n", &line, &text);) {
		buf_add(out, line);
		buf_add_char(out, '\n');
		buf_repeat(out, STR(" "), indent);
	}
	buf_add(out, line);
	buf_add_char(out, '\n');
}

static void
add_field(struct buf *out, const char *label, struct str text)
{
	buf_repeat(out, STR(" "), VALUE_COLUMN - 2 - strlen(label));
	buf_add_text(out, label);
	buf_add_text(out, ": ");
	add_indented(out, text, VALUE_COLUMN);
}

static struct str
shown(struct arena *ar, const struct value *member)
{
	return member != NULL ? value_show(ar, member) : STR("");
}

/* The hosts of an orchestration's step whose states are to be shown, or NULL. */
static const struct value *
hosts_with_states(struct arena *ar, const struct state_result *step)
{
	const struct value *hosts = step_new_returns(ar, step);

	if (step->earlier != NULL)
		return NULL;
	if (result_nested(step->changes) != NULL &&
	    str_is(output_state_function(ar, step), "salt.runner"))
		return dict_get(dict_get(step->changes, "return"), "data");
	for (size_t i = 0; i < hosts->len; i++)
		if (hosts->items[i]->len > 0 && output_is_state_run(hosts->items[i]))
			return hosts;
	return step->hosts != NULL && dict_get(step->changes, "out") != NULL ? hosts : NULL;
}

/* They get no summary of their own. */
static void
add_hosts(struct buf *out, const struct output_style *style, const struct value *hosts)
{
	struct buf text = buf_new(arena_new());
	struct str line;

	for (size_t i = 0; i < hosts->len; i++) {
		const char *id = value_show_text(text.arena, hosts->keys[i]);
		struct value *run = hosts->items[i];

		if (!output_is_state_run(run)) {
			output_highstate_host(&text, style, id, run);
			continue;
		}
		const struct state_result *states = output_states_in_order(text.arena, run);

		output_paint(
		    &text, style, COLOUR_BOLD, str_of(str_printf(text.arena, "%s:\n", id)));
		for (size_t k = 0; k < run->len; k++)
			add_state(&text, style, &states[k]);
	}
	struct str rest = buf_str(&text);

	while (str_cut(rest, "\n", &line, &rest))
		buf_printf(out, "%*s%.*s\n", HOST_INDENT, "", STR_ARG(line));
	/* The end of the last colour. */
	buf_add(out, line);
	arena_free(text.arena);
}

static void
add_full_state(struct buf *out, const struct output_style *style, const struct state_result *state)
{
	struct arena *ar = out->arena;
	struct buf text = buf_new(ar);

	buf_add_text(&text, "----------\n");
	add_field(&text, "ID", shown(ar, state->id));
	add_field(&text, "Function", output_state_function(ar, state));
	if (!str_ends(str_of(style->state_output), "_id") &&
	    !str_equal(shown(ar, state->id), shown(ar, state->name)))
		add_field(&text, "Name", shown(ar, state->name));
	add_field(&text, "Result", shown(ar, state->result));
	add_field(&text, "Comment", shown(ar, state->comment));
	if (state->start_time != NULL && state->duration != NULL) {
		add_field(&text, "Started", shown(ar, state->start_time));
		add_field(&text, "Duration",
		    str_of(str_printf(ar, "%s ms", shown(ar, state->duration).ptr)));
	}
	buf_add_text(&text, "     Changes:   \n");
	output_paint(out, style, colour_of(state), buf_str(&text));
	if (result_has_changed(state) && value_truthy(state->changes) &&
	    hosts_with_states(ar, state) == NULL)
		output_nested(out, style, state->changes, VALUE_COLUMN);
}

static void
add_terse_state(struct buf *out, const struct output_style *style, const struct state_result *state)
{
	static const char *const verdicts[] = { [COLOUR_RED] = "Failed",
		[COLOUR_GREEN] = "Clean",
		[COLOUR_YELLOW] = "Differs",
		[COLOUR_CYAN] = "Changed" };
	struct arena *ar = out->arena;
	struct buf text = buf_new(ar);

	buf_printf(&text, "  Name: %s - Function: %s - Result: %s",
	    shown(ar, str_ends(str_of(style->state_output), "_id") ? state->id : state->name).ptr,
	    output_state_function(ar, state).ptr, verdicts[colour_of(state)]);
	if (state->start_time != NULL)
		buf_printf(&text, " - Started: %s - Duration: %s ms",
		    shown(ar, state->start_time).ptr, shown(ar, state->duration).ptr);
	buf_add_char(&text, '\n');
	output_paint(out, style, colour_of(state), buf_str(&text));
}

static void
add_state(struct buf *out, const struct output_style *style, const struct state_result *state)
{
	struct str mode = str_of(style->state_output);
	struct buf warnings = buf_new(out->arena);
	const struct value *hosts = hosts_with_states(out->arena, state);
	bool clean = result_is_clean(state);

	if (clean && !style->state_verbose)
		return;
	if (str_starts(mode, "terse") ||
	    (str_starts(mode, "mixed") && colour_of(state) != COLOUR_RED) ||
	    (str_starts(mode, "changes") && clean))
		add_terse_state(out, style, state);
	else
		add_full_state(out, style, state);
	if (hosts != NULL)
		add_hosts(out, style, hosts);
	if (value_truthy(state->warnings))
		add_field(&warnings, "Warnings", value_join(out->arena, state->warnings, "\n"));
	output_paint(out, style, COLOUR_YELLOW, buf_str(&warnings));
}

static void
count_state(struct summary *summary, const struct state_result *state)
{
	summary->pending += result_is_pending(state);
	summary->succeeded += value_truthy(state->result);
	summary->failed += result_has_failed(state);
	summary->changed += value_truthy(state->changes) && state->earlier == NULL;
	summary->warned += value_truthy(state->warnings);
	if (value_is_number(state->duration))
		summary->milliseconds += value_as_float(state->duration);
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
	struct summary summary = { 0 };

	if (!output_is_state_run(result)) {
		if (result->kind == VALUE_LIST)
			add_errors(out, style, id, result);
		else
			output_nested_host(out, style, id, result);
		return;
	}
	const struct state_result *states = output_states_in_order(ar, result);

	for (size_t i = 0; i < result->len; i++)
		count_state(&summary, &states[i]);
	output_paint(out, style, summary.failed > 0 ? COLOUR_RED : COLOUR_GREEN,
	    str_of(str_printf(ar, "%s:\n", id)));
	for (size_t i = 0; i < result->len; i++)
		add_state(out, style, &states[i]);
	add_summary(out, style, id, &summary);
}
