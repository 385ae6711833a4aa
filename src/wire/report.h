/* A state's report, as the agent makes it (result.h). Both sides add to that of a reboot. */
#ifndef THINCTL_WIRE_REPORT_H
#define THINCTL_WIRE_REPORT_H

#include <stdbool.h>

#include "base/arena.h"
#include "data/value.h"

/* Adds a line to the comment, and fails the state unless it `holds`. */
void report_amend(struct arena *, struct value *report, bool holds, const char *line);
/* Fails a state whose reboot was called off, and takes that out of its changes. */
void report_not_rebooted(struct arena *, struct value *report, const char *why);

#endif
