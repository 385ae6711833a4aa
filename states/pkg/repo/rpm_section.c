#include <string.h>

#include "base/err.h"
#include "base/str.h"
#include "data/container.h"
#include "data/show.h"
#include "data/value.h"
#include "states/lib/text_file.h"
#include "states/pkg/repo/rpm_section.h"
#include "thin/agent.h"

#define COMMENTS "comments"

/* A setting with its continuation lines, or any other single line. */
struct entry {
	size_t start;
	size_t end;
	const char *name; /* COMMENTS for a comment; NULL for a heading, a blank line and so on */
	struct str value;
};

static bool
is_heading(struct str line)
{
	return str_starts(str_trim(line), "[");
}

static bool
continues(const struct rpm_section *s, struct str line)
{
	struct str name;
	struct str value;

	if ((!str_starts(line, " ") && !str_starts(line, "\t")) || str_trim(line).len == 0 ||
	    str_starts(str_trim(line), "#") || str_starts(str_trim(line), ";"))
		return false;
	return !s->zypper ||
	    (!is_heading(line) &&
		!(str_cut(line, "=", &name, &value) && str_only(str_trim(name), RPM_ID_BYTES)));
}

static struct entry
entry_at(const struct rpm_section *s, size_t number)
{
	struct arena *ar = s->file->task->arena;
	struct str line = str_trim(text_file_line(s->file, number));
	struct entry entry = { number, number + 1, NULL, STR("") };
	struct value *lines = list_new(ar);
	struct str name;

	if (str_skip(&line, "#"))
		return (struct entry){ number, number + 1, COMMENTS, str_trim(line) };
	if (str_starts(line, ";") || is_heading(line) || !str_cut(line, "=", &name, &line))
		return entry;
	if (str_trim(line).len > 0)
		list_add(lines, value_str(ar, str_trim(line)));
	while (entry.end < text_file_count(s->file) &&
	    continues(s, text_file_line(s->file, entry.end)))
		list_add(lines, value_str(ar, str_trim(text_file_line(s->file, entry.end++))));
	entry.name = str_ascii_lower(ar, str_trim(name));
	entry.value = value_join(ar, lines, "\n");
	return entry;
}

static bool
is_comment(const struct entry *entry)
{
	return entry->name != NULL && strcmp(entry->name, COMMENTS) == 0;
}

static size_t
find_end(const struct rpm_section *s)
{
	size_t count = text_file_count(s->file);
	size_t end = s->start + 1;

	for (size_t n = end; n < count && !is_heading(text_file_line(s->file, n));) {
		struct entry entry = entry_at(s, n);

		n = entry.end;
		if (entry.name != NULL && !is_comment(&entry))
			end = n;
	}
	size_t after = end;

	while (after < count && str_starts(str_trim(text_file_line(s->file, after)), "#"))
		after++;
	return after < count && is_heading(text_file_line(s->file, after)) ? end : after;
}

static void
read_section(struct rpm_section *s)
{
	struct arena *ar = s->file->task->arena;
	struct str heading = str_trim(text_file_line(s->file, s->start));

	s->id = str_dup(ar, str_slice(heading, 1, str_find(heading, STR("]"))));
	s->end = find_end(s);
	s->settings = dict_new(ar);
	for (size_t n = s->start + 1; n < s->end;) {
		struct entry entry = entry_at(s, n);

		if (is_comment(&entry))
			list_add(dict_ensure(s->settings, COMMENTS, VALUE_LIST),
			    value_str(ar, entry.value));
		else if (entry.name != NULL)
			dict_set(s->settings, entry.name, value_str(ar, entry.value));
		n = entry.end;
	}
}

bool
rpm_section_next(struct rpm_section *s)
{
	for (s->start = s->end; s->start < text_file_count(s->file); s->start++) {
		if (is_heading(text_file_line(s->file, s->start))) {
			read_section(s);
			return true;
		}
	}
	return false;
}

static void
remove_lines(struct rpm_section *s, size_t start, size_t end)
{
	for (; end > start; end--, s->end--)
		text_file_remove(s->file, start);
}

/* What precedes a setting's value in its line, such as "baseurl = ". */
static const char *
spelling_of(struct arena *ar, struct str line)
{
	const char *text = str_dup(ar, line);
	size_t length = strcspn(text, "=") + 1;

	return str_dup(ar, str_slice(line, 0, length + strspn(text + length, " \t")));
}

int
rpm_section_set(struct rpm_section *s, const char *name, const struct value *lines)
{
	struct task *t = s->file->task;
	bool comments = strcmp(name, COMMENTS) == 0;
	const char *prefix = comments ? "# " : str_printf(t->arena, "%s=", name);
	size_t at = 0;

	if (s->zypper && lines->len > 1 && !str_among(name, "baseurl gpgkey " COMMENTS))
		return err_set(t->err, "for zypper, the value of %s must be one line", name);
	for (size_t n = s->start + 1; n < s->end;) {
		struct entry entry = entry_at(s, n);

		if (entry.name == NULL || strcmp(entry.name, name) != 0) {
			n = entry.end;
			continue;
		}
		if (at == 0 && !comments)
			prefix = spelling_of(t->arena, text_file_line(s->file, n));
		if (at == 0)
			at = n;
		remove_lines(s, entry.start, entry.end);
	}
	if (at == 0)
		at = s->end;
	/* Right above the next heading, comments would be taken for that section's. */
	if (comments && at == s->end && at < text_file_count(s->file) &&
	    str_trim(text_file_line(s->file, at)).len > 0)
		at = s->start + 1;
	for (size_t i = 0; i < lines->len; i++, s->end++)
		if (text_file_insert(s->file, at + i,
			str_of(str_printf(t->arena, "%s%s", i == 0 || comments ? prefix : " ",
			    lines->items[i]->str.ptr))) < 0)
			return err_wrap(t->err, "%s", name);
	return 0;
}

void
rpm_section_remove(struct rpm_section *s)
{
	remove_lines(s, s->start, s->end);
}
