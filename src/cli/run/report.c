#include <errno.h>
#include <fcntl.h>
#include <string.h>
#include <unistd.h>

#include "base/arena.h"
#include "base/buf.h"
#include "base/err.h"
#include "base/fs.h"
#include "base/log.h"
#include "base/secret.h"
#include "base/str.h"
#include "base/utf8.h"
#include "cli/config/config.h"
#include "cli/history/record.h"
#include "cli/output/check_summary.h"
#include "cli/output/live_lines.h"
#include "cli/output/output.h"
#include "cli/output/printout.h"
#include "cli/output/progress.h"
#include "cli/output/prompt.h"
#include "cli/output/tally.h"
#include "cli/run/report.h"
#include "data/container.h"
#include "data/mask.h"
#include "data/show.h"
#include "data/value.h"
#include "fleet/job/job.h"
#include "fleet/pool/fleet.h"
#include "sls/functions/state.h"

void
report_print(struct report *r, struct str text)
{
	struct err e;

	if (text.len == 0 || r->unwritten)
		return;
	progress_erase(&r->progress);
	r->unwritten = fd_write_patiently(r->fd, text, &e) < 0;
	if (r->unwritten)
		log_error("cannot write the results: %s", e.text);
}

/* Programs find the result under salt-call's name. People see the master among the steps' hosts. */
static const char *
shown_id(const struct report *r, const char *id)
{
	const struct printout *p = &r->printout;
	bool is_among_hosts = sls_function_is_orchestration(p->style.function) &&
	    (p->outputter->for_people || p->outputter->show_groups != NULL ||
		p->outputter->show_rows != NULL);

	return config_flag(r->config, "local") && !is_among_hosts ? "local" : id;
}

static struct value *
new_event(struct arena *ar, const char *kind, const char *id, const char *step)
{
	struct value *event = dict_new(ar);

	dict_set_text(event, "event", kind);
	dict_set_text(event, "host", id);
	if (step != NULL)
		dict_set_text(event, "step", step);
	return event;
}

static void
add_host_event(
    struct buf *out, const struct report *r, const struct host_tally *host, struct value *value)
{
	struct value *event = new_event(out->arena, "host", shown_id(r, host->id), NULL);

	dict_set_text(event, "outcome", tally_group_name(host->outcome));
	dict_set_bool(event, "changed", host->changed);
	dict_set(event, "seconds", value_float(out->arena, host->seconds));
	/* Each state has had its own event, except the result that a lost session adds. */
	if (!output_is_state_run(value) || host->states_done == 0)
		dict_set(event, "return", value);
	else if (value->len > host->states_done)
		dict_set(event, "error", output_state_at(value, value->len - 1).comment);
	output_json_line(out, event);
	buf_add_char(out, '\n');
}

static struct value *
without_clean_states(struct arena *ar, struct value *value)
{
	struct value *kept = dict_new_ordered(ar);

	if (!output_is_state_run(value))
		return value;
	for (size_t i = 0; i < value->len; i++) {
		struct state_result state = output_state_at(value, i);

		if (!result_is_clean(&state))
			dict_put(kept, value->keys[i], value->items[i]);
	}
	return kept;
}

static void
show_host(struct report *r, const struct host_tally *host, struct job_result result)
{
	const struct outputter *o = r->printout.outputter;
	struct buf text = buf_new(arena_new());

	/* --cron shows no clean states. Some outputters leave them out, and still count them. */
	if (r->cron && o->add_host != output_highstate_host && o->show_groups == NULL &&
	    !output_is_events(o))
		result.value = without_clean_states(text.arena, result.value);
	/* Only a program needs salt-ssh's form of a failed login for a host that had none. */
	if (o->for_people && o->add_host != NULL && result.outcome == HOST_SKIPPED &&
	    job_is_bare_failure(result))
		result.value = value_text(text.arena, result.reason);
	if (output_is_events(o))
		add_host_event(&text, r, host, result.value);
	else
		printout_add(&r->printout, &text, shown_id(r, host->id), result);
	report_print(r, buf_str(&text));
	arena_free(text.arena);
}

/* Returns whether the result was handed to the outputter. */
static bool
record_and_show(struct report *r, const struct host_tally *host, struct job_result result)
{
	record_host(&r->record, host, job_result_for_record(result));
	if (r->check != NULL && result.outcome != HOST_NOT_SELECTED)
		check_summary_count(r->check, result.value);
	if (result.outcome == HOST_NOT_SELECTED ||
	    (r->cron && result.outcome == HOST_SUCCEEDED && !result.changed))
		return false;
	if (config_flag(r->config, "preview_target"))
		log_error("%s: %s", host->id, result.reason);
	else
		show_host(r, host, result);
	return true;
}

/* They count only at the end: a worker that inherited them would mask more than an earlier one. */
void
report_keep_secrets(struct report *r, struct job_result result)
{
	const struct value *found = result.given_secrets;

	for (size_t i = 0; found != NULL && i < found->len; i++)
		if (dict_find(r->given_secrets, found->items[i]) == NULL)
			set_add(r->given_secrets, value_copy(r->config->arena, found->items[i]));
}

void
report_host(struct report *r, const char *id, struct job_result result)
{
	report_keep_secrets(r, result);
	tally_finish(&r->tally, id, result);
	const struct host_tally *host = tally_host(&r->tally, id);

	log_info("%s: %s", id, tally_group_name(result.outcome));
	if (!host->delivered)
		record_and_show(r, host, result);
	else if (result.outcome == HOST_LOST)
		log_error("%s: %s", id, result.reason);
}

/* A pipe or a terminal cannot be synced, and has the text once it is written. */
static bool
has_printed_all(const struct report *r)
{
	return !printout_collects(&r->printout) && !r->unwritten &&
	    strcmp(r->printout.outputter->name, "quiet") != 0 &&
	    (fsync(r->fd) == 0 || errno == EINVAL);
}

static bool
on_delivery(void *context, const struct roster_host *entry, struct job_result result)
{
	struct report *r = context;
	struct host_tally *host = tally_host(&r->tally, entry->id);

	host->delivered = true;
	host->outcome = result.outcome;
	host->seconds = tally_seconds_since(host->started);
	bool printed = record_and_show(r, host, result) && has_printed_all(r);

	return record_sync(&r->record) || printed;
}

static void
on_start(void *context, const struct roster_host *host)
{
	struct report *r = context;

	tally_start(&r->tally, host->id);
}

static void
on_log(void *context, struct str line)
{
	struct report *r = context;
	struct err ignored;

	progress_erase(&r->progress);
	fd_write_patiently(STDERR_FILENO, line, &ignored);
}

static void
show_output(struct report *r, const char *id, const char *step, const struct command_output *lines)
{
	struct buf text = buf_new(arena_new());
	struct value *event = new_event(text.arena, "output", id, step);

	if (output_is_events(r->printout.outputter)) {
		dict_set(event, lines->is_stderr ? "stderr" : "stdout",
		    value_str(text.arena, utf8_repair(text.arena, lines->text)));
		output_json_line(&text, event);
		buf_add_char(&text, '\n');
		report_print(r, buf_str(&text));
	} else {
		live_lines_add(&text, r->progress.colour, id, lines);
		on_log(r, buf_str(&text));
	}
	arena_free(text.arena);
}

void
report_news(struct report *r, const char *id, const char *step, const struct state_event *news)
{
	if (news->output.text.ptr != NULL) {
		show_output(r, id, step, &news->output);
		return;
	}
	if (!output_is_events(r->printout.outputter) || news->begun != NULL ||
	    (r->cron && news->tag == NULL && result_is_clean(&news->ended)))
		return;
	struct buf line = buf_new(arena_new());
	struct value *event = new_event(line.arena, news->tag != NULL ? "sent" : "state", id, step);

	if (news->tag != NULL) {
		dict_set_text(event, "tag", news->tag);
		dict_set(event, "data", news->data);
	} else {
		dict_set_text(event, "state", news->ended.key);
		dict_extend(event, result_to_entry(line.arena, &news->ended));
	}
	output_json_line(&line, event);
	buf_add_char(&line, '\n');
	report_print(r, buf_str(&line));
	arena_free(line.arena);
}

static void
on_progress(void *context, const struct roster_host *host, const struct state_event *news)
{
	struct report *r = context;

	tally_progress(&r->tally, host->id, news);
	report_news(r, shown_id(r, host->id), NULL, news);
}

static void
on_finish(void *context, const struct roster_host *host, struct job_result result)
{
	report_host(context, host->id, result);
}

static void
on_selection_finish(void *context, const struct roster_host *host, UNUSED struct job_result result)
{
	struct report *r = context;

	tally_put_back(&r->tally, host->id);
}

static int64_t
on_idle(void *context)
{
	struct report *r = context;

	return progress_draw(&r->progress);
}

static const char *
on_question(
    void *context, const struct roster_host *host, const struct value *question, struct err *e)
{
	struct report *r = context;
	const char *key = dict_text(question, "key");
	const char *prompt = dict_text(question, "prompt");

	progress_erase(&r->progress);
	return prompt_ask(&r->prompter, key,
	    key != NULL ? prompt : str_printf(r->config->arena, "%s: %s", host->id, prompt),
	    value_truthy(dict_get(question, "echo")), e);
}

bool
report_follows_states(const struct report *r)
{
	return r->progress.enabled || output_is_events(r->printout.outputter) ||
	    config_text(r->config, "metrics_file") != NULL;
}

struct audience
report_audience(struct report *r)
{
	return (struct audience){ .context = r,
		.started = on_start,
		.progressed = on_progress,
		.deliver = on_delivery,
		.finished = on_finish,
		.idle = on_idle,
		.ask = on_question,
		.drops_values = true };
}

struct audience
report_selection_audience(struct report *r)
{
	return (struct audience){ .context = r,
		.started = on_start,
		.finished = on_selection_finish,
		.idle = on_idle,
		.ask = on_question };
}

static int
open_output(const struct config *c, struct err *e)
{
	const char *file = config_text(c, "output_file");
	int keep = config_flag(c, "output_file_append") ? O_APPEND : O_TRUNC;

	if (file == NULL)
		return STDOUT_FILENO;
	int fd = open(file, O_WRONLY | O_CREAT | O_CLOEXEC | O_NOCTTY | keep, 0600);

	return fd >= 0 ? fd : err_sys(e, "cannot write %s", file);
}

int
report_without_run(const struct config *c, struct str text, struct err *e)
{
	int fd = open_output(c, e);

	if (fd < 0)
		return -1;
	int rc = fd_write(fd, text);

	if (fd != STDOUT_FILENO && close(fd) < 0)
		rc = -1;
	return rc < 0 ? err_sys(e, "cannot write the results") : 0;
}

int
report_start(struct report *r, const struct config *c, const struct job *job, size_t hosts,
    struct interrupt *interrupt, struct err *e)
{
	*r = (struct report){ .config = c,
		.cron = config_flag(c, "cron"),
		.fd = STDOUT_FILENO,
		.tally = tally_new(c->arena),
		.working = tally_new(c->arena),
		.reached = tally_new(c->arena),
		.record = { .fd = -1 },
		.given_secrets = container_new(c->arena, VALUE_SET),
		.prompter = { .arena = c->arena,
		    .interrupt = interrupt,
		    .forbidden = config_flag(c, "cron") } };
	if (printout_start(&r->printout, c, job->function, hosts, STDOUT_FILENO, e) < 0)
		return -1;
	r->printout.order = r->tally.index;
	if (job->function != NULL && strcmp(job->function, "state.check") == 0)
		r->check = check_summary_new(c->arena);
	if (config_flag(c, "static") && output_is_events(r->printout.outputter))
		return err_set(e, "--out=events streams, so it does not go with --static");
	if (job->stream && (r->cron || job->kind == JOB_DETACH))
		return err_set(e, "--stream is for watching a run, so it does not go with %s",
		    r->cron ? "--cron" : "--async");
	if ((r->fd = open_output(c, e)) < 0)
		return -1;
	r->progress = progress_new(&r->tally, config_flag(c, "progress") && !r->cron,
	    printout_wants_colour(c, STDERR_FILENO));
	if (job->orchestrates) {
		r->progress.working = &r->working;
		r->progress.reached = &r->reached;
	}
	r->progress.folds_names =
	    r->printout.outputter->show_groups != NULL || r->printout.outputter->show_rows != NULL;
	log_divert(on_log, r);
	return 0;
}

void
report_finish(struct report *r, const struct job *job)
{
	const struct config *c = r->config;
	struct buf text = buf_new(arena_new());
	struct buf table = buf_new(c->arena);

	progress_erase(&r->progress);
	if (r->printout.hosts > 0 || (!r->cron && !config_flag(c, "preview_target")))
		printout_finish(&r->printout, &text);
	report_print(r, buf_str(&text));
	arena_free(text.arena);
	if (r->fd != STDOUT_FILENO && close(r->fd) < 0 && !r->unwritten) {
		log_error("cannot write the results: %s", strerror(errno));
		r->unwritten = true;
	}
	if ((tally_total(&r->tally) > 1 || r->reached.len > 0) && config_flag(c, "summary") &&
	    !r->cron && !config_flag(c, "preview_target") &&
	    (r->printout.outputter->for_people || r->progress.enabled))
		progress_add_table(&table, &r->progress, job->test, r->record.name);
	if (r->check != NULL && config_flag(c, "summary") && !r->cron)
		check_summary_show(&table, r->check);
	on_log(r, buf_str(&table));
	log_divert(NULL, NULL);
	mask_add_secrets(c->arena, secret_all(), r->given_secrets, SECRET_MIN);
	record_words(&r->record, c, job);
}
