/* Finds other processes in /proc, and signals a program with all that it has started. */
#ifndef THINCTL_BASE_PROCESS_TABLE_H
#define THINCTL_BASE_PROCESS_TABLE_H

#include <stdbool.h>
#include <stddef.h>
#include <stdint.h>
#include <sys/types.h>

#include "base/arena.h"
#include "base/str.h"

struct process {
	pid_t pid;
	pid_t parent;
	pid_t session;
	int64_t started; /* seconds after the boot */
};

/* Returns false for a process that has exited, even if it has not been reaped yet. */
bool process_find(struct arena *, pid_t, struct process *);

/* The word of a /proc/PID/stat that says when the process started; empty if there is none. */
struct str process_start_ticks(struct str stat);

/* A program that leads a session, with the sessions that its descendants have started. */
struct process_tree {
	pid_t sessions[32];
	size_t len;
};

/*
 * Sends a signal, which may be 0, to every process in those sessions, and returns whether there was
 * any. Without /proc it reaches only the first process group.
 */
bool process_tree_signal(struct process_tree *, int number);

/* Seconds since the boot. It allocates nothing. */
int64_t process_uptime(void);

#endif
