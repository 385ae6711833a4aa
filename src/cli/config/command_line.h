/* Splits the command line into options and other words. Options may stand anywhere before "--". */
#ifndef THINCTL_CLI_CONFIG_COMMAND_LINE_H
#define THINCTL_CLI_CONFIG_COMMAND_LINE_H

#include "base/arena.h"
#include "base/err.h"
#include "base/words.h"
#include "cli/config/settings.h"
#include "data/value.h"

struct command_line {
	struct value *options; /* by the names of their settings */
	struct value *spellings; /* the same names: the options as they were written */
	struct words words;
};

/* Overwrites passwords in `argv`, so that they leave the process list. */
int command_line_parse(
    struct arena *, const struct setting *table, char **argv, struct command_line *, struct err *);

#endif
