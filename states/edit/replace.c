/* file.replace: substitution by regular expression, on the file's bytes. */

#include <unistd.h>

#include "base/buf.h"
#include "base/err.h"
#include "base/fs.h"
#include "base/macros.h"
#include "base/regex.h"
#include "base/str.h"
#include "data/args.h"
#include "data/show.h"
#include "data/value.h"
#include "states/edit/edit.h"
#include "states/edit/family.h"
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
	ARG(struct replace_args, name, ARG_PATH, "the file", .required = true),
	ARGS_OF(substitution_spec),
	ARGS_OF(reporting_spec),
	ARG(struct replace_args, backslash_literal, ARG_BOOL, "repl has no escapes or groups"),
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

/* For a pattern without a match: adds the line, unless it is there already. */
static int
add_missing(struct edit *ed, const struct replace_args *a, struct str repl, unsigned flags)
{
	struct str line = a->not_found_content != NULL ? str_of(a->not_found_content) : repl;
	const char *pattern =
	    str_printf(ed->arena, "^%.*s($|(?=\\r\\n))", STR_ARG(regex_escape(ed->arena, line)));
	int present = regex_test(ed->arena, str_of(pattern), flags, ed->old, ed->err);

	if (present != 0)
		return MIN_OF(present, 0);
	if (a->prepend_if_not_found)
		buf_truncate(&ed->new, 0);
	edit_close_line(&ed->new, "\n");
	buf_add(&ed->new, line);
	buf_add_char(&ed->new, '\n');
	if (a->prepend_if_not_found)
		buf_add(&ed->new, ed->old);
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
	unsigned flags;

	if (additions + a->search_only > 1)
		return err_set(ed->err,
		    "only one of append_if_not_found, prepend_if_not_found and search_only can be "
		    "set");
	if (edit_refuse_binary(ed) < 0 || parse_flags(ed, a->flags, &flags) < 0)
		return -1;
	struct regex *re = regex_compile(ed->arena, str_of(a->pattern), flags, ed->err);
	int64_t count =
	    re == NULL ? -1 : regex_replace(re, ed->old, expansion, a->count, &ed->new, ed->err);

	ed->hide_diff = !a->show_changes;
	ed->backup_is_ours = true;
	edit_set_backup(ed, a->backup);
	if (count == 0 && additions > 0)
		return add_missing(ed, a, repl, flags);
	return count < 0 ? -1 : count > 0;
}

/* A file that was named by a link has its backup found by a link too. */
static int
link_backup(const struct edit *ed)
{
	if (ed->backup == NULL || !edit_differs(ed))
		return 0;
	const char *target = fs_read_link(ed->arena, ed->name, ed->err);
	const char *link = str_printf(ed->arena, "%s%s", ed->name, ed->backup);

	if (target == NULL)
		return 0;
	unlink(link);
	if (symlink(str_printf(ed->arena, "%s%s", target, ed->backup), link) < 0)
		return err_sys(ed->err, "cannot create the link %s", link);
	return 0;
}

static int
replace_state(struct state *st, const void *args)
{
	const struct replace_args *a = args;
	struct edit ed;

	if (a->ignore_if_missing && !fs_exists(a->name))
		return state_ok(st, "File %s is missing, which is ignored", a->name);
	if (edit_open(st->task, a->name, &ed) < 0 || substitute(&ed, a) < 0 ||
	    edit_finish_state(st, &ed) < 0)
		return -1;
	return st->test ? 0 : link_backup(&ed);
}

static struct value *
replace_function(struct task *t, const void *args)
{
	const struct replace_args *a = args;
	struct edit ed;

	if (a->ignore_if_missing && !fs_exists(a->name))
		return value_bool(false);
	int found = edit_open(t, a->name, &ed) < 0 ? -1 : substitute(&ed, a);

	if (found < 0 || a->search_only)
		return found < 0 ? NULL : value_bool(found > 0);
	struct value *result = edit_finish_function(&ed, a->dry_run);

	return result != NULL && !a->dry_run && link_backup(&ed) < 0 ? NULL : result;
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
