#include "base/arena.h"
#include "base/buf.h"
#include "base/str.h"
#include "base/utf8.h"
#include "data/container.h"
#include "data/value.h"
#include "states/mysql/result.h"

static struct value *
unescaped(struct arena *ar, struct str text)
{
	struct buf plain = buf_new(ar);
	struct str piece;

	while (str_cut(text, "&", &piece, &text)) {
		buf_add(&plain, piece);
		if (str_skip(&text, "lt;"))
			buf_add_char(&plain, '<');
		else if (str_skip(&text, "gt;"))
			buf_add_char(&plain, '>');
		else if (str_skip(&text, "quot;"))
			buf_add_char(&plain, '"');
		else if (str_skip(&text, "amp;"))
			buf_add_char(&plain, '&');
	}
	buf_add(&plain, piece);
	return (utf8_valid(buf_str(&plain)) ? value_str : value_bytes)(ar, buf_str(&plain));
}

struct value *
mysql_parse_results(struct arena *ar, struct str xml, enum value_kind kind)
{
	struct value *results = list_new(ar);
	struct value *rows = list_new(ar);
	struct value *row = container_new(ar, kind);
	struct str element;

	/* No name or value has a "<" of its own. */
	while (str_next_field(&xml, "<", &element)) {
		struct str name;

		if (str_starts(element, "resultset ")) {
			list_add(results, rows = list_new(ar));
		} else if (str_starts(element, "row>")) {
			list_add(rows, row = container_new(ar, kind));
		} else if (str_skip(&element, "field name=\"") &&
		    str_cut(element, "\"", &name, &element)) {
			struct value *value =
			    str_skip(&element, ">") ? unescaped(ar, element) : value_none();

			if (kind == VALUE_DICT)
				dict_put(row, unescaped(ar, name), value);
			else
				list_add(row, tuple_pair(ar, unescaped(ar, name), value));
		}
	}
	return results;
}
