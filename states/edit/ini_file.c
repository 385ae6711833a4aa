#include "base/err.h"
#include "base/str.h"
#include "data/args.h"
#include "data/container.h"
#include "data/formats/ini.h"
#include "data/show.h"
#include "data/value.h"
#include "states/edit/edit.h"
#include "states/edit/ini_file.h"
#include "states/lib/perms.h"
#include "states/lib/text_file.h"
#include "thin/agent.h"

const struct arg_spec ini_separator_spec[] = {
	ARG(struct ini_syntax, separator, ARG_TEXT, "between key and value", .fallback = "'='"),
	{ 0 },
};

const struct arg_spec ini_encoding_spec[] = {
	EDIT_ENCODING_ROW(struct ini_syntax),
	{ 0 },
};

const struct arg_spec ini_writing_spec[] = {
	ARGS_OF(ini_encoding_spec),
	ARG(struct ini_syntax, no_spaces, ARG_BOOL, "write new options as key=value"),
	{ 0 },
};

int
ini_file_read(struct task *t, const char *path, struct ini_syntax syntax, struct ini_file *f)
{
	struct ini_dialect dialect = {
		.separators = list_of(t->arena, value_text(t->arena, syntax.separator)),
		.no_spaces = syntax.no_spaces,
	};

	if (syntax.separator[0] == '\0')
		return err_set(t->err, "the separator is empty");
	if (text_file_read(t, path, syntax.encoding, &f->file) < 0)
		return -1;
	f->ini = ini_parse(t->arena, f->file.old, dialect, t->err);
	return 0;
}

bool
ini_file_differs(struct ini_file *f)
{
	text_file_set(&f->file, ini_text(f->ini));
	return text_file_differs(&f->file);
}

int
ini_file_write(struct ini_file *f)
{
	return ini_file_differs(f) ? text_file_write(&f->file, PERMS_ANY) : 0;
}

struct value *
ini_change(struct arena *ar, struct value *before, struct value *after)
{
	struct value *change = dict_new(ar);

	dict_set(change, "before", before);
	dict_set(change, "after", after);
	return change;
}

static int
set_option(struct ini_file *f, const char *section, const char *key, const struct value *wanted,
    struct value *changes)
{
	struct task *t = f->file.task;
	struct value *before;

	if (wanted->kind == VALUE_DICT)
		return err_set(t->err, "%s in the section %s is a dict, but sections do not nest",
		    key, section);
	int changed = ini_set(f->ini, section, key, wanted, &before);

	if (changed > 0)
		dict_set(changes, key,
		    ini_change(
			t->arena, before, value_str(t->arena, value_show(t->arena, wanted))));
	return MIN_OF(changed, 0);
}

static int
set_section(
    struct ini_file *f, const char *name, const struct value *options, struct value *changes)
{
	struct arena *ar = f->file.task->arena;
	bool is_new = !ini_has_section(f->ini, name);
	struct value *own = dict_new(ar);

	if (is_new && ini_add_section(f->ini, name) < 0)
		return -1;
	for (size_t i = 0; i < options->len; i++)
		if (set_option(
			f, name, value_show_text(ar, options->keys[i]), options->items[i], own) < 0)
			return -1;
	if (is_new)
		own = ini_change(ar, value_none(), ini_options(f->ini, name));
	if (own->len > 0)
		dict_set(changes, name, own);
	return 0;
}

struct value *
ini_file_update(struct ini_file *f, const struct value *wanted)
{
	struct task *t = f->file.task;
	struct value *changes = dict_new(t->arena);

	for (size_t i = 0; wanted != NULL && i < wanted->len; i++) {
		const char *name = value_show_text(t->arena, wanted->keys[i]);
		const struct value *item = wanted->items[i];

		if ((item->kind == VALUE_DICT ? set_section(f, name, item, changes) :
						set_option(f, NULL, name, item, changes)) < 0)
			return err_null_wrap(t->err, "%s", f->file.name);
	}
	return changes;
}
