/* What --stream prints: each line of a command's output after the name of its host. */
#ifndef THINCTL_CLI_OUTPUT_LIVE_LINES_H
#define THINCTL_CLI_OUTPUT_LIVE_LINES_H

#include <stdbool.h>

#include "base/buf.h"
#include "wire/result.h"

void live_lines_add(struct buf *, bool colour, const char *id, const struct command_output *);

#endif
