#include <string.h>

#include "base/arena.h"
#include "base/ascii.h"
#include "base/buf.h"
#include "base/err.h"
#include "base/line.h"
#include "base/str.h"
#include "data/container.h"
#include "data/formats/ini.h"
#include "data/show.h"
#include "data/value.h"

#define TAB_WIDTH 4
#define USUAL_KEY_BYTES ASCII_ALNUM " _-./:[]"

enum line_kind {
	LINE_BLANK,
	LINE_COMMENT,
	LINE_HEADING,
	LINE_OPTION,
	LINE_CONTINUATION, /* a further line of the value of the option above it */
	LINE_STRAY,
};

struct line {
	struct line *next;
	enum line_kind kind;
	struct str text; /* with its end; empty once the line is removed */
	struct str name; /* the section's, or the option's key */
	struct str value; /* to the end of the line; `ptr` is NULL if the option has none */
	struct line *next_heading; /* of the same name, which continues the section */
	struct line *last_heading;
};

struct ini {
	struct arena *arena;
	struct err *err;
	struct ini_dialect dialect;
	const char *newline;
	struct line top; /* a heading without text, which all lines follow */
	struct line *last_heading;
	struct value *sections; /* each name's first heading, as an object */
	const struct line *model; /* an option whose spacing new ones take, or NULL */
	size_t stray_line;
};

static const struct value_class heading_class = { .name = "heading" };

static size_t
indent_of(struct str line)
{
	struct str indent = text_indent(line);
	size_t width = 0;

	for (size_t i = 0; i < indent.len; i++)
		width += indent.ptr[i] == '\t' ? TAB_WIDTH : 1;
	return width;
}

static bool
starts_comment(struct str text)
{
	return str_only(str_slice(str_trim(text), 0, 1), "#;");
}

/* "[name]", which a comment may follow. */
static bool
parse_heading(struct str bare, struct line *line)
{
	if (!str_skip(&bare, "["))
		return false;
	for (size_t end = 1; end < bare.len; end++) {
		line->name = str_slice(bare, 0, end);
		if (bare.ptr[end] == ']' &&
		    (end + 1 == bare.len || starts_comment(str_from(bare, end + 1))))
			return true;
	}
	return false;
}

/* Splits at the first separator. One that is blank stands for spaces and tabs alike. */
static bool
parse_option(const struct ini *ini, struct str text, struct line *line)
{
	const struct value *separators = ini->dialect.separators;
	struct str rest = text_strip_left(text_chomp(text), TEXT_BLANKS);

	line->name = str_trim(rest);
	line->value = (struct str){ 0 };
	for (size_t at = 1; at < rest.len; at++) {
		for (size_t i = 0; i < separators->len; i++) {
			struct str sign = str_trim(value_show(ini->arena, separators->items[i]));

			if (sign.len > 0 ? !str_equal(str_slice(rest, at, at + sign.len), sign) :
					   !str_only(str_slice(rest, at, at + 1), TEXT_BLANKS))
				continue;
			line->name = str_trim(str_slice(rest, 0, at));
			line->value = text_strip_left(str_from(rest, at + sign.len), TEXT_BLANKS);
			return true;
		}
	}
	return ini->dialect.allow_no_value;
}

/*
 * Whether a line continues the value of the option above it. Many files indent their options
 * unevenly, so outside Python a line that looks like an option is one, unless the value is to come.
 */
static bool
continues(const struct ini *ini, const struct line *option, const struct line *line)
{
	if (option == NULL || option->value.ptr == NULL ||
	    indent_of(line->text) <= indent_of(option->text))
		return false;
	if (ini->dialect.is_python || line->kind == LINE_STRAY)
		return true;
	return line->kind == LINE_OPTION &&
	    (option->value.len == 0 || !str_only(line->name, USUAL_KEY_BYTES) ||
		str_starts(line->value, "="));
}

/* `option` is the latest one in the section, or NULL. */
static struct line *
parse_line(const struct ini *ini, const struct line *option, struct str text)
{
	struct line *line = ARENA_NEW(ini->arena, struct line);

	line->text = text;
	if (str_trim(text).len == 0 || starts_comment(text)) {
		line->kind = starts_comment(text) ? LINE_COMMENT : LINE_BLANK;
		return line;
	}
	if (parse_heading(str_trim(text), line))
		line->kind = LINE_HEADING;
	else
		line->kind = parse_option(ini, text, line) ? LINE_OPTION : LINE_STRAY;
	if (continues(ini, option, line))
		line->kind = LINE_CONTINUATION;
	return line;
}

static struct line *
find_heading(const struct ini *ini, const char *section)
{
	const struct value *found = section != NULL ? dict_get(ini->sections, section) : NULL;

	if (section == NULL)
		return ini->top.last_heading;
	return found != NULL ? found->self : NULL;
}

static void
note_heading(struct ini *ini, struct line *heading)
{
	const char *name = str_dup(ini->arena, heading->name);
	struct line *first = find_heading(ini, name);

	if (first != NULL)
		first->last_heading->next_heading = heading;
	else
		dict_set(ini->sections, name, value_object(ini->arena, &heading_class, heading));
	(first != NULL ? first : heading)->last_heading = heading;
	ini->last_heading = heading;
}

struct ini *
ini_parse(struct arena *ar, struct str text, struct ini_dialect dialect, struct err *e)
{
	struct ini *ini = ARENA_NEW(ar, struct ini);
	struct line *last = &ini->top;
	const struct line *option = NULL;
	struct str raw;

	*ini = (struct ini){ .arena = ar,
		.err = e,
		.dialect = dialect,
		.newline = text_newline(text),
		.top = { .kind = LINE_HEADING, .text = STR(""), .last_heading = last },
		.last_heading = last,
		.sections = dict_new(ar) };
	for (size_t number = 1; text_next_line(&text, &raw); number++) {
		last = last->next = parse_line(ini, option, raw);
		if (last->kind == LINE_HEADING)
			note_heading(ini, last);
		if (last->kind == LINE_HEADING || last->kind == LINE_OPTION)
			option = last->kind == LINE_OPTION ? last : NULL;
		if (last->kind == LINE_OPTION && last->value.len > 0)
			ini->model = last;
		if (ini->stray_line == 0 &&
		    (last->kind == LINE_STRAY || (option != NULL && ini->sections->len == 0)))
			ini->stray_line = number;
	}
	return ini;
}

struct str
ini_text(const struct ini *ini)
{
	struct buf text = buf_new(ini->arena);

	for (const struct line *line = ini->top.next; line != NULL; line = line->next) {
		if (line->text.len > 0)
			text_end_line(&text, ini->newline);
		buf_add(&text, line->text);
	}
	return buf_str(&text);
}

size_t
ini_stray_line(const struct ini *ini)
{
	return ini->stray_line;
}

bool
ini_has_section(const struct ini *ini, const char *section)
{
	return find_heading(ini, section) != NULL;
}

/* The next line, unless it is a heading. */
static struct line *
next_in_section(const struct line *line)
{
	return line->next != NULL && line->next->kind != LINE_HEADING ? line->next : NULL;
}

/* The last line of an option's value. */
static struct line *
end_of_option(struct line *option)
{
	struct line *end = option;

	for (struct line *line = next_in_section(option); line != NULL && line->kind != LINE_OPTION;
	     line = next_in_section(line))
		if (line->kind == LINE_CONTINUATION)
			end = line;
	return end;
}

static struct value *
value_of(const struct ini *ini, struct line *option)
{
	struct buf value = buf_new(ini->arena);
	const struct line *end = end_of_option(option);

	if (option->value.ptr == NULL)
		return value_none();
	buf_add(&value, str_trim(option->value));
	for (const struct line *line = option; line != end;) {
		line = line->next;
		if (line->kind == LINE_COMMENT || line->text.len == 0)
			continue;
		buf_add_char(&value, '\n');
		buf_add(&value, (ini->dialect.is_python ? str_trim : str_trim_right)(line->text));
	}
	return value_from_buf(&value);
}

static bool
is_option(const struct ini *ini, const struct line *line, const char *key)
{
	return line->name.len == strlen(key) &&
	    (ini->dialect.is_python ? strncasecmp : strncmp)(line->name.ptr, key, line->name.len) ==
	    0;
}

struct value *
ini_options(const struct ini *ini, const char *section)
{
	struct value *options = dict_new(ini->arena);

	for (struct line *h = find_heading(ini, section); h != NULL; h = h->next_heading)
		for (struct line *line = h; line != NULL; line = next_in_section(line))
			if (line->kind == LINE_OPTION)
				dict_set(options,
				    (ini->dialect.is_python ? str_ascii_lower : str_dup)(
					ini->arena, line->name),
				    value_of(ini, line));
	return options;
}

struct value *
ini_all(const struct ini *ini)
{
	struct value *all = ini_options(ini, NULL);

	for (size_t i = 0; i < ini->sections->len; i++)
		dict_put(
		    all, ini->sections->keys[i], ini_options(ini, ini->sections->keys[i]->str.ptr));
	return all;
}

static void
remove_line(struct line *line)
{
	line->kind = LINE_COMMENT;
	line->text = STR("");
}

static void
remove_continuations(struct line *option)
{
	const struct line *end = end_of_option(option);

	for (struct line *line = option; line != end;) {
		line = line->next;
		if (line->kind != LINE_COMMENT)
			remove_line(line);
	}
}

/* The last line that sets an option, which is the one that counts; or NULL. */
static struct line *
find_option(const struct ini *ini, const char *section, const char *key)
{
	struct line *found = NULL;

	for (struct line *h = find_heading(ini, section); h != NULL; h = h->next_heading)
		for (struct line *line = h; line != NULL; line = next_in_section(line))
			if (line->kind == LINE_OPTION && is_option(ini, line, key))
				found = line;
	return found;
}

/* Removes every line that sets the option, but for `kept`. */
static void
remove_option(struct ini *ini, const char *section, const char *key, const struct line *kept)
{
	for (struct line *h = find_heading(ini, section); h != NULL; h = h->next_heading) {
		for (struct line *line = h; line != NULL; line = next_in_section(line)) {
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
	struct line *option = find_option(ini, section, key);
	struct value *before = option != NULL ? value_of(ini, option) : value_none();

	remove_option(ini, section, key, NULL);
	return before;
}

/* Comments below the last option stay, since they are often about the next section. */
static void
remove_heading_and_body(struct ini *ini, struct line *heading)
{
	struct line *above = NULL;
	struct line *end = heading;

	for (struct line *line = &ini->top; line != heading; line = line->next)
		if (line->text.len > 0)
			above = line;
	for (struct line *line = heading; line != NULL; line = next_in_section(line))
		if (line->kind != LINE_BLANK && line->kind != LINE_COMMENT)
			end = line;
	/* One of the blank lines that set the section apart goes with it. */
	bool ends_apart = end->next == NULL || end->next->kind == LINE_BLANK;

	if (ends_apart && above != NULL && above->kind == LINE_BLANK)
		remove_line(above);
	else if (ends_apart && above == NULL && end->next != NULL)
		end = end->next;
	for (struct line *line = heading; line != end->next; line = line->next)
		remove_line(line);
}

struct value *
ini_remove_section(struct ini *ini, const char *section)
{
	struct value *options =
	    ini_has_section(ini, section) ? ini_options(ini, section) : value_none();

	for (struct line *h = find_heading(ini, section); h != NULL; h = h->next_heading)
		remove_heading_and_body(ini, h);
	dict_take(ini->sections, section);
	return options;
}

static struct line *
insert_below(struct line *above, struct line *line)
{
	line->next = above->next;
	above->next = line;
	return line;
}

int
ini_add_section(struct ini *ini, const char *section)
{
	struct line *heading =
	    parse_line(ini, NULL, str_of(str_printf(ini->arena, "[%s]%s", section, ini->newline)));
	struct line *last = ini->last_heading;

	if (strpbrk(section, "\r\n") != NULL || heading->kind != LINE_HEADING ||
	    !str_is(heading->name, section))
		return err_set(ini->err, "%s cannot be the name of a section",
		    value_repr(ini->arena, value_text(ini->arena, section)));
	while (last->next != NULL)
		last = last->next;
	if (last != &ini->top && last->kind != LINE_BLANK)
		last = insert_below(last, parse_line(ini, NULL, str_of(ini->newline)));
	note_heading(ini, insert_below(last, heading));
	return 0;
}

/*
 * The line that a new option follows: its commented-out form, or else the end of the paragraph
 * that has the section's last option. `*neighbour` is set to an option next to that line.
 */
static struct line *
find_line_above(
    const struct ini *ini, struct line *heading, const char *key, const struct line **neighbour)
{
	struct line *commented = NULL;
	struct line *above = heading;
	struct line probe;

	*neighbour = NULL;
	for (struct line *line = heading; line != NULL; line = next_in_section(line)) {
		if (line->kind == LINE_OPTION && commented != NULL) {
			*neighbour = line;
			break;
		}
		if (line->kind == LINE_OPTION)
			*neighbour = line;
		if (line->kind == LINE_CONTINUATION)
			commented = NULL;
		if (commented == NULL && line->kind == LINE_COMMENT &&
		    parse_option(ini, text_strip_left(line->text, TEXT_BLANKS "#;"), &probe) &&
		    probe.value.ptr != NULL && is_option(ini, &probe, key))
			commented = line;
		if (line->kind != LINE_BLANK && (line->kind != LINE_COMMENT || above->next == line))
			above = line;
	}
	return commented != NULL ? commented : above;
}

/* What stands before the value of a new option, spaced as the options near it are. */
static struct str
start_of_option(const struct ini *ini, const char *key, const struct line *neighbour)
{
	const struct line *model =
	    neighbour != NULL && neighbour->value.len > 0 ? neighbour : ini->model;
	struct str sign = str_trim(value_show(ini->arena, ini->dialect.separators->items[0]));
	struct str indent = neighbour != NULL ? text_indent(neighbour->text) : STR("");
	bool before = !ini->dialect.no_spaces;
	bool after = before;

	if (model != NULL && model->value.ptr != NULL && !ini->dialect.no_spaces) {
		before = strchr(TEXT_BLANKS, model->name.ptr[model->name.len]) != NULL;
		after = strchr(TEXT_BLANKS, model->value.ptr[-1]) != NULL;
	}
	/* The model may have another of the separators, as in "key: value". */
	before |= after && !str_is(sign, ":") && ini->dialect.separators->len > 1;
	return str_of(str_printf(ini->arena, "%.*s%s%s%.*s%s", STR_ARG(indent), key,
	    before || sign.len == 0 ? " " : "", STR_ARG(sign), after && sign.len > 0 ? " " : ""));
}

/* Makes `line` an option that starts with `start`, and adds the further lines of the value. */
static int
write_option(struct ini *ini, struct line *line, const char *key, struct str start,
    struct str value, const char *end)
{
	struct arena *ar = ini->arena;
	struct str indent = ini->dialect.is_python ? text_indent(start) : STR("");
	struct str piece = STR("");

	text_next_line(&value, &piece);
	struct line *option = parse_line(ini, NULL,
	    str_of(str_printf(ar, "%.*s%.*s%s", STR_ARG(start), STR_ARG(text_chomp(piece)), end)));

	if (strpbrk(key, "\r\n") != NULL || option->kind != LINE_OPTION ||
	    !is_option(ini, option, key))
		return err_set(ini->err, "%s cannot be the name of an option",
		    value_repr(ar, value_text(ar, key)));
	option->next = line->next;
	*line = *option;
	while (text_next_line(&value, &piece)) {
		line = insert_below(line,
		    parse_line(ini, option,
			str_of(str_printf(ar, "%.*s%s%.*s%s", STR_ARG(indent),
			    ini->dialect.is_python ? "\t" : "", STR_ARG(text_chomp(piece)),
			    ini->newline))));
		if (line->kind != LINE_CONTINUATION && line->kind != LINE_BLANK)
			return err_set(ini->err,
			    "the value of %s has a newline, after which comes what would be read "
			    "as "
			    "a line of its own; further lines must be indented, and be no options",
			    key);
	}
	return 0;
}

/* Whether the text has exactly the lines of a value, although some look like options. */
static bool
holds_lines(const struct line *option, struct str value)
{
	struct str piece = STR("");

	text_next_line(&value, &piece);
	if (value.len == 0 || !str_equal(str_trim(piece), str_trim(option->value)))
		return false;
	for (const struct line *line = option->next; text_next_line(&value, &piece);
	     line = line->next)
		if (line == NULL || (line->kind != LINE_BLANK && indent_of(line->text) == 0) ||
		    !str_equal(str_trim_right(piece), str_trim_right(line->text)))
			return false;
	return true;
}

int
ini_set(struct ini *ini, const char *section, const char *key, const struct value *wanted,
    struct value **before)
{
	struct line *option = find_option(ini, section, key);
	bool is_bare = ini->dialect.allow_no_value && !value_given(wanted);
	struct str value = is_bare ?
	    STR("") :
	    text_strip_left(str_trim_right(value_show(ini->arena, wanted)), TEXT_BLANKS);
	const char *end = ini->newline;
	const struct line *neighbour = option;
	struct str start;

	*before = option != NULL ? value_of(ini, option) : value_none();
	if (option != NULL && is_bare != value_given(*before) &&
	    (is_bare || str_equal((*before)->str, value) || holds_lines(option, value)))
		return 0;
	if (str_has_nul(value) || strchr(str_replace(ini->arena, value, "\r\n", ""), '\r') != NULL)
		return err_set(ini->err, "the value of %s has a NUL or a carriage return", key);
	if (option != NULL) {
		remove_option(ini, section, key, option);
		remove_continuations(option);
		end = text_line_end(option->text);
	} else {
		struct line *heading = find_heading(ini, section)->last_heading;

		option = insert_below(
		    find_line_above(ini, heading, key, &neighbour), parse_line(ini, NULL, STR("")));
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
