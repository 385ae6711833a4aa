/* Creates, replaces, stops and reads containers. `container` is always Docker's description. */
#ifndef THINCTL_STATES_DOCKER_CONTAINER_H
#define THINCTL_STATES_DOCKER_CONTAINER_H

#include <stdbool.h>

#include "base/buf.h"
#include "data/value.h"
#include "states/docker/options.h"
#include "thin/agent.h"

/* "running", "paused" or "stopped"; NULL if `container` is None. */
const char *docker_state(const struct value *container);
bool docker_is_up(const struct value *container);
const char *docker_name(const struct value *container);

/* An action such as "start" or "pause". */
int docker_act(struct task *, const struct value *container, const char *action);
int docker_signal(struct task *, const struct value *container, const char *signal);
/* Unpauses it if need be. `seconds` is NULL for the container's own time to shut down. */
int docker_stop(struct task *, const struct value *container, const char *seconds);
/* Its volumes stay. */
int docker_remove(struct task *, const struct value *container);

struct docker_launch {
	const char *name; /* NULL to let Docker choose */
	const char *image;
	const struct docker_options *options;
	const struct value *networks; /* a set of endpoints, or NULL */
	const struct value *old; /* the container to replace, or None */
	const char *shutdown_timeout;
	bool start;
	bool must_run; /* a container that has ended at once is a failure */

	/* The result, if a new container has the name now. That may be so after a failure too. */
	struct value *made;
};

/* The old container is removed last, and is put back if the new one cannot be made or started. */
int docker_launch(struct task *, struct docker_launch *);
/* Fails unless each network of a set of endpoints exists. `networks` may be NULL. */
int docker_require_networks(struct task *, const struct value *networks);
/* Fails unless the container is running steadily. */
int docker_require_running(struct task *, const struct value *container);

/* `query` is from docker_path(), and says which lines. */
struct value *docker_logs(struct task *, const struct value *container, const char *query);
/* Sorts the frames of a container's output into its two streams, which may be the same buffer. */
void docker_split_output(struct str frames, struct buf *out, struct buf *errors);

#endif
