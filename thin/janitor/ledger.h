/* The janitor's list of the programs and temporary paths that a session has registered. */
#ifndef THINCTL_THIN_JANITOR_LEDGER_H
#define THINCTL_THIN_JANITOR_LEDGER_H

#include <stdbool.h>
#include <stddef.h>
#include <stdint.h>
#include <sys/types.h>

#include "base/arena.h"
#include "base/err.h"
#include "base/process_table.h"
#include "base/str.h"
#include "data/value.h"

/* A program leads a session of its own. */
struct program {
	pid_t pid;
	int64_t started; /* seconds after the boot */
	double grace;
	int outputs[2]; /* or -1 */
	struct process_tree tree; /* empty until it has been told to end */
	int64_t kill_at;
};

struct ledger {
	struct arena *arena;
	struct value *paths; /* a set */
	struct program *programs;
	size_t len;
	size_t capacity;
};

struct ledger ledger_new(struct arena *);
/* Applies one record, which must be terminated. The ledger takes over the two descriptors. */
void ledger_take(struct ledger *, struct str record, const int outputs[2]);
/* Takes all records that are waiting. Closes the socket once nobody holds its other end. */
void ledger_receive(struct ledger *, int *socket);
void ledger_drop_program(struct ledger *, size_t index);

/*
 * One step in ending the programs, for a run that was cut short at `since`: those whose grace is
 * over, or all with `force`, get TERM and a second later KILL. Call it until `len` is 0.
 */
void ledger_end_programs(struct ledger *, int64_t since, bool force);
/* How many programs are still in their grace time. */
size_t ledger_graced(const struct ledger *);
/* Removes the registered paths. It goes on after a failure, and reports the last one. */
int ledger_remove_paths(struct ledger *, struct err *);

#endif
