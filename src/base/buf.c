#include <errno.h>
#include <stdarg.h>
#include <stdint.h>
#include <stdio.h>
#include <string.h>

#include "base/arena.h"
#include "base/buf.h"
#include "base/log.h"
#include "base/macros.h"
#include "base/str.h"

struct buf
buf_new(struct arena *ar)
{
	return (struct buf){ .arena = ar };
}

char *
buf_room(struct buf *b, size_t size)
{
	if (size > SIZE_MAX / 4 || b->len > SIZE_MAX / 4)
		log_fatal("out of memory (%zu bytes wanted)", size);
	if (b->ptr == NULL || b->len + size >= b->capacity) {
		b->capacity = MAX_OF(MAX_OF(b->len + size + 1, 2 * b->capacity), 32);
		char *larger = arena_alloc(b->arena, b->capacity);
		if (b->ptr != NULL)
			memcpy(larger, b->ptr, b->len);
		b->ptr = larger;
	}
	return b->ptr + b->len;
}

void
buf_commit(struct buf *b, size_t size)
{
	b->len += size;
	b->ptr[b->len] = '\0';
}

void
buf_truncate(struct buf *b, size_t len)
{
	if (len < b->len) {
		b->len = len;
		b->ptr[len] = '\0';
	}
}

void
buf_add(struct buf *b, struct str s)
{
	if (s.len == 0)
		return;
	memcpy(buf_room(b, s.len), s.ptr, s.len);
	buf_commit(b, s.len);
}

void
buf_add_text(struct buf *b, const char *text)
{
	buf_add(b, str_of(text));
}

void
buf_add_char(struct buf *b, int c)
{
	if (b->len + 1 >= b->capacity)
		buf_room(b, 1);
	b->ptr[b->len] = (char)c;
	buf_commit(b, 1);
}

void
buf_repeat(struct buf *b, struct str s, size_t count)
{
	if (s.len == 1 && count > 0) {
		memset(buf_room(b, count), *s.ptr, count);
		buf_commit(b, count);
	}
	while (s.len > 1 && count-- > 0)
		buf_add(b, s);
}

void
buf_separate(struct buf *b, const char *separator)
{
	if (b->len > 0)
		buf_add_text(b, separator);
}

void
buf_printf(struct buf *b, const char *fmt, ...)
{
	va_list ap;

	va_start(ap, fmt);
	buf_vprintf(b, fmt, ap);
	va_end(ap);
}

void
buf_vprintf(struct buf *b, const char *fmt, va_list ap)
{
	char brief[256];
	va_list again;

	va_copy(again, ap);
	int size = vsnprintf(brief, sizeof(brief), fmt, again);
	va_end(again);
	if (size < 0)
		log_fatal("cannot format a message: %s", strerror(errno));
	if ((size_t)size < sizeof(brief))
		memcpy(buf_room(b, (size_t)size), brief, (size_t)size);
	else
		vsnprintf(buf_room(b, (size_t)size), (size_t)size + 1, fmt, ap);
	buf_commit(b, (size_t)size);
}

struct str
buf_str(const struct buf *b)
{
	return (struct str){ b->ptr == NULL ? "" : b->ptr, b->len };
}

char *
buf_text(struct buf *b)
{
	buf_room(b, 0);
	return b->ptr;
}
