#include <string.h>

#include "data/container.h"
#include "data/show.h"
#include "states/docker/api.h"
#include "states/docker/endpoint.h"
#include "states/docker/fields.h"
#include "states/docker/find.h"
#include "states/docker/input.h"

static const struct setting {
	const char *name;
	const char *field;
	docker_input *convert;
	const char *actual; /* where podman has it, which does not say what was asked for */
} settings[] = {
	{ "aliases", "Aliases", docker_as_list, NULL },
	{ "driver_opt", "DriverOpts", docker_as_pairs, NULL },
	{ "ipv4_address", "IPAMConfig.IPv4Address", docker_as_text, "IPAddress" },
	{ "ipv6_address", "IPAMConfig.IPv6Address", docker_as_text, "GlobalIPv6Address" },
	{ "link_local_ips", "IPAMConfig.LinkLocalIPs", docker_as_list, NULL },
	{ "links", "Links", docker_as_links, NULL },
	{ 0 },
};

struct value *
docker_endpoint_convert(struct task *t, struct value *given)
{
	struct value *endpoint = dict_new(t->arena);

	if ((given = docker_as_dict(t, given)) == NULL)
		return NULL;
	for (const struct setting *s = settings; s->name != NULL; s++) {
		struct value *v = dict_take(given, s->name);

		if (value_is(v, VALUE_NONE))
			return err_null(t->err, "%s has no value", s->name);
		if (v != NULL && (v = s->convert(t, v)) == NULL)
			return err_null_wrap(t->err, "%s", s->name);
		if (value_truthy(v))
			docker_put(t->arena, endpoint, s->field, v);
	}
	if (given->len > 0)
		return err_null(t->err, "the setting %s is not supported",
		    value_repr(t->arena, given->keys[0]));
	return endpoint;
}

struct value *
docker_endpoints_convert(struct task *t, struct value *networks)
{
	struct value *endpoints = dict_new(t->arena);

	if ((networks = docker_as_dict(t, networks)) == NULL)
		return NULL;
	for (size_t i = 0; i < networks->len; i++) {
		const char *name = value_show_text(t->arena, networks->keys[i]);
		struct value *endpoint = docker_endpoint_convert(t, networks->items[i]);

		if (endpoint == NULL)
			return err_null_wrap(t->err, "%s", name);
		dict_set(endpoints, name, endpoint);
	}
	return endpoints;
}

/* A server adds the container's ID and host name to its aliases. */
static struct value *
chosen_aliases(struct arena *ar, const struct value *container, const struct value *aliases,
    const struct value *wanted)
{
	struct value *chosen = list_new(ar);
	struct str id = str_slice(str_of(docker_text(container, "Id")), 0, DOCKER_SHORT_ID);

	for (size_t i = 0; i < aliases->len; i++) {
		struct str alias = value_show(ar, aliases->items[i]);
		bool is_automatic = str_equal(alias, id) ||
		    str_is(alias, docker_text(container, "Config.Hostname"));

		if (!is_automatic || list_has_text(docker_field(wanted, "Aliases"), alias.ptr))
			list_add(chosen, aliases->items[i]);
	}
	return chosen;
}

static struct value *
endpoints_of(struct arena *ar, const struct value *container, const struct value *wanted_set)
{
	const struct value *networks = docker_field(container, "NetworkSettings.Networks");
	struct value *endpoints = dict_new(ar);

	for (size_t i = 0; networks->kind == VALUE_DICT && i < networks->len; i++) {
		const struct value *described = networks->items[i];
		const struct value *wanted = dict_find(wanted_set, networks->keys[i]);
		struct value *endpoint = dict_new(ar);

		for (const struct setting *s = settings; s->name != NULL; s++) {
			struct value *v = docker_field(described, s->field);

			if (s == settings)
				v = chosen_aliases(ar, container, v, wanted);
			if (s->actual != NULL && !value_truthy(v) &&
			    value_given(docker_field(wanted, s->field)) &&
			    *docker_text(described, "EndpointID") == '\0')
				v = docker_field(described, s->actual);
			if (value_truthy(v))
				docker_put(ar, endpoint, s->field, v);
		}
		dict_put(endpoints, networks->keys[i], endpoint);
	}
	return endpoints;
}

struct value *
docker_endpoints_of(struct arena *ar, const struct value *container)
{
	return endpoints_of(ar, container, NULL);
}

struct value *
docker_endpoints_compare(
    struct arena *ar, const struct value *container, const struct value *wanted)
{
	const struct value *found = endpoints_of(ar, container, wanted);
	struct value *differences = dict_new(ar);

	for (size_t i = 0; i < wanted->len; i++) {
		struct value *old = dict_find(found, wanted->keys[i]);

		if (old == NULL || !docker_same(old, wanted->items[i]))
			dict_put(differences, wanted->keys[i],
			    docker_old_new(ar, old, wanted->items[i]));
	}
	/* These come last, so that a failure does not leave a container without any network. */
	for (size_t i = 0; i < found->len; i++)
		if (dict_find(wanted, found->keys[i]) == NULL)
			dict_put(
			    differences, found->keys[i], docker_old_new(ar, found->items[i], NULL));
	return differences;
}

static int
change_endpoint(
    struct task *t, const char *container, const char *network, const struct value *difference)
{
	struct value *old = dict_get(difference, "old");
	struct value *new = dict_get(difference, "new");

	if (value_given(old) && docker_disconnect(t, container, network) < 0)
		return -1;
	if (!value_given(new) || docker_connect(t, container, network, new) == 0)
		return 0;
	struct err cause = *t->err;

	/* Podman keeps the settings of a connection that has failed. */
	docker_disconnect(t, container, network);
	if (value_given(old) && docker_connect(t, container, network, old) < 0)
		err_append(&cause, "; then %s", t->err->text);
	*t->err = cause;
	return -1;
}

int
docker_endpoints_change(struct task *t, const char *container, struct value *differences)
{
	for (size_t i = 0; i < differences->len; i++) {
		const char *network = differences->keys[i]->str.ptr;

		if (change_endpoint(t, container, network, differences->items[i]) == 0)
			continue;
		while (differences->len > i)
			container_remove_at(differences, differences->len - 1);
		return -1;
	}
	return 0;
}

int
docker_connect(struct task *t, const char *container, const char *network, struct value *endpoint)
{
	struct value *request = docker_dict(t->arena, "EndpointConfig", endpoint);

	dict_set_text(request, "Container", container);
	if (docker_post(t, request, "/networks/%N/connect", network) == NULL)
		return err_wrap(t->err, "cannot connect %s to %s", container, network);
	return 0;
}

int
docker_disconnect(struct task *t, const char *container, const char *network)
{
	struct value *request = docker_dict(t->arena, "Container", value_text(t->arena, container));

	if (docker_post(t, request, "/networks/%N/disconnect", network) == NULL)
		return err_wrap(t->err, "cannot disconnect %s from %s", container, network);
	return 0;
}
