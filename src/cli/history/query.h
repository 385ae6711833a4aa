/* Finds what --history asks for. */
#ifndef THINCTL_CLI_HISTORY_QUERY_H
#define THINCTL_CLI_HISTORY_QUERY_H

#include <stdbool.h>
#include <stddef.h>
#include <stdint.h>

#include "base/arena.h"
#include "base/err.h"
#include "cli/config/config.h"
#include "data/value.h"

#define QUERY_UNFINISHED "unfinished"

/* One run, as far as it concerns the hosts and the states that were asked for. */
struct past_run {
	int64_t run;
	const char *id;
	int64_t ended; /* 0 if it has not */
	int status;
	/* The columns of `runs` that say who did what, from which roots. Runs may share it. */
	const struct value *origin;
	struct past_host *hosts; /* a linked list */
	struct value *changes; /* NULL, or a dict of details' entries, each with its `hosts` */
	struct value *steps; /* NULL, or by number: each step's `name`, and its `hosts`' outcomes */
	size_t folded; /* how many runs like it follow, and are left out */
};

struct past_host {
	struct value *name;
	const char *outcome; /* one of tally_group_name(), or QUERY_UNFINISHED */
	struct past_host *next;
};

struct query {
	struct arena *arena;
	const char *hosts; /* a glob */
	const char *state; /* a glob, or NULL */
	int64_t since; /* in seconds since 1970 */
	size_t limit; /* of the latest runs; 0 for all */
	bool folds; /* of many like runs in a row that changed nothing, give the first and the last
		     */

	struct past_run *runs; /* oldest first */
	size_t len;
	bool has_older; /* which the limit has left out */
};

int query_run(const struct config *, struct query *, struct err *);

#endif
