#include "base/buf.h"
#include "base/str.h"
#include "data/container.h"
#include "data/value.h"
#include "thin/undo/summary.h"
#include "wire/result.h"

#define LINES_MAX 50

/* `things` has a remark for each, which may be None. */
static void
add_section(struct buf *text, const char *heading, const struct value *things)
{
	if (things->len == 0)
		return;
	buf_separate(text, "\n");
	buf_add_text(text, heading);
	for (size_t i = 0; i < things->len && i < LINES_MAX; i++) {
		buf_printf(text, "\n  %s", things->keys[i]->str.ptr);
		if (value_is(things->items[i], VALUE_STR))
			buf_printf(text, ": %s", things->items[i]->str.ptr);
	}
	if (things->len > LINES_MAX)
		buf_printf(text, "\n  and %zu more", things->len - LINES_MAX);
}

struct value *
undo_summary(struct arena *ar, const struct value *records)
{
	struct value *summary = dict_new(ar);
	struct value *states = dict_ensure(summary, "states", VALUE_DICT);
	struct value *left = dict_new(ar);
	struct value *lasting = dict_new(ar);
	struct value *restored = dict_new(ar);
	struct buf text = buf_new(ar);

	for (size_t i = 0; i < records->len; i++) {
		const struct value *record = records->items[i];
		const char *state = dict_text(record, "state");
		bool is_hidden = dict_text(record, "shown_as") != NULL;
		const char *label = dict_text(record, is_hidden ? "shown_as" : "label");
		struct value *problem = dict_get(record, "problem");
		int64_t fate = ROLLBACK_LEFT;

		if (state == NULL || label == NULL)
			continue;
		if (value_truthy(dict_get(record, "lasting"))) {
			dict_set(lasting, label, value_none());
		} else if (problem != NULL) {
			dict_set(left, label, is_hidden ? value_none() : problem);
		} else {
			fate = ROLLBACK_UNDONE;
			if (value_truthy(dict_get(record, "undone")))
				dict_set(restored, label, value_none());
		}
		dict_set_int(states, state, dict_int(states, state, 0) | fate);
	}
	for (size_t i = 0; i < left->len; i++)
		dict_take(restored, left->keys[i]->str.ptr);
	add_section(&text, "Not restored:", left);
	add_section(&text, "Cannot be undone:", lasting);
	add_section(&text, "Restored:", restored);
	dict_set_text(
	    summary, "text", text.len > 0 ? buf_text(&text) : "Nothing had to be undone.");
	return summary;
}
