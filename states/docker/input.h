/*
 * Turns arguments, in the forms that Salt accepts, into the fields of Docker's API. Each function
 * returns a new value, or NULL with the error set.
 */
#ifndef THINCTL_STATES_DOCKER_INPUT_H
#define THINCTL_STATES_DOCKER_INPUT_H

#include "data/value.h"
#include "thin/agent.h"

typedef struct value *docker_input(struct task *, struct value *);

docker_input docker_as_bool;
docker_input docker_as_text;
docker_input docker_as_int;
/* A number, which may end in k, m or g. */
docker_input docker_as_bytes;
/* A list, or text with commas. */
docker_input docker_as_list;
/* A list, or text that is split as a shell would. */
docker_input docker_as_words;
/* A dict, or a list of dicts, as one dict. A plain item of the list is a key for None. */
docker_input docker_as_dict;
/* The same with text for values. An item may also be NAME=VALUE. Errors show no value. */
docker_input docker_as_pairs;
/* The same, but an item may be a name alone. */
docker_input docker_as_labels;
/* A list of NAME:VALUE, from that or a dict. A name alone is its own value. */
docker_input docker_as_links;
/* A dict whose keys are respelled, as start_period becomes StartPeriod. */
docker_input docker_as_record;
/* A list of those. */
docker_input docker_as_records;

docker_input docker_as_binds;
docker_input docker_as_devices;
docker_input docker_as_rates;
docker_input docker_as_restart_policy;
docker_input docker_as_ulimits;
docker_input docker_as_volumes;
docker_input docker_as_weights;

/* These two are in ports.c. */
docker_input docker_as_port_bindings;
docker_input docker_as_ports;

#endif
