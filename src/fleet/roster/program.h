/* Where a roster's text comes from: a file, a pipe, or a program that prints it. */
#ifndef THINCTL_FLEET_ROSTER_PROGRAM_H
#define THINCTL_FLEET_ROSTER_PROGRAM_H

#include <stdbool.h>

#include "base/arena.h"
#include "base/err.h"
#include "base/str.h"

enum roster_source {
	SOURCE_FILE,
	SOURCE_PIPE,
	SOURCE_PROGRAM,
};

/* Only a file is the user's own word; see printed.h for the others. */
enum roster_source roster_source_of(const char *path);
/* A file's or a pipe's contents, or what a program prints for --list. */
int roster_read_text(struct arena *, const char *path, struct str *text, struct err *);
/* Returns the standard output. `env` may be NULL. A status other than 0 is an error. */
int roster_run(
    struct arena *, const char *const *argv, const char *const *env, struct str *out, struct err *);

#endif
