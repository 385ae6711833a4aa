#include <endian.h>
#include <fcntl.h>
#include <string.h>
#include <sys/stat.h>
#include <unistd.h>

#include "base/arena.h"
#include "base/err.h"
#include "base/fs.h"
#include "base/macros.h"
#include "base/pulse.h"
#include "base/str.h"
#include "data/container.h"
#include "data/value.h"
#include "sls/files/grant.h"
#include "sls/plan/delta.h"
#include "wire/blocks.h"

#define NO_BLOCK SIZE_MAX
/* The table has this many slots for each block, so that most look-ups end at an empty one. */
#define SLOTS_PER_BLOCK 8
/* A block that finds no slot in so many tries is left out, so no choice of sums slows a search. */
#define TRIES_MAX 8
#define SAMPLED_PLACES 8
/* After a miss, the search leaps by this share of what it has missed, up to so many blocks. */
#define LEAP_SHARE 8
#define LEAP_BLOCKS_MAX 64
#define LITERAL_MAX (256 * KIB)
/* A longer run is sent in parts, so that the host copies while the master searches. */
#define RUN_MAX (16 * MIB)

struct search {
	struct err *err;
	struct sink sink;
	const struct value *blob;
	int fd; /* -1 if the blob has the bytes themselves */
	uint64_t size;
	char *room; /* for what is being read, after a struct block_run */

	size_t block;
	uint64_t first_weight; /* of a block's first byte in its sum */
	struct str sums;
	size_t count;
	uint32_t *slots; /* each has a block's number plus one, or 0 */
	unsigned slot_bits;

	uint64_t done; /* the file up to here is sent, or is in the run */
	size_t run_first;
	size_t run_count;
};

static uint64_t
sum_at(const struct search *s, size_t number)
{
	uint64_t sum;

	memcpy(&sum, s->sums.ptr + number * sizeof(sum), sizeof(sum));
	return be64toh(sum);
}

/* The slot that has this sum, or the empty one where it belongs, or NULL. */
static uint32_t *
slot_for(const struct search *s, uint64_t sum)
{
	uint32_t *slot = s->slots + (sum >> (64 - s->slot_bits));

	for (const uint32_t *end = slot + TRIES_MAX; slot < end; slot++)
		if (*slot == 0 || sum_at(s, *slot - 1) == sum)
			return slot;
	return NULL;
}

static size_t
look_up(const struct search *s, uint64_t sum)
{
	const uint32_t *slot = slot_for(s, sum);

	return slot != NULL && *slot != 0 ? *slot - 1 : NO_BLOCK;
}

static void
index_blocks(struct search *s, struct arena *ar)
{
	while (((size_t)1 << s->slot_bits) < s->count * SLOTS_PER_BLOCK)
		s->slot_bits++;
	s->slots = arena_array(ar, ((size_t)1 << s->slot_bits) + TRIES_MAX, sizeof(*s->slots));
	for (size_t i = 0; i < s->count; i++) {
		uint32_t *slot = slot_for(s, sum_at(s, i));

		if (slot != NULL && *slot == 0)
			*slot = (uint32_t)i + 1;
	}
	s->first_weight = 1;
	for (size_t i = 0; i < s->block; i++)
		s->first_weight *= BLOCK_SUM_FACTOR;
}

/* Reads `size` bytes, or up to the file's end. They are valid until the next call. */
static int
read_at(const struct search *s, uint64_t offset, size_t size, struct str *bytes)
{
	char *start = s->room + sizeof(struct block_run);

	size = (size_t)MIN_OF(size, s->size - offset);
	*bytes = (struct str){ start, size };
	if (s->fd < 0)
		memcpy(start, s->blob->str.ptr + offset, size);
	else if (pread(s->fd, start, size, (off_t)offset) != (ssize_t)size)
		return err_set(s->err, "cannot read all of %s", s->blob->str.ptr);
	return pulse(s->err);
}

/*
 * Looks for a block that starts within one block's length of `*at`, and moves `*at` to it. Wherever
 * the file has two of the host's blocks in a row, that finds one. Returns 1, 0 or -1.
 */
static int
find_block(const struct search *s, uint64_t *at, size_t *number)
{
	size_t next = s->run_first + s->run_count;
	struct str window;

	if (*at + s->block > s->size)
		return 0;
	if (read_at(s, *at, s->block, &window) < 0)
		return -1;
	uint64_t sum = block_sum(window);

	/* Among equal blocks, the one that continues the run costs nothing to send. */
	*number = next < s->count && sum_at(s, next) == sum ? next : look_up(s, sum);
	if (*number == NO_BLOCK && read_at(s, *at, 2 * s->block - 1, &window) < 0)
		return -1;
	const unsigned char *bytes = (const unsigned char *)window.ptr;
	size_t shift = 0;

	for (; *number == NO_BLOCK && shift + s->block < window.len; shift++) {
		sum = (sum - bytes[shift] * s->first_weight + bytes[shift + s->block]) *
		    BLOCK_SUM_FACTOR;
		*number = look_up(s, sum);
	}
	if (*number == NO_BLOCK)
		return 0;
	*at += shift;
	return 1;
}

/* Whether a block of the sample is near one of a few places, however far it has moved. */
static int
resembles(const struct search *s)
{
	for (uint64_t place = 0; place < SAMPLED_PLACES; place++) {
		for (uint64_t i = 0; i < BLOCK_SAMPLE_STRIDE; i++) {
			uint64_t at = s->size / SAMPLED_PLACES * place + i * s->block;
			size_t number;
			int found = find_block(s, &at, &number);

			if (found != 0)
				return found;
		}
	}
	return 0;
}

/* Sends the run, and after it the file's own bytes up to `end`. */
static int
send_up_to(struct search *s, uint64_t end)
{
	while (s->run_count > 0 || s->done < end) {
		struct block_run run = { htobe32((uint32_t)s->run_first),
			htobe32((uint32_t)s->run_count) };
		struct str bytes;

		memcpy(s->room, &run, sizeof(run));
		if (read_at(s, s->done, (size_t)MIN_OF(LITERAL_MAX, end - s->done), &bytes) < 0 ||
		    s->sink.write(s->sink.context, (struct str){ s->room, sizeof(run) + bytes.len },
			s->err) < 0)
			return -1;
		s->done += bytes.len;
		s->run_first += s->run_count;
		s->run_count = 0;
	}
	return 0;
}

/* A leap may have passed over blocks that come right before the one that was found. */
static int
step_back(const struct search *s, uint64_t *at, size_t *number)
{
	struct str bytes;

	while (*at - s->done >= s->block) {
		if (read_at(s, *at - s->block, s->block, &bytes) < 0)
			return -1;
		size_t earlier = look_up(s, block_sum(bytes));

		if (earlier == NO_BLOCK)
			break;
		*at -= s->block;
		*number = earlier;
	}
	return 0;
}

static int
add_to_run(struct search *s, uint64_t at, size_t number)
{
	bool continues = at == s->done && number == s->run_first + s->run_count &&
	    s->run_count * s->block < RUN_MAX;

	if (!continues && send_up_to(s, at) < 0)
		return -1;
	if (s->run_count++ == 0)
		s->run_first = number;
	s->done += s->block;
	return 0;
}

static int
send_delta(struct search *s)
{
	for (uint64_t at = 0; at < s->size;) {
		size_t number;
		int found = find_block(s, &at, &number);

		if (found == 0)
			at += s->block +
			    MIN_OF((at - s->done) / LEAP_SHARE, LEAP_BLOCKS_MAX * s->block);
		else if (found < 0 || step_back(s, &at, &number) < 0 ||
		    add_to_run(s, at, number) < 0)
			return -1;
		else
			at = s->done;
	}
	return send_up_to(s, s->size);
}

static int
read_question(struct search *s, const struct value *sums, int64_t block)
{
	if (!value_is(sums, VALUE_BYTES) || sums->str.len == 0 ||
	    sums->str.len % sizeof(uint64_t) != 0 ||
	    sums->str.len / sizeof(uint64_t) > BLOCK_COUNT_MAX || block < (int64_t)BLOCK_SIZE_MIN ||
	    block > (int64_t)BLOCK_SIZE_MAX)
		return err_set(s->err, "the agent's list of blocks is malformed");
	s->block = (size_t)block;
	s->sums = sums->str;
	s->count = sums->str.len / sizeof(uint64_t);
	return 0;
}

static int
open_blob(struct search *s)
{
	struct stat info;

	s->size = s->blob->str.len;
	if (s->blob->kind != VALUE_STR)
		return 0;
	s->fd = open(s->blob->str.ptr, O_RDONLY | O_NONBLOCK | O_NOCTTY | O_CLOEXEC);
	if (s->fd < 0 || fstat(s->fd, &info) < 0)
		return err_sys(s->err, "cannot open %s", s->blob->str.ptr);
	s->size = (uint64_t)info.st_size;
	return 0;
}

struct value *
delta_serve(struct grants *g, struct arena *ar, const struct value *question, struct sink sink,
    struct err *e)
{
	const char *digest = dict_text(question, "digest");
	bool is_sample = value_truthy(dict_get(question, "sample"));
	struct search s = { .err = e, .sink = sink, .fd = -1 };

	if (read_question(&s, dict_get(question, "sums"), dict_int(question, "block", 0)) < 0 ||
	    (s.blob = grant_blob(g, digest != NULL ? digest : "", e)) == NULL)
		return NULL;
	s.room = arena_alloc(ar, sizeof(struct block_run) + MAX_OF(2 * s.block, LITERAL_MAX));
	index_blocks(&s, ar);
	int rc = open_blob(&s) < 0 ? -1 : is_sample ? resembles(&s) : send_delta(&s);

	fd_close(&s.fd);
	if (rc == 0 && is_sample)
		rc = grant_stream(g, digest, sink, e);
	return rc < 0 ? NULL : value_bool(rc > 0);
}
