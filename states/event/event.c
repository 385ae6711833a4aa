/* event.*: states that tell the operator's program something, through the master's event.send. */

#include "data/container.h"
#include "states/families.h"
#include "thin/function.h"
#include "thin/state.h"

struct event_args {
	struct value *name;
	struct value *data;
	bool show_changed;
	struct value *others;
};

static const struct arg_spec event_spec[] = {
	ARG(struct event_args, name, ARG_ANY, "the event's tag", .required = true),
	ARG(struct event_args, data, ARG_ANY, "a dict to send with it",
	    .roles = ROLE_TEMPLATE_DATA),
	ARG(struct event_args, show_changed, ARG_BOOL, "report the event as a change",
	    .fallback = "True"),
	ARG(struct event_args, others, ARG_KEYWORDS,
	    "further arguments of the function event.send, such as with_grains",
	    .roles = ROLE_USED_KEYWORDS),
	{ 0 },
};

static int
event_send(struct state *st, const void *args)
{
	const struct event_args *a = args;
	struct value *data = a->data != NULL ? a->data : value_none();

	if (a->show_changed) {
		state_plan(st, "tag", a->name);
		state_plan(st, "data", data);
	}
	if (!state_may_change(st, "send the event %s", st->name))
		return 0;
	dict_set(a->others, "tag", a->name);
	dict_set(a->others, "data", data);
	if (function_call(st->task, "event.send", NULL, a->others) == NULL)
		return -1;
	return state_done(st, "Event fired");
}

static int
event_wait(UNUSED struct state *st, UNUSED const void *args)
{
	return 0;
}

#define EVENT_STATE(name, summary, function) \
	DEFINE(name, summary, event_spec, struct event_args, function, .watch = event_send, \
	    .signature.needs_master = true)

static const struct state_def states[] = {
	EVENT_STATE("event.fire_master", "The same as event.send.", event_send),
	EVENT_STATE("event.mod_watch", "The same as event.send.", event_send),
	EVENT_STATE("event.send", "Send an event, which --out=events prints.", event_send),
	EVENT_STATE("event.wait", "Send an event when a watched state changes.", event_wait),
	{ .run = NULL },
};

const struct family family_event = { STATE_TABLES(states), NULL };
