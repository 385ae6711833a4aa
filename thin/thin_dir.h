/*
 * The thin directory. It may hold other people's files, so everything of thinctl's has a name that
 * starts with "thinctl-". shim/shim.sh uses the same names.
 */
#ifndef THINCTL_THIN_THIN_DIR_H
#define THINCTL_THIN_THIN_DIR_H

#include "base/err.h"
#include "thin/agent.h"

/* Removes the run directories of sessions that are gone, such as those that a power cut ended. */
void thin_dir_sweep(struct agent *);
/* Keeps the thin that this session unpacked, in place of any other. */
void thin_dir_publish(struct agent *, const char *digest);
/* Removes the run directory and, if the options say so, wipes. */
int thin_dir_clean(struct agent *, struct err *);

/* A new private directory that is removed when the session ends, however it does. */
const char *thin_dir_scratch(struct task *);

#endif
