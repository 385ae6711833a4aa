/* A cache in shared memory, so that the workers of a run compute each answer only once. */
#ifndef THINCTL_BASE_MEMO_H
#define THINCTL_BASE_MEMO_H

#include "base/arena.h"
#include "base/err.h"
#include "base/str.h"

struct memo_question {
	struct str key;
	/* Computes the answer, which must be allocated in the arena. An error is not cached. */
	int (*answer)(struct arena *, const void *context, struct str *, struct err *);
	const void *context;
};

/*
 * Creates the cache unless it exists; call it before the first fork. Nothing is cached before, or
 * once it is full.
 */
void memo_share(void);
/* Forgets every answer, and gives the memory back. */
void memo_release(void);
/*
 * Returns the cached answer, or computes it. If another process is computing the same answer, this
 * waits for that process. The answer is NUL-terminated. A question that is asked in the course of
 * answering another is not cached.
 */
int memo_ask(struct arena *, struct memo_question, struct str *answer, struct err *);
/*
 * The same for an answer that costs only a little time to compute again. All of these together get
 * a small part of the cache, so that they cannot crowd out the others.
 */
int memo_ask_cheap(struct arena *, struct memo_question, struct str *answer, struct err *);
/* Like memo_ask(), for a long answer of which little is read. It is valid until memo_release(). */
int memo_ask_in_place(struct arena *, struct memo_question, struct str *answer, struct err *);

#endif
