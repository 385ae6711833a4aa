/* The audience of a run: it prints results, keeps the tally and the record, and asks questions. */
#ifndef THINCTL_CLI_RUN_REPORT_H
#define THINCTL_CLI_RUN_REPORT_H

#include <stdbool.h>

#include "base/err.h"
#include "cli/config/config.h"
#include "cli/history/record.h"
#include "cli/output/check_summary.h"
#include "cli/output/printout.h"
#include "cli/output/progress.h"
#include "cli/output/prompt.h"
#include "cli/output/tally.h"
#include "data/value.h"
#include "fleet/job/job.h"
#include "fleet/pool/fleet.h"

struct report {
	const struct config *config;
	struct printout printout;
	bool cron;
	int fd;
	bool unwritten; /* a result that could not be written is not a complete one */

	struct tally tally;
	/* In an orchestration, `tally` has only the master. These have the hosts of its steps. */
	struct tally working; /* each in its latest step */
	struct tally reached; /* each with the outcome of all its steps */
	struct check_summary *check; /* NULL unless the function is state.check */
	struct progress progress;
	struct record record;
	struct value *given_secrets; /* a set of those that the hosts have found in the command */
	struct prompter prompter;
};

/* Writes a whole output, such as the list of hosts, to where a run's results would go. */
int report_without_run(const struct config *, struct str, struct err *);

/* Opens the output. The report must not move afterwards. */
int report_start(struct report *, const struct config *, const struct job *, size_t hosts,
    struct interrupt *, struct err *);
/* Whether anything shows or counts states as they begin and end. */
bool report_follows_states(const struct report *);
struct audience report_audience(struct report *);
/* For a JOB_SELECT: it shows progress and asks questions, and leaves the results to the caller. */
struct audience report_selection_audience(struct report *);
/* For a result that does not go to report_host(). */
void report_keep_secrets(struct report *, struct job_result);
/* Counts, records and prints a host's result. */
void report_host(struct report *, const char *id, struct job_result);
/* Shows what --stream and --out=events show while a host works. `step` may be NULL. */
void report_news(struct report *, const char *id, const char *step, const struct state_event *);
void report_print(struct report *, struct str);
/* Completes the output and the recorded command, and shows the table. */
void report_finish(struct report *, const struct job *);

#endif
