/*
 * The results of several hosts in one outputter's format, from a run or from anywhere else:
 *
 *	printout_start(&p, config, "state.apply", hosts, STDOUT_FILENO, e);
 *	printout_add(&p, &text, id, result);	for each host
 *	printout_finish(&p, &text);
 *
 * The text may be written and emptied after any step. Some outputters add nothing before the last.
 */
#ifndef THINCTL_CLI_OUTPUT_PRINTOUT_H
#define THINCTL_CLI_OUTPUT_PRINTOUT_H

#include <stdbool.h>
#include <stddef.h>

#include "base/arena.h"
#include "base/buf.h"
#include "base/err.h"
#include "cli/config/config.h"
#include "cli/output/output.h"
#include "data/value.h"
#include "fleet/job/result.h"

struct printout {
	struct arena *arena;
	/* The caller may change these before the first host. */
	const struct outputter *outputter;
	struct output_style style;
	const struct value *order; /* ID: its place in a table or with --static; may be NULL */

	size_t hosts;
	struct value *held; /* ID: its text, with --static; else NULL */
	/* Where grouping is only the default: the first host, in case the target selects no other.
	 */
	const struct outputter *for_one_host;
	struct buf first_host;
	struct groups *groups;
	struct rows *rows;
};

/*
 * Takes the outputter and the style from the settings. `function` may be NULL. It, the number of
 * hosts, and whether `fd` is a terminal decide what the settings leave open.
 */
int printout_start(struct printout *, const struct config *, const char *function, size_t hosts,
    int fd, struct err *);
/* It needs the result's outcome and value, and keeps no pointer into it. Not for `events`. */
void printout_add(struct printout *, struct buf *, const char *id, struct job_result);
void printout_finish(struct printout *, struct buf *);

/* Whether the outputter prints nothing until it has all hosts. */
bool printout_collects(const struct printout *);
bool printout_wants_colour(const struct config *, int fd);

#endif
