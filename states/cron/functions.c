/* The execution functions cron.*. */

#include "base/fs.h"
#include "data/args.h"
#include "data/container.h"
#include "data/value.h"
#include "states/cron/crontab.h"
#include "states/cron/edit.h"
#include "states/cron/family.h"
#include "states/lib/text_file.h"
#include "thin/agent.h"
#include "thin/function.h"

struct cron_args {
	const char *user;
	struct cron_entry entry;
	const char *name;
	const char *value;
	const char *path;
};

#define USER_ROW ARG(struct cron_args, user, ARG_TEXT, "whose crontab", .required = true)
#define COMMAND_ROW \
	ARG_NAMED("cmd", struct cron_args, entry.command, ARG_TEXT, "the command", .required = true)
#define IDENTIFIER_ROW \
	ARG_NAMED("identifier", struct cron_args, entry.identifier, ARG_TEXT, \
	    "what the entry is known by")

static const struct arg_spec user_spec[] = {
	USER_ROW,
	{ 0 },
};

static const struct arg_spec get_entry_spec[] = {
	USER_ROW,
	IDENTIFIER_ROW,
	ARG_NAMED("cmd", struct cron_args, entry.command, ARG_TEXT,
	    "its command, if no identifier is given"),
	{ 0 },
};

static const struct arg_spec entry_rows[] = {
	COMMAND_ROW,
	ARG_NAMED("commented", struct cron_args, entry.commented, ARG_BOOL,
	    "keep the entry, but disabled"),
	ARG_NAMED("comment", struct cron_args, entry.comment, ARG_TEXT, "a note above the entry"),
	IDENTIFIER_ROW,
	{ 0 },
};

static const struct arg_spec set_job_spec[] = {
	USER_ROW,
	ARG_NAMED("minute", struct cron_args, entry.fields[0], ARG_TEXT,
	    "as in crontab(5), or random", .required = true),
	ARG_NAMED(
	    "hour", struct cron_args, entry.fields[1], ARG_TEXT, "likewise", .required = true),
	ARG_NAMED(
	    "daymonth", struct cron_args, entry.fields[2], ARG_TEXT, "likewise", .required = true),
	ARG_NAMED(
	    "month", struct cron_args, entry.fields[3], ARG_TEXT, "likewise", .required = true),
	ARG_NAMED(
	    "dayweek", struct cron_args, entry.fields[4], ARG_TEXT, "likewise", .required = true),
	ARGS_FROM(struct cron_args, user, entry_rows),
	{ 0 },
};

static const struct arg_spec set_special_spec[] = {
	USER_ROW,
	ARG_NAMED("special", struct cron_args, entry.special, ARG_TEXT, "a time such as '@reboot'",
	    .required = true),
	ARGS_FROM(struct cron_args, user, entry_rows),
	{ 0 },
};

static const struct arg_spec rm_job_spec[] = {
	USER_ROW,
	COMMAND_ROW,
	ARG_NAMED(
	    "minute", struct cron_args, entry.fields[0], ARG_TEXT, "only if the entry has this"),
	ARG_NAMED("hour", struct cron_args, entry.fields[1], ARG_TEXT, "likewise"),
	ARG_NAMED("daymonth", struct cron_args, entry.fields[2], ARG_TEXT, "likewise"),
	ARG_NAMED("month", struct cron_args, entry.fields[3], ARG_TEXT, "likewise"),
	ARG_NAMED("dayweek", struct cron_args, entry.fields[4], ARG_TEXT, "likewise"),
	IDENTIFIER_ROW,
	{ 0 },
};

static const struct arg_spec rm_special_spec[] = {
	USER_ROW,
	COMMAND_ROW,
	ARG_NAMED("special", struct cron_args, entry.special, ARG_TEXT,
	    "only if the entry has this time"),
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
	ARG(struct cron_args, path, ARG_PATH, "a file on the host", .required = true),
	{ 0 },
};

static struct value *
cron_raw_cron(struct task *t, const void *args)
{
	const char *text = crontab_fetch(t, ((const struct cron_args *)args)->user);

	return text != NULL ? value_text(t->arena, text) : NULL;
}

static struct value *
describe_entry(struct arena *ar, const struct cron_entry *entry)
{
	struct value *described = dict_new(ar);

	if (entry->special != NULL)
		dict_set_text(described, "spec", entry->special);
	for (size_t i = 0; entry->special == NULL && i < CRON_FIELDS; i++)
		dict_set_text(described, cron_field_names[i], entry->fields[i]);
	dict_set_text(described, "identifier", entry->identifier);
	dict_set_text(described, "cmd", entry->command);
	dict_set_text(described, "comment", entry->comment);
	dict_set_bool(described, "commented", entry->commented);
	return described;
}

static struct value *
describe_variables(struct arena *ar, const struct crontab *tab)
{
	struct value *variables = list_new(ar);
	struct str name;
	struct str value;

	for (size_t i = tab->marker; i < text_file_count(&tab->file); i++) {
		if (!crontab_parse_variable(text_file_line(&tab->file, i), &name, &value))
			continue;
		struct value *variable = dict_new(ar);

		dict_set(variable, "name", value_str(ar, name));
		dict_set(variable, "value", value_str(ar, value));
		list_add(variables, variable);
	}
	return variables;
}

static struct value *
cron_list_tab(struct task *t, const void *args)
{
	struct value *listing = dict_new(t->arena);
	struct crontab tab;

	if (crontab_load(t, ((const struct cron_args *)args)->user, &tab) < 0)
		return NULL;
	struct value *above = dict_ensure(listing, "pre", VALUE_LIST);
	struct value *timed = dict_ensure(listing, "crons", VALUE_LIST);
	struct value *special = dict_ensure(listing, "special", VALUE_LIST);
	dict_set(listing, "env", describe_variables(t->arena, &tab));
	for (size_t i = 0; i < tab.marker; i++)
		list_add(above, value_str(t->arena, text_file_line(&tab.file, i)));
	for (size_t i = 0; i < tab.entry_count; i++)
		list_add(tab.entries[i].special != NULL ? special : timed,
		    describe_entry(t->arena, &tab.entries[i]));
	return listing;
}

static struct value *
cron_get_entry(struct task *t, const void *args)
{
	const struct cron_args *a = args;
	const char *wanted = a->entry.identifier != NULL ? a->entry.identifier : a->entry.command;
	struct crontab tab;

	if (crontab_load(t, a->user, &tab) < 0)
		return NULL;
	for (size_t i = 0; wanted != NULL && i < tab.entry_count; i++) {
		struct value *entry = describe_entry(t->arena, &tab.entries[i]);

		if (value_is_text(
			dict_get(entry, a->entry.identifier != NULL ? "identifier" : "cmd"),
			wanted))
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
	return value_text(tab->file.task->arena, edit == CRON_UNCHANGED ? unchanged : words[edit]);
}

static struct value *
cron_set_job(struct task *t, const void *args)
{
	const struct cron_args *a = args;
	struct crontab tab;

	if (crontab_load(t, a->user, &tab) < 0)
		return NULL;
	return commit(&tab, cron_edit_set_entry(&tab, a->entry), "present");
}

static struct value *
remove_entry(struct task *t, const struct cron_args *a, enum cron_times times)
{
	struct crontab tab;

	if (crontab_load(t, a->user, &tab) < 0)
		return NULL;
	return commit(&tab, cron_edit_remove_entry(&tab, &a->entry, times), "absent");
}

static struct value *
cron_rm_job(struct task *t, const void *args)
{
	return remove_entry(t, args, CRON_FIELD_TIMES);
}

static struct value *
cron_rm_special(struct task *t, const void *args)
{
	return remove_entry(t, args, CRON_SPECIAL_TIMES);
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
	DEFINE("cron.get_entry", "One managed entry, or False.", get_entry_spec, struct cron_args,
	    cron_get_entry),
	DEFINE("cron.list_tab", "A crontab's entries, variables and other lines.", user_spec,
	    struct cron_args, cron_list_tab),
	DEFINE("cron.ls", "The same as cron.list_tab.", user_spec, struct cron_args, cron_list_tab),
	DEFINE("cron.raw_cron", "A crontab's text.", user_spec, struct cron_args, cron_raw_cron),
	DEFINE("cron.rm", "The same as cron.rm_job.", rm_job_spec, struct cron_args, cron_rm_job),
	DEFINE("cron.rm_env", "Remove a variable.", rm_env_spec, struct cron_args, cron_rm_env),
	DEFINE("cron.rm_job", "Remove an entry.", rm_job_spec, struct cron_args, cron_rm_job),
	DEFINE("cron.rm_special", "Remove an entry with a time such as '@reboot'.", rm_special_spec,
	    struct cron_args, cron_rm_special),
	DEFINE("cron.set_env", "Add or update a variable.", set_env_spec, struct cron_args,
	    cron_set_env),
	DEFINE("cron.set_job", "Add or update an entry.", set_job_spec, struct cron_args,
	    cron_set_job),
	DEFINE("cron.set_special", "Add or update an entry with a time such as '@reboot'.",
	    set_special_spec, struct cron_args, cron_set_job),
	DEFINE("cron.write_cron_file", "Replace a crontab by a file.", write_spec, struct cron_args,
	    cron_write_cron_file),
	{ .run = NULL },
};
