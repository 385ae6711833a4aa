/* docker_image.present, and the functions that pull, build, load and tag images. */

#include <string.h>
#include <unistd.h>

#include "base/fs.h"
#include "base/path.h"
#include "data/compare.h"
#include "data/container.h"
#include "data/json.h"
#include "data/show.h"
#include "states/docker/api.h"
#include "states/docker/context.h"
#include "states/docker/family.h"
#include "states/docker/fields.h"
#include "states/docker/find.h"
#include "states/docker/input.h"
#include "states/docker/registry.h"
#include "states/lib/resource.h"
#include "states/lib/source.h"

struct image_args {
	const char *name;
	const char *tag;
	const char *build;
	struct value *load;
	const char *from;
	bool force;
	double client_timeout;
	const char *dockerfile;
	bool cache;
	bool rm;
	struct value *buildargs;
	struct value *kwargs;
	struct value *others;
};

#define NAME_ROW(word, ...) \
	ARG_NAMED(word, struct image_args, name, ARG_TEXT, "the image", __VA_ARGS__)
#define TAG_ROW ARG(struct image_args, tag, ARG_TEXT, "its tag; by default latest")
#define BUILD_ROW(word, ...) \
	ARG_NAMED( \
	    word, struct image_args, build, ARG_PATH, "a folder to build it from", __VA_ARGS__)
#define LOAD_ROW(word, ...) \
	ARG_NAMED(word, struct image_args, load, ARG_ANY, "an archive from `docker save`", \
	    .roles = ROLE_SOURCE, __VA_ARGS__)
#define TIMEOUT_ROW \
	ARG(struct image_args, client_timeout, ARG_NUMBER, \
	    "the seconds for which a pull may be silent", .fallback = "60")
#define INSECURE_ROW ARG_WITHOUT_EFFECT("insecure_registry", "Docker's own settings decide that")

static const struct arg_spec builder_spec[] = {
	ARG(struct image_args, cache, ARG_BOOL, "use the builder's cache", .fallback = "True"),
	ARG(struct image_args, rm, ARG_BOOL, "remove the builder's containers", .fallback = "True"),
	ARG_REFUSED("api_response"),
	ARG_REFUSED("fileobj"),
	ARG(struct image_args, dockerfile, ARG_TEXT, "its path in the folder"),
	ARG(struct image_args, buildargs, ARG_ANY, "values for its ARG lines"),
	ARG_REFUSED("logfile"),
	{ 0 },
};

static const struct arg_spec present_spec[] = {
	NAME_ROW("name", .required = true),
	TAG_ROW,
	BUILD_ROW("build", .required = false),
	LOAD_ROW("load", .required = false),
	ARG(struct image_args, force, ARG_BOOL, "pull, build or load it even if it is there"),
	INSECURE_ROW,
	TIMEOUT_ROW,
	ARGS_OF(builder_spec),
	ARG_REFUSED("sls"),
	ARG_WITHOUT_EFFECT("base", "it belongs to `sls`"),
	ARG_WITHOUT_EFFECT("pillarenv", "it belongs to `sls`"),
	ARG_WITHOUT_EFFECT("pillar", "it belongs to `sls`"),
	ARG(struct image_args, kwargs, ARG_DICT, "another place for the builder's arguments"),
	ARG(struct image_args, others, ARG_KEYWORDS, "ignored"),
	{ 0 },
};

static const struct arg_spec pull_spec[] = {
	NAME_ROW("image", .required = true, .roles = ROLE_NEEDS_NETWORK),
	INSECURE_ROW,
	ARG_REFUSED("api_response"),
	TIMEOUT_ROW,
	{ 0 },
};

static const struct arg_spec build_spec[] = {
	BUILD_ROW("path", .required = true),
	NAME_ROW("repository", .required = true),
	TAG_ROW,
	ARGS_OF(builder_spec),
	{ 0 },
};

static const struct arg_spec load_spec[] = {
	LOAD_ROW("path", .required = true),
	NAME_ROW("repository", .required = false),
	TAG_ROW,
	{ 0 },
};

static const struct arg_spec tag_spec[] = {
	ARG_NAMED("name", struct image_args, from, ARG_TEXT, "an existing image", .required = true),
	NAME_ROW("repository", .required = true),
	TAG_ROW,
	ARG_WITHOUT_EFFECT("force", "Docker always moves a tag"),
	{ 0 },
};

static const char *
full_name(struct arena *ar, const struct image_args *a)
{
	return a->tag != NULL ? str_printf(ar, "%s:%s", a->name, a->tag) :
				docker_image_tagged(ar, a->name);
}

static int
add_tag(struct task *t, const char *from, const char *name)
{
	const char *colon = strrchr(name, ':');

	if (colon == NULL)
		return err_set(t->err, "an ID such as %s cannot be a tag", name);
	const char *repository = str_dup(t->arena, (struct str){ name, (size_t)(colon - name) });

	if (docker_post(t, NULL, "/images/%I/tag?repo=%I&tag=%Q",
		docker_image_tagged(t->arena, from), repository, colon + 1) == NULL)
		return -1;
	return 0;
}

/* The Dockerfile's path within the folder. */
static const char *
find_dockerfile(struct task *t, const struct image_args *a)
{
	const char *dir = path_normalize(t->arena, a->build);
	const char *path = path_normalize(t->arena,
	    path_join(t->arena, dir, a->dockerfile != NULL ? a->dockerfile : "Dockerfile"));

	if (!path_within(path, dir) || !fs_is_file(path))
		return err_null(t->err, "%s is not a file in %s", path, dir);
	path += strlen(dir);
	return path + strspn(path, "/");
}

static int
build_image(struct task *t, const struct image_args *a, const char *name)
{
	const char *dockerfile = find_dockerfile(t, a);
	const char *archive =
	    fs_name_beside(t->arena, path_join(t->arena, t->agent->run_dir, "context"));
	const struct value *variables;
	struct buf json = buf_new(t->arena);
	struct docker_request request = { "POST", .archive = archive };

	if (dockerfile == NULL || (variables = docker_as_pairs(t, a->buildargs)) == NULL ||
	    json_write(&json, variables, (struct json_format){ 0 }, t->err) < 0 ||
	    (request.header = docker_build_logins(t)) == NULL)
		return -1;
	request.path = docker_path(t, "/build?t=%I&dockerfile=%Q&nocache=%Q&rm=%Q&buildargs=%Q",
	    name, dockerfile, a->cache ? "0" : "1", a->rm ? "1" : "0", buf_text(&json));
	bool failed = docker_pack_context(t, a->build, dockerfile, archive) < 0 ||
	    docker_follow(t, request) == NULL;

	unlink(archive);
	return failed ? err_wrap(t->err, "cannot build %s", name) : 0;
}

/* Gives the name to the image that was loaded. Of several, one must bring the name along. */
static int
name_loaded(struct task *t, const struct value *messages, const char *name)
{
	const struct value *image = NULL;

	for (size_t i = 0; i < messages->len; i++) {
		struct str line = str_trim(str_of(docker_text(messages->items[i], "stream")));

		if (!str_skip(&line, "Loaded image: ") && !str_skip(&line, "Loaded image ID: "))
			continue;
		const struct value *next = docker_inspect(t, DOCKER_IMAGE, str_dup(t->arena, line));

		if (next == NULL)
			return -1;
		if (image != NULL && !value_equal(dict_get(image, "Id"), dict_get(next, "Id")))
			return 0;
		image = next;
	}
	return image != NULL ? add_tag(t, docker_text(image, "Id"), name) : 0;
}

/* `name` may be NULL. */
static int
load_image(struct task *t, const struct image_args *a, const char *name)
{
	struct source source;

	if (source_locate(t, a->load, SOURCE_UNHASHED, NULL, &source) < 0 ||
	    source_load(t, &source) < 0)
		return -1;
	struct docker_request request = { "POST", "/images/load?quiet=1",
		.archive = source_path(t, &source) };
	const struct value *messages = request.archive != NULL ? docker_follow(t, request) : NULL;

	source_release(&source);
	if (messages == NULL)
		return -1;
	return name != NULL ? name_loaded(t, messages, name) : 0;
}

static struct value *
obtain(struct task *t, const struct image_args *a, const char *name)
{
	int rc;

	if (a->build != NULL)
		rc = build_image(t, a, name);
	else if (value_given(a->load))
		rc = load_image(t, a, name);
	else
		rc = docker_pull(t, name, a->client_timeout);
	return rc < 0 ? NULL : docker_inspect(t, DOCKER_IMAGE, name);
}

static int
merge_kwargs(struct task *t, struct image_args *a)
{
	static const struct signature kwargs = SIGNATURE("kwargs", "", builder_spec, *a);
	const struct image_args *more = args_bind(t->arena, &kwargs, NULL, a->kwargs, t->err);

	if (more == NULL)
		return -1;
	a->cache &= more->cache;
	a->rm &= more->rm;
	if (more->buildargs != NULL)
		a->buildargs = more->buildargs;
	if (more->dockerfile != NULL)
		a->dockerfile = more->dockerfile;
	return 0;
}

static int
provide(struct state *st, struct image_args a, bool force)
{
	struct task *t = st->task;
	const char *name = full_name(st->arena, &a);
	const char *verb = value_given(a.load) ? "load" : "pull";
	struct source source;

	if (a.build != NULL && value_given(a.load))
		return err_set(t->err, "only one of build and load can be given");
	if (merge_kwargs(t, &a) < 0)
		return -1;
	const struct value *old = docker_find(t, DOCKER_IMAGE, name);

	if (value_given(old) && !force)
		return state_ok(st, "The image %s is present", name);
	if (old == NULL || (a.build != NULL && find_dockerfile(t, &a) == NULL) ||
	    (value_given(a.load) && source_select(st, a.load, SOURCE_UNHASHED, NULL, &source) < 0))
		return resource_unreadable(st);
	struct value *old_id = docker_field(old, "Id");

	if (st->test)
		state_plan_old_new(st, name, old_id, value_none());
	if (!state_may_change(st, "%s the image %s", a.build != NULL ? "build" : verb, name))
		return 0;
	const struct value *new = obtain(t, &a, name);

	if (new == NULL)
		return -1;
	if (value_equal(old_id, docker_field(new, "Id")))
		return state_done(st, "The image %s is up to date", name);
	state_plan_old_new(st, name, old_id, docker_field(new, "Id"));
	return state_done(st, "The image %s is new", name);
}

static int
image_present(struct state *st, const void *args)
{
	const struct image_args *a = args;

	return provide(st, *a, a->force);
}

static int
image_watch(struct state *st, const void *args)
{
	const struct image_args *a = args;

	return provide(st, *a, true);
}

static struct value *
image_obtain(struct task *t, const void *args)
{
	const struct image_args *a = args;

	if (a->name == NULL)
		return load_image(t, a, NULL) < 0 ? NULL : docker_dict(t->arena, "Path", a->load);
	const char *name = full_name(t->arena, a);
	const struct value *image = obtain(t, a, name);
	struct value *report = docker_dict(t->arena, "Id", docker_field(image, "Id"));

	dict_set_text(report, "Image", name);
	return image != NULL ? report : NULL;
}

static struct value *
image_tag(struct task *t, const void *args)
{
	const struct image_args *a = args;

	return add_tag(t, a->from, full_name(t->arena, a)) < 0 ? NULL : value_bool(true);
}

const struct state_def docker_image_states[] = {
	DOCKER_DEFINE("docker_image.present", "An image that is pulled, built or loaded.",
	    present_spec, struct image_args, image_present, .watch = image_watch),
	{ .run = NULL },
};

const struct function_def docker_image_functions[] = {
	DOCKER_DEFINE(
	    "docker.build", "Build an image.", build_spec, struct image_args, image_obtain),
	DOCKER_DEFINE("docker.load", "Load an image.", load_spec, struct image_args, image_obtain),
	DOCKER_DEFINE("docker.pull", "Pull an image.", pull_spec, struct image_args, image_obtain),
	DOCKER_DEFINE("docker.tag", "Tag an image.", tag_spec, struct image_args, image_tag),
	{ .run = NULL },
};
