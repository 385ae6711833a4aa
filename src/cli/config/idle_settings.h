/* The settings of Salt 3006 to 3008 that have nothing to do in thinctl, and no option. */
#ifndef THINCTL_CLI_CONFIG_IDLE_SETTINGS_H
#define THINCTL_CLI_CONFIG_IDLE_SETTINGS_H

#include "base/arena.h"

struct idle_settings {
	const char *reason;
	const char *names; /* globs, with spaces between them */
};

/* The table ends with a row of zeros. */
extern const struct idle_settings idle_settings[];

/* For a name that setting_find() does not know: why it has no effect, or NULL if it is not here. */
const char *idle_setting_reason(struct arena *, const char *name);

#endif
