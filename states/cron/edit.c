#include <inttypes.h>
#include <string.h>
#include <strings.h>

#include "base/ascii.h"
#include "base/buf.h"
#include "base/err.h"
#include "base/random.h"
#include "base/str.h"
#include "data/show.h"
#include "data/value.h"
#include "states/cron/crontab.h"
#include "states/cron/edit.h"
#include "states/lib/fields.h"
#include "states/lib/text_file.h"
#include "thin/agent.h"

/* What old versions of Salt wrote for an entry without an identifier. */
#define NO_IDENTIFIER "NO ID SET"

#define FIELD_CHARACTERS ASCII_DIGITS ASCII_LOWER "*,-/~"

struct range {
	int64_t first;
	int64_t last;
};

/* What "random" picks from. Every month has the 28th. */
static const struct range field_ranges[CRON_FIELDS] = {
	{ 0, 59 },
	{ 0, 23 },
	{ 1, 28 },
	{ 1, 12 },
	{ 0, 6 },
};

static bool
is_identified(const struct cron_entry *entry)
{
	return entry->identifier != NULL && strcmp(entry->identifier, NO_IDENTIFIER) != 0;
}

static bool
is_entry(const struct cron_entry *entry, const struct cron_entry *wanted)
{
	if (!is_identified(entry))
		return strcmp(entry->command, wanted->command) == 0;
	return wanted->identifier != NULL && strcmp(entry->identifier, wanted->identifier) == 0;
}

/* A copy that is spelled as it would be read back. */
static struct cron_entry
trimmed(struct arena *ar, struct cron_entry entry)
{
	struct str identifier = str_trim(str_of(entry.identifier != NULL ? entry.identifier : ""));

	entry.command = str_dup(ar, str_trim(str_of(entry.command)));
	entry.identifier = identifier.len > 0 ? str_dup(ar, identifier) : NULL;
	return entry;
}

static bool
parse_range(struct str text, struct range *range)
{
	struct str first;
	struct str last;

	return str_only(text, ASCII_DIGITS ":") && str_cut(text, ":", &first, &last) &&
	    str_to_int(first, 10, &range->first) && str_to_int(last, 10, &range->last) &&
	    range->first <= range->last;
}

/* The text of a field, with a number picked for "random" or "FIRST:LAST". `old` may be NULL. */
static const char *
choose_field(struct task *t, size_t index, const char *given, const char *old)
{
	struct str text = str_of(str_ascii_lower(t->arena, str_trim(str_of(given))));
	struct range range = field_ranges[index];
	int64_t number;

	if (str_is(text, "random")) {
		if (old != NULL && strcmp(old, "*") != 0)
			return old;
	} else if (parse_range(text, &range)) {
		if (old != NULL && str_to_int(str_of(old), 10, &number) && number >= range.first &&
		    number <= range.last)
			return old;
	} else if (str_only(text, FIELD_CHARACTERS)) {
		return text.ptr;
	} else {
		return err_null(t->err, "%s is not valid as %s",
		    value_repr(t->arena, value_str(t->arena, text)), cron_field_names[index]);
	}
	return str_printf(t->arena, "%" PRIu64,
	    (uint64_t)range.first + random_below((uint64_t)(range.last - range.first) + 1));
}

static int
check_entry(struct task *t, const struct cron_entry *entry)
{
	if (*entry->command == '\0')
		return err_set(t->err, "the command is empty");
	if (entry->special != NULL && *entry->special != '@')
		return err_set(t->err, "special must start with '@', as '@reboot' does");
	if (entry->comment != NULL && strstr(entry->comment, CRON_IDENTIFIER_TAG) != NULL)
		return err_set(t->err, "the comment must not hold " CRON_IDENTIFIER_TAG);
	if (fields_require_word(t, "special", entry->special, "") < 0 ||
	    fields_require_line(t, "the command", entry->command) < 0)
		return -1;
	return fields_require_line(t, "the identifier", entry->identifier);
}

static struct str
format_entry(struct arena *ar, const struct cron_entry *entry)
{
	struct buf line = buf_new(ar);

	if (entry->commented)
		buf_add_text(&line, CRON_DISABLED_TAG);
	if (entry->special != NULL)
		buf_printf(&line, "%s ", entry->special);
	for (size_t i = 0; entry->special == NULL && i < CRON_FIELDS; i++)
		buf_printf(&line, "%s ", str_ascii_lower(ar, str_of(entry->fields[i])));
	buf_add_text(&line, entry->command);
	return buf_str(&line);
}

/* Inserts the entry's comment and identifier before line `at`. */
static int
insert_heading(struct text_file *f, size_t at, const struct cron_entry *entry)
{
	struct str comment = str_of(entry->comment != NULL ? entry->comment : "");
	struct buf heading = buf_new(f->task->arena);
	struct str line;

	for (comment = str_trim_right(comment); str_next_line(&comment, &line);) {
		buf_separate(&heading, "\n");
		buf_printf(&heading, "# %.*s", STR_ARG(line));
	}
	/* Directly below somebody's note, the comment would be read back as one with it. */
	if (heading.len > 0 && crontab_is_comment(text_file_line(f, at - 1)) &&
	    text_file_insert(f, at++, STR("")) < 0)
		return -1;
	if (entry->identifier != NULL)
		buf_printf(&heading, "%s " CRON_IDENTIFIER_TAG ":%s", heading.len > 0 ? "" : "#",
		    entry->identifier);
	for (struct str rest = buf_str(&heading); str_next_line(&rest, &line);)
		if (text_file_insert(f, at++, line) < 0)
			return -1;
	return 0;
}

static bool
is_line_of(const char *comment, struct str line)
{
	struct str text = crontab_comment_text(line);

	for (struct str rest = str_of(comment != NULL ? comment : ""); str_next_line(&rest, &line);)
		if (text.len > 0 && str_equal(text, crontab_comment_text(line)))
			return true;
	return false;
}

/*
 * The first lines of a long comment look just like somebody's note above a short one. So only the
 * identifier's line is removed, and the lines from the first one that the state's `comment` has.
 * Returns where they were.
 */
static size_t
remove_heading(struct text_file *f, const struct cron_entry *entry, const char *comment)
{
	size_t start = entry->heading_start;

	while (start < entry->line - (entry->identifier != NULL) &&
	    !is_line_of(comment, text_file_line(f, start)))
		start++;
	for (size_t i = entry->line; i-- > start;)
		text_file_remove(f, i);
	return start;
}

/* Keeps an identifier that has lost its entry from claiming the line that is now at `at`. */
static void
keep_apart(struct text_file *f, size_t at)
{
	if (at == text_file_count(f) || !crontab_has_identifier(text_file_line(f, at - 1)))
		return;
	struct str line = text_file_line(f, at);

	if (str_trim(line).len > 0 && !crontab_has_identifier(line) && !crontab_is_comment(line))
		text_file_insert(f, at, STR(""));
}

static void
remove_entry(struct text_file *f, const struct cron_entry *entry, const char *comment)
{
	text_file_remove(f, entry->line);
	keep_apart(f, remove_heading(f, entry, comment));
}

/* Reading loses a comment's indentation, which must not count as a difference on every run. */
static struct str
as_read_back(struct arena *ar, const char *comment)
{
	struct buf text = buf_new(ar);
	struct str line;

	for (struct str rest = str_of(comment != NULL ? comment : ""); str_next_line(&rest, &line);)
		buf_printf(&text, "%.*s\n", STR_ARG(crontab_comment_text(line)));
	return str_trim_right(buf_str(&text));
}

/* Further lines above the wanted ones may be somebody's note, and so are no difference. */
static bool
has_comment(struct arena *ar, const struct cron_entry *entry, const char *comment)
{
	struct str found = as_read_back(ar, entry->comment);
	struct str wanted = as_read_back(ar, comment);

	return str_equal(found, wanted) ||
	    str_ends(found, str_printf(ar, "\n%.*s", STR_ARG(wanted)));
}

static int
update_entry(struct text_file *f, const struct cron_entry *old, struct cron_entry entry)
{
	struct arena *ar = f->task->arena;
	struct str line = format_entry(ar, &entry);
	bool same_comment = entry.comment == NULL || has_comment(ar, old, entry.comment);

	if (!str_equal(line, format_entry(ar, old)) && text_file_replace(f, old->line, line) < 0)
		return -1;
	if (entry.identifier == NULL)
		entry.identifier = old->identifier;
	if (same_comment &&
	    (entry.identifier == NULL ||
		(old->identifier != NULL && strcmp(entry.identifier, old->identifier) == 0)))
		return 0;
	if (entry.comment == NULL && old->identifier == NULL)
		return insert_heading(f, old->line, &entry);
	if (entry.comment == NULL)
		entry.comment = old->comment;
	return insert_heading(f, remove_heading(f, old, entry.comment), &entry);
}

static int
ensure_marker(struct crontab *tab)
{
	if (tab->marker < text_file_count(&tab->file))
		return 0;
	return text_file_append(&tab->file, STR(CRON_MARKER));
}

/* As in Salt, entries with five fields come before those with a special time. */
static size_t
line_for_new_entry(const struct crontab *tab, const struct cron_entry *entry)
{
	size_t i = tab->entry_count;

	while (entry->special == NULL && i > 0 && tab->entries[i - 1].special != NULL)
		i--;
	return i < tab->entry_count ? tab->entries[i].heading_start : text_file_count(&tab->file);
}

static int
add_entry(struct crontab *tab, const struct cron_entry *entry)
{
	if (ensure_marker(tab) < 0)
		return -1;
	size_t at = line_for_new_entry(tab, entry);

	if (text_file_insert(&tab->file, at, format_entry(tab->file.task->arena, entry)) < 0 ||
	    insert_heading(&tab->file, at, entry) < 0)
		return -1;
	keep_apart(&tab->file, at);
	return 0;
}

/* A match by identifier comes before a match by command. */
static const struct cron_entry *
find_entry(const struct crontab *tab, const struct cron_entry *wanted)
{
	const struct cron_entry *found = NULL;

	for (size_t i = 0; i < tab->entry_count; i++) {
		const struct cron_entry *entry = &tab->entries[i];

		if (is_entry(entry, wanted) && is_identified(entry))
			return entry;
		if (is_entry(entry, wanted) && found == NULL)
			found = entry;
	}
	return found;
}

enum cron_edit
cron_edit_set_entry(struct crontab *tab, struct cron_entry entry)
{
	struct task *t = tab->file.task;

	entry = trimmed(t->arena, entry);
	if (check_entry(t, &entry) < 0)
		return CRON_INVALID;
	const struct cron_entry *old = find_entry(tab, &entry);

	for (size_t i = 0; entry.special == NULL && i < CRON_FIELDS; i++) {
		entry.fields[i] =
		    choose_field(t, i, entry.fields[i], old != NULL ? old->fields[i] : NULL);
		if (entry.fields[i] == NULL)
			return CRON_INVALID;
	}
	if (old == NULL)
		return add_entry(tab, &entry) < 0 ? CRON_INVALID : CRON_ADDED;
	/* A later entry with the same identifier would go on running at its old time. */
	for (const struct cron_entry *later = tab->entries + tab->entry_count; --later > old;)
		if (is_identified(later) && is_entry(later, &entry))
			remove_entry(&tab->file, later, entry.comment);
	if (update_entry(&tab->file, old, entry) < 0)
		return CRON_INVALID;
	return text_file_differs(&tab->file) ? CRON_UPDATED : CRON_UNCHANGED;
}

static bool
has_time(const struct cron_entry *entry, const struct cron_entry *pattern, enum cron_times times)
{
	if (times == CRON_ANY_TIME && is_identified(entry))
		return true;
	if (times != CRON_ANY_TIME && (entry->special != NULL) != (times == CRON_SPECIAL_TIMES))
		return false;
	if (pattern->special != NULL)
		return entry->special != NULL && strcmp(entry->special, pattern->special) == 0;
	for (size_t i = 0; entry->special == NULL && i < CRON_FIELDS; i++) {
		const char *wanted = pattern->fields[i];

		if (wanted != NULL && strcmp(entry->fields[i], wanted) != 0 &&
		    (strcasecmp(wanted, "random") != 0 || strcmp(entry->fields[i], "*") == 0))
			return false;
	}
	return true;
}

enum cron_edit
cron_edit_remove_entry(struct crontab *tab, const struct cron_entry *pattern, enum cron_times times)
{
	struct cron_entry wanted = trimmed(tab->file.task->arena, *pattern);

	for (size_t i = tab->entry_count; i-- > 0;)
		if (is_entry(&tab->entries[i], &wanted) &&
		    has_time(&tab->entries[i], &wanted, times))
			remove_entry(&tab->file, &tab->entries[i], wanted.comment);
	return text_file_differs(&tab->file) ? CRON_REMOVED : CRON_UNCHANGED;
}

static bool
sets_variable(struct str line, const char *name, struct str *value)
{
	struct str found;

	return crontab_parse_variable(line, &found, value) && str_is(found, name);
}

/* A variable applies to the entries below it, so a new one follows those that precede them all. */
static size_t
line_for_new_variable(const struct crontab *tab)
{
	size_t at = tab->entry_count > 0 ? tab->entries[0].line : text_file_count(&tab->file);
	struct str name;
	struct str value;

	while (at > tab->marker + 1 &&
	    !crontab_parse_variable(text_file_line(&tab->file, at - 1), &name, &value))
		at--;
	return at;
}

enum cron_edit
cron_edit_set_variable(struct crontab *tab, const char *name, const char *value)
{
	struct text_file *f = &tab->file;
	struct arena *ar = f->task->arena;
	struct str given = str_trim(str_of(value != NULL ? value : ""));
	bool found = false;
	struct str old;

	if (fields_require_word(f->task, "the name of a variable", name, "=#@") < 0 ||
	    fields_require_line(f->task, "the value", value) < 0 || ensure_marker(tab) < 0)
		return CRON_INVALID;
	value = given.len > 0 ? str_dup(ar, given) : "\"\"";
	for (size_t i = tab->marker + 1; i < text_file_count(f); i++) {
		struct str line = text_file_line(f, i);

		if (!sets_variable(line, name, &old))
			continue;
		if (text_file_replace(f, i, fields_replace(ar, line, old, value)) < 0)
			return CRON_INVALID;
		found = true;
	}
	if (found)
		return text_file_differs(f) ? CRON_UPDATED : CRON_UNCHANGED;
	struct str line = str_of(str_printf(ar, "%s=%s", name, value));
	return text_file_insert(f, line_for_new_variable(tab), line) < 0 ? CRON_INVALID :
									   CRON_ADDED;
}

enum cron_edit
cron_edit_remove_variable(struct crontab *tab, const char *name)
{
	struct str value;

	for (size_t i = text_file_count(&tab->file); i-- > tab->marker + 1;) {
		if (!sets_variable(text_file_line(&tab->file, i), name, &value))
			continue;
		text_file_remove(&tab->file, i);
		keep_apart(&tab->file, i);
	}
	return text_file_differs(&tab->file) ? CRON_REMOVED : CRON_UNCHANGED;
}
