/* --metrics-file: Prometheus' text format, for node_exporter's textfile collector. */
#ifndef THINCTL_CLI_OUTPUT_METRICS_H
#define THINCTL_CLI_OUTPUT_METRICS_H

#include "base/err.h"
#include "cli/output/tally.h"

/* Replaces the file by a rename. It keeps what it said of hosts that were not in this run. */
int metrics_write(const char *path, const struct tally *, int status, struct err *);

#endif
