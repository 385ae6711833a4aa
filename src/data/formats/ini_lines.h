/* The lines of an INI text, as ini_parse.c reads them and ini_edit.c changes them. */
#ifndef THINCTL_DATA_FORMATS_INI_LINES_H
#define THINCTL_DATA_FORMATS_INI_LINES_H

#include <stdbool.h>
#include <stddef.h>

#include "base/arena.h"
#include "base/err.h"
#include "base/str.h"
#include "data/formats/ini.h"
#include "data/value.h"

enum ini_line_kind {
	LINE_BLANK,
	LINE_COMMENT,
	LINE_HEADING,
	LINE_OPTION,
	LINE_CONTINUATION, /* a further line of the value of the option above it */
	LINE_STRAY,
};

struct ini_line {
	struct ini_line *next;
	struct ini_line *previous; /* may pass over lines that were removed */
	size_t number; /* as it was read; a line that is added has that of the line above it */
	enum ini_line_kind kind;
	struct str text; /* with its end; empty once the line is removed */
	struct str name; /* the section's, or the option's key */
	struct str value; /* to the end of the line; `ptr` is NULL if the option has none */
	struct ini_line *next_heading; /* the next heading with the same name */
	struct ini_line *last_heading; /* the last with that name; set only in the first */
	struct ini_line *last_entry; /* a heading: only blank lines and comments follow this one */
	/* Only in the first heading: by key, the latest line of the section that names it. */
	struct value *by_key;
	struct ini_line *namesake; /* the one before this line in that index */
};

struct ini {
	struct arena *arena;
	struct err *err;
	struct ini_dialect dialect;
	const char *newline;
	struct ini_line top; /* a dummy heading before the first line */
	struct ini_line *last_heading;
	struct value *sections; /* each name's first heading, as an object */
	const struct ini_line *model; /* new options copy this option's spacing; or NULL */
	size_t stray_line;
	bool has_open_line; /* ini_line_goes_on() held for some line that was read */
	/* The comment below which an option was last added, and the option after that; or NULL. */
	const struct ini_line *uncommented;
	const struct ini_line *after_uncommented;
};

size_t ini_indent_of(struct str line);
/* Splits a line at its first separator. A blank separator matches a space or a tab. */
bool ini_parse_option(const struct ini *ini, struct str text, struct ini_line *line);
/* `option` is the latest one in the section, or NULL. */
struct ini_line *ini_parse_line(
    const struct ini *ini, const struct ini_line *option, struct str text);
/* Whether a value, or a line of one, goes on after " \" in the next line, as in a systemd unit. */
bool ini_goes_on(const struct ini *ini, struct str value);
bool ini_line_goes_on(const struct ini *ini, const struct ini_line *line);
/* Makes `line` a continuation if `above` goes on in it. */
void ini_join_lines(const struct ini *ini, const struct ini_line *above, struct ini_line *line);
/* Whether the line is neither blank nor a comment. */
bool ini_is_entry(const struct ini_line *);
struct ini_line *ini_find_heading(const struct ini *ini, const char *section);
void ini_note_heading(struct ini *ini, struct ini_line *heading);
/* The next line, unless it is a heading. */
struct ini_line *ini_next_in_section(const struct ini_line *line);
/* The last line of an option's value. */
struct ini_line *ini_end_of_option(struct ini_line *option);
struct value *ini_value_of(const struct ini *ini, struct ini_line *option);

#endif
