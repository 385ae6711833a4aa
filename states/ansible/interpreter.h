/*
 * A Python that runs warm.py for the rest of the session, and forks for each task, so that the
 * imports are paid for once. Each user has one.
 */
#ifndef THINCTL_STATES_ANSIBLE_INTERPRETER_H
#define THINCTL_STATES_ANSIBLE_INTERPRETER_H

#include <stdint.h>

#include "base/str.h"
#include "data/value.h"
#include "states/ansible/task.h"
#include "thin/python_process.h"

struct interpreter {
	struct python_process process;
	struct value *has; /* import name: the digest of what it was sent */
};

/* The one for the task's user and settings, which is started if need be. */
struct interpreter *interpreter_for(const struct ansible_task *);

int interpreter_send(const struct ansible_task *, struct interpreter *, struct str);
/* Returns the next answer, or None at the deadline. An error also ends the interpreter. */
struct value *interpreter_receive(
    const struct ansible_task *, struct interpreter *, int64_t deadline);

#endif
