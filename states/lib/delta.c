#include <endian.h>
#include <fcntl.h>
#include <string.h>
#include <sys/stat.h>
#include <unistd.h>

#include "base/arena.h"
#include "base/buf.h"
#include "base/digest.h"
#include "base/err.h"
#include "base/fs.h"
#include "base/macros.h"
#include "base/str.h"
#include "data/container.h"
#include "data/value.h"
#include "states/lib/delta.h"
#include "states/lib/paths.h"
#include "thin/agent.h"
#include "thin/master.h"
#include "wire/blocks.h"

/* Up to this size, a further round trip may cost more than it saves. */
#define SMALL_FILE_MAX ((int64_t)MIB)
/* Reading an old file must not take much longer than fetching the new one would. */
#define OLD_TO_NEW_MAX 4

struct rebuild {
	struct task *task;
	const struct master_file *file;
	struct sink sink;
	struct digest digest;
	int old;
	size_t block;
	size_t count;
	char *room; /* for one block */
};

/* Follows no link and opens no device. Its contents need no trust, since the result is checked. */
static int
open_old(struct task *t, const char *path, struct stat *info)
{
	const char *name;
	int dir = paths_open_parent(t, path, &name);
	int fd = -1;

	if (dir >= 0 && fstatat(dir, name, info, AT_SYMLINK_NOFOLLOW) == 0 &&
	    S_ISREG(info->st_mode))
		fd = openat(dir, name, O_RDONLY | O_NOFOLLOW | O_NONBLOCK | O_NOCTTY | O_CLOEXEC);
	if (fd >= 0 && (fstat(fd, info) < 0 || !S_ISREG(info->st_mode)))
		fd_close(&fd);
	fd_close(&dir);
	return fd;
}

/* Empty if it cannot be read. If it was needed, the digest will then be wrong. */
static struct str
read_block(const struct rebuild *r, size_t number)
{
	ssize_t size = pread(r->old, r->room, r->block, (off_t)number * (off_t)r->block);

	return (struct str){ r->room, (size_t)MAX_OF(size, 0) };
}

static int
add_bytes(void *context, struct str bytes, struct err *e)
{
	struct rebuild *r = context;

	digest_add(&r->digest, bytes);
	return r->sink.write(r->sink.context, bytes, e);
}

static int
add_piece(void *context, struct str piece, struct err *e)
{
	struct block_run run;

	if (piece.len < sizeof(run))
		return err_set(e, "the master's delta is malformed");
	memcpy(&run, piece.ptr, sizeof(run));
	for (size_t i = 0; i < be32toh(run.count); i++)
		if (add_bytes(context, read_block(context, be32toh(run.first) + i), e) < 0)
			return -1;
	return add_bytes(context, str_from(piece, sizeof(run)), e);
}

static const struct value *
ask(struct rebuild *r, bool with_sample)
{
	struct arena *ar = arena_new();
	struct value *question = dict_new(ar);
	struct buf sums = buf_new(ar);

	for (size_t i = 0; i < r->count; i += with_sample ? BLOCK_SAMPLE_STRIDE : 1) {
		uint64_t sum = htobe64(block_sum(read_block(r, i)));

		buf_add(&sums, (struct str){ (const char *)&sum, sizeof(sum) });
	}
	dict_set_text(question, "digest", r->file->digest);
	dict_set_int(question, "block", (int64_t)r->block);
	dict_set(question, "sums", value_bytes(ar, buf_str(&sums)));
	dict_set_bool(question, "sample", with_sample);
	const struct value *answer = master_stream(
	    r->task, "delta", question, (struct sink){ with_sample ? add_bytes : add_piece, r });

	arena_free(ar);
	return answer;
}

/* If the sample shows no likeness, the master sends the whole file in place of an answer. */
static int
rebuild(struct rebuild *r, int64_t old_size)
{
	/* The square root balances the bytes for sums against those around a change. */
	while (r->block < BLOCK_SIZE_MAX && (int64_t)r->block * (int64_t)r->block < old_size)
		r->block += BLOCK_SIZE_MIN;
	r->count = (size_t)MIN_OF(old_size / (int64_t)r->block, (int64_t)BLOCK_COUNT_MAX);
	r->room = arena_alloc(r->task->arena, r->block);
	digest_start(&r->digest, DIGEST_SHA256);
	const struct value *resembles = ask(r, true);

	if (resembles == NULL || (value_truthy(resembles) && ask(r, false) == NULL))
		return -1;
	return strcmp(digest_finish(r->task->arena, &r->digest), r->file->digest) == 0;
}

int
delta_fetch(struct task *t, const struct master_file *file, const char *old, struct sink sink)
{
	struct rebuild r = { .task = t, .file = file, .sink = sink, .block = BLOCK_SIZE_MIN };
	struct stat info;

	if (file->size <= SMALL_FILE_MAX || file->digest == NULL || !t->agent->options.shortcuts ||
	    t->agent->options.offline || master_has_kept(t->agent, file) ||
	    (r.old = open_old(t, old, &info)) < 0)
		return 0;
	int rc = info.st_size >= (off_t)BLOCK_SIZE_MIN ?
	    rebuild(&r, MIN_OF(info.st_size, OLD_TO_NEW_MAX * file->size)) :
	    0;

	fd_close(&r.old);
	return rc;
}
