/*
 * The way from an orchestration to the roster's hosts. src/fleet supplies it, and only to the
 * orchestration's own session on the master.
 *
 * An order is a dict of:
 *
 *	name		the step's ID, for the display
 *	tgt, tgt_type	as in Salt. The type is "glob" if it is missing
 *	function	what each host is to call, with the list `args` and the dict `kwargs`. A
 *state function's `test`, `queue` and `concurrent` count as on the command line batch
 *optional: the sizes of its waves, as text such as "1,10%,100%" subset		optional: how many
 *of the selected hosts are picked at random allow_fail	optional: how many hosts may fail before no
 *further wave starts fail_minions	optional: a list of IDs whose failure does not count for
 *that inspects	optional: the function changes nothing, so a dry run may call it. Otherwise a dry
 *run calls only the functions that run states, and those as dry runs
 *
 * The answer is a dict from the ID of each selected host, in the order of the waves, to a dict of:
 *
 *	succeeded	whether the host sent a complete result that is no failure
 *	returned	false if it was busy, unreachable, lost or not started
 *	started		false if the step ended before its turn, as after a failed wave
 *	changed		whether a state has changed something there, or would have
 *	return		the function's value, or the text of an error
 *	reason		why it failed, unless the value says so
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

struct sls_steps {
	/*
	 * Goes by the roster alone. Returns a dict from IDs to True, to None if only a login can
	 * tell, or to False for a name in a list that the roster lacks.
	 */
	struct value *(*match)(
	    void *context, struct arena *, struct value *tgt, const char *tgt_type, struct err *);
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
