#include "base/buf.h"
#include "base/macros.h"
#include "base/str.h"
#include "base/utf8.h"
#include "data/compare.h"
#include "data/container.h"
#include "data/value.h"
#include "states/file/diff.h"

#define CONTEXT_LINES ((size_t)3)
#define OUTPUT_MAX (64 * KIB)

/* Each with its line end. */
static struct value *
lines_of(struct arena *ar, struct str text)
{
	struct value *lines = list_new(ar);

	while (text.len > 0) {
		size_t end = MIN_OF(str_find(text, STR("\n")), text.len - 1) + 1;

		list_add(lines, value_str(ar, str_slice(text, 0, end)));
		text = str_from(text, end);
	}
	return lines;
}

static void
add_lines(struct buf *out, char sign, const struct value *lines, size_t start, size_t end)
{
	for (size_t i = start; i < end && out->len <= OUTPUT_MAX; i++) {
		buf_add_char(out, sign);
		buf_add(out, lines->items[i]->str);
		if (!str_ends(lines->items[i]->str, "\n"))
			buf_add_text(out, "\n\\ No newline at end of file\n");
	}
}

const char *
diff_unified(struct arena *ar, struct str old, struct str new)
{
	if (str_has_nul(old) || str_has_nul(new) || !utf8_valid(old) || !utf8_valid(new))
		return "Replace binary file";
	const struct value *a = lines_of(ar, old);
	const struct value *b = lines_of(ar, new);
	struct buf out = buf_new(ar);
	size_t shorter = MIN_OF(a->len, b->len);
	size_t head = 0;
	size_t tail = 0;

	while (head < shorter && value_equal(a->items[head], b->items[head]))
		head++;
	while (head + tail < shorter &&
	    value_equal(a->items[a->len - tail - 1], b->items[b->len - tail - 1]))
		tail++;
	size_t start = head - MIN_OF(head, CONTEXT_LINES);
	size_t unshown = tail - MIN_OF(tail, CONTEXT_LINES);

	buf_printf(&out, "--- \n+++ \n@@ -%zu,%zu +%zu,%zu @@\n", start + (a->len > 0),
	    a->len - unshown - start, start + (b->len > 0), b->len - unshown - start);
	add_lines(&out, ' ', a, start, head);
	add_lines(&out, '-', a, head, a->len - tail);
	add_lines(&out, '+', b, head, b->len - tail);
	add_lines(&out, ' ', a, a->len - tail, a->len - unshown);
	if (out.len > OUTPUT_MAX)
		buf_add_text(&out, "[the rest of the diff is left out]\n");
	return buf_text(&out);
}
