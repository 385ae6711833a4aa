/* What is worth showing of a host's result, as the lines by which hosts are grouped. */
#ifndef THINCTL_CLI_OUTPUT_FINDINGS_H
#define THINCTL_CLI_OUTPUT_FINDINGS_H

#include "cli/output/grouping/groups.h"
#include "cli/output/output.h"
#include "fleet/job/result.h"

void findings_add(struct groups *, const struct output_style *, const char *id, struct job_result);
/* For a state run: why its host failed although no state did, as when a wipe fails. Or NULL. */
const char *findings_failure_beside_states(struct job_result);

#endif
