/* cron.file: a whole crontab from a source. */

#include "base/buf.h"
#include "base/err.h"
#include "base/str.h"
#include "data/args.h"
#include "data/container.h"
#include "data/value.h"
#include "states/cron/crontab.h"
#include "states/cron/family.h"
#include "states/lib/backup.h"
#include "states/lib/diff.h"
#include "states/lib/perms.h"
#include "states/lib/source.h"
#include "states/lib/text_file.h"
#include "states/lib/writer.h"
#include "thin/accounts.h"
#include "thin/agent.h"
#include "thin/scratch_dir.h"
#include "thin/state.h"

struct file_args {
	struct value *name;
	struct source_args fetch;
	const char *user;
	const char *template;
	struct value *context;
	bool replace;
	struct value *defaults;
	const char *backup;
	struct value *others;
};

static const struct arg_spec file_spec[] = {
	ARG(struct file_args, name, ARG_ANY, "the source's URL or path", .required = true,
	    .roles = ROLE_SOURCE),
	ARGS_FROM(struct file_args, fetch, source_spec),
	ARG(struct file_args, user, ARG_TEXT, "whose crontab", .fallback = "root"),
	ARG(struct file_args, template, ARG_TEXT, "jinja, mako or py, for the source",
	    .roles = ROLE_TEMPLATE),
	ARG(struct file_args, context, ARG_DICT, "variables for the template",
	    .roles = ROLE_TEMPLATE_DATA),
	ARG(struct file_args, replace, ARG_BOOL, "replace a crontab that exists",
	    .fallback = "True"),
	ARG(struct file_args, defaults, ARG_DICT, "variables that context overrides",
	    .roles = ROLE_TEMPLATE_DATA),
	ARG(struct file_args, backup, ARG_TEXT, "minion, to keep a copy of the old crontab"),
	ARG(struct file_args, others, ARG_KEYWORDS, "further variables for the template"),
	{ 0 },
};

static int
read_source(struct state *st, const struct file_args *a, struct str *text)
{
	struct value *variables = dict_new(st->arena);
	struct source source;

	dict_set_text(variables, "user", a->user);
	if (source_select(st, a->name, a->fetch, NULL, &source) < 0 ||
	    source_load(st->task, &source) < 0)
		return -1;
	if (a->template != NULL && source_render(st, &source, a->template, variables) < 0)
		return -1;
	return source_read(st, &source, text);
}

/* cron takes a byte order mark or a carriage return for text, and needs the last newline. */
static struct str
as_cron_needs_it(struct arena *ar, struct str text)
{
	struct buf clean = buf_new(ar);
	struct str line;

	str_skip(&text, "\xef\xbb\xbf");
	while (text_next_line(&text, &line)) {
		buf_add(&clean, text_chomp(line));
		buf_add_char(&clean, '\n');
	}
	return buf_str(&clean);
}

/* Only cron knows where the crontab is stored, so a copy of its text is backed up. */
static int
back_up(struct task *t, const struct user *user, const char *text)
{
	const char *dir = scratch_dir_new(t);
	struct perms perms = PERMS_ANY;

	if (dir == NULL)
		return -1;
	const char *path = str_printf(t->arena, "%s/crontab-%s", dir, user->name);
	perms.mode = 0600;
	return writer_replace(t, path, str_of(text), perms) < 0 ? -1 : backup_file(t, path);
}

static int
cron_file(struct state *st, const void *args)
{
	const struct file_args *a = args;
	const char *current = crontab_fetch(st->task, a->user);
	struct user user;
	struct str wanted;

	if (current == NULL)
		return -1;
	/* In a dry run, an earlier state may yet add the user. */
	if (!accounts_user(st->task, a->user, &user) && !st->test)
		return err_unmet(st->err, "there is no user '%s'", a->user);
	if (!a->replace && *current != '\0')
		return state_ok(st, "%s already has a crontab", a->user);
	if (read_source(st, a, &wanted) < 0)
		return -1;
	if (str_has_nul(wanted))
		return err_set(st->err, "the source is binary or UTF-16, and so is no crontab");
	wanted = as_cron_needs_it(st->arena, wanted);
	if (str_is(wanted, current))
		return state_ok(st, "%s's crontab is in the correct state", a->user);
	const char *diff = diff_unified(st->arena, str_of(current), wanted);
	if (!state_may_change(st, "update %s's crontab:\n%s", a->user, diff))
		return 0;
	if (a->backup != NULL && str_among(a->backup, "minion both") && *current != '\0' &&
	    back_up(st->task, &user, current) < 0)
		return -1;
	state_plan_text(st, "diff", diff);
	return crontab_install(st->task, a->user, wanted) < 0 ?
	    -1 :
	    state_done(st, "Updated %s's crontab", a->user);
}

const struct state_def cron_file_states[] = {
	DEFINE("cron.file", "A user's whole crontab, from a source.", file_spec, struct file_args,
	    cron_file),
	{ .run = NULL },
};
