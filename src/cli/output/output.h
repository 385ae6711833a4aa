/* The outputters, and what they share. printout.h drives them. */
#ifndef THINCTL_CLI_OUTPUT_OUTPUT_H
#define THINCTL_CLI_OUTPUT_OUTPUT_H

#include <stdbool.h>
#include <stddef.h>
#include <stdint.h>
#include <sys/ioctl.h>

#include "base/buf.h"
#include "base/err.h"
#include "base/str.h"
#include "data/value.h"
#include "wire/result.h"

/* The codes of a terminal's colours. */
enum colour {
	COLOUR_NONE = 0,
	COLOUR_BOLD = 1,
	COLOUR_FAINT = 2,
	COLOUR_RED = 31,
	COLOUR_GREEN = 32,
	COLOUR_YELLOW = 33,
	COLOUR_MAGENTA = 35,
	COLOUR_CYAN = 36,
};

struct output_style {
	bool colour;
	const char *state_output; /* full, terse, mixed or changes; each also with _id */
	bool state_verbose; /* also show the states that had nothing to do */
	int indent; /* 0: the outputter's own; negative: none */
	size_t columns; /* of the terminal; 0: lines are not wrapped */
	size_t lines; /* a longer output is cut to its head and tail; 0: nothing is cut */
	const char *function; /* whose results these are, or "" */
	const char *note; /* lines about the run, for a format that is read elsewhere; or NULL */
	/* The run, in seconds since the epoch. Times in between do not split a group. */
	int64_t started;
	int64_t ended; /* 0: it is still going on */
};

struct groups;
struct rows;

struct outputter {
	const char *name;
	const char *before; /* around the hosts, and between two */
	const char *between;
	const char *after;
	/* NULL for those that need all hosts, and for `events`, which has more to say. */
	void (*add_host)(
	    struct buf *, const struct output_style *, const char *id, struct value *result);
	bool for_people;
	void (*show_groups)(struct buf *, const struct output_style *, const struct groups *);
	void (*show_rows)(struct buf *, const struct output_style *, const struct rows *);
};

/* `name` is NULL for the one that suits the function. */
const struct outputter *output_choose(const char *name, const char *function, struct err *);
bool output_is_events(const struct outputter *);
/* 80 by 24 if `fd` does not tell. */
struct winsize output_terminal_size(int fd);
/* The keys of `hosts`, by the places that `order` gives them. It may be NULL. */
struct value *output_hosts_in_order(
    struct arena *, const struct value *hosts, const struct value *order) NONNULL_RESULT;
/* Adds text with its control characters escaped. */
void output_paint(struct buf *, const struct output_style *, enum colour, struct str);
/* JSON on one line, whatever the value. */
void output_json_line(struct buf *, const struct value *);
/* Whether the value is the results of a state run. */
bool output_is_state_run(const struct value *);
/* One of those, by its index. */
struct state_result output_state_at(const struct value *, size_t index);
/* All of them, in the order in which they ran. */
struct state_result *output_states_in_order(struct arena *, const struct value *);
/* Such as file.managed. */
struct str output_state_function(struct arena *, const struct state_result *);

/* Cutting `count` lines to `limit`: whether to, which stay, and what stands for the others. */
bool output_is_too_long(size_t count, size_t limit);
bool output_keeps_line(size_t index, size_t count, size_t limit);
struct str output_gap(struct arena *, size_t count);

void output_nested(struct buf *, const struct output_style *, const struct value *, size_t indent);
void output_nested_host(
    struct buf *, const struct output_style *, const char *id, struct value *result);
void output_highstate_host(
    struct buf *, const struct output_style *, const char *id, struct value *result);
void output_grouped(struct buf *, const struct output_style *, const struct groups *);
void output_markdown(struct buf *, const struct output_style *, const struct groups *);

#endif
