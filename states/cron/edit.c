#include <inttypes.h>
#include <string.h>
#include <strings.h>

#include "base/err.h"
#include "base/random.h"
#include "base/str.h"
#include "data/container.h"
#include "data/show.h"
#include "data/value.h"
#include "states/cron/crontab.h"
#include "states/cron/edit.h"
#include "states/lib/machine.h"
#include "thin/agent.h"

/* What old versions of Salt wrote for a job without an identifier. */
#define NO_IDENTIFIER "NO ID SET"

#define FIELD_CHARACTERS "0123456789abcdefghijklmnopqrstuvwxyz*,-/~"

struct range {
	int64_t first;
	int64_t last;
};

/* What "random" picks from. Every month has the 28th. */
static const struct range field_ranges[CRON_FIELDS] = {
	{ 0, 59 },
	{ 0, 23 },
	{ 1, 28 },
	{ 1, 12 },
	{ 0, 6 },
};

static bool
is_job(const struct cron_job *job, const struct cron_job *wanted)
{
	if (job->identifier == NULL || strcmp(job->identifier, NO_IDENTIFIER) == 0)
		return strcmp(job->command, wanted->command) == 0;
	return wanted->identifier != NULL && strcmp(job->identifier, wanted->identifier) == 0;
}

static void
remove_job(struct crontab *tab, struct cron_job *job)
{
	tab->job_count--;
	memmove(job, job + 1, (size_t)(tab->jobs + tab->job_count - job) * sizeof(*job));
}

static bool
parse_range(struct str text, struct range *range)
{
	struct str first;
	struct str last;

	return str_only(text, "0123456789:") && str_cut(text, ":", &first, &last) &&
	    str_to_int(first, 10, &range->first) && str_to_int(last, 10, &range->last) &&
	    range->first <= range->last;
}

/* The text of a field, with "random" or "FIRST:LAST" settled. `old` may be NULL. */
static const char *
settle_field(struct task *t, size_t index, const char *given, const char *old)
{
	struct str text = str_of(str_ascii_lower(t->arena, str_trim(str_of(given))));
	struct range range = field_ranges[index];
	int64_t number;

	if (str_is(text, "random")) {
		if (old != NULL && strcmp(old, "*") != 0)
			return old;
	} else if (parse_range(text, &range)) {
		if (old != NULL && str_to_int(str_of(old), 10, &number) && number >= range.first &&
		    number <= range.last)
			return old;
	} else if (str_only(text, FIELD_CHARACTERS)) {
		return text.ptr;
	} else {
		return err_null(t->err, "%s is not valid as %s",
		    value_repr(t->arena, value_str(t->arena, text)), cron_field_names[index]);
	}
	return str_printf(t->arena, "%" PRIu64,
	    (uint64_t)range.first + random_below((uint64_t)(range.last - range.first) + 1));
}

static int
check_job(struct task *t, const struct cron_job *job)
{
	if (*job->command == '\0')
		return err_set(t->err, "the command is empty");
	if (job->special != NULL && *job->special != '@')
		return err_set(t->err, "special must start with '@', as '@reboot' does");
	if (require_word(t, "special", job->special, "") < 0 ||
	    require_line(t, "the command", job->command) < 0)
		return -1;
	return require_line(t, "the identifier", job->identifier);
}

enum cron_edit
cron_edit_set_job(struct crontab *tab, struct cron_job job)
{
	struct cron_job *old = NULL;

	if (job.identifier != NULL && *job.identifier == '\0')
		job.identifier = NULL;
	if (check_job(tab->task, &job) < 0)
		return CRON_INVALID;
	for (size_t i = 0; old == NULL && i < tab->job_count; i++)
		if (is_job(&tab->jobs[i], &job))
			old = &tab->jobs[i];
	for (size_t i = 0; job.special == NULL && i < CRON_FIELDS; i++) {
		job.fields[i] =
		    settle_field(tab->task, i, job.fields[i], old != NULL ? old->fields[i] : NULL);
		if (job.fields[i] == NULL)
			return CRON_INVALID;
	}
	if (old != NULL) {
		job.comment = job.comment != NULL ? job.comment : old->comment;
		job.identifier = job.identifier != NULL ? job.identifier : old->identifier;
		if (crontab_same_job(tab->task, old, &job))
			return CRON_UNCHANGED;
		remove_job(tab, old);
	}
	crontab_append(tab, job);
	return old != NULL ? CRON_UPDATED : CRON_ADDED;
}

static bool
has_time(const struct cron_job *job, const struct cron_job *pattern)
{
	if (job->special != NULL)
		return pattern->special == NULL || strcmp(job->special, pattern->special) == 0;
	for (size_t i = 0; i < CRON_FIELDS; i++) {
		const char *wanted = pattern->fields[i];

		if (wanted != NULL && strcmp(job->fields[i], wanted) != 0 &&
		    (strcasecmp(wanted, "random") != 0 || strcmp(job->fields[i], "*") == 0))
			return false;
	}
	return true;
}

enum cron_edit
cron_edit_remove_job(struct crontab *tab, const struct cron_job *pattern, bool special)
{
	for (size_t i = 0; i < tab->job_count; i++) {
		struct cron_job *job = &tab->jobs[i];

		if ((job->special != NULL) == special && is_job(job, pattern) &&
		    has_time(job, pattern)) {
			remove_job(tab, job);
			return CRON_REMOVED;
		}
	}
	return CRON_UNCHANGED;
}

enum cron_edit
cron_edit_set_variable(struct crontab *tab, const char *name, const char *value)
{
	struct value *variable = dict_new(tab->task->arena);

	if (require_word(tab->task, "the name of a variable", name, "=#@") < 0 ||
	    require_line(tab->task, "the value", value) < 0)
		return CRON_INVALID;
	dict_set_text(variable, "name", name);
	dict_set_text(variable, "value", value != NULL && *value != '\0' ? value : "\"\"");
	if (list_find(tab->variables, variable) != CONTAINER_NOT_FOUND)
		return CRON_UNCHANGED;
	bool replaced = cron_edit_remove_variable(tab, name) == CRON_REMOVED;
	list_add(tab->variables, variable);
	return replaced ? CRON_UPDATED : CRON_ADDED;
}

enum cron_edit
cron_edit_remove_variable(struct crontab *tab, const char *name)
{
	size_t before = tab->variables->len;

	for (size_t i = before; i-- > 0;)
		if (value_is_text(dict_get(tab->variables->items[i], "name"), name))
			container_remove_at(tab->variables, i);
	return tab->variables->len < before ? CRON_REMOVED : CRON_UNCHANGED;
}
