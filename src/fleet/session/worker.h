/*
 * The process that works for one host. Its code is sequential. Whenever that waits or calls
 * pulse(), the worker serves its links and reads its parent's messages.
 */
#ifndef THINCTL_FLEET_SESSION_WORKER_H
#define THINCTL_FLEET_SESSION_WORKER_H

#include <stdbool.h>
#include <stdint.h>

#include "base/arena.h"
#include "base/err.h"
#include "base/macros.h"
#include "data/value.h"
#include "fleet/ssh/link.h"
#include "wire/frame.h"
#include "wire/stream.h"

/* What a worker can ask of the parent. */
enum question {
	QUESTION_OPERATOR, /* `prompt`, `echo`, and a `key` if one answer serves every host */
	QUESTION_TRIAL, /* may it try the secret for `prompt`; with `verdict`, how that has gone */
	QUESTION_MINE, /* mine.get's `matcher`, `expression` and `functions` */
	QUESTION_DELIVER, /* print and record `result` now; the answer is whether it is safe */
	QUESTION_NEXT_JOB, /* this job's `result`; the answer is a further job, or None */
	/* An orchestration's, from fleet/job/orders.c */
	QUESTION_CHECK_STEP, /* as the next, but nothing starts */
	QUESTION_START_STEP, /* the order's `terms`, its `job` and `hosts`; the answer is a number
			      */
	QUESTION_COLLECT_STEP, /* that `number`, whether it `waits`, and the `stop` that it knows */
};

/* What a login may ask the operator, beyond what an earlier one to this host has asked. */
enum asking {
	ASKING_ANYTHING,
	ASKING_FOR_SSH, /* but not for sudo */
	ASKING_NOTHING_NEW,
};

struct worker {
	struct arena *arena;
	struct stream parent;
	struct link *links;
	const struct link *own; /* the host's link, while losing it must end the work */
	enum stop stop;
	const char *stop_reason;
	bool committed; /* the job is running on the host, so a gentle stop lets it finish */
	bool gave_up; /* some work was cut short, even if its caller went on */
	enum asking asking;
	struct value *asked; /* a set of the keys of its questions to the operator so far */
	struct value *reply; /* the parent's, to the open question */
	struct arena *reply_arena; /* NULL if no question is open */
};

/* Takes over the pulse and the log of this process. */
void worker_begin(struct worker *, struct arena *, int socket);
/* Waits until the parent has all that it was told. */
void worker_finish(struct worker *);

void worker_add_link(struct worker *, struct link *);
/* Gives its transport `patience` seconds to end by itself. */
void worker_close_link(struct worker *, struct link *, double patience);

/* Returns after any event, or at the deadline. The result says whether `fd`, or -1, is readable. */
bool worker_wait(struct worker *, int fd, int64_t deadline);
/* Fails if the run is stopped, or the host's link is dead. The caller looks after `waited_on`. */
int worker_check(struct worker *, const struct link *waited_on, struct err *);
int worker_sleep(struct worker *, double seconds, struct err *);

/* docs/protocol.md has the messages. */
int worker_tell(struct worker *, enum message_type, const struct value *body, struct err *);
/* A dict to which the caller adds the question's members. */
struct value *worker_question(struct arena *, enum question) NONNULL_RESULT;
/* Waits for the parent's answer, and returns it in the arena. */
struct value *worker_ask(
    struct worker *, struct arena *, const struct value *question, struct err *);

#endif
