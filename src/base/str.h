/* Borrowed slices of bytes. A slice is NUL-terminated only if the function that made it says so. */
#ifndef THINCTL_BASE_STR_H
#define THINCTL_BASE_STR_H

#include <stdbool.h>
#include <stddef.h>
#include <stdint.h>

#include "base/arena.h"
#include "base/macros.h"

struct str {
	const char *ptr;
	size_t len;
};

#define STR(literal) ((struct str){ "" literal, sizeof(literal) - 1 })
/* For "%.*s". */
#define STR_ARG(s) (int)(s).len, (s).ptr
#define STR_NOT_FOUND SIZE_MAX

struct str str_of(const char *);
/* Both bounds are clamped to the slice. */
struct str str_slice(struct str, size_t start, size_t end);
struct str str_from(struct str, size_t start);

/* These return NUL-terminated copies. */
char *str_dup(struct arena *, struct str) NONNULL_RESULT;
char *str_printf(struct arena *, const char *fmt, ...) PRINTF_LIKE(2, 3) NONNULL_RESULT;
char *str_ascii_lower(struct arena *, struct str) NONNULL_RESULT;
char *str_replace(
    struct arena *, struct str, const char *old, const char *replacement) NONNULL_RESULT;

int str_compare(struct str, struct str);
bool str_equal(struct str, struct str);
bool str_is(struct str, const char *);
bool str_starts(struct str, const char *prefix);
bool str_ends(struct str, const char *suffix);
bool str_has_nul(struct str);
/* Whether the slice is not empty and holds only bytes of `set`. */
bool str_only(struct str, const char *set);
size_t str_find(struct str, struct str needle);
size_t str_find_last(struct str, struct str needle);

/* Without ASCII white space at both ends, or at the right one. */
struct str str_trim(struct str);
struct str str_trim_right(struct str);

/* Removes `prefix` from `*s` if it is there. */
bool str_skip(struct str *s, const char *prefix);
/*
 * Splits at the first `separator`. If there is none, returns false with all the text in `before`.
 */
bool str_cut(struct str, const char *separator, struct str *before, struct str *after);

/*
 * Each takes the next piece off `*rest` and returns false when none is left. "a,,b," has four
 * fields; "a\nb\n" has two lines, given without their ends; words are separated by white space.
 */
bool str_next_field(struct str *rest, const char *separator, struct str *field);
bool str_next_line(struct str *rest, struct str *line);
bool str_next_word(struct str *rest, struct str *word);

/* Parses the whole slice as an integer with an optional sign. False if invalid or too large. */
bool str_to_int(struct str, int base, int64_t *);

/* Shell-style matching as Python's fnmatch does it: `*` crosses slashes, nothing is escaped. */
bool str_glob(const char *pattern, const char *text);
bool str_is_glob(const char *pattern);

/* Whether `word` is among the space-separated `words`. */
bool str_among(const char *word, const char *words);

#endif
