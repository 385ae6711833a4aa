/*
 * When two hosts' texts say the same. A text is first marked: the host's own name, the time of the
 * run and process IDs become slots, in which another host's text may differ. Everything else must
 * be equal. A slot is shown as a placeholder only if the hosts do differ in it.
 */
#ifndef THINCTL_CLI_OUTPUT_GROUPING_LIKENESS_H
#define THINCTL_CLI_OUTPUT_GROUPING_LIKENESS_H

#include <stdbool.h>
#include <stdint.h>

#include "base/arena.h"
#include "base/buf.h"
#include "base/str.h"

/* From `start` for `seconds`, by the clock of the day. */
struct day_span {
	int64_t start;
	int64_t seconds; /* 0: there is no such span */
};

enum {
	CLOCK_UTC,
	CLOCK_MASTER,
	CLOCK_HOST,
	CLOCK_COUNT
};

/* What a text may hold that says nothing about the host's condition. */
struct incidentals {
	struct str name;
	struct str short_name; /* without a user, a domain or a port; it may be empty */
	int64_t started; /* the run, in seconds since the epoch */
	int64_t ended;
	struct day_span spans[CLOCK_COUNT];
	struct str pid; /* of the command whose output the text is; it may be empty */
	bool unreached; /* the text is ssh's, and names the host by its address */
};

struct incidentals incidentals_of(struct str host, int64_t started, int64_t ended);
/* Says when a state ran by the host's own clock, from its start_time and duration. */
void incidentals_set_host_clock(struct incidentals *, struct str start_time, double milliseconds);

/* Adds a line with its control characters escaped and its slots marked. */
void likeness_mark(struct buf *, const struct incidentals *, struct str line, bool of_file);
/* A marked text without its times and process IDs, and with or without the host's name. */
struct str likeness_key(struct arena *, struct str marked, bool with_name);
/*
 * If `marked` says the same as `sample`, notes in `sample` the slots in which they differ, and
 * returns true. Only while the sample is `of_one_host` can a name still become a placeholder.
 */
bool likeness_join(struct buf *sample, struct str marked, bool of_one_host);
/* The text to print, with placeholders such as <host>. */
struct str likeness_show(struct arena *, struct str sample);
/* The same, with a placeholder for the host's name wherever it stands. */
struct str likeness_show_nameless(struct arena *, struct str sample);

#endif
