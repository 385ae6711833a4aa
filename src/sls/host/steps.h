/*
 * The way from an orchestration to the roster's hosts. src/fleet supplies it, and only to the
 * orchestration's own session on the master.
 *
 * An order is a dict of these members. Those from `test` on are optional.
 *
 * - `name`: the step's ID, for the display
 * - `tgt` and `tgt_type`: as in Salt. The type is "glob" if it is missing
 * - `function`, `args` and `kwargs`: what each host is to call. A state function's `test`, `queue`
 *   and `concurrent` count as on the command line. system.wait_for_boot, with a `timeout`, waits
 *   until the host is up in a new boot
 * - `test`: a state function is to make a dry run, as it does in a dry run of the orchestration
 * - `probe`: the function changes nothing, so a dry run may call it. Its failures are not counted
 * - `batch`: the sizes of its waves, as text such as "1,10%,100%"
 * - `subset`: how many of the selected hosts are picked at random
 * - `done`: a list of IDs to leave out, which still count for the subset
 * - `earlier_hosts`: a dict whose keys are the IDs that a subset must take again
 * - `allow_fail`: how many hosts may fail before no further wave starts
 * - `fail_minions`: a list of IDs whose failure does not count for that
 * - `excuses_unreachable`: nor does that of an unreachable host
 * - `false_fails`: a host that returns False has failed
 * - `secrets`: a list of what the hosts' workers are to mask
 * - `hidden`: the hosts' results are neither shown nor recorded as they come
 * - `nested`: the function is an orchestration, and the master is the step's one host
 *
 * The answer is a dict from the ID of each selected host, in the order of the waves, to a dict of:
 *
 * - `succeeded`: whether the host sent a complete result that is no failure
 * - `returned`: false if it was busy, unreachable, lost or not started
 * - `unreachable`: whether the login failed
 * - `started`: false if the step ended before its turn, as after a failed wave
 * - `changed`: whether a state has changed something there, or would have
 * - `return`: the function's value, or the text of an error
 * - `reason`: why it failed, unless the value says so
 *
 * A name in a list that the roster lacks counts as an unreachable host. Secrets in the answer are
 * known to base/secret.h by the time that it is returned.
 */
#ifndef THINCTL_SLS_HOST_STEPS_H
#define THINCTL_SLS_HOST_STEPS_H

#include <stdbool.h>
#include <stdint.h>

#include "base/arena.h"
#include "base/err.h"
#include "data/value.h"

/* How deep orchestrations may call each other. */
#define STEPS_NESTING_MAX 8

struct sls_steps {
	/*
	 * Goes by the roster alone. Returns a dict from IDs to True, to None if only a login can
	 * tell, or to False for a name in a list that the roster lacks.
	 */
	struct value *(*match)(
	    void *context, struct arena *, struct value *tgt, const char *tgt_type, struct err *);
	/* Fails if start() would refuse the order for what it says. */
	int (*check)(void *context, struct value *order, struct err *);
	/* Returns the step's number at once, or -1 if the order is refused. */
	int64_t (*start)(void *context, struct value *order, struct err *);
	/*
	 * Returns the answer, once. Without `waits` it returns None if the step is still running:
	 * states that run in parallel share one link to the master, so they must ask now and then.
	 */
	struct value *(*collect)(
	    void *context, struct arena *, int64_t number, bool waits, struct err *);
	void *context;
};

#endif
