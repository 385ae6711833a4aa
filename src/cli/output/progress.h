/* What standard error shows of a run: a live display on a terminal, and a table at the end. */
#ifndef THINCTL_CLI_OUTPUT_PROGRESS_H
#define THINCTL_CLI_OUTPUT_PROGRESS_H

#include <stdbool.h>
#include <stdint.h>

#include "base/buf.h"
#include "cli/output/output.h"
#include "cli/output/tally.h"

struct progress {
	const struct tally *tally;
	/* NULL but in an orchestration, whose `tally` has only the master. */
	const struct tally *working;
	const struct tally *reached;
	bool enabled;
	bool colour;
	bool folds_names; /* in the table, as the grouped output above it does */
	bool drawn;
	int64_t due;
};

/* Enabled only if standard error is a terminal that can do it. */
struct progress progress_new(const struct tally *, bool wanted, bool colour);
/* Draws it if that is due. Returns when it will be again. */
int64_t progress_draw(struct progress *);
/* Before anything else is written to the terminal. It leaves no trace. */
void progress_erase(struct progress *);

/* The hosts, grouped by outcome. `run` is the name of the run's record, or NULL. */
void progress_add_table(struct buf *, const struct progress *, bool dry_run, const char *run);

#endif
