/*
 * The workers that keep their sessions between two jobs. Each sends its own heartbeats and has
 * nothing to say, so the parent does not poll it. It costs one descriptor, and no place in a pool.
 */

#include <poll.h>
#include <string.h>

#include "base/arena.h"
#include "base/log.h"
#include "base/str.h"
#include "data/value.h"
#include "fleet/job/job.h"
#include "fleet/job/result.h"
#include "fleet/job/reviewed.h"
#include "fleet/pool/fleet.h"
#include "fleet/pool/pool.h"
#include "wire/stream.h"

void
waiting_add(struct fleet *fleet, const struct slot *slot)
{
	const struct job *job = slot->work.job;

	fleet->waiting = arena_reserve(fleet->arena, fleet->waiting, fleet->waiting_count,
	    &fleet->waiting_capacity, sizeof(*fleet->waiting));
	fleet->waiting[fleet->waiting_count++] = (struct waiting_worker){
		.id = str_dup(fleet->arena, str_of(slot->work.host->id)),
		.slot = { .pid = slot->pid, .socket = slot->socket, .stream = slot->stream },
		.may_be_lost = job->is_step && !job->wipe && !job->random_dir,
	};
}

static void
answer(struct waiting_worker *worker, const struct job *next)
{
	struct slot *slot = &worker->slot;

	slot->arena = arena_new();
	struct value *body = next != NULL ? job_encode_next(slot->arena, next) : value_none();

	if (next != NULL)
		reviewed_encode_next(slot->arena, next, worker->id, body);
	pool_reply(slot, body, NULL);
	arena_free(slot->arena);
	slot->arena = NULL;
	worker->is_dismissed = next == NULL;
}

/* It speaks only if it has lost its session. */
static bool
has_given_up(const struct waiting_worker *worker)
{
	return poll(&(struct pollfd){ worker->slot.socket, POLLIN, 0 }, 1, 0) > 0;
}

void
waiting_warn_of_loss(const char *id)
{
	log_warning("%s: the login was lost while it waited, so there is a new one", id);
}

bool
waiting_take(struct fleet *fleet, struct assignment work, struct slot *slot)
{
	for (size_t i = 0; i < fleet->waiting_count; i++) {
		struct waiting_worker *worker = &fleet->waiting[i];

		if (worker->is_dismissed || strcmp(worker->id, work.host->id) != 0)
			continue;
		/* Its login belongs to the boot that is to end. */
		if (work.job->await_boot > 0) {
			answer(worker, NULL);
			worker->is_replaced = true;
			return false;
		}
		if (has_given_up(worker)) {
			waiting_warn_of_loss(worker->id);
			worker->is_dismissed = true;
			worker->is_replaced = true;
			return false;
		}
		answer(worker, work.job);
		*slot = worker->slot;
		*worker = fleet->waiting[--fleet->waiting_count];
		return true;
	}
	return false;
}

void
waiting_dismiss(struct fleet *fleet)
{
	for (size_t i = 0; i < fleet->waiting_count; i++)
		if (!fleet->waiting[i].is_dismissed)
			answer(&fleet->waiting[i], NULL);
}

void
waiting_take_end(struct fleet *fleet, const struct waiting_worker *worker, struct job_result result)
{
	if (result.outcome == HOST_SUCCEEDED || worker->is_replaced ||
	    (result.was_idle && worker->may_be_lost))
		return;
	/* A worker logs any other trouble with the clean-up by itself. */
	if (result.outcome == HOST_LOST)
		log_error("%s: %s", worker->id, result.reason);
	fleet->has_failed_release = true;
}
