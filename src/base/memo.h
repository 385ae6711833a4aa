/* Answers that are worked out once for all workers of a run, in memory that they share. */
#ifndef THINCTL_BASE_MEMO_H
#define THINCTL_BASE_MEMO_H

#include "base/arena.h"
#include "base/err.h"
#include "base/str.h"

struct memo_question {
	struct str key;
	/* Its answer must be in the arena. An error is not remembered. */
	int (*answer)(struct arena *, const void *context, struct str *, struct err *);
	const void *context;
};

/* Call it before the first fork. Without it, or once the memory is full, nothing is remembered. */
void memo_share(void);
/* Forgets every answer, and gives the memory back. */
void memo_release(void);
/* Whoever asks while another works the same answer out waits for it. The answer is terminated. */
int memo_ask(struct arena *, struct memo_question, struct str *answer, struct err *);

#endif
