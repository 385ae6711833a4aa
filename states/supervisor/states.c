/* The states of supervisord: whether its processes run. */

#include <string.h>

#include "base/clock.h"
#include "base/err.h"
#include "base/str.h"
#include "base/words.h"
#include "data/container.h"
#include "states/families.h"
#include "states/lib/resource.h"
#include "states/supervisor/control.h"

#define POLL_SECONDS 0.2

#define NAME_ROW \
	ARG(struct supervisor_args, name, ARG_TEXT, \
	    "a process, or a whole group as GROUP:", .required = true)
#define OTHERS_ROW ARG(struct supervisor_args, others, ARG_KEYWORDS, "any other arguments")

static const struct arg_spec running_spec[] = {
	NAME_ROW,
	ARG(struct supervisor_args, restart, ARG_BOOL, "restart it in every run"),
	ARG(struct supervisor_args, update, ARG_BOOL, "apply changes to its group's configuration"),
	ARGS_OF(supervisor_spec),
	OTHERS_ROW,
	{ 0 },
};

static const struct arg_spec dead_spec[] = {
	NAME_ROW,
	ARGS_OF(supervisor_spec),
	OTHERS_ROW,
	{ 0 },
};

/* The names of the processes that are in one of the `states`. */
static struct words
those_in(struct arena *ar, const struct value *processes, const char *states)
{
	struct words names = words_new(ar);

	for (size_t i = 0; i < processes->len; i++)
		if (str_among(dict_text(processes->items[i], "state"), states))
			words_add(&names, processes->keys[i]->str.ptr);
	return names;
}

/* supervisord itself ends each of these states, after the program's own limits on time and tries.
 */
static struct value *
settled_status(struct task *t, const struct supervisor_args *a)
{
	struct value *processes;

	while ((processes = supervisor_status(t, a)) != NULL &&
	    those_in(t->arena, processes, "STARTING BACKOFF STOPPING").len > 0)
		clock_sleep(POLL_SECONDS);
	return processes;
}

static int
tell(struct task *t, const struct supervisor_args *a, const char *verb, struct words names)
{
	struct words words = words_new(t->arena);

	words_add(&words, verb);
	words_extend(&words, names.items);
	return names.len == 0 || supervisor_change(t, a, words.items) != NULL ? 0 : -1;
}

/* Whether the files describe the group otherwise than supervisord has it: 1, 0 or -1. */
static int
is_outdated(struct task *t, const struct supervisor_args *a, const char *group)
{
	const char *said = supervisor_query(t, a, WORDS("reread"));
	struct str line;

	if (said == NULL)
		return -1;
	for (struct str rest = str_of(said); str_next_line(&rest, &line);)
		if (str_skip(&line, group) &&
		    (str_is(line, ": available") || str_is(line, ": changed")))
			return 1;
	return 0;
}

/* `group` is the one to update first, or NULL. A bare `update` would restart other groups too. */
static int
start(struct state *st, const struct supervisor_args *a, const char *group, bool restart)
{
	struct task *t = st->task;
	const struct value *processes;

	if (group != NULL && supervisor_change(t, a, WORDS("update", group)) == NULL)
		return -1;
	if ((processes = settled_status(t, a)) == NULL)
		return -1;
	if (processes->len == 0)
		return err_set(t->err,
		    "the group %s has no process of that name; write %s: for all", group, group);
	if (tell(t, a, "start", those_in(t->arena, processes, "STOPPED EXITED FATAL")) < 0 ||
	    (restart && group == NULL &&
		tell(t, a, "restart", those_in(t->arena, processes, "RUNNING")) < 0))
		return -1;
	return 0;
}

static int
ensure_running(struct state *st, const struct supervisor_args *a, bool restart)
{
	const char *group = supervisor_group(st->arena, a->name);
	const struct value *processes = settled_status(st->task, a);
	int outdated = processes != NULL ? 0 : -1;

	if (processes != NULL && (a->update || processes->len == 0))
		outdated = is_outdated(st->task, a, group);
	if (outdated == 0 && processes->len == 0)
		outdated = err_set(st->err, "supervisord's configuration has no %s", a->name);
	if (outdated < 0)
		return resource_unreadable(st);
	bool all_run = those_in(st->arena, processes, "RUNNING").len == processes->len;

	if (!outdated && all_run && !restart)
		return state_ok(st, "%s is already running", a->name);
	const char *change = outdated ? (processes->len > 0 ? "updated" : "added") :
	    all_run                   ? "restarted" :
					"started";

	state_plan_text(st, a->name, change);
	if (!state_may_change(st, "have %s %s", a->name, change))
		return 0;
	if (start(st, a, outdated ? group : NULL, restart) < 0)
		return -1;
	return state_done(st, "%s was %s", a->name, change);
}

static int
supervisord_running(struct state *st, const void *args)
{
	const struct supervisor_args *a = args;

	return ensure_running(st, a, a->restart);
}

static int
supervisord_watch(struct state *st, const void *args)
{
	const struct supervisor_args *a = args;

	return ensure_running(st, a, a->restart || !value_given(dict_get(st->low, "restart")));
}

static int
supervisord_dead(struct state *st, const void *args)
{
	const struct supervisor_args *a = args;
	const struct value *processes = supervisor_status(st->task, a);

	if (processes == NULL)
		return resource_unreadable(st);
	struct words alive = those_in(st->arena, processes, "STARTING RUNNING BACKOFF");

	if (alive.len == 0)
		return state_ok(st, "%s is not running", a->name);
	state_plan_text(st, a->name, "stopped");
	if (!state_may_change(st, "stop %s", a->name))
		return 0;
	return tell(st->task, a, "stop", alive) < 0 ? -1 : state_done(st, "Stopped %s", a->name);
}

static const struct state_def states[] = {
	DEFINE("supervisord.dead", "A process of supervisord's that does not run.", dead_spec,
	    struct supervisor_args, supervisord_dead),
	DEFINE("supervisord.running", "A running process of supervisord's. A watch restarts it.",
	    running_spec, struct supervisor_args, supervisord_running, .watch = supervisord_watch),
	{ .run = NULL },
};

const struct family family_supervisor = {
	STATE_TABLES(states),
	FUNCTION_TABLES(supervisor_functions),
};
