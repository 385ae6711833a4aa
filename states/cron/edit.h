/* Changes to a crontab in memory. */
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
 * Adds the job, or replaces the one that has its identifier. A job without an identifier goes by
 * its command. Without a comment the old one stays, as does a time that was picked at random.
 */
enum cron_edit cron_edit_set_job(struct crontab *, struct cron_job);
/*
 * Removes a job that is found in the same way, among those with or without a `special` time. What
 * the pattern says of the time must match too.
 */
enum cron_edit cron_edit_remove_job(struct crontab *, const struct cron_job *pattern, bool special);

/* `value` may be NULL. */
enum cron_edit cron_edit_set_variable(struct crontab *, const char *name, const char *value);
enum cron_edit cron_edit_remove_variable(struct crontab *, const char *name);

#endif
