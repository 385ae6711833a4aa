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

static bool
is_below_named(struct arena *ar, const char *path, const struct value *names)
{
	while (strlen(path = path_dirname(ar, path)) > 1)
		if (dict_get(names, path_basename(path)) != NULL)
			return true;
	return false;
}

/* A script shows no words, and to get the host back matters more than to know who wrote these. */
static bool
decides_logins(const struct task *t, const char *path)
{
	return t->agent->options.guard_timeout > 0 &&
	    (path_within(path, "/etc/ssh") || path_within(path, "/etc/pam.d") ||
		str_starts(str_of(path), "/etc/sudoers") || strstr(path, "/.ssh") != NULL);
}

/* The paths that the run has changed, each with whether more than its metadata has. */
static struct value *
changed_paths(struct undo_journal *j)
{
	const struct value *records = undo_journal_read(j);
	struct value *paths = dict_new(j->arena);

	for (size_t i = 0; records != NULL && i < records->len; i++) {
		const char *path = dict_text(records->items[i], "path");

		if (path != NULL)
			dict_set_bool(paths, path,
			    value_truthy(dict_get(paths, path)) ||
				dict_int(records->items[i], "extent", 0) >= UNDO_ENTRY);
	}
	return paths;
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
	bool sets_metadata = false;
	bool has_sshd = false;
	struct undo_journal j;

	for (size_t i = 0; i < names->len; i++)
		sets_metadata |= str_among(names->keys[i]->str.ptr, METADATA_PROGRAMS);
	const struct value *paths = undoable_open(t, &j) == 0 ? changed_paths(&j) : NULL;

	for (size_t i = 0; paths != NULL && i < paths->len; i++) {
		const char *path = paths->keys[i]->str.ptr;

		has_sshd |= decides_logins(t, path) && path_within(path, "/etc/ssh");
		if (decides_logins(t, path) || dict_get(names, path_basename(path)) != NULL)
			expect_path(t, &j, path, value_truthy(paths->items[i]), records);
		else if (sets_metadata && is_below_named(t->arena, path, names))
			expect_path(t, &j, path, false, records);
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
