/* file.keyvalue: lines of the form KEY=VALUE. */

#include <strings.h>

#include "base/arena.h"
#include "base/buf.h"
#include "base/err.h"
#include "base/fs.h"
#include "base/str.h"
#include "data/args.h"
#include "data/container.h"
#include "data/show.h"
#include "data/value.h"
#include "states/edit/edit.h"
#include "states/edit/family.h"
#include "thin/state.h"

struct keyvalue_args {
	const char *name;
	const char *key;
	struct value *value;
	struct value *key_values;
	const char *separator;
	bool append_if_not_found;
	bool prepend_if_not_found;
	bool show_changes;
	bool ignore_if_missing;
	int64_t count;
	const char *uncomment;
	bool key_ignore_case;
	bool value_ignore_case;
};

static const struct arg_spec keyvalue_spec[] = {
	ARG(struct keyvalue_args, name, ARG_PATH, "the file", .required = true),
	ARG(struct keyvalue_args, key, ARG_TEXT, "a key"),
	ARG(struct keyvalue_args, value, ARG_ANY, "its value"),
	ARG(struct keyvalue_args, key_values, ARG_DICT, "several keys and values instead"),
	ARG(struct keyvalue_args, separator, ARG_TEXT, "between key and value", .fallback = "'='"),
	ARG(struct keyvalue_args, append_if_not_found, ARG_BOOL, "add missing keys at the end"),
	ARG(struct keyvalue_args, prepend_if_not_found, ARG_BOOL, "or at the top"),
	ARG_WITHOUT_EFFECT("search_only", "Salt does not act on it either"),
	ARG(struct keyvalue_args, show_changes, ARG_BOOL, "report the changes", .fallback = "True"),
	ARG(struct keyvalue_args, ignore_if_missing, ARG_BOOL, "a missing file is no error"),
	ARG(struct keyvalue_args, count, ARG_INT, "lines to keep for a key; -1 for all",
	    .fallback = "1"),
	ARG(struct keyvalue_args, uncomment, ARG_TEXT, "characters to remove in front of a key"),
	ARG(struct keyvalue_args, key_ignore_case, ARG_BOOL, "compare keys without regard to case"),
	ARG(struct keyvalue_args, value_ignore_case, ARG_BOOL, "the same for values"),
	{ 0 },
};

struct setting {
	struct str key;
	struct str value;
	int64_t kept; /* lines so far */
};

struct settings {
	struct setting *items;
	size_t len;
};

static int
gather_settings(struct state *st, const struct keyvalue_args *a, struct settings *settings)
{
	struct value *pairs = a->key_values;

	if (a->key != NULL && value_given(a->value)) {
		if (pairs != NULL)
			return err_set(st->err, "key_values cannot be combined with key and value");
		pairs = dict_new(st->arena);
		dict_set(pairs, a->key, a->value);
	}
	if (pairs == NULL || pairs->len == 0)
		return err_set(st->err, "either key and value, or key_values, must be given");
	if (a->separator[0] == '\0')
		return err_set(st->err, "the separator is empty");
	settings->len = pairs->len;
	settings->items = arena_array(st->arena, pairs->len, sizeof(*settings->items));
	for (size_t i = 0; i < pairs->len; i++) {
		settings->items[i].key = value_show(st->arena, pairs->keys[i]);
		settings->items[i].value = value_show(st->arena, pairs->items[i]);
	}
	return 0;
}

static bool
same(struct str a, struct str b, bool ignore_case)
{
	return ignore_case ? a.len == b.len && strncasecmp(a.ptr, b.ptr, a.len) == 0 :
			     str_equal(a, b);
}

static void
add_setting(struct buf *out, const struct keyvalue_args *a, struct str key, struct str value,
    const char *newline)
{
	buf_printf(out, "%.*s%s%.*s%s", STR_ARG(key), a->separator, STR_ARG(value), newline);
}

/* Copies a line, rewrites it, or drops it as one too many. */
static void
edit_setting(
    struct edit *ed, const struct keyvalue_args *a, struct settings settings, struct str line)
{
	struct str bare = edit_strip_left(line, a->uncomment != NULL ? a->uncomment : " \t");
	bool commented = bare.len < line.len;
	bool has_room = false;
	struct setting *setting = NULL;
	struct str key;
	struct str value;

	if (str_cut(bare, a->separator, &key, &value))
		for (size_t i = 0; i < settings.len && setting == NULL; i++)
			if (same(key, settings.items[i].key, a->key_ignore_case))
				setting = &settings.items[i];
	if (setting != NULL)
		has_room = setting->kept < a->count || (a->count < 0 && !commented);
	if (!has_room) {
		if (setting == NULL || commented)
			buf_add(&ed->new, line);
		return;
	}
	setting->kept++;
	if (!commented && same(str_trim(value), str_trim(setting->value), a->value_ignore_case))
		buf_add(&ed->new, line);
	else
		add_setting(&ed->new, a, key, setting->value, edit_newline_of(line));
}

static void
add_missing(struct edit *ed, const struct keyvalue_args *a, const struct setting *setting)
{
	const char *newline = edit_newline_of(ed->old);
	struct str present = buf_str(&ed->new);

	if (setting->kept >= (a->count < 0 ? 1 : a->count))
		return;
	if (a->append_if_not_found) {
		edit_close_line(&ed->new, newline);
		add_setting(&ed->new, a, setting->key, setting->value, newline);
	} else if (a->prepend_if_not_found) {
		ed->new = buf_new(ed->arena);
		add_setting(&ed->new, a, setting->key, setting->value, newline);
		buf_add(&ed->new, present);
	}
}

static int
file_keyvalue(struct state *st, const void *args)
{
	const struct keyvalue_args *a = args;
	struct settings settings;
	struct edit ed;
	struct str line;

	if (gather_settings(st, a, &settings) < 0)
		return -1;
	if (a->ignore_if_missing && !fs_exists(a->name))
		return state_ok(st, "File %s is missing, which is ignored", a->name);
	if (edit_open(st->task, a->name, &ed) < 0)
		return -1;
	for (struct str rest = ed.old; edit_next_line(&rest, &line);)
		edit_setting(&ed, a, settings, line);
	for (size_t i = 0; i < settings.len; i++)
		add_missing(&ed, a, &settings.items[i]);
	int rc = edit_finish_state(st, &ed);

	if (!a->show_changes)
		dict_take(st->changes, "diff");
	return rc;
}

const struct state_def edit_keyvalue_states[] = {
	DEFINE("file.keyvalue", "A file in which keys have these values.", keyvalue_spec,
	    struct keyvalue_args, file_keyvalue),
	{ .run = NULL },
};
