#include <errno.h>
#include <fcntl.h>
#include <stdint.h>
#include <string.h>
#include <sys/stat.h>
#include <unistd.h>

#include "base/arena.h"
#include "base/buf.h"
#include "base/charset.h"
#include "base/err.h"
#include "base/fs.h"
#include "base/line.h"
#include "base/macros.h"
#include "base/path.h"
#include "base/str.h"
#include "states/lib/paths.h"
#include "states/lib/perms.h"
#include "states/lib/text_file.h"
#include "states/lib/writer.h"
#include "thin/agent.h"
#include "thin/state.h"

#define BINARY_PROBE_SIZE ((size_t)512)
#define PIECE_SIZE (4 * KIB)
/* Each word takes a pass over the text, so for more it is quicker to look at every line. */
#define FOCUS_WORDS_MAX 8

/*
 * The text is split into lines only when one is asked for. The unused part of the array is a gap
 * that follows the edits, so that a pass that inserts or removes many lines takes linear time.
 */
struct text_draft {
	struct str whole; /* `ptr` is NULL after a line was edited */
	struct str *lines; /* with their ends; NULL until they are needed */
	size_t count;
	size_t gap_start;
	size_t gap_size;
	bool is_focused; /* an item of `lines` may be a whole run of lines that do not matter */
};

static int
too_large(const struct text_file *f)
{
	return err_set(
	    f->task->err, "%s is above %zu MiB, too large to edit", f->name, FS_READ_MAX / MIB);
}

static int
check_kind_and_size(const struct text_file *f)
{
	if (!S_ISREG(f->info.st_mode))
		return err_unmet(f->task->err, "%s is not a regular file", f->name);
	return f->info.st_size > (off_t)FS_READ_MAX ? too_large(f) : 0;
}

static int
read_open_file(struct text_file *f, int fd)
{
	struct buf bytes = buf_new(f->task->arena);
	ssize_t got;

	if (fstat(fd, &f->info) < 0)
		return err_sys(f->task->err, "cannot inspect %s", f->name);
	if (check_kind_and_size(f) < 0)
		return -1;
	/* The size is only a hint: the file may grow, and those in /proc claim to be empty. */
	buf_room(&bytes, (size_t)f->info.st_size + PIECE_SIZE);
	do {
		size_t room = MAX_OF((size_t)f->info.st_size, bytes.len) - bytes.len + PIECE_SIZE;

		got = read(fd, buf_room(&bytes, room), room);
		if (got < 0 && errno != EINTR)
			return err_sys(f->task->err, "cannot read %s", f->name);
		buf_commit(&bytes, (size_t)MAX_OF(got, 0));
		if (bytes.len > FS_READ_MAX)
			return too_large(f);
	} while (got != 0);
	f->exists = true;
	f->bytes = buf_str(&bytes);
	return 0;
}

/* Follows no link, lest a user swap one in and get another file's text written into their own. */
static int
read_bytes(struct text_file *f)
{
	struct err *e = f->task->err;
	const char *name;

	if (lstat(f->path, &f->info) < 0) {
		bool missing = errno == ENOENT || errno == ENOTDIR;

		return missing ? 0 : err_sys(e, "cannot inspect %s", f->name);
	}
	/* Merely opening a device can have effects. */
	int dir = check_kind_and_size(f) < 0 ? -1 : paths_open_parent(f->task, f->path, &name);
	if (dir < 0)
		return -1;
	int fd = openat(dir, name, O_RDONLY | O_NOFOLLOW | O_NONBLOCK | O_NOCTTY | O_CLOEXEC);
	int rc = fd < 0 ? err_sys(e, "cannot open %s", f->name) : read_open_file(f, fd);

	fd_close(&fd);
	close(dir);
	return rc;
}

static void
start_draft(struct text_file *f, struct str text)
{
	f->old = text;
	f->draft = ARENA_NEW(f->task->arena, struct text_draft);
	*f->draft = (struct text_draft){ .whole = text };
	f->newline = text_newline(text);
}

static int
refuse_unless_text(const struct text_file *f, struct str text)
{
	bool is_wide =
	    f->encoding != NULL && str_among(f->encoding, "utf16le utf16be utf32le utf32be");
	struct str start = str_slice(f->bytes, 0, 4);

	if (!is_wide &&
	    (str_starts(start, "\xff\xfe") || str_starts(start, "\xfe\xff") ||
		str_equal(start, STR("\0\0\xfe\xff"))))
		return err_set(f->task->err,
		    "%s is in UTF-16 or UTF-32, which is not edited without its encoding", f->name);
	if (str_has_nul(str_slice(text, 0, BINARY_PROBE_SIZE)))
		return err_set(f->task->err,
		    "%s is a binary file, or in UTF-16 or UTF-32, and is not edited as text",
		    f->name);
	/* All of it would count as one line, and be replaced or removed as one. */
	if (str_find(text, STR("\n")) == STR_NOT_FOUND &&
	    str_find(str_trim(text), STR("\r")) != STR_NOT_FOUND)
		return err_set(f->task->err,
		    "the lines of %s end in a carriage return alone; convert them to LF or CRLF",
		    f->name);
	return 0;
}

static int
decode(struct text_file *f, const char *encoding)
{
	struct task *t = f->task;
	struct str marked = f->bytes;

	/* An empty file gets the mark that its encoding starts with. */
	if (marked.len == 0 && charset_encode(t->arena, marked, encoding, "", &marked, t->err) < 0)
		return -1;
	struct str text = marked;

	f->encoding = charset_skip_mark(encoding, &text, t->err);
	if (f->encoding == NULL)
		return -1;
	f->mark = str_slice(marked, 0, marked.len - text.len);
	if (strcmp(f->encoding, "utf8") == 0)
		f->encoding = NULL;
	else if (charset_decode(t->arena, text, f->encoding, "strict", &text, t->err) < 0)
		return err_wrap(t->err, "%s", f->name);
	start_draft(f, text);
	return refuse_unless_text(f, text);
}

int
text_file_read(struct task *t, const char *name, const char *encoding, struct text_file *f)
{
	*f = (struct text_file){
		.task = t, .name = name, .path = paths_resolve(t, name), .bytes = STR("")
	};
	if (f->path == NULL || read_bytes(f) < 0)
		return -1;
	return decode(f, encoding != NULL ? encoding : "utf8");
}

int
text_file_open(struct task *t, const char *name, const char *encoding, struct text_file *f)
{
	state_note_managed(t, name);
	if (text_file_read(t, name, encoding, f) < 0)
		return -1;
	state_note_managed(t, f->path);
	return 0;
}

struct text_file
text_file_of(struct task *t, const char *name, struct str text)
{
	struct text_file f = { .task = t, .name = name, .mark = STR("") };

	f.bytes = (struct str){ str_dup(t->arena, text), text.len };
	start_draft(&f, f.bytes);
	return f;
}

static struct str *
line_at(const struct text_draft *d, size_t number)
{
	return &d->lines[number < d->gap_start ? number : number + d->gap_size];
}

struct str
text_file_text(const struct text_file *f)
{
	struct text_draft *d = f->draft;

	if (d->whole.ptr == NULL) {
		struct buf text = buf_new(f->task->arena);

		buf_room(&text, f->old.len + PIECE_SIZE);
		for (size_t i = 0; i < d->count; i++)
			buf_add(&text, *line_at(d, i));
		d->whole = (struct str){ buf_text(&text), text.len };
	}
	return d->whole;
}

void
text_file_set(struct text_file *f, struct str text)
{
	*f->draft = (struct text_draft){ .whole = { str_dup(f->task->arena, text), text.len } };
}

static struct text_draft *
split_draft(const struct text_file *f)
{
	struct text_draft *d = f->draft;
	struct str line;

	if (d->lines != NULL)
		return d;
	for (struct str rest = d->whole; text_next_line(&rest, &line);)
		d->count++;
	d->gap_size = 1;
	d->lines = arena_array(f->task->arena, d->count + d->gap_size, sizeof(*d->lines));
	for (struct str rest = d->whole; text_next_line(&rest, &line);)
		d->lines[d->gap_start++] = line;
	return d;
}

/* A copy in which letters have one case. Some other bytes become alike too, which does no harm. */
static struct str
folded(struct arena *ar, struct str text)
{
	uint64_t *copy = arena_array(ar, text.len / sizeof(*copy) + 1, sizeof(*copy));

	memcpy(copy, text.ptr, text.len);
	for (size_t i = 0; i <= text.len / sizeof(*copy); i++)
		copy[i] |= 0x2020202020202020;
	return (struct str){ (const char *)copy, text.len };
}

/* Where the first of the words comes next, from `start` on. `places` has each one's latest. */
static size_t
find_first(struct str text, size_t start, const struct str *words, size_t *places)
{
	size_t first = text.len;

	for (size_t i = 0; words[i].len > 0; i++) {
		if (places[i] <= start) {
			struct str rest = str_from(text, start);

			places[i] = start + MIN_OF(str_find(rest, words[i]), rest.len);
		}
		first = MIN_OF(first, places[i]);
	}
	return first;
}

void
text_file_focus(struct text_file *f, struct str wanted)
{
	struct arena *ar = f->task->arena;
	struct str text = text_file_text(f);
	struct text_draft d = { .whole = text, .is_focused = true };
	struct str words[FOCUS_WORDS_MAX + 1] = { 0 };
	size_t places[FOCUS_WORDS_MAX] = { 0 };
	size_t capacity = 0;

	if (!f->task->agent->options.shortcuts)
		return;
	for (size_t i = 0; str_next_word(&wanted, &words[i]); i++) {
		if (i == FOCUS_WORDS_MAX)
			return;
		words[i] = folded(ar, words[i]);
	}
	struct str searched = folded(ar, text);

	for (struct str rest = text; rest.len > 0; d.count++) {
		size_t start = text.len - rest.len;
		const char *run_end =
		    memrchr(rest.ptr, '\n', find_first(searched, start, words, places) - start);

		d.lines = arena_reserve(ar, d.lines, d.count, &capacity, sizeof(*d.lines));
		if (run_end != NULL) {
			d.lines[d.count] = str_slice(rest, 0, (size_t)(run_end - rest.ptr) + 1);
			rest = str_from(rest, d.lines[d.count].len);
		} else {
			text_next_line(&rest, &d.lines[d.count]);
		}
	}
	d.gap_start = d.count;
	d.gap_size = capacity - d.count;
	*f->draft = d;
}

size_t
text_file_count(const struct text_file *f)
{
	return split_draft(f)->count;
}

struct str
text_file_line(const struct text_file *f, size_t number)
{
	struct str line = text_chomp(*line_at(split_draft(f), number));

	return f->draft->is_focused && str_find(line, STR("\n")) != STR_NOT_FOUND ? STR("") : line;
}

static void
move_gap(struct text_draft *d, size_t start)
{
	for (; d->gap_start < start; d->gap_start++)
		d->lines[d->gap_start] = d->lines[d->gap_start + d->gap_size];
	for (; d->gap_start > start; d->gap_start--)
		d->lines[d->gap_start - 1 + d->gap_size] = d->lines[d->gap_start - 1];
}

static void
set_line(const struct text_file *f, size_t number, struct str text, const char *end)
{
	struct buf line = buf_new(f->task->arena);

	buf_add(&line, text);
	buf_add_text(&line, end);
	*line_at(f->draft, number) = buf_str(&line);
	f->draft->whole.ptr = NULL;
}

/* The line itself is left out of the message, since it may hold a password. */
static int
check_line(const struct text_file *f, struct str line)
{
	if (str_find(line, STR("\n")) != STR_NOT_FOUND ||
	    str_find(line, STR("\r")) != STR_NOT_FOUND || str_has_nul(line))
		return err_set(f->task->err,
		    "a value for %s holds a newline or a NUL, and would not stay on its line",
		    f->name);
	return 0;
}

int
text_file_replace(struct text_file *f, size_t number, struct str line)
{
	if (str_equal(line, text_file_line(f, number)))
		return 0;
	if (check_line(f, line) < 0)
		return -1;
	set_line(f, number, line, text_line_end(*line_at(f->draft, number)));
	return 0;
}

int
text_file_insert(struct text_file *f, size_t number, struct str line)
{
	struct text_draft *d = split_draft(f);

	if (check_line(f, line) < 0)
		return -1;
	if (number > 0 && !str_ends(*line_at(d, number - 1), "\n"))
		set_line(f, number - 1, *line_at(d, number - 1), f->newline);
	if (d->gap_size == 0) {
		struct str *larger = arena_array(f->task->arena, 2 * d->count, sizeof(*larger));

		d->lines = memcpy(larger, d->lines, d->count * sizeof(*larger));
		d->gap_start = d->gap_size = d->count;
	}
	move_gap(d, number);
	d->gap_start++;
	d->gap_size--;
	d->count++;
	set_line(f, number, line, f->newline);
	return 0;
}

int
text_file_append(struct text_file *f, struct str line)
{
	return text_file_insert(f, text_file_count(f), line);
}

void
text_file_remove(struct text_file *f, size_t number)
{
	struct text_draft *d = split_draft(f);

	move_gap(d, number);
	d->gap_size++;
	d->count--;
	d->whole.ptr = NULL;
}

bool
text_file_differs(const struct text_file *f)
{
	return !str_equal(f->old, text_file_text(f));
}

int
text_file_encode(const struct text_file *f, struct str *bytes)
{
	struct task *t = f->task;
	struct buf marked = buf_new(t->arena);

	*bytes = text_file_text(f);
	if (f->encoding != NULL &&
	    charset_encode(t->arena, *bytes, f->encoding, "strict", bytes, t->err) < 0)
		return err_wrap(t->err, "%s", f->name);
	if (f->mark.len > 0) {
		buf_add(&marked, f->mark);
		buf_add(&marked, *bytes);
		*bytes = buf_str(&marked);
	}
	return 0;
}

int
text_file_write(const struct text_file *f, struct perms perms)
{
	const char *parent = path_dirname(f->task->arena, f->path);
	struct str bytes;

	if (!text_file_differs(f))
		return 0;
	if (!fs_is_dir(parent))
		return err_unmet(f->task->err, "the directory %s does not exist", parent);
	state_note_managed(f->task, f->path);
	return text_file_encode(f, &bytes) < 0 ? -1 :
						 writer_replace(f->task, f->path, bytes, perms);
}
