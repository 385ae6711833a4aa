/* Adds, changes and removes the options and sections of an INI text. */

#include <string.h>

#include "base/err.h"
#include "base/line.h"
#include "base/str.h"
#include "data/container.h"
#include "data/formats/ini.h"
#include "data/formats/ini_lines.h"
#include "data/formats/inline_comment.h"
#include "data/show.h"
#include "data/value.h"

static bool
is_option(const struct ini *ini, const struct ini_line *line, const char *key)
{
	return line->name.len == strlen(key) &&
	    (ini->dialect.is_python ? strncasecmp : strncmp)(line->name.ptr, key, line->name.len) ==
	    0;
}

static void
remove_line(struct ini_line *line)
{
	line->kind = LINE_COMMENT;
	line->text = STR("");
}

static void
remove_continuations(struct ini_line *option)
{
	const struct ini_line *end = ini_end_of_option(option);

	for (struct ini_line *line = option; line != end;) {
		line = line->next;
		if (line->kind != LINE_COMMENT)
			remove_line(line);
	}
}

/* The last line that sets an option, which is the one that counts; or NULL. */
static struct ini_line *
find_option(const struct ini *ini, const char *section, const char *key)
{
	struct ini_line *found = NULL;

	for (struct ini_line *h = ini_find_heading(ini, section); h != NULL; h = h->next_heading)
		for (struct ini_line *line = h; line != NULL; line = ini_next_in_section(line))
			if (line->kind == LINE_OPTION && is_option(ini, line, key))
				found = line;
	return found;
}

/* Removes every line that sets the option, except `kept`. */
static void
remove_option(struct ini *ini, const char *section, const char *key, const struct ini_line *kept)
{
	for (struct ini_line *h = ini_find_heading(ini, section); h != NULL; h = h->next_heading) {
		for (struct ini_line *line = h; line != NULL; line = ini_next_in_section(line)) {
			if (line == kept || line->kind != LINE_OPTION || !is_option(ini, line, key))
				continue;
			remove_continuations(line);
			remove_line(line);
		}
	}
}

struct value *
ini_remove_option(struct ini *ini, const char *section, const char *key)
{
	struct ini_line *option = find_option(ini, section, key);
	struct value *before = option != NULL ? ini_value_of(ini, option) : value_none();

	remove_option(ini, section, key, NULL);
	/* A key on its own, such as MySQL's "skip-networking", is an option too. */
	for (struct ini_line *h = ini_find_heading(ini, section); h != NULL; h = h->next_heading) {
		for (struct ini_line *line = h; line != NULL; line = ini_next_in_section(line)) {
			if (line->kind != LINE_STRAY || !is_option(ini, line, key))
				continue;
			remove_line(line);
			before = value_given(before) ? before : value_text(ini->arena, "");
		}
	}
	return before;
}

/* Comments below the last option stay, since they are often about the next section. */
static void
remove_heading_and_body(struct ini *ini, struct ini_line *heading)
{
	struct ini_line *above = NULL;
	struct ini_line *end = heading;

	for (struct ini_line *line = &ini->top; line != heading; line = line->next)
		if (line->text.len > 0)
			above = line;
	for (struct ini_line *line = heading; line != NULL; line = ini_next_in_section(line))
		if (line->kind != LINE_BLANK && line->kind != LINE_COMMENT)
			end = line;
	/* One of the blank lines around the section is removed with it. */
	bool ends_apart = end->next == NULL || end->next->kind == LINE_BLANK;

	if (ends_apart && above != NULL && above->kind == LINE_BLANK)
		remove_line(above);
	else if (ends_apart && above == NULL && end->next != NULL)
		end = end->next;
	for (struct ini_line *line = heading; line != end->next; line = line->next)
		remove_line(line);
}

struct value *
ini_remove_section(struct ini *ini, const char *section)
{
	struct value *options =
	    ini_has_section(ini, section) ? ini_options(ini, section) : value_none();

	for (struct ini_line *h = ini_find_heading(ini, section); h != NULL; h = h->next_heading)
		remove_heading_and_body(ini, h);
	return options;
}

static struct ini_line *
insert_below(struct ini_line *above, struct ini_line *line)
{
	line->next = above->next;
	above->next = line;
	return line;
}

int
ini_add_section(struct ini *ini, const char *section)
{
	struct ini_line *heading = ini_parse_line(
	    ini, NULL, str_of(str_printf(ini->arena, "[%s]%s", section, ini->newline)));
	struct ini_line *last = ini->last_heading;

	if (strpbrk(section, "\r\n") != NULL || heading->kind != LINE_HEADING ||
	    !str_is(heading->name, section))
		return err_set(ini->err, "%s cannot be the name of a section",
		    value_repr(ini->arena, value_text(ini->arena, section)));
	while (last->next != NULL)
		last = last->next;
	if (last != &ini->top && last->kind != LINE_BLANK)
		last = insert_below(last, ini_parse_line(ini, NULL, str_of(ini->newline)));
	ini_note_heading(ini, insert_below(last, heading));
	return 0;
}

/*
 * The line that a new option follows: its commented-out form, or else the end of the paragraph
 * that has the section's last option. `*neighbour` is set to an option next to that line.
 */
static struct ini_line *
find_line_above(const struct ini *ini, struct ini_line *heading, const char *key,
    const struct ini_line **neighbour)
{
	struct ini_line *commented = NULL;
	struct ini_line *above = heading;
	struct ini_line probe;

	*neighbour = NULL;
	for (struct ini_line *line = heading; line != NULL; line = ini_next_in_section(line)) {
		if (line->kind == LINE_OPTION && commented != NULL) {
			*neighbour = line;
			break;
		}
		if (line->kind == LINE_OPTION)
			*neighbour = line;
		if (line->kind == LINE_CONTINUATION)
			commented = NULL;
		if (commented == NULL && line->kind == LINE_COMMENT &&
		    ini_parse_option(ini, text_strip_left(line->text, TEXT_BLANKS "#;"), &probe) &&
		    probe.value.ptr != NULL && is_option(ini, &probe, key))
			commented = line;
		if (line->kind != LINE_BLANK && (line->kind != LINE_COMMENT || above->next == line))
			above = line;
	}
	return commented != NULL ? commented : above;
}

/* The indentation, key and separator of a new option, spaced like the options near it. */
static struct str
start_of_option(const struct ini *ini, const char *key, const struct ini_line *neighbour)
{
	const struct ini_line *model =
	    neighbour != NULL && neighbour->value.len > 0 ? neighbour : ini->model;
	struct str sign = str_trim(value_show(ini->arena, ini->dialect.separators->items[0]));
	struct str indent = neighbour != NULL ? text_indent(neighbour->text) : STR("");
	bool before = !ini->dialect.no_spaces;
	bool after = before;

	if (model != NULL && model->value.ptr != NULL && !ini->dialect.no_spaces) {
		before = strchr(TEXT_BLANKS, model->name.ptr[model->name.len]) != NULL;
		after = strchr(TEXT_BLANKS, model->value.ptr[-1]) != NULL;
	}
	/* The line that we imitate may use another separator, as in "key: value". */
	before |= after && !str_is(sign, ":") && ini->dialect.separators->len > 1;
	return str_of(str_printf(ini->arena, "%.*s%s%s%.*s%s", STR_ARG(indent), key,
	    before || sign.len == 0 ? " " : "", STR_ARG(sign), after && sign.len > 0 ? " " : ""));
}

/* A value that ends in a stray backslash would swallow a new line below it, but for a blank one. */
static struct ini_line *
end_open_value(struct ini *ini, const struct ini_line *heading, struct ini_line *last)
{
	bool is_open = false;

	for (const struct ini_line *line = heading; line != last->next; line = line->next)
		if (line->kind != LINE_COMMENT)
			is_open = ini_line_goes_on(ini, line);
	return is_open ? insert_below(last, ini_parse_line(ini, NULL, str_of(ini->newline))) : last;
}

/* Makes `line` an option that starts with `start`, and adds the further lines of the value. */
static int
write_option(struct ini *ini, struct ini_line *line, const char *key, struct str start,
    struct str value, const char *end)
{
	struct arena *ar = ini->arena;
	struct str indent = ini->dialect.is_python ? text_indent(start) : STR("");
	struct str piece = STR("");

	text_next_line(&value, &piece);
	struct ini_line *option = ini_parse_line(ini, NULL,
	    str_of(str_printf(ar, "%.*s%.*s%s", STR_ARG(start), STR_ARG(text_chomp(piece)), end)));

	if (strpbrk(key, "\r\n") != NULL || option->kind != LINE_OPTION ||
	    !is_option(ini, option, key))
		return err_set(ini->err, "%s cannot be the name of an option",
		    value_repr(ar, value_text(ar, key)));
	option->next = line->next;
	*line = *option;
	for (const struct ini_line *above = line; text_next_line(&value, &piece); above = line) {
		line = insert_below(line,
		    ini_parse_line(ini, option,
			str_of(str_printf(ar, "%.*s%s%.*s%s", STR_ARG(indent),
			    ini->dialect.is_python ? "\t" : "", STR_ARG(text_chomp(piece)),
			    ini->newline))));
		ini_join_lines(ini, above, line);
		if (line->kind != LINE_CONTINUATION && line->kind != LINE_BLANK)
			return err_set(ini->err,
			    "the value of %s has a newline, after which comes what would be read "
			    "as a line of its own; further lines must be indented, and be no "
			    "options",
			    key);
	}
	return 0;
}

/* Whether the text has exactly the lines of a value, although some look like options. */
static bool
holds_lines(const struct ini_line *option, struct str value)
{
	struct str piece = STR("");

	text_next_line(&value, &piece);
	if (value.len == 0 || !str_equal(str_trim(piece), str_trim(option->value)))
		return false;
	for (const struct ini_line *line = option->next; text_next_line(&value, &piece);
	     line = line->next)
		if (line == NULL || (line->kind != LINE_BLANK && ini_indent_of(line->text) == 0) ||
		    !str_equal(str_trim_right(piece), str_trim_right(line->text)))
			return false;
	return true;
}

int
ini_set(struct ini *ini, const char *section, const char *key, const struct value *wanted,
    struct value **before)
{
	struct ini_line *option = find_option(ini, section, key);
	bool is_bare = ini->dialect.allow_no_value && !value_given(wanted);
	struct str value = is_bare ?
	    STR("") :
	    text_strip_left(str_trim_right(value_show(ini->arena, wanted)), TEXT_BLANKS);
	const char *end = ini->newline;
	const struct ini_line *neighbour = option;
	struct str start;

	*before = option != NULL ? ini_value_of(ini, option) : value_none();
	if (option != NULL && value_given(*before) && !ini->dialect.is_python &&
	    ini_end_of_option(option) == option && !str_equal((*before)->str, value) &&
	    !ini_goes_on(ini, value))
		value = inline_comment_carry(ini->arena, option->value, value);
	if (option != NULL && is_bare != value_given(*before) &&
	    (is_bare || str_equal((*before)->str, value) || holds_lines(option, value)))
		return 0;
	if (str_has_nul(value) || strchr(str_replace(ini->arena, value, "\r\n", ""), '\r') != NULL)
		return err_set(ini->err, "the value of %s has a NUL or a carriage return", key);
	if (ini_goes_on(ini, value))
		return err_set(ini->err,
		    "the value of %s ends in a backslash, which would join the next line to it",
		    key);
	if (option != NULL) {
		remove_option(ini, section, key, option);
		remove_continuations(option);
		end = text_line_end(option->text);
	} else {
		struct ini_line *heading = ini_find_heading(ini, section)->last_heading;
		struct ini_line *above = find_line_above(ini, heading, key, &neighbour);

		option = insert_below(
		    end_open_value(ini, heading, above), ini_parse_line(ini, NULL, STR("")));
	}
	if (option->value.len > 0)
		start = str_slice(option->text, 0, (size_t)(option->value.ptr - option->text.ptr));
	else
		start = start_of_option(
		    ini, option->text.len > 0 ? str_dup(ini->arena, option->name) : key, neighbour);
	if (is_bare)
		start = str_slice(start, 0, text_indent(start).len + strlen(key));
	return write_option(ini, option, key, start, value, end) < 0 ? -1 : 1;
}
