/*
 * The client of Docker's HTTP API, on the Unix socket that the setting docker.url names. Every
 * request but a GET needs the gate to be open.
 *
 * A path is a format. %N stands for the name of a container, network or volume, and %I for that of
 * an image; either is refused unless Docker allows it. %Q is any text in the query, or NULL.
 */
#ifndef THINCTL_STATES_DOCKER_API_H
#define THINCTL_STATES_DOCKER_API_H

#include <stdbool.h>

#include "base/str.h"
#include "data/args.h"
#include "data/value.h"
#include "thin/agent.h"

#define DOCKER_SETTINGS "docker.url docker.version *docker-registries"
#define DOCKER_DEFINE(...) DEFINE(__VA_ARGS__, .signature.settings = DOCKER_SETTINGS)

struct docker_request {
	const char *method;
	const char *path; /* from docker_path(); if that has failed, so does the request */
	const char *header; /* a further one, without its line end; or NULL */
	const struct value *json; /* the body, or NULL */
	const char *archive; /* the path of a tar archive to send instead, or NULL */
	double patience; /* seconds of silence after which it fails; 0 for no limit */
};

const char *docker_path(struct task *, const char *format, ...);
/* Gives the answer's body. An error status is an error, and 404 has ENOENT in `sys`. */
int docker_send(struct task *, struct docker_request, struct str *body);
/* For an answer that reports progress: the list of its messages, or the first error among them. */
struct value *docker_follow(struct task *, struct docker_request);

/* Both return the answer's JSON, or None if it has none. `json` may be NULL. */
struct value *docker_get(struct task *, const char *format, ...);
struct value *docker_post(struct task *, const struct value *json, const char *format, ...);
int docker_delete(struct task *, const char *format, ...);

/* Whether the server is podman. Call it after a request has succeeded. */
bool docker_is_podman(struct task *);

#endif
