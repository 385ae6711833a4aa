/* Keeps track of which line of which template wrote each line of a render's output. */
#ifndef THINCTL_JINJA_LINES_H
#define THINCTL_JINJA_LINES_H

#include <stdbool.h>
#include <stddef.h>

#include "base/arena.h"
#include "base/str.h"
#include "data/value.h"
#include "jinja/jinja.h"

struct line_tracker {
	struct jinja_output output; /* all but its text */
	size_t capacity;
	size_t line; /* the number of the last line that has begun */
	bool is_within_line;
	size_t blank_lines; /* how many of the last lines hold only white space so far */
};

/* A literal text has as many lines in its template as in the output; an expression has one. */
void lines_track(struct arena *, struct line_tracker *, struct str, struct origin, bool is_literal);
/* The copy holds nothing of the render or its templates. */
struct jinja_output lines_copy_output(struct arena *, const struct jinja_output *);

#endif
