/* Stops, starts and removes containers that exist. */

#include <string.h>

#include "data/container.h"
#include "data/show.h"
#include "states/docker/api.h"
#include "states/docker/container.h"
#include "states/docker/family.h"
#include "states/docker/fields.h"
#include "states/docker/find.h"
#include "states/lib/resource.h"

struct control_args {
	const char *name;
	struct value *containers;
	const char *timeout;
	const char *word;
	bool unpause;
	bool error_on_absent;
	bool force;
	bool volumes;
	bool stop;
	bool ignore_already_stopped;
	bool fail_on_exit_status;
	struct value *others;
};

#define NAME_ROW ARG(struct control_args, name, ARG_TEXT, "the container", .required = true)
#define TIMEOUT_ROW(word) \
	ARG_NAMED(word, struct control_args, timeout, ARG_TEXT, "seconds until it is killed")
#define UNPAUSE_ROW ARG(struct control_args, unpause, ARG_BOOL, "stop it even if it is paused")
#define FORCE_ROW ARG(struct control_args, force, ARG_BOOL, "remove it even if it is running")

static const struct arg_spec stopped_spec[] = {
	NAME_ROW,
	ARG(struct control_args, containers, ARG_LIST, "several, in place of `name`"),
	TIMEOUT_ROW("shutdown_timeout"),
	UNPAUSE_ROW,
	ARG(struct control_args, error_on_absent, ARG_BOOL, "fail if it does not exist",
	    .fallback = "True"),
	ARG(struct control_args, others, ARG_KEYWORDS, "ignored"),
	{ 0 },
};

static const struct arg_spec absent_spec[] = { NAME_ROW, FORCE_ROW, { 0 } };
static const struct arg_spec name_spec[] = { NAME_ROW, { 0 } };
static const struct arg_spec restart_spec[] = { NAME_ROW, TIMEOUT_ROW("timeout"), { 0 } };
static const struct arg_spec stop_spec[] = { ARGS_OF(restart_spec), UNPAUSE_ROW, { 0 } };

static const struct arg_spec rm_spec[] = {
	ARGS_OF(absent_spec),
	ARG(struct control_args, volumes, ARG_BOOL, "remove its anonymous volumes too"),
	ARG(struct control_args, stop, ARG_BOOL, "stop it first"),
	TIMEOUT_ROW("timeout"),
	{ 0 },
};

static const struct arg_spec signal_spec[] = {
	NAME_ROW,
	ARG_NAMED(
	    "signal", struct control_args, word, ARG_TEXT, "such as SIGHUP", .required = true),
	{ 0 },
};

static const struct arg_spec rename_spec[] = {
	NAME_ROW,
	ARG_NAMED(
	    "new_name", struct control_args, word, ARG_TEXT, "its new name", .required = true),
	{ 0 },
};

static const struct arg_spec wait_spec[] = {
	NAME_ROW,
	ARG(struct control_args, ignore_already_stopped, ARG_BOOL, "it may have stopped already"),
	ARG(struct control_args, fail_on_exit_status, ARG_BOOL, "its status must be 0"),
	{ 0 },
};

static struct value *
transition(struct arena *ar, const struct value *before, const char *after, bool result)
{
	struct value *report = docker_dict(ar, "result", value_bool(result));

	dict_set(report, "state",
	    docker_old_new(ar, value_text(ar, docker_state(before)), value_text(ar, after)));
	return report;
}

/* Reads the container again. `result` says whether it is in the state `expected`. */
static struct value *
outcome(struct task *t, const struct value *before, const char *expected)
{
	const struct value *after = docker_find(t, DOCKER_CONTAINER, docker_text(before, "Id"));
	const char *state = docker_state(after);

	if (after == NULL)
		return NULL;
	return transition(
	    t->arena, before, state, strcmp(state != NULL ? state : "stopped", expected) == 0);
}

static struct value *
find_stoppable(struct task *t, const struct control_args *a, const char *name, bool must_exist)
{
	struct value *container =
	    (must_exist ? docker_inspect : docker_find)(t, DOCKER_CONTAINER, name);

	if (!a->unpause && value_truthy(docker_field(container, "State.Paused")))
		return err_null(
		    t->err, "the container %s is paused; stopping it needs unpause", name);
	return container;
}

static int
container_stopped(struct state *st, const void *args)
{
	const struct control_args *a = args;
	struct task *t = st->task;
	const struct value *names = docker_names(st, "containers", a->containers, a->name);
	struct value *up = list_new(st->arena);

	for (size_t i = 0; i < names->len; i++) {
		const char *name = value_show_text(st->arena, names->items[i]);
		struct value *container = find_stoppable(t, a, name, a->error_on_absent);

		if (container == NULL)
			return resource_unreadable(st);
		if (docker_is_up(container))
			list_add(up, container);
		else
			state_ok(st, "The container %s is not running", name);
	}
	for (size_t i = 0; i < up->len; i++) {
		const struct value *container = up->items[i];
		const char *name = docker_name(container);
		const struct value *after;

		state_plan(st, name, transition(st->arena, container, "stopped", true));
		if (!state_may_change(st, "stop the container %s", name))
			continue;
		if (docker_stop(t, container, a->timeout) < 0 ||
		    (after = docker_find(t, DOCKER_CONTAINER, name)) == NULL)
			return -1;
		if (docker_is_up(after))
			return err_set(t->err, "the container %s is still running", name);
		state_done(st, "Stopped the container %s", name);
	}
	return 0;
}

static int
check_removable(struct task *t, const struct value *container, bool force)
{
	if (force || !docker_is_up(container))
		return 0;
	return err_set(t->err, "the container %s is %s; removing it needs force",
	    docker_name(container), docker_state(container));
}

static int
container_absent(struct state *st, const void *args)
{
	const struct control_args *a = args;
	const struct value *container = docker_find(st->task, DOCKER_CONTAINER, a->name);

	if (value_is(container, VALUE_NONE))
		return state_ok(st, "The container %s is already absent", a->name);
	if (container == NULL || check_removable(st->task, container, a->force) < 0)
		return resource_unreadable(st);
	state_plan(st, "removed", list_of(st->arena, docker_field(container, "Id")));
	if (!state_may_change(st, "remove the container %s", a->name))
		return 0;
	if (docker_remove(st->task, container) < 0)
		return -1;
	return state_done(st, "Removed the container %s", a->name);
}

static struct value *
control_rm(struct task *t, const void *args)
{
	const struct control_args *a = args;
	const struct value *container = docker_inspect(t, DOCKER_CONTAINER, a->name);

	if (container == NULL || check_removable(t, container, a->force || a->stop) < 0 ||
	    (a->stop && docker_stop(t, container, a->timeout) < 0))
		return NULL;
	int rc = a->volumes ? docker_delete(t, "/containers/%N?force=1&v=1", a->name) :
			      docker_remove(t, container);

	return rc < 0 ? NULL : list_of(t->arena, docker_field(container, "Id"));
}

static struct value *
change_state(struct task *t, const struct control_args *a, const char *action, const char *expected)
{
	const struct value *container = docker_inspect(t, DOCKER_CONTAINER, a->name);

	if (container == NULL)
		return NULL;
	if (strcmp(docker_state(container), expected) != 0 && docker_act(t, container, action) < 0)
		return NULL;
	return outcome(t, container, expected);
}

#define CHANGE_STATE(action, expected) \
	static struct value *control_##action(struct task *t, const void *args) \
	{ \
		return change_state(t, args, #action, expected); \
	}

CHANGE_STATE(kill, "stopped")
CHANGE_STATE(pause, "paused")
CHANGE_STATE(start, "running")
CHANGE_STATE(unpause, "running")

static struct value *
control_stop(struct task *t, const void *args)
{
	const struct control_args *a = args;
	const struct value *container = find_stoppable(t, a, a->name, true);

	if (container == NULL || docker_stop(t, container, a->timeout) < 0)
		return NULL;
	return outcome(t, container, "stopped");
}

static struct value *
control_restart(struct task *t, const void *args)
{
	const struct control_args *a = args;
	const struct value *container = docker_inspect(t, DOCKER_CONTAINER, a->name);

	if (container == NULL ||
	    docker_post(t, NULL, "/containers/%N/restart?t=%Q", a->name,
		a->timeout != NULL ? a->timeout : "10") == NULL)
		return NULL;
	struct value *report = outcome(t, container, "running");

	if (report != NULL)
		dict_set(report, "restarted", dict_get(report, "result"));
	return report;
}

static struct value *
control_signal(struct task *t, const void *args)
{
	const struct control_args *a = args;
	const struct value *container = docker_inspect(t, DOCKER_CONTAINER, a->name);

	return container == NULL || docker_signal(t, container, a->word) < 0 ? NULL :
									       value_bool(true);
}

static struct value *
control_rename(struct task *t, const void *args)
{
	const struct control_args *a = args;

	if (docker_inspect(t, DOCKER_CONTAINER, a->name) == NULL ||
	    docker_post(t, NULL, "/containers/%N/rename?name=%N", a->name, a->word) == NULL)
		return NULL;
	return value_bool(true);
}

static struct value *
control_wait(struct task *t, const void *args)
{
	const struct control_args *a = args;
	const struct value *container = docker_find(t, DOCKER_CONTAINER, a->name);

	if (value_is(container, VALUE_NONE))
		return transition(t->arena, container, NULL, a->ignore_already_stopped);
	const struct value *end =
	    container != NULL ? docker_post(t, NULL, "/containers/%N/wait", a->name) : NULL;

	if (end == NULL)
		return NULL;
	struct value *status = docker_field(end, "StatusCode");
	struct value *report = transition(t->arena, container, "stopped",
	    (docker_is_up(container) || a->ignore_already_stopped) &&
		!(a->fail_on_exit_status && value_truthy(status)));

	dict_set(report, "exit_status", status);
	return report;
}

#define CONTROL(word, text, spec, function) \
	DOCKER_DEFINE(word, text, spec, struct control_args, function)

const struct state_def docker_control_states[] = {
	CONTROL("docker_container.absent", "No such container. Its volumes stay.", absent_spec,
	    container_absent),
	CONTROL("docker_container.stopped", "A container that is not running.", stopped_spec,
	    container_stopped),
	{ .run = NULL },
};

const struct function_def docker_control_functions[] = {
	CONTROL("docker.kill", "Kill a container.", name_spec, control_kill),
	CONTROL("docker.pause", "Pause a container.", name_spec, control_pause),
	CONTROL("docker.rename", "Rename a container.", rename_spec, control_rename),
	CONTROL("docker.restart", "Restart a container.", restart_spec, control_restart),
	CONTROL("docker.rm", "Remove a container.", rm_spec, control_rm),
	CONTROL("docker.signal", "Send a signal to a container.", signal_spec, control_signal),
	CONTROL("docker.start", "Start a container.", name_spec, control_start),
	CONTROL("docker.stop", "Stop a container.", stop_spec, control_stop),
	CONTROL("docker.unpause", "Unpause a container.", name_spec, control_unpause),
	CONTROL("docker.wait", "Wait until a container stops.", wait_spec, control_wait),
	{ .run = NULL },
};
