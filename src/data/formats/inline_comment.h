/*
 * Comments after a value, in files whose syntax is not known. Many programs take "#" and ";" as
 * part of the value, so only what can hardly be anything else counts as a comment.
 */
#ifndef THINCTL_DATA_FORMATS_INLINE_COMMENT_H
#define THINCTL_DATA_FORMATS_INLINE_COMMENT_H

#include "base/arena.h"
#include "base/str.h"

/*
 * What is to replace `old`, the rest of a line: `value`, followed by the comment of `old` if that
 * would still be read as one.
 */
struct str inline_comment_carry(struct arena *, struct str old, struct str value);

#endif
