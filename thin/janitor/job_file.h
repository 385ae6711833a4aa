/*
 * A detached job's file: a header, and then the frames that its session would have sent to the
 * master. The job's janitor holds a lock on it. docs/protocol.md has the format.
 */
#ifndef THINCTL_THIN_JANITOR_JOB_FILE_H
#define THINCTL_THIN_JANITOR_JOB_FILE_H

#include <stdbool.h>
#include <stdint.h>

#include "base/arena.h"
#include "base/err.h"
#include "base/macros.h"
#include "data/value.h"

#define JOB_FILE_VERSION 1

/* Returns it open and locked. It expires `keep_seconds` after its last change; 0 means never. */
int job_file_create(
    struct arena *, const char *id, int64_t keep_seconds, const char **path, struct err *);
/* The paths of the job files, oldest first in each directory. `id` is NULL for every job. */
struct value *job_file_list(struct arena *, const char *id) NONNULL_RESULT;
/* Opens it for reading. Returns -1 unless it is private to this user. */
int job_file_open(const char *path);
bool job_file_is_running(int fd);
/* Removes the entry of a directory if it is a job's file that has expired. */
void job_file_expire(struct arena *, const char *dir, const char *name);

#endif
