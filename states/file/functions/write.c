/* The functions that write text or bytes into a file. */

#include <fcntl.h>
#include <sys/stat.h>
#include <unistd.h>

#include "base/buf.h"
#include "base/encode.h"
#include "base/err.h"
#include "base/fs.h"
#include "base/line.h"
#include "base/macros.h"
#include "base/path.h"
#include "data/args.h"
#include "data/show.h"
#include "data/value.h"
#include "states/file/functions/tables.h"
#include "states/lib/paths.h"
#include "states/lib/perms.h"
#include "states/lib/text_file.h"
#include "states/lib/undo_paths.h"
#include "states/lib/writer.h"
#include "thin/accounts.h"
#include "thin/agent.h"
#include "thin/function.h"

#define APPEND_PROBE_SIZE 512

struct write_args {
	const char *path;
	struct value *lines;
	struct value *given_lines;
	struct value *data;
	int64_t offset;
};

#define PATH_ROW ARG(struct write_args, path, ARG_TEXT, "the file", .required = true)

static const struct arg_spec lines_spec[] = {
	PATH_ROW,
	ARG(struct write_args, lines, ARG_REST, "the lines"),
	ARG_NAMED("args", struct write_args, given_lines, ARG_LIST,
	    "the lines as a list, for those that hold an equals sign"),
	{ 0 },
};

static const struct arg_spec truncate_spec[] = {
	PATH_ROW,
	ARG_NAMED("length", struct write_args, offset, ARG_INT, "its new size", .required = true),
	{ 0 },
};

static const struct arg_spec seek_write_spec[] = {
	PATH_ROW,
	ARG(struct write_args, data, ARG_ANY, "what to write", .required = true),
	ARG(struct write_args, offset, ARG_INT, "where", .required = true),
	{ 0 },
};

static const struct arg_spec decodefile_spec[] = {
	ARG_NAMED("instr", struct write_args, data, ARG_ANY, "base64 text", .required = true),
	ARG_NAMED("outfile", struct write_args, path, ARG_TEXT, "the file", .required = true),
	{ 0 },
};

static int
open_in_place(struct task *t, const struct write_args *a, int flags)
{
	const char *path = paths_resolve(t, accounts_expand_home(t, a->path));
	const char *name;
	int dir = path != NULL && undo_paths_change(t, path, UNDO_IN_PLACE) == 0 ?
	    paths_open_parent(t, path, &name) :
	    -1;
	int fd = dir < 0 ? -1 : openat(dir, name, flags | O_NOFOLLOW | O_NOCTTY | O_CLOEXEC);

	if (dir >= 0 && fd < 0)
		err_format_sys(t->err, "cannot open %s", a->path);
	fd_close(&dir);
	return fd;
}

/* Closes the file, and gives `result` if the write has `succeeded`. */
static struct value *
close_written(
    struct task *t, const struct write_args *a, int fd, bool succeeded, struct value *result)
{
	if (!succeeded)
		result = err_null_sys(t->err, "cannot write %s", a->path);
	close(fd);
	return result;
}

static struct value *
join_lines(struct task *t, const struct write_args *a, const char *verb, const char *newline,
    struct buf *text)
{
	const struct value *lines = a->given_lines->len > 0 ? a->given_lines : a->lines;

	for (size_t i = 0; i < lines->len; i++) {
		value_add_str(text, lines->items[i]);
		buf_add_text(text, newline);
	}
	return value_printf(
	    t->arena, "%s %zu lines to \"%s\"", verb, lines->len, accounts_expand_home(t, a->path));
}

/* Devices and the kernel's own files take a write, but cannot be replaced. */
static bool
is_replaceable(const char *path)
{
	return !fs_exists(path) ||
	    (fs_is_file(path) && !path_within(path, "/proc") && !path_within(path, "/sys"));
}

static struct value *
write_whole(struct task *t, const struct write_args *a, struct str contents, struct value *result)
{
	const char *path = paths_resolve(t, accounts_expand_home(t, a->path));

	if (path == NULL)
		return NULL;
	if (is_replaceable(path))
		return writer_replace(t, path, contents, PERMS_ANY) < 0 ? NULL : result;
	int fd = open_in_place(t, a, O_WRONLY | O_TRUNC);
	return fd < 0 ? NULL : close_written(t, a, fd, fd_write(fd, contents) == 0, result);
}

static struct value *
file_write(struct task *t, const void *args)
{
	struct buf text = buf_new(t->arena);
	struct value *result = join_lines(t, args, "Wrote", "\n", &text);

	return write_whole(t, args, buf_str(&text), result);
}

static struct value *
file_prepend(struct task *t, const void *args)
{
	const struct write_args *a = args;
	struct buf text = buf_new(t->arena);
	struct text_file f;

	if (text_file_read(t, accounts_expand_home(t, a->path), NULL, &f) < 0)
		return NULL;
	buf_add(&text, f.mark);
	struct value *result = join_lines(t, a, "Prepended", f.newline, &text);

	buf_add(&text, f.old);
	return write_whole(t, a, buf_str(&text), result);
}

/* A log that was truncated while open starts with many NULs, and is no wide text for that. */
static bool
is_wide_text(struct str start)
{
	return str_starts(start, "\xff\xfe") || str_starts(start, "\xfe\xff") ||
	    (str_has_nul(str_slice(start, 0, 2)) &&
		!str_equal(str_slice(start, 0, 4), STR("\0\0\0\0")));
}

/* In place, since the file may be a log that others hold open. */
static struct value *
file_append(struct task *t, const void *args)
{
	const struct write_args *a = args;
	struct buf text = buf_new(t->arena);
	int fd = open_in_place(t, a, O_RDWR | O_APPEND);
	char first[APPEND_PROBE_SIZE];
	struct stat info;
	char last;

	if (fd < 0)
		return NULL;
	/* To read a device, or one of the kernel's files, which claim to be empty, may block. */
	ssize_t got =
	    fstat(fd, &info) == 0 && info.st_size > 0 ? pread(fd, first, sizeof(first), 0) : 0;
	struct str start = { .ptr = first, .len = (size_t)MAX_OF(got, 0) };

	if (is_wide_text(start)) {
		close(fd);
		return err_null(t->err,
		    "%s is a binary file, or in UTF-16 or UTF-32, and is not edited as text",
		    a->path);
	}
	if (lseek(fd, -1, SEEK_END) >= 0 && read(fd, &last, 1) == 1 && last != '\n')
		buf_add_text(&text, text_newline(start));
	struct value *result = join_lines(t, a, "Wrote", text_newline(start), &text);
	return close_written(t, a, fd, fd_write(fd, buf_str(&text)) == 0, result);
}

static struct value *
file_truncate(struct task *t, const void *args)
{
	const struct write_args *a = args;
	int fd = open_in_place(t, a, O_WRONLY);

	return fd < 0 ? NULL : close_written(t, a, fd, ftruncate(fd, a->offset) == 0, value_none());
}

static struct value *
file_seek_write(struct task *t, const void *args)
{
	const struct write_args *a = args;
	struct str data =
	    a->data->kind == VALUE_BYTES ? a->data->str : value_show(t->arena, a->data);
	struct value *count = value_int(t->arena, (int64_t)data.len);
	int fd = open_in_place(t, a, O_WRONLY);

	return fd < 0 ?
	    NULL :
	    close_written(t, a, fd,
		lseek(fd, a->offset, SEEK_SET) >= 0 && fd_write(fd, data) == 0 && fsync(fd) == 0,
		count);
}

static struct value *
hashutil_base64_decodefile(struct task *t, const void *args)
{
	const struct write_args *a = args;
	struct str contents;

	if (base64_decode(t->arena, value_show(t->arena, a->data), &contents, t->err) < 0)
		return NULL;
	return write_whole(t, a, contents, value_bool(true));
}

const struct function_def file_write_functions[] = {
	DEFINE("file.append", "Adds lines at the end of a file.", lines_spec, struct write_args,
	    file_append),
	DEFINE("file.prepend", "Adds lines at the start of a file.", lines_spec, struct write_args,
	    file_prepend),
	DEFINE("file.seek_write", "Overwrites bytes within a file.", seek_write_spec,
	    struct write_args, file_seek_write),
	DEFINE("file.truncate", "Cuts a file off, or extends it.", truncate_spec, struct write_args,
	    file_truncate),
	DEFINE("file.write", "Replaces a file by these lines.", lines_spec, struct write_args,
	    file_write),
	DEFINE("hashutil.base64_decodefile", "Decodes base64 into a file.", decodefile_spec,
	    struct write_args, hashutil_base64_decodefile),
	{ .run = NULL },
};
