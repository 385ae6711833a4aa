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

static const struct value_class line_class = { .name = "line" };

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

static const char *
index_key(const struct ini *ini, struct str name)
{
	return (ini->dialect.is_python ? str_ascii_lower : str_dup)(ini->arena, name);
}

static void
index_line(const struct ini *ini, struct value *by_key, struct ini_line *line, struct str name)
{
	const char *key = index_key(ini, name);
	const struct value *earlier = dict_get(by_key, key);

	line->namesake = earlier != NULL ? earlier->self : NULL;
	if (!str_has_nul(name))
		dict_set(by_key, key, value_object(ini->arena, &line_class, line));
}

/* The index has options, their commented-out forms, and keys that stand on their own. */
static struct value *
index_of(const struct ini *ini, struct ini_line *first)
{
	struct ini_line probe;

	if (first->by_key != NULL)
		return first->by_key;
	first->by_key = dict_new(ini->arena);
	for (struct ini_line *h = first; h != NULL; h = h->next_heading) {
		for (struct ini_line *line = h; line != NULL; line = ini_next_in_section(line)) {
			if (line->kind == LINE_OPTION || line->kind == LINE_STRAY)
				index_line(ini, first->by_key, line, line->name);
			if (line->kind == LINE_COMMENT &&
			    ini_parse_option(
				ini, text_strip_left(line->text, TEXT_BLANKS "#;"), &probe) &&
			    probe.value.ptr != NULL)
				index_line(ini, first->by_key, line, probe.name);
		}
	}
	return first->by_key;
}

/* The last of the section's lines that name the key, from which `namesake` leads on; or NULL. */
static struct ini_line *
find_mentions(const struct ini *ini, const char *section, const char *key)
{
	struct ini_line *first = ini_find_heading(ini, section);
	const struct value *last =
	    first != NULL ? dict_get(index_of(ini, first), index_key(ini, str_of(key))) : NULL;

	return last != NULL ? last->self : NULL;
}

/* The last line that sets an option, which is the one that counts; or NULL. */
static struct ini_line *
find_option(const struct ini *ini, const char *section, const char *key)
{
	struct ini_line *line = find_mentions(ini, section, key);

	while (line != NULL && line->kind != LINE_OPTION)
		line = line->namesake;
	return line;
}

/* Removes `line` and its namesakes if they are options. */
static void
remove_options(struct ini_line *line)
{
	for (; line != NULL; line = line->namesake) {
		if (line->kind == LINE_OPTION) {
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

	remove_options(option);
	/* A key on its own, such as MySQL's "skip-networking", is an option too. */
	for (struct ini_line *line = find_mentions(ini, section, key); line != NULL;
	     line = line->namesake) {
		if (line->kind != LINE_STRAY)
			continue;
		remove_line(line);
		before = value_given(before) ? before : value_text(ini->arena, "");
	}
	return before;
}

static struct ini_line *
last_entry(struct ini_line *heading)
{
	while (!ini_is_entry(heading->last_entry))
		heading->last_entry = heading->last_entry->previous;
	return heading->last_entry;
}

/* Comments below the last option stay, since they are often about the next section. */
static void
remove_heading_and_body(struct ini *ini, struct ini_line *heading)
{
	struct ini_line *above = heading->previous;
	struct ini_line *end = heading;

	for (struct ini_line *line = heading; line != NULL; line = ini_next_in_section(line))
		if (ini_is_entry(line))
			end = line;
	while (above != &ini->top && above->text.len == 0)
		above = above->previous;
	/* One of the blank lines around the section is removed with it. */
	bool ends_apart = end->next == NULL || end->next->kind == LINE_BLANK;

	if (ends_apart && above->kind == LINE_BLANK)
		remove_line(above);
	else if (ends_apart && above == &ini->top && end->next != NULL)
		end = end->next;
	for (struct ini_line *line = heading; line != end->next; line = line->next)
		remove_line(line);
	end->previous = above;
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
	line->number = above->number;
	line->previous = above;
	line->next = above->next;
	if (line->next != NULL)
		line->next->previous = line;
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

/* The next option or continuation below a comment, or NULL. */
static const struct ini_line *
entry_below(const struct ini *ini, const struct ini_line *comment, const struct ini_line *last)
{
	const struct ini_line *line = comment->number <= last->number ? comment : NULL;

	/* Options are often set in the order of their comments, so the last search goes on. */
	if (line != NULL && ini->after_uncommented != NULL &&
	    line->number > ini->uncommented->number &&
	    line->number < ini->after_uncommented->number)
		line = ini->after_uncommented;
	while (line != NULL && line->kind != LINE_OPTION && line->kind != LINE_CONTINUATION)
		line = ini_next_in_section(line);
	return line;
}

/*
 * The line that a new option follows: its first commented-out form that is not inside a value, or
 * else the end of the paragraph that has the section's last option. `*neighbour` is set to an
 * option next to that line.
 */
static struct ini_line *
find_line_above(
    struct ini *ini, const char *section, const char *key, const struct ini_line **neighbour)
{
	struct ini_line *heading = ini_find_heading(ini, section)->last_heading;
	struct ini_line *above = last_entry(heading);
	struct ini_line *commented = NULL;
	const struct ini_line *next = NULL;

	for (struct ini_line *line = find_mentions(ini, section, key);
	     line != NULL && line->number >= heading->number; line = line->namesake) {
		const struct ini_line *below = entry_below(ini, line, above);

		if (line->kind == LINE_COMMENT && line->text.len > 0 &&
		    (below == NULL || below->kind == LINE_OPTION)) {
			commented = line;
			next = below;
		}
	}
	ini->uncommented = commented;
	ini->after_uncommented = *neighbour = next;
	for (const struct ini_line *line = above; *neighbour == NULL && line != heading;
	     line = line->previous)
		if (line->kind == LINE_OPTION)
			*neighbour = line;
	while (commented == NULL && above->next != NULL && above->next->kind == LINE_COMMENT)
		above = above->next;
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
end_open_value(struct ini *ini, struct ini_line *last)
{
	const struct ini_line *line = last;

	while (ini->has_open_line && line->kind == LINE_COMMENT)
		line = line->previous;
	if (!ini_line_goes_on(ini, line))
		return last;
	return insert_below(last, ini_parse_line(ini, NULL, str_of(ini->newline)));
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
	line->kind = option->kind;
	line->text = option->text;
	line->name = option->name;
	line->value = option->value;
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

/* Keeps `last_entry` true of the heading, now that lines may have been added from `line` on. */
static void
note_added_lines(struct ini_line *heading, struct ini_line *line)
{
	if (line->number < heading->last_entry->number)
		return;
	while (ini_next_in_section(line) != NULL && line->next->number == line->number)
		line = line->next;
	heading->last_entry = line;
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
	struct ini_line *first = ini_find_heading(ini, section);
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
		remove_options(option->namesake);
		remove_continuations(option);
		end = text_line_end(option->text);
	} else {
		struct ini_line *above = find_line_above(ini, section, key, &neighbour);

		option =
		    insert_below(end_open_value(ini, above), ini_parse_line(ini, NULL, STR("")));
		index_line(ini, index_of(ini, first), option, str_of(key));
	}
	if (option->value.len > 0)
		start = str_slice(option->text, 0, (size_t)(option->value.ptr - option->text.ptr));
	else
		start = start_of_option(
		    ini, option->text.len > 0 ? str_dup(ini->arena, option->name) : key, neighbour);
	if (is_bare)
		start = str_slice(start, 0, text_indent(start).len + strlen(key));
	if (write_option(ini, option, key, start, value, end) < 0)
		return -1;
	note_added_lines(first->last_heading, option);
	return 1;
}
