#include <limits.h>
#include <unistd.h>

#include "base/arena.h"
#include "base/buf.h"
#include "base/clock.h"
#include "base/err.h"
#include "base/fs.h"
#include "base/log.h"
#include "base/memo.h"
#include "base/path.h"
#include "base/str.h"
#include "bundle/thin.h"
#include "cli/config.h"
#include "cli/derived.h"
#include "cli/output.h"
#include "cli/prompt.h"
#include "cli/request.h"
#include "cli/run.h"
#include "data/container.h"
#include "data/value.h"
#include "fleet/fanout.h"
#include "fleet/interrupt.h"
#include "fleet/job.h"
#include "fleet/roster.h"
#include "fleet/salt_key.h"

#define EXIT_HOST_FAILED 20
#define EXIT_SIGNAL_BASE 128

struct printer {
	const struct outputter *outputter;
	struct prompter prompter;
	size_t hosts;
	bool failed;
};

/* A result that could not be written is not a complete one. */
static void
print(struct printer *p, struct str text)
{
	struct err e;

	if (fd_write_patiently(STDOUT_FILENO, text, &e) == 0)
		return;
	if (!p->failed)
		log_error("cannot write the results: %s", e.text);
	p->failed = true;
}

static void
print_result(void *context, const struct roster_host *host, struct job_result result)
{
	struct printer *p = context;
	struct buf text = buf_new(arena_new());

	buf_add_text(&text, p->hosts++ == 0 ? p->outputter->before : p->outputter->between);
	p->outputter->add_host(&text, host->local ? "local" : host->id, result.value);
	print(p, buf_str(&text));
	log_info("%s: %s", host->id, result.outcome == HOST_SUCCEEDED ? "succeeded" : "failed");
	p->failed |= result.outcome != HOST_SUCCEEDED;
	arena_free(text.arena);
}

static const char *
ask(void *context, const struct roster_host *host, const struct value *question, struct err *e)
{
	struct printer *p = context;
	const char *key = dict_text(question, "key");
	const char *prompt = dict_text(question, "prompt");

	return prompt_ask(&p->prompter, key,
	    key != NULL ? prompt : str_printf(p->prompter.arena, "%s: %s", host->id, prompt),
	    value_truthy(dict_get(question, "echo")), e);
}

static int
ask_for_passwords(
    const struct config *c, struct prompter *prompter, struct value *overrides, struct err *e)
{
	static const char *const questions[][3] = {
		{ "ssh_askpass", "passwd", "ssh password: " },
		{ "ssh_ask_sudo_pass", "sudo_passwd", "sudo password: " },
	};

	for (size_t i = 0; i < COUNT_OF(questions); i++) {
		if (!config_flag(c, questions[i][0]))
			continue;
		const char *answer = prompt_ask(prompter, NULL, questions[i][2], false, e);

		if (answer == NULL)
			return err_wrap(e, "%s", config_origin(c, questions[i][0]));
		dict_set_text(overrides, questions[i][1], answer);
	}
	return 0;
}

static int
select_hosts(
    const struct config *c, struct prompter *prompter, struct roster *roster, struct err *e)
{
	struct arena *ar = c->arena;
	struct value *defaults = dict_new(ar);
	struct value *overrides = derived_host_keys(c, true);
	const char *roster_file = config_text(c, "roster_file");
	char *own_name = arena_alloc(ar, HOST_NAME_MAX + 1);

	dict_set_text(defaults, "user", "root");
	dict_extend(defaults, derived_host_keys(c, false));
	if (fs_exists(derived_salt_key(c)))
		dict_set_text(defaults, "salt_key", derived_salt_key(c));
	if (ask_for_passwords(c, prompter, overrides, e) < 0)
		return -1;
	if (!config_flag(c, "local"))
		return roster_select(ar,
		    roster_file != NULL ? roster_file :
					  path_join(ar, config_text(c, "config_dir"), "roster"),
		    c->line->words.items[0], defaults, overrides, roster, e);
	gethostname(own_name, HOST_NAME_MAX);
	if (dict_get(defaults, "thin_dir") != NULL)
		dict_set(overrides, "thin_dir", dict_get(defaults, "thin_dir"));
	return roster_local(ar, config_text(c, "id") != NULL ? config_text(c, "id") : own_name,
	    overrides, roster, e);
}

static int
prepare_job(const struct config *c, struct job *job, struct thins *thins, struct err *e)
{
	struct arena *ar = c->arena;
	bool local = config_flag(c, "local");
	const char *priv = config_text(c, "ssh_priv");

	*job = (struct job){ .opts = derived_opts(c, e),
		.grains = dict_new(ar),
		.thins = thins,
		.wipe = config_flag(c, "ssh_wipe"),
		.random_dir = config_flag(c, "rand_thin_dir"),
		.force_pre_flight = config_flag(c, "ssh_run_pre_flight"),
		.queue_timeout = config_seconds(c, "queue_timeout") };
	if (c->line->words.len < (local ? 1U : 2U))
		return err_set(e, "%s needed; see thinctl --help",
		    local ? "a FUNCTION is" : "a TARGET and a FUNCTION are");
	if (!local && config_is_option(c, "id"))
		return err_set(e, "--id goes with --local; over ssh the roster gives the IDs");
	if (config_count(c, "ssh_max_procs") < 1)
		return err_set(e, "%s: the number of hosts at once must be above 0",
		    config_origin(c, "ssh_max_procs"));
	if (job->opts == NULL || request_read(c, c->line->words.items + !local, job, e) < 0)
		return -1;
	dict_extend(job->grains, config_value(c, "grains"));
	dict_extend(job->grains, dict_take(job->opts, "grains"));
	if (config_flag(c, "ssh_key_deploy") && job->test)
		return err_set(
		    e, "--key-deploy changes the hosts, so it cannot be part of a dry run");
	if (config_flag(c, "ssh_key_deploy") &&
	    (job->deploy_key = salt_key_public(ar,
		 priv != NULL ? fs_absolute(ar, priv) : derived_salt_key(c), priv == NULL, e)) ==
		NULL)
		return err_wrap(e, "--key-deploy");
	if (thins_open(ar, derived_cache_dir(c), thins, e) < 0)
		return -1;
	return config_flag(c, "regen_thin") ? thins_rebuild(ar, thins, e) : 0;
}

static void
started(UNUSED void *context, UNUSED const struct roster_host *host)
{
}

static void
progressed(
    UNUSED void *context, UNUSED const struct roster_host *host, UNUSED const struct value *event)
{
}

static int64_t
idle(UNUSED void *context)
{
	return CLOCK_NEVER;
}

int
run_command(const struct config *c, struct err *e)
{
	struct interrupt interrupt;
	struct printer printer = { .prompter = { c->arena, &interrupt } };
	struct thins thins;
	struct job job;
	struct fanout fanout = { .job = &job,
		.max_procs = (size_t)config_count(c, "ssh_max_procs"),
		.interrupt = &interrupt,
		.audience = { &printer, started, progressed, print_result, idle, ask } };

	if (prepare_job(c, &job, &thins, e) < 0 ||
	    (printer.outputter = output_choose(config_text(c, "output"), job.function, e)) ==
		NULL ||
	    interrupt_start(&interrupt, config_seconds(c, "deadline"), e) < 0)
		return -1;
	if (select_hosts(c, &printer.prompter, &fanout.roster, e) < 0)
		return interrupt.signal != 0 ? EXIT_SIGNAL_BASE + interrupt.signal : -1;
	log_info(
	    "%s%s on %zu hosts", job.function, job.test ? " (dry run)" : "", fanout.roster.len);
	memo_share();
	fanout_run(&fanout);
	print(&printer, str_of(printer.outputter->after));
	if (interrupt.signal != 0)
		return EXIT_SIGNAL_BASE + interrupt.signal;
	return printer.failed ? EXIT_HOST_FAILED : 0;
}
