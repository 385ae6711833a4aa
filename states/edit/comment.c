/* file.comment and file.uncomment. */

#include <string.h>

#include "base/buf.h"
#include "base/err.h"
#include "base/line.h"
#include "base/regex.h"
#include "base/str.h"
#include "base/utf8.h"
#include "data/args.h"
#include "data/value.h"
#include "states/edit/edit.h"
#include "states/edit/family.h"
#include "states/lib/diff.h"
#include "states/lib/text_file.h"
#include "thin/agent.h"
#include "thin/function.h"
#include "thin/state.h"

struct comment_args {
	const char *name;
	const char *regex;
	const char *mark;
	bool cmnt;
	struct value *backup;
	bool ignore_missing;
	const char *encoding;
};

static const struct arg_spec lines_spec[] = {
	ARG(struct comment_args, regex, ARG_TEXT,
	    "matches the lines from their start, without the comment mark", .required = true),
	ARG_NAMED(
	    "char", struct comment_args, mark, ARG_TEXT, "the comment mark", .fallback = "'#'"),
	{ 0 },
};

static const struct arg_spec backup_spec[] = {
	ARG(struct comment_args, backup, ARG_ANY, "the suffix of a copy, or False",
	    .fallback = ".bak"),
	{ 0 },
};

static const struct arg_spec state_spec[] = {
	ARG(struct comment_args, name, ARG_PATH, "the file", .required = true,
	    .roles = ROLE_MANAGED_PATH),
	ARGS_OF(lines_spec),
	ARGS_OF(backup_spec),
	{ 0 },
};

static const struct arg_spec uncomment_spec[] = {
	ARGS_OF(state_spec),
	EDIT_ENCODING_ROW(struct comment_args),
	{ 0 },
};

static const struct arg_spec comment_spec[] = {
	ARGS_OF(state_spec),
	ARG(struct comment_args, ignore_missing, ARG_BOOL, "it is no error if no line matches"),
	EDIT_ENCODING_ROW(struct comment_args),
	EDIT_ENCODING_ERRORS_ROW,
	{ 0 },
};

static const struct arg_spec function_spec[] = {
	ARG_NAMED("path", struct comment_args, name, ARG_PATH, "the file", .required = true),
	ARGS_OF(lines_spec),
	ARGS_OF(backup_spec),
	EDIT_ENCODING_ROW(struct comment_args),
	{ 0 },
};

static const struct arg_spec comment_line_spec[] = {
	ARG_NAMED("path", struct comment_args, name, ARG_PATH, "the file", .required = true),
	ARGS_OF(lines_spec),
	ARG(struct comment_args, cmnt, ARG_BOOL, "add the mark, or else remove it",
	    .fallback = "True"),
	ARGS_OF(backup_spec),
	EDIT_ENCODING_ROW(struct comment_args),
	{ 0 },
};

/* The state's pattern taken apart, so that it can follow a comment mark. */
struct commenter {
	struct edit edit;
	const char *mark; /* as a pattern */
	const char *body; /* a group, without anchors */
	const char *end; /* "$" or "" */
	struct buf lines_before; /* only the lines that change */
	struct buf lines_after;
};

static int
commenter_open(struct task *t, const struct comment_args *a, struct commenter *c)
{
	struct str body = str_of(a->regex);
	struct str flags = str_slice(body, 0, 4);

	if (edit_open(t, a->name, a->encoding, &c->edit) < 0)
		return -1;
	if (str_trim(str_of(a->mark)).len == 0 || strpbrk(a->mark, "\r\n") != NULL)
		return err_set(t->err, "char must be a comment mark, without a newline");
	if (!str_starts(flags, "(?") || !str_ends(flags, ")"))
		flags.len = 0;
	body = text_strip_left(str_from(body, flags.len), "^");
	c->end = str_ends(body, "$") && !str_ends(body, "\\$") ? "$" : "";
	body.len -= strlen(c->end);
	c->body = str_printf(t->arena, "(?:%.*s%.*s)", STR_ARG(flags), STR_ARG(body));
	c->mark = str_dup(t->arena, regex_escape(t->arena, str_of(a->mark)));
	c->lines_before = buf_new(t->arena);
	c->lines_after = buf_new(t->arena);
	edit_set_backup(&c->edit, a->backup);
	return 0;
}

/* Whether the old text has the state's pattern after `prefix`, or -1. */
static int
file_has(const struct commenter *c, const char *prefix, const char *end)
{
	const struct edit *ed = &c->edit;

	return regex_test(ed->arena, str_of(str_printf(ed->arena, "%s%s%s", prefix, c->body, end)),
	    REGEX_MULTILINE, utf8_repair(ed->arena, ed->file.old), ed->err);
}

/* A mark that ends in a space, such as "# ", takes all the spaces after it along. */
static struct str
without_mark(struct str line, const char *mark)
{
	while (str_skip(&line, mark))
		line = text_strip_left(line, str_ends(str_of(mark), " ") ? " " : "");
	return line;
}

static int
toggle_lines(struct commenter *c, const struct comment_args *a, bool comment)
{
	struct edit *ed = &c->edit;
	/* A pattern such as ".*foo" matches comments too, which need no second mark. */
	const char *prefix = str_printf(ed->arena, comment ? "(?!\\s*%s)" : "%s\\s*", c->mark);
	const char *pattern = str_printf(ed->arena, "%s%s%s", prefix, c->body, c->end);
	struct regex *re = regex_compile(ed->arena, str_of(pattern), REGEX_ANCHORED, ed->err);
	struct buf text = buf_new(ed->arena);
	struct str line;

	if (re == NULL)
		return -1;
	for (struct str rest = ed->file.old; text_next_line(&rest, &line);) {
		int matched = edit_search_line(ed, re, utf8_repair(ed->arena, line));
		size_t start = text.len;

		if (matched < 0)
			return -1;
		buf_add_text(&text, matched > 0 && comment ? a->mark : "");
		buf_add(&text, matched > 0 && !comment ? without_mark(line, a->mark) : line);
		if (matched > 0) {
			buf_add(&c->lines_before, line);
			buf_add(&c->lines_after, str_from(buf_str(&text), start));
		}
	}
	text_file_set(&ed->file, buf_str(&text));
	return 0;
}

static int
finish_state(struct state *st, struct commenter *c)
{
	if (st->test)
		state_plan_text(st, c->edit.file.name, "updated");
	return edit_finish_state(st, &c->edit);
}

static int
comment_state(struct state *st, const void *args)
{
	const struct comment_args *a = args;
	struct commenter c;

	if (commenter_open(st->task, a, &c) < 0)
		return -1;
	if (toggle_lines(&c, a, true) < 0)
		return -1;
	if (c.lines_before.len > 0)
		return finish_state(st, &c);
	int commented = file_has(&c, c.mark, "");

	if (commented > 0)
		return state_ok(st, "The lines are commented already");
	if (commented == 0 && a->ignore_missing)
		return state_ok(st, "No line matches, which is ignored");
	return commented < 0 ?
	    -1 :
	    err_unmet(st->err, "no line of %s starts with '%s'", a->name, a->regex);
}

static int
uncomment_state(struct state *st, const void *args)
{
	const struct comment_args *a = args;
	struct commenter c;

	if (commenter_open(st->task, a, &c) < 0)
		return -1;
	if (toggle_lines(&c, a, false) < 0)
		return -1;
	if (text_file_differs(&c.edit.file))
		return finish_state(st, &c);
	int active = file_has(&c, "^[ \\t]*", c.end[0] != '\0' ? "\\r?$" : "");

	if (active > 0)
		return state_ok(st, "The lines are uncommented already");
	return active < 0 ? -1 :
			    err_unmet(st->err, "no line of %s starts with '%s', commented or not",
				a->name, a->regex);
}

static struct value *
toggle_function(struct task *t, const struct comment_args *a, bool comment)
{
	struct commenter c;

	if (commenter_open(t, a, &c) < 0 || toggle_lines(&c, a, comment) < 0)
		return NULL;
	if (!text_file_differs(&c.edit.file))
		return value_bool(false);
	if (edit_write(&c.edit) < 0)
		return NULL;
	return value_text(
	    t->arena, diff_unified(t->arena, buf_str(&c.lines_before), buf_str(&c.lines_after)));
}

static struct value *
comment_function(struct task *t, const void *args)
{
	return toggle_function(t, args, true);
}

static struct value *
uncomment_function(struct task *t, const void *args)
{
	return toggle_function(t, args, false);
}

static struct value *
comment_line_function(struct task *t, const void *args)
{
	const struct comment_args *a = args;

	return toggle_function(t, a, a->cmnt);
}

const struct state_def edit_comment_states[] = {
	DEFINE("file.comment", "A file in which matching lines are commented out.", comment_spec,
	    struct comment_args, comment_state),
	DEFINE("file.uncomment", "A file in which matching lines are not commented out.",
	    uncomment_spec, struct comment_args, uncomment_state),
	{ .run = NULL },
};

const struct function_def edit_comment_functions[] = {
	DEFINE("file.comment", "Comment matching lines out.", function_spec, struct comment_args,
	    comment_function),
	DEFINE("file.uncomment", "Take the comment mark off matching lines.", function_spec,
	    struct comment_args, uncomment_function),
	DEFINE("file.comment_line", "Add or remove the comment mark of matching lines.",
	    comment_line_spec, struct comment_args, comment_line_function),
	{ .run = NULL },
};
