/* thinctl's options and arguments. Options may stand anywhere, until a "--". */
#ifndef THINCTL_CLI_COMMAND_LINE_H
#define THINCTL_CLI_COMMAND_LINE_H

#include "base/arena.h"
#include "base/buf.h"
#include "base/err.h"
#include "data/value.h"

struct command_line {
	/* Each option's value under its long name: True for a switch, and text for the others. */
	struct value *options;
	const char *target; /* NULL with --local */
	const char *function;
	struct value *positional;
	struct value *keywords;
};

/* With --help or --version, only `options` is filled in. */
int command_line_parse(struct arena *, char **argv, struct command_line *, struct err *);
void command_line_help(struct buf *);

#endif
