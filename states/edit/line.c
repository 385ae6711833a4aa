/* file.line: inserts, ensures, replaces or deletes one line. */

#include <string.h>
#include <time.h>

#include "base/buf.h"
#include "base/err.h"
#include "base/fs.h"
#include "base/regex.h"
#include "base/str.h"
#include "data/args.h"
#include "data/container.h"
#include "data/value.h"
#include "states/edit/edit.h"
#include "states/edit/family.h"
#include "states/lib/perms.h"
#include "thin/agent.h"
#include "thin/function.h"
#include "thin/state.h"

struct line_args {
	const char *name;
	const char *content;
	const char *match;
	const char *mode;
	const char *location;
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
};

static const struct arg_spec line_spec[] = {
	ARG(struct line_args, content, ARG_TEXT, "the line"),
	ARG(struct line_args, match, ARG_TEXT,
	    "a pattern or fragment of the line to replace or delete"),
	ARG(struct line_args, mode, ARG_TEXT, "ensure, replace, delete or insert",
	    .required = true),
	ARG(struct line_args, location, ARG_TEXT, "start or end, for insert"),
	ARG(struct line_args, before, ARG_TEXT, "a pattern or fragment of the next line"),
	ARG(struct line_args, after, ARG_TEXT, "a pattern or fragment of the previous line"),
	ARG(struct line_args, show_changes, ARG_BOOL, "give a diff", .fallback = "True"),
	ARG(struct line_args, backup, ARG_BOOL, "keep a copy, with the time in its name"),
	ARG(struct line_args, quiet, ARG_BOOL, "a missing file is no error for the function"),
	ARG(struct line_args, indent, ARG_BOOL, "indent it as its neighbour", .fallback = "True"),
	{ 0 },
};

static const struct arg_spec state_spec[] = {
	ARG(struct line_args, name, ARG_PATH, "the file", .required = true),
	ARGS_OF(line_spec),
	ARG(struct line_args, create, ARG_BOOL, "make the file if it is missing"),
	ARG(struct line_args, user, ARG_TEXT, "the file's owner"),
	ARG(struct line_args, group, ARG_TEXT, "its group"),
	ARG(struct line_args, file_mode, ARG_MODE, "its mode"),
	{ 0 },
};

static const struct arg_spec function_spec[] = {
	ARG_NAMED("path", struct line_args, name, ARG_PATH, "the file", .required = true),
	ARGS_OF(line_spec),
	{ 0 },
};

struct line_editor {
	struct edit *edit;
	const struct line_args *args;
	struct value *lines; /* each with its end */
};

/* The lines that a pattern matches, or that hold it literally. */
struct matches {
	size_t count;
	size_t first;
};

/* Empty beyond either end of the file. */
static struct str
line_at(const struct line_editor *le, size_t index)
{
	return index < le->lines->len ? le->lines->items[index]->str : STR("");
}

static int
find_lines(const struct line_editor *le, const char *pattern, struct matches *found)
{
	*found = (struct matches){ 0 };
	if (pattern == NULL || pattern[0] == '\0')
		return 0;
	struct regex *re =
	    regex_compile(le->edit->arena, str_of(pattern), REGEX_DOTALL, le->edit->err);

	if (re == NULL)
		return -1;
	for (size_t i = 0; i < le->lines->len; i++) {
		int matched = regex_search(re, line_at(le, i), 0, le->edit->err);

		if (matched < 0)
			return -1;
		if ((matched > 0 || str_find(line_at(le, i), str_of(pattern)) != STR_NOT_FOUND) &&
		    found->count++ == 0)
			found->first = i;
	}
	return 0;
}

static int
find_anchor(const struct line_editor *le, const char *pattern, struct matches *found)
{
	if (find_lines(le, pattern, found) < 0)
		return -1;
	if (found->count > 1)
		return err_set(le->edit->err, "%zu lines of %s match '%s', and only one may",
		    found->count, le->edit->name, pattern);
	return 0;
}

/* The content, indented like line number `model`. */
static struct value *
content_like(const struct line_editor *le, size_t model)
{
	struct str line = line_at(le, model);
	struct str content = str_of(le->args->content);

	if (!le->args->indent)
		return value_str(le->edit->arena, content);
	line.len -= edit_strip_left(line, " \t").len;
	return value_printf(le->edit->arena, "%.*s%.*s", STR_ARG(line),
	    STR_ARG(edit_strip_left(content, " \t\r\n")));
}

/* Inserts the content as line `at`, unless line `neighbour` is the content already. */
static void
insert_once(struct line_editor *le, size_t at, size_t model, size_t neighbour)
{
	struct value *content = content_like(le, model);
	struct str present = edit_chomp(line_at(le, neighbour));

	if (neighbour >= le->lines->len ||
	    (!str_equal(present, edit_chomp(content->str)) &&
		!str_equal(present, edit_chomp(str_of(le->args->content)))))
		list_insert(le->lines, at, content);
}

static int
insert_at_location(struct line_editor *le)
{
	const struct line_args *a = le->args;
	size_t len = le->lines->len;
	struct str content = str_trim_right(str_of(a->content));

	if (strcmp(a->location, "start") == 0)
		list_insert(le->lines, 0,
		    value_printf(le->edit->arena, "%.*s%s", STR_ARG(content),
			edit_newline_of(le->edit->old)));
	else if (strcmp(a->location, "end") == 0 && len == 0)
		list_add_text(le->lines, a->content);
	else if (strcmp(a->location, "end") == 0)
		list_add(
		    le->lines, content_like(le, str_ends(le->edit->old, "\n") ? len : len - 1));
	else
		return err_set(
		    le->edit->err, "location is '%s', but must be start or end", a->location);
	return 0;
}

static int
ensure_between(struct line_editor *le, size_t after, size_t before)
{
	for (size_t i = 0; i < le->lines->len; i++)
		if (str_is(edit_strip_left(line_at(le, i), " \t"), le->args->content))
			return 0;
	if (before == after + 1)
		list_insert(le->lines, before, content_like(le, after));
	else if (before == after + 2)
		container_replace(le->lines, after + 1, content_like(le, after));
	else
		return err_set(le->edit->err,
		    "before must match the first or second line below after, but they match lines "
		    "%zu and %zu of %s",
		    before + 1, after + 1, le->edit->name);
	return 0;
}

static int
add_line(struct line_editor *le, bool ensure)
{
	const struct line_args *a = le->args;
	struct matches before;
	struct matches after;

	if (!ensure && a->location != NULL)
		return insert_at_location(le);
	if (a->before == NULL && a->after == NULL)
		return err_set(le->edit->err, "the mode %s needs %sbefore or after", a->mode,
		    ensure ? "" : "location, ");
	if (find_anchor(le, a->before, &before) < 0 || find_anchor(le, a->after, &after) < 0)
		return -1;
	if (before.count > 0 && after.count > 0 && ensure)
		return ensure_between(le, after.first, before.first);
	if (before.count > 0 && after.count > 0)
		list_insert(le->lines, before.first, content_like(le, before.first));
	else if (before.count > 0)
		insert_once(
		    le, before.first, ensure ? before.first - 1 : before.first, before.first - 1);
	else if (after.count > 0)
		insert_once(le, after.first + 1, after.first, after.first + 1);
	else
		return err_set(le->edit->err, "no line of %s matches '%s'", le->edit->name,
		    a->after != NULL ? a->after : a->before);
	return 0;
}

static int
change_line(struct line_editor *le, bool delete)
{
	const struct line_args *a = le->args;
	bool by_content =
	    (a->match == NULL || a->match[0] == '\0') && a->before == NULL && a->after == NULL;
	struct matches found;

	if (find_lines(le, by_content ? a->content : a->match, &found) < 0)
		return -1;
	if (found.count == 0)
		return 0;
	if (!delete) {
		container_replace(le->lines, found.first, content_like(le, found.first));
		return 0;
	}
	struct value *kept = list_new(le->edit->arena);

	for (size_t i = 0; i < le->lines->len; i++)
		if (!str_equal(line_at(le, i), line_at(le, found.first)))
			list_add(kept, le->lines->items[i]);
	le->lines = kept;
	return 0;
}

/* Every line gets an end, but for the last one of a file that had none there. */
static void
join_lines(const struct line_editor *le)
{
	struct edit *ed = le->edit;

	for (size_t i = 0; i < le->lines->len; i++) {
		struct str line = line_at(le, i);

		if (str_ends(line, "\n") || (i + 1 == le->lines->len && !str_ends(ed->old, "\n"))) {
			buf_add(&ed->new, line);
		} else {
			buf_add(&ed->new, str_trim_right(line));
			buf_add_text(&ed->new, edit_newline_of(ed->old));
		}
	}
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
	struct str rest = ed->old;
	struct str line;

	if (!str_among(mode, "ensure replace delete insert"))
		return err_set(ed->err,
		    "mode is '%s', but must be ensure, replace, delete or insert", a->mode);
	if (a->content == NULL && !delete)
		return err_set(ed->err, "the mode %s needs content", mode);
	while (edit_next_line(&rest, &line))
		list_add(le.lines, value_str(ed->arena, line));
	if ((str_among(mode, "replace delete") ? change_line(&le, delete) :
						 add_line(&le, strcmp(mode, "ensure") == 0)) < 0)
		return -1;
	join_lines(&le);
	ed->hide_diff = !a->show_changes;
	ed->backup = a->backup ? time_suffix(ed->arena) : NULL;
	return 0;
}

static int
line_state(struct state *st, const void *args)
{
	const struct line_args *a = args;
	struct edit ed;

	if ((a->create ? edit_open_or_start : edit_open)(st->task, a->name, &ed) < 0 ||
	    perms_resolve(st, a->user, a->group, a->file_mode, &ed.perms) < 0 ||
	    edit_line(&ed, a) < 0)
		return -1;
	return edit_finish_state(st, &ed);
}

static struct value *
line_function(struct task *t, const void *args)
{
	const struct line_args *a = args;
	struct edit ed;

	if (a->quiet && !fs_is_file(a->name))
		return value_bool(false);
	if (edit_open(t, a->name, &ed) < 0 || edit_line(&ed, a) < 0)
		return NULL;
	return edit_differs(&ed) ? edit_finish_function(&ed, t->agent->options.test) :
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
