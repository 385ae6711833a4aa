/* A Python process that stays for the session: the one for a tree's own Python, or for Ansible. */
#ifndef THINCTL_THIN_PYTHON_PROCESS_H
#define THINCTL_THIN_PYTHON_PROCESS_H

#include <stdbool.h>
#include <sys/types.h>

#include "base/proc.h"
#include "base/str.h"
#include "base/words.h"
#include "thin/agent.h"

#define PYTHON_START_SECONDS 60
/* What is looked for on a host, in this order. */
#define PYTHON_NAMES WORDS("/usr/bin/python3", "python3", "/usr/libexec/platform-python", "python")

struct python_process {
	struct proc proc;
	pid_t owner; /* a state in parallel runs in a fork, which must not share it */
};

/* The first of `names` that the host has, quoted for a shell. NULL, with no error, if none. */
const char *python_process_find(struct task *, const char *const *names, const char *search_path);
/*
 * Starts the shell fragment `command`, which then expects `size` bytes on its input. It executes
 * them up to the first NUL, and the program finds all the NUL-separated pieces in PIECES.
 */
int python_process_start(
    struct task *, struct python_process *, struct proc_spec, const char *command, size_t size);
/* Whether this process has started it, and it is still there. */
bool python_process_is_running(struct task *, struct python_process *);
/* Kills it with its process group, after up to `patience` seconds. Returns its exit status. */
int python_process_end(struct task *, struct python_process *, double patience);

#endif
