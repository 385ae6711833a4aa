#include <errno.h>
#include <stdarg.h>
#include <stdio.h>
#include <string.h>

#include "base/err.h"
#include "base/macros.h"
#include "base/secret.h"
#include "base/str.h"

#define EXCERPT_REACH 100

/* Formats into a copy first, since an argument may be the error's own text. */
PRINTF_LIKE(3, 0)
static void
write_at(struct err *e, size_t at, const char *fmt, va_list ap)
{
	char text[sizeof(e->text)];

	vsnprintf(text, sizeof(text) - at, fmt, ap);
	memcpy(e->text + at, text, strlen(text) + 1);
}

PRINTF_LIKE(4, 0)
static void
start(struct err *e, enum err_kind kind, int sys, const char *fmt, va_list ap)
{
	e->kind = kind;
	e->sys = sys;
	write_at(e, 0, fmt, ap);
}

void
err_format(struct err *e, const char *fmt, ...)
{
	va_list ap;

	va_start(ap, fmt);
	start(e, ERR_FINAL, 0, fmt, ap);
	va_end(ap);
}

void
err_format_sys(struct err *e, const char *fmt, ...)
{
	va_list ap;

	va_start(ap, fmt);
	start(e, errno == ENOENT || errno == ENOTDIR ? ERR_UNMET : ERR_FINAL, errno, fmt, ap);
	va_end(ap);
	err_append(e, ": %s", strerror(e->sys));
}

void
err_format_unmet(struct err *e, const char *fmt, ...)
{
	va_list ap;

	va_start(ap, fmt);
	start(e, ERR_UNMET, 0, fmt, ap);
	va_end(ap);
}

void
err_prepend(struct err *e, const char *fmt, ...)
{
	struct err cause = *e;
	va_list ap;

	va_start(ap, fmt);
	write_at(e, 0, fmt, ap);
	va_end(ap);
	err_append(e, ": %s", cause.text);
}

void
err_append(struct err *e, const char *fmt, ...)
{
	va_list ap;

	va_start(ap, fmt);
	write_at(e, strlen(e->text), fmt, ap);
	va_end(ap);
}

static bool
continues_character(char c)
{
	return ((unsigned char)c & 0xc0) == 0x80;
}

/* Masking would not recognise a secret that the excerpt had cut in two. */
static void
widen_to_whole_secrets(struct str source, size_t *start, size_t *end)
{
	struct str around =
	    str_slice(source, *start - MIN_OF(*start, EXCERPT_REACH), *end + EXCERPT_REACH);

	for (struct str before, secret; secret_set_cut(secret_all(), &around, &before, &secret);) {
		size_t from = (size_t)(secret.ptr - source.ptr);

		if (from < *end && from + secret.len > *start) {
			*start = MIN_OF(*start, from);
			*end = MAX_OF(*end, from + secret.len);
		}
	}
}

void
err_show_source(struct err *e, struct str source, size_t offset)
{
	size_t at = MIN_OF(offset, source.len);
	size_t start = at;
	size_t end = at;

	while (start > 0 && source.ptr[start - 1] != '\n' &&
	    (at - start < EXCERPT_REACH || continues_character(source.ptr[start])))
		start--;
	while (end < source.len && source.ptr[end] != '\n' && source.ptr[end] != '\r' &&
	    (end - at < EXCERPT_REACH || continues_character(source.ptr[end])))
		end++;
	widen_to_whole_secrets(source, &start, &end);
	err_append(e, "\n" ERR_EXCERPT_INDENT "%.*s\n" ERR_EXCERPT_INDENT,
	    STR_ARG(str_slice(source, start, end)));
	for (size_t i = start; i < at; i++)
		if (!continues_character(source.ptr[i]))
			err_append(e, "%c", source.ptr[i] == '\t' ? '\t' : ' ');
	err_append(e, "^");
}
