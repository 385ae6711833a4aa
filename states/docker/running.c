/* docker_container.running. */

#include <string.h>

#include "data/container.h"
#include "states/docker/api.h"
#include "states/docker/container.h"
#include "states/docker/endpoint.h"
#include "states/docker/family.h"
#include "states/docker/fields.h"
#include "states/docker/find.h"
#include "states/docker/registry.h"
#include "states/lib/resource.h"

struct running_args {
	const char *name;
	const char *image;
	bool force;
	const char *watch_action;
	bool start;
	const char *shutdown_timeout;
	struct docker_options options;
};

static const struct arg_spec running_spec[] = {
	ARG(struct running_args, name, ARG_TEXT, "the container", .required = true),
	ARG(struct running_args, image, ARG_TEXT, "it is pulled if it is missing",
	    .required = true),
	ARG(struct running_args, force, ARG_BOOL, "replace the container even if it is right"),
	ARG(struct running_args, watch_action, ARG_TEXT,
	    "for `watch`: force, or a signal such as SIGHUP", .fallback = "force"),
	ARG(struct running_args, start, ARG_BOOL, "start a container that exists and has stopped",
	    .fallback = "True"),
	ARG(struct running_args, shutdown_timeout, ARG_TEXT, "seconds until it is killed"),
	ARGS_FROM(struct running_args, options, docker_options_spec),
	{ 0 },
};

static void
plan_state(struct state *st, const struct value *container, const char *new)
{
	const char *old = docker_state(container);

	if (old == NULL || strcmp(old, new) != 0)
		state_plan_old_new(
		    st, "state", value_text(st->arena, old), value_text(st->arena, new));
}

static int
launch(struct state *st, struct docker_launch *l)
{
	struct value *ids = dict_new(st->arena);
	bool exists = value_given(l->old);

	if (exists)
		list_add(dict_ensure(ids, "removed", VALUE_LIST), docker_field(l->old, "Id"));
	dict_set(ids, "added", value_none());
	state_plan(st, "container_id", ids);
	plan_state(st, l->old, l->start ? "running" : "stopped");
	if (!state_may_change(st, "%s the container %s", exists ? "replace" : "create", l->name))
		return 0;
	int rc = docker_launch(st->task, l);

	if (l->made == NULL)
		return -1;
	dict_set(ids, "added", docker_field(l->made, "Id"));
	dict_take(st->planned, "state");
	plan_state(st, l->old, docker_state(l->made));
	state_done(st, "%s the container %s", exists ? "Replaced" : "Created", l->name);
	return rc;
}

static int
reconnect(struct state *st, const char *name, struct value *differences)
{
	state_plan(st, "container", docker_dict(st->arena, "Networks", differences));
	st->watch_too = true;
	if (!state_may_change(st, "change the networks of the container %s", name))
		return 0;
	int rc = docker_endpoints_change(st->task, name, differences);

	if (differences->len > 0)
		state_done(st, "Changed the networks of the container %s", name);
	return rc;
}

static int
start(struct state *st, const struct value *container)
{
	const char *name = docker_name(container);

	plan_state(st, container, "running");
	st->watch_too = docker_is_up(container);
	if (!state_may_change(st, "start the container %s", name))
		return 0;
	if (docker_act(st->task, container, docker_is_up(container) ? "unpause" : "start") < 0 ||
	    (container = docker_inspect(st->task, DOCKER_CONTAINER, name)) == NULL ||
	    docker_require_running(st->task, container) < 0)
		return -1;
	return state_done(st, "Started the container %s", name);
}

/* For a container that need not be replaced. */
static int
adjust(struct state *st, const struct running_args *a, const struct value *container,
    struct value *networks)
{
	if (networks != NULL && networks->len > 0 && reconnect(st, a->name, networks) < 0)
		return -1;
	if (a->start && strcmp(docker_state(container), "running") != 0)
		return start(st, container);
	if (a->start && docker_require_running(st->task, container) < 0)
		return -1;
	if (value_truthy(networks))
		return 0;
	return state_ok(st, "The container %s is in the correct state", a->name);
}

static int
converge(struct state *st, const struct running_args *a, bool force)
{
	struct task *t = st->task;
	struct docker_options options;

	if (docker_options_convert(t, &a->options, &options) < 0)
		return -1;
	struct value *old = docker_find(t, DOCKER_CONTAINER, a->name);
	struct value *image;

	if (old == NULL || docker_require_networks(t, options.networks) < 0 ||
	    (image = docker_provide_image(st, a->image, options.client_timeout)) == NULL)
		return resource_unreadable(st);
	struct docker_launch l = { a->name, a->image, &options, options.networks, old,
		a->shutdown_timeout, .start = a->start || !value_given(old) || docker_is_up(old),
		.must_run = a->start };

	if (!value_given(old))
		return launch(st, &l);
	bool is_outdated = strcmp(docker_text(old, "Image"), docker_text(image, "Id")) != 0;
	const struct value *own =
	    is_outdated ? docker_find(t, DOCKER_IMAGE, docker_text(old, "Image")) : image;

	if (own == NULL)
		return -1;
	struct value *differences = docker_options_compare(t, &options, old, own);
	struct value *networks =
	    l.networks != NULL ? docker_endpoints_compare(st->arena, old, l.networks) : NULL;

	if (!force && !is_outdated && differences->len == 0)
		return adjust(st, a, old, networks);
	/* The new container stays on the networks that something else has connected the old one to.
	 */
	if (l.networks == NULL && !value_given(docker_field(differences, "HostConfig.NetworkMode")))
		l.networks = docker_endpoints_of(st->arena, old);
	if (value_truthy(networks))
		dict_set(differences, "Networks", networks);
	if (differences->len > 0)
		state_plan(st, "container", differences);
	if (is_outdated)
		state_plan_old_new(
		    st, "image", docker_field(old, "Image"), docker_field(image, "Id"));
	if (force)
		state_plan(st, "forced_update", value_bool(true));
	return launch(st, &l);
}

static int
container_running(struct state *st, const void *args)
{
	const struct running_args *a = args;

	return converge(st, a, a->force);
}

static int
container_watch(struct state *st, const void *args)
{
	const struct running_args *a = args;

	if (strcmp(a->watch_action, "force") == 0)
		return converge(st, a, true);
	const struct value *container = docker_find(st->task, DOCKER_CONTAINER, a->name);

	if (container == NULL)
		return resource_unreadable(st);
	if (!docker_is_up(container))
		return state_ok(
		    st, "The container %s is not running, so it gets no signal", a->name);
	state_plan_text(st, "signal", a->watch_action);
	if (!state_may_change(st, "send %s to the container %s", a->watch_action, a->name))
		return 0;
	if (docker_signal(st->task, container, a->watch_action) < 0)
		return -1;
	return state_done(st, "Sent %s to the container %s", a->watch_action, a->name);
}

const struct state_def docker_running_states[] = {
	DOCKER_DEFINE("docker_container.running",
	    "A running container. Most arguments set the field of Docker's API that is named.",
	    running_spec, struct running_args, container_running, .watch = container_watch),
	{ .run = NULL },
};
