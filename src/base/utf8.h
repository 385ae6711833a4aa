/* UTF-8. A byte that is not part of a valid sequence counts as one character. */
#ifndef THINCTL_BASE_UTF8_H
#define THINCTL_BASE_UTF8_H

#include <stdbool.h>
#include <stddef.h>
#include <stdint.h>

#include "base/arena.h"
#include "base/buf.h"
#include "base/str.h"

/* An invalid byte B decodes to this plus B, and encodes back to B, as in Python. */
#define UTF8_STRAY_BYTE 0xdc00
#define UTF8_REPLACEMENT 0xfffd
#define UTF8_LAST 0x10ffff

/* Decodes the character at `*at`, which must be inside `s`, and moves past it. */
uint32_t utf8_next(struct str s, size_t *at);
/* Decodes the character that ends at `*at`, which must be above 0, and moves before it. */
uint32_t utf8_previous(struct str s, size_t *at);
void utf8_add(struct buf *, uint32_t character);

bool utf8_is_stray(uint32_t character);
bool utf8_is_space(uint32_t character);
bool utf8_is_printable(uint32_t character);

bool utf8_valid(struct str);
size_t utf8_length(struct str);
/* The byte offset of character number `index`, or the slice's length. */
size_t utf8_offset(struct str, size_t index);
struct str utf8_without_bom(struct str);
/* Replaces each invalid byte with U+FFFD. Returns `s` itself if it is valid. */
struct str utf8_repair(struct arena *, struct str s);

/* Adds text with all control characters but tab and newline escaped, so it is safe to print. */
void utf8_add_for_terminal(struct buf *, struct str);

#endif
