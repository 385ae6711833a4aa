/* Results as rows and columns, for the outputters `table` and `csv`. */
#ifndef THINCTL_CLI_OUTPUT_ROWS_H
#define THINCTL_CLI_OUTPUT_ROWS_H

#include "base/arena.h"
#include "base/buf.h"
#include "base/macros.h"
#include "cli/output/output.h"
#include "data/value.h"
#include "fleet/job/result.h"

struct rows {
	struct arena *arena;
	struct value *hosts; /* ID: its rows, each a dict from a column's name to a cell */
	const struct value *order; /* ID: its place; NULL keeps the order in which they came */
};

struct rows *rows_new(struct arena *) NONNULL_RESULT;
/* Copies what it keeps. */
void rows_add(struct rows *, const char *id, struct job_result);
void rows_show_table(struct buf *, const struct output_style *, const struct rows *);
void rows_show_csv(struct buf *, const struct output_style *, const struct rows *);

#endif
