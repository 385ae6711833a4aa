#include <stdarg.h>
#include <stdbool.h>

#include "base/arena.h"
#include "base/buf.h"
#include "states/lib/sql.h"

struct sql
sql_new(struct arena *ar, enum sql_dialect dialect)
{
	return (struct sql){ buf_new(ar), dialect };
}

static void
add_quoted(struct buf *out, const char *text, char quote)
{
	buf_add_char(out, quote);
	for (; *text != '\0'; text++) {
		if (*text == quote || (*text == '\\' && quote == '\''))
			buf_add_char(out, *text);
		buf_add_char(out, *text);
	}
	buf_add_char(out, quote);
}

static void
add_directive(struct sql *q, char directive, const char *text)
{
	bool postgres = q->dialect == SQL_POSTGRES;

	if (directive == 'I') {
		add_quoted(&q->text, text, postgres ? '"' : '`');
	} else if (directive == 'L') {
		/* With the E, a backslash means the same under every setting of the server. */
		buf_add_text(&q->text, postgres ? "E" : "");
		add_quoted(&q->text, text, '\'');
	} else {
		buf_add_text(&q->text, text);
	}
}

void
sql_add(struct sql *q, const char *format, ...)
{
	size_t start = q->text.len;
	va_list ap;

	va_start(ap, format);
	for (; *format != '\0'; format++) {
		if (*format != '%') {
			buf_add_char(&q->text, *format);
			continue;
		}
		const char *text = va_arg(ap, const char *);

		if (text == NULL) {
			buf_truncate(&q->text, start);
			break;
		}
		add_directive(q, *++format, text);
	}
	va_end(ap);
}
