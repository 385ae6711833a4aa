/* Splits text into lines that keep their line ends, so that an edit leaves other lines intact. */
#ifndef THINCTL_BASE_LINE_H
#define THINCTL_BASE_LINE_H

#include <stdbool.h>
#include <stddef.h>

#include "base/buf.h"
#include "base/macros.h"
#include "base/str.h"

#define TEXT_BLANKS " \t"

/* Takes the next line off `*rest`, with its end. */
bool text_next_line(struct str *rest, struct str *line);
/* The "\r\n", "\n" or "" that ends a line, and the line without it. */
const char *text_line_end(struct str line) NONNULL_RESULT;
struct str text_chomp(struct str line);
/* The line end that the text's first line has, or "\n" if it has none. */
const char *text_newline(struct str text) NONNULL_RESULT;

/* Strips all leading bytes that are in `set`. */
struct str text_strip_left(struct str, const char *set);
/* The spaces and tabs that a line starts with. */
struct str text_indent(struct str line);

/* Adds `text` with `newline` in place of each of its line ends. */
void text_add_lines(struct buf *, struct str text, const char *newline);
/* Ends the buffer's last line, if that has no end. */
void text_end_line(struct buf *, const char *newline);

#endif
