/* The functions that connect and disconnect containers, and remove an unused network. */

#include "states/docker/api.h"
#include "states/docker/endpoint.h"
#include "states/docker/family.h"
#include "states/docker/find.h"

struct connection_args {
	const char *container;
	const char *network;
	struct value *settings;
};

#define CONTAINER_ROW \
	ARG(struct connection_args, container, ARG_TEXT, "the container", .required = true)
#define NETWORK_ROW(word) \
	ARG_NAMED(word, struct connection_args, network, ARG_TEXT, "the network", .required = true)

static const struct arg_spec connect_spec[] = {
	CONTAINER_ROW,
	NETWORK_ROW("net_id"),
	ARG(struct connection_args, settings, ARG_KEYWORDS, "such as aliases and ipv4_address",
	    .roles = ROLE_USED_KEYWORDS),
	{ 0 },
};

static const struct arg_spec disconnect_spec[] = { CONTAINER_ROW, NETWORK_ROW("network_id"),
	{ 0 } };
static const struct arg_spec remove_spec[] = { NETWORK_ROW("network_id"), { 0 } };

static bool
both_exist(struct task *t, const struct connection_args *a)
{
	return docker_inspect(t, DOCKER_CONTAINER, a->container) != NULL &&
	    docker_inspect(t, DOCKER_NETWORK, a->network) != NULL;
}

static struct value *
network_connect(struct task *t, const void *args)
{
	const struct connection_args *a = args;
	struct value *endpoint = docker_endpoint_convert(t, a->settings);

	if (endpoint == NULL || !both_exist(t, a) ||
	    docker_connect(t, a->container, a->network, endpoint) < 0)
		return NULL;
	return value_bool(true);
}

static struct value *
network_disconnect(struct task *t, const void *args)
{
	const struct connection_args *a = args;

	if (!both_exist(t, a) || docker_disconnect(t, a->container, a->network) < 0)
		return NULL;
	return value_bool(true);
}

static struct value *
network_remove(struct task *t, const void *args)
{
	const struct connection_args *a = args;

	if (docker_inspect(t, DOCKER_NETWORK, a->network) == NULL ||
	    docker_delete(t, "/networks/%N", a->network) < 0)
		return NULL;
	return value_bool(true);
}

const struct function_def docker_connection_functions[] = {
	DOCKER_DEFINE("docker.connect_container_to_network", "Connect a container to a network.",
	    connect_spec, struct connection_args, network_connect),
	DOCKER_DEFINE("docker.disconnect_container_from_network",
	    "Disconnect a container from a network.", disconnect_spec, struct connection_args,
	    network_disconnect),
	DOCKER_DEFINE("docker.remove_network", "Remove a network.", remove_spec,
	    struct connection_args, network_remove),
	{ .run = NULL },
};
