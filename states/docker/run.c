/* Containers that are run once or only created, and commands in a running container. */

#include <string.h>

#include "data/container.h"
#include "data/show.h"
#include "states/docker/api.h"
#include "states/docker/container.h"
#include "states/docker/family.h"
#include "states/docker/fields.h"
#include "states/docker/find.h"
#include "states/docker/input.h"
#include "states/docker/registry.h"
#include "states/lib/resource.h"

struct run_args {
	const char *name;
	const char *image;
	bool bg;
	bool failhard;
	bool replace;
	bool force;
	bool start;
	struct docker_options options;
};

#define IMAGE_ROW \
	ARG(struct run_args, image, ARG_TEXT, "it is pulled if it is missing", .required = true)
#define NAME_ROW ARG(struct run_args, name, ARG_TEXT, "the container")

static const struct arg_spec once_spec[] = {
	ARG(struct run_args, bg, ARG_BOOL, "do not wait for it"),
	ARG(struct run_args, replace, ARG_BOOL, "replace a container of that name"),
	ARG(struct run_args, force, ARG_BOOL, "even if that is running"),
	ARGS_FROM(struct run_args, options, docker_options_spec),
	{ 0 },
};

static const struct arg_spec state_spec[] = {
	NAME_ROW,
	IMAGE_ROW,
	ARG(struct run_args, failhard, ARG_BOOL, "fail unless its status is 0", .fallback = "True"),
	ARG_REFUSED("watch_action"),
	ARG_REFUSED("start"),
	ARG_REFUSED("shutdown_timeout"),
	ARGS_OF(once_spec),
	{ 0 },
};

static const struct arg_spec function_spec[] = {
	IMAGE_ROW,
	NAME_ROW,
	ARGS_OF(once_spec),
	{ 0 },
};

static const struct arg_spec create_spec[] = {
	IMAGE_ROW,
	NAME_ROW,
	ARG(struct run_args, start, ARG_BOOL, "start it too"),
	ARGS_FROM(struct run_args, options, docker_options_spec),
	{ 0 },
};

static int
collect(struct state *st, const struct value *container, bool remove)
{
	struct task *t = st->task;
	const struct value *end =
	    docker_post(t, NULL, "/containers/%N/wait", docker_text(container, "Id"));

	if (end == NULL)
		return -1;
	state_plan(st, "ExitCode", docker_field(end, "StatusCode"));
	struct value *logs = docker_logs(t, container, "stdout=1&stderr=1");

	if (logs != NULL)
		state_plan(st, "Logs", logs);
	else
		state_warn(st, "The container's output cannot be read: %s", t->err->text);
	return remove ? docker_remove(t, container) : 0;
}

static int
run_once(struct state *st, const struct run_args *a, bool start, bool wait)
{
	struct task *t = st->task;
	struct docker_options options;

	if (docker_options_convert(t, &a->options, &options) < 0)
		return -1;
	struct docker_launch l = { a->name, a->image, &options, options.networks,
		a->name != NULL ? docker_find(t, DOCKER_CONTAINER, a->name) : value_none(),
		.start = start };

	if (l.old == NULL || docker_require_networks(t, l.networks) < 0)
		return resource_unreadable(st);
	if (value_given(l.old) && (!a->replace || (docker_is_up(l.old) && !a->force)))
		return err_set(t->err, "the container %s exists and is %s; replacing it needs %s",
		    a->name, docker_state(l.old), a->replace ? "force" : "replace");
	if (docker_provide_image(st, a->image, options.client_timeout) == NULL)
		return -1;
	if (!state_may_change(st, "run a container of %s", a->image))
		return 0;
	/* If Docker removed the container, its status and output would go with it. */
	bool remove = wait && value_truthy(options.values[OPTION_auto_remove]);

	if (remove)
		options.values[OPTION_auto_remove] = NULL;
	int rc = docker_launch(t, &l);

	if (l.made == NULL)
		return -1;
	state_plan(st, "Id", docker_field(l.made, "Id"));
	state_plan_text(st, "Name", docker_name(l.made));
	if (value_given(l.old))
		state_plan(st, "Replaces", list_of(st->arena, docker_field(l.old, "Id")));
	if (rc == 0 && wait) {
		rc = collect(st, l.made, remove);
	} else if (remove) {
		struct err cause = *t->err;

		docker_remove(t, l.made);
		*t->err = cause;
	}
	state_done(st, "%s the container %s", rc == 0 ? "Ran" : "Created", docker_name(l.made));
	return rc;
}

static int
container_run(struct state *st, const void *args)
{
	const struct run_args *a = args;

	if (run_once(st, a, true, !a->bg) < 0)
		return -1;
	int64_t status = dict_int(st->changes, "ExitCode", 0);

	if (a->failhard && status != 0)
		return err_set(
		    st->err, "the container has ended with status %lld", (long long)status);
	return 0;
}

static struct value *
run_for_function(struct task *t, const struct run_args *a, bool start, bool wait)
{
	struct task own = *t;
	struct state st = state_for_function(&own);

	return run_once(&st, a, start, wait) < 0 ? NULL : st.changes;
}

static struct value *
run_container(struct task *t, const void *args)
{
	const struct run_args *a = args;

	return run_for_function(t, a, true, !a->bg);
}

static struct value *
create_container(struct task *t, const void *args)
{
	const struct run_args *a = args;

	return run_for_function(t, a, a->start, false);
}

struct exec_args {
	const char *name;
	struct value *cmd;
	bool python_shell;
	bool ignore_retcode;
};

static const struct arg_spec exec_spec[] = {
	ARG(struct exec_args, name, ARG_TEXT, "the container", .required = true),
	ARG(struct exec_args, cmd, ARG_ANY, "the command", .required = true),
	ARG_REFUSED("exec_driver"),
	ARG_REFUSED("stdin"),
	ARG(struct exec_args, python_shell, ARG_BOOL, "let the container's sh run it",
	    .fallback = "True"),
	ARG_WITHOUT_EFFECT("output_loglevel", "the output is not logged"),
	ARG_REFUSED("use_vt"),
	ARG(struct exec_args, ignore_retcode, ARG_BOOL, "a status other than 0 is no failure"),
	ARG_REFUSED("keep_env"),
	{ 0 },
};

static struct value *
command_words(struct task *t, const struct exec_args *a)
{
	if (!a->python_shell || value_is_container(a->cmd))
		return docker_as_words(t, a->cmd);
	struct value *words = docker_as_words(t, value_text(t->arena, "sh -c"));

	list_add_text(words, value_show_text(t->arena, a->cmd));
	return words;
}

/* Returns the member `key` of what docker.run_all gives, or all of it. */
static struct value *
execute(struct task *t, const struct exec_args *a, const char *key, bool merge)
{
	struct arena *ar = t->arena;
	const struct value *container = docker_inspect(t, DOCKER_CONTAINER, a->name);
	struct value *words = container != NULL ? command_words(t, a) : NULL;
	struct value *request = docker_dict(ar, "Cmd", words);
	struct buf out = buf_new(ar);
	struct buf errors = buf_new(ar);
	struct str frames;

	dict_set_bool(request, "AttachStdout", true);
	dict_set_bool(request, "AttachStderr", true);
	const struct value *exec =
	    words != NULL ? docker_post(t, request, "/containers/%N/exec", a->name) : NULL;
	const char *id = docker_text(exec, "Id");

	if (exec == NULL ||
	    docker_send(t,
		(struct docker_request){
		    "POST", docker_path(t, "/exec/%N/start", id), .json = dict_new(ar) },
		&frames) < 0 ||
	    (exec = docker_get(t, "/exec/%N/json", id)) == NULL)
		return NULL;
	struct value *result = docker_dict(ar, "retcode", docker_field(exec, "ExitCode"));

	if (result->len == 0 || value_truthy(docker_field(exec, "Running")))
		return err_null(t->err, "Docker hung up before the command had ended");
	docker_split_output(frames, &out, merge ? &out : &errors);
	dict_set(result, "stdout", value_str(ar, str_trim_right(buf_str(&out))));
	dict_set(result, "stderr", value_str(ar, str_trim_right(buf_str(&errors))));
	dict_set(result, "pid", docker_field(exec, "Pid"));
	if (!a->ignore_retcode)
		t->retcode = (int)dict_int(result, "retcode", 0);
	return key != NULL ? dict_get(result, key) : result;
}

#define EXECUTE(function, key, merge) \
	static struct value *function(struct task *t, const void *args) \
	{ \
		return execute(t, args, key, merge); \
	}

EXECUTE(exec_all, NULL, false)
EXECUTE(exec_merged, "stdout", true)
EXECUTE(exec_retcode, "retcode", false)
EXECUTE(exec_stderr, "stderr", false)
EXECUTE(exec_stdout, "stdout", false)

const struct state_def docker_run_states[] = {
	DOCKER_DEFINE("docker_container.run", "Runs a container once.", state_spec, struct run_args,
	    container_run),
	{ .run = NULL },
};

const struct function_def docker_run_functions[] = {
	DOCKER_DEFINE(
	    "docker.create", "Create a container.", create_spec, struct run_args, create_container),
	DOCKER_DEFINE("docker.retcode", "The status of a command in a container.", exec_spec,
	    struct exec_args, exec_retcode),
	DOCKER_DEFINE("docker.run", "The output of a command in a container.", exec_spec,
	    struct exec_args, exec_merged),
	DOCKER_DEFINE("docker.run_all", "The status and output of a command in a container.",
	    exec_spec, struct exec_args, exec_all),
	DOCKER_DEFINE("docker.run_container", "Run a container once.", function_spec,
	    struct run_args, run_container),
	DOCKER_DEFINE("docker.run_stderr", "The standard error of a command in a container.",
	    exec_spec, struct exec_args, exec_stderr),
	DOCKER_DEFINE("docker.run_stdout", "The standard output of a command in a container.",
	    exec_spec, struct exec_args, exec_stdout),
	{ .run = NULL },
};
