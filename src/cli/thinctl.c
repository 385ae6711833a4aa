#include <fcntl.h>
#include <pwd.h>
#include <signal.h>
#include <stdlib.h>
#include <unistd.h>

#include "base/arena.h"
#include "base/buf.h"
#include "base/err.h"
#include "base/fs.h"
#include "base/log.h"
#include "base/macros.h"
#include "base/path.h"
#include "base/str.h"
#include "cli/command_line.h"
#include "cli/config.h"
#include "cli/derived.h"
#include "cli/run.h"
#include "data/container.h"
#include "fleet/askpass.h"

#define EXIT_USAGE 64

static enum log_level
level_of(const char *name, enum log_level fallback)
{
	static const char *const levels[] = { "quiet", "error critical", "warning", "info profile",
		"debug trace garbage all" };

	for (size_t i = 0; name != NULL && i < COUNT_OF(levels); i++)
		if (str_among(name, levels[i]))
			return (enum log_level)i;
	return fallback;
}

static int
start_logging(const struct config *c, struct err *e)
{
	const char *file = derived_log_file(c);
	enum log_level level = level_of(config_text(c, "log_level"), LOG_LEVEL_WARNING);

	log_set_level(level);
	if (file == NULL)
		return 0;
	if (fs_make_dirs(path_dirname(c->arena, file), 0755, e) < 0)
		return err_wrap(e, "%s", config_origin(c, "ssh_log_file"));
	int fd = open(file, O_WRONLY | O_APPEND | O_CREAT | O_CLOEXEC | O_NOCTTY, 0600);

	log_set_file(
	    fd, level_of(config_text(c, "log_level_logfile"), MAX_OF(level, LOG_LEVEL_INFO)));
	return fd < 0 ? err_sys(e, "%s: cannot open %s", config_origin(c, "ssh_log_file"), file) :
			0;
}

static int
dispatch(struct arena *ar, char **argv, struct err *e)
{
	struct command_line line;
	struct buf text = buf_new(ar);
	struct config config;

	if (command_line_parse(ar, argv, &line, e) < 0)
		return -1;
	log_set_level(level_of(dict_text(line.options, "log_level"), LOG_LEVEL_WARNING));
	if (dict_get(line.options, "help") != NULL)
		command_line_help(&text);
	else if (dict_get(line.options, "version") != NULL)
		buf_add_text(&text, "thinctl " PACKAGE_VERSION "\n");
	else if (config_load(ar, &line, &config, e) < 0)
		return -1;
	else if (config_flag(&config, "show_config"))
		config_show(&text, &config);
	else
		return start_logging(&config, e) < 0 ? -1 : run_command(&config, e);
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
main(int argc, char **argv)
{
	const struct passwd *user;
	struct err e;

	if (askpass_is_helper(argc, argv))
		return askpass_run_helper(argv[1]);
	struct arena *ar = arena_new();

	open_standard_streams();
	/* Under `env -i`, as cron may run it. */
	if (getenv("HOME") == NULL && (user = getpwuid(getuid())) != NULL)
		setenv("HOME", user->pw_dir, 1);
	signal(SIGPIPE, SIG_IGN);
	signal(SIGCHLD, SIG_DFL);
	int status = dispatch(ar, argv, &e);
	if (status < 0)
		log_error("%s", e.text);
	arena_free(ar);
	return status < 0 ? EXIT_USAGE : status;
}
