/* How far each host of a run has come, without its results. */
#ifndef THINCTL_CLI_OUTPUT_TALLY_H
#define THINCTL_CLI_OUTPUT_TALLY_H

#include <stdbool.h>
#include <stddef.h>
#include <stdint.h>

#include "base/arena.h"
#include "base/macros.h"
#include "data/value.h"
#include "fleet/job/result.h"

/* Outcomes as people group them: success is split by whether anything changed. */
#define TALLY_CHANGED HOST_OUTCOME_COUNT
#define TALLY_GROUPS (HOST_OUTCOME_COUNT + 1)

struct host_tally {
	const char *id;
	bool running;
	bool finished;
	bool delivered; /* its result was printed and recorded before it had finished */
	enum host_outcome outcome;
	bool changed;
	int64_t started;
	double seconds;
	const char *step; /* in an orchestration: the one that it is in, or has failed in */
	char doing[96]; /* the state that is running */
	size_t states; /* in its plan */
	size_t states_done;
	size_t states_changed;
	size_t states_failed;
};

struct tally {
	struct arena *arena;
	struct host_tally *hosts;
	size_t len;
	size_t capacity;
	struct value *index; /* ID: its index in `hosts` */
	int64_t started;
	size_t running;
	size_t previewed; /* while --confirm makes its dry run: the hosts that have had it */
	size_t counts[TALLY_GROUPS];
};

struct tally tally_new(struct arena *);
/* Adds the host if it is new. The result is valid until then. */
struct host_tally *tally_host(struct tally *, const char *id) NONNULL_RESULT;
void tally_start(struct tally *, const char *id);
void tally_progress(struct tally *, const char *id, const struct state_event *);
/* Stops the host's clock without a result: it was only asked whether the target selects it. */
void tally_put_back(struct tally *, const char *id);
/* A host that had finished before counts only with its new result. */
void tally_finish(struct tally *, const char *id, struct job_result);

double tally_seconds_since(int64_t started);
size_t tally_group(const struct host_tally *);
/* "succeeded", "changed", "failed", and so on. */
const char *tally_group_name(size_t group) NONNULL_RESULT;
/* The outcome of that name. Any other value stands for a failure. */
enum host_outcome tally_outcome_named(const struct value *name);
/* Of the hosts that are selected, or may be. */
size_t tally_total(const struct tally *);
size_t tally_unsuccessful(const struct tally *);
/* Of those, the unreachable and the lost. */
size_t tally_unreachable(const struct tally *);

#endif
