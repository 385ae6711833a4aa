/*
 * A user's crontab, with the marker and the identifiers that Salt gives it. docs/modules/cron.md
 * describes the format.
 */
#ifndef THINCTL_STATES_CRON_CRONTAB_H
#define THINCTL_STATES_CRON_CRONTAB_H

#include <stdbool.h>
#include <stddef.h>

#include "base/str.h"
#include "states/lib/text_file.h"
#include "thin/agent.h"

#define CRON_FIELDS 5

#define CRON_MARKER "# Lines below here are managed by Salt, do not edit"
#define CRON_IDENTIFIER_TAG "SALT_CRON_IDENTIFIER"
#define CRON_DISABLED_TAG "#DISABLED#"

/* "minute", "hour", "daymonth", "month" and "dayweek". */
extern const char *const cron_field_names[CRON_FIELDS];

struct cron_entry {
	const char *fields[CRON_FIELDS];
	const char *special; /* such as "@reboot", in place of the fields */
	const char *command;
	const char *identifier; /* these two may be NULL */
	const char *comment;
	bool commented;

	/* Where it was read. The heading is the lines with its comment and identifier, if any. */
	size_t line;
	size_t heading_start;
};

struct crontab {
	const char *user;
	struct text_file file;
	/* These describe the text as it was loaded. */
	size_t marker; /* its line, or the number of lines if there is none */
	struct cron_entry *entries; /* those below the marker */
	size_t entry_count;
};

/* The whole text. It is empty if there is no crontab, or no such user. */
const char *crontab_fetch(struct task *, const char *user);
int crontab_install(struct task *, const char *user, struct str text);

int crontab_load(struct task *, const char *user, struct crontab *);
int crontab_save(const struct crontab *);

/* Whether a line sets a variable. `name` and `value` are slices of it. */
bool crontab_parse_variable(struct str line, struct str *name, struct str *value);
bool crontab_has_identifier(struct str line);
/* Whether a line can be part of an entry's comment. Salt starts each of those with "# ". */
bool crontab_is_comment(struct str line);
/* A line of a comment as it is read back: without "#", and without white space around it. */
struct str crontab_comment_text(struct str line);

#endif
