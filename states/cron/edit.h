/* Edits a loaded crontab in memory, once. Each edit changes only the lines that it is about. */
#ifndef THINCTL_STATES_CRON_EDIT_H
#define THINCTL_STATES_CRON_EDIT_H

#include <stdbool.h>

#include "states/cron/crontab.h"

enum cron_edit {
	CRON_INVALID = -1,
	CRON_UNCHANGED,
	CRON_ADDED,
	CRON_UPDATED,
	CRON_REMOVED,
};

/*
 * Adds the entry, or updates the one that has its identifier. An entry without an identifier is
 * matched by its command. Without a comment the old one stays, as does a time picked at random.
 */
enum cron_edit cron_edit_set_entry(struct crontab *, struct cron_entry);

enum cron_times {
	CRON_ANY_TIME, /* the pattern's time matters only for entries without an identifier */
	CRON_FIELD_TIMES, /* only entries with five fields, which match those that the pattern has
			   */
	CRON_SPECIAL_TIMES, /* only entries with a time such as "@reboot", likewise */
};

/* Removes every entry that is matched in the same way. */
enum cron_edit cron_edit_remove_entry(
    struct crontab *, const struct cron_entry *pattern, enum cron_times);

/* `value` may be NULL. */
enum cron_edit cron_edit_set_variable(struct crontab *, const char *name, const char *value);
enum cron_edit cron_edit_remove_variable(struct crontab *, const char *name);

#endif
