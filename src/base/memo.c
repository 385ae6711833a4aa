#include <errno.h>
#include <pthread.h>
#include <stdatomic.h>
#include <string.h>
#include <sys/mman.h>
#include <time.h>

#include "base/digest.h"
#include "base/macros.h"
#include "base/memo.h"
#include "base/proc.h"
#include "base/pulse.h"
#include "base/str.h"

#define BUCKET_COUNT 1024
#define NANOSECONDS 1000000000
#define LOCK_TRY_NANOSECONDS 50000000
/* Only the pages that are used take up memory. */
#define SPACE (64 * MIB)
#define CHEAP_SPACE (8 * MIB)

struct entry {
	const struct entry *next;
	char key_digest[2 * SHA256_DIGEST_LENGTH];
	size_t len;
	char answer[];
};

struct bucket {
	pthread_mutex_t mutex;
	const struct entry *first;
};

/* Forked processes have the table at the same address, so it can hold pointers. */
static struct table {
	struct bucket buckets[BUCKET_COUNT];
	atomic_size_t used;
	atomic_size_t cheap_bytes;
	max_align_t space[SPACE / sizeof(max_align_t)];
} * table;

enum asking {
	ASK_PLAIN,
	ASK_CHEAP,
	ASK_IN_PLACE,
};

static int locks_held;

void
memo_share(void)
{
	if (table != NULL)
		return;
	void *shared = mmap(NULL, sizeof(*table), PROT_READ | PROT_WRITE,
	    MAP_SHARED | MAP_ANONYMOUS | MAP_NORESERVE, -1, 0);

	if (shared == MAP_FAILED)
		return;
	/* Keep the table out of core dumps, since it holds decrypted secrets. */
	madvise(shared, sizeof(*table), MADV_DONTDUMP);
	table = shared;
	for (size_t i = 0; i < BUCKET_COUNT; i++)
		proc_share_mutex(&table->buckets[i].mutex);
}

void
memo_release(void)
{
	if (table != NULL)
		munmap(table, sizeof(*table));
	table = NULL;
}

/* The entry is linked in last, so a worker that dies here leaves the bucket consistent. */
static void
remember(struct bucket *bucket, const char *key_digest, struct str answer)
{
	size_t units = (sizeof(struct entry) + answer.len) / sizeof(max_align_t) + 1;

	if (table->used > COUNT_OF(table->space) || units > COUNT_OF(table->space))
		return;
	size_t start = atomic_fetch_add(&table->used, units);
	if (start + units > COUNT_OF(table->space))
		return;
	struct entry *entry = (struct entry *)&table->space[start];
	entry->next = bucket->first;
	entry->len = answer.len;
	memcpy(entry->key_digest, key_digest, sizeof(entry->key_digest));
	memcpy(entry->answer, answer.ptr, answer.len);
	bucket->first = entry;
}

/* The lock's holder may be waiting for a program or a host, so this calls pulse() as it waits. */
static int
lock_bucket(struct bucket *bucket, struct err *e)
{
	for (;;) {
		struct timespec limit;

		clock_gettime(CLOCK_REALTIME, &limit);
		limit.tv_nsec += LOCK_TRY_NANOSECONDS;
		limit.tv_sec += limit.tv_nsec / NANOSECONDS;
		limit.tv_nsec %= NANOSECONDS;
		int outcome = pthread_mutex_timedlock(&bucket->mutex, &limit);

		if (outcome == EOWNERDEAD)
			pthread_mutex_consistent(&bucket->mutex);
		if (outcome != ETIMEDOUT)
			return 0;
		if (pulse(e) < 0)
			return -1;
	}
}

static bool
take_cheap_space(struct str answer)
{
	size_t size = sizeof(struct entry) + answer.len;

	if (table->cheap_bytes + size > CHEAP_SPACE)
		return false;
	table->cheap_bytes += size;
	return true;
}

static int
ask(struct arena *ar, struct memo_question question, enum asking how, struct str *answer,
    struct err *e)
{
	/* Two workers that each took a second lock could wait for each other. */
	if (table == NULL || locks_held > 0)
		return question.answer(ar, question.context, answer, e);
	const char *key_digest = digest_of(ar, DIGEST_SHA256, question.key);
	int64_t hash = 0;
	int rc = 0;

	str_to_int(str_slice(str_of(key_digest), 0, 4), 16, &hash);
	struct bucket *bucket = &table->buckets[hash % BUCKET_COUNT];
	if (lock_bucket(bucket, e) < 0)
		return -1;
	locks_held++;

	const struct entry *entry = bucket->first;
	while (
	    entry != NULL && memcmp(entry->key_digest, key_digest, sizeof(entry->key_digest)) != 0)
		entry = entry->next;
	if (entry != NULL && how == ASK_IN_PLACE)
		*answer = (struct str){ entry->answer, entry->len };
	else if (entry != NULL)
		*answer = (struct str){ str_dup(ar, (struct str){ entry->answer, entry->len }),
			entry->len };
	else if ((rc = question.answer(ar, question.context, answer, e)) == 0 &&
	    (how != ASK_CHEAP || take_cheap_space(*answer)))
		remember(bucket, key_digest, *answer);
	locks_held--;
	pthread_mutex_unlock(&bucket->mutex);
	return rc;
}

int
memo_ask(struct arena *ar, struct memo_question question, struct str *answer, struct err *e)
{
	return ask(ar, question, ASK_PLAIN, answer, e);
}

int
memo_ask_cheap(struct arena *ar, struct memo_question question, struct str *answer, struct err *e)
{
	return ask(ar, question, ASK_CHEAP, answer, e);
}

int
memo_ask_in_place(
    struct arena *ar, struct memo_question question, struct str *answer, struct err *e)
{
	return ask(ar, question, ASK_IN_PLACE, answer, e);
}
