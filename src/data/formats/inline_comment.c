#include "base/arena.h"
#include "base/ascii.h"
#include "base/line.h"
#include "base/str.h"
#include "data/formats/inline_comment.h"

static bool
has_at(struct str text, size_t at, const char *set)
{
	return str_only(str_slice(text, at, at + 1), set);
}

/* `words` is how many stand before `tail`, which runs from the blanks before the mark. */
static bool
is_certain(struct str value, size_t words, struct str tail)
{
	struct str text = str_from(text_strip_left(tail, TEXT_BLANKS), 1);
	bool is_spaced = has_at(text, 0, TEXT_BLANKS);
	bool is_closed = words == 1 && (has_at(value, 0, "'\"") || str_only(value, ASCII_DIGITS));

	if (!str_is(text_indent(tail), " "))
		return is_spaced || is_closed;
	/* After one space it may be data, as in "Room # 5", "a ; b ; c" or "/bin/a ; /bin/b". */
	return words == 1 && (is_spaced || is_closed) &&
	    has_at(text_strip_left(text, TEXT_BLANKS), 0, ASCII_LOWER ASCII_UPPER) &&
	    (str_starts(tail, " #") || str_find(text, STR(";")) == STR_NOT_FOUND);
}

/* The comment with the blanks before it, or nothing. */
static struct str
comment_of(struct str rest)
{
	size_t words = 1;
	char quote = '\0';

	rest = str_trim(rest);
	for (size_t at = 0; at < rest.len; at++) {
		if (rest.ptr[at] == '\\') {
			at++;
		} else if (quote != '\0') {
			if (rest.ptr[at] == quote)
				quote = '\0';
		} else if (has_at(rest, at, "'\"")) {
			quote = rest.ptr[at];
		} else if (has_at(rest, at, TEXT_BLANKS)) {
			struct str tail = str_from(rest, at);
			size_t next = at + text_indent(tail).len;

			if (has_at(rest, next, "#;"))
				return is_certain(str_slice(rest, 0, at), words, tail) ? tail :
											 STR("");
			words++;
			at = next - 1;
		}
	}
	return STR("");
}

struct str
inline_comment_carry(struct arena *ar, struct str old, struct str value)
{
	struct str comment = comment_of(old);

	if (comment.len == 0 || str_ends(comment, "\\") || str_has_nul(value) ||
	    str_find(value, STR("\n")) != STR_NOT_FOUND)
		return value;
	/* After several words, it takes a wider gap to tell the comment from them. */
	for (int widening = 0; widening <= 1; widening++) {
		struct str joined = str_of(
		    str_printf(ar, "%.*s%*s%.*s", STR_ARG(value), widening, "", STR_ARG(comment)));

		if (str_equal(str_trim(comment_of(joined)), str_trim(comment)))
			return joined;
	}
	return value;
}
