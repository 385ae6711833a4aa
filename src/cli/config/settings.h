/*
 * Every setting and option, declared once. The table drives the configuration files, the command
 * line and the help.
 */
#ifndef THINCTL_CLI_CONFIG_SETTINGS_H
#define THINCTL_CLI_CONFIG_SETTINGS_H

#include <stdbool.h>

#include "base/arena.h"
#include "base/err.h"
#include "data/value.h"

enum setting_type {
	SETTING_FLAG,
	SETTING_TEXT,
	SETTING_SECRET, /* text that is never shown */
	SETTING_PATH, /* counts from the working directory */
	SETTING_COUNT, /* a whole number, 0 or more */
	SETTING_SECONDS, /* also as 90s, 15m, 2h or 1d */
	SETTING_LIST, /* an option adds an item each time */
	SETTING_DICT,
	SETTING_INERT, /* accepted; `help` says why it has nothing to do */
	SETTING_REFUSED, /* unless it is false or empty; `help` says why */
};

/* Where --help shows an option. */
enum setting_topic {
	TOPIC_NONE, /* in the manual alone */
	TOPIC_HOSTS,
	TOPIC_TREE,
	TOPIC_RUN,
	TOPIC_LOGIN,
	TOPIC_OUTPUT,
	TOPIC_COUNT,
};

/* The table ends with a row of zeros. */
struct setting {
	const char *name;
	enum setting_type type;
	const char *options; /* its spellings on the command line, with spaces; or NULL */
	const char *metavar; /* NULL for an option without a value */
	enum setting_topic topic;
	const char *help;
	const char *fallback; /* as YAML */
	const char *choices; /* for a text: the words that it may be */
	const char *alias; /* a second name in files */
	const char
	    *host_key; /* the roster key for which it is the default, or as an option the value */
	bool negated; /* the option turns it off */
	bool on_in_salt; /* for a refused one: it is refused when it is false instead */
	bool may_be_off; /* for a path: False stays False */
	bool is_ref; /* of git, where the tag 1.10 must not become 1.1 */
	bool command_line_only;
	bool for_one_run; /* --retry-failed does not take it over */
	bool shared; /* templates and hosts may see it */
};

extern const struct setting settings[];

/*
 * A table for another program: the settings in `names`, which has spaces between them, and then
 * those in `more`.
 */
const struct setting *settings_pick(struct arena *, const char *names, const struct setting *more);
/* NULL if there is none of that name or alias. */
const struct setting *setting_find(const char *name);
/* Its first long option. */
const char *setting_option(struct arena *, const struct setting *);
/* The value in its proper type, from a file's or an option's. None stays None. */
struct value *setting_convert(struct arena *, const struct setting *, struct value *, struct err *);
/* Holds a minion's settings, which may be NULL, to the same refusals, and converts its numbers. */
int settings_check_for_minion(struct arena *, struct value *opts, struct err *);
/* For a name that is no setting of thinctl's or of Salt's: the one that it is close to, or NULL. */
const char *setting_probably_meant(struct arena *, const char *name);

#endif
