#include "base/str.h"
#include "data/args.h"
#include "data/show.h"
#include "data/value.h"
#include "states/cron/crontab.h"
#include "states/cron/edit.h"
#include "states/cron/family.h"
#include "thin/state.h"

struct job_args {
	const char *user;
	struct cron_job job;
	struct value *identifier;
	struct value *others;
};

#define IDENTIFIER_HELP "what the job is known by; by default its command"

static const struct arg_spec present_spec[] = {
	ARG_NAMED("name", struct job_args, job.command, ARG_TEXT, "the command", .required = true),
	ARG(struct job_args, user, ARG_TEXT, "whose crontab", .fallback = "root"),
	ARG_NAMED("minute", struct job_args, job.fields[0], ARG_TEXT, "as in crontab(5), or random",
	    .fallback = "'*'"),
	ARG_NAMED("hour", struct job_args, job.fields[1], ARG_TEXT, "likewise", .fallback = "'*'"),
	ARG_NAMED(
	    "daymonth", struct job_args, job.fields[2], ARG_TEXT, "likewise", .fallback = "'*'"),
	ARG_NAMED("month", struct job_args, job.fields[3], ARG_TEXT, "likewise", .fallback = "'*'"),
	ARG_NAMED(
	    "dayweek", struct job_args, job.fields[4], ARG_TEXT, "likewise", .fallback = "'*'"),
	ARG_NAMED("comment", struct job_args, job.comment, ARG_TEXT, "a note above the job"),
	ARG_NAMED(
	    "commented", struct job_args, job.commented, ARG_BOOL, "keep the job, but disabled"),
	ARG(struct job_args, identifier, ARG_ANY, IDENTIFIER_HELP, .fallback = "False"),
	ARG_NAMED("special", struct job_args, job.special, ARG_TEXT, "a time such as '@reboot'"),
	{ 0 },
};

static const struct arg_spec absent_spec[] = {
	ARG_NAMED("name", struct job_args, job.command, ARG_TEXT, "the command", .required = true),
	ARG(struct job_args, user, ARG_TEXT, "whose crontab", .fallback = "root"),
	ARG(struct job_args, identifier, ARG_ANY, IDENTIFIER_HELP, .fallback = "False"),
	ARG_NAMED("special", struct job_args, job.special, ARG_TEXT,
	    "its time, if that is one such as '@reboot'"),
	ARG(struct job_args, others, ARG_KEYWORDS, "any other arguments"),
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

static struct cron_job
described_job(struct arena *ar, const struct job_args *a)
{
	struct cron_job job = a->job;

	job.command = str_dup(ar, str_trim(str_of(job.command)));
	if (value_is(a->identifier, VALUE_BOOL) && !a->identifier->boolean)
		job.identifier = job.command;
	else if (value_truthy(a->identifier))
		job.identifier = value_show_text(ar, a->identifier);
	return job;
}

static int
cron_present(struct state *st, const void *args)
{
	const struct job_args *a = args;
	struct cron_job job = described_job(st->arena, a);
	struct crontab tab;

	if (crontab_load(st->task, a->user, &tab) < 0)
		return -1;
	return commit(st, &tab, cron_edit_set_job(&tab, job), job.command);
}

static int
cron_absent(struct state *st, const void *args)
{
	const struct job_args *a = args;
	struct cron_job job = described_job(st->arena, a);
	struct crontab tab;

	if (crontab_load(st->task, a->user, &tab) < 0)
		return -1;
	return commit(st, &tab, cron_edit_remove_job(&tab, &job, job.special != NULL), job.command);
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
	DEFINE("cron.absent", "No such job in a user's crontab.", absent_spec, struct job_args,
	    cron_absent),
	DEFINE("cron.env_absent", "No such variable in a user's crontab.", env_absent_spec,
	    struct variable_args, cron_env_absent),
	DEFINE("cron.env_present", "A variable in a user's crontab.", env_present_spec,
	    struct variable_args, cron_env_present),
	DEFINE("cron.present", "A job in a user's crontab.", present_spec, struct job_args,
	    cron_present),
	{ .run = NULL },
};
