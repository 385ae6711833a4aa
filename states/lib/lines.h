/* The system's configuration files, as lists of lines without their ends. */
#ifndef THINCTL_STATES_LIB_LINES_H
#define THINCTL_STATES_LIB_LINES_H

#include "base/arena.h"
#include "base/macros.h"
#include "base/str.h"
#include "data/value.h"
#include "thin/agent.h"

struct value *lines_of(struct arena *, struct str text) NONNULL_RESULT;
/* A missing file has no lines. */
struct value *lines_read(struct task *, const char *path);
/* Replaces the file, or the one that it is a link to. */
int lines_write(struct task *, const char *path, const struct value *lines);

/* In a file of NAME=value lines: the last value, without quotes, or NULL. */
const char *lines_variable(struct task *, const char *path, const char *name);
/* Sets the variable wherever the file has it, or else at its end. `value` is written as it is. */
int lines_set_variable(struct task *, const char *path, const char *name, const char *value);
/* The same, but a file that lacks the variable, or is missing, is left so. */
int lines_update_variable(struct task *, const char *path, const char *name, const char *value);

#endif
