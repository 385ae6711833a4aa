/* docker_image.absent and docker.rmi. */

#include <string.h>

#include "data/container.h"
#include "data/show.h"
#include "states/docker/api.h"
#include "states/docker/family.h"
#include "states/docker/fields.h"
#include "states/docker/find.h"
#include "states/lib/resource.h"

struct removal_args {
	const char *name;
	struct value *images;
	bool force;
	bool prune;
};

#define FORCE_ROW ARG(struct removal_args, force, ARG_BOOL, "even if a container uses it")

static const struct arg_spec absent_spec[] = {
	ARG(struct removal_args, name, ARG_TEXT, "the image", .required = true),
	ARG(struct removal_args, images, ARG_LIST, "several, in place of `name`"),
	FORCE_ROW,
	{ 0 },
};

static const struct arg_spec rmi_spec[] = {
	ARG_NAMED("names", struct removal_args, images, ARG_REST, "the images"),
	FORCE_ROW,
	ARG(struct removal_args, prune, ARG_BOOL, "remove its untagged parents too",
	    .fallback = "True"),
	{ 0 },
};

static int
check_unused(struct task *t, const struct value *image, const char *name)
{
	const struct value *containers = docker_get(t, "/containers/json?all=1");

	if (containers == NULL)
		return -1;
	for (size_t i = 0; i < containers->len; i++)
		if (strcmp(docker_text(containers->items[i], "ImageID"),
			docker_text(image, "Id")) == 0)
			return err_set(t->err, "the container %s uses the image %s",
			    docker_listed_name(containers->items[i]), name);
	return 0;
}

/* An image that has other tags only loses this one. */
static int
remove_image(struct state *st, const char *name, bool force, bool prune)
{
	struct task *t = st->task;
	const struct value *image = docker_find(t, DOCKER_IMAGE, name);

	if (value_is(image, VALUE_NONE))
		return state_ok(st, "The image %s is already absent", name);
	if (image == NULL)
		return resource_unreadable(st);
	bool is_last = docker_is_id(name) || docker_field(image, "RepoTags")->len <= 1;

	/* With force, podman would remove the containers too. */
	if (is_last && (!force || docker_is_podman(t)) && check_unused(t, image, name) < 0)
		return resource_unreadable(st);
	state_plan_old_new(st, name, docker_field(image, "Id"), value_none());
	if (!state_may_change(st, "remove the image %s", name))
		return 0;
	if (docker_delete(t, "/images/%I?force=%Q&noprune=%Q", name, force && is_last ? "1" : "0",
		prune ? "0" : "1") < 0)
		return -1;
	return state_done(st, "Removed the image %s", name);
}

static int
remove_images(struct state *st, const struct value *names, bool force, bool prune)
{
	for (size_t i = 0; i < names->len; i++) {
		const char *name = value_show_text(st->arena, names->items[i]);

		if (remove_image(st, docker_image_tagged(st->arena, name), force, prune) < 0)
			return -1;
	}
	return 0;
}

static int
image_absent(struct state *st, const void *args)
{
	const struct removal_args *a = args;

	return remove_images(st, docker_names(st, "images", a->images, a->name), a->force, true);
}

static struct value *
image_rmi(struct task *t, const void *args)
{
	const struct removal_args *a = args;
	struct task own = *t;
	struct state st = state_for_function(&own);

	if (remove_images(&st, a->images, a->force, a->prune) < 0)
		return NULL;
	return docker_dict(t->arena, "Tags", dict_keys(t->arena, st.changes));
}

const struct state_def docker_image_absent_states[] = {
	DOCKER_DEFINE("docker_image.absent", "No image of that name.", absent_spec,
	    struct removal_args, image_absent),
	{ .run = NULL },
};

const struct function_def docker_image_absent_functions[] = {
	DOCKER_DEFINE("docker.rmi", "Remove images.", rmi_spec, struct removal_args, image_rmi),
	{ .run = NULL },
};
