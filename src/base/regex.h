/* Python's regular expressions, on PCRE2. All memory, PCRE2's too, is the arena's. */
#ifndef THINCTL_BASE_REGEX_H
#define THINCTL_BASE_REGEX_H

#include <stdbool.h>
#include <stddef.h>
#include <stdint.h>

#include "base/arena.h"
#include "base/buf.h"
#include "base/err.h"
#include "base/str.h"

enum regex_flag {
	REGEX_IGNORECASE = 1 << 0,
	REGEX_MULTILINE = 1 << 1,
	REGEX_DOTALL = 1 << 2,
	REGEX_VERBOSE = 1 << 3,
	REGEX_BYTES = 1 << 4, /* pattern and subject are bytes, not UTF-8 */
	REGEX_ANCHORED = 1 << 5, /* re.match() rather than re.search() */
};

struct regex;

struct regex *regex_compile(struct arena *, struct str pattern, unsigned flags, struct err *);
/* Looks from byte `start` on. Returns 1 for a match, 0 for none, or -1. */
int regex_search(struct regex *, struct str subject, size_t start, struct err *);
/* The next match after the latest one in the same subject, as re.finditer() finds it. */
int regex_search_again(struct regex *, struct err *);
/* Compiles and searches in one step. */
int regex_test(
    struct arena *, struct str pattern, unsigned flags, struct str subject, struct err *);

/* Groups in the pattern, not counting the whole match. */
size_t regex_group_count(const struct regex *);
/* Group `number` of the latest match, as a slice of the subject. False if it did not match. */
bool regex_group(const struct regex *, size_t number, struct str *);
/* Adds `replacement`, with its \1, \g<name> and escapes filled in from the latest match. */
int regex_expand(struct regex *, struct str replacement, struct buf *, struct err *);
/* re.subn(): replaces at most `limit` matches (0: all), and returns how many, or -1. */
int64_t regex_replace(struct regex *, struct str subject, struct str replacement, int64_t limit,
    struct buf *out, struct err *);
/* re.escape(). */
struct str regex_escape(struct arena *, struct str);

#endif
