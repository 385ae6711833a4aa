#include <ctype.h>
#include <errno.h>
#include <fcntl.h>
#include <sys/stat.h>
#include <unistd.h>

#include "base/err.h"
#include "base/fs.h"
#include "base/line.h"
#include "base/macros.h"
#include "base/regex.h"
#include "base/str.h"
#include "data/container.h"
#include "data/show.h"
#include "data/value.h"
#include "states/edit/edit.h"
#include "states/lib/backup.h"
#include "states/lib/check_cmd.h"
#include "states/lib/diff.h"
#include "states/lib/paths.h"
#include "states/lib/perms.h"
#include "states/lib/source.h"
#include "states/lib/text_file.h"
#include "states/lib/undo_paths.h"
#include "states/lib/writer.h"
#include "thin/agent.h"
#include "thin/state.h"

#define NAME_JOINERS "-.:/@+"

int
edit_open_or_start(struct task *t, const char *name, const char *encoding, struct edit *ed)
{
	*ed = (struct edit){ .arena = t->arena, .err = t->err, .perms = PERMS_ANY };
	return text_file_open(t, name, encoding, &ed->file);
}

int
edit_open(struct task *t, const char *name, const char *encoding, struct edit *ed)
{
	if (edit_open_or_start(t, name, encoding, ed) < 0)
		return -1;
	return ed->file.exists ? 0 : edit_missing(t, name);
}

int
edit_missing(struct task *t, const char *name)
{
	return err_unmet(t->err, "the file %s does not exist", name);
}

void
edit_set_backup(struct edit *ed, const struct value *suffix)
{
	ed->backup = value_truthy(suffix) ? value_show_text(ed->arena, suffix) : NULL;
}

static int
link_backup(const struct edit *ed)
{
	const char *target = fs_read_link(ed->arena, ed->file.name, ed->err);
	const char *link = str_printf(ed->arena, "%s%s", ed->file.name, ed->backup);
	const char *name;
	int rc = 0;

	if (target == NULL)
		return ed->err->sys == EINVAL ? 0 : -1;
	int dir = undo_paths_change(ed->file.task, link, UNDO_ENTRY) < 0 ?
	    -1 :
	    paths_open_parent(ed->file.task, link, &name);
	if (dir < 0)
		return -1;
	if ((unlinkat(dir, name, 0) < 0 && errno != ENOENT) ||
	    symlinkat(str_printf(ed->arena, "%s%s", target, ed->backup), dir, name) < 0)
		rc = err_sys(ed->err, "cannot create the link %s", link);
	close(dir);
	return rc;
}

static int
write_backup(const struct edit *ed)
{
	const struct text_file *f = &ed->file;
	const char *path = str_printf(ed->arena, "%s%s", f->path, ed->backup);
	struct perms perms = { .uid = ed->backup_is_ours ? geteuid() : f->info.st_uid,
		.gid = ed->backup_is_ours ? getegid() : f->info.st_gid,
		.mode = (int)(f->info.st_mode & 0777) };

	if (writer_replace_name(f->task, path, f->bytes, perms) < 0)
		return -1;
	return ed->links_backup ? link_backup(ed) : 0;
}

int
edit_write(struct edit *ed)
{
	const struct text_file *f = &ed->file;

	if (ed->makedirs && perms_make_parent(f->task, &PERMS_ANY, f->path, true) < 0)
		return -1;
	if (!text_file_differs(f))
		return f->exists ? perms_apply_path(f->task, &ed->perms, f->path) :
				   writer_replace(f->task, f->path, f->mark, ed->perms);
	if (f->exists && ed->backup != NULL && write_backup(ed) < 0)
		return -1;
	if (f->exists && ed->backs_up_to_cache && backup_file(f->task, f->path) < 0)
		return -1;
	return text_file_write(f, ed->perms);
}

static struct value *
describe(const struct edit *ed)
{
	struct str old = ed->file.old;
	struct str new = text_file_text(&ed->file);

	if (ed->hide_diff)
		return value_bool(!str_equal(old, new));
	if (str_equal(old, new))
		return value_text(ed->arena, "");
	if (MAX_OF(old.len, new.len) > (size_t)DIFF_INPUT_MAX)
		return value_text(ed->arena, "Replace large file");
	return value_text(ed->arena, diff_unified(ed->arena, old, new));
}

static int
check_contents(struct state *st, const struct edit *ed, struct str bytes)
{
	if (ed->check == NULL)
		return 0;
	struct source source = source_of_text(ed->arena, bytes);

	return check_cmd_run(st, ed->check, &source, ed->file.path, ed->perms);
}

/* In Salt's words for each state, since people filter on them. */
static int
report_unchanged(struct state *st, const char *path)
{
	const char *function = dict_text(st->low, "fun");

	if (str_among(function, "blockreplace line replace"))
		return state_ok(st, "No changes needed to be made");
	if (str_among(function, "comment uncomment"))
		return state_ok(st, "Pattern already %sed", function);
	if (str_among(function, "append prepend"))
		return state_ok(st, "File %s is in correct state", path);
	return state_ok(st, "%s %s is in the correct state", st->test ? "The file" : "File", path);
}

int
edit_finish_state(struct state *st, struct edit *ed)
{
	const struct text_file *f = &ed->file;
	bool differs = text_file_differs(f);
	struct str bytes = STR("");

	/* A dry run must fail too if the encoding lacks a character. */
	if (differs && text_file_encode(f, &bytes) < 0)
		return -1;
	if (differs)
		state_plan(st, "diff", describe(ed));
	else if (!f->exists)
		state_plan_text(st, "diff", "New file");
	if (f->exists && !perms_differences(&ed->perms, &f->info, st->planned) && !differs)
		return report_unchanged(st, f->name);
	if (!state_may_change(st, "%s %s", f->exists ? "update" : "create", f->name))
		return 0;
	if ((differs && check_contents(st, ed, bytes) < 0) || edit_write(ed) < 0)
		return -1;
	return state_done(st, "File %s updated", f->name);
}

struct value *
edit_finish_function(struct edit *ed, bool dry_run)
{
	if (text_file_differs(&ed->file) && !dry_run && edit_write(ed) < 0)
		return NULL;
	return describe(ed);
}

int
edit_search_line(const struct edit *ed, struct regex *re, struct str line)
{
	int found = regex_search(re, line, 0, ed->err);

	if (found == 0 && str_ends(line, "\r\n"))
		found = regex_search(re, text_chomp(line), 0, ed->err);
	return found;
}

/* An offset before the start of the line has wrapped around, and so lies beyond its end. */
static bool
has_letter_at(struct str line, size_t offset)
{
	unsigned char byte = offset < line.len ? (unsigned char)line.ptr[offset] : ' ';

	return isalnum(byte) || byte == '_' || byte >= 0x80;
}

static bool
has_name_at(struct str line, size_t offset)
{
	return has_letter_at(line, offset) ||
	    (has_letter_at(line, offset - 1) && has_letter_at(line, offset + 1) &&
		str_only(str_slice(line, offset, offset + 1), NAME_JOINERS));
}

bool
edit_splits_name(struct str line, size_t offset)
{
	return offset > 0 && has_name_at(line, offset - 1) && has_name_at(line, offset);
}
