/* The `master` file, with the command line's options on top. */
#ifndef THINCTL_CLI_CONFIG_H
#define THINCTL_CLI_CONFIG_H

#include <stdbool.h>
#include <stdint.h>

#include "base/arena.h"
#include "base/err.h"
#include "data/value.h"

struct config {
	struct value *opts; /* what templates see: the settings, less those of the login */
	struct value *grains;
	struct value *roster_defaults;
	struct value *roster_overrides;
	const char *roster_file;
	const char *cache_dir; /* NULL if there is no place for one */
	const char *log_file; /* may be NULL */
	const char *id; /* for --local */
	int64_t max_procs;
	bool wipe;
	bool random_dir;
};

int config_load(struct arena *, const struct value *options, struct config *, struct err *);

#endif
