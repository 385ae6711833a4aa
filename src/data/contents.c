#include "base/buf.h"
#include "base/err.h"
#include "base/str.h"
#include "base/utf8.h"
#include "data/container.h"
#include "data/contents.h"
#include "data/show.h"
#include "data/value.h"

struct value *
contents_text(struct arena *ar, struct value *contents, bool final_newline, struct err *e)
{
	const struct value *parts = list_of(ar, contents);
	struct buf text = buf_new(ar);

	if (contents->kind == VALUE_BYTES && !utf8_valid(contents->str))
		return contents;
	for (size_t i = 0; i < parts->len; i++) {
		const struct value *part = parts->items[i];

		if (part->kind > VALUE_BYTES)
			return err_null(e,
			    "the contents must be text or a list of lines, and hold a %s",
			    value_type_name(part));
		struct str rest = part->kind == VALUE_BYTES ? part->str : value_show(ar, part);
		struct str line;

		while (str_next_line(&rest, &line)) {
			buf_add(&text, str_slice(line, 0, line.len - str_ends(line, "\r")));
			buf_add_char(&text, '\n');
		}
	}
	while (!final_newline && str_ends(buf_str(&text), "\n"))
		buf_truncate(&text, text.len - 1);
	return value_from_buf(&text);
}

struct value *
contents_of_keys(struct arena *ar, const struct value *values)
{
	struct value *parts = list_new(ar);

	if (values->len == 1)
		return values->items[0];
	for (size_t i = 0; i < values->len; i++)
		list_extend(parts, list_of(ar, values->items[i]));
	return value_str(ar, value_join(ar, parts, "\n"));
}
