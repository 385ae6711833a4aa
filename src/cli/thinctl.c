#include <errno.h>
#include <fcntl.h>
#include <signal.h>
#include <string.h>
#include <unistd.h>

#include "base/arena.h"
#include "base/buf.h"
#include "base/err.h"
#include "base/fs.h"
#include "base/log.h"
#include "base/macros.h"
#include "base/path.h"
#include "base/str.h"
#include "bundle/thin.h"
#include "cli/command_line.h"
#include "cli/config.h"
#include "cli/dry_run.h"
#include "cli/output.h"
#include "data/container.h"
#include "data/value.h"
#include "fleet/fanout.h"
#include "fleet/job.h"
#include "fleet/roster.h"

#define EXIT_HOST_FAILED 20
#define EXIT_USAGE 64
#define EXIT_SIGNAL_BASE 128

struct printer {
	const struct outputter *outputter;
	size_t hosts;
	bool failed;
};

/* A result that could not be written is not a complete one. */
static void
print(struct printer *p, struct str text)
{
	if (fd_write(STDOUT_FILENO, text) == 0)
		return;
	if (!p->failed)
		log_error("cannot write the results: %s", strerror(errno));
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
	log_info("%s: %s", host->id, result.succeeded ? "succeeded" : "failed");
	p->failed |= !result.succeeded;
	arena_free(text.arena);
}

static int
start_logging(struct arena *ar, const char *level, const char *file, struct err *e)
{
	static const char *const levels[] = { "quiet", "error critical", "warning", "info",
		"debug trace garbage all" };
	size_t i = 0;

	while (level != NULL && i < COUNT_OF(levels) && !str_among(level, levels[i]))
		i++;
	if (i == COUNT_OF(levels))
		return err_set(
		    e, "--log-level must be quiet, error, warning, info or debug, not '%s'", level);
	if (level != NULL)
		log_set_level((enum log_level)i);
	if (file == NULL)
		return 0;
	if (fs_make_dirs(path_dirname(ar, file), 0755, e) < 0)
		return err_wrap(e, "ssh_log_file");
	int fd = open(file, O_WRONLY | O_APPEND | O_CREAT | O_CLOEXEC | O_NOCTTY, 0600);
	log_set_file(fd);
	return fd < 0 ? err_sys(e, "ssh_log_file: cannot open %s", file) : 0;
}

static int
select_hosts(struct arena *ar, const struct command_line *line, const struct config *config,
    struct roster *roster, struct err *e)
{
	struct value *settings = dict_new(ar);

	if (line->target != NULL)
		return roster_select(ar, config->roster_file, line->target, config->roster_defaults,
		    config->roster_overrides, roster, e);
	if (config->roster_overrides->len > 0 || dict_get(line->options, "roster-file") != NULL)
		return err_set(e, "--user, --priv and --roster-file do not go with --local");
	if (dict_get(config->roster_defaults, "thin_dir") != NULL)
		dict_set(settings, "thin_dir", dict_get(config->roster_defaults, "thin_dir"));
	return roster_local(ar, config->id, settings, roster, e);
}

/* Returns the exit status, or -1 for what went wrong before any login. */
static int
run(struct arena *ar, const struct command_line *line, struct err *e)
{
	struct printer printer = { .outputter = output_choose(
				       dict_text(line->options, "out"), line->function, e) };
	struct fanout fanout = { .report = print_result, .context = &printer };
	struct config config;
	struct thin thin;

	if (printer.outputter == NULL || config_load(ar, line->options, &config, e) < 0)
		return -1;
	int test = dry_run_decide(ar, line, dict_get(config.opts, "test"), e);
	if (test < 0 || select_hosts(ar, line, &config, &fanout.roster, e) < 0 ||
	    start_logging(ar, dict_text(line->options, "log-level"), config.log_file, e) < 0 ||
	    thin_open(ar, config.cache_dir, &thin, e) < 0 ||
	    (dict_get(line->options, "regen-thin") != NULL && thin_rebuild(ar, &thin, e) < 0))
		return -1;

	struct job job = {
		.function = line->function,
		.positional = line->positional,
		.keywords = line->keywords,
		.opts = config.opts,
		.grains = config.grains,
		.thin = &thin,
		.wipe = config.wipe,
		.random_dir = config.random_dir,
		.test = test,
	};
	fanout.job = &job;
	fanout.max_procs = (size_t)config.max_procs;
	log_info("%s%s on %zu hosts", job.function, test ? " (dry run)" : "", fanout.roster.len);
	int stopped_by = fanout_run(&fanout, e);

	if (stopped_by < 0)
		return -1;
	print(&printer, str_of(printer.outputter->after));
	if (stopped_by > 0)
		return EXIT_SIGNAL_BASE + stopped_by;
	return printer.failed ? EXIT_HOST_FAILED : 0;
}

static int
dispatch(struct arena *ar, char **argv, struct err *e)
{
	struct command_line line;
	struct buf text = buf_new(ar);

	if (command_line_parse(ar, argv, &line, e) < 0)
		return -1;
	if (line.function != NULL)
		return run(ar, &line, e);
	if (dict_get(line.options, "help") != NULL)
		command_line_help(&text);
	else
		buf_add_text(&text, "thinctl " PACKAGE_VERSION "\n");
	return fd_write(STDOUT_FILENO, buf_str(&text)) < 0 ? err_sys(e, "cannot write") : 0;
}

/* Or the first pipe that is opened would pass for one of them. */
static void
open_standard_streams(void)
{
	int fd;

	do
		fd = open("/dev/null", O_RDWR);
	while (fd >= 0 && fd <= STDERR_FILENO);
	fd_close(&fd);
}

int
main(UNUSED int argc, char **argv)
{
	struct arena *ar = arena_new();
	struct err e;

	open_standard_streams();
	signal(SIGPIPE, SIG_IGN);
	signal(SIGCHLD, SIG_DFL);
	int status = dispatch(ar, argv, &e);
	if (status < 0)
		log_error("%s", e.text);
	arena_free(ar);
	return status < 0 ? EXIT_USAGE : status;
}
