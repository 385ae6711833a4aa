/*
 * The parent's side of an orchestration. Its worker on the master orders steps
 * (fleet/job/orders.h), and the conductor runs each step's hosts in that worker's pool. A host
 * keeps its login from one step to the next, until fleet_release().
 */
#ifndef THINCTL_FLEET_ORCHESTRATE_CONDUCTOR_H
#define THINCTL_FLEET_ORCHESTRATE_CONDUCTOR_H

#include <stdbool.h>
#include <stdint.h>

#include "fleet/job/result.h"
#include "fleet/pool/fleet.h"
#include "wire/result.h"

struct step_label {
	int64_t number; /* from 1, in the order in which the steps have started */
	const char *name;
	bool is_hidden; /* by no_log */
	/* It only asks hosts a question, or is part of the dry runs of --confirm. */
	bool is_aside;
};

/* Follows the hosts of all steps. No argument outlives its call. */
struct step_audience {
	void *context;
	void (*started)(void *context, const struct step_label *, const char *id);
	void (*progressed)(
	    void *context, const struct step_label *, const char *id, const struct state_event *);
	/* A host that was never started has a result too. */
	void (*finished)(
	    void *context, const struct step_label *, const char *id, struct job_result);
};

/* Lets the fleet run a job with `orchestrates`. */
void conductor_attach(struct fleet *, struct step_audience);

#endif
