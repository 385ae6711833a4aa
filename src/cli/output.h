/* Salt's outputters. Each adds one host's result to the text for standard output. */
#ifndef THINCTL_CLI_OUTPUT_H
#define THINCTL_CLI_OUTPUT_H

#include <stddef.h>

#include "base/buf.h"
#include "base/err.h"
#include "data/value.h"

struct outputter {
	const char *name;
	const char *before; /* around the hosts, and between two */
	const char *between;
	const char *after;
	void (*add_host)(struct buf *, const char *id, struct value *result);
};

/* `name` is NULL for the one that suits the function. */
const struct outputter *output_choose(const char *name, const char *function, struct err *);

void output_nested(struct buf *, const struct value *, size_t indent);
void output_nested_host(struct buf *, const char *id, struct value *result);
void output_highstate_host(struct buf *, const char *id, struct value *result);

#endif
