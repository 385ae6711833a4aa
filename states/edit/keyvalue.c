/* file.keyvalue: lines of the form KEY=VALUE. */

#include <strings.h>

#include "base/arena.h"
#include "base/err.h"
#include "base/line.h"
#include "base/macros.h"
#include "base/str.h"
#include "data/args.h"
#include "data/container.h"
#include "data/formats/inline_comment.h"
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
	bool create_if_missing;
	bool prune;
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
	ARG(struct keyvalue_args, create_if_missing, ARG_BOOL,
	    "make a missing file, with these keys"),
	ARG(struct keyvalue_args, prune, ARG_BOOL, "remove all other lines, comments included"),
	EDIT_ENCODING_ROW(struct keyvalue_args),
	{ 0 },
};

/* How surely a line is the key's own. Only the lines of a key's highest rank are set. */
enum rank {
	RANK_NONE,
	RANK_GUESS, /* a tab in place of the separator, or a comment that reads like a sentence */
	RANK_NESTED, /* indented or below a Match or Host line, and so probably part of a block */
	RANK_PLAIN,
};

/* For which connections a line of sshd's or ssh's files holds. */
enum scope {
	SCOPE_ALL, /* as does every line of another file */
	SCOPE_MATCH,
	SCOPE_HOST,
};

struct setting {
	struct str key;
	struct str value;
	enum rank highest_rank;
	int64_t kept; /* lines so far */
	bool is_set_for_host; /* a Host block has a value of its own */
};

struct settings {
	struct setting *items;
	size_t len;
	struct value *by_key; /* lists of positions in `items`, by the key in lower case */
	struct value *lengths; /* the set of the lengths of the keys */
	const enum scope *scopes; /* for each line */
};

/* A line that sets one of the state's keys, taken apart. */
struct assignment {
	struct setting *setting;
	bool is_commented;
	enum rank rank;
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
	settings->by_key = dict_new(st->arena);
	settings->lengths = container_new(st->arena, VALUE_SET);
	for (size_t i = 0; i < pairs->len; i++) {
		settings->items[i].key = value_show(st->arena, pairs->keys[i]);
		settings->items[i].value = text_chomp(value_show(st->arena, pairs->items[i]));
		struct str key = str_trim(settings->items[i].key);

		list_add(dict_ensure(settings->by_key, str_ascii_lower(st->arena, key), VALUE_LIST),
		    value_int(st->arena, (int64_t)i));
		set_add(settings->lengths, value_int(st->arena, (int64_t)key.len));
	}
	return 0;
}

static bool
same(struct str a, struct str b, bool ignore_case)
{
	return ignore_case ? a.len == b.len && strncasecmp(a.ptr, b.ptr, a.len) == 0 :
			     str_equal(a, b);
}

static bool
separates_by_blanks(const struct keyvalue_args *a)
{
	return str_trim(str_of(a->separator)).len == 0;
}

static size_t
count_words(struct str text)
{
	size_t count = 0;

	for (struct str word; str_next_word(&text, &word);)
		count++;
	return count;
}

/* The scope that a line starts, or else `current`. */
static enum scope
scope_from(struct str line, enum scope current)
{
	struct str word;

	if (!str_next_word(&line, &word))
		return current;
	if (same(word, STR("Match"), true))
		return SCOPE_MATCH;
	/* Other programs' blocks, such as dhcpd's "host a {", end at a brace. */
	if (!same(word, STR("Host"), true) || str_find(line, STR("{")) != STR_NOT_FOUND)
		return current;
	return str_is(str_trim(line), "*") ? SCOPE_ALL : SCOPE_HOST;
}

static const enum scope *
find_scopes(const struct text_file *f, const struct keyvalue_args *a, struct settings settings)
{
	enum scope *scopes = arena_array(f->task->arena, text_file_count(f) + 1, sizeof(*scopes));
	bool has_blocks = separates_by_blanks(a);

	for (size_t i = 0; i < settings.len; i++)
		if (scope_from(settings.items[i].key, SCOPE_ALL) != SCOPE_ALL ||
		    text_indent(settings.items[i].key).len > 0)
			has_blocks = false;
	for (size_t i = 0; has_blocks && i < text_file_count(f); i++)
		scopes[i] = scope_from(text_file_line(f, i), i > 0 ? scopes[i - 1] : SCOPE_ALL);
	return scopes;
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

/* Takes the separator off `found->value`, and ranks the line by what stands around the key. */
static enum rank
rank_line(const struct keyvalue_args *a, struct str before_key, enum scope scope,
    struct assignment *found)
{
	bool in_block = scope != SCOPE_ALL;

	if (in_block && before_key.len > (size_t)found->is_commented) {
		if (scope == SCOPE_HOST && !found->is_commented &&
		    skip_separator(&found->value, a, found->setting))
			found->setting->is_set_for_host = true;
		return RANK_NONE;
	}
	if (!skip_separator(&found->value, a, found->setting)) {
		if (found->is_commented || !str_starts(found->value, "\t") ||
		    str_find(found->value, str_trim(str_of(a->separator))) != STR_NOT_FOUND)
			return RANK_NONE;
		found->value = text_strip_left(found->value, TEXT_BLANKS);
		return RANK_GUESS;
	}
	/* As in "# UMASK is the default umask". To add the key is better than to overwrite that. */
	if (found->is_commented && separates_by_blanks(a) &&
	    str_trim_right(before_key).len < before_key.len &&
	    count_words(found->value) > MAX_OF(count_words(found->setting->value), 1))
		return a->append_if_not_found || a->prepend_if_not_found ? RANK_NONE : RANK_GUESS;
	return in_block || (!found->is_commented && before_key.len > 0) ? RANK_NESTED : RANK_PLAIN;
}

static bool
continues_a_value(const struct text_file *f, size_t number)
{
	struct str above = number > 0 ? str_trim(text_file_line(f, number - 1)) : STR("");

	return str_ends(above, " \\") && !str_only(str_slice(above, 0, 1), "#;");
}

/* The first setting from number `from` on whose key `lower` starts with; else `settings.len`. */
static size_t
next_candidate(struct settings settings, char *lower, size_t len, size_t from)
{
	size_t first = settings.len;

	for (size_t i = 0; i < settings.lengths->len; i++) {
		size_t end = MIN_OF((size_t)settings.lengths->items[i]->integer, len);
		char after = lower[end];

		lower[end] = '\0';
		const struct value *numbers = dict_get(settings.by_key, lower);

		lower[end] = after;
		for (size_t k = 0; numbers != NULL && k < numbers->len; k++)
			if ((size_t)numbers->items[k]->integer >= from)
				first = MIN_OF(first, (size_t)numbers->items[k]->integer);
	}
	return first;
}

static bool
parse_line(const struct keyvalue_args *a, struct settings settings, const struct text_file *f,
    size_t number, struct assignment *found)
{
	struct str line = text_file_line(f, number);
	struct str bare = text_strip_left(line, TEXT_BLANKS);
	struct str uncommented = text_strip_left(line, a->uncomment != NULL ? a->uncomment : "");

	if (continues_a_value(f, number))
		return false;
	found->is_commented = uncommented.len < bare.len;
	if (found->is_commented)
		bare = uncommented;
	struct str before_key = str_slice(line, 0, line.len - bare.len);

	if (found->is_commented)
		line = bare;
	char *lower = str_ascii_lower(f->task->arena, bare);

	for (size_t i = 0; (i = next_candidate(settings, lower, bare.len, i)) < settings.len; i++) {
		struct str key = str_trim(settings.items[i].key);

		found->setting = &settings.items[i];
		found->value = str_from(bare, key.len);
		if (!same(str_slice(bare, 0, key.len), key, a->key_ignore_case))
			continue;
		found->rank = rank_line(a, before_key, settings.scopes[number], found);
		if (found->rank != RANK_NONE) {
			found->start = str_slice(line, 0, line.len - found->value.len);
			return true;
		}
	}
	return false;
}

/* To change only the first line of a value would leave the rest as a line of its own. */
static int
require_single_line(struct edit *ed, const struct assignment *as)
{
	if (as->is_commented || !str_ends(as->value, " \\") || str_ends(as->setting->value, "\\"))
		return 0;
	return err_set(ed->file.task->err,
	    "the value of %.*s in %s goes on after a backslash; change it with file.replace",
	    STR_ARG(as->setting->key), ed->file.name);
}

static int
set_value(
    struct edit *ed, const struct keyvalue_args *a, size_t number, const struct assignment *as)
{
	struct str wanted = as->setting->value;

	as->setting->kept++;
	if (!same(str_trim(as->value), str_trim(wanted), a->value_ignore_case))
		wanted = inline_comment_carry(ed->arena, as->value, wanted);
	if (!as->is_commented && same(str_trim(as->value), str_trim(wanted), a->value_ignore_case))
		return 0;
	if (require_single_line(ed, as) < 0)
		return -1;
	/* "key =" has lost the blank after its separator, if it ever had one. */
	bool pads = as->value.len == 0 && str_ends(str_of(a->separator), " ") &&
	    str_trim_right(as->start).len == as->start.len;

	if (str_ends(as->start, " ") || str_ends(as->start, "\t"))
		wanted = text_strip_left(wanted, TEXT_BLANKS);
	return text_file_replace(&ed->file, number,
	    str_of(str_printf(
		ed->arena, "%.*s%s%.*s", STR_ARG(as->start), pads ? " " : "", STR_ARG(wanted))));
}

/* Besides the keys, only a backslash matters, and a block with the comment above it. */
static void
focus_on_keys(struct text_file *f, const struct keyvalue_args *a, struct settings settings)
{
	struct arena *ar = f->task->arena;

	if (!a->prune && dict_get(settings.by_key, "") == NULL)
		text_file_focus(f,
		    str_of(str_printf(ar, "%s \\ %s",
			value_join(ar, dict_keys(ar, settings.by_key), " ").ptr,
			separates_by_blanks(a) ? "match host #" : "")));
}

/* Sets the first `count` lines of each key, and removes its further ones if they are plain. */
static int
edit_lines(struct edit *ed, const struct keyvalue_args *a, struct settings settings)
{
	struct text_file *f = &ed->file;
	bool *goes = arena_array(ed->arena, text_file_count(f) + 1, sizeof(*goes));
	struct assignment as;

	settings.scopes = find_scopes(f, a, settings);
	for (size_t i = 0; i < text_file_count(f); i++)
		if (parse_line(a, settings, f, i, &as) && as.rank > as.setting->highest_rank)
			as.setting->highest_rank = as.rank;
	for (size_t i = 0; i < text_file_count(f); i++) {
		goes[i] = a->prune;
		if (!parse_line(a, settings, f, i, &as) || as.rank < as.setting->highest_rank)
			continue;
		if (as.setting->kept < a->count || (a->count < 0 && !as.is_commented)) {
			goes[i] = false;
			if (set_value(ed, a, i, &as) < 0)
				return -1;
		} else if (!as.is_commented && as.rank == RANK_PLAIN) {
			if (require_single_line(ed, &as) < 0)
				return -1;
			goes[i] = true;
		}
	}
	for (size_t i = text_file_count(f); i-- > 0;)
		if (goes[i])
			text_file_remove(f, i);
	return 0;
}

/* The end of the file if that holds for all, or else above the first block and its comment. */
static size_t
line_to_append(const struct text_file *f, const enum scope *scopes)
{
	size_t at = 0;

	if (text_file_count(f) == 0 || scopes[text_file_count(f) - 1] == SCOPE_ALL)
		return text_file_count(f);
	while (scopes[at] == SCOPE_ALL)
		at++;
	while (at > 0 && str_starts(text_file_line(f, at - 1), "#"))
		at--;
	return at;
}

/* A blank line keeps a stray backslash from joining the new line to the one above it. */
static int
insert_line(struct text_file *f, size_t at, struct str line)
{
	if (at > 0 && str_ends(text_file_line(f, at - 1), "\\") &&
	    text_file_insert(f, at++, STR("")) < 0)
		return -1;
	return text_file_insert(f, at, line);
}

static int
add_missing(struct edit *ed, const struct keyvalue_args *a, struct settings settings)
{
	struct text_file *f = &ed->file;

	if (a->count == 0 || (!a->append_if_not_found && !a->prepend_if_not_found))
		return 0;
	size_t lines_below = text_file_count(f) - line_to_append(f, find_scopes(f, a, settings));

	for (const struct setting *s = settings.items; s < settings.items + settings.len; s++) {
		if (s->kept > 0)
			continue;
		/* ssh takes the first value, so one above a Host block would override the block's.
		 */
		if (a->append_if_not_found && s->is_set_for_host && lines_below > 0) {
			if (insert_line(f, text_file_count(f), STR("Host *")) < 0)
				return -1;
			lines_below = 0;
		}
		if (insert_line(f, a->append_if_not_found ? text_file_count(f) - lines_below : 0,
			str_of(str_printf(ed->arena, "%.*s%s%.*s", STR_ARG(s->key), a->separator,
			    STR_ARG(s->value)))) < 0)
			return -1;
	}
	return 0;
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
	struct keyvalue_args given = *(const struct keyvalue_args *)args;
	const struct keyvalue_args *a = &given;
	struct settings settings = { 0 };
	struct edit ed;

	if (gather_settings(st, a, &settings) < 0)
		return -1;
	if ((a->ignore_if_missing || a->create_if_missing ? edit_open_or_start : edit_open)(
		st->task, a->name, a->encoding, &ed) < 0)
		return -1;
	if (!ed.file.exists && !a->create_if_missing)
		return state_ok(st, "File %s is missing, which is ignored", a->name);
	given.append_if_not_found |= !ed.file.exists;
	focus_on_keys(&ed.file, a, settings);
	if (edit_lines(&ed, a, settings) < 0 || add_missing(&ed, a, settings) < 0)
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
