#include <string.h>

#include "base/buf.h"
#include "base/line.h"
#include "base/str.h"

bool
text_next_line(struct str *rest, struct str *line)
{
	if (rest->len == 0)
		return false;
	const char *newline = memchr(rest->ptr, '\n', rest->len);
	size_t end = newline != NULL ? (size_t)(newline - rest->ptr) + 1 : rest->len;

	*line = (struct str){ rest->ptr, end };
	*rest = (struct str){ rest->ptr + end, rest->len - end };
	return true;
}

const char *
text_line_end(struct str line)
{
	if (str_ends(line, "\r\n"))
		return "\r\n";
	return str_ends(line, "\n") ? "\n" : "";
}

struct str
text_chomp(struct str line)
{
	return str_slice(line, 0, line.len - strlen(text_line_end(line)));
}

const char *
text_newline(struct str text)
{
	struct str first;

	return text_next_line(&text, &first) && str_ends(first, "\r\n") ? "\r\n" : "\n";
}

struct str
text_strip_left(struct str s, const char *set)
{
	while (str_only(str_slice(s, 0, 1), set))
		s = str_from(s, 1);
	return s;
}

struct str
text_indent(struct str line)
{
	return str_slice(line, 0, line.len - text_strip_left(line, TEXT_BLANKS).len);
}

void
text_add_lines(struct buf *out, struct str text, const char *newline)
{
	struct str line;

	while (text_next_line(&text, &line)) {
		buf_add(out, text_chomp(line));
		buf_add_text(out, str_ends(line, "\n") ? newline : "");
	}
}

void
text_end_line(struct buf *out, const char *newline)
{
	if (out->len > 0 && !str_ends(buf_str(out), "\n"))
		buf_add_text(out, newline);
}
