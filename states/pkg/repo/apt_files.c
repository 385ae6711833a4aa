#include <string.h>

#include "base/arena.h"
#include "base/err.h"
#include "base/fs.h"
#include "base/path.h"
#include "base/str.h"
#include "base/url.h"
#include "base/words.h"
#include "data/container.h"
#include "data/value.h"
#include "states/lib/text_file.h"
#include "states/pkg/managers/manager.h"
#include "states/pkg/repo/apt_files.h"
#include "states/pkg/repo/apt_line.h"
#include "states/pkg/repo/apt_stanza.h"
#include "states/pkg/repo/repo.h"
#include "thin/agent.h"
#include "thin/scratch_dir.h"

#define SOURCES_DIR APT_SOURCES_FILE ".d"
#define NAME_CHARACTERS "ABCDEFGHIJKLMNOPQRSTUVWXYZabcdefghijklmnopqrstuvwxyz0123456789_-:."

static bool
has_stanzas(const struct text_file *file)
{
	return str_ends(str_of(file->name), APT_STANZA_SUFFIX);
}

static bool
is_skipped_by_apt(const char *path)
{
	struct str name = str_of(path);

	return str_skip(&name, SOURCES_DIR "/") &&
	    (str_starts(name, ".") || !str_only(name, NAME_CHARACTERS) ||
		(!str_ends(name, ".list") && !str_ends(name, APT_STANZA_SUFFIX)));
}

static struct value *
find_paths(struct pkg *p)
{
	struct value *paths = list_of(p->arena, value_text(p->arena, APT_SOURCES_FILE));

	if (repo_find_files(p, SOURCES_DIR, ".list", paths) < 0 ||
	    repo_find_files(p, SOURCES_DIR, APT_STANZA_SUFFIX, paths) < 0)
		return NULL;
	for (size_t i = paths->len; i-- > 0;)
		if (is_skipped_by_apt(paths->items[i]->str.ptr))
			container_remove_at(paths, i);
	return paths;
}

static void
add_entry(struct apt_files *s, struct text_file *file, size_t number, struct apt_stanza *stanza,
    struct apt_line line)
{
	s->entries =
	    arena_reserve(file->task->arena, s->entries, s->len, &s->capacity, sizeof(*s->entries));
	s->entries[s->len++] = (struct apt_entry){
		.line = line, .stanza = stanza, .was = line, .file = file, .number = number
	};
}

/* Empty lines get no entry, since they keep the stanzas apart. */
static void
add_other_lines(struct apt_files *s, struct text_file *file, size_t start, size_t end)
{
	for (size_t n = start; n < end; n++)
		if (text_file_line(file, n).len > 0)
			add_entry(s, file, n, NULL,
			    (struct apt_line){
				.file = file->name, .text = text_file_line(file, n) });
}

static void
add_stanzas(struct apt_files *s, struct text_file *file)
{
	size_t done = 0;

	for (struct apt_stanza next = { .file = file }; apt_stanza_next(&next);) {
		struct apt_stanza *stanza = ARENA_NEW(file->task->arena, struct apt_stanza);
		struct apt_lines lines = apt_stanza_read(&next);

		if (lines.len == 0)
			continue;
		*stanza = next;
		add_other_lines(s, file, done, next.start);
		for (size_t i = 0; i < lines.len; i++)
			add_entry(s, file, next.start, stanza, lines.items[i]);
		done = next.end;
	}
	add_other_lines(s, file, done, text_file_count(file));
}

void
apt_files_scan(struct apt_files *s)
{
	s->len = 0;
	for (size_t i = 0; i < s->file_count; i++) {
		struct text_file *file = &s->files[i];

		if (has_stanzas(file))
			add_stanzas(s, file);
		for (size_t n = 0; !has_stanzas(file) && n < text_file_count(file); n++)
			add_entry(s, file, n, NULL,
			    apt_line_parse(file->task->arena, file->name, text_file_line(file, n)));
	}
}

int
apt_files_read(struct pkg *p, const char *further, struct apt_files *s)
{
	struct value *paths = find_paths(p);

	if (paths == NULL)
		return -1;
	if (further != NULL && !list_has_text(paths, further))
		list_add_text(paths, further);
	*s = (struct apt_files){ .files = arena_alloc(p->arena, paths->len * sizeof(*s->files)),
		.file_count = paths->len };
	for (size_t i = 0; i < paths->len; i++)
		if (text_file_read(p->task, paths->items[i]->str.ptr, NULL, &s->files[i]) < 0)
			return -1;
	apt_files_scan(s);
	return 0;
}

/* The lines that are unchanged come first, so that they keep the original stanza. */
static int
edit_stanza(const struct apt_entry *entries, size_t count, const struct apt_line *added)
{
	struct arena *ar = entries->file->task->arena;
	struct apt_lines lines = { 0 };

	for (size_t i = 0; i < count; i++)
		if (!entries[i].dropped && apt_line_same(&entries[i].line, &entries[i].was))
			apt_lines_add(ar, &lines, &entries[i].was);
	if (lines.len == count && added == NULL)
		return 0;
	for (size_t i = 0; i < count; i++)
		if (!entries[i].dropped && !apt_line_same(&entries[i].line, &entries[i].was))
			apt_lines_add(ar, &lines, &entries[i].line);
	if (added != NULL)
		apt_lines_add(ar, &lines, added);
	return apt_stanza_write(entries->stanza, &lines);
}

static int
edit_line(const struct apt_entry *entry)
{
	if (entry->dropped)
		text_file_remove(entry->file, entry->number);
	else if (!str_equal(entry->line.text, entry->was.text))
		return text_file_replace(entry->file, entry->number, entry->line.text);
	return 0;
}

int
apt_files_plan(struct apt_files *s, const struct apt_line *added, const struct apt_stanza *beside,
    struct repo_plan *plan)
{
	/* From the end, so that the numbers of the lines still to come stay right. */
	for (size_t end = s->len, start; end > 0; end = start) {
		const struct apt_stanza *stanza = s->entries[end - 1].stanza;

		for (start = end - 1;
		     stanza != NULL && start > 0 && s->entries[start - 1].stanza == stanza;)
			start--;
		const struct apt_entry *first = &s->entries[start];

		if ((stanza == NULL ?
			    edit_line(first) :
			    edit_stanza(first, end - start, stanza == beside ? added : NULL)) < 0)
			return -1;
	}
	/* The files still have the edits of any earlier call. */
	plan->edit_count = 0;
	for (size_t i = 0; i < s->file_count; i++) {
		struct text_file *file = &s->files[i];

		if (added != NULL && beside == NULL && strcmp(added->file, file->name) == 0 &&
		    (has_stanzas(file) ? apt_stanza_append(file, added) :
					 text_file_append(file, added->text)) < 0)
			return -1;
		repo_plan_file(plan, file,
		    text_file_differs(file) && str_trim(text_file_text(file)).len == 0 &&
			path_within(file->name, SOURCES_DIR));
	}
	return 0;
}

/* Writes the sources as they would be after the plan, each at its own path below `root`. */
static int
write_trial(struct pkg *p, const struct repo_plan *plan, const char *root)
{
	const struct value *paths = find_paths(p);
	struct value *contents = dict_new(p->arena);
	struct text_file file;
	struct str bytes = STR("");

	for (size_t i = 0; paths != NULL && i < paths->len; i++) {
		if (text_file_read(p->task, paths->items[i]->str.ptr, NULL, &file) < 0)
			return -1;
		dict_put(contents, paths->items[i], value_str(p->arena, file.bytes));
	}
	for (size_t i = 0; i < plan->edit_count; i++) {
		const struct text_file *edit = &plan->edits[i].file;

		if (text_file_encode(edit, &bytes) < 0)
			return -1;
		if (strcmp(edit->name, APT_SOURCES_FILE) == 0 ||
		    strcmp(path_dirname(p->arena, edit->name), SOURCES_DIR) == 0)
			dict_set(contents, edit->name, value_str(p->arena, bytes));
	}
	if (paths == NULL ||
	    fs_make_dirs(str_printf(p->arena, "%s" SOURCES_DIR, root), 0700, p->err) < 0)
		return -1;
	for (size_t i = 0; i < contents->len; i++)
		if (fs_replace(str_printf(p->arena, "%s%s", root, contents->keys[i]->str.ptr),
			contents->items[i]->str, 0600, p->err) < 0)
			return -1;
	return 0;
}

/* Has apt read the sources below `root`. It fetches nothing and leaves its caches alone. */
static int
try_reading(struct pkg *p, const char *root, struct proc_result *result)
{
	return pkg_inspect(p,
	    WORDS("apt-get", "indextargets", "--no-release-info", "-o",
		str_printf(p->arena, "Dir::Etc::SourceList=%s" APT_SOURCES_FILE, root), "-o",
		str_printf(p->arena, "Dir::Etc::SourceParts=%s" SOURCES_DIR, root)),
	    result);
}

int
apt_files_check_usable(struct pkg *p, const struct apt_files *s, const char *name)
{
	struct proc_result result = { 0 };

	if (is_skipped_by_apt(name))
		return err_set(p->err,
		    "apt would not read %s: the name must end in .list or .sources, not start "
		    "with a dot, and have only letters, digits and _-:.",
		    name);
	for (size_t i = 0; i < s->file_count; i++)
		if (s->files[i].mark.len > 0 && strcmp(s->files[i].name, name) == 0 &&
		    try_reading(p, "", &result) < 0)
			return -1;
	if (result.status != 0)
		return err_set(p->err,
		    "apt cannot read its sources, and %s starts with a byte order mark", name);
	return 0;
}

/* A copy is tried, so that the real sources are never unreadable, not even for a moment. */
int
apt_files_check(struct pkg *p, const struct repo_plan *plan)
{
	const char *root = scratch_dir_new(p->task);
	struct proc_result after;
	struct proc_result before;

	if (root == NULL || write_trial(p, plan, root) < 0 || try_reading(p, root, &after) < 0)
		return -1;
	if (after.status == 0)
		return 0;
	if (try_reading(p, "", &before) < 0)
		return -1;
	/* Sources that are broken already may take several changes to mend. */
	if (before.status != 0)
		return 0;
	/* apt 3 says it all twice. */
	struct str cause =
	    str_slice(after.err, 0, str_find(after.err, STR("\nE: The list of sources")));

	return err_set(p->err,
	    "nothing is changed, since apt could not read its sources afterwards: %s",
	    url_redacted_in(p->arena, str_of(str_replace(p->arena, str_trim(cause), root, ""))));
}
