/* file.blockreplace: the text between two marker lines. */

#include "base/ascii.h"
#include "base/buf.h"
#include "base/err.h"
#include "base/line.h"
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
#include "states/lib/text_file.h"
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
	const char *encoding;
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
	ARG(struct block_args, name, ARG_PATH, "the file", .required = true,
	    .roles = ROLE_MANAGED_PATH),
	ARGS_OF(markers_spec),
	ARGS_FROM(struct block_args, texts, texts_spec),
	ARGS_OF(content_spec),
	ARG(struct block_args, show_changes, ARG_BOOL, "give a diff", .fallback = "True"),
	ARG(struct block_args, append_newline, ARG_ANY,
	    "add a newline to the text; None: if it lacks one"),
	ARGS_OF(insertion_spec),
	EDIT_ENCODING_ROW(struct block_args),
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
	EDIT_ENCODING_ROW(struct block_args),
	{ 0 },
};

struct block {
	struct edit *edit;
	struct str start; /* the markers */
	struct str end;
	bool start_is_whole_line;
	struct str searched; /* the old file, from the first line that may hold `start` */
	struct buf body; /* what belongs between the markers, with the file's line ends */
	struct buf text; /* the new file */
};

/*
 * Where a line holds the marker, or STR_NOT_FOUND. Part of a longer name does not count. An end
 * marker can directly follow the block's text, so only a start marker must also begin a name.
 */
static size_t
find_marker(struct str line, struct str marker, bool is_start)
{
	for (size_t at = 0;; at++) {
		size_t ahead = str_find(str_from(line, at), marker);

		if (ahead == STR_NOT_FOUND)
			return ahead;
		at += ahead;
		if (!edit_splits_name(line, at + marker.len) &&
		    !(is_start && edit_splits_name(line, at)))
			return at;
	}
}

static bool
is_only(struct str line, struct str marker)
{
	return str_equal(str_trim(line), str_trim(marker));
}

static bool
starts_block(const struct block *b, struct str line)
{
	return find_marker(line, b->start, true) != STR_NOT_FOUND &&
	    (!b->start_is_whole_line || is_only(line, b->start));
}

static bool
is_one_line(struct str marker)
{
	return str_trim(marker).len > 0 && str_find(marker, STR("\n")) == STR_NOT_FOUND;
}

static bool
is_set(const char *pattern)
{
	return pattern != NULL && pattern[0] != '\0';
}

/* How many ways the state has to place a missing block. */
static int
count_placements(const struct block_args *a)
{
	return a->append_if_not_found + a->prepend_if_not_found + is_set(a->insert_before_match) +
	    is_set(a->insert_after_match);
}

/* What follows the marker in a line, if that starts with a letter or digit; or nothing. */
static struct str
name_after(struct str line, struct str marker, bool is_start)
{
	size_t at = find_marker(line, marker, is_start);
	struct str name = at != STR_NOT_FOUND ? str_trim(str_from(line, at + marker.len)) : STR("");

	return str_only(str_slice(name, 0, 1), ASCII_ALNUM) ? name : STR("");
}

/* Whether both markers of a block go on alike, as in "# BEGIN web admin" and "# END web admin". */
static bool
has_block_with_longer_name(const struct block *b)
{
	struct str name = STR("");
	struct str line;

	for (struct str rest = b->searched; text_next_line(&rest, &line);) {
		if (name.len > 0 && str_equal(name_after(line, b->end, false), name))
			return true;
		if (find_marker(line, b->start, true) != STR_NOT_FOUND)
			name = name_after(line, b->start, true);
	}
	return false;
}

static int
block_prepare(struct block *b, struct edit *ed, const struct block_args *a, struct str content)
{
	bool add_newline = value_given(a->append_newline) ? value_truthy(a->append_newline) :
							    !str_ends(content, "\n");
	struct str line;

	*b = (struct block){ .edit = ed,
		.start = text_chomp(str_of(a->marker_start)),
		.end = text_chomp(str_of(a->marker_end)),
		.body = buf_new(ed->arena),
		.text = buf_new(ed->arena) };
	if (!is_one_line(b->start) || !is_one_line(b->end))
		return err_set(ed->err, "each marker must be one line that is not empty");
	struct str above = str_slice(ed->file.old, 0, str_find(ed->file.old, str_trim(b->start)));

	while (above.len > 0 && !str_ends(above, "\n"))
		above.len--;
	buf_add(&b->text, above);
	b->searched = str_from(ed->file.old, above.len);
	/* "# BEGIN web admin" starts another block if the file has "# BEGIN web", or is to get it.
	 */
	b->start_is_whole_line = count_placements(a) > 0 && has_block_with_longer_name(b);
	for (struct str rest = b->searched; text_next_line(&rest, &line);)
		b->start_is_whole_line |= is_only(line, b->start);
	for (struct str rest = content; text_next_line(&rest, &line);)
		if (is_only(line, b->start) || find_marker(line, b->end, false) != STR_NOT_FOUND)
			return err_set(ed->err, "the content holds one of the block's own markers");
	text_add_lines(&b->body, content, ed->file.newline);
	buf_add_text(&b->body, add_newline ? ed->file.newline : "");
	return 0;
}

/*
 * What stands before the end marker in its line is the end of the old content, unless it is an
 * indentation or a comment sign such as "<!-- ", or what stands before the start marker too.
 */
static bool
keeps_prefix(const struct block *b, struct str prefix, struct str start_prefix)
{
	if (b->body.len > 0 && !str_ends(buf_str(&b->body), "\n"))
		return false;
	return str_only(prefix, TEXT_BLANKS "#;/*<!-%\"'") || str_equal(prefix, start_prefix);
}

/* Returns whether the file has a block, or -1. */
static int
refill_blocks(struct block *b)
{
	const struct text_file *f = &b->edit->file;
	struct str start_prefix = STR("");
	struct str line;
	bool inside = false;
	bool found = false;

	for (struct str rest = b->searched; text_next_line(&rest, &line);) {
		size_t end = inside ? find_marker(line, b->end, false) : STR_NOT_FOUND;

		if (!inside) {
			buf_add(&b->text, line);
			inside = starts_block(b, line);
			start_prefix = str_slice(line, 0, str_find(line, b->start));
		} else if (end != STR_NOT_FOUND) {
			bool keeps = keeps_prefix(b, str_slice(line, 0, end), start_prefix);

			buf_add(&b->text, buf_str(&b->body));
			buf_add(&b->text, str_from(line, keeps ? 0 : end));
			inside = false;
			found = true;
		} else if (starts_block(b, line)) {
			break;
		}
	}
	if (inside)
		return err_set(b->edit->err, "in %s, no '%.*s' follows '%.*s'", f->name,
		    STR_ARG(b->end), STR_ARG(b->start));
	return found;
}

/* The byte offset at which a missing block belongs. */
static int
find_offset(const struct edit *ed, const struct block_args *a, size_t *offset)
{
	bool above = is_set(a->insert_before_match);
	const char *pattern = above ? a->insert_before_match : a->insert_after_match;
	struct str rest = ed->file.old;
	struct str line = STR("");
	int found = 0;

	*offset = a->append_if_not_found ? ed->file.old.len : 0;
	if (a->append_if_not_found || a->prepend_if_not_found)
		return 0;
	if (!is_set(pattern))
		return err_unmet(ed->err,
		    "%s has no block that starts with '%s'; set append_if_not_found to add one",
		    ed->file.name, a->marker_start);
	struct regex *re = regex_compile(ed->arena, str_of(pattern), 0, ed->err);

	if (re == NULL)
		return -1;
	while (found == 0 && text_next_line(&rest, &line))
		found = edit_search_line(ed, re, line);
	if (found == 0)
		return err_unmet(ed->err, "%s has no block yet, and no line that matches '%s'",
		    ed->file.name, pattern);
	*offset = ed->file.old.len - rest.len - (above ? line.len : 0);
	return MIN_OF(found, 0);
}

static int
add_block(struct block *b, const struct block_args *a)
{
	const struct text_file *f = &b->edit->file;
	size_t offset;

	if (find_offset(b->edit, a, &offset) < 0)
		return -1;
	buf_truncate(&b->text, offset);
	text_end_line(&b->text, f->newline);
	buf_printf(&b->text, "%.*s%s%s%.*s%s", STR_ARG(b->start), f->newline, buf_text(&b->body),
	    STR_ARG(b->end), f->newline);
	buf_add(&b->text, str_from(f->old, offset));
	return 0;
}

static int
edit_block(struct edit *ed, const struct block_args *a, struct str content)
{
	struct block b;

	if (count_placements(a) > 1)
		return err_set(ed->err,
		    "only one of append_if_not_found, prepend_if_not_found, insert_before_match "
		    "and insert_after_match can be set");
	ed->hide_diff = !a->show_changes;
	edit_set_backup(ed, a->backup);
	int found = block_prepare(&b, ed, a, content) < 0 ? -1 : refill_blocks(&b);

	if (found < 0 || (found == 0 && add_block(&b, a) < 0))
		return -1;
	text_file_set(&ed->file, buf_str(&b.text));
	return 0;
}

static int
block_state(struct state *st, const void *args)
{
	const struct block_args *a = args;
	const struct value *lines = accumulated_lines(st, a->name);
	const struct value *texts = texts_read(st, &a->texts, a->name);
	struct buf content = buf_new(st->arena);
	struct edit ed;

	if (texts == NULL)
		return -1;
	if (edit_open(st->task, a->name, a->encoding, &ed) < 0)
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

	if (edit_open(t, a->name, a->encoding, &ed) < 0 ||
	    edit_block(&ed, a, str_of(a->content)) < 0)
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
