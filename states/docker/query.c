/* The docker.* functions that change nothing. */

#include <string.h>

#include "base/ascii.h"
#include "data/compare.h"
#include "data/container.h"
#include "data/json.h"
#include "states/docker/api.h"
#include "states/docker/container.h"
#include "states/docker/family.h"
#include "states/docker/fields.h"
#include "states/docker/find.h"
#include "states/docker/input.h"

struct query_args {
	const char *name;
	const char *port;
	struct value *filters;
	struct value *names;
	bool all;
	bool verbose;
	bool out;
	bool errors;
	bool timestamps;
	const char *tail;
	const char *since;
};

#define NAME_ROW(word) \
	ARG_NAMED(word, struct query_args, name, ARG_TEXT, "its name or ID", .required = true)
#define ALL_ROW ARG(struct query_args, all, ARG_BOOL, "stopped or untagged ones too")
#define VERBOSE_ROW ARG(struct query_args, verbose, ARG_BOOL, "with each one's details")
#define FILTERS_ROW ARG(struct query_args, filters, ARG_DICT, "Docker's filters")

static const struct arg_spec name_spec[] = { NAME_ROW("name"), { 0 } };
static const struct arg_spec network_spec[] = { NAME_ROW("network_id"), { 0 } };
static const struct arg_spec connected_spec[] = { NAME_ROW("name"), ARG_REFUSED("verbose"), { 0 } };
static const struct arg_spec all_spec[] = { ALL_ROW, { 0 } };
static const struct arg_spec images_spec[] = { VERBOSE_ROW, ALL_ROW, { 0 } };
static const struct arg_spec volumes_spec[] = { FILTERS_ROW, { 0 } };

static const struct arg_spec ps_spec[] = {
	FILTERS_ROW,
	ARGS_OF(images_spec),
	ARG_REFUSED("host"),
	{ 0 },
};

static const struct arg_spec networks_spec[] = {
	ARG(struct query_args, names, ARG_ANY, "only these"),
	ARG_REFUSED("ids"),
	{ 0 },
};

static const struct arg_spec port_spec[] = {
	NAME_ROW("name"),
	ARG_NAMED("private_port", struct query_args, port, ARG_TEXT, "such as 80 or 53/udp"),
	{ 0 },
};

static const struct arg_spec logs_spec[] = {
	NAME_ROW("name"),
	ARG_NAMED("stdout", struct query_args, out, ARG_BOOL, "that stream", .fallback = "True"),
	ARG_NAMED("stderr", struct query_args, errors, ARG_BOOL, "that stream", .fallback = "True"),
	ARG(struct query_args, timestamps, ARG_BOOL, "start each line with its time"),
	ARG(struct query_args, tail, ARG_TEXT, "only so many lines", .fallback = "all"),
	ARG(struct query_args, since, ARG_TEXT, "seconds since 1970", .fallback = "0"),
	ARG_REFUSED("follow"),
	{ 0 },
};

#define INSPECT(function, kind) \
	static struct value *function(struct task *t, const void *args) \
	{ \
		return docker_inspect(t, kind, ((const struct query_args *)args)->name); \
	}

INSPECT(inspect_container, DOCKER_CONTAINER)
INSPECT(inspect_image, DOCKER_IMAGE)
INSPECT(inspect_network, DOCKER_NETWORK)
INSPECT(inspect_volume, DOCKER_VOLUME)

static struct value *
inspect_any(struct task *t, const void *args)
{
	const struct query_args *a = args;
	bool is_image = strpbrk(a->name, "/:") != NULL;

	for (int kind = is_image ? DOCKER_IMAGE : DOCKER_CONTAINER;
	     kind <= (is_image ? DOCKER_IMAGE : DOCKER_NETWORK); kind++) {
		struct value *found = docker_find(t, (enum docker_kind)kind, a->name);

		if (!value_is(found, VALUE_NONE))
			return found;
	}
	return err_null(t->err, "Docker has nothing that is named %s", a->name);
}

static struct value *
query_exists(struct task *t, const void *args)
{
	const struct query_args *a = args;
	const struct value *container = docker_find(t, DOCKER_CONTAINER, a->name);

	return container != NULL ? value_bool(value_given(container)) : NULL;
}

static struct value *
query_image_id(struct task *t, const void *args)
{
	const struct query_args *a = args;
	const struct value *image = docker_find(t, DOCKER_IMAGE, a->name);

	if (image == NULL)
		return NULL;
	return value_given(image) ? docker_field(image, "Id") : value_bool(false);
}

static struct value *
query_state(struct task *t, const void *args)
{
	const struct value *container = inspect_container(t, args);

	return container != NULL ? value_text(t->arena, docker_state(container)) : NULL;
}

static struct value *
query_pid(struct task *t, const void *args)
{
	const struct value *container = inspect_container(t, args);

	return container != NULL ? docker_field(container, "State.Pid") : NULL;
}

static struct value *
query_port(struct task *t, const void *args)
{
	const struct query_args *a = args;
	const struct value *container = inspect_container(t, args);
	const struct value *ports = docker_field(container, "NetworkSettings.Ports");
	struct value *chosen = dict_new(t->arena);

	for (size_t i = 0; ports->kind == VALUE_DICT && i < ports->len; i++) {
		struct str key = ports->keys[i]->str;

		if (a->port == NULL ||
		    (str_skip(&key, a->port) && (key.len == 0 || *key.ptr == '/')))
			dict_put(chosen, ports->keys[i], ports->items[i]);
	}
	return container != NULL ? chosen : NULL;
}

static struct value *
query_logs(struct task *t, const void *args)
{
	const struct query_args *a = args;
	const struct value *container = inspect_container(t, args);

	if (container == NULL)
		return NULL;
	return docker_logs(t, container,
	    docker_path(t, "stdout=%Q&stderr=%Q&timestamps=%Q&tail=%Q&since=%Q", a->out ? "1" : "0",
		a->errors ? "1" : "0", a->timestamps ? "1" : "0", a->tail, a->since));
}

static struct value *
query_connected(struct task *t, const void *args)
{
	const struct value *network = inspect_network(t, args);
	const struct value *members = docker_field(network, "Containers");
	struct value *names = list_new(t->arena);

	for (size_t i = 0; i < members->len; i++)
		list_add(names, docker_field(members->items[i], "Name"));
	return network != NULL ? names : NULL;
}

/* `path` is a format with places for the filters and `all`. */
static struct value *
listing(struct task *t, const char *path, bool all, const struct value *filters)
{
	struct value *lists = dict_new(t->arena);
	struct buf json = buf_new(t->arena);

	for (size_t i = 0; filters != NULL && i < filters->len; i++) {
		struct value *v = filters->items[i];

		if (v->kind == VALUE_BOOL)
			v = value_text(t->arena, v->boolean ? "true" : "false");
		if ((v = docker_as_list(t, list_of(t->arena, v))) == NULL)
			return NULL;
		dict_put(lists, filters->keys[i], v);
	}
	if (json_write(&json, lists, (struct json_format){ 0 }, t->err) < 0)
		return NULL;
	return docker_get(t, path, buf_text(&json), all ? "1" : "0");
}

static bool
is_tagged(const struct value *image)
{
	const struct value *tags = docker_field(image, "RepoTags");

	return tags->len > 0 && !list_has_text(tags, "<none>:<none>");
}

static struct value *
by_id(struct task *t, const struct query_args *a, enum docker_kind kind)
{
	const struct value *list = listing(t,
	    kind == DOCKER_IMAGE ? "/images/json?filters=%Q&all=%Q" :
				   "/containers/json?filters=%Q&all=%Q",
	    a->all, a->filters);
	struct value *all = dict_new(t->arena);

	for (size_t i = 0; list != NULL && i < list->len; i++) {
		struct value *item = list->items[i];
		const char *id = docker_text(item, "Id");
		struct value *details = NULL;

		if (item->kind != VALUE_DICT ||
		    (kind == DOCKER_IMAGE && !a->all && !is_tagged(item)))
			continue;
		if (a->verbose && (details = docker_find(t, kind, id)) == NULL)
			return NULL;
		docker_put(t->arena, item, "Info", details);
		docker_put(t->arena, item, "Time_Created_Epoch", dict_take(item, "Created"));
		dict_set(all, id, item);
	}
	return list != NULL ? all : NULL;
}

static struct value *
query_ps(struct task *t, const void *args)
{
	return by_id(t, args, DOCKER_CONTAINER);
}

static struct value *
query_images(struct task *t, const void *args)
{
	return by_id(t, args, DOCKER_IMAGE);
}

static struct value *
list_containers(struct task *t, const void *args)
{
	const struct value *all = query_ps(t, args);
	struct value *names = list_new(t->arena);

	for (size_t i = 0; all != NULL && i < all->len; i++)
		list_add_text(names, docker_listed_name(all->items[i]));
	return all != NULL ? value_sorted(t->arena, names, NULL, false, t->err) : NULL;
}

static struct value *
list_tags(struct task *t, const void *args)
{
	const struct value *all = query_images(t, args);
	struct value *tags = list_new(t->arena);

	for (size_t i = 0; all != NULL && i < all->len; i++)
		list_extend(tags, docker_field(all->items[i], "RepoTags"));
	return all != NULL ? value_sorted(t->arena, tags, NULL, false, t->err) : NULL;
}

static struct value *
query_networks(struct task *t, const void *args)
{
	const struct query_args *a = args;
	struct value *names = list_split(t->arena, a->names, ",");
	struct value *list = listing(t, "/networks?filters=%Q", false,
	    docker_dict(t->arena, "name", names->len > 0 ? names : NULL));

	/* Only a network's own description has its containers. */
	for (size_t i = 0; list != NULL && i < list->len; i++) {
		struct value *network =
		    docker_get(t, "/networks/%N", docker_text(list->items[i], "Id"));

		if (network == NULL)
			return NULL;
		container_replace(list, i, network);
	}
	return list;
}

static struct value *
query_volumes(struct task *t, const void *args)
{
	return listing(t, "/volumes?filters=%Q", false, ((const struct query_args *)args)->filters);
}

static struct value *
query_info(struct task *t, UNUSED const void *args)
{
	return docker_get(t, "/info");
}

static struct value *
version_numbers(struct arena *ar, const char *version)
{
	struct value *numbers = list_new(ar);
	struct str rest = { version, strspn(version, ASCII_DIGITS ".") };
	struct str part;
	int64_t number;

	while (str_next_field(&rest, ".", &part) && str_to_int(part, 10, &number))
		list_add(numbers, value_int(ar, number));
	return numbers;
}

static struct value *
query_version(struct task *t, UNUSED const void *args)
{
	struct value *v = docker_get(t, "/version");

	if (value_is(v, VALUE_DICT)) {
		dict_set(v, "VersionInfo", version_numbers(t->arena, docker_text(v, "Version")));
		dict_set(
		    v, "ApiVersionInfo", version_numbers(t->arena, docker_text(v, "ApiVersion")));
	}
	return v;
}

#define QUERY(word, text, spec, function) \
	DOCKER_DEFINE(word, text, spec, struct query_args, function)

const struct function_def docker_query_functions[] = {
	QUERY("docker.connected", "The running containers of a network.", connected_spec,
	    query_connected),
	QUERY("docker.exists", "Whether a container exists.", name_spec, query_exists),
	QUERY("docker.images", "The images, by ID.", images_spec, query_images),
	QUERY("docker.info", "Describe the server.", NULL, query_info),
	QUERY("docker.inspect", "Describe a container, image, volume or network.", name_spec,
	    inspect_any),
	QUERY("docker.inspect_container", "Describe a container.", name_spec, inspect_container),
	QUERY("docker.inspect_image", "Describe an image.", name_spec, inspect_image),
	QUERY("docker.inspect_network", "Describe a network.", network_spec, inspect_network),
	QUERY("docker.inspect_volume", "Describe a volume.", name_spec, inspect_volume),
	QUERY("docker.list_containers", "The names of the containers.", all_spec, list_containers),
	QUERY("docker.list_tags", "The names of the images.", NULL, list_tags),
	QUERY("docker.logs", "The output of a container.", logs_spec, query_logs),
	QUERY("docker.networks", "The networks.", networks_spec, query_networks),
	QUERY("docker.pid", "The process of a container.", name_spec, query_pid),
	QUERY("docker.port", "The published ports of a container.", port_spec, query_port),
	QUERY("docker.ps", "The containers, by ID.", ps_spec, query_ps),
	QUERY(
	    "docker.resolve_image_id", "The ID of an image, or False.", name_spec, query_image_id),
	QUERY("docker.state", "Whether a container is running, paused or stopped.", name_spec,
	    query_state),
	QUERY("docker.version", "The versions of the server.", NULL, query_version),
	QUERY("docker.volumes", "The volumes.", volumes_spec, query_volumes),
	{ .run = NULL },
};
