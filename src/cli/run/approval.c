#include <string.h>
#include <unistd.h>

#include "base/arena.h"
#include "base/buf.h"
#include "base/err.h"
#include "base/fs.h"
#include "base/log.h"
#include "base/random.h"
#include "base/str.h"
#include "base/words.h"
#include "cli/approval/plan_file.h"
#include "cli/approval/plan_key.h"
#include "cli/approval/proposal.h"
#include "cli/config/config.h"
#include "cli/history/description.h"
#include "cli/output/output.h"
#include "cli/output/printout.h"
#include "cli/output/progress.h"
#include "cli/output/prompt.h"
#include "cli/output/tally.h"
#include "cli/run/approval.h"
#include "cli/run/hosts.h"
#include "cli/run/report.h"
#include "cli/run/saved_plan.h"
#include "data/container.h"
#include "data/value.h"
#include "fleet/job/job.h"
#include "fleet/job/result.h"
#include "fleet/pool/fleet.h"
#include "fleet/review/seal.h"
#include "sls/functions/state.h"
#include "sls/pillar/secrets.h"

/* Each would act before the approval, or leaves nothing to approve. */
#define UNAPPROVABLE WORDS("preview_target", "raw_shell", "async", "ssh_key_deploy")

static int
check_request(const struct approval *a, const struct job *job, struct err *e)
{
	const struct config *c = a->config;
	const char *option = a->asks ? "--confirm" : a->applies ? "--apply-plan" : "--save-plan";
	bool says_test = config_flag(c, "dry_run") || value_truthy(dict_get(job->keywords, "test"));

	if (a->save_to != NULL && (a->asks || a->applies))
		return err_set(e, "--save-plan does not go with %s", option);
	for (const char *const *name = UNAPPROVABLE; *name != NULL; name++)
		if (config_flag(c, *name))
			return err_set(
			    e, "%s does not go with %s", option, config_origin(c, *name));
	if (!sls_function_runs_states(job->function))
		return err_set(e, "%s is for the functions that run states, and %s is none", option,
		    job->function);
	if (job->test && (a->asks || !says_test || strcmp(job->function, "state.test") == 0))
		return err_set(e, "%s is for a real run, and this is a dry run", option);
	if (a->asks && config_flag(c, "cron"))
		return err_set(e, "--confirm does not go with --cron, which asks no questions");
	if (a->asks && !prompt_has_terminal())
		return err_set(e,
		    "--confirm needs a terminal to ask on; without one, use --save-plan and "
		    "--apply-plan");
	return 0;
}

/* The command of the real run, for which --test and test=True have only said the obvious. */
static struct value *
real_command(const struct config *c, const struct job *job)
{
	struct value *command = description_of_command(c, job);
	struct value *words = dict_get(command, "words");

	dict_take(command, "test");
	dict_take(dict_get(command, "options"), "dry_run");
	for (size_t i = words->len; value_truthy(dict_get(job->keywords, "test")) && i-- > 0;)
		if (str_starts(words->items[i]->str, "test="))
			container_remove_at(words, i);
	return command;
}

static int
start_proposal(struct approval *a, struct err *e)
{
	const struct config *c = a->config;

	if (a->save_to == NULL) {
		char *key = arena_alloc(c->arena, SEAL_KEY_SIZE);

		random_fill(key, SEAL_KEY_SIZE);
		a->key = (struct str){ key, SEAL_KEY_SIZE };
	} else if (fs_check_replaceable(c->arena, a->save_to, e) < 0 ||
	    plan_key_ensure(c, &a->key, e) < 0) {
		return err_wrap(e, "--save-plan");
	}
	a->proposal = proposal_new(c->arena);
	return 0;
}

static int
load_proposal(struct approval *a, struct err *e)
{
	struct value *only = container_new(a->config->arena, VALUE_SET);

	if (saved_plan_open(a->config, &a->proposal, &a->key, e) < 0)
		return -1;
	const struct value *hosts = proposal_hosts(&a->proposal);

	for (size_t i = 0; i < hosts->len; i++)
		if (a->only == NULL || dict_find(a->only, hosts->keys[i]) != NULL)
			set_add(only, hosts->keys[i]);
	a->only = only;
	return 0;
}

int
approval_prepare(struct approval *a, const struct config *c, struct job *job,
    const struct value *only, struct err *e)
{
	*a = (struct approval){ .config = c,
		.job = job,
		.save_to = config_text(c, "save_plan"),
		.applies = config_text(c, "apply_plan") != NULL,
		.asks = config_flag(c, "confirm"),
		.only = only };
	if (a->save_to == NULL && !a->applies && !a->asks)
		return 0;
	/* A plan is passed around. The run that applies it must mask alike, to compare alike. */
	if (a->save_to != NULL || a->applies)
		pillar_count_short_secrets();
	if (check_request(a, job, e) < 0 ||
	    (a->applies ? load_proposal(a, e) : start_proposal(a, e)) < 0)
		return -1;
	job->review = proposal_terms(&a->proposal, a->key);
	job->test |= a->save_to != NULL;
	return 0;
}

static void
keep_result(void *context, const struct roster_host *host, struct job_result result)
{
	proposal_add(context, host->id, result);
}

void
approval_collect(struct approval *a, struct audience *audience)
{
	if (a->save_to != NULL)
		audience->collector = (struct collector){ keep_result, &a->proposal };
}

static void
count_preview(void *context, const struct roster_host *host, struct job_result result)
{
	struct report *r = context;

	report_keep_secrets(r, result);
	tally_put_back(&r->tally, host->id);
	r->tally.previewed++;
}

static void
make_dry_run(
    struct approval *a, struct job job, struct roster hosts, struct fleet *fleet, struct report *r)
{
	struct audience audience = report_selection_audience(r);
	struct arena *ar = arena_new();

	audience.collector = (struct collector){ keep_result, &a->proposal };
	audience.finished = count_preview;
	audience.drops_values = true;
	job.test = true;
	job.keeps_session = true;
	fleet_run(ar, fleet, &job, hosts, &audience);
	r->tally.previewed = 0;
	arena_free(ar);
}

static bool
has_work(const struct proposal *p, struct roster hosts)
{
	bool found = false;

	for (size_t i = 0; !found && i < hosts.len; i++) {
		struct arena *ar = arena_new();

		if (dict_get(proposal_hosts(p), hosts.hosts[i].id) != NULL) {
			struct job_result result = proposal_result(ar, p, hosts.hosts[i].id);

			found = result.evidence != NULL &&
			    (result.changed || result.outcome != HOST_SUCCEEDED);
		}
		arena_free(ar);
	}
	return found;
}

/* Returns NULL if the operator agrees, and else why not. */
static const char *
ask(const struct approval *a, const struct job *job, struct roster hosts, struct report *r)
{
	struct arena *ar = a->config->arena;
	struct buf shown = buf_new(ar);
	struct printout printout;
	size_t count = 0;
	struct err e;

	/* It goes to the terminal, whatever is to become of the run's own output. */
	if (printout_start(&printout, a->config, job->function, hosts.len, STDIN_FILENO, &e) < 0)
		return str_dup(ar, str_of(e.text));
	printout.outputter = output_choose("grouped", job->function, &e);
	printout.for_one_host = NULL;
	proposal_set_style(&a->proposal, &printout.style);
	if (a->applies)
		proposal_add_heading(&shown, &a->proposal);
	for (const struct roster_host *host = hosts.hosts; host < hosts.hosts + hosts.len; host++) {
		if (dict_get(proposal_hosts(&a->proposal), host->id) != NULL)
			proposal_print_host(&a->proposal, &printout, &shown, host->id);
		count += dict_get(job->review.approved, host->id) != NULL;
	}
	printout_finish(&printout, &shown);
	progress_erase(&r->progress);
	int agreed = prompt_confirm(&r->prompter, buf_str(&shown),
	    job->orchestrates ?
		"\nRun this orchestration? [y/N] " :
		str_printf(ar, "\nApply this to %zu host%s? [y/N] ", count, count == 1 ? "" : "s"),
	    &e);

	if (agreed < 0)
		return str_dup(ar, str_of(e.text));
	return agreed ? NULL : "the run was not approved";
}

static void
report_not_started(struct report *r, const char *id, const char *why)
{
	struct arena *ar = arena_new();

	report_host(r, id, job_failure(ar, HOST_SKIPPED, str_printf(ar, "not started: %s", why)));
	arena_free(ar);
}

/* For a host that goes no further than its dry run of a moment ago. */
static void
report_dry_run(const struct approval *a, struct report *r, const char *id)
{
	struct arena *ar = arena_new();
	struct job_result unselected = { .outcome = HOST_NOT_SELECTED, .value = value_bool(false) };

	report_host(r, id,
	    dict_get(proposal_hosts(&a->proposal), id) != NULL ?
		proposal_result(ar, &a->proposal, id) :
		unselected);
	arena_free(ar);
}

/* A host of the plan must not pass as done because the target has lost it. */
static void
report_strays(const struct approval *a, const struct selection *s, struct report *r)
{
	for (size_t i = 0; s->shards == 0 && i < a->only->len; i++)
		if (dict_find(r->tally.index, a->only->items[i]) == NULL)
			report_not_started(r, a->only->items[i]->str.ptr,
			    "the plan's target no longer selects this host");
}

void
approval_settle(
    struct approval *a, struct job *job, struct selection *s, struct fleet *fleet, struct report *r)
{
	struct roster *roster = &s->roster;
	size_t kept = 0;

	a->order = r->tally.index;
	if (!a->applies && !a->asks)
		return;
	if (a->applies)
		report_strays(a, s, r);
	else
		make_dry_run(a, *job, *roster, fleet, r);
	job->review.approved = proposal_evidence(&a->proposal);
	bool is_idle = !a->applies && !has_work(&a->proposal, *roster);
	const char *declined = a->asks && !is_idle ? ask(a, job, *roster, r) : NULL;

	for (size_t i = 0; i < roster->len; i++) {
		const char *id = roster->hosts[i].id;
		bool is_approvable = dict_get(job->review.approved, id) != NULL;

		roster->hosts[i].undecided = false;
		if (is_idle || (!is_approvable && !a->applies))
			report_dry_run(a, r, id);
		else if (!is_approvable)
			report_not_started(r, id, "the plan has no dry run of this host");
		else if (declined != NULL)
			report_not_started(r, id, declined);
		else
			roster->hosts[kept++] = roster->hosts[i];
	}
	roster->len = kept;
}

int
approval_save(struct approval *a, const struct interrupt *interrupt, struct err *e)
{
	if (a->save_to == NULL)
		return 0;
	size_t count = proposal_evidence(&a->proposal)->len;

	if (interrupt->stop != STOP_NONE || count == 0)
		return err_set(e, "%s was not written: %s", a->save_to,
		    interrupt->stop != STOP_NONE ? interrupt->reason : "no host has had a dry run");
	proposal_complete(&a->proposal, real_command(a->config, a->job), a->order);
	if (plan_file_write(a->save_to, &a->proposal, a->key, e) < 0)
		return err_wrap(e, "--save-plan");
	log_info("the plan for %zu hosts is in %s", count, a->save_to);
	return 0;
}
