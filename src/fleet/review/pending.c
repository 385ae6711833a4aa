#include "base/arena.h"
#include "base/buf.h"
#include "base/err.h"
#include "base/regex.h"
#include "base/str.h"
#include "data/compare.h"
#include "data/container.h"
#include "data/mask.h"
#include "data/show.h"
#include "data/value.h"
#include "fleet/review/pending.h"
#include "fleet/review/seal.h"
#include "wire/random_names.h"
#include "wire/result.h"

#define DATE "\\d{4}-\\d\\d-\\d\\d[T ]"
#define CLOCK "(?<![\\d:])[012]\\d:[0-5]\\d:[0-6]\\d(?:\\.\\d+)?(?![\\d:])"
#define NAMED_PID "\\b(?:pid|PID)[ =:]+\\d+"
#define INCIDENTAL_TEXT "(?:" DATE ")?" CLOCK "|" NAMED_PID
#define INCIDENTAL_KEYS "pid start_time duration elapsed"
#define SHOWN_LINES_MAX 20

struct listing {
	struct value *lines;
	struct regex *incidental;
};

static struct str
without_random_names(struct arena *ar, struct str text)
{
	struct buf out = buf_new(ar);

	for (size_t at = 0; at < text.len;) {
		size_t len = random_names_length(text, at);

		buf_add(
		    &out, len > 0 ? STR(RANDOM_NAMES_PLACEHOLDER) : str_slice(text, at, at + 1));
		at += len > 0 ? len : 1;
	}
	return buf_str(&out);
}

static void
add_text(struct listing *l, struct arena *ar, const char *label, struct str text)
{
	/* In a diff, a time is part of what the file says. */
	bool is_diff = str_ends(str_of(label), "diff: ");
	struct err ignored;
	struct str line;

	if (is_diff)
		str_skip(&text, "--- \n+++ \n");
	else
		text = without_random_names(ar, text);
	while (str_next_field(&text, "\n", &line)) {
		struct buf steady = buf_new(ar);

		buf_add_text(&steady, str_is(str_of(label), "diff: ") ? "" : label);
		size_t start = steady.len;

		if (is_diff ||
		    regex_replace(l->incidental, line, STR("..."), 0, &steady, &ignored) < 0) {
			buf_truncate(&steady, start);
			buf_add(&steady, line);
		}
		list_add(l->lines, value_from_buf(&steady));
	}
}

/* Each line starts with the keys that lead to it. */
static void
add_value(struct listing *l, struct arena *ar, const char *label, const struct value *v)
{
	if (v->kind != VALUE_DICT || v->len == 0) {
		add_text(l, ar, label, value_show(ar, v));
		return;
	}
	const struct value *keys = value_sorted_keys(ar, v);

	for (size_t i = 0; i < keys->len; i++) {
		const char *name = value_show_text(ar, keys->items[i]);
		const struct value *item = dict_find(v, keys->items[i]);

		if (item != NULL && !str_among(name, INCIDENTAL_KEYS))
			add_value(l, ar, str_printf(ar, "%s%s: ", label, name), item);
	}
}

/* A comment counts only where it is all that says what would be done. */
static struct value *
lines_of(struct arena *ar, struct regex *incidental, const struct state_result *state)
{
	struct listing l = { list_new(ar), incidental };

	list_add_text(l.lines, result_has_failed(state) ? "it fails" : "it would change");
	if (value_truthy(state->changes))
		add_value(&l, ar, "", state->changes);
	else if (!result_has_failed(state))
		add_value(&l, ar, "", state->comment);
	return l.lines;
}

struct value *
pending_describe(struct arena *ar, struct str key, struct value *results)
{
	struct err never;
	struct regex *incidental = regex_compile(ar, STR(INCIDENTAL_TEXT), REGEX_BYTES, &never);
	const struct value *masked = value_mask(ar, results);
	struct value *pending = dict_new_ordered(ar);

	for (size_t i = 0; i < results->len; i++) {
		struct state_result real =
		    result_from_entry(results->keys[i]->str.ptr, results->items[i]);
		struct state_result shown =
		    result_from_entry(masked->keys[i]->str.ptr, masked->items[i]);

		if (result_is_clean(&real))
			continue;
		struct value *state =
		    dict_ensure(pending, seal_digest(ar, key, str_of(real.key)), VALUE_DICT);

		dict_set(state, "id", shown.id);
		dict_set(state, "name", shown.name);
		dict_set(state, "lines", lines_of(ar, incidental, &shown));
		dict_set_text(state, "digest",
		    seal_digest(ar, key, value_join(ar, lines_of(ar, incidental, &real), "\n")));
		if (result_has_failed(&real))
			dict_set(state, "failure", shown.comment);
	}
	return pending;
}

/* Adds the lines that only `state` has, and returns how many. Either state may be NULL. */
static size_t
add_own_lines(
    struct buf *out, const char *label, const struct value *state, const struct value *other)
{
	const struct value *lines = list_of(out->arena, dict_get(state, "lines"));
	const struct value *others = list_of(out->arena, dict_get(other, "lines"));
	struct value *common = container_new(out->arena, VALUE_SET);
	size_t count = 0;

	if (state == NULL)
		buf_printf(out, "  %s nothing to do\n", label);
	for (size_t i = 0; i < others->len; i++)
		set_add(common, others->items[i]);
	for (size_t i = 0; i < lines->len; i++) {
		struct str line = lines->items[i]->str;

		if (dict_find(common, lines->items[i]) == NULL && str_trim(line).len > 0 &&
		    count++ < SHOWN_LINES_MAX)
			buf_printf(out, "  %s %.*s\n", label, STR_ARG(line));
	}
	if (count > SHOWN_LINES_MAX)
		buf_printf(out, "  %s and %zu more lines\n", label, count - SHOWN_LINES_MAX);
	if (dict_text(state, "failure") != NULL && dict_text(other, "failure") == NULL)
		buf_printf(out, "  %s %s\n", label, dict_text(state, "failure"));
	return count;
}

static void
compare_state(struct buf *out, const struct value *shown, const struct value *now)
{
	const struct value *either = now != NULL ? now : shown;
	const struct value *id = dict_get(either, "id");
	const struct value *name = dict_get(either, "name");

	if (value_equal(dict_get(shown, "digest"), dict_get(now, "digest")))
		return;
	value_add_str(out, id);
	if (!value_equal(id, name))
		buf_printf(out, " (%s)", value_show_text(out->arena, name));
	buf_add_text(out, ": the dry run has another outcome\n");
	size_t count = add_own_lines(out, "shown:", shown, now);

	if (count + add_own_lines(out, "now:  ", now, shown) == 0)
		buf_add_text(out, "  a masked value differs, or the order of the lines\n");
}

void
pending_compare(struct buf *out, const struct value *shown, const struct value *now)
{
	for (size_t i = 0; i < now->len; i++)
		compare_state(out, dict_find(shown, now->keys[i]), now->items[i]);
	for (size_t i = 0; i < shown->len; i++)
		if (dict_find(now, shown->keys[i]) == NULL)
			compare_state(out, shown->items[i], NULL);
}
