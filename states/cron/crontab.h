/* A user's crontab, in the format that Salt gives it. docs/modules/system.md describes that. */
#ifndef THINCTL_STATES_CRON_CRONTAB_H
#define THINCTL_STATES_CRON_CRONTAB_H

#include <stdbool.h>
#include <stddef.h>

#include "base/str.h"
#include "data/value.h"
#include "thin/agent.h"

#define CRON_FIELDS 5

/* "minute", "hour", "daymonth", "month" and "dayweek". */
extern const char *const cron_field_names[CRON_FIELDS];

struct cron_job {
	const char *fields[CRON_FIELDS];
	const char *special; /* such as "@reboot", in place of the fields */
	const char *command;
	const char *identifier; /* these two may be NULL */
	const char *comment;
	bool commented;
};

struct crontab {
	struct task *task;
	const char *user;
	struct value *above; /* the lines before the marker */
	struct value *variables; /* dicts of name and value */
	struct cron_job *jobs;
	size_t job_count;
	size_t job_capacity;
	struct value *strays; /* lines after the marker that are none of these */
};

/* The whole text. It is empty if there is no crontab, or no such user. */
const char *crontab_fetch(struct task *, const char *user);
int crontab_install(struct task *, const char *user, struct str text);

int crontab_load(struct task *, const char *user, struct crontab *);
int crontab_save(const struct crontab *);

void crontab_append(struct crontab *, struct cron_job);
/* Whether the two are the same once written and read back. */
bool crontab_same_job(struct task *, const struct cron_job *, const struct cron_job *);

#endif
