/*
 * A command cannot be undone, but it must not keep a rollback from its work: it may edit a file
 * that a state has written, restart a service with that file, or load firewall rules from it. Its
 * words only say where to look. Whatever turns out not to have changed is dropped again.
 */
#ifndef THINCTL_STATES_LIB_UNDO_COMMAND_H
#define THINCTL_STATES_LIB_UNDO_COMMAND_H

#include "data/value.h"
#include "thin/agent.h"

/* Returns the records that it has made, or NULL. A full disk does not stop the command. */
const struct value *undo_command_begin(const struct task *, const char *const *argv);
/* `records` may be NULL. */
void undo_command_end(const struct task *, const struct value *records);

#endif
