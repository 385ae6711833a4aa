/* How an archive is to be read and unpacked: its format, and what tar's or unzip's options say. */
#ifndef THINCTL_STATES_ARCHIVE_RECIPE_H
#define THINCTL_STATES_ARCHIVE_RECIPE_H

#include <stdbool.h>
#include <stdint.h>

#include "base/macros.h"
#include "base/words.h"
#include "data/value.h"
#include "thin/agent.h"

enum recipe_format {
	RECIPE_TAR,
	RECIPE_ZIP,
};

struct recipe {
	enum recipe_format format;
	const char *password;
	int64_t strip; /* leading components to take off each name */
	bool flatten; /* take all of them off */
	struct words excluded; /* patterns */
	struct words wanted; /* patterns; none means every member */
	bool same_owner;
	bool numeric_owner;
	bool exact_modes; /* or else the umask applies */
	bool default_modes; /* ignore the archive's modes */
	bool same_times;
	bool keep_existing;
	const struct value *shared_dirs; /* a set of those that keep their attributes, or NULL */
};

/* `format` is "tar" or "zip", or NULL to go by the suffix of `url`. */
int recipe_start(struct task *, const char *format, const char *url, struct recipe *);
/* Takes the options of the format's usual program. One that is not understood is an error. */
int recipe_add_options(struct task *, struct recipe *, const char *options);

/* Whether the patterns let a member through. */
bool recipe_selects(const struct recipe *, const char *name);
/* What stripping leaves of a name, which may be nothing. */
const char *recipe_strip(const struct recipe *, const char *name) NONNULL_RESULT;

#endif
