#include <errno.h>
#include <fcntl.h>
#include <string.h>
#include <sys/stat.h>
#include <unistd.h>

#include "base/buf.h"
#include "base/err.h"
#include "base/fs.h"
#include "base/macros.h"
#include "base/path.h"
#include "base/str.h"
#include "data/show.h"
#include "data/value.h"
#include "states/edit/edit.h"
#include "states/lib/diff.h"
#include "states/lib/paths.h"
#include "states/lib/perms.h"
#include "states/lib/writer.h"
#include "thin/agent.h"
#include "thin/state.h"

#define BINARY_PROBE_SIZE ((size_t)512)
#define PIECE_SIZE (64 * KIB)

static int
read_open_file(struct edit *ed, int fd)
{
	struct buf text = buf_new(ed->arena);
	ssize_t size;

	if (fstat(fd, &ed->info) < 0)
		return err_sys(ed->err, "cannot inspect %s", ed->name);
	while ((size = read(fd, buf_room(&text, PIECE_SIZE), PIECE_SIZE)) != 0) {
		if (size < 0 && errno != EINTR)
			return err_sys(ed->err, "cannot read %s", ed->name);
		buf_commit(&text, (size_t)MAX_OF(size, 0));
		if (text.len > FS_READ_MAX)
			return err_set(ed->err, "%s is above %zu MiB, too large to edit", ed->name,
			    FS_READ_MAX / MIB);
	}
	ed->old = buf_str(&text);
	return 0;
}

/* Follows no link, lest a user swap one in and get another file's text written into their own. */
static int
read_file(struct edit *ed)
{
	const char *name;
	int dir = paths_open_parent(ed->task, ed->path, &name);

	if (dir < 0)
		return -1;
	int fd = openat(dir, name, O_RDONLY | O_NOFOLLOW | O_NONBLOCK | O_NOCTTY | O_CLOEXEC);
	int rc = fd < 0 ? err_sys(ed->err, "cannot open %s", ed->name) : read_open_file(ed, fd);

	fd_close(&fd);
	close(dir);
	return rc;
}

int
edit_open_or_start(struct task *t, const char *name, struct edit *ed)
{
	*ed = (struct edit){ .task = t,
		.arena = t->arena,
		.err = t->err,
		.name = name,
		.old = STR(""),
		.new = buf_new(t->arena),
		.perms = PERMS_ANY };
	ed->path = paths_resolve(t, name);
	if (ed->path == NULL)
		return -1;
	ed->exists = lstat(ed->path, &ed->info) == 0;
	if (!ed->exists)
		return errno == ENOENT ? 0 : err_sys(t->err, "cannot inspect %s", name);
	if (!S_ISREG(ed->info.st_mode))
		return err_set(t->err, "%s is not a regular file", name);
	return read_file(ed);
}

int
edit_open(struct task *t, const char *name, struct edit *ed)
{
	if (edit_open_or_start(t, name, ed) < 0)
		return -1;
	return ed->exists ? 0 : err_set(t->err, "the file %s does not exist", name);
}

int
edit_refuse_binary(const struct edit *ed)
{
	if (str_has_nul(str_slice(ed->old, 0, BINARY_PROBE_SIZE)))
		return err_set(
		    ed->err, "%s is a binary file, which is not edited as text", ed->name);
	return 0;
}

void
edit_set_backup(struct edit *ed, const struct value *suffix)
{
	ed->backup = value_truthy(suffix) ? value_show_text(ed->arena, suffix) : NULL;
}

bool
edit_differs(const struct edit *ed)
{
	return !str_equal(ed->old, buf_str(&ed->new));
}

static int
write_backup(const struct edit *ed)
{
	const char *path = str_printf(ed->arena, "%s%s", ed->path, ed->backup);
	struct perms perms = { .uid = ed->backup_is_ours ? geteuid() : ed->info.st_uid,
		.gid = ed->backup_is_ours ? getegid() : ed->info.st_gid,
		.mode = (int)(ed->info.st_mode & 0777) };

	return writer_replace(ed->task, path, ed->old, perms);
}

int
edit_write(struct edit *ed)
{
	const char *parent = path_dirname(ed->arena, ed->path);

	if (ed->makedirs && perms_make_dirs(ed->task, &PERMS_ANY, parent) < 0)
		return -1;
	if (!fs_is_dir(parent))
		return err_set(ed->err, "the directory %s does not exist", parent);
	if (ed->exists && !edit_differs(ed))
		return perms_apply_path(ed->task, &ed->perms, ed->path);
	if (ed->exists && ed->backup != NULL && write_backup(ed) < 0)
		return -1;
	return writer_replace(ed->task, ed->path, buf_str(&ed->new), ed->perms);
}

static struct value *
describe(const struct edit *ed)
{
	if (ed->hide_diff)
		return value_bool(edit_differs(ed));
	if (!edit_differs(ed))
		return value_text(ed->arena, "");
	if (MAX_OF(ed->old.len, ed->new.len) > (size_t)DIFF_INPUT_MAX)
		return value_text(ed->arena, "Replace large file");
	return value_text(ed->arena, diff_unified(ed->arena, ed->old, buf_str(&ed->new)));
}

int
edit_finish_state(struct state *st, struct edit *ed)
{
	if (edit_differs(ed))
		state_plan(st, "diff", describe(ed));
	else if (!ed->exists)
		state_plan_text(st, "diff", "New file");
	if (ed->exists && !perms_differences(&ed->perms, &ed->info, st->planned) &&
	    !edit_differs(ed))
		return state_ok(st, "File %s is in the correct state", ed->name);
	if (!state_may_change(st, "%s %s", ed->exists ? "update" : "create", ed->name))
		return 0;
	if (edit_write(ed) < 0)
		return -1;
	return state_done(st, "File %s updated", ed->name);
}

struct value *
edit_finish_function(struct edit *ed, bool dry_run)
{
	if (edit_differs(ed) && !dry_run && edit_write(ed) < 0)
		return NULL;
	return describe(ed);
}

bool
edit_next_line(struct str *rest, struct str *line)
{
	if (rest->len == 0)
		return false;
	size_t end = MIN_OF(str_find(*rest, STR("\n")), rest->len - 1) + 1;

	*line = str_slice(*rest, 0, end);
	*rest = str_from(*rest, end);
	return true;
}

const char *
edit_line_end(struct str line)
{
	if (str_ends(line, "\r\n"))
		return "\r\n";
	return str_ends(line, "\n") ? "\n" : "";
}

struct str
edit_chomp(struct str line)
{
	return str_slice(line, 0, line.len - strlen(edit_line_end(line)));
}

const char *
edit_newline_of(struct str text)
{
	struct str first;

	return edit_next_line(&text, &first) && str_ends(first, "\r\n") ? "\r\n" : "\n";
}

void
edit_close_line(struct buf *text, const char *newline)
{
	if (text->len > 0 && !str_ends(buf_str(text), "\n"))
		buf_add_text(text, newline);
}

struct str
edit_strip_left(struct str s, const char *set)
{
	while (str_only(str_slice(s, 0, 1), set))
		s = str_from(s, 1);
	return s;
}
