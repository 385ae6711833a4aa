#include <stdint.h>
#include <string.h>

#include "base/arena.h"
#include "base/buf.h"
#include "base/err.h"
#include "base/str.h"
#include "base/utf8.h"
#include "data/container.h"
#include "data/show.h"
#include "data/value.h"
#include "states/edit/edit.h"
#include "states/edit/ini.h"
#include "thin/agent.h"

#define TAB_WIDTH 4

struct ini_parser {
	struct ini *ini;
	struct ini_section *section;
	struct ini_line *last; /* of that section */
	size_t option_indent; /* of its latest option; SIZE_MAX before the first */
	size_t blank_lines; /* held back, since those around a heading are not kept */
};

struct ini_section *
ini_find(struct ini *ini, const char *name)
{
	struct ini_section *section = ini->top.next;

	while (section != NULL && (name == NULL || strcmp(section->name, name) != 0))
		section = section->next;
	return section;
}

static struct ini_section *
add_section(struct ini *ini, const char *name)
{
	struct ini_section *last = &ini->top;

	while (last->next != NULL)
		last = last->next;
	last->next = ARENA_NEW(ini->edit.arena, struct ini_section);
	last->next->name = name;
	return last->next;
}

static bool
split_option(const struct ini *ini, struct str line, struct str *key, struct str *value)
{
	line = edit_strip_left(line, " \t");
	if (!str_cut(line, ini->separator, key, value) || key->len == 0)
		return false;
	*key = str_trim_right(*key);
	*value = edit_strip_left(*value, " \t");
	return true;
}

static size_t
indent_of(struct str line)
{
	size_t width = 0;

	for (size_t i = 0; i < line.len && (line.ptr[i] == ' ' || line.ptr[i] == '\t'); i++)
		width += line.ptr[i] == '\t' ? TAB_WIDTH : 1;
	return width;
}

static void
keep_line(struct ini_parser *p, const char *key, struct str text)
{
	struct arena *ar = p->ini->edit.arena;
	struct ini_line *line = ARENA_NEW(ar, struct ini_line);

	*line = (struct ini_line){ NULL, key, str_dup(ar, text) };
	*(p->last != NULL ? &p->last->next : &p->section->lines) = line;
	p->last = line;
}

/* A heading that comes twice continues its section. */
static void
parse_heading(struct ini_parser *p, const char *name)
{
	struct ini_section *known = ini_find(p->ini, name);

	p->section = known != NULL ? known : add_section(p->ini, name);
	p->last = p->section->lines;
	while (p->last != NULL && p->last->next != NULL)
		p->last = p->last->next;
	p->option_indent = SIZE_MAX;
	p->blank_lines = 0;
}

static void
parse_line(struct ini_parser *p, struct str line)
{
	struct arena *ar = p->ini->edit.arena;
	struct str bare = str_trim(line);
	bool comment = str_starts(bare, "#") || str_starts(bare, ";");
	struct str key;
	struct str value;

	if (bare.len == 0) {
		p->blank_lines += p->last != NULL;
		return;
	}
	if (bare.len > 2 && str_starts(bare, "[") && str_ends(bare, "]")) {
		parse_heading(p, str_dup(ar, str_slice(bare, 1, bare.len - 1)));
		return;
	}
	for (; p->blank_lines > 0; p->blank_lines--)
		keep_line(p, NULL, STR(""));
	if (!comment && p->last != NULL && indent_of(line) > p->option_indent) {
		p->last->text = str_printf(ar, "%s\n%.*s", p->last->text, STR_ARG(line));
	} else if (!comment && split_option(p->ini, line, &key, &value)) {
		p->option_indent = indent_of(line);
		keep_line(p, str_dup(ar, key), value);
	} else {
		keep_line(p, NULL, line);
	}
}

int
ini_open(struct task *t, const char *path, const char *separator, struct ini *ini)
{
	struct ini_parser parser = { ini, &ini->top, NULL, SIZE_MAX, 0 };
	struct str line;

	*ini = (struct ini){ .separator = separator };
	if (separator[0] == '\0')
		return err_set(t->err, "the separator is empty");
	if (edit_open_or_start(t, path, &ini->edit) < 0)
		return -1;
	if (str_has_nul(ini->edit.old))
		return err_set(t->err, "%s is a binary file, not an INI file", path);
	for (struct str rest = utf8_without_bom(ini->edit.old); edit_next_line(&rest, &line);)
		parse_line(&parser, edit_chomp(line));
	return 0;
}

int
ini_write(struct ini *ini)
{
	struct edit *ed = &ini->edit;
	const char *padding = strcmp(ini->separator, " ") == 0 ? "" : " ";
	struct buf text = buf_new(ed->arena);

	if (!ini->changed)
		return 0;
	for (const struct ini_section *section = &ini->top; section != NULL;
	     section = section->next) {
		if (section->name != NULL) {
			buf_separate(&text, "\n");
			buf_printf(&text, "[%s]\n", section->name);
		}
		for (const struct ini_line *line = section->lines; line != NULL;
		     line = line->next) {
			if (line->key != NULL)
				buf_printf(
				    &text, "%s%s%s%s", line->key, padding, ini->separator, padding);
			buf_printf(&text, "%s\n", line->text);
		}
	}
	buf_add(&ed->new, str_slice(ed->old, 0, ed->old.len - utf8_without_bom(ed->old).len));
	buf_add_text(
	    &ed->new, str_replace(ed->arena, buf_str(&text), "\n", edit_newline_of(ed->old)));
	return edit_write(ed);
}

struct value *
ini_options(struct ini *ini, const struct ini_section *section)
{
	struct value *options = dict_new(ini->edit.arena);

	for (const struct ini_line *line = section != NULL ? section->lines : NULL; line != NULL;
	     line = line->next)
		if (line->key != NULL)
			dict_set_text(options, line->key, line->text);
	return options;
}

/* Removes every line of an option from `*link` on, and returns the last one's value or NULL. */
static const char *
unlink_option(struct ini_line **link, const char *key)
{
	const char *value = NULL;

	while (*link != NULL) {
		if ((*link)->key != NULL && strcmp((*link)->key, key) == 0) {
			value = (*link)->text;
			*link = (*link)->next;
		} else {
			link = &(*link)->next;
		}
	}
	return value;
}

/* The option's first line, or else its commented-out form, or else a new last line. */
static struct ini_line *
line_for(struct ini *ini, struct ini_section *section, const char *key)
{
	struct ini_line **link = &section->lines;
	struct ini_line *commented = NULL;
	struct str name;
	struct str value;

	for (; *link != NULL; link = &(*link)->next) {
		struct str text = str_of((*link)->text);

		if ((*link)->key != NULL && strcmp((*link)->key, key) == 0)
			return *link;
		if (commented == NULL && (*link)->key == NULL && strchr(text.ptr, '\n') == NULL &&
		    split_option(ini, edit_strip_left(text, "#"), &name, &value) &&
		    str_is(name, key))
			commented = *link;
	}
	if (commented != NULL)
		return commented;
	*link = ARENA_NEW(ini->edit.arena, struct ini_line);
	return *link;
}

struct value *
ini_change(struct arena *ar, struct value *before, struct value *after)
{
	struct value *change = dict_new(ar);

	dict_set(change, "before", before);
	dict_set(change, "after", after);
	return change;
}

static void
set_option(struct ini *ini, struct ini_section *section, const char *key,
    const struct value *wanted, struct value *changes)
{
	struct arena *ar = ini->edit.arena;
	const char *value = value_show_text(ar, wanted);
	const char *before = dict_text(ini_options(ini, section), key);

	if (before != NULL && strcmp(before, value) == 0)
		return;
	struct ini_line *line = line_for(ini, section, key);

	line->key = key;
	line->text = value;
	unlink_option(&line->next, key);
	dict_set(changes, key, ini_change(ar, value_text(ar, before), value_text(ar, value)));
	ini->changed = true;
}

static int
set_section(struct ini *ini, const char *name, const struct value *options, struct value *changes)
{
	struct arena *ar = ini->edit.arena;
	struct ini_section *known = ini_find(ini, name);
	struct ini_section *section = known != NULL ? known : add_section(ini, name);
	struct value *own = dict_new(ar);

	for (size_t i = 0; i < options->len; i++) {
		const char *key = value_show_text(ar, options->keys[i]);

		if (value_is(options->items[i], VALUE_DICT))
			return err_set(ini->edit.err,
			    "%s in the section %s is a dict, but sections do not nest", key, name);
		set_option(ini, section, key, options->items[i], own);
	}
	if (known == NULL)
		own = ini_change(ar, value_none(), ini_options(ini, section));
	if (own->len > 0) {
		dict_set(changes, name, own);
		ini->changed = true;
	}
	return 0;
}

struct value *
ini_update(struct ini *ini, const struct value *wanted)
{
	struct value *changes = dict_new(ini->edit.arena);

	for (size_t i = 0; wanted != NULL && i < wanted->len; i++) {
		const char *name = value_show_text(ini->edit.arena, wanted->keys[i]);

		if (!value_is(wanted->items[i], VALUE_DICT))
			set_option(ini, &ini->top, name, wanted->items[i], changes);
		else if (set_section(ini, name, wanted->items[i], changes) < 0)
			return NULL;
	}
	return changes;
}

struct value *
ini_remove_option(struct ini *ini, struct ini_section *section, const char *key)
{
	const char *value = unlink_option(&section->lines, key);

	ini->changed |= value != NULL;
	return value_text(ini->edit.arena, value);
}

struct value *
ini_remove_section(struct ini *ini, const char *name)
{
	const struct ini_section *section = ini_find(ini, name);
	struct ini_section *previous = &ini->top;

	if (section == NULL)
		return value_none();
	while (previous->next != section)
		previous = previous->next;
	previous->next = section->next;
	ini->changed = true;
	return ini_options(ini, section);
}
