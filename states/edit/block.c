/* file.blockreplace: the text between two marker lines. */

#include "base/buf.h"
#include "base/err.h"
#include "base/macros.h"
#include "base/regex.h"
#include "base/str.h"
#include "data/args.h"
#include "data/show.h"
#include "data/value.h"
#include "states/edit/accumulated.h"
#include "states/edit/edit.h"
#include "states/edit/family.h"
#include "states/edit/texts.h"
#include "thin/agent.h"
#include "thin/function.h"
#include "thin/state.h"

struct block_args {
	const char *name;
	const char *marker_start;
	const char *marker_end;
	struct texts_args texts;
	const char *content;
	bool append_if_not_found;
	bool prepend_if_not_found;
	struct value *backup;
	bool dry_run;
	bool show_changes;
	struct value *append_newline;
	const char *insert_before_match;
	const char *insert_after_match;
};

static const struct arg_spec markers_spec[] = {
	ARG(struct block_args, marker_start, ARG_TEXT, "part of the line above the block",
	    .fallback = "'#-- start managed zone --'"),
	ARG(struct block_args, marker_end, ARG_TEXT, "part of the line below it",
	    .fallback = "'#-- end managed zone --'"),
	{ 0 },
};

static const struct arg_spec content_spec[] = {
	ARG(struct block_args, content, ARG_TEXT, "the block's text", .fallback = "''"),
	ARG(struct block_args, append_if_not_found, ARG_BOOL, "add a missing block at the end"),
	ARG(struct block_args, prepend_if_not_found, ARG_BOOL, "or at the top"),
	ARG(struct block_args, backup, ARG_ANY, "the suffix of a copy, or False",
	    .fallback = ".bak"),
	{ 0 },
};

static const struct arg_spec insertion_spec[] = {
	ARG(struct block_args, insert_before_match, ARG_TEXT,
	    "add a missing block above the first line that this pattern matches"),
	ARG(struct block_args, insert_after_match, ARG_TEXT, "or below it"),
	{ 0 },
};

static const struct arg_spec state_spec[] = {
	ARG(struct block_args, name, ARG_PATH, "the file", .required = true),
	ARGS_OF(markers_spec),
	ARGS_FROM(struct block_args, texts, texts_spec),
	ARGS_OF(content_spec),
	ARG(struct block_args, show_changes, ARG_BOOL, "give a diff", .fallback = "True"),
	ARG(struct block_args, append_newline, ARG_ANY,
	    "add a newline to the text; None: if it lacks one"),
	ARGS_OF(insertion_spec),
	{ 0 },
};

static const struct arg_spec function_spec[] = {
	ARG_NAMED("path", struct block_args, name, ARG_PATH, "the file", .required = true),
	ARGS_OF(markers_spec),
	ARGS_OF(content_spec),
	ARG(struct block_args, dry_run, ARG_BOOL, "change nothing"),
	ARG(struct block_args, show_changes, ARG_BOOL, "give a diff", .fallback = "True"),
	ARG(struct block_args, append_newline, ARG_ANY,
	    "add a newline to the text; None: if it lacks one", .fallback = "False"),
	ARGS_OF(insertion_spec),
	{ 0 },
};

/* What stands between the markers, with the file's kind of line end. */
static const char *
block_body(const struct edit *ed, const struct block_args *a, struct str content)
{
	bool add_newline = value_given(a->append_newline) ? value_truthy(a->append_newline) :
							    !str_ends(content, "\n");
	const char *body = str_printf(ed->arena, "%s%s",
	    str_replace(ed->arena, content, "\r\n", "\n"), add_newline ? "\n" : "");

	return str_replace(ed->arena, str_of(body), "\n", edit_newline_of(ed->old));
}

/* Returns whether the file has a block, or -1. */
static int
refill_blocks(struct edit *ed, const struct block_args *a, const char *body)
{
	const char *newline = edit_newline_of(ed->old);
	struct str rest = ed->old;
	struct str line;
	bool inside = false;
	bool found = false;

	while (edit_next_line(&rest, &line)) {
		bool starts = str_find(line, str_of(a->marker_start)) != STR_NOT_FOUND;
		size_t end = str_find(line, str_of(a->marker_end));

		if (starts || !inside) {
			buf_add(&ed->new, line);
			inside = starts;
		} else if (end != STR_NOT_FOUND) {
			buf_add_text(&ed->new, body);
			buf_add(&ed->new, edit_chomp(str_from(line, end)));
			buf_add_text(&ed->new, newline);
			inside = false;
			found = true;
		}
	}
	if (inside)
		return err_set(ed->err, "in %s, no '%s' follows '%s'", ed->name, a->marker_end,
		    a->marker_start);
	return found;
}

static bool
is_set(const char *pattern)
{
	return pattern != NULL && pattern[0] != '\0';
}

/* The byte offset at which a missing block belongs. */
static int
find_place(const struct edit *ed, const struct block_args *a, size_t *offset)
{
	bool above = is_set(a->insert_before_match);
	const char *pattern = above ? a->insert_before_match : a->insert_after_match;
	struct str rest = ed->old;
	struct str line = STR("");
	int found = 0;

	*offset = a->append_if_not_found ? ed->old.len : 0;
	if (a->append_if_not_found || a->prepend_if_not_found)
		return 0;
	if (!is_set(pattern))
		return err_set(ed->err,
		    "%s has no block that starts with '%s'; set append_if_not_found to add one",
		    ed->name, a->marker_start);
	struct regex *re = regex_compile(ed->arena, str_of(pattern), 0, ed->err);

	if (re == NULL)
		return -1;
	while (found == 0 && edit_next_line(&rest, &line))
		found = regex_search(re, line, 0, ed->err);
	if (found == 0)
		return err_set(ed->err, "%s has no block yet, and no line that matches '%s'",
		    ed->name, pattern);
	*offset = ed->old.len - rest.len - (above ? line.len : 0);
	return MIN_OF(found, 0);
}

static int
edit_block(struct edit *ed, const struct block_args *a, struct str content)
{
	const char *newline = edit_newline_of(ed->old);
	const char *body = block_body(ed, a, content);
	size_t offset;

	if (a->append_if_not_found + a->prepend_if_not_found + is_set(a->insert_before_match) +
		is_set(a->insert_after_match) >
	    1)
		return err_set(ed->err,
		    "only one of append_if_not_found, prepend_if_not_found, insert_before_match "
		    "and insert_after_match can be set");
	ed->hide_diff = !a->show_changes;
	edit_set_backup(ed, a->backup);
	int found = edit_refuse_binary(ed) < 0 ? -1 : refill_blocks(ed, a, body);

	if (found != 0)
		return MIN_OF(found, 0);
	if (find_place(ed, a, &offset) < 0)
		return -1;
	buf_truncate(&ed->new, offset);
	edit_close_line(&ed->new, newline);
	buf_printf(&ed->new, "%s%s%s%.*s%s", a->marker_start, newline, body,
	    STR_ARG(edit_chomp(str_of(a->marker_end))), newline);
	buf_add(&ed->new, str_from(ed->old, offset));
	return 0;
}

static int
block_state(struct state *st, const void *args)
{
	const struct block_args *a = args;
	const struct value *lines = accumulated_lines(st, a->name);
	const struct value *texts = texts_read(st, &a->texts);
	struct buf content = buf_new(st->arena);
	struct edit ed;

	if (texts == NULL || edit_open(st->task, a->name, &ed) < 0)
		return -1;
	buf_add_text(&content, a->content);
	for (size_t i = 0; i < lines->len; i++) {
		buf_separate(&content, "\n");
		value_add_str(&content, lines->items[i]);
	}
	buf_add(&content, value_join(st->arena, texts, ""));
	return edit_block(&ed, a, buf_str(&content)) < 0 ? -1 : edit_finish_state(st, &ed);
}

static struct value *
block_function(struct task *t, const void *args)
{
	const struct block_args *a = args;
	struct edit ed;

	if (edit_open(t, a->name, &ed) < 0 || edit_block(&ed, a, str_of(a->content)) < 0)
		return NULL;
	return edit_finish_function(&ed, a->dry_run);
}

const struct state_def edit_block_states[] = {
	DEFINE("file.blockreplace", "A file with this text between two markers.", state_spec,
	    struct block_args, block_state),
	{ .run = NULL },
};

const struct function_def edit_block_functions[] = {
	DEFINE("file.blockreplace", "Replace the text between two markers, and give the diff.",
	    function_spec, struct block_args, block_function),
	{ .run = NULL },
};
