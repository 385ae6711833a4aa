#include <time.h>

#include "base/arena.h"
#include "base/buf.h"
#include "base/macros.h"
#include "base/str.h"
#include "cli/output/findings.h"
#include "cli/output/grouping/groups.h"
#include "cli/output/grouping/likeness.h"
#include "cli/output/grouping/variants.h"
#include "cli/output/output.h"
#include "data/compare.h"
#include "data/container.h"
#include "data/show.h"
#include "data/value.h"
#include "fleet/job/offline.h"
#include "sls/functions/state.h"

#define STEP 2

/* One finding, while it is being written. */
struct draft {
	struct arena *arena;
	struct incidentals known;
	struct buf text;
	struct buf unseen;
};

static void add_member(struct draft *, size_t indent, struct str label, const struct value *);

static void
add_marked(struct draft *d, struct str text, bool of_file)
{
	struct str line;

	while (str_cut(text, "\n", &line, &text)) {
		likeness_mark(&d->text, &d->known, line, of_file);
		buf_add_text(&d->text, "\\n");
	}
	likeness_mark(&d->text, &d->known, line, of_file);
}

static void
start_line(struct draft *d, enum line_kind kind, size_t indent)
{
	buf_printf(&d->text, "\n%c%*s", kind, (int)indent, "");
}

static void
add_lines(struct draft *d, enum line_kind kind, size_t indent, struct str text)
{
	struct str line;

	buf_add_char(&d->unseen, str_ends(text, "\n") ? 'n' : '.');
	while (str_next_line(&text, &line)) {
		if (str_ends(line, "\r"))
			buf_add_char(&d->unseen, 'r');
		start_line(d, kind, indent);
		add_marked(d, str_slice(line, 0, line.len - str_ends(line, "\r")), false);
	}
}

static void
add_diff(struct draft *d, struct str diff)
{
	struct str line;

	str_skip(&diff, "--- \n+++ \n");
	while (str_next_line(&diff, &line)) {
		bool has_sign = line.len > 0 && str_only(str_slice(line, 0, 1), "+- @");

		start_line(d, has_sign ? (enum line_kind)line.ptr[0] : LINE_PLAIN, 0);
		buf_add(&d->text, str_slice(line, 0, has_sign));
		add_marked(d, str_from(line, has_sign), true);
	}
}

static struct str
text_of(struct arena *ar, const struct value *v)
{
	return value_is_string(v) ? v->str : value_show(ar, v);
}

static bool
is_one_line(const struct value *v)
{
	return v != NULL && v->len == 0 &&
	    !(value_is_string(v) && str_find(v->str, STR("\n")) != STR_NOT_FOUND);
}

static void
add_scalar(struct draft *d, const struct value *v)
{
	struct str text = text_of(d->arena, v);

	buf_add_char(&d->unseen, 'A' + (int)v->kind);
	add_marked(d, text.len > 0 ? text : STR("''"), false);
}

/* Of what a command returns, its process ID and what says that all went well are left out. */
static struct value *
without_routine(struct draft *d, const struct value *dict)
{
	struct value *kept = container_clone(d->arena, dict);

	if (!value_is(dict_get(dict, "retcode"), VALUE_INT) || dict_get(dict, "stdout") == NULL)
		return kept;
	if (value_is(dict_get(dict, "pid"), VALUE_INT))
		d->known.pid = value_show(d->arena, dict_take(kept, "pid"));
	if (dict_int(dict, "retcode", 0) == 0)
		dict_take(kept, "retcode");
	if (value_is_text(dict_get(dict, "stdout"), ""))
		dict_take(kept, "stdout");
	if (value_is_text(dict_get(dict, "stderr"), ""))
		dict_take(kept, "stderr");
	return kept;
}

static void
add_dict(struct draft *d, size_t indent, const struct value *whole)
{
	const struct value *dict = without_routine(d, whole);
	const struct value *keys = value_sorted_keys(d->arena, dict);

	for (size_t i = 0; i < keys->len; i++) {
		const struct value *item = dict_find(dict, keys->items[i]);

		if (value_is_text(keys->items[i], "diff") && value_is(item, VALUE_STR) &&
		    !is_one_line(item))
			add_diff(d, item->str);
		else if (item != NULL)
			add_member(d, indent,
			    str_of(str_printf(
				d->arena, "%s:", value_show_text(d->arena, keys->items[i]))),
			    item);
	}
}

static void
add_value(struct draft *d, size_t indent, const struct value *v)
{
	if (is_one_line(v)) {
		start_line(d, LINE_PLAIN, indent);
		add_scalar(d, v);
	} else if (value_is_string(v)) {
		add_lines(d, LINE_PLAIN, indent, v->str);
	} else if (v->kind == VALUE_DICT) {
		add_dict(d, indent, v);
	} else {
		for (size_t i = 0; i < v->len; i++)
			add_member(d, indent, STR("-"), v->items[i]);
	}
}

static void
add_member(struct draft *d, size_t indent, struct str label, const struct value *v)
{
	start_line(d, LINE_PLAIN, indent);
	add_marked(d, label, false);
	if (is_one_line(v)) {
		buf_add_char(&d->text, ' ');
		add_scalar(d, v);
	} else if (v->len == 2 && is_one_line(dict_get(v, "old")) &&
	    is_one_line(dict_get(v, "new"))) {
		buf_add_char(&d->text, ' ');
		add_scalar(d, dict_get(v, "old"));
		buf_add_text(&d->text, " -> ");
		add_scalar(d, dict_get(v, "new"));
	} else {
		add_value(d, indent + STEP, v);
	}
}

static struct draft
new_draft(struct arena *ar, const struct incidentals *known)
{
	return (struct draft){ ar, *known, buf_new(ar), buf_new(ar) };
}

static void
submit(struct groups *g, struct value *host, struct draft *d, struct finding found)
{
	start_line(d, LINE_UNSEEN, 0);
	buf_add(&d->text, buf_str(&d->unseen));
	found.text = buf_str(&d->text);
	groups_add(g, d->arena, host, &found);
}

/* The name is part of it only where the ID stands for several states, as it does with `names`. */
static void
add_title(struct draft *d, const struct state_result *state, bool with_name)
{
	add_marked(d, value_show(d->arena, state->id), false);
	buf_add_text(&d->text, " (");
	add_marked(d, output_state_function(d->arena, state), false);
	if (with_name) {
		buf_add_text(&d->text, ": ");
		add_marked(d, str_trim(value_show(d->arena, state->name)), false);
	}
	buf_add_char(&d->text, ')');
}

/* Whether the comment says no more than the title and the verdict do. */
static bool
is_routine(struct arena *ar, struct str comment, const struct state_result *state)
{
	static const char *const routine[][2] = {
		{ "File ", " updated" },
		{ "Would update ", "" },
		{ "Would run \"", "\"" },
		{ "Command \"", "\" run" },
	};
	const char *name = value_show_text(ar, state->name);

	for (size_t i = 0; i < COUNT_OF(routine); i++)
		if (str_is(comment, str_printf(ar, "%s%s%s", routine[i][0], name, routine[i][1])))
			return true;
	return false;
}

static void
add_comment(struct draft *d, const struct state_result *state)
{
	struct str comment = str_trim(value_show(d->arena, state->comment));

	if (!is_routine(d->arena, comment, state))
		add_lines(d, LINE_COMMENT, 0, comment);
}

/* The diff of a new file says that it is new. */
static void
add_changes(struct draft *d, const struct state_result *state)
{
	struct value *changes = value_copy(d->arena, state->changes);

	if (dict_get(changes, "diff") != NULL &&
	    value_equal(dict_get(changes, "newfile"), state->name))
		dict_take(changes, "newfile");
	add_value(d, 0, changes);
}

static enum verdict
verdict_of(const struct state_result *state)
{
	if (result_has_failed(state))
		return offline_is_marked(state->comment) ? VERDICT_NOT_CHECKED : VERDICT_FAILED;
	if (result_is_pending(state))
		return VERDICT_PENDING;
	if (value_truthy(state->rolled_back))
		return VERDICT_UNDONE;
	return result_has_changed(state) ? VERDICT_CHANGED : VERDICT_WARNED;
}

static int64_t
position_of(const struct state_result *state)
{
	return value_is(state->number, VALUE_INT) ? state->number->integer : 0;
}

static void
add_state(struct groups *g, struct value *host, const struct incidentals *known,
    const struct state_result *state, bool shares_id)
{
	struct draft d = new_draft(arena_new(), known);
	const struct value *warnings = list_of(d.arena, state->warnings);

	if (value_is(state->start_time, VALUE_STR) && value_is_number(state->duration))
		incidentals_set_host_clock(
		    &d.known, state->start_time->str, value_as_float(state->duration));
	add_title(&d, state, shares_id);
	if (!shares_id &&
	    !str_equal(value_show(d.arena, state->id), value_show(d.arena, state->name)))
		add_member(&d, 0, STR("name:"), state->name);
	if (!result_is_clean(state))
		add_comment(&d, state);
	if (value_truthy(state->changes))
		add_changes(&d, state);
	for (size_t i = 0; i < warnings->len; i++)
		add_lines(&d, LINE_WARNING, 0,
		    str_of(str_printf(
			d.arena, "warning: %s", value_show_text(d.arena, warnings->items[i]))));
	submit(g, host, &d,
	    (struct finding){ verdict_of(state), state->key, .position = position_of(state) });
	arena_free(d.arena);
}

static bool
is_blocked(const struct state_result *state)
{
	return result_has_failed(state) && !value_truthy(state->changes) &&
	    !value_truthy(state->warnings) && value_is(state->comment, VALUE_STR) &&
	    str_starts(state->comment->str, "One or more requisite failed: ");
}

static const char *
identity_of(struct arena *ar, const struct state_result *state)
{
	return str_printf(
	    ar, "%s %s", output_state_function(ar, state).ptr, value_show_text(ar, state->id));
}

/* The states that one failure has held back are one finding, so that the cause is not buried. */
static void
add_states(struct groups *g, struct value *host, struct draft *blocked, const struct value *run)
{
	const struct state_result *states = output_states_in_order(blocked->arena, run);
	struct value *counts = dict_new(blocked->arena);
	bool failed = false;

	for (const struct state_result *state = states; state < states + run->len; state++)
		variants_count(counts, identity_of(blocked->arena, state), 1);
	for (const struct state_result *state = states; state < states + run->len; state++) {
		bool shares_id = dict_int(counts, identity_of(blocked->arena, state), 0) > 1;

		failed |= result_has_failed(state);
		g->unchanged += result_is_clean(state);
		if (is_blocked(state)) {
			g->blocked++;
			start_line(blocked, LINE_PLAIN, 0);
			add_title(blocked, state, shares_id);
		} else if (!result_is_clean(state) || value_truthy(state->warnings)) {
			add_state(g, host, &blocked->known, state, shares_id);
		}
	}
	if (blocked->text.len > 0)
		submit(g, host, blocked, (struct finding){ VERDICT_BLOCKED, .subject = "" });
	g->state_hosts++;
	if (!failed)
		list_add(g->sound, host);
}

static void
add_whole(struct groups *g, struct value *host, struct draft *d, const char *function,
    struct job_result result)
{
	static const enum verdict verdicts[HOST_OUTCOME_COUNT] = { [HOST_FAILED] = VERDICT_FAILED,
		[HOST_NOT_CHECKED] = VERDICT_NOT_CHECKED,
		[HOST_BUSY] = VERDICT_BUSY,
		[HOST_UNREACHABLE] = VERDICT_UNREACHABLE,
		[HOST_LOST] = VERDICT_LOST,
		[HOST_SKIPPED] = VERDICT_SKIPPED };
	enum verdict verdict = verdicts[result.outcome];
	const struct value *v = result.value;

	d->known.unreached = verdict == VERDICT_UNREACHABLE;
	if (verdict >= VERDICT_BUSY && value_is_text(dict_get(v, "stdout"), "") &&
	    dict_text(v, "stderr") != NULL) {
		add_lines(d, LINE_COMMENT, 0, str_trim(dict_get(v, "stderr")->str));
	} else if (verdict == VERDICT_FAILED && v->kind == VALUE_LIST &&
	    sls_function_gives_results(function)) {
		verdict = VERDICT_REFUSED;
		add_lines(d, LINE_COMMENT, 0, value_join(d->arena, v, "\n"));
	} else if (v->kind == VALUE_DICT && v->len > 1 && without_routine(d, v)->len == 1 &&
	    value_truthy(dict_get(v, "stdout"))) {
		add_lines(d, LINE_PLAIN, 0, text_of(d->arena, dict_get(v, "stdout")));
	} else {
		add_value(d, 0, v);
	}
	submit(g, host, d, (struct finding){ verdict, .subject = "" });
}

const char *
findings_failure_beside_states(struct job_result result)
{
	for (size_t i = 0; i < result.value->len; i++) {
		struct state_result state = output_state_at(result.value, i);

		if (result_has_failed(&state))
			return NULL;
	}
	if (result.outcome == HOST_SUCCEEDED)
		return NULL;
	return result.reason != NULL ? result.reason : "the run did not end well";
}

void
findings_add(
    struct groups *g, const struct output_style *style, const char *id, struct job_result result)
{
	struct value *host = groups_add_host(g, id);
	struct incidentals known = incidentals_of(
	    host->str, style->started, style->ended != 0 ? style->ended : time(NULL));
	struct draft d = new_draft(arena_new(), &known);

	g->has_steps = sls_function_is_orchestration(style->function);
	if (!output_is_state_run(result.value) ||
	    (result.value->len == 0 && !sls_function_gives_results(style->function))) {
		add_whole(g, host, &d, style->function, result);
	} else {
		const char *failure = findings_failure_beside_states(result);

		add_states(g, host, &d, result.value);
		if (failure != NULL) {
			result.value = value_text(d.arena, failure);
			add_whole(g, host, &d, style->function, result);
		}
	}
	arena_free(d.arena);
}
