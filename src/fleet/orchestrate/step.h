/* One step of an orchestration, from its order to its answer. Only this folder includes it. */
#ifndef THINCTL_FLEET_ORCHESTRATE_STEP_H
#define THINCTL_FLEET_ORCHESTRATE_STEP_H

#include <stdbool.h>
#include <stddef.h>
#include <sys/types.h>

#include "base/arena.h"
#include "base/err.h"
#include "base/macros.h"
#include "data/value.h"
#include "fleet/job/job.h"
#include "fleet/job/result.h"
#include "fleet/orchestrate/conductor.h"
#include "fleet/pool/waves.h"
#include "fleet/roster/host_settings.h"
#include "wire/frame.h"

/* One host's part in a step. */
struct turn {
	struct step *step;
	struct turn *next; /* in the step's queue */
	const char *id;
	struct roster_host host; /* filled in when it starts */
	bool is_undecided; /* only a login can tell whether the target selects it */
	struct job_result result; /* its value is NULL until it has one */
};

struct step {
	struct arena *arena;
	struct step *next;
	struct step_label label;
	const struct value *terms; /* the order of sls/host/steps.h */
	struct job job;
	struct job selection; /* the job that asks an undecided host */
	struct waves waves;

	pid_t asker; /* the worker that has ordered it */
	size_t depth; /* how many orchestrations that worker's is nested in */
	bool in_dry_run; /* that worker's job is one */
	bool is_awaited; /* that worker has asked for the answer */
	bool has_patience; /* and does not want None in its place */
	enum stop heard; /* by the asker, when it began to wait */
	struct value *preview; /* see previews.h; NULL if the step is not reviewed */

	struct turn *turns; /* those that the target may select, in its order */
	size_t turn_count;
	struct turn **chosen; /* those that are to run; NULL until the target is settled */
	size_t chosen_count;
	size_t waves_begun;
	size_t released; /* of the chosen, those whose wave has begun */
	struct turn *queue; /* those that may start now */
	size_t unfinished; /* those that are in the queue or running */
	size_t failures; /* those that count against allow_fail */
	const char *halt; /* why no further host starts, or NULL */
	bool is_over;
};

/* `question` is a QUESTION_START_STEP, and `own` the orchestration's job. Free it by its arena. */
struct step *step_new(
    const struct job *own, const char *master_id, struct value *question, struct err *);
/* Fills the queue, once all that were in it have finished. Returns false if the step is over. */
bool step_begin_wave(struct step *);
/* Takes the result of a turn that has left the queue. Returns whether it is the host's last. */
bool step_finish_turn(struct turn *, struct job_result);
/* Has `hosts` as in sls/host/steps.h, and the `secrets` in them. It refers to the step's values. */
struct value *step_answer(struct arena *, const struct step *) NONNULL_RESULT;

#endif
