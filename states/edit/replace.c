/* file.replace: substitution by regular expression. */

#include <string.h>

#include "base/buf.h"
#include "base/err.h"
#include "base/line.h"
#include "base/macros.h"
#include "base/regex.h"
#include "base/str.h"
#include "data/args.h"
#include "data/show.h"
#include "data/value.h"
#include "states/edit/edit.h"
#include "states/edit/family.h"
#include "states/lib/text_file.h"
#include "thin/agent.h"
#include "thin/function.h"
#include "thin/state.h"

struct replace_args {
	const char *name;
	const char *pattern;
	struct value *repl;
	int64_t count;
	struct value *flags;
	bool append_if_not_found;
	bool prepend_if_not_found;
	const char *not_found_content;
	struct value *backup;
	bool dry_run;
	bool search_only;
	bool show_changes;
	bool ignore_if_missing;
	bool backslash_literal;
	const char *encoding;
};

static const struct arg_spec substitution_spec[] = {
	ARG(struct replace_args, pattern, ARG_TEXT, "a regular expression", .required = true),
	ARG(struct replace_args, repl, ARG_ANY, "what replaces a match", .required = true),
	ARG(struct replace_args, count, ARG_INT, "how many matches to replace; 0 for all"),
	ARG(struct replace_args, flags, ARG_LIST, "flags of Python's re, by name or number",
	    .fallback = "MULTILINE"),
	ARG_WITHOUT_EFFECT("bufsize", "the whole file is always searched"),
	ARG(struct replace_args, append_if_not_found, ARG_BOOL, "without a match, add a last line"),
	ARG(struct replace_args, prepend_if_not_found, ARG_BOOL, "or a first line"),
	ARG(struct replace_args, not_found_content, ARG_TEXT, "that line, if it is not repl"),
	ARG(struct replace_args, backup, ARG_ANY, "the suffix of a copy, or False",
	    .fallback = ".bak"),
	{ 0 },
};

static const struct arg_spec reporting_spec[] = {
	ARG(struct replace_args, show_changes, ARG_BOOL, "give a diff", .fallback = "True"),
	ARG(struct replace_args, ignore_if_missing, ARG_BOOL, "a missing file is no error"),
	{ 0 },
};

static const struct arg_spec state_spec[] = {
	ARG(struct replace_args, name, ARG_PATH, "the file", .required = true,
	    .roles = ROLE_MANAGED_PATH),
	ARGS_OF(substitution_spec),
	ARGS_OF(reporting_spec),
	ARG(struct replace_args, backslash_literal, ARG_BOOL, "repl has no escapes or groups"),
	EDIT_ENCODING_ROW(struct replace_args),
	{ 0 },
};

static const struct arg_spec function_spec[] = {
	ARG_NAMED("path", struct replace_args, name, ARG_PATH, "the file", .required = true),
	ARGS_OF(substitution_spec),
	ARG(struct replace_args, dry_run, ARG_BOOL, "change nothing"),
	ARG(struct replace_args, search_only, ARG_BOOL, "only say whether the pattern matches"),
	ARGS_OF(reporting_spec),
	ARG_WITHOUT_EFFECT("preserve_inode", "the file is always replaced in one step"),
	ARG(struct replace_args, backslash_literal, ARG_BOOL, "repl has no escapes or groups"),
	EDIT_ENCODING_ROW(struct replace_args),
	{ 0 },
};

static const struct {
	const char *names;
	int64_t number;
	unsigned flag;
} python_flags[] = {
	{ "i ignorecase", 2, REGEX_IGNORECASE },
	{ "m multiline", 8, REGEX_MULTILINE },
	{ "s dotall", 16, REGEX_DOTALL },
	{ "x verbose", 64, REGEX_VERBOSE },
	{ "a ascii l locale", 256, REGEX_BYTES },
};

static int
parse_flags(struct edit *ed, const struct value *given, unsigned *flags)
{
	*flags = REGEX_BYTES;
	for (size_t i = 0; i < given->len; i++) {
		const char *name =
		    str_ascii_lower(ed->arena, value_show(ed->arena, given->items[i]));
		int64_t number = 0;
		bool known = value_as_int(given->items[i], &number);

		for (size_t j = 0; j < COUNT_OF(python_flags); j++) {
			if ((number & python_flags[j].number) ||
			    str_among(name, python_flags[j].names)) {
				*flags |= python_flags[j].flag;
				known = true;
			}
		}
		if (!known)
			return err_set(ed->err, "'%s' is not a flag of regular expressions", name);
	}
	return 0;
}

static bool
mentions_carriage_return(struct arena *ar, const char *text)
{
	const char *lower = str_ascii_lower(ar, str_of(text));

	return strchr(text, '\r') != NULL || strstr(lower, "\\r") != NULL ||
	    strstr(lower, "\\x0d") != NULL || strstr(lower, "\\015") != NULL;
}

/*
 * Whether the file is searched as if its lines ended in "\n", so that "$" matches and ".*" does not
 * take the "\r". That holds if any of them ends in "\r\n", and the state does not deal with it.
 */
static bool
hides_carriage_returns(const struct edit *ed, const struct replace_args *a)
{
	return str_find(ed->file.old, STR("\r\n")) != STR_NOT_FOUND &&
	    !mentions_carriage_return(ed->arena, a->pattern) &&
	    !mentions_carriage_return(ed->arena, value_show_text(ed->arena, a->repl));
}

static struct str
with_line_ends(struct arena *ar, struct str text, const char *newline)
{
	struct buf out = buf_new(ar);

	text_add_lines(&out, text, newline);
	return buf_str(&out);
}

/* Takes `count` bytes off `*rest`, where "\r\n" counts as one. */
static struct str
take_searched(struct str *rest, size_t count)
{
	struct str all = *rest;

	for (; count > 0; count--)
		if (!str_skip(rest, "\r\n"))
			*rest = str_from(*rest, 1);
	return str_slice(all, 0, all.len - rest->len);
}

/* regex_replace() in `searched`, the file without its "\r". What stays keeps its own line ends. */
static int64_t
replace_between_line_ends(struct edit *ed, struct regex *re, struct str searched,
    struct str expansion, int64_t limit, struct buf *out)
{
	struct buf new = buf_new(ed->arena);
	struct str rest = ed->file.old;
	const char *copied = searched.ptr;
	int found = regex_search(re, searched, 0, ed->err);
	int64_t count = 0;
	struct str match;

	while (found > 0 && regex_group(re, 0, &match)) {
		buf_add(out, take_searched(&rest, (size_t)(match.ptr - copied)));
		struct str old = take_searched(&rest, match.len);

		copied = match.ptr + match.len;
		buf_truncate(&new, 0);
		if (regex_expand(re, expansion, &new, ed->err) < 0)
			return -1;
		if (str_equal(buf_str(&new), match))
			buf_add(out, old);
		else
			text_add_lines(out, buf_str(&new), ed->file.newline);
		found = ++count == limit ? 0 : regex_search_again(re, ed->err);
	}
	buf_add(out, rest);
	return found < 0 ? -1 : count;
}

/* For a pattern without a match: adds the line to `text`, unless `searched` has it already. */
static int
add_missing(struct edit *ed, const struct replace_args *a, unsigned flags, struct str searched,
    struct buf *text)
{
	const char *newline = ed->file.newline;
	struct str line = a->not_found_content != NULL ? str_of(a->not_found_content) :
							 value_show(ed->arena, a->repl);
	const char *pattern =
	    str_printf(ed->arena, "^%.*s\\r?$", STR_ARG(regex_escape(ed->arena, line)));
	int present =
	    regex_test(ed->arena, str_of(pattern), flags | REGEX_MULTILINE, searched, ed->err);

	if (present != 0)
		return MIN_OF(present, 0);
	if (a->prepend_if_not_found)
		*text = buf_new(ed->arena);
	text_end_line(text, newline);
	buf_add(
	    text, hides_carriage_returns(ed, a) ? with_line_ends(ed->arena, line, newline) : line);
	buf_add_text(text, newline);
	if (a->prepend_if_not_found)
		buf_add(text, ed->file.old);
	return 0;
}

/* Returns whether the pattern matches, or -1. */
static int
substitute(struct edit *ed, const struct replace_args *a)
{
	struct str repl = value_show(ed->arena, a->repl);
	struct str expansion =
	    a->backslash_literal ? str_of(str_replace(ed->arena, repl, "\\", "\\\\")) : repl;
	int additions = a->append_if_not_found + a->prepend_if_not_found;
	bool converts = hides_carriage_returns(ed, a);
	struct str old = converts ? with_line_ends(ed->arena, ed->file.old, "\n") : ed->file.old;
	struct buf new = buf_new(ed->arena);
	unsigned flags;

	if (additions + a->search_only > 1)
		return err_set(ed->err,
		    "only one of append_if_not_found, prepend_if_not_found and search_only can be "
		    "set");
	if (parse_flags(ed, a->flags, &flags) < 0)
		return -1;
	struct regex *re = regex_compile(ed->arena, str_of(a->pattern), flags, ed->err);

	if (re == NULL)
		return -1;
	int64_t count = converts ?
	    replace_between_line_ends(ed, re, old, expansion, a->count, &new) :
	    regex_replace(re, old, expansion, a->count, &new, ed->err);

	if (count < 0 || (count == 0 && additions > 0 && add_missing(ed, a, flags, old, &new) < 0))
		return -1;
	text_file_set(&ed->file, buf_str(&new));
	ed->hide_diff = !a->show_changes;
	ed->backup_is_ours = true;
	ed->links_backup = true;
	edit_set_backup(ed, a->backup);
	return count > 0;
}

static int
open_file(struct task *t, const struct replace_args *a, struct edit *ed)
{
	return (a->ignore_if_missing ? edit_open_or_start : edit_open)(t, a->name, a->encoding, ed);
}

static int
replace_state(struct state *st, const void *args)
{
	const struct replace_args *a = args;
	struct edit ed;

	if (open_file(st->task, a, &ed) < 0)
		return -1;
	if (!ed.file.exists)
		return state_ok(st, "File %s is missing, which is ignored", a->name);
	return substitute(&ed, a) < 0 ? -1 : edit_finish_state(st, &ed);
}

static struct value *
replace_function(struct task *t, const void *args)
{
	const struct replace_args *a = args;
	struct edit ed;

	if (open_file(t, a, &ed) < 0)
		return NULL;
	if (!ed.file.exists)
		return value_bool(false);
	int found = substitute(&ed, a);

	if (found < 0)
		return NULL;
	return a->search_only ? value_bool(found > 0) : edit_finish_function(&ed, a->dry_run);
}

const struct state_def edit_replace_states[] = {
	DEFINE("file.replace", "A file in which a pattern's matches are replaced.", state_spec,
	    struct replace_args, replace_state),
	{ .run = NULL },
};

const struct function_def edit_replace_functions[] = {
	DEFINE("file.replace", "Replace a pattern's matches in a file, and give the diff.",
	    function_spec, struct replace_args, replace_function),
	{ .run = NULL },
};
