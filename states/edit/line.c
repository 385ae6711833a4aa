/* file.line: inserts, ensures, replaces or deletes one line. */

#include <stdint.h>
#include <string.h>
#include <time.h>

#include "base/buf.h"
#include "base/err.h"
#include "base/line.h"
#include "base/regex.h"
#include "base/str.h"
#include "base/utf8.h"
#include "data/args.h"
#include "data/container.h"
#include "data/show.h"
#include "data/value.h"
#include "states/edit/edit.h"
#include "states/edit/family.h"
#include "states/lib/perms.h"
#include "states/lib/text_file.h"
#include "thin/agent.h"
#include "thin/function.h"
#include "thin/state.h"

#define NO_LINE SIZE_MAX

struct line_args {
	const char *name;
	const char *content;
	const char *match;
	const char *mode;
	struct value *location; /* any value, since only insert looks at it */
	const char *before;
	const char *after;
	bool show_changes;
	bool backup;
	bool quiet;
	bool indent;
	bool create;
	const char *user;
	const char *group;
	int file_mode;
	const char *encoding;
};

static const struct arg_spec line_spec[] = {
	ARG(struct line_args, content, ARG_TEXT, "the line"),
	ARG(struct line_args, match, ARG_TEXT,
	    "a pattern or fragment of the line to replace or delete"),
	ARG(struct line_args, mode, ARG_TEXT, "ensure, replace, delete or insert",
	    .required = true),
	ARG(struct line_args, location, ARG_ANY, "start or end, for insert"),
	ARG(struct line_args, before, ARG_TEXT, "a pattern or fragment of the next line"),
	ARG(struct line_args, after, ARG_TEXT, "a pattern or fragment of the previous line"),
	ARG(struct line_args, show_changes, ARG_BOOL, "give a diff", .fallback = "True"),
	ARG(struct line_args, backup, ARG_BOOL, "keep a copy, with the time in its name"),
	ARG(struct line_args, quiet, ARG_BOOL, "a missing file is no error for the function"),
	ARG(struct line_args, indent, ARG_BOOL, "indent it as its neighbour", .fallback = "True"),
	{ 0 },
};

static const struct arg_spec state_spec[] = {
	ARG(struct line_args, name, ARG_PATH, "the file", .required = true,
	    .roles = ROLE_MANAGED_PATH),
	ARGS_OF(line_spec),
	ARG(struct line_args, create, ARG_BOOL, "make the file if it is missing"),
	ARG(struct line_args, user, ARG_TEXT, "the file's owner"),
	ARG(struct line_args, group, ARG_TEXT, "its group"),
	ARG(struct line_args, file_mode, ARG_MODE, "its mode"),
	EDIT_ENCODING_ROW(struct line_args),
	{ 0 },
};

static const struct arg_spec function_spec[] = {
	ARG_NAMED("path", struct line_args, name, ARG_PATH, "the file", .required = true),
	ARGS_OF(line_spec),
	EDIT_ENCODING_ROW(struct line_args),
	{ 0 },
};

struct line_editor {
	struct edit *edit;
	const struct line_args *args;
	struct value *lines; /* each with its end; one that the state has set may be several */
};

/* Empty beyond either end of the file. */
static struct str
line_at(const struct line_editor *le, size_t index)
{
	return index < le->lines->len ? le->lines->items[index]->str : STR("");
}

/* A line matches if `re` does, or if it holds the pattern's text literally. */
struct matcher {
	struct regex *re;
	struct str text;
	bool whole_names; /* "10.0.0.1" does not match in "10.0.0.10" */
};

static int
matcher_start(const struct line_editor *le, const char *pattern, struct matcher *m)
{
	*m = (struct matcher){ .text = str_of(pattern != NULL ? pattern : "") };
	if (m->text.len > 0)
		m->re = regex_compile(le->edit->arena, m->text, REGEX_DOTALL, le->edit->err);
	return m->text.len > 0 && m->re == NULL ? -1 : 0;
}

/* Returns 1, 0 or -1. */
static int
matches(const struct line_editor *le, const struct matcher *m, struct str line)
{
	if (m->re == NULL)
		return 0;
	line = utf8_repair(le->edit->arena, line);
	size_t start = str_find(line, m->text);
	struct str found = m->text;

	if (start == STR_NOT_FOUND) {
		int matched = edit_search_line(le->edit, m->re, line);

		if (matched <= 0 || !regex_group(m->re, 0, &found))
			return matched;
		start = (size_t)(found.ptr - line.ptr);
	}
	return !m->whole_names ||
	    (!edit_splits_name(line, start) && !edit_splits_name(line, start + found.len));
}

/* Whether the lines from number `first` on are the content, with or without its indentation. */
static bool
holds_content(const struct line_editor *le, size_t first)
{
	struct str content = str_of(*le->args->content != '\0' ? le->args->content : "\n");
	struct str (*trim)(struct str) = le->args->indent ? str_trim : str_trim_right;
	struct str line;

	for (size_t i = first; text_next_line(&content, &line); i++)
		if (i >= le->lines->len || !str_equal(trim(line), trim(line_at(le, i))))
			return false;
	return true;
}

static bool
holds_content_above(const struct line_editor *le, size_t below)
{
	struct str content = str_of(le->args->content);
	struct str line;
	size_t count = content.len == 0;

	while (text_next_line(&content, &line))
		count++;
	return below >= count && holds_content(le, below - count);
}

/* Sets `*number` to the one line that matches, or to NO_LINE. */
static int
find_anchor(const struct line_editor *le, const char *pattern, size_t *number)
{
	struct matcher m;
	size_t count = 0;

	*number = NO_LINE;
	if (matcher_start(le, pattern, &m) < 0)
		return -1;
	for (size_t i = 0; i < le->lines->len; i++) {
		int matched = matches(le, &m, line_at(le, i));

		if (matched < 0)
			return -1;
		/* The line that an earlier run added may match as well. */
		if (matched > 0 && *number != NO_LINE && holds_content(le, i))
			continue;
		if (matched > 0 && (*number == NO_LINE || !holds_content(le, *number)))
			count++;
		if (matched > 0)
			*number = i;
	}
	if (count > 1)
		return err_set(le->edit->err, "%zu lines of %s match '%s', and only one may", count,
		    le->edit->file.name, pattern);
	return 0;
}

/* The content, indented like line number `model` unless that is NO_LINE, and with the end `end`. */
static struct value *
content_like(const struct line_editor *le, size_t model, const char *end)
{
	struct str content = str_of(le->args->content);
	struct buf line = buf_new(le->edit->arena);
	const char *newline = *end != '\0' ? end : le->edit->file.newline;

	if (le->args->indent && model != NO_LINE) {
		buf_add(&line, text_indent(line_at(le, model)));
		content = text_strip_left(content, " \t\r\n");
	}
	text_add_lines(&line, str_ends(content, "\n") ? content : str_trim_right(content), newline);
	buf_add_text(&line, str_ends(content, "\n") ? "" : end);
	return value_from_buf(&line);
}

/* A file that ends without a newline still does so after a line is added at its end. */
static void
insert_content(struct line_editor *le, size_t at, size_t model)
{
	const char *newline = le->edit->file.newline;
	bool follows_open_line = at > 0 && !str_ends(line_at(le, at - 1), "\n");

	list_insert(le->lines, at, content_like(le, model, follows_open_line ? "" : newline));
	if (follows_open_line)
		list_insert(le->lines, at, value_text(le->edit->arena, newline));
}

static void
replace_by_content(struct line_editor *le, size_t at, size_t model)
{
	container_replace(le->lines, at, content_like(le, model, text_line_end(line_at(le, at))));
}

static int
insert_at_location(struct line_editor *le)
{
	const struct value *location = le->args->location;
	size_t len = le->lines->len;

	if (!value_is_text(location, "start") && !value_is_text(location, "end"))
		return err_set(le->edit->err, "location is %s, but must be start or end",
		    value_repr(le->edit->arena, location));
	if (value_is_text(location, "start") && !holds_content(le, 0))
		insert_content(le, 0, NO_LINE);
	if (value_is_text(location, "end") && !holds_content_above(le, len))
		insert_content(le, len, str_ends(le->edit->file.old, "\n") ? len : len - 1);
	return 0;
}

static int
ensure_between(struct line_editor *le, size_t after, size_t before)
{
	/* As in Salt, content that ends in a newline counts anywhere in the file. */
	bool anywhere = str_ends(str_of(le->args->content), "\n");

	for (size_t i = 0; i < le->lines->len; i++)
		if ((anywhere || (i > after && i < before)) && holds_content(le, i))
			return 0;
	if (before == after + 1)
		insert_content(le, before, after);
	else if (before == after + 2)
		replace_by_content(le, after + 1, after);
	else
		return err_set(le->edit->err,
		    "before must match the first or second line below after, but they match lines "
		    "%zu and %zu of %s",
		    before + 1, after + 1, le->edit->file.name);
	return 0;
}

static int
add_line(struct line_editor *le, bool ensure)
{
	const struct line_args *a = le->args;
	size_t before;
	size_t after;

	if (!ensure && value_truthy(a->location))
		return insert_at_location(le);
	if (a->before == NULL && a->after == NULL)
		return err_set(le->edit->err, "the mode %s needs %sbefore or after", a->mode,
		    ensure ? "" : "location, ");
	if (find_anchor(le, a->before, &before) < 0 || find_anchor(le, a->after, &after) < 0)
		return -1;
	if (before == NO_LINE && after == NO_LINE)
		return err_unmet(le->edit->err, "no line of %s matches '%s'", le->edit->file.name,
		    a->after != NULL ? a->after : a->before);
	if (before != NO_LINE && after != NO_LINE && ensure)
		return ensure_between(le, after, before);
	if (before == NO_LINE && !holds_content(le, after + 1))
		insert_content(le, after + 1, after);
	if (before != NO_LINE && !holds_content_above(le, before))
		insert_content(le, before, ensure && before > 0 ? before - 1 : before);
	return 0;
}

/*
 * Salt changes only the first match in each run. This gives at once what its runs end with: every
 * match is deleted or replaced, but for those below a replacement that still matches.
 */
static int
change_lines(struct line_editor *le, bool delete)
{
	const struct line_args *a = le->args;
	bool by_content =
	    (a->match == NULL || a->match[0] == '\0') && a->before == NULL && a->after == NULL;
	struct matcher m;

	if (matcher_start(le, by_content ? a->content : a->match, &m) < 0)
		return -1;
	m.whole_names = by_content;
	for (size_t i = 0; i < le->lines->len; i++) {
		int matched = matches(le, &m, line_at(le, i));

		if (matched < 0)
			return -1;
		if (matched > 0 && delete) {
			container_replace(le->lines, i, value_text(le->edit->arena, ""));
		} else if (matched > 0) {
			if (!holds_content(le, i))
				replace_by_content(le, i, i);
			if ((matched = matches(le, &m, line_at(le, i))) != 0)
				return MIN_OF(matched, 0);
		}
	}
	return 0;
}

static const char *
time_suffix(struct arena *ar)
{
	time_t now = time(NULL);
	char suffix[64];
	struct tm local;

	strftime(suffix, sizeof(suffix), ".%Y-%m-%d-%H-%M-%S", localtime_r(&now, &local));
	return str_dup(ar, str_of(suffix));
}

static int
edit_line(struct edit *ed, const struct line_args *a)
{
	struct line_editor le = { ed, a, list_new(ed->arena) };
	const char *mode = str_ascii_lower(ed->arena, str_of(a->mode));
	bool delete = strcmp(mode, "delete") == 0;
	struct str rest = ed->file.old;
	struct str line;

	if (!str_among(mode, "ensure replace delete insert"))
		return err_set(ed->err,
		    "mode is '%s', but must be ensure, replace, delete or insert", a->mode);
	if (a->content == NULL && !delete)
		return err_set(ed->err, "the mode %s needs content", mode);
	while (text_next_line(&rest, &line))
		list_add(le.lines, value_str(ed->arena, line));
	if ((delete || strcmp(mode, "replace") == 0 ?
		    change_lines(&le, delete) :
		    add_line(&le, strcmp(mode, "ensure") == 0)) < 0)
		return -1;
	text_file_set(&ed->file, value_join(ed->arena, le.lines, ""));
	ed->hide_diff = !a->show_changes;
	ed->backup = a->backup ? time_suffix(ed->arena) : NULL;
	return 0;
}

static int
line_state(struct state *st, const void *args)
{
	const struct line_args *a = args;
	struct edit ed;

	if ((a->create ? edit_open_or_start : edit_open)(st->task, a->name, a->encoding, &ed) < 0)
		return -1;
	if (perms_resolve(st, a->user, a->group, a->file_mode, &ed.perms) < 0 ||
	    edit_line(&ed, a) < 0)
		return -1;
	return edit_finish_state(st, &ed);
}

static struct value *
line_function(struct task *t, const void *args)
{
	const struct line_args *a = args;
	struct edit ed;

	if ((a->quiet ? edit_open_or_start : edit_open)(t, a->name, a->encoding, &ed) < 0 ||
	    (ed.file.exists && edit_line(&ed, a) < 0))
		return NULL;
	return text_file_differs(&ed.file) ? edit_finish_function(&ed, t->agent->options.test) :
					     value_bool(false);
}

const struct state_def edit_line_states[] = {
	DEFINE("file.line", "A file with a line inserted, replaced or deleted.", state_spec,
	    struct line_args, line_state),
	{ .run = NULL },
};

const struct function_def edit_line_functions[] = {
	DEFINE("file.line", "Insert, replace or delete a line, and give the diff.", function_spec,
	    struct line_args, line_function),
	{ .run = NULL },
};
