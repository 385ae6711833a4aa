#include <errno.h>
#include <fcntl.h>
#include <string.h>
#include <sys/file.h>
#include <unistd.h>

#include "base/arena.h"
#include "base/buf.h"
#include "base/err.h"
#include "base/file_version.h"
#include "base/fs.h"
#include "base/path.h"
#include "base/random.h"
#include "base/str.h"
#include "data/container.h"
#include "data/value.h"
#include "thin/undo/journal.h"
#include "wire/frame.h"

#define FORMAT_VERSION 1
#define ID_BYTES ((size_t)8)
#define RECORDS_FILE "undo"
#define CONTENTS_FILE "undo-contents"
/* The run directory, the thin directory and its parent may all have new entries. */
#define NEW_LEVELS 3

bool
undo_journal_exists(struct arena *ar, const char *run_dir)
{
	return fs_exists(path_join(ar, run_dir, RECORDS_FILE));
}

static int
cannot_write(const struct undo_journal *j)
{
	return err_sys(j->err, "cannot keep what a rollback needs");
}

static void
sync_dir(const char *dir)
{
	int fd = open(dir, O_RDONLY | O_DIRECTORY | O_NONBLOCK | O_CLOEXEC);

	fsync(fd);
	fd_close(&fd);
}

static int
write_header(struct undo_journal *j)
{
	struct value *header = dict_new(j->arena);
	const char *dir = j->run_dir;

	dict_set_int(header, "version", FORMAT_VERSION);
	dict_set_text(header, "id", random_hex(j->arena, ID_BYTES));
	dict_set_text(header, "boot", file_version_kernel(j->arena));
	for (int i = 0; i < NEW_LEVELS; i++, dir = path_dirname(j->arena, dir))
		sync_dir(dir);
	return undo_journal_add(j, header) < 0 ? -1 : 0;
}

int
undo_journal_open(struct arena *ar, const char *run_dir, struct undo_journal *j, struct err *e)
{
	const int flags = O_RDWR | O_CREAT | O_NOFOLLOW | O_CLOEXEC;
	mode_t inherited = umask(077);

	*j = (struct undo_journal){ .arena = ar, .err = e, .run_dir = run_dir };
	j->contents = open(path_join(ar, run_dir, CONTENTS_FILE), flags, 0600);
	j->records = j->contents < 0 ? -1 : open(path_join(ar, run_dir, RECORDS_FILE), flags, 0600);
	umask(inherited);
	if (j->records < 0 || flock(j->records, LOCK_EX) < 0) {
		cannot_write(j);
		undo_journal_close(j, true);
		return -1;
	}
	j->records_start = lseek(j->records, 0, SEEK_END);
	j->contents_start = lseek(j->contents, 0, SEEK_END);
	return j->records_start == 0 ? write_header(j) : 0;
}

void
undo_journal_close(struct undo_journal *j, bool keep)
{
	int cause = errno;

	if (!keep && j->records >= 0 && ftruncate(j->records, j->records_start) == 0 &&
	    ftruncate(j->contents, j->contents_start) == 0)
		fdatasync(j->records);
	fd_close(&j->contents);
	fd_close(&j->records);
	errno = cause;
}

int64_t
undo_journal_add(struct undo_journal *j, const struct value *record)
{
	struct buf frame = buf_new(j->arena);
	off_t number = lseek(j->records, 0, SEEK_END);

	if (frame_build(&frame, (struct message){ MESSAGE_STATE, (struct value *)record }, NULL,
		j->err) < 0)
		return -1;
	if (fd_write(j->records, buf_str(&frame)) == 0)
		return number;
	cannot_write(j);
	/* Half a record would hide all later ones. */
	return ftruncate(j->records, number) < 0 ? cannot_write(j) : -1;
}

int
undo_journal_amend(struct undo_journal *j, int64_t number, const char *key, struct value *member)
{
	struct value *amendment = dict_new(j->arena);

	dict_set_int(amendment, "amends", number);
	dict_set(amendment, key, member);
	return undo_journal_add(j, amendment) < 0 ? -1 : 0;
}

int
undo_journal_sync(struct undo_journal *j)
{
	return fdatasync(j->records) < 0 ? cannot_write(j) : 0;
}

/* NULL at the end, and where a record is not whole. */
static struct value *
read_record(struct undo_journal *j, off_t *at)
{
	char bytes[FRAME_HEADER_SIZE];
	struct frame_header header;
	struct message message = { 0 };
	struct err ignored;

	if (pread(j->records, bytes, sizeof(bytes), *at) != FRAME_HEADER_SIZE ||
	    frame_read_header(bytes, &header, &ignored) < 0)
		return NULL;
	char *body = arena_alloc(j->arena, header.size + 1);

	if (pread(j->records, body, header.size, *at + FRAME_HEADER_SIZE) != (ssize_t)header.size ||
	    frame_read_body(j->arena, header, body, &message, &ignored) < 0 ||
	    message.body->kind != VALUE_DICT)
		return NULL;
	dict_set_int(message.body, "number", *at);
	*at += (off_t)(FRAME_HEADER_SIZE + header.size);
	return message.body;
}

struct value *
undo_journal_read(struct undo_journal *j)
{
	struct value *by_number = dict_new(j->arena);
	struct value *records = list_new(j->arena);
	off_t at = 0;
	const struct value *header = read_record(j, &at);

	if (header != NULL && dict_int(header, "version", 0) != FORMAT_VERSION)
		return err_null(
		    j->err, "%s has an undo journal of another version of thinctl", j->run_dir);
	j->same_boot = value_is_text(dict_get(header, "boot"), file_version_kernel(j->arena));
	if (j->id != NULL && value_is_text(dict_get(header, "id"), j->id))
		at = j->read_up_to;
	j->id = dict_text(header, "id");
	for (struct value *record; (record = read_record(j, &at)) != NULL;) {
		const struct value *amends = dict_take(record, "amends");

		if (amends == NULL) {
			dict_put(by_number, dict_get(record, "number"), record);
		} else if (dict_find(by_number, amends) != NULL) {
			dict_take(record, "number");
			dict_extend(dict_find(by_number, amends), record);
		}
	}
	for (size_t i = 0; i < by_number->len; i++)
		if (dict_get(by_number->items[i], "dropped") == NULL)
			list_add(records, by_number->items[i]);
	j->read_up_to = at;
	/* On a disk that has become read-only, the rest of the host can still be rolled back. */
	if (ftruncate(j->records, at) < 0)
		cannot_write(j);
	return records;
}

int
undo_journal_commit(struct arena *ar, const char *run_dir, struct err *e)
{
	struct value *dirs = container_new(ar, VALUE_SET);
	struct undo_journal j;

	if (!undo_journal_exists(ar, run_dir))
		return 0;
	const struct value *records =
	    undo_journal_open(ar, run_dir, &j, e) == 0 ? undo_journal_read(&j) : NULL;

	for (size_t i = 0; records != NULL && i < records->len; i++)
		if (dict_text(records->items[i], "path") != NULL)
			set_add(dirs,
			    value_text(ar, path_dirname(ar, dict_text(records->items[i], "path"))));
	for (size_t i = 0; i < dirs->len; i++)
		sync_dir(dirs->keys[i]->str.ptr);
	int rc = fs_remove(path_join(ar, run_dir, RECORDS_FILE), e);

	sync_dir(run_dir);
	undo_journal_close(&j, true);
	return rc;
}
