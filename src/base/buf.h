/* A growable byte buffer in an arena. Its contents are always followed by a NUL. */
#ifndef THINCTL_BASE_BUF_H
#define THINCTL_BASE_BUF_H

#include <stdarg.h>
#include <stddef.h>

#include "base/arena.h"
#include "base/macros.h"
#include "base/str.h"

struct buf {
	struct arena *arena;
	char *ptr;
	size_t len;
	size_t capacity;
};

struct buf buf_new(struct arena *);
/* Returns room for `size` more bytes; buf_commit() then says how many were written. */
char *buf_room(struct buf *, size_t size) NONNULL_RESULT;
void buf_commit(struct buf *, size_t size);
void buf_truncate(struct buf *, size_t len);

void buf_add(struct buf *, struct str);
void buf_add_text(struct buf *, const char *);
void buf_add_char(struct buf *, int);
void buf_repeat(struct buf *, struct str, size_t count);
/* Adds `separator` unless the buffer is empty. */
void buf_separate(struct buf *, const char *separator);
void buf_printf(struct buf *, const char *fmt, ...) PRINTF_LIKE(2, 3);
void buf_vprintf(struct buf *, const char *fmt, va_list) PRINTF_LIKE(2, 0);

struct str buf_str(const struct buf *);
char *buf_text(struct buf *) NONNULL_RESULT;

#endif
