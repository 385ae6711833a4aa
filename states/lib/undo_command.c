#include <string.h>
#include <sys/stat.h>

#include "base/buf.h"
#include "base/err.h"
#include "base/file_version.h"
#include "base/macros.h"
#include "base/path.h"
#include "base/str.h"
#include "base/words.h"
#include "data/compare.h"
#include "data/container.h"
#include "data/value.h"
#include "states/lib/paths.h"
#include "states/lib/undo_command.h"
#include "thin/agent.h"
#include "thin/undo/file.h"
#include "thin/undo/journal.h"
#include "thin/undoable.h"

#define COMMAND_ENDS ";&|\n()`<>"
#define METADATA_PROGRAMS "chown chgrp chmod chattr setfacl chcon restorecon"
/* A larger file is hardly edited, and would be copied for each command that reads it. */
#define EDITED_SIZE_MAX MIB

/* Quotes are ignored, which also finds the words of a command within a command. */
static struct value *
split_words(struct arena *ar, const char *const *argv)
{
	struct value *words = list_new(ar);
	struct buf text = buf_new(ar);
	struct str word;

	for (; *argv != NULL; argv++) {
		for (struct str rest = str_of(str_replace(ar, str_of(*argv), "\\\n", ""));
		     rest.len > 0; rest = str_from(rest, 1))
			if (strchr(COMMAND_ENDS, *rest.ptr) != NULL)
				buf_add_text(&text, " " UNDO_END_OF_COMMAND " ");
			else
				buf_add(&text,
				    strchr("'\"=", *rest.ptr) != NULL ? STR(" ") :
									str_slice(rest, 0, 1));
		buf_add_text(&text, " ");
	}
	for (struct str rest = buf_str(&text); str_next_word(&rest, &word);)
		list_add(words, value_str(ar, word));
	return words;
}

/* Only last components count, since the command may change its directory. */
static struct value *
names_in(struct task *t, const struct value *words)
{
	struct value *names = dict_new(t->arena);

	for (size_t i = 0; i < words->len; i++) {
		const char *word = words->items[i]->str.ptr;

		if (str_is_glob(path_basename(word)))
			word = path_dirname(t->arena, word);
		word = path_trim(t->arena, word);
		dict_set_bool(names, path_basename(word), true);
		if (*word == '/')
			dict_set_bool(names, path_basename(paths_real(t, word)), true);
	}
	return names;
}

/* A script shows no words, and to get the host back matters more than to know who wrote these. */
static bool
decides_logins(const struct task *t, const char *path)
{
	return t->agent->options.guard_timeout > 0 &&
	    (path_within(path, "/etc/ssh") || path_within(path, "/etc/pam.d") ||
		str_starts(str_of(path), "/etc/sudoers") || strstr(path, "/.ssh") != NULL);
}

static void
index_path(struct task *t, struct arena *ar, struct value *index, const char *path)
{
	struct value *number = value_int(ar, (int64_t)dict_get(index, "paths")->len);

	if (decides_logins(t, path))
		list_add(dict_ensure(index, "logins", VALUE_LIST), number);
	for (const char *kind = "named"; strlen(path) > 1; kind = "below") {
		list_add(dict_ensure(
			     dict_ensure(index, kind, VALUE_DICT), path_basename(path), VALUE_LIST),
		    number);
		path = path_dirname(t->arena, path);
	}
}

/*
 * `paths` has the paths that the run has changed, each with whether more than its metadata has.
 * `named` and `below` have their positions by their own name and by that of each folder above, and
 * `logins` has a list. The index is kept, so that each command reads only the new records.
 */
static const struct value *
changed_paths(struct task *t, struct undo_journal *j)
{
	bool keeps = t->agent->options.shortcuts;
	struct arena *ar = keeps ? t->agent->arena : t->arena;
	struct value *index =
	    keeps ? dict_ensure(t->agent->memory, "changed_paths", VALUE_DICT) : dict_new(ar);

	j->id = dict_text(index, "journal");
	j->read_up_to = (off_t)dict_int(index, "read_up_to", 0);
	const struct value *records = undo_journal_read(j);

	if (j->id == NULL || !value_is_text(dict_get(index, "journal"), j->id)) {
		container_clear(index);
		dict_set_text(index, "journal", j->id);
	}
	struct value *paths = dict_ensure(index, "paths", VALUE_DICT);

	dict_set_int(index, "read_up_to", j->read_up_to);
	for (size_t i = 0; records != NULL && i < records->len; i++) {
		const char *path = dict_text(records->items[i], "path");

		if (path == NULL)
			continue;
		if (dict_get(paths, path) == NULL)
			index_path(t, ar, index, path);
		dict_set_bool(paths, path,
		    value_truthy(dict_get(paths, path)) ||
			dict_int(records->items[i], "extent", 0) >= UNDO_ENTRY);
	}
	return index;
}

/* Adds positions to a dict that tells for each whether the command names the path itself. */
static void
choose(struct value *chosen, const struct value *numbers, bool is_named)
{
	for (size_t i = 0; numbers != NULL && i < numbers->len; i++)
		if (is_named || dict_find(chosen, numbers->items[i]) == NULL)
			dict_put(chosen, numbers->items[i], value_bool(is_named));
}

static void
expect_path(
    struct task *t, struct undo_journal *j, const char *path, bool is_whole, struct value *records)
{
	struct stat info;

	if (paths_inspect(t, path, &info) > 0 && S_ISREG(info.st_mode) &&
	    (info.st_size > (off_t)EDITED_SIZE_MAX || info.st_nlink > 1))
		is_whole = false;
	struct value *record = undo_file_save(j, path, is_whole ? UNDO_ENTRY : UNDO_METADATA);

	if (record != NULL && undoable_add(t, j, path, record) >= 0)
		list_add(records, record);
}

/* Returns whether the run has changed the configuration of sshd, and is guarded. */
static bool
expect_paths(struct task *t, const struct value *words, struct value *records)
{
	const struct value *names = names_in(t, words);
	struct value *chosen = dict_new(t->arena);
	bool sets_metadata = false;
	bool has_sshd = false;
	struct undo_journal j;

	for (size_t i = 0; i < names->len; i++)
		sets_metadata |= str_among(names->keys[i]->str.ptr, METADATA_PROGRAMS);
	const struct value *index = undoable_open(t, &j) == 0 ? changed_paths(t, &j) : NULL;
	const struct value *paths = dict_get(index, "paths");

	choose(chosen, dict_get(index, "logins"), true);
	for (size_t i = 0; i < names->len; i++) {
		choose(chosen, dict_find(dict_get(index, "named"), names->keys[i]), true);
		if (sets_metadata)
			choose(chosen, dict_find(dict_get(index, "below"), names->keys[i]), false);
	}
	const struct value *numbers = value_sorted_keys(t->arena, chosen);

	for (size_t i = 0; i < numbers->len; i++) {
		int64_t at = numbers->items[i]->integer;
		const char *path = paths->keys[at]->str.ptr;

		has_sshd |= decides_logins(t, path) && path_within(path, "/etc/ssh");
		expect_path(t, &j, path,
		    value_truthy(dict_find(chosen, numbers->items[i])) &&
			value_truthy(paths->items[at]),
		    records);
	}
	if (records->len > 0)
		undo_journal_sync(&j);
	undo_journal_close(&j, true);
	return has_sshd;
}

/* NULL also where a path has gone, and the record could not bring it back. */
static struct value *
path_outcome(struct task *t, const struct value *record)
{
	enum undo_extent extent = (enum undo_extent)dict_int(record, "extent", 0);
	struct value *now = NULL;
	struct undo_file f;

	if (undo_file_open(t->arena, dict_text(record, "path"), &f, t->err) == 0 &&
	    (f.fd >= 0 || (f.dir >= 0 && extent == UNDO_ENTRY)))
		now = undo_file_describe(&f, extent);
	bool is_rewritten = extent == UNDO_ENTRY && S_ISREG(f.info.st_mode) &&
	    !value_is_text(dict_get(record, "version"), file_version_of(t->arena, &f.info));

	undo_file_close(&f);
	return is_rewritten || !value_equal(now, dict_get(record, "old")) ? now : NULL;
}

const struct value *
undo_command_begin(const struct task *task, const char *const *argv)
{
	if (task->undo == NULL || task->is_covered)
		return NULL;
	struct task t = undoable_cover(task);
	struct value *words = split_words(t.arena, argv);
	struct value *records = list_new(t.arena);
	struct err ignored;

	t.err = &ignored;
	if (expect_paths(&t, words, records))
		list_extend(words, split_words(t.arena, WORDS("; systemctl reload ssh sshd")));
	for (const struct undo_kind *const *kind = undo_kinds; *kind != NULL; kind++)
		(*kind)->expect(&t, words, records);
	return records;
}

void
undo_command_end(const struct task *task, const struct value *records)
{
	struct task t = undoable_cover(task);
	struct undo_journal j;
	struct err ignored;

	if (records == NULL || records->len == 0)
		return;
	t.err = &ignored;
	bool is_open = undoable_open(&t, &j) == 0;

	for (size_t i = 0; is_open && i < records->len; i++) {
		const struct value *record = records->items[i];
		const struct undo_kind *kind = undo_kind_of(record);
		struct value *new =
		    kind != NULL ? kind->outcome(&t, record) : path_outcome(&t, record);

		undo_journal_amend(&j, dict_int(record, "number", 0),
		    new != NULL ? "new" : "dropped", new != NULL ? new : value_bool(true));
	}
	undo_journal_sync(&j);
	undo_journal_close(&j, true);
}
