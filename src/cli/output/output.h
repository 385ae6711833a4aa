/* Salt's outputters. Each adds one host's result to the text for standard output. */
#ifndef THINCTL_CLI_OUTPUT_OUTPUT_H
#define THINCTL_CLI_OUTPUT_OUTPUT_H

#include <stdbool.h>
#include <stddef.h>

#include "base/buf.h"
#include "base/err.h"
#include "base/str.h"
#include "data/value.h"
#include "wire/result.h"

/* The codes of a terminal's colours. */
enum colour {
	COLOUR_NONE = 0,
	COLOUR_RED = 31,
	COLOUR_GREEN = 32,
	COLOUR_YELLOW = 33,
	COLOUR_CYAN = 36,
};

struct output_style {
	bool colour;
	const char *state_output; /* full, terse, mixed or changes; each also with _id */
	bool state_verbose; /* also show the states that had nothing to do */
	int indent; /* 0: the outputter's own; negative: none */
};

struct outputter {
	const char *name;
	const char *before; /* around the hosts, and between two */
	const char *between;
	const char *after;
	/* NULL for `events`, which has more to say than a value. */
	void (*add_host)(
	    struct buf *, const struct output_style *, const char *id, struct value *result);
	bool for_people;
};

/* `name` is NULL for the one that suits the function. */
const struct outputter *output_choose(const char *name, const char *function, struct err *);
/* Adds text with its control characters escaped. */
void output_paint(struct buf *, const struct output_style *, enum colour, struct str);
/* JSON on one line, whatever the value. */
void output_json_line(struct buf *, const struct value *);
/* Whether the value is the results of a state run. */
bool output_is_state_run(const struct value *);
/* One of those, by its index. */
struct state_result output_state_at(const struct value *, size_t index);

void output_nested(struct buf *, const struct output_style *, const struct value *, size_t indent);
void output_nested_host(
    struct buf *, const struct output_style *, const char *id, struct value *result);
void output_highstate_host(
    struct buf *, const struct output_style *, const char *id, struct value *result);

#endif
