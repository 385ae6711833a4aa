#include <ctype.h>
#include <string.h>

#include "base/arena.h"
#include "base/str.h"
#include "data/value.h"
#include "jinja/jinja.h"
#include "jinja/lines.h"

/* Loops leave any number of blank lines. Of a run of them, only so many are worth a record. */
#define BLANK_LINES_KEPT 16

struct jinja_line {
	size_t number;
	struct origin origin;
};

/* Such bytes can neither end a string nor call anything, in a language that reads the output. */
static bool
is_plain(struct str text)
{
	for (size_t i = 0; i < text.len; i++) {
		unsigned char c = (unsigned char)text.ptr[i];

		if (c < 0x80 && !isalnum(c) && (c == '\0' || strchr(" +,-./:@_", c) == NULL))
			return false;
	}
	return true;
}

/* A line belongs to whatever wrote its first byte. */
static void
begin_line(struct arena *ar, struct line_tracker *t, struct origin origin)
{
	struct jinja_output *output = &t->output;

	if (t->blank_lines++ > BLANK_LINES_KEPT)
		output->line_count--;
	output->lines = arena_reserve(
	    ar, output->lines, output->line_count, &t->capacity, sizeof(struct jinja_line));
	output->lines[output->line_count++] = (struct jinja_line){ ++t->line, origin };
}

void
lines_track(struct arena *ar, struct line_tracker *t, struct str text, struct origin origin,
    bool is_literal)
{
	if (!is_literal && t->output.free_text == NULL && !is_plain(text)) {
		struct origin *lasting = ARENA_NEW(ar, struct origin);

		*lasting = origin;
		t->output.free_text = lasting;
	}
	while (text.len > 0) {
		const char *newline = memchr(text.ptr, '\n', text.len);
		size_t len = newline != NULL ? (size_t)(newline - text.ptr) + 1 : text.len;

		if (!t->is_within_line)
			begin_line(ar, t, origin);
		for (size_t i = 0; t->blank_lines > 0 && i < len; i++)
			if (!isspace((unsigned char)text.ptr[i]))
				t->blank_lines = 0;
		t->is_within_line = newline == NULL;
		origin.line += is_literal;
		text = str_from(text, len);
	}
}

struct jinja_output
lines_copy_output(struct arena *ar, const struct jinja_output *output)
{
	struct jinja_output copy = { .text = { str_dup(ar, output->text), output->text.len },
		.lines = arena_array(ar, output->line_count, sizeof(struct jinja_line)),
		.line_count = output->line_count };
	const char *file = NULL;

	for (size_t i = 0; i < output->line_count; i++) {
		const struct jinja_line *line = &output->lines[i];

		if (i == 0 || line->origin.file != line[-1].origin.file)
			file = str_dup(ar, str_of(line->origin.file));
		copy.lines[i] = (struct jinja_line){ line->number, { file, line->origin.line } };
	}
	if (output->free_text != NULL) {
		struct origin *origin = ARENA_NEW(ar, struct origin);

		*origin = (struct origin){ str_dup(ar, str_of(output->free_text->file)),
			output->free_text->line };
		copy.free_text = origin;
	}
	return copy;
}

struct origin
jinja_origin_of_line(const struct jinja_output *output, size_t number)
{
	const struct jinja_line *first = output->lines;

	for (size_t count = output->line_count; count > 1; count -= count / 2)
		first += first[count / 2].number <= number ? count / 2 : 0;
	return first->origin;
}
