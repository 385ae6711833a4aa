/*
 * Files of shell variables, such as /etc/default/locale. A `name` may start with "export ", which
 * matters only for a line that has to be added.
 */
#ifndef THINCTL_STATES_LIB_VARIABLES_H
#define THINCTL_STATES_LIB_VARIABLES_H

#include "states/lib/text_file.h"
#include "thin/agent.h"

/* The variable's last value, without quotes. It is empty if the variable or the file is missing. */
const char *variables_read(struct task *, const char *path, const char *name);

/*
 * Replaces the value wherever the file assigns it, or else adds a line. `value` is written as it
 * is, so the caller quotes it. The rest of a line stays, such as a comment.
 */
int variables_set(struct text_file *, const char *name, const char *value);
/* Reads the file, does that, and writes it. The file is made if it is missing. */
int variables_write(struct task *, const char *path, const char *name, const char *value);
/* The same, but it does nothing unless the variable already has a value. */
int variables_update(struct task *, const char *path, const char *name, const char *value);

#endif
