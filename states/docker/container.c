#include <errno.h>
#include <string.h>

#include "base/path.h"
#include "base/random.h"
#include "data/container.h"
#include "data/show.h"
#include "states/docker/api.h"
#include "states/docker/container.h"
#include "states/docker/endpoint.h"
#include "states/docker/fields.h"
#include "states/docker/find.h"

#define FRAME_HEADER 8
#define FRAME_STDERR 2

static bool
is_paused(const struct value *container)
{
	return value_truthy(docker_field(container, "State.Paused"));
}

bool
docker_is_up(const struct value *container)
{
	return is_paused(container) || value_truthy(docker_field(container, "State.Running"));
}

const char *
docker_state(const struct value *container)
{
	if (!value_given(container))
		return NULL;
	if (is_paused(container))
		return "paused";
	return docker_is_up(container) ? "running" : "stopped";
}

const char *
docker_name(const struct value *container)
{
	return path_basename(docker_text(container, "Name"));
}

static int
post(struct task *t, const struct value *container, const char *action, const char *key,
    const char *value)
{
	if (docker_post(t, NULL, value != NULL ? "/containers/%N/%N?%Q=%Q" : "/containers/%N/%N",
		docker_text(container, "Id"), action, key, value) == NULL)
		return err_wrap(t->err, "cannot %s %s", action, docker_name(container));
	return 0;
}

int
docker_act(struct task *t, const struct value *container, const char *action)
{
	return post(t, container, action, NULL, NULL);
}

int
docker_signal(struct task *t, const struct value *container, const char *signal)
{
	return post(t, container, "kill", "signal", signal);
}

int
docker_stop(struct task *t, const struct value *container, const char *seconds)
{
	if (is_paused(container) && docker_act(t, container, "unpause") < 0)
		return -1;
	return docker_is_up(container) ? post(t, container, "stop", "t", seconds) : 0;
}

int
docker_remove(struct task *t, const struct value *container)
{
	const char *id = docker_text(container, "Id");

	if (docker_delete(t, "/containers/%N?force=1", id) == 0)
		return 0;
	if (!value_truthy(docker_field(container, "HostConfig.AutoRemove")))
		return -1;
	/* Once it has stopped, Docker removes such a container by itself. */
	if (docker_post(t, NULL, "/containers/%N/wait?condition=removed", id) == NULL)
		return t->err->sys == ENOENT ? 0 : -1;
	return 0;
}

int
docker_require_networks(struct task *t, const struct value *networks)
{
	for (size_t i = 0; networks != NULL && i < networks->len; i++)
		if (docker_inspect(t, DOCKER_NETWORK, networks->keys[i]->str.ptr) == NULL)
			return -1;
	return 0;
}

int
docker_require_running(struct task *t, const struct value *container)
{
	if (docker_is_up(container) && !value_truthy(docker_field(container, "State.Restarting")))
		return 0;
	return err_set(t->err, "the container has ended with status %s",
	    value_show_text(t->arena, docker_field(container, "State.ExitCode")));
}

static int
refresh(struct task *t, struct docker_launch *l)
{
	struct value *now = docker_inspect(t, DOCKER_CONTAINER, docker_text(l->made, "Id"));

	if (now == NULL)
		return -1;
	l->made = now;
	return 0;
}

static int
create(struct task *t, struct docker_launch *l, const char *name)
{
	l->made = docker_post(t, docker_options_request(t, l->options, l->image),
	    name != NULL ? "/containers/create?name=%N" : "/containers/create", name);
	if (l->made == NULL)
		return err_wrap(t->err, "cannot create the container");
	if (refresh(t, l) < 0)
		return -1;
	if (l->networks == NULL)
		return 0;
	return docker_endpoints_change(
	    t, docker_name(l->made), docker_endpoints_compare(t->arena, l->made, l->networks));
}

static int
start(struct task *t, struct docker_launch *l)
{
	if (l->start && docker_act(t, l->made, "start") < 0)
		return -1;
	if (refresh(t, l) < 0)
		return l->must_run ? -1 : 0;
	return l->must_run ? docker_require_running(t, l->made) : 0;
}

/* Removes the new container, and gives the old one its name and state back. The error stays. */
static int
undo(struct task *t, struct docker_launch *l, bool is_renamed)
{
	struct err cause = *t->err;

	if ((l->made != NULL && docker_remove(t, l->made) < 0) ||
	    (is_renamed && post(t, l->old, "rename", "name", l->name) < 0) ||
	    (is_renamed && docker_is_up(l->old) && docker_act(t, l->old, "start") < 0))
		err_append(&cause, "; and that could not be undone: %s", t->err->text);
	else if (value_given(l->old))
		err_append(&cause, "; the old container is kept");
	l->made = NULL;
	*t->err = cause;
	return -1;
}

int
docker_launch(struct task *t, struct docker_launch *l)
{
	if (!value_given(l->old))
		return create(t, l, l->name) < 0 ? undo(t, l, false) : start(t, l);
	const char *tag = random_hex(t->arena, 4);
	const char *aside = str_printf(t->arena, "%s-old-%s", l->name, tag);

	if (create(t, l, str_printf(t->arena, "%s-new-%s", l->name, tag)) < 0 ||
	    post(t, l->old, "rename", "name", aside) < 0)
		return undo(t, l, false);
	if (post(t, l->made, "rename", "name", l->name) < 0 || refresh(t, l) < 0 ||
	    docker_stop(t, l->old, l->shutdown_timeout) < 0 || start(t, l) < 0)
		return undo(t, l, true);
	if (docker_remove(t, l->old) < 0)
		return err_wrap(t->err, "cannot remove the old container, which is now %s", aside);
	return 0;
}

void
docker_split_output(struct str frames, struct buf *out, struct buf *errors)
{
	while (frames.len >= FRAME_HEADER) {
		size_t size = 0;

		for (size_t i = FRAME_HEADER / 2; i < FRAME_HEADER; i++)
			size = size << 8 | (unsigned char)frames.ptr[i];
		struct str piece = str_slice(str_from(frames, FRAME_HEADER), 0, size);

		buf_add(frames.ptr[0] == FRAME_STDERR ? errors : out, piece);
		frames = str_from(frames, FRAME_HEADER + piece.len);
	}
}

struct value *
docker_logs(struct task *t, const struct value *container, const char *query)
{
	const char *path = docker_path(t, "/containers/%N/logs?", docker_text(container, "Id"));
	struct buf text = buf_new(t->arena);
	struct str body;

	if (path == NULL ||
	    docker_send(t,
		(struct docker_request){ "GET", .path = str_printf(t->arena, "%s%s", path, query) },
		&body) < 0)
		return NULL;
	if (value_truthy(docker_field(container, "Config.Tty")))
		return value_str(t->arena, body);
	docker_split_output(body, &text, &text);
	return value_from_buf(&text);
}
