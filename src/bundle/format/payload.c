#include <fcntl.h>
#include <inttypes.h>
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
#include "bundle/format/age.h"
#include "bundle/format/payload.h"
#include "data/container.h"
#include "data/json.h"
#include "data/value.h"

#define MAGIC "\nthinctl-bundle "
/* The version, the size of the sections and that of the manifest, and then the digest and a
 * newline. */
#define TRAILER_FORMAT MAGIC "%04d %020" PRIu64 " %010zu "
#define DIGEST_SIZE 64
#define TRAILER_SIZE (sizeof(MAGIC "0000 00000000000000000000 0000000000 ") + DIGEST_SIZE)
#define MANIFEST_MAX (16 * MIB)
/* An age header takes about a hundred bytes for each host. */
#define AGE_HEADER_MAX (4 * MIB)
#define DAMAGED "the bundle is damaged or cut short"

static int
emit(struct payload_writer *w, struct str bytes, struct err *e)
{
	digest_add(&w->digest, bytes);
	w->size += bytes.len;
	return fd_write(w->fd, bytes) < 0 ? err_sys(e, "cannot write %s", w->path) : 0;
}

int
payload_create(
    struct payload_writer *w, struct arena *ar, const char *path, struct str prefix, struct err *e)
{
	*w = (struct payload_writer){ .arena = ar,
		.path = path,
		.fd = open(path, O_WRONLY | O_CREAT | O_EXCL | O_CLOEXEC, 0600),
		.start = prefix.len,
		.pending = buf_new(ar) };
	if (w->fd < 0 || fchmod(w->fd, 0600) < 0)
		return err_sys(e, "cannot create %s", path);
	digest_start(&w->digest, DIGEST_SHA256);
	return emit(w, prefix, e);
}

int
payload_begin_section(struct payload_writer *w, const struct age_party *to, struct err *e)
{
	struct buf header = buf_new(w->arena);

	w->section_start = w->size;
	w->encrypting = to != NULL;
	return to != NULL && age_write_header(&header, *to, &w->age, e) < 0 ?
	    -1 :
	    emit(w, buf_str(&header), e);
}

static int
seal_pending(struct payload_writer *w, bool last, struct err *e)
{
	char sealed[AGE_CHUNK_SIZE + AGE_TAG_SIZE];
	struct str plain = buf_str(&w->pending);

	if (age_seal_chunk(&w->age, plain, last, sealed, e) < 0)
		return -1;
	buf_truncate(&w->pending, 0);
	return emit(w, (struct str){ sealed, plain.len + AGE_TAG_SIZE }, e);
}

/* The last chunk is encrypted differently, so a full chunk is held back until more data follows. */
static int
write_piece(void *context, struct str piece, struct err *e)
{
	struct payload_writer *w = context;

	while (w->encrypting && piece.len > 0) {
		if (w->pending.len == AGE_CHUNK_SIZE && seal_pending(w, false, e) < 0)
			return -1;
		size_t room = AGE_CHUNK_SIZE - w->pending.len;

		buf_add(&w->pending, str_slice(piece, 0, room));
		piece = str_from(piece, room);
	}
	return emit(w, piece, e);
}

struct sink
payload_sink(struct payload_writer *w)
{
	return (struct sink){ write_piece, w };
}

struct value *
payload_end_section(struct payload_writer *w, struct err *e)
{
	struct value *entry = dict_new(w->arena);

	if (w->encrypting && seal_pending(w, true, e) < 0)
		return NULL;
	dict_set_int(entry, "offset", (int64_t)(w->section_start - w->start));
	dict_set_int(entry, "size", (int64_t)(w->size - w->section_start));
	dict_set_bool(entry, "encrypted", w->encrypting);
	return entry;
}

const char *
payload_finish(struct payload_writer *w, const struct value *manifest, struct err *e)
{
	struct buf tail = buf_new(w->arena);

	if (json_write(&tail, manifest, (struct json_format){ 0 }, e) < 0)
		return NULL;
	buf_printf(&tail, TRAILER_FORMAT, BUNDLE_FORMAT_VERSION, w->size - w->start, tail.len);
	if (emit(w, buf_str(&tail), e) < 0)
		return NULL;
	struct digest so_far = w->digest;

	if (emit(w, str_of(str_printf(w->arena, "%s\n", digest_finish(w->arena, &so_far))), e) < 0)
		return NULL;
	if (fsync(w->fd) < 0)
		return err_null_sys(e, "cannot write %s", w->path);
	fd_close(&w->fd);
	return digest_finish(w->arena, &w->digest);
}

static int
read_at(int fd, uint64_t offset, char *out, size_t size, struct err *e)
{
	for (size_t have = 0; have < size;) {
		ssize_t got = pread(fd, out + have, size - have, (off_t)(offset + have));

		if (got <= 0)
			return got < 0 ? err_sys(e, "cannot read the bundle") : err_set(e, DAMAGED);
		have += (size_t)got;
	}
	return 0;
}

static bool
is_list_of_text(const struct value *v)
{
	for (size_t i = 0; v != NULL && i < v->len; i++)
		if (v->items[i]->kind != VALUE_STR)
			return false;
	return value_is(v, VALUE_LIST);
}

static int
read_manifest(struct payload *p, size_t size, struct err *e)
{
	char *text = arena_alloc(p->arena, size + 1);

	if (read_at(p->fd, p->start + p->size, text, size, e) < 0)
		return -1;
	p->manifest = json_parse(p->arena, (struct str){ text, size }, NULL, e);
	if (!value_is(dict_get(p->manifest, "hosts"), VALUE_DICT) ||
	    !value_is(dict_get(p->manifest, "tree"), VALUE_DICT) ||
	    !is_list_of_text(dict_get(p->manifest, "apply")) ||
	    !is_list_of_text(dict_get(p->manifest, "environments")))
		return err_set(e, DAMAGED);
	return 0;
}

int
payload_open(struct payload *p, struct arena *ar, int fd, struct err *e)
{
	char trailer[TRAILER_SIZE];
	struct str rest = { trailer, TRAILER_SIZE };
	int64_t numbers[3];
	struct stat info;
	struct str word;

	if (fstat(fd, &info) < 0 || !S_ISREG(info.st_mode) || (uint64_t)info.st_size < TRAILER_SIZE)
		return err_set(e, "this is not a bundle");
	*p = (struct payload){ .arena = ar, .fd = fd, .file_size = (uint64_t)info.st_size };
	uint64_t room = p->file_size - TRAILER_SIZE;

	if (read_at(fd, room, trailer, TRAILER_SIZE, e) < 0)
		return -1;
	if (!str_skip(&rest, MAGIC))
		return err_set(e, "this is not a bundle, or it is damaged or cut short");
	for (size_t i = 0; i < COUNT_OF(numbers); i++)
		if (!str_cut(rest, " ", &word, &rest) || !str_to_int(word, 10, &numbers[i]) ||
		    numbers[i] < 0)
			return err_set(e, DAMAGED);
	if (numbers[0] != BUNDLE_FORMAT_VERSION)
		return err_set(e,
		    "the bundle has format %" PRId64 ", and this thinctl reads only %d", numbers[0],
		    BUNDLE_FORMAT_VERSION);
	if (rest.len != DIGEST_SIZE + 1 || !str_ends(rest, "\n") ||
	    (uint64_t)numbers[2] > MIN_OF(room, MANIFEST_MAX) ||
	    (uint64_t)numbers[1] > room - (uint64_t)numbers[2])
		return err_set(e, DAMAGED);
	p->claimed_digest = str_dup(ar, str_slice(rest, 0, DIGEST_SIZE));
	p->size = (uint64_t)numbers[1];
	p->start = room - (uint64_t)numbers[2] - p->size;
	return read_manifest(p, (size_t)numbers[2], e);
}

const char *
payload_check(const struct payload *p, struct err *e)
{
	uint64_t covered = p->file_size - DIGEST_SIZE - 1;
	char piece[128 * KIB];
	struct digest digest;

	digest_start(&digest, DIGEST_SHA256);
	for (uint64_t at = 0; at < covered; at += sizeof(piece)) {
		size_t size = (size_t)MIN_OF(sizeof(piece), covered - at);

		if (read_at(p->fd, at, piece, size, e) < 0)
			return NULL;
		digest_add(&digest, (struct str){ piece, size });
	}
	struct digest so_far = digest;

	if (strcmp(digest_finish(p->arena, &so_far), p->claimed_digest) != 0)
		return err_null(e, DAMAGED);
	digest_add(&digest, str_of(str_printf(p->arena, "%s\n", p->claimed_digest)));
	return digest_finish(p->arena, &digest);
}

static int
unlock(struct section *s, struct age_party with, struct err *e)
{
	struct arena *ar = arena_new();
	size_t size = (size_t)MIN_OF(s->end - s->at, AGE_HEADER_MAX);
	char *start = arena_alloc(ar, size);
	size_t used = read_at(s->fd, s->at, start, size, e) == 0 ?
	    age_read_header(ar, (struct str){ start, size }, with, &s->age, e) :
	    0;

	s->at += used;
	arena_free(ar);
	return used > 0 ? 0 : -1;
}

struct section *
payload_section(
    const struct payload *p, const struct value *entry, struct age_party with, struct err *e)
{
	uint64_t offset = (uint64_t)dict_int(entry, "offset", -1);
	uint64_t size = (uint64_t)dict_int(entry, "size", -1);

	if (offset > p->size || size > p->size - offset)
		return err_null(e, DAMAGED);
	struct section *s = ARENA_NEW(p->arena, struct section);

	s->fd = p->fd;
	s->at = p->start + offset;
	s->end = s->at + size;
	s->encrypted = value_truthy(dict_get(entry, "encrypted"));
	if (s->encrypted && with.keys == NULL && with.passphrase == NULL)
		return err_null(e, "it is encrypted");
	return s->encrypted && unlock(s, with, e) < 0 ? NULL : s;
}

int
section_read(struct section *s, struct str *piece, struct err *e)
{
	size_t size = (size_t)MIN_OF(s->end - s->at, sizeof(s->sealed));

	*piece = STR("");
	if (s->ended)
		return 0;
	if (read_at(s->fd, s->at, s->sealed, size, e) < 0)
		return -1;
	s->at += size;
	s->ended = s->at == s->end;
	if (s->encrypted &&
	    age_open_chunk(&s->age, (struct str){ s->sealed, size }, s->ended, s->plain, e) < 0)
		return -1;
	*piece = s->encrypted ? (struct str){ s->plain, size - AGE_TAG_SIZE } :
				(struct str){ s->sealed, size };
	return 0;
}

int
section_read_all(struct arena *ar, struct section *s, struct str *contents, struct err *e)
{
	struct buf all = buf_new(ar);
	struct sink sink = sink_to_buf(&all);
	struct str piece;

	while (!s->ended)
		if (section_read(s, &piece, e) < 0 || sink.write(sink.context, piece, e) < 0)
			return -1;
	*contents = buf_str(&all);
	return 0;
}
