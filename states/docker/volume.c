/* docker_volume.*. */

#include <errno.h>
#include <string.h>

#include "data/container.h"
#include "states/docker/api.h"
#include "states/docker/family.h"
#include "states/docker/fields.h"
#include "states/docker/find.h"
#include "states/docker/input.h"
#include "states/lib/resource.h"

struct volume_args {
	const char *name;
	const char *driver;
	struct value *driver_opts;
	bool force;
};

static const struct arg_spec name_spec[] = {
	ARG(struct volume_args, name, ARG_TEXT, "the volume", .required = true),
	{ 0 },
};

static const struct arg_spec create_spec[] = {
	ARGS_OF(name_spec),
	ARG(struct volume_args, driver, ARG_TEXT, "by default local"),
	ARG(struct volume_args, driver_opts, ARG_ANY, "the driver's options"),
	{ 0 },
};

static const struct arg_spec present_spec[] = {
	ARGS_OF(create_spec),
	ARG(struct volume_args, force, ARG_BOOL,
	    "replace a volume that has another driver, and lose its data"),
	{ 0 },
};

static const struct arg_spec absent_spec[] = {
	ARGS_OF(name_spec),
	ARG_WITHOUT_EFFECT("driver", "the name is enough"),
	{ 0 },
};

static int
read_volume(const struct resource *r, struct value *found)
{
	const struct value *volume = docker_find(r->task, DOCKER_VOLUME, r->name);

	dict_set(found, "driver", docker_field(volume, "Driver"));
	dict_set(found, "driver_opts", docker_field(volume, "Options"));
	return volume != NULL ? value_given(volume) : -1;
}

static int
create_volume(const struct resource *r)
{
	struct arena *ar = r->task->arena;
	struct value *request = docker_dict(ar, "Name", value_text(ar, r->name));

	docker_put(ar, request, "Driver", dict_get(r->wanted, "driver"));
	docker_put(ar, request, "DriverOpts", dict_get(r->wanted, "driver_opts"));
	return docker_post(r->task, request, "/volumes/create") != NULL ? 0 : -1;
}

static int
remove_volume(const struct resource *r)
{
	return docker_delete(r->task, "/volumes/%N", r->name);
}

/* The options of a network file system may hold its password. */
static const struct property kept[] = {
	{ .name = "driver", .flags = PROPERTY_FIXED },
	{ .name = "driver_opts", .flags = PROPERTY_FIXED | PROPERTY_ADDS | PROPERTY_SECRET },
	{ 0 },
};

static const struct property replaced[] = {
	{ .name = "driver", .flags = PROPERTY_RECREATES },
	{ .name = "driver_opts", .flags = PROPERTY_SECRET },
	{ 0 },
};

static const struct resource_type volume_type = {
	.noun = "volume",
	.properties = kept,
	.read = read_volume,
	.create = create_volume,
	.remove = remove_volume,
	.needs_provider = true,
};

/* Docker would refuse too, but a dry run must know it. */
static int
check_unused(struct task *t, const char *name)
{
	if (docker_path(t, "%N", name) == NULL)
		return -1;
	const struct value *users = docker_get(t, "/containers/json?all=1&filters=%Q",
	    str_printf(t->arena, "{\"volume\":[\"%s\"]}", name));

	if (users == NULL || users->len == 0)
		return users != NULL ? 0 : -1;
	return err_set(t->err, "the container %s uses the volume %s",
	    docker_listed_name(users->items[0]), name);
}

/* Whether the volume has another driver, and may be given up for this one. Returns 1, 0 or -1. */
static int
is_to_be_replaced(struct task *t, const struct volume_args *a)
{
	if (!a->force || a->driver == NULL)
		return 0;
	const struct value *volume = docker_find(t, DOCKER_VOLUME, a->name);

	if (!value_given(volume) || strcmp(docker_text(volume, "Driver"), a->driver) == 0)
		return volume != NULL ? 0 : -1;
	const struct value *info = docker_get(t, "/info");

	if (info == NULL || check_unused(t, a->name) < 0)
		return -1;
	if (list_has_text(docker_field(info, "Plugins.Volume"), a->driver) ||
	    docker_get(t, "/plugins/%I/json", a->driver) != NULL)
		return 1;
	return t->err->sys == ENOENT ? err_set(t->err, "there is no driver %s", a->driver) : -1;
}

static int
volume_present(struct state *st, const void *args)
{
	const struct volume_args *a = args;
	struct value *options = docker_as_pairs(st->task, a->driver_opts);

	if (options == NULL)
		return err_wrap(st->err, "driver_opts");
	int replace = is_to_be_replaced(st->task, a);
	struct resource_type type = volume_type;
	struct resource r = resource_new(st, &type, a->name, NULL);

	if (replace < 0)
		return resource_unreadable(st);
	if (replace)
		type.properties = replaced;
	dict_set_text(r.wanted, "driver", a->driver);
	if (options->len > 0)
		dict_set(r.wanted, "driver_opts", options);
	return resource_present(&r);
}

static int
volume_absent(struct state *st, const void *args)
{
	const struct volume_args *a = args;
	struct resource r = resource_new(st, &volume_type, a->name, NULL);

	if (check_unused(st->task, a->name) < 0)
		return resource_unreadable(st);
	return resource_absent(&r);
}

static struct value *
volume_create(struct task *t, const void *args)
{
	const struct volume_args *a = args;

	if (resource_call(t, volume_present, a) == NULL)
		return NULL;
	return docker_inspect(t, DOCKER_VOLUME, a->name);
}

static struct value *
volume_remove(struct task *t, const void *args)
{
	return resource_call(t, volume_absent, args);
}

const struct state_def docker_volume_states[] = {
	DOCKER_DEFINE("docker_volume.absent", "No such volume.", absent_spec, struct volume_args,
	    volume_absent),
	DOCKER_DEFINE(
	    "docker_volume.present", "A volume.", present_spec, struct volume_args, volume_present),
	{ .run = NULL },
};

const struct function_def docker_volume_functions[] = {
	DOCKER_DEFINE("docker.create_volume", "Create a volume.", create_spec, struct volume_args,
	    volume_create),
	DOCKER_DEFINE("docker.remove_volume", "Remove a volume.", name_spec, struct volume_args,
	    volume_remove),
	{ .run = NULL },
};
