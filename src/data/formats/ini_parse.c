/* Classifies the lines of an INI text as headings, options or others, and reads the options. */

#include "base/arena.h"
#include "base/ascii.h"
#include "base/buf.h"
#include "base/err.h"
#include "base/line.h"
#include "base/str.h"
#include "data/container.h"
#include "data/formats/ini.h"
#include "data/formats/ini_lines.h"
#include "data/show.h"
#include "data/value.h"

#define TAB_WIDTH 4
#define USUAL_KEY_BYTES ASCII_ALNUM " _-./:[]"

static const struct value_class heading_class = { .name = "heading" };

size_t
ini_indent_of(struct str line)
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

/* Parses "[name]", which may be followed by a comment. */
static bool
parse_heading(struct str bare, struct ini_line *line)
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

bool
ini_parse_option(const struct ini *ini, struct str text, struct ini_line *line)
{
	const struct value *separators = ini->dialect.separators;
	struct str rest = text_strip_left(text_chomp(text), TEXT_BLANKS);
	size_t first = STR_NOT_FOUND;

	line->name = str_trim(rest);
	line->value = (struct str){ 0 };
	for (size_t i = 0; i < separators->len; i++) {
		struct str sign = str_trim(value_show(ini->arena, separators->items[i]));
		struct str after_first = str_from(rest, 1);
		size_t at = sign.len > 0 ?
		    str_find(after_first, sign) :
		    MIN_OF(str_find(after_first, STR(" ")), str_find(after_first, STR("\t")));

		if (at >= first)
			continue;
		first = at;
		line->name = str_trim(str_slice(rest, 0, 1 + at));
		line->value = text_strip_left(str_from(after_first, at + sign.len), TEXT_BLANKS);
	}
	return first != STR_NOT_FOUND || ini->dialect.allow_no_value;
}

/*
 * Whether a line continues the value of the option above it. Many files indent their options
 * unevenly, so outside Python a line that looks like an option is one, unless the value is to come.
 */
static bool
continues(const struct ini *ini, const struct ini_line *option, const struct ini_line *line)
{
	if (option == NULL || option->value.ptr == NULL ||
	    ini_indent_of(line->text) <= ini_indent_of(option->text))
		return false;
	if (ini->dialect.is_python || line->kind == LINE_STRAY)
		return true;
	return line->kind == LINE_OPTION &&
	    (option->value.len == 0 || !str_only(line->name, USUAL_KEY_BYTES) ||
		str_starts(line->value, "="));
}

struct ini_line *
ini_parse_line(const struct ini *ini, const struct ini_line *option, struct str text)
{
	struct ini_line *line = ARENA_NEW(ini->arena, struct ini_line);

	line->text = text;
	if (str_trim(text).len == 0 || starts_comment(text)) {
		line->kind = starts_comment(text) ? LINE_COMMENT : LINE_BLANK;
		return line;
	}
	if (parse_heading(str_trim(text), line))
		line->kind = LINE_HEADING;
	else
		line->kind = ini_parse_option(ini, text, line) ? LINE_OPTION : LINE_STRAY;
	if (continues(ini, option, line))
		line->kind = LINE_CONTINUATION;
	return line;
}

bool
ini_is_entry(const struct ini_line *line)
{
	return line->kind != LINE_BLANK && line->kind != LINE_COMMENT;
}

/* Outside Python, "[ req ]" is the section "req". */
static const char *
section_key(const struct ini *ini, struct str name)
{
	return str_dup(ini->arena, ini->dialect.is_python ? name : str_trim(name));
}

/* The headings of a section that was removed have become empty comments. */
struct ini_line *
ini_find_heading(const struct ini *ini, const char *section)
{
	if (section == NULL)
		return ini->top.last_heading;
	const struct value *found = dict_get(ini->sections, section_key(ini, str_of(section)));
	struct ini_line *heading = found != NULL ? found->self : NULL;

	return heading != NULL && heading->kind == LINE_HEADING ? heading : NULL;
}

void
ini_note_heading(struct ini *ini, struct ini_line *heading)
{
	const char *name = section_key(ini, heading->name);
	struct ini_line *first = ini_find_heading(ini, name);

	if (first != NULL)
		first->last_heading->next_heading = heading;
	else
		dict_set(ini->sections, name, value_object(ini->arena, &heading_class, heading));
	(first != NULL ? first : heading)->last_heading = heading;
	ini->last_heading = heading->last_entry = heading;
}

/* A backslash with no blank before it may well end a Windows path. */
bool
ini_goes_on(const struct ini *ini, struct str value)
{
	return !ini->dialect.is_python && str_ends(text_chomp(value), " \\");
}

bool
ini_line_goes_on(const struct ini *ini, const struct ini_line *line)
{
	return (line->kind == LINE_OPTION && ini_goes_on(ini, line->value)) ||
	    (line->kind == LINE_CONTINUATION && ini_goes_on(ini, line->text));
}

void
ini_join_lines(const struct ini *ini, const struct ini_line *above, struct ini_line *line)
{
	if (ini_line_goes_on(ini, above) && (line->kind == LINE_OPTION || line->kind == LINE_STRAY))
		line->kind = LINE_CONTINUATION;
}

struct ini *
ini_parse(struct arena *ar, struct str text, struct ini_dialect dialect, struct err *e)
{
	struct ini *ini = ARENA_NEW(ar, struct ini);
	struct ini_line *last = &ini->top;
	const struct ini_line *above = last; /* the latest line that is no comment */
	const struct ini_line *option = NULL;
	struct str raw;

	*ini = (struct ini){ .arena = ar,
		.err = e,
		.dialect = dialect,
		.newline = text_newline(text),
		.top = { .kind = LINE_HEADING,
		    .text = STR(""),
		    .last_heading = last,
		    .last_entry = last },
		.last_heading = last,
		.sections = dict_new(ar) };
	for (size_t number = 1; text_next_line(&text, &raw); number++) {
		last->next = ini_parse_line(ini, option, raw);
		last->next->previous = last;
		last = last->next;
		last->number = number;
		ini_join_lines(ini, above, last);
		if (last->kind != LINE_COMMENT)
			above = last;
		ini->has_open_line |= ini_line_goes_on(ini, last);
		if (last->kind == LINE_HEADING)
			ini_note_heading(ini, last);
		if (ini_is_entry(last))
			ini->last_heading->last_entry = last;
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

	for (const struct ini_line *line = ini->top.next; line != NULL; line = line->next) {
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
	return ini_find_heading(ini, section) != NULL;
}

struct ini_line *
ini_next_in_section(const struct ini_line *line)
{
	return line->next != NULL && line->next->kind != LINE_HEADING ? line->next : NULL;
}

struct ini_line *
ini_end_of_option(struct ini_line *option)
{
	struct ini_line *end = option;

	for (struct ini_line *line = ini_next_in_section(option);
	     line != NULL && line->kind != LINE_OPTION; line = ini_next_in_section(line))
		if (line->kind == LINE_CONTINUATION)
			end = line;
	return end;
}

struct value *
ini_value_of(const struct ini *ini, struct ini_line *option)
{
	struct buf value = buf_new(ini->arena);
	const struct ini_line *end = ini_end_of_option(option);

	if (option->value.ptr == NULL)
		return value_none();
	buf_add(&value, str_trim(option->value));
	for (const struct ini_line *line = option; line != end;) {
		line = line->next;
		if (line->kind == LINE_COMMENT || line->text.len == 0)
			continue;
		buf_add_char(&value, '\n');
		buf_add(&value, (ini->dialect.is_python ? str_trim : str_trim_right)(line->text));
	}
	return value_from_buf(&value);
}

struct value *
ini_options(const struct ini *ini, const char *section)
{
	struct value *options = dict_new(ini->arena);

	for (struct ini_line *h = ini_find_heading(ini, section); h != NULL; h = h->next_heading)
		for (struct ini_line *line = h; line != NULL; line = ini_next_in_section(line))
			if (line->kind == LINE_OPTION)
				dict_set(options,
				    (ini->dialect.is_python ? str_ascii_lower : str_dup)(
					ini->arena, line->name),
				    ini_value_of(ini, line));
	return options;
}

struct value *
ini_all(const struct ini *ini)
{
	struct value *all = ini_options(ini, NULL);

	for (size_t i = 0; i < ini->sections->len; i++) {
		const char *key = ini->sections->keys[i]->str.ptr;
		const struct ini_line *heading = ini_find_heading(ini, key);

		if (heading != NULL)
			dict_put(all, value_str(ini->arena, heading->name), ini_options(ini, key));
	}
	return all;
}
