/* Only the shim starts the agent: agent MARKER OPTIONS THIN_DIR RUN_DIR [DIGEST]. */

#include <signal.h>
#include <stdlib.h>
#include <sys/stat.h>
#include <unistd.h>

#include "base/arena.h"
#include "base/fs.h"
#include "base/log.h"
#include "base/str.h"
#include "data/container.h"
#include "data/show.h"
#include "data/value.h"
#include "thin/agent.h"
#include "thin/janitor.h"
#include "thin/thin_dir.h"
#include "wire/options.h"

#define EXIT_USAGE 64
#define SYSTEM_PATH "/usr/local/sbin:/usr/local/bin:/usr/sbin:/usr/bin:/sbin:/bin"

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
run(struct agent *agent, const char *marker, const char *digest, struct err *e)
{
	int status;

	thin_dir_sweep(agent);
	if (digest != NULL && !agent->options.wipe)
		thin_dir_publish(agent, digest);
	if (!janitor_start(agent, &status, e))
		return status;

	if (agent->options.umask >= 0)
		umask((mode_t)agent->options.umask);
	complete_path(agent->arena);
	if (fd_write(STDOUT_FILENO, str_of(str_printf(agent->arena, "\n%s ready\n", marker))) < 0)
		return 1;
	return agent_serve(agent);
}

int
main(int argc, char **argv)
{
	struct agent agent = { .arena = arena_new(),
		.channel = { .in = STDIN_FILENO, .out = STDOUT_FILENO },
		.janitor = -1 };
	struct err e;
	int status = EXIT_USAGE;

	signal(SIGPIPE, SIG_IGN);
	signal(SIGCHLD, SIG_DFL);
	if (argc != 5 && argc != 6) {
		log_error("this program is started by thinctl, not by hand");
	} else if (options_from_word(agent.arena, argv[2], &agent.options, &e) < 0) {
		log_error("%s", e.text);
	} else {
		agent.dir = argv[3];
		agent.run_dir = argv[4];
		agent.memory = dict_new(agent.arena);
		status = run(&agent, argv[1], argv[5], &e);
	}
	arena_free(agent.kept_arena);
	arena_free(agent.arena);
	return status;
}
