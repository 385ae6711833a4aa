/*
 * Only the shim starts the agent, from the thin directory:
 *
 *	agent serve MARKER OPTIONS RUN_DIR DIGEST TEMP_DIRS ORIGIN
 *	agent recover ...	after the janitor was killed
 *
 * The master runs "agent functions" for the shells' completion.
 */

#include <fcntl.h>
#include <signal.h>
#include <stdlib.h>
#include <string.h>
#include <sys/stat.h>
#include <unistd.h>

#include "base/arena.h"
#include "base/exit_status.h"
#include "base/fs.h"
#include "base/log.h"
#include "base/path.h"
#include "base/str.h"
#include "data/container.h"
#include "data/show.h"
#include "data/value.h"
#include "thin/agent.h"
#include "thin/function.h"
#include "thin/janitor/janitor.h"
#include "thin/janitor/sweep.h"
#include "thin/janitor/thin_dir.h"
#include "thin/serve/start.h"
#include "wire/options.h"

#define SYSTEM_PATH "/usr/local/sbin:/usr/local/bin:/usr/sbin:/usr/bin:/sbin:/bin"

enum {
	MODE = 1,
	MARKER,
	OPTIONS,
	RUN_DIR,
	DIGEST,
	TEMP_DIRS,
	ORIGIN,
	ARGUMENT_COUNT
};

/* A login without a terminal often lacks the sbin directories that states need. */
static void
complete_path(struct arena *ar)
{
	const char *inherited = getenv("PATH");
	struct value *dirs = list_split(ar, value_text(ar, inherited), ":");
	const struct value *wanted = list_split(ar, value_text(ar, SYSTEM_PATH), ":");

	for (size_t i = 0; i < wanted->len; i++)
		if (list_find(dirs, wanted->items[i]) == CONTAINER_NOT_FOUND)
			list_add(dirs, wanted->items[i]);
	setenv("PATH", value_join(ar, dirs, ":").ptr, 1);
}

static int
serve(struct agent *agent, char **argv)
{
	struct janitor_orders orders = { argv[MARKER], *argv[DIGEST] != '\0' ? argv[DIGEST] : NULL,
		argv[TEMP_DIRS], argv[ORIGIN] };
	int status;

	complete_path(agent->arena);
	if (!janitor_start(agent, &orders, &status))
		return status;
	if (agent->options.umask >= 0)
		umask((mode_t)agent->options.umask);
	fs_tag_names(agent->run_tag);
	setenv("PWD", orders.origin, 1);
	unsetenv("OLDPWD");
	/* At level 0, each bash would take itself for sshd's own, and read ~/.bashrc. */
	setenv("SHLVL", "1", 1);
	agent->uploaded = orders.digest != NULL;
	return agent_serve(agent);
}

int
agent_main(int argc, char **argv)
{
	struct agent agent = { .arena = arena_new(),
		.channel = { .in = STDIN_FILENO, .out = STDOUT_FILENO },
		.janitor = -1,
		.journal = -1 };
	struct run_name name;
	struct err e;
	int status = EXIT_USAGE;

	signal(SIGPIPE, SIG_IGN);
	signal(SIGCHLD, SIG_DFL);
	if (argc == 2 && strcmp(argv[MODE], "functions") == 0) {
		status = fd_write(STDOUT_FILENO,
			     value_join(agent.arena, function_names(agent.arena), "\n")) < 0;
	} else if (argc != ARGUMENT_COUNT ||
	    !run_name_parse(agent.arena, path_basename(argv[RUN_DIR]), &name)) {
		log_error("this program is started by thinctl, not by hand");
	} else if (options_from_word(agent.arena, argv[OPTIONS], &agent.options, &e) < 0) {
		log_error("%s", e.text);
	} else if (strcmp(argv[MODE], "recover") == 0) {
		agent.run_dir = argv[RUN_DIR];
		agent.run_tag = name.tag;
		complete_path(agent.arena);
		sweep_own_run(&agent);
		status = 0;
	} else {
		agent.run_dir = argv[RUN_DIR];
		agent.thin = path_join(agent.arena, path_dirname(agent.arena, agent.run_dir),
		    path_dirname(agent.arena, argv[0]));
		agent.run_tag = name.tag;
		agent.memory = dict_new(agent.arena);
		status = serve(&agent, argv);
	}
	/* The shim shares them, and may go on to use them. */
	for (int fd = STDIN_FILENO; fd <= STDOUT_FILENO; fd++)
		fcntl(fd, F_SETFL, fcntl(fd, F_GETFL) & ~O_NONBLOCK);
	arena_free(agent.kept_arena);
	arena_free(agent.readings_arena);
	arena_free(agent.arena);
	return status;
}
