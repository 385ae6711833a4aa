#include <string.h>

#include "base/buf.h"
#include "base/err.h"
#include "base/str.h"
#include "data/container.h"
#include "data/show.h"
#include "data/value.h"
#include "states/lib/fields.h"
#include "thin/agent.h"

struct value *
fields_split(struct arena *ar, struct str line)
{
	struct value *words = list_new(ar);
	struct str word;

	while (str_next_word(&line, &word))
		list_add(words, value_str(ar, word));
	return words;
}

struct str
fields_replace(struct arena *ar, struct str line, struct str field, const char *text)
{
	size_t start = (size_t)(field.ptr - line.ptr);
	struct buf edited = buf_new(ar);

	buf_add(&edited, str_slice(line, 0, start));
	buf_add_text(&edited, text);
	buf_add(&edited, str_from(line, start + field.len));
	return buf_str(&edited);
}

int
fields_require_line(struct task *t, const char *what, const char *text)
{
	if (text != NULL && strpbrk(text, "\n\r") != NULL)
		return err_set(t->err, "%s must be a single line", what);
	return 0;
}

int
fields_require_word(struct task *t, const char *what, const char *text, const char *forbidden)
{
	if (text != NULL &&
	    (*text == '\0' || *text == '-' || strpbrk(text, " \t\n\r\v\f") != NULL ||
		strpbrk(text, forbidden) != NULL))
		return err_set(t->err, "%s is not valid as %s",
		    value_repr(t->arena, value_text(t->arena, text)), what);
	return 0;
}
