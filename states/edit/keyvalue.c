/* file.keyvalue: lines of the form KEY=VALUE. */

#include <strings.h>

#include "base/arena.h"
#include "base/err.h"
#include "base/line.h"
#include "base/str.h"
#include "data/args.h"
#include "data/container.h"
#include "data/show.h"
#include "data/value.h"
#include "states/edit/edit.h"
#include "states/edit/family.h"
#include "states/lib/text_file.h"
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
	const char *encoding;
};

static const struct arg_spec keyvalue_spec[] = {
	ARG(struct keyvalue_args, name, ARG_PATH, "the file", .required = true,
	    .roles = ROLE_MANAGED_PATH),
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
	EDIT_ENCODING_ROW(struct keyvalue_args),
	{ 0 },
};

struct setting {
	struct str key;
	struct str value;
	bool has_unindented_line;
	int64_t kept; /* lines so far */
};

struct settings {
	struct setting *items;
	size_t len;
};

/* A line that sets one of the state's keys, taken apart. */
struct assignment {
	struct setting *setting;
	bool is_commented;
	bool is_indented;
	struct str start; /* up to the value, without the characters that `uncomment` names */
	struct str value;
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
		settings->items[i].value = text_chomp(value_show(st->arena, pairs->items[i]));
	}
	return 0;
}

static bool
same(struct str a, struct str b, bool ignore_case)
{
	return ignore_case ? a.len == b.len && strncasecmp(a.ptr, b.ptr, a.len) == 0 :
			     str_equal(a, b);
}

/*
 * Takes the separator off `*rest`, with any blanks around it. If the separator is itself blank,
 * "=" will do too, as it does for sshd and ssh.
 */
static bool
skip_separator(struct str *rest, const struct keyvalue_args *a, const struct setting *setting)
{
	struct str sign = str_trim(str_of(a->separator));
	struct str after = text_strip_left(*rest, TEXT_BLANKS);

	if (!str_equal(str_slice(after, 0, sign.len), sign))
		return false;
	after = str_from(after, sign.len);
	if (sign.len == 0 && !str_starts(str_trim(setting->value), "="))
		str_skip(&after, "=");
	if (after.len == rest->len)
		return false;
	*rest = text_strip_left(after, TEXT_BLANKS);
	return true;
}

static bool
parse_line(const struct keyvalue_args *a, struct settings settings, struct str line,
    struct assignment *found)
{
	struct str bare = text_strip_left(line, TEXT_BLANKS);
	struct str uncommented = text_strip_left(line, a->uncomment != NULL ? a->uncomment : "");

	found->is_commented = uncommented.len < bare.len;
	if (found->is_commented)
		line = bare = uncommented;
	found->is_indented = bare.len < line.len;
	for (size_t i = 0; i < settings.len; i++) {
		struct str key = str_trim(settings.items[i].key);

		found->setting = &settings.items[i];
		found->value = str_from(bare, key.len);
		if (same(str_slice(bare, 0, key.len), key, a->key_ignore_case) &&
		    skip_separator(&found->value, a, found->setting)) {
			found->start = str_slice(line, 0, line.len - found->value.len);
			return true;
		}
	}
	return false;
}

static int
set_value(
    struct edit *ed, const struct keyvalue_args *a, size_t number, const struct assignment *as)
{
	struct str wanted = as->setting->value;

	as->setting->kept++;
	if (!as->is_commented && same(str_trim(as->value), str_trim(wanted), a->value_ignore_case))
		return 0;
	/* "key =" has lost the blank after its separator, if it ever had one. */
	bool pads = as->value.len == 0 && str_ends(str_of(a->separator), " ") &&
	    str_trim_right(as->start).len == as->start.len;

	if (str_ends(as->start, " ") || str_ends(as->start, "\t"))
		wanted = text_strip_left(wanted, TEXT_BLANKS);
	return text_file_replace(&ed->file, number,
	    str_of(str_printf(
		ed->arena, "%.*s%s%.*s", STR_ARG(as->start), pads ? " " : "", STR_ARG(wanted))));
}

/*
 * Sets the first `count` lines of each key, and removes its further ones. An indented line mostly
 * belongs to a block, such as sshd's Match. So it is never removed, and is set only if the key has
 * no other line.
 */
static int
edit_lines(struct edit *ed, const struct keyvalue_args *a, struct settings settings)
{
	struct text_file *f = &ed->file;
	struct assignment as;

	for (size_t i = 0; i < text_file_count(f); i++)
		if (parse_line(a, settings, text_file_line(f, i), &as) && !as.is_indented)
			as.setting->has_unindented_line = true;
	for (size_t i = 0; i < text_file_count(f); i++) {
		if (!parse_line(a, settings, text_file_line(f, i), &as) ||
		    (as.is_indented && as.setting->has_unindented_line))
			continue;
		if (as.setting->kept < a->count || (a->count < 0 && !as.is_commented)) {
			if (set_value(ed, a, i, &as) < 0)
				return -1;
		} else if (!as.is_commented && !as.is_indented) {
			text_file_remove(f, i--);
		}
	}
	return 0;
}

static int
add_missing(struct edit *ed, const struct keyvalue_args *a, const struct setting *setting)
{
	if (setting->kept > 0 || a->count == 0 ||
	    (!a->append_if_not_found && !a->prepend_if_not_found))
		return 0;
	return text_file_insert(&ed->file, a->append_if_not_found ? text_file_count(&ed->file) : 0,
	    str_of(str_printf(ed->arena, "%.*s%s%.*s", STR_ARG(setting->key), a->separator,
		STR_ARG(setting->value))));
}

/* Without append_if_not_found or prepend_if_not_found, the state sets only keys that are there. */
static void
mention_missing(struct state *st, const struct keyvalue_args *a, struct settings settings)
{
	if (a->count == 0 || a->append_if_not_found || a->prepend_if_not_found)
		return;
	for (size_t i = 0; i < settings.len; i++)
		if (settings.items[i].kept == 0)
			state_ok(st, "It has no key '%.*s', which append_if_not_found would add",
			    STR_ARG(settings.items[i].key));
}

static int
file_keyvalue(struct state *st, const void *args)
{
	const struct keyvalue_args *a = args;
	struct settings settings;
	struct edit ed;

	if (gather_settings(st, a, &settings) < 0 ||
	    (a->ignore_if_missing ? edit_open_or_start : edit_open)(
		st->task, a->name, a->encoding, &ed) < 0)
		return -1;
	if (!ed.file.exists)
		return state_ok(st, "File %s is missing, which is ignored", a->name);
	if (edit_lines(&ed, a, settings) < 0)
		return -1;
	for (size_t i = 0; i < settings.len; i++)
		if (add_missing(&ed, a, &settings.items[i]) < 0)
			return -1;
	int rc = edit_finish_state(st, &ed);

	if (rc == 0)
		mention_missing(st, a, settings);
	if (!a->show_changes)
		dict_take(st->changes, "diff");
	return rc;
}

const struct state_def edit_keyvalue_states[] = {
	DEFINE("file.keyvalue", "A file in which keys have these values.", keyvalue_spec,
	    struct keyvalue_args, file_keyvalue),
	{ .run = NULL },
};
