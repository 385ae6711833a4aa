/* The states for single entries and variables of a crontab. */

#include "base/str.h"
#include "data/args.h"
#include "data/show.h"
#include "data/value.h"
#include "states/cron/crontab.h"
#include "states/cron/edit.h"
#include "states/cron/family.h"
#include "thin/state.h"

struct entry_args {
	const char *user;
	struct cron_entry entry;
	struct value *identifier;
	struct value *others;
};

#define IDENTIFIER_HELP "what the entry is known by; by default its command"

static const struct arg_spec present_spec[] = {
	ARG_NAMED(
	    "name", struct entry_args, entry.command, ARG_TEXT, "the command", .required = true),
	ARG(struct entry_args, user, ARG_TEXT, "whose crontab", .fallback = "root"),
	ARG_NAMED("minute", struct entry_args, entry.fields[0], ARG_TEXT,
	    "as in crontab(5), or random", .fallback = "'*'"),
	ARG_NAMED(
	    "hour", struct entry_args, entry.fields[1], ARG_TEXT, "likewise", .fallback = "'*'"),
	ARG_NAMED("daymonth", struct entry_args, entry.fields[2], ARG_TEXT, "likewise",
	    .fallback = "'*'"),
	ARG_NAMED(
	    "month", struct entry_args, entry.fields[3], ARG_TEXT, "likewise", .fallback = "'*'"),
	ARG_NAMED(
	    "dayweek", struct entry_args, entry.fields[4], ARG_TEXT, "likewise", .fallback = "'*'"),
	ARG_NAMED("comment", struct entry_args, entry.comment, ARG_TEXT, "a note above the entry"),
	ARG_NAMED("commented", struct entry_args, entry.commented, ARG_BOOL,
	    "keep the entry, but disabled"),
	ARG(struct entry_args, identifier, ARG_ANY, IDENTIFIER_HELP, .fallback = "False"),
	ARG_NAMED(
	    "special", struct entry_args, entry.special, ARG_TEXT, "a time such as '@reboot'"),
	{ 0 },
};

static const struct arg_spec absent_spec[] = {
	ARG_NAMED(
	    "name", struct entry_args, entry.command, ARG_TEXT, "the command", .required = true),
	ARG(struct entry_args, user, ARG_TEXT, "whose crontab", .fallback = "root"),
	ARG(struct entry_args, identifier, ARG_ANY, IDENTIFIER_HELP, .fallback = "False"),
	ARG_NAMED("special", struct entry_args, entry.special, ARG_TEXT,
	    "for an entry without an identifier: only if it has this time, such as '@reboot'"),
	ARG_NAMED("comment", struct entry_args, entry.comment, ARG_TEXT,
	    "the entry's comment, so that all of its lines are removed"),
	ARG(struct entry_args, others, ARG_KEYWORDS, "any other arguments"),
	{ 0 },
};

struct variable_args {
	const char *name;
	const char *value;
	const char *user;
};

static const struct arg_spec env_present_spec[] = {
	ARG(struct variable_args, name, ARG_TEXT, "the variable", .required = true),
	ARG(struct variable_args, value, ARG_TEXT, "its value"),
	ARG(struct variable_args, user, ARG_TEXT, "whose crontab", .fallback = "root"),
	{ 0 },
};

static const struct arg_spec env_absent_spec[] = {
	ARG(struct variable_args, name, ARG_TEXT, "the variable", .required = true),
	ARG(struct variable_args, user, ARG_TEXT, "whose crontab", .fallback = "root"),
	{ 0 },
};

static int
commit(struct state *st, const struct crontab *tab, enum cron_edit edit, const char *name)
{
	static const char *const phrases[][2] = {
		[CRON_ADDED] = { "add", "Added" },
		[CRON_UPDATED] = { "update", "Updated" },
		[CRON_REMOVED] = { "remove", "Removed" },
	};

	if (edit == CRON_INVALID)
		return -1;
	if (edit == CRON_UNCHANGED)
		return state_ok(st, "%s is in the correct state in %s's crontab", name, tab->user);
	if (!state_may_change(st, "%s %s in %s's crontab", phrases[edit][0], name, tab->user))
		return 0;
	if (crontab_save(tab) < 0)
		return -1;
	state_plan_text(st, tab->user, name);
	return state_done(st, "%s %s in %s's crontab", phrases[edit][1], name, tab->user);
}

static struct cron_entry
described_entry(struct arena *ar, const struct entry_args *a)
{
	struct cron_entry entry = a->entry;

	entry.command = str_dup(ar, str_trim(str_of(entry.command)));
	if (value_is(a->identifier, VALUE_BOOL) && !a->identifier->boolean)
		entry.identifier = entry.command;
	else if (value_truthy(a->identifier))
		entry.identifier = value_show_text(ar, a->identifier);
	return entry;
}

static int
cron_present(struct state *st, const void *args)
{
	const struct entry_args *a = args;
	struct cron_entry entry = described_entry(st->arena, a);
	struct crontab tab;

	if (crontab_load(st->task, a->user, &tab) < 0)
		return -1;
	return commit(st, &tab, cron_edit_set_entry(&tab, entry), entry.command);
}

static int
cron_absent(struct state *st, const void *args)
{
	const struct entry_args *a = args;
	struct cron_entry entry = described_entry(st->arena, a);
	struct crontab tab;

	if (crontab_load(st->task, a->user, &tab) < 0)
		return -1;
	return commit(st, &tab, cron_edit_remove_entry(&tab, &entry, CRON_ANY_TIME), entry.command);
}

static int
cron_env_present(struct state *st, const void *args)
{
	const struct variable_args *a = args;
	struct crontab tab;

	if (crontab_load(st->task, a->user, &tab) < 0)
		return -1;
	return commit(st, &tab, cron_edit_set_variable(&tab, a->name, a->value), a->name);
}

static int
cron_env_absent(struct state *st, const void *args)
{
	const struct variable_args *a = args;
	const char *name = str_dup(st->arena, str_trim(str_of(a->name)));
	struct crontab tab;

	if (crontab_load(st->task, a->user, &tab) < 0)
		return -1;
	return commit(st, &tab, cron_edit_remove_variable(&tab, name), name);
}

const struct state_def cron_states[] = {
	DEFINE("cron.absent", "No such entry in a user's crontab.", absent_spec, struct entry_args,
	    cron_absent),
	DEFINE("cron.env_absent", "No such variable in a user's crontab.", env_absent_spec,
	    struct variable_args, cron_env_absent),
	DEFINE("cron.env_present", "A variable in a user's crontab.", env_present_spec,
	    struct variable_args, cron_env_present),
	DEFINE("cron.present", "An entry in a user's crontab.", present_spec, struct entry_args,
	    cron_present),
	{ .run = NULL },
};
