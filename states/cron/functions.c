#include "base/fs.h"
#include "data/args.h"
#include "data/container.h"
#include "data/value.h"
#include "states/cron/crontab.h"
#include "states/cron/edit.h"
#include "states/cron/family.h"
#include "thin/agent.h"
#include "thin/function.h"

struct cron_args {
	const char *user;
	struct cron_job job;
	const char *name;
	const char *value;
	const char *path;
};

#define USER_ROW ARG(struct cron_args, user, ARG_TEXT, "whose crontab", .required = true)
#define COMMAND_ROW \
	ARG_NAMED("cmd", struct cron_args, job.command, ARG_TEXT, "the command", .required = true)
#define IDENTIFIER_ROW \
	ARG_NAMED( \
	    "identifier", struct cron_args, job.identifier, ARG_TEXT, "what the job is known by")

static const struct arg_spec user_spec[] = {
	USER_ROW,
	{ 0 },
};

static const struct arg_spec get_entry_spec[] = {
	USER_ROW,
	IDENTIFIER_ROW,
	ARG_NAMED("cmd", struct cron_args, job.command, ARG_TEXT,
	    "its command, if no identifier is given"),
	{ 0 },
};

static const struct arg_spec job_rows[] = {
	COMMAND_ROW,
	ARG_NAMED(
	    "commented", struct cron_args, job.commented, ARG_BOOL, "keep the job, but disabled"),
	ARG_NAMED("comment", struct cron_args, job.comment, ARG_TEXT, "a note above the job"),
	IDENTIFIER_ROW,
	{ 0 },
};

static const struct arg_spec set_job_spec[] = {
	USER_ROW,
	ARG_NAMED("minute", struct cron_args, job.fields[0], ARG_TEXT,
	    "as in crontab(5), or random", .required = true),
	ARG_NAMED("hour", struct cron_args, job.fields[1], ARG_TEXT, "likewise", .required = true),
	ARG_NAMED(
	    "daymonth", struct cron_args, job.fields[2], ARG_TEXT, "likewise", .required = true),
	ARG_NAMED("month", struct cron_args, job.fields[3], ARG_TEXT, "likewise", .required = true),
	ARG_NAMED(
	    "dayweek", struct cron_args, job.fields[4], ARG_TEXT, "likewise", .required = true),
	ARGS_FROM(struct cron_args, user, job_rows),
	{ 0 },
};

static const struct arg_spec set_special_spec[] = {
	USER_ROW,
	ARG_NAMED("special", struct cron_args, job.special, ARG_TEXT, "a time such as '@reboot'",
	    .required = true),
	ARGS_FROM(struct cron_args, user, job_rows),
	{ 0 },
};

static const struct arg_spec rm_job_spec[] = {
	USER_ROW,
	COMMAND_ROW,
	ARG_NAMED("minute", struct cron_args, job.fields[0], ARG_TEXT, "only if the job has this"),
	ARG_NAMED("hour", struct cron_args, job.fields[1], ARG_TEXT, "likewise"),
	ARG_NAMED("daymonth", struct cron_args, job.fields[2], ARG_TEXT, "likewise"),
	ARG_NAMED("month", struct cron_args, job.fields[3], ARG_TEXT, "likewise"),
	ARG_NAMED("dayweek", struct cron_args, job.fields[4], ARG_TEXT, "likewise"),
	IDENTIFIER_ROW,
	{ 0 },
};

static const struct arg_spec rm_special_spec[] = {
	USER_ROW,
	COMMAND_ROW,
	ARG_NAMED(
	    "special", struct cron_args, job.special, ARG_TEXT, "only if the job has this time"),
	IDENTIFIER_ROW,
	{ 0 },
};

static const struct arg_spec set_env_spec[] = {
	USER_ROW,
	ARG(struct cron_args, name, ARG_TEXT, "the variable", .required = true),
	ARG(struct cron_args, value, ARG_TEXT, "its value"),
	{ 0 },
};

static const struct arg_spec rm_env_spec[] = {
	USER_ROW,
	ARG(struct cron_args, name, ARG_TEXT, "the variable", .required = true),
	{ 0 },
};

static const struct arg_spec write_spec[] = {
	USER_ROW,
	ARG(struct cron_args, path, ARG_PATH, "a file on the target", .required = true),
	{ 0 },
};

static struct value *
cron_raw_cron(struct task *t, const void *args)
{
	const char *text = crontab_fetch(t, ((const struct cron_args *)args)->user);

	return text != NULL ? value_text(t->arena, text) : NULL;
}

static struct value *
describe_job(struct arena *ar, const struct cron_job *job)
{
	struct value *entry = dict_new(ar);

	if (job->special != NULL)
		dict_set_text(entry, "spec", job->special);
	for (size_t i = 0; job->special == NULL && i < CRON_FIELDS; i++)
		dict_set_text(entry, cron_field_names[i], job->fields[i]);
	dict_set_text(entry, "identifier", job->identifier);
	dict_set_text(entry, "cmd", job->command);
	dict_set_text(entry, "comment", job->comment);
	dict_set_bool(entry, "commented", job->commented);
	return entry;
}

static struct value *
cron_list_tab(struct task *t, const void *args)
{
	struct value *listing = dict_new(t->arena);
	struct crontab tab;

	if (crontab_load(t, ((const struct cron_args *)args)->user, &tab) < 0)
		return NULL;
	dict_set(listing, "pre", tab.above);
	struct value *timed = dict_ensure(listing, "crons", VALUE_LIST);
	struct value *special = dict_ensure(listing, "special", VALUE_LIST);
	dict_set(listing, "env", tab.variables);
	for (size_t i = 0; i < tab.job_count; i++)
		list_add(tab.jobs[i].special != NULL ? special : timed,
		    describe_job(t->arena, &tab.jobs[i]));
	return listing;
}

static struct value *
cron_get_entry(struct task *t, const void *args)
{
	const struct cron_args *a = args;
	const char *wanted = a->job.identifier != NULL ? a->job.identifier : a->job.command;
	struct crontab tab;

	if (crontab_load(t, a->user, &tab) < 0)
		return NULL;
	for (size_t i = 0; wanted != NULL && i < tab.job_count; i++) {
		struct value *entry = describe_job(t->arena, &tab.jobs[i]);

		if (value_is_text(
			dict_get(entry, a->job.identifier != NULL ? "identifier" : "cmd"), wanted))
			return entry;
	}
	return value_bool(false);
}

static struct value *
commit(const struct crontab *tab, enum cron_edit edit, const char *unchanged)
{
	static const char *const words[] = {
		[CRON_ADDED] = "new",
		[CRON_UPDATED] = "updated",
		[CRON_REMOVED] = "removed",
	};

	if (edit == CRON_INVALID || (edit != CRON_UNCHANGED && crontab_save(tab) < 0))
		return NULL;
	return value_text(tab->task->arena, edit == CRON_UNCHANGED ? unchanged : words[edit]);
}

static struct value *
cron_set_job(struct task *t, const void *args)
{
	const struct cron_args *a = args;
	struct crontab tab;

	if (crontab_load(t, a->user, &tab) < 0)
		return NULL;
	return commit(&tab, cron_edit_set_job(&tab, a->job), "present");
}

static struct value *
remove_job(struct task *t, const struct cron_args *a, bool special)
{
	struct crontab tab;

	if (crontab_load(t, a->user, &tab) < 0)
		return NULL;
	return commit(&tab, cron_edit_remove_job(&tab, &a->job, special), "absent");
}

static struct value *
cron_rm_job(struct task *t, const void *args)
{
	return remove_job(t, args, false);
}

static struct value *
cron_rm_special(struct task *t, const void *args)
{
	return remove_job(t, args, true);
}

static struct value *
cron_set_env(struct task *t, const void *args)
{
	const struct cron_args *a = args;
	struct crontab tab;

	if (crontab_load(t, a->user, &tab) < 0)
		return NULL;
	return commit(&tab, cron_edit_set_variable(&tab, a->name, a->value), "present");
}

static struct value *
cron_rm_env(struct task *t, const void *args)
{
	const struct cron_args *a = args;
	struct crontab tab;

	if (crontab_load(t, a->user, &tab) < 0)
		return NULL;
	return commit(&tab, cron_edit_remove_variable(&tab, a->name), "absent");
}

static struct value *
cron_write_cron_file(struct task *t, const void *args)
{
	const struct cron_args *a = args;
	struct str text;

	if (fs_read(t->arena, a->path, &text, t->err) < 0 || crontab_install(t, a->user, text) < 0)
		return NULL;
	return value_bool(true);
}

const struct function_def cron_functions[] = {
	DEFINE("cron.get_entry", "One managed job, or False.", get_entry_spec, struct cron_args,
	    cron_get_entry),
	DEFINE("cron.list_tab", "A crontab's jobs, variables and other lines.", user_spec,
	    struct cron_args, cron_list_tab),
	DEFINE("cron.ls", "The same as cron.list_tab.", user_spec, struct cron_args, cron_list_tab),
	DEFINE("cron.raw_cron", "A crontab's text.", user_spec, struct cron_args, cron_raw_cron),
	DEFINE("cron.rm", "The same as cron.rm_job.", rm_job_spec, struct cron_args, cron_rm_job),
	DEFINE("cron.rm_env", "Remove a variable.", rm_env_spec, struct cron_args, cron_rm_env),
	DEFINE("cron.rm_job", "Remove a job.", rm_job_spec, struct cron_args, cron_rm_job),
	DEFINE("cron.rm_special", "Remove a job with a time such as '@reboot'.", rm_special_spec,
	    struct cron_args, cron_rm_special),
	DEFINE("cron.set_env", "Add or update a variable.", set_env_spec, struct cron_args,
	    cron_set_env),
	DEFINE(
	    "cron.set_job", "Add or update a job.", set_job_spec, struct cron_args, cron_set_job),
	DEFINE("cron.set_special", "Add or update a job with a time such as '@reboot'.",
	    set_special_spec, struct cron_args, cron_set_job),
	DEFINE("cron.write_cron_file", "Replace a crontab by a file.", write_spec, struct cron_args,
	    cron_write_cron_file),
	{ .run = NULL },
};
