/* What /proc says of other processes. */
#ifndef THINCTL_BASE_PROCESS_TABLE_H
#define THINCTL_BASE_PROCESS_TABLE_H

#include <stdbool.h>
#include <stddef.h>
#include <stdint.h>
#include <sys/types.h>

#include "base/arena.h"

struct process {
	pid_t pid;
	pid_t parent;
	pid_t session;
	int64_t started; /* seconds after the boot */
};

/* False for one that has ended, even if it is not reaped yet. */
bool process_find(struct arena *, pid_t, struct process *);
/* Sets `*count` to 0 where there is no /proc. */
struct process *process_list(struct arena *, size_t *count);
/* Seconds since the boot. It allocates nothing. */
int64_t process_uptime(void);

#endif
