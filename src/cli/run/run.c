#include <string.h>

#include "base/arena.h"
#include "base/buf.h"
#include "base/clock.h"
#include "base/err.h"
#include "base/exit_status.h"
#include "base/fs.h"
#include "base/log.h"
#include "base/macros.h"
#include "base/str.h"
#include "cli/config/config.h"
#include "cli/config/derived.h"
#include "cli/config/trees.h"
#include "cli/history/record.h"
#include "cli/output/metrics.h"
#include "cli/output/output.h"
#include "cli/output/prompt.h"
#include "cli/output/tally.h"
#include "cli/run/guard.h"
#include "cli/run/approval.h"
#include "cli/run/hosts.h"
#include "cli/run/orchestration.h"
#include "cli/run/preview.h"
#include "cli/run/reboot.h"
#include "cli/run/report.h"
#include "cli/run/request.h"
#include "cli/run/run.h"
#include "cli/run/step_report.h"
#include "data/container.h"
#include "data/value.h"
#include "fleet/job/job.h"
#include "fleet/orchestrate/conductor.h"
#include "fleet/pool/fleet.h"
#include "fleet/pool/interrupt.h"
#include "fleet/pool/waves.h"
#include "fleet/roster/roster.h"
#include "fleet/session/thin.h"
#include "fleet/ssh/salt_key.h"
#include "sls/git/trees.h"

/* With --detailed-exitcode, these add up. */
#define EXIT_CHANGES 2
#define EXIT_FAILURES 4
#define EXIT_UNREACHABLE 8

struct run {
	const struct config *config;
	struct job job;
	struct selection selection;
	struct interrupt interrupt;
	struct report report;
	struct approval approval;
	bool left_traces; /* a host that was not run has not confirmed its clean-up */
	struct waves waves;
	bool limits_failures;
	struct amount max_failures;
};

static int
read_limits(struct run *run, struct err *e)
{
	const struct config *c = run->config;
	const char *metrics = config_text(c, "metrics_file");
	const char *sizes = config_text(c, "batch_size");
	const char *failures = config_text(c, "max_failures");

	if (config_count(c, "ssh_max_procs") < 1)
		return err_set(e, "%s: the number of hosts at once must be above 0",
		    config_origin(c, "ssh_max_procs"));
	if (config_is_option(c, "batch_wait") && sizes == NULL)
		return err_set(e, "--batch-wait needs --batch-size");
	if (metrics != NULL && fs_check_replaceable(c->arena, metrics, e) < 0)
		return err_wrap(e, "%s", config_origin(c, "metrics_file"));
	if (sizes != NULL && waves_parse(c->arena, str_of(sizes), &run->waves, e) < 0)
		return err_wrap(e, "%s", config_origin(c, "batch_size"));
	run->limits_failures = failures != NULL;
	if (failures != NULL && !amount_parse(str_of(failures), &run->max_failures))
		return err_set(e, "%s must be a number of hosts, or a share such as 10%%, not '%s'",
		    config_origin(c, "max_failures"), failures);
	return 0;
}

static int
prepare_key_deploy(const struct config *c, struct job *job, struct err *e)
{
	const char *priv = config_text(c, "ssh_priv");

	if (!config_flag(c, "ssh_key_deploy") || job->stays_away)
		return 0;
	if (job->test || config_flag(c, "preview_target"))
		return err_set(
		    e, "--key-deploy changes the hosts, so it cannot be part of a dry run");
	job->deploy_key = salt_key_public(c->arena,
	    priv != NULL ? fs_absolute(c->arena, priv) : derived_salt_key(c), priv == NULL, e);
	return job->deploy_key != NULL ? 0 : err_wrap(e, "--key-deploy");
}

static int
prepare_job(struct run *run, struct err *e)
{
	const struct config *c = run->config;
	struct job *job = &run->job;

	job->wipe = config_flag(c, "ssh_wipe");
	job->random_dir = config_flag(c, "rand_thin_dir");
	job->force_pre_flight = config_flag(c, "ssh_run_pre_flight");
	job->queue_timeout = config_seconds(c, "queue_timeout");
	if (request_read(c, job, e) < 0 || orchestration_read(c, job, e) < 0 ||
	    guard_read(c, job, e) < 0 || reboot_read(c, job, e) < 0 ||
	    preview_prepare(c, job, e) < 0)
		return -1;
	return prepare_key_deploy(c, job, e);
}

static int
select_hosts(struct run *run, struct err *e)
{
	const struct config *c = run->config;

	if (run->job.orchestrates)
		return orchestration_select(c, &run->job, run->approval.only, &run->selection, e);
	if (hosts_select(c, &run->job, run->approval.only, &run->selection, e) < 0)
		return -1;
	orchestration_lend_roster(c, &run->job);
	return 0;
}

static int
ask_for_password(
    struct run *run, const char *setting, const char *key, const char *prompt, struct err *e)
{
	struct selection *s = &run->selection;

	if (!config_flag(run->config, setting) || run->job.stays_away)
		return 0;
	const char *answer = prompt_ask(&run->report.prompter, NULL, prompt, false, e);

	if (answer == NULL)
		return err_wrap(e, "%s", config_origin(run->config, setting));
	dict_set_text(s->inventory.overrides, key, answer);
	/* A step reads its hosts' entries when it starts. */
	if (run->job.inventory == &s->inventory && run->job.orchestrates)
		return 0;
	for (struct roster_host *host = s->roster.hosts; host < s->roster.hosts + s->roster.len;
	     host++) {
		bool undecided = host->undecided;

		if (inventory_host(run->config->arena, &s->inventory, host->id, host, e) < 0)
			return -1;
		host->undecided = undecided;
	}
	return 0;
}

/* Asks the hosts that the roster leaves undecided, and keeps those that the target selects. */
static void
settle_selection(struct run *run, struct fleet *fleet)
{
	struct arena *ar = arena_new();
	struct roster *roster = &run->selection.roster;
	struct roster undecided = { arena_array(ar, roster->len, sizeof(*roster->hosts)), 0 };
	struct audience audience = report_selection_audience(&run->report);
	struct job question = run->job;
	size_t kept = 0;

	for (size_t i = 0; i < roster->len; i++)
		if (roster->hosts[i].undecided)
			undecided.hosts[undecided.len++] = roster->hosts[i];
	question.kind = JOB_SELECT;
	question.deploy_key = NULL;
	const struct job_result *results = fleet_run(ar, fleet, &question, undecided, &audience);

	for (size_t i = 0; i < roster->len; i++) {
		const struct job_result *result = roster->hosts[i].undecided ? results++ : NULL;

		if (result != NULL && result->outcome != HOST_SUCCEEDED) {
			report_host(&run->report, roster->hosts[i].id, *result);
			continue;
		}
		roster->hosts[kept] = roster->hosts[i];
		roster->hosts[kept++].undecided = false;
	}
	roster->len = kept;
	arena_free(ar);
}

static void
run_waves(struct run *run, struct fleet *fleet)
{
	const struct roster *roster = &run->selection.roster;
	struct audience audience = report_audience(&run->report);
	bool stops_at_failure = run->waves.len > 1 && !run->limits_failures;
	size_t failed_before = tally_unsuccessful(&run->report.tally);

	approval_collect(&run->approval, &audience);
	if (run->limits_failures)
		fleet->max_failures = amount_of(run->max_failures, tally_total(&run->report.tally));
	fleet->failures = failed_before;
	for (size_t index = 0, done = 0; done < roster->len; index++) {
		struct roster wave = { roster->hosts + done,
			waves_size(&run->waves, index, done, roster->len) };
		struct arena *ar = arena_new();

		if (stops_at_failure && fleet->failures > failed_before)
			fleet->halt = "an earlier wave had a failure";
		if (index > 0)
			fleet_pause(fleet, config_seconds(run->config, "batch_wait"), &audience);
		fleet_run(ar, fleet, &run->job, wave, &audience);
		done += wave.len;
		arena_free(ar);
	}
	run->left_traces = !fleet_release(fleet, &audience);
}

static void
print_preview(struct run *run)
{
	struct report *r = &run->report;
	struct value *ids = list_new(run->config->arena);
	struct buf text = buf_new(run->config->arena);

	for (size_t i = 0; i < run->selection.roster.len; i++)
		list_add_text(ids, run->selection.roster.hosts[i].id);
	if (strcmp(r->printout.outputter->name, "json") == 0) {
		output_json_line(&text, ids);
		buf_add_char(&text, '\n');
	} else {
		output_nested(&text, &r->printout.style, ids, 0);
	}
	report_print(r, buf_str(&text));
}

static void
work(struct run *run)
{
	const struct config *c = run->config;
	const struct selection *s = &run->selection;
	struct fleet *fleet = fleet_new((size_t)config_count(c, "ssh_max_procs"), &run->interrupt);
	bool preview = config_flag(c, "preview_target");

	if (run->job.orchestrates)
		conductor_attach(fleet, step_report_audience(&run->report));
	for (size_t i = 0; i < s->unknown->len; i++)
		report_host(&run->report, s->unknown->items[i]->str.ptr,
		    job_failure(c->arena, HOST_UNREACHABLE,
			str_printf(c->arena, "%s has no such host", s->inventory.path)));
	approval_settle(&run->approval, &run->job, &run->selection, fleet, &run->report);
	/* Otherwise a host is asked whether it matches in the same login that does the work. */
	if (preview || run->job.kind == JOB_RAW || run->waves.len > 0 ||
	    run->max_failures.percent || run->job.deploy_key != NULL)
		settle_selection(run, fleet);
	if (preview)
		print_preview(run);
	else
		run_waves(run, fleet);
	fleet_free(fleet);
}

/* A shard may be empty although the target is not. */
static bool
has_no_host(const struct run *run)
{
	return tally_total(&run->report.tally) == 0 && run->selection.shards == 0;
}

static int
exit_status(const struct run *run)
{
	const struct tally *t = &run->report.tally;
	size_t unreachable = tally_unreachable(t);
	bool failed = tally_unsuccessful(t) > unreachable || run->left_traces ||
	    run->report.unwritten || run->report.record.failed;
	bool changed = false;

	/* An orchestration that has succeeded has allowed for its hosts' failures. */
	if (failed)
		unreachable += tally_unreachable(&run->report.reached);
	for (size_t i = 0; i < t->len; i++)
		changed |= t->hosts[i].changed;
	if (run->interrupt.signal != 0)
		return EXIT_SIGNAL_BASE + run->interrupt.signal;
	if (has_no_host(run))
		return EXIT_USAGE;
	if (!config_flag(run->config, "detailed_exitcode"))
		return failed || unreachable > 0 ? EXIT_HOST_FAILED : 0;
	return (changed ? EXIT_CHANGES : 0) + (failed ? EXIT_FAILURES : 0) +
	    (unreachable > 0 ? EXIT_UNREACHABLE : 0);
}

static int
conclude(struct run *run)
{
	const char *metrics = config_text(run->config, "metrics_file");
	struct err e;

	report_finish(&run->report, &run->job);
	interrupt_poll(&run->interrupt);
	if (approval_save(&run->approval, &run->interrupt, &e) < 0) {
		log_error("%s", e.text);
		run->report.unwritten = true;
	}
	if (has_no_host(run))
		log_error("no host matches '%s'", run->config->line->words.items[0]);
	if (metrics != NULL && !run->job.stays_away &&
	    !config_flag(run->config, "preview_target") &&
	    metrics_write(metrics, &run->report.tally, exit_status(run), &e) < 0) {
		log_error("%s", e.text);
		run->report.unwritten = true;
	}
	record_finish(&run->report.record, exit_status(run));
	return exit_status(run);
}

static int
run_job(const struct config *c, const struct job *job, const struct value *only, int64_t deadline,
    struct err *e)
{
	struct run *run = ARENA_NEW(c->arena, struct run);
	const struct selection *s = &run->selection;
	struct report *r = &run->report;

	run->config = c;
	run->job = *job;
	if (read_limits(run, e) < 0 || prepare_job(run, e) < 0 ||
	    approval_prepare(&run->approval, c, &run->job, only, e) < 0 ||
	    select_hosts(run, e) < 0 || interrupt_start(&run->interrupt, deadline, e) < 0 ||
	    report_start(r, c, &run->job, s->roster.len + s->unknown->len, &run->interrupt, e) < 0)
		return -1;
	if (ask_for_password(run, "ssh_askpass", "passwd", "ssh password: ", e) < 0 ||
	    ask_for_password(run, "ssh_ask_sudo_pass", "sudo_passwd", "sudo password: ", e) < 0)
		return run->interrupt.signal != 0 ? EXIT_SIGNAL_BASE + run->interrupt.signal : -1;

	for (size_t i = 0; i < s->roster.len; i++)
		tally_host(&r->tally, s->roster.hosts[i].id);
	for (size_t i = 0; i < s->unknown->len; i++)
		tally_host(&r->tally, s->unknown->items[i]->str.ptr);
	run->job.is_unwatched = !run->job.orchestrates && !report_follows_states(r);
	if (!config_flag(c, "preview_target"))
		r->record = record_start(c, &run->job, &r->tally);
	if (config_flag(c, "verbose") && r->record.name != NULL)
		log_pass_on(
		    str_of(str_printf(c->arena, "Executing job with jid %s\n", r->record.name)));
	if (run->job.stays_away)
		r->printout.style.note = preview_describe_grains(c->arena, &run->job, &s->roster);
	if (run->job.stays_away && !config_flag(c, "cron"))
		log_pass_on(str_of(r->printout.style.note));
	log_info("%s%s on %zu hosts", run->job.function, run->job.test ? " (dry run)" : "",
	    s->roster.len);
	work(run);
	return conclude(run);
}

int
run_command(const struct config *c, const struct value *only, struct err *e)
{
	int64_t deadline = clock_deadline(config_seconds(c, "deadline"));
	struct git_trees trees;
	struct thins thins;
	struct job job = { .opts = derived_opts(c, e), .thins = &thins };

	if (job.opts == NULL || trees_prepare(c, job.opts, deadline, &trees, e) < 0 ||
	    thins_open(c->arena, derived_cache_dir(c), &thins, e) < 0 ||
	    (config_flag(c, "regen_thin") && thins_rebuild(c->arena, &thins, e) < 0))
		return -1;
	job.grains = derived_grains(c, job.opts);
	return run_job(c, &job, only, deadline, e);
}

int
run_packed(const struct config *c, const struct job *job, struct err *e)
{
	return run_job(c, job, NULL, clock_deadline(config_seconds(c, "deadline")), e);
}
