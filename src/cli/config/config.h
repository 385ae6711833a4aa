/*
 * The settings in force: the defaults, then `master` and what it includes, the Saltfile, and the
 * options.
 */
#ifndef THINCTL_CLI_CONFIG_CONFIG_H
#define THINCTL_CLI_CONFIG_CONFIG_H

#include <stdbool.h>
#include <stdint.h>

#include "base/arena.h"
#include "base/buf.h"
#include "base/err.h"
#include "cli/config/command_line.h"
#include "data/value.h"

struct config {
	struct arena *arena;
	struct value *values; /* also under names that are not in the table */
	struct value *origins; /* the same names: "FILE:LINE", an option, or "default" */
	const struct command_line *line;
	struct value *files; /* a list of those that were read, or looked for */
	const char *saltfile; /* the one that was read, or NULL */
};

/* Resolves the sdb references in thinctl's own settings too, except for --show-config. */
int config_load(struct arena *, const struct command_line *, struct config *, struct err *);
/* Leaves the references as they are, so that no store of secrets is opened. */
int config_read(struct arena *, const struct command_line *, struct config *, struct err *);
/* The defaults and the options alone. It reads no file. */
struct config config_of_options(struct arena *, const struct command_line *);

/* By a name from the table. One that is not set is NULL, false or 0. */
struct value *config_value(const struct config *, const char *name);
const char *config_text(const struct config *, const char *name);
bool config_flag(const struct config *, const char *name);
int64_t config_count(const struct config *, const char *name);
double config_seconds(const struct config *, const char *name);
const char *config_origin(const struct config *, const char *name);
bool config_is_option(const struct config *, const char *name);

/* For --show-config: YAML, with the origins as comments. */
void config_show(struct buf *, const struct config *);

#endif
