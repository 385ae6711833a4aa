/* A container's configuration: the request that creates it, and how an existing one differs. */
#ifndef THINCTL_STATES_DOCKER_OPTIONS_H
#define THINCTL_STATES_DOCKER_OPTIONS_H

#include "data/args.h"
#include "data/value.h"
#include "states/docker/option_table.h"
#include "thin/agent.h"

#define OPTION_NUMBER(name, ...) OPTION_##name,
enum {
	EACH_OPTION(OPTION_NUMBER) OPTION_COUNT
};

struct docker_options {
	struct value *values[OPTION_COUNT]; /* NULL for one that is not given */
	struct value *networks;
	double client_timeout;
	struct value *others;
};

extern const struct arg_spec docker_options_spec[];
/* Rows that Salt has wherever it translates arguments. */
extern const struct arg_spec docker_translation_spec[];

/* Checks the arguments, and gives them in the API's forms, which the functions below take. */
int docker_options_convert(
    struct task *, const struct docker_options *given, struct docker_options *converted);
/* The body of a request to create a container. */
struct value *docker_options_request(
    struct task *, const struct docker_options *, const char *image);
/*
 * {old, new} at the field of each option that the container does not have as wanted. `image`
 * describes the container's own image. The values of the environment are masked.
 */
struct value *docker_options_compare(struct task *, const struct docker_options *,
    const struct value *container, const struct value *image);

#endif
