/*
 * Which version of an archive was unpacked last, for source_hash_update. Salt keeps one record for
 * an archive, so that only the first of several destinations learns of a new version. thinctl keeps
 * one for each destination beside it, and reads Salt's until it has its own.
 */
#ifndef THINCTL_STATES_ARCHIVE_RECORD_H
#define THINCTL_STATES_ARCHIVE_RECORD_H

#include "thin/agent.h"

/* The archive's SHA-256, or NULL if there is no record. */
const char *record_read(struct task *, const char *url, const char *destination);
int record_write(struct task *, const char *url, const char *destination, const char *digest);

#endif
