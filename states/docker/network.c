/* docker_network.*. Docker cannot change a network, so it is made anew around its containers. */

#include <string.h>

#include "data/container.h"
#include "data/show.h"
#include "states/docker/api.h"
#include "states/docker/container.h"
#include "states/docker/endpoint.h"
#include "states/docker/family.h"
#include "states/docker/fields.h"
#include "states/docker/find.h"
#include "states/docker/input.h"
#include "states/docker/options.h"
#include "states/lib/resource.h"

#define BUILT_IN "bridge host none podman"

/* A row's help is its field in Docker's API. */
#define EACH_SETTING(SETTING) \
	SETTING(driver, NULL, "Driver", text, 0) \
	SETTING(options, "driver_opts", "Options", pairs, PROPERTY_ADDS) \
	SETTING(internal, NULL, "Internal", bool, 0) \
	SETTING(labels, NULL, "Labels", labels, 0) \
	SETTING(enable_ipv6, "ipv6", "EnableIPv6", bool, 0) \
	SETTING(attachable, NULL, "Attachable", bool, 0) \
	SETTING(scope, NULL, "Scope", text, 0) \
	SETTING(ingress, NULL, "Ingress", bool, 0) \
	SETTING(ipam_driver, NULL, "IPAM.Driver", text, 0) \
	SETTING(ipam_opts, NULL, "IPAM.Options", pairs, PROPERTY_ADDS) \
	SETTING(ipam_pools, NULL, "IPAM.Config", pools, 0)

#define NUMBER(word, ...) SETTING_##word,
enum {
	EACH_SETTING(NUMBER) SETTING_COUNT
};

struct network_args {
	const char *name;
	struct value *containers;
	bool reconnect;
	struct value *values[SETTING_COUNT];
	struct value *subnet;
	struct value *iprange;
	struct value *gateway;
	struct value *aux_addresses;
	struct value *others;
};

#define SPEC_ROW(word, other, field, ...) \
	ARG_NAMED( \
	    #word, struct network_args, values[SETTING_##word], ARG_ANY, field, .alias = (other)),

static const struct arg_spec rows[] = { EACH_SETTING(SPEC_ROW){ 0 } };

static const struct arg_spec pool_spec[] = {
	ARG(struct network_args, subnet, ARG_ANY, "such as 10.0.0.0/24"),
	ARG(struct network_args, iprange, ARG_ANY, "the part of it for containers",
	    .alias = "ip_range"),
	ARG(struct network_args, gateway, ARG_ANY, "an address in it"),
	ARG(struct network_args, aux_addresses, ARG_ANY, "addresses to keep free, by name",
	    .alias = "aux_address"),
	{ 0 },
};

static const struct arg_spec name_spec[] = {
	ARG(struct network_args, name, ARG_TEXT, "the network", .required = true),
	{ 0 },
};

static const struct arg_spec present_spec[] = {
	ARGS_OF(name_spec),
	ARGS_OF(docker_translation_spec),
	ARG(struct network_args, containers, ARG_ANY, "containers to connect"),
	ARG(struct network_args, reconnect, ARG_BOOL,
	    "if it is made anew, connect its other containers again", .fallback = "True"),
	ARGS_OF(rows),
	ARGS_OF(pool_spec),
	ARG_WITHOUT_EFFECT("check_duplicate", "a name is never used twice"),
	ARG_REFUSED("driver_opt"),
	ARG_REFUSED("ipam"),
	ARG(struct network_args, others, ARG_KEYWORDS, "ignored"),
	{ 0 },
};

static struct value *
pool_of(struct task *t, const struct network_args *a)
{
	struct value *pool = docker_dict(t->arena, "Subnet", a->subnet);
	struct value *reserved = docker_as_pairs(t, a->aux_addresses);

	if (pool->len == 0)
		return err_null(t->err, "a pool of addresses needs a subnet");
	docker_put(t->arena, pool, "IPRange", a->iprange);
	docker_put(t->arena, pool, "Gateway", a->gateway);
	if (value_truthy(reserved))
		dict_set(pool, "AuxiliaryAddresses", reserved);
	return reserved != NULL ? pool : NULL;
}

static struct value *
docker_as_pools(struct task *t, struct value *given)
{
	static const struct signature form =
	    SIGNATURE("a pool", "", pool_spec, struct network_args);
	struct value *pools = list_new(t->arena);

	given = list_of(t->arena, given);
	for (size_t i = 0; i < given->len; i++) {
		struct value *pool = docker_as_dict(t, given->items[i]);
		const struct network_args *a =
		    pool != NULL ? args_bind(t->arena, &form, NULL, pool, t->err) : NULL;

		if (a == NULL || (pool = pool_of(t, a)) == NULL)
			return NULL;
		list_add(pools, pool);
	}
	return pools;
}

/* Docker chooses a gateway, and a pool for IPv6, if none is given. */
static int
pools_match(const struct resource *r, const struct value *found, const struct value *wanted)
{
	return docker_covers(found, wanted) &&
	    found->len <= MAX_OF(wanted->len, value_truthy(dict_get(r->found, "enable_ipv6")) + 1U);
}

/* The names of a network's containers. Its own description lacks those that have stopped. */
static struct value *
members_of(struct task *t, const char *network)
{
	const struct value *all = docker_get(t, "/containers/json?all=1");
	struct value *members = list_new(t->arena);

	for (size_t i = 0; all != NULL && i < all->len; i++)
		if (dict_get(docker_field(all->items[i], "NetworkSettings.Networks"), network))
			list_add_text(members, docker_listed_name(all->items[i]));
	return all != NULL ? members : NULL;
}

static int
read_network(const struct resource *r, struct value *found)
{
	const struct value *network = docker_find(r->task, DOCKER_NETWORK, r->name);

	if (!value_given(network))
		return network != NULL ? 0 : -1;
	struct value *members = members_of(r->task, docker_text(network, "Name"));

	if (members == NULL)
		return -1;
	dict_set(found, "containers", members);
	for (size_t i = 0; i < SETTING_COUNT; i++)
		dict_set(found, rows[i].name, docker_field(network, rows[i].help));
	return 1;
}

static int
create_from(const struct resource *r, const struct value *settings)
{
	struct arena *ar = r->task->arena;
	struct value *request = docker_dict(ar, "Name", value_text(ar, r->name));

	dict_set_bool(request, "CheckDuplicate", true);
	for (size_t i = 0; i < SETTING_COUNT; i++)
		docker_put(ar, request, rows[i].help, dict_get(settings, rows[i].name));
	return docker_post(r->task, request, "/networks/create") != NULL ? 0 : -1;
}

static int
connect_gained(const struct resource *r)
{
	const struct value *names = resource_gained(r, "containers");

	for (size_t i = 0; i < names->len; i++)
		if (docker_connect(r->task, names->items[i]->str.ptr, r->name, NULL) < 0)
			return -1;
	return 0;
}

static int
create_network(const struct resource *r)
{
	return create_from(r, r->wanted) < 0 ? -1 : connect_gained(r);
}

/* Connects each of a dict from containers to endpoints, and returns the first failure. */
static int
reconnect(const struct resource *r, const struct value *endpoints)
{
	struct err later;
	struct task t = *r->task;
	int rc = 0;

	for (size_t i = 0; i < endpoints->len; i++) {
		const char *name = endpoints->keys[i]->str.ptr;
		struct value *endpoint = endpoints->items[i];

		if (docker_connect(&t, name, r->name, endpoint) == 0)
			continue;
		if (dict_take(endpoint, "IPAMConfig") != NULL &&
		    docker_connect(&t, name, r->name, endpoint) == 0) {
			state_warn(r->state, "The container %s has lost its fixed address", name);
			continue;
		}
		t.err = &later;
		rc = -1;
	}
	return rc;
}

/* After a failure, puts the network and its containers back. The error stays. */
static int
restore(const struct resource *r, const struct value *endpoints, bool is_removed)
{
	struct err cause = *r->task->err;

	if ((is_removed && create_from(r, r->found) < 0) || reconnect(r, endpoints) < 0)
		err_append(&cause, "; and that could not be undone: %s", r->task->err->text);
	*r->task->err = cause;
	return -1;
}

/* Removes the network, and notes in `endpoints` how each container was connected. */
static int
dismantle(const struct resource *r, struct value *endpoints)
{
	struct task *t = r->task;
	const struct value *names = dict_get(r->found, "containers");

	for (size_t i = 0; i < names->len; i++) {
		const char *name = names->items[i]->str.ptr;
		const struct value *container = docker_inspect(t, DOCKER_CONTAINER, name);

		if (container == NULL || docker_disconnect(t, name, r->name) < 0)
			return restore(r, endpoints, false);
		dict_set(endpoints, name,
		    dict_ensure(docker_endpoints_of(t->arena, container), r->name, VALUE_DICT));
	}
	return docker_delete(t, "/networks/%N", r->name) < 0 ? restore(r, endpoints, false) : 0;
}

static int
remove_network(const struct resource *r)
{
	return dismantle(r, dict_new(r->task->arena));
}

static int
recreate(const struct resource *r)
{
	const struct network_args *a = r->context;
	struct arena *ar = r->task->arena;
	struct value *settings = container_clone(ar, r->found);
	struct value *endpoints = dict_new(ar);

	/* What the state does not name stays, unless it belongs to what changes. */
	dict_extend(settings, r->changing);
	if (dict_get(r->changing, "driver") != NULL)
		dict_set(settings, "options", docker_field(r->wanted, "options"));
	if (dict_get(r->changing, "enable_ipv6") != NULL)
		dict_set(settings, "ipam_pools", docker_field(r->wanted, "ipam_pools"));
	if (dismantle(r, endpoints) < 0)
		return -1;
	if (create_from(r, settings) < 0)
		return restore(r, endpoints, true);
	for (size_t i = endpoints->len; !a->reconnect && i-- > 0;)
		if (!list_has_text(
			docker_field(r->wanted, "containers"), endpoints->keys[i]->str.ptr))
			container_remove_at(endpoints, i);
	return reconnect(r, endpoints);
}

static int
update_network(const struct resource *r)
{
	bool only_connects = r->changing->len == 1 && dict_get(r->changing, "containers") != NULL;

	return !only_connects && recreate(r) < 0 ? -1 : connect_gained(r);
}

#define CONVERSION(word, other, field, kind, flags) docker_as_##kind,
#define PROPERTY(word, other, field, kind, flags) \
	{ #word, flags, SETTING_##word == SETTING_ipam_pools ? pools_match : NULL },

static docker_input *const conversions[] = { EACH_SETTING(CONVERSION) };
static const struct property properties[] = {
	EACH_SETTING(PROPERTY){ .name = "containers", .flags = PROPERTY_ADDS },
	{ 0 },
};

static const struct resource_type network_type = {
	.noun = "network",
	.properties = properties,
	.read = read_network,
	.create = create_network,
	.update = update_network,
	.remove = remove_network,
	.needs_provider = true,
};

static int
want_settings(struct resource *r, const struct network_args *a)
{
	for (size_t i = 0; i < SETTING_COUNT; i++) {
		struct value *v = a->values[i];

		if (value_given(v) && (v = conversions[i](r->task, v)) == NULL)
			return err_wrap(r->task->err, "%s", rows[i].name);
		docker_put(r->task->arena, r->wanted, rows[i].name, v);
	}
	if (!value_given(a->subnet) && !value_given(a->iprange) && !value_given(a->gateway) &&
	    !value_given(a->aux_addresses))
		return 0;
	struct value *pool = pool_of(r->task, a);

	if (pool == NULL)
		return -1;
	list_add(dict_ensure(r->wanted, "ipam_pools", VALUE_LIST), pool);
	return 0;
}

static int
network_present(struct state *st, const void *args)
{
	const struct network_args *a = args;
	struct resource_type type = network_type;
	struct property fixed[COUNT_OF(properties)];
	struct resource r = resource_new(st, &type, a->name, a);
	const struct value *names = docker_as_list(st->task, a->containers);

	if (str_among(a->name, BUILT_IN)) {
		memcpy(fixed, properties, sizeof(fixed));
		for (size_t i = 0; i < SETTING_COUNT; i++)
			fixed[i].flags |= PROPERTY_FIXED;
		type.properties = fixed;
	}
	if (names == NULL || want_settings(&r, a) < 0)
		return -1;
	for (size_t i = 0; i < names->len; i++) {
		const char *name = names->items[i]->str.ptr;
		const struct value *container = docker_find(st->task, DOCKER_CONTAINER, name);

		if (container == NULL)
			return resource_unreadable(st);
		if (value_given(container))
			list_add_text(dict_ensure(r.wanted, "containers", VALUE_LIST),
			    docker_name(container));
		else
			state_warn(st, "The container %s does not exist", name);
	}
	return resource_present(&r);
}

static int
network_absent(struct state *st, const void *args)
{
	const struct network_args *a = args;
	struct resource r = resource_new(st, &network_type, a->name, a);

	if (str_among(a->name, BUILT_IN))
		return err_set(st->err, "the network %s is built in", a->name);
	return resource_absent(&r);
}

static struct value *
network_create(struct task *t, const void *args)
{
	const struct network_args *a = args;
	const struct value *old = docker_find(t, DOCKER_NETWORK, a->name);

	if (value_given(old))
		return err_null(t->err, "the network %s exists already", a->name);
	if (old == NULL || resource_call(t, network_present, a) == NULL)
		return NULL;
	return docker_inspect(t, DOCKER_NETWORK, a->name);
}

const struct state_def docker_network_states[] = {
	DOCKER_DEFINE("docker_network.absent", "No such network. Its containers are disconnected.",
	    name_spec, struct network_args, network_absent),
	DOCKER_DEFINE("docker_network.present",
	    "A network. Most arguments set the field of Docker's API that is named.", present_spec,
	    struct network_args, network_present),
	{ .run = NULL },
};

const struct function_def docker_network_functions[] = {
	DOCKER_DEFINE("docker.create_network", "Create a network.", present_spec,
	    struct network_args, network_create),
	{ .run = NULL },
};
