#include "base/buf.h"
#include "base/str.h"
#include "cli/output/live_lines.h"
#include "cli/output/output.h"
#include "wire/result.h"

void
live_lines_add(struct buf *out, bool colour, const char *id, const struct command_output *lines)
{
	const struct output_style style = { .colour = colour };
	struct str label =
	    str_of(str_printf(out->arena, "%s %c", id, lines->is_stderr ? '!' : '|'));
	struct str line;

	for (struct str rest = lines->text; str_next_line(&rest, &line);) {
		line.len -= str_ends(line, "\r");
		output_paint(out, &style, lines->is_stderr ? COLOUR_YELLOW : COLOUR_CYAN, label);
		buf_add_text(out, line.len > 0 ? " " : "");
		output_paint(out, &style, COLOUR_NONE, line);
		buf_add_char(out, '\n');
	}
}
