/*
 * The one error type. A function that fails fills in its `struct err` and returns -1, or NULL if it
 * returns a pointer. Callers add only what the callee could not know, and the outermost caller
 * prints the error once.
 */
#ifndef THINCTL_BASE_ERR_H
#define THINCTL_BASE_ERR_H

#include <stddef.h>

#include "base/macros.h"
#include "base/str.h"

/* Whether a change to the host could remove the cause, which a dry run needs to know. */
enum err_kind {
	ERR_FINAL,
	ERR_UNMET, /* something is missing or in the way; if it is a file, the text names it */
	ERR_UNEXPLAINED, /* a program or server gave no answer, for which any change may be the cure
			  */
};

struct err {
	enum err_kind kind;
	int sys; /* errno of the call that failed, or 0 */
	char text[8192]; /* its own storage, so that it outlives any arena */
};

/* Replaces the text. */
void err_format(struct err *, const char *fmt, ...) PRINTF_LIKE(2, 3);
/* Replaces the text, and ends it with ": " and strerror(errno). */
void err_format_sys(struct err *, const char *fmt, ...) PRINTF_LIKE(2, 3);
/* Replaces the text, for an error of the kind ERR_UNMET. */
void err_format_unmet(struct err *, const char *fmt, ...) PRINTF_LIKE(2, 3);
/* Puts context and ": " in front of the text. */
void err_prepend(struct err *, const char *fmt, ...) PRINTF_LIKE(2, 3);
/* Adds to the end of the text. */
void err_append(struct err *, const char *fmt, ...) PRINTF_LIKE(2, 3);

static inline int
err_failure(void)
{
	return -1;
}

static inline void *
err_nothing(void)
{
	return NULL;
}

/*
 * The functions above as expressions that give -1, or NULL for the err_null forms:
 *
 *   return err_sys("cannot open %s", path);
 */
#define err_set(...) (err_format(__VA_ARGS__), err_failure())
#define err_sys(...) (err_format_sys(__VA_ARGS__), err_failure())
#define err_unmet(...) (err_format_unmet(__VA_ARGS__), err_failure())
#define err_wrap(...) (err_prepend(__VA_ARGS__), err_failure())
#define err_null(...) (err_format(__VA_ARGS__), err_nothing())
#define err_null_sys(...) (err_format_sys(__VA_ARGS__), err_nothing())
#define err_null_unmet(...) (err_format_unmet(__VA_ARGS__), err_nothing())
#define err_null_wrap(...) (err_prepend(__VA_ARGS__), err_nothing())

#define ERR_EXCERPT_INDENT "    "
/* Adds the line of `source` that holds byte `offset`, and a caret under that byte. */
void err_show_source(struct err *, struct str source, size_t offset);

#endif
