/*
 * Salt's serializers by name, as the agent's slsutil.serialize and deserialize. YAML and JSON are
 * the master's work, and the master in turn asks the agent for the other formats.
 */
#ifndef THINCTL_STATES_EDIT_SERIALIZER_H
#define THINCTL_STATES_EDIT_SERIALIZER_H

#include "data/value.h"
#include "thin/agent.h"

/* `options` is a dict. The text is a str. */
struct value *serializer_write(
    struct task *, const char *format, struct value *data, struct value *options);
struct value *serializer_read(
    struct task *, const char *format, struct value *text, struct value *options);

#endif
