/* What the master's programs have in common. */
#ifndef THINCTL_CLI_PROGRAM_H
#define THINCTL_CLI_PROGRAM_H

#include "base/log.h"

/* Call it first. It repairs closed standard streams, HOME and inherited signal settings. */
void program_start(void);
/* By one of Salt's names, which may be NULL. */
enum log_level program_log_level(const char *name, enum log_level fallback);

#endif
