/* The commonest conditions, `test -f /path` and its like, without the cost of starting a shell. */
#ifndef THINCTL_THIN_RUNNER_FILE_TEST_H
#define THINCTL_THIN_RUNNER_FILE_TEST_H

#include <stdbool.h>

#include "base/str.h"
#include "thin/agent.h"

/* Returns false if only the shell can tell. Else `holds` is whether the command would succeed. */
bool file_test_answer(struct task *, struct str command, bool *holds);

#endif
