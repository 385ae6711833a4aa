/* What methods and filters do to a str or to bytes. A result has the type of its input. */
#ifndef THINCTL_JINJA_LIBRARY_TEXT_H
#define THINCTL_JINJA_LIBRARY_TEXT_H

#include <stdbool.h>
#include <stddef.h>
#include <stdint.h>

#include "base/arena.h"
#include "base/buf.h"
#include "base/macros.h"
#include "base/str.h"
#include "data/value.h"
#include "jinja/runtime.h"

enum text_side {
	SIDE_LEFT = 1,
	SIDE_RIGHT = 2,
	SIDE_BOTH = SIDE_LEFT | SIDE_RIGHT,
};

enum text_style {
	STYLE_LOWER,
	STYLE_UPPER,
	STYLE_FOLDED,
	STYLE_CAPITALIZED,
	STYLE_TITLE,
	STYLE_SWAPPED,
};

/* Makes a value of the same type as `model`: a str, markup or bytes. */
struct value *text_like(struct arena *, const struct value *model, struct str) NONNULL_RESULT;
struct value *text_markup(struct arena *, struct str) NONNULL_RESULT;

/* These work as in base/utf8.h. In a bytes value, each byte above 127 counts as invalid UTF-8. */
uint32_t text_next(const struct value *, size_t *at);
uint32_t text_previous(const struct value *, size_t *at);
size_t text_length(const struct value *);
size_t text_offset(const struct value *, size_t index);
bool text_is_space(const struct value *, uint32_t character);

struct value *text_restyle(struct arena *, const struct value *, enum text_style) NONNULL_RESULT;
/* `characters` is NULL for white space. */
struct value *text_strip(struct arena *, const struct value *, const struct value *characters,
    enum text_side) NONNULL_RESULT;
struct value *text_lines(struct jinja *, const struct value *, bool keep_ends);
/* How often a piece occurs without overlapping itself. */
size_t text_count(const struct value *, struct str piece);
/* A negative `limit` means no limit. */
struct value *text_replace(
    struct jinja *, const struct value *, struct str old, struct str replacement, int64_t limit);
/* Adds `fill` at that side, until the text is `width` characters long. */
struct value *text_pad(
    struct jinja *, const struct value *, int64_t width, struct str fill, enum text_side);
/* Adds to a buffer, unless it would grow above the limit for texts. */
int text_add(struct jinja *, struct buf *, struct str);

#endif
