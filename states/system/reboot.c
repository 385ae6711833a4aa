/* The state system.reboot. It only decides: thin/runner/reboot.h has what follows. */

#include <string.h>

#include "base/err.h"
#include "base/str.h"
#include "data/args.h"
#include "data/container.h"
#include "data/value.h"
#include "states/lib/image.h"
#include "states/system/family.h"
#include "states/system/needed.h"
#include "thin/agent.h"
#include "thin/runner/plan.h"
#include "thin/runner/reboot.h"
#include "thin/state.h"
#include "wire/boot.h"

struct reboot_args {
	const char *name;
	const char *message;
	double timeout;
	struct value *in_seconds;
	bool only_if_needed;
};

static const struct arg_spec reboot_spec[] = {
	ARG(struct reboot_args, name, ARG_TEXT, "any name", .required = true),
	ARG(struct reboot_args, message, ARG_TEXT, "for the users who are logged in"),
	ARG(struct reboot_args, timeout, ARG_NUMBER,
	    "seconds for the host to come back; by default --reboot-timeout"),
	ARG_WITHOUT_EFFECT("force_close", "it is for Windows"),
	ARG(struct reboot_args, in_seconds, ARG_ANY,
	    "if given, timeout is a delay before the reboot, in seconds or else minutes"),
	ARG(struct reboot_args, only_if_needed, ARG_BOOL, "only if the system asks for a reboot",
	    .alias = "only_on_pending_reboot"),
	{ 0 },
};

/* They are checked in every run, and not only in the one that is to reboot. */
static int
check_arguments(const struct state *st, const struct reboot_args *a)
{
	if (a->timeout < 0)
		return err_set(st->err, "timeout must not be negative");
	return reboot_check_message(st->task, a->message);
}

static int
reboot(struct state *st, const void *args)
{
	const struct reboot_args *a = args;
	const struct plan *plan = st->plan;
	bool is_delayed = value_given(a->in_seconds);

	if (check_arguments(st, a) < 0)
		return -1;
	if (a->only_if_needed && in_image(st->task))
		return state_ok(st, "An image needs no reboot");
	const char *need = a->only_if_needed ? reboot_needed(st->task) : "";

	if (need == NULL)
		return err_wrap(st->err, "cannot tell whether a reboot is needed");
	if (plan == NULL || st->task->agent->is_fork)
		return err_set(st->err, "only a state of the plan itself can reboot");
	/* A dry run has not installed the packages that may ask for one. */
	if (a->only_if_needed && *need == '\0' && !(st->test && plan->pending.beyond_paths))
		return state_ok(st, "No reboot is needed");
	if (*need != '\0')
		state_ok(st, "A reboot is needed, since %s", need);
	if (plan->has_failed && &plan->steps[st->number] == plan->final)
		return state_ok(st, "Not rebooted, since a state has failed");
	if (image_refuse(st->task, "reboot") < 0)
		return -1;
	if (plan->outlasts_reboots && strcmp(boot_of_this_machine(st->arena), BOOT_UNKNOWN) == 0)
		return err_set(st->err, "without /proc, one boot cannot be told from the next");
	state_plan(st, "reboot", value_bool(true));
	if (!state_may_change(st, "reboot%s",
		a->only_if_needed && *need == '\0' ? " if the earlier changes call for it" : ""))
		return 0;
	if (is_delayed && !invoke_pause(st, a->timeout * (value_truthy(a->in_seconds) ? 1 : 60)))
		return err_set(st->err, "not rebooted, since the run was interrupted");
	reboot_request(st->task, a->message, is_delayed ? 0 : a->timeout);
	return state_done(st, "Asked for a reboot");
}

static bool
waits_for_changes(const struct state *st)
{
	const struct value *own = value_int(st->arena, (int64_t)st->number);
	const struct step *step = &st->plan->steps[st->number];

	for (size_t i = 0; i < st->plan->len; i++)
		if (list_find(order_requisites(&st->plan->steps[i], "listen_in"), own) !=
		    CONTAINER_NOT_FOUND)
			return true;
	return order_requisites(step, "watch")->len > 0 ||
	    order_requisites(step, "watch_any")->len > 0 ||
	    order_requisites(step, "listen")->len > 0;
}

/* One that watches or listens must not also reboot in every run. */
static int
system_reboot(struct state *st, const void *args)
{
	if (st->plan == NULL || !waits_for_changes(st))
		return reboot(st, args);
	if (check_arguments(st, args) < 0)
		return -1;
	return state_ok(st, "It reboots only for a change that it watches or listens to");
}

const struct state_def system_reboot_states[] = {
	DEFINE("system.reboot", "Reboot, and go on with the next state once the host is back.",
	    reboot_spec, struct reboot_args, system_reboot, .watch = reboot),
	{ .run = NULL },
};
