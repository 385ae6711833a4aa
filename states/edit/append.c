/* file.append and file.prepend: text that a file must hold somewhere. */

#include "base/buf.h"
#include "base/err.h"
#include "base/line.h"
#include "base/str.h"
#include "data/args.h"
#include "data/container.h"
#include "data/show.h"
#include "data/value.h"
#include "states/edit/edit.h"
#include "states/edit/family.h"
#include "states/edit/passages.h"
#include "states/edit/texts.h"
#include "states/lib/text_file.h"
#include "thin/state.h"

struct append_args {
	const char *name;
	struct value *text;
	bool makedirs;
	struct texts_args texts;
	bool ignore_whitespace;
	bool header;
	bool show_changes;
	const char *encoding;
};

static const struct arg_spec common_spec[] = {
	ARG(struct append_args, name, ARG_PATH, "the file", .required = true,
	    .roles = ROLE_MANAGED_PATH),
	ARG(struct append_args, text, ARG_ANY, "a text, or a list of texts to look for one by one"),
	ARG(struct append_args, makedirs, ARG_BOOL, "make missing parent directories"),
	ARGS_FROM(struct append_args, texts, texts_spec),
	{ 0 },
};

static const struct arg_spec file_spec[] = {
	ARG(struct append_args, show_changes, ARG_BOOL, "give a diff", .fallback = "True"),
	EDIT_ENCODING_ROW(struct append_args),
	EDIT_ENCODING_ERRORS_ROW,
	{ 0 },
};

static const struct arg_spec append_spec[] = {
	ARGS_OF(common_spec),
	ARG(struct append_args, ignore_whitespace, ARG_BOOL,
	    "other spacing counts as the same text", .fallback = "True"),
	ARGS_OF(file_spec),
	{ 0 },
};

static const struct arg_spec prepend_spec[] = {
	ARGS_OF(common_spec),
	ARG(struct append_args, header, ARG_BOOL, "the text counts only at the very top"),
	ARGS_OF(file_spec),
	{ 0 },
};

/* Opens the file, and gives the lines of each text that it lacks. */
static int
find_missing(
    struct state *st, const struct append_args *a, bool exact, struct edit *ed, struct buf *missing)
{
	const struct value *texts = texts_read(st, &a->texts, a->name);

	if (texts == NULL || edit_open_or_start(st->task, a->name, a->encoding, ed) < 0)
		return -1;
	if (texts->len == 0 && !value_given(a->text))
		return err_set(st->err, "one of text, source and sources must be given");
	if (texts->len == 0)
		texts = list_of(st->arena, a->text);
	ed->makedirs = a->makedirs;
	ed->hide_diff = !a->show_changes;
	const bool *held = a->header ? NULL : passages_find(st->arena, ed->file.old, texts, exact);

	for (size_t i = 0; i < texts->len; i++) {
		if (held != NULL && held[i])
			continue;
		text_add_lines(missing, value_show(st->arena, texts->items[i]), ed->file.newline);
		text_end_line(missing, ed->file.newline);
	}
	return 0;
}

static int
file_append(struct state *st, const void *args)
{
	const struct append_args *a = args;
	struct buf missing = buf_new(st->arena);
	struct buf text = buf_new(st->arena);
	struct edit ed;

	if (find_missing(st, a, !a->ignore_whitespace, &ed, &missing) < 0)
		return -1;
	buf_add(&text, ed.file.old);
	if (missing.len > 0)
		text_end_line(&text, ed.file.newline);
	buf_add(&text, buf_str(&missing));
	text_file_set(&ed.file, buf_str(&text));
	return edit_finish_state(st, &ed);
}

static int
file_prepend(struct state *st, const void *args)
{
	const struct append_args *a = args;
	struct buf missing = buf_new(st->arena);
	struct buf text = buf_new(st->arena);
	struct edit ed;

	if (find_missing(st, a, false, &ed, &missing) < 0)
		return -1;
	if (!passages_is_start(ed.file.old, buf_str(&missing)))
		buf_add(&text, buf_str(&missing));
	buf_add(&text, ed.file.old);
	text_file_set(&ed.file, buf_str(&text));
	return edit_finish_state(st, &ed);
}

const struct state_def edit_append_states[] = {
	DEFINE("file.append", "A file that holds a text, which is otherwise added at its end.",
	    append_spec, struct append_args, file_append),
	DEFINE("file.prepend", "A file that holds a text, which is otherwise added at its top.",
	    prepend_spec, struct append_args, file_prepend),
	{ .run = NULL },
};
