/* The main program: it starts the log, and dispatches on the options. */

#include <errno.h>
#include <fcntl.h>
#include <string.h>
#include <unistd.h>

#include "base/arena.h"
#include "base/buf.h"
#include "base/err.h"
#include "base/exit_status.h"
#include "base/fs.h"
#include "base/log.h"
#include "base/macros.h"
#include "base/path.h"
#include "base/str.h"
#include "cli/complete.h"
#include "cli/config/command_line.h"
#include "cli/config/config.h"
#include "cli/config/derived.h"
#include "cli/help.h"
#include "cli/history/retry.h"
#include "cli/output/output.h"
#include "cli/output/printout.h"
#include "cli/program.h"
#include "cli/run/hosts.h"
#include "cli/run/look_back.h"
#include "cli/run/orchestration.h"
#include "cli/run/report.h"
#include "cli/run/run.h"
#include "cli/run/saved_plan.h"
#include "data/container.h"
#include "data/show.h"
#include "fleet/container/chroot.h"
#include "fleet/ssh/askpass.h"

/* Under --cron, warnings go to the log file: cron would mail them after every run. */
static enum log_level
terminal_level(const struct command_line *line, const char *configured)
{
	return program_log_level(dict_text(line->options, "log_level"),
	    dict_get(line->options, "cron") != NULL ?
		LOG_LEVEL_ERROR :
		program_log_level(configured, LOG_LEVEL_WARNING));
}

static int
open_log(struct arena *ar, const char *path, int flags, struct err *e)
{
	if (fs_make_dirs(path_dirname(ar, path), 0755, e) < 0)
		return -1;
	int fd = open(path, O_WRONLY | O_APPEND | O_CREAT | O_CLOEXEC | O_NOCTTY | flags, 0600);

	return fd >= 0 ? fd : err_sys(e, "cannot open %s", path);
}

static int
start_logging(const struct config *c, struct err *e)
{
	const char *file = derived_log_file(c);
	bool cron = config_flag(c, "cron");
	enum log_level level = terminal_level(c->line, config_text(c, "log_level"));
	/* Nobody has arranged to rotate the default log, so it gets no line for each run. */
	enum log_level file_level = program_log_level(config_text(c, "log_level_logfile"),
	    file != NULL ? MAX_OF(level, LOG_LEVEL_INFO) : LOG_LEVEL_WARNING);
	int fd = -1;

	log_set_level(level);
	if (file != NULL && (fd = open_log(c->arena, file, 0, e)) < 0)
		return err_wrap(e, "%s", config_origin(c, "ssh_log_file"));
	/* Salt's own user may own that folder. If this fails, warnings go to standard error. */
	if (file == NULL && cron)
		fd = open_log(c->arena, derived_cron_log_file(c), O_NOFOLLOW | O_NONBLOCK, e);
	log_set_file(fd, cron ? MAX_OF(file_level, LOG_LEVEL_WARNING) : file_level);
	return 0;
}

static int
list_hosts(const struct config *c, struct err *e)
{
	struct value *opts = derived_opts(c, e);
	struct value *addresses = dict_new_ordered(c->arena);
	struct buf out = buf_new(c->arena);
	struct inventory inventory;
	struct printout printout;

	if (opts == NULL || printout_start(&printout, c, NULL, 1, STDOUT_FILENO, e) < 0 ||
	    hosts_read_roster(c, opts, &inventory, e) < 0)
		return -1;
	if (output_is_events(printout.outputter))
		return err_set(e, "--hosts has no events to stream");
	printout.style = (struct output_style){ .state_output = "full", .function = "" };
	for (size_t i = 0; i < inventory.entries->len; i++) {
		struct value *host = dict_get(inventory.entries->items[i], "host");

		dict_put(addresses, inventory.entries->keys[i],
		    value_given(host) ? host : inventory.entries->keys[i]);
	}
	/* Salt's outputters get what salt-ssh gives them: one dict, under the roster's path. */
	if (printout.outputter->add_host != NULL)
		printout_add(
		    &printout, &out, inventory.path, (struct job_result){ .value = addresses });
	for (size_t i = 0; printout.outputter->add_host == NULL && i < addresses->len; i++)
		printout_add(&printout, &out, value_show_text(c->arena, addresses->keys[i]),
		    (struct job_result){ .value = addresses->items[i] });
	printout_finish(&printout, &out);
	return report_without_run(c, buf_str(&out), e);
}

static int
retry_failed(struct command_line *line, struct config *c, struct err *e)
{
	/* A dry run of a retry is not recorded, or the next retry would repeat the dry run. */
	if (dict_get(line->options, "dry_run") != NULL) {
		dict_set_bool(line->options, "job_cache", false);
		dict_set_text(line->spellings, "job_cache", "--test");
	}
	const struct value *left = retry_prepare(c, line, e);

	if (left == NULL || (left->len > 0 && config_load(c->arena, line, c, e) < 0) ||
	    start_logging(c, e) < 0)
		return -1;
	if (left->len > 0)
		return run_command(c, left, e);
	return report_without_run(
	    c, str_of(value_is_text(config_value(c, "output"), "json") ? "{}\n" : ""), e);
}

static int
apply_plan(struct command_line *line, struct config *c, struct err *e)
{
	if (saved_plan_restore(c, line, e) < 0 || config_load(c->arena, line, c, e) < 0 ||
	    start_logging(c, e) < 0)
		return -1;
	return run_command(c, NULL, e);
}

/* Returns the exit status, or -1. What is only to be printed goes into `text`. */
static int
dispatch(struct command_line *line, struct config *c, struct buf *text, struct err *e)
{
	log_set_level(terminal_level(line, NULL));
	log_await_file(dict_get(line->options, "cron") != NULL);
	if (dict_get(line->options, "help") != NULL)
		help_add_usage(text);
	else if (dict_get(line->options, "help_all") != NULL)
		help_add_reference(text);
	else if (dict_get(line->options, "version") != NULL)
		buf_add_text(text, "thinctl " PACKAGE_VERSION "\n");
	else if (dict_get(line->options, "versions_report") != NULL)
		help_add_versions(text);
	else if (orchestration_expand_option(text->arena, line, e) < 0 ||
	    config_load(text->arena, line, c, e) < 0)
		return -1;
	else if (config_flag(c, "show_config"))
		config_show(text, c);
	else if (look_back_is_asked(c))
		return look_back(c, e);
	else if (config_flag(c, "list_hosts"))
		return list_hosts(c, e);
	else if (config_text(c, "show_plan") != NULL)
		return saved_plan_show(c, e);
	else if (config_flag(c, "retry_failed"))
		return retry_failed(line, c, e);
	else if (config_text(c, "apply_plan") != NULL)
		return apply_plan(line, c, e);
	else
		return start_logging(c, e) < 0 ? -1 : run_command(c, NULL, e);
	return 0;
}

static int
run_thinctl(struct arena *ar, char **argv)
{
	struct command_line line = { 0 };
	struct config config;
	struct buf text = buf_new(ar);
	struct err e;
	int status;

	if (argv[0] != NULL && argv[1] != NULL && strcmp(argv[1], "--complete") == 0)
		status = !complete_words(&text, argv + 1);
	else if ((status = command_line_parse(ar, settings, argv, &line, &e)) == 0)
		status = dispatch(&line, &config, &text, &e);
	log_stop_waiting();
	if (status < 0) {
		log_error("%s", e.text);
		/* No host was selected, and whoever reads the output can still parse it. */
		if (value_is_text(dict_get(line.options, "output"), "json") &&
		    dict_get(line.options, "output_file") == NULL)
			buf_add_text(&text, "{}\n");
	}
	if (fd_write(STDOUT_FILENO, buf_str(&text)) < 0 && status == 0) {
		log_error("cannot write: %s", strerror(errno));
		status = -1;
	}
	return status < 0 ? EXIT_USAGE : status;
}

int
main(int argc, char **argv)
{
	if (askpass_is_helper(argc, argv))
		return askpass_run_helper(argv[1]);
	if (chroot_is_helper(argc, argv))
		chroot_run_helper(argv);
	struct arena *ar = arena_new();

	program_start();
	int status = run_thinctl(ar, argv);

	arena_free(ar);
	return status;
}
