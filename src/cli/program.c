#include <errno.h>
#include <fcntl.h>
#include <pwd.h>
#include <signal.h>
#include <stdlib.h>
#include <unistd.h>

#include "base/fs.h"
#include "base/log.h"
#include "base/macros.h"
#include "base/str.h"
#include "cli/program.h"

/* If one of them is closed, the first file that is opened would take its place. */
static void
open_standard_streams(void)
{
	int fd;

	do
		fd = open("/dev/null", O_RDWR);
	while (fd >= 0 && fd <= STDERR_FILENO);
	fd_close(&fd);
}

void
program_start(void)
{
	const char *home = getenv("HOME");
	const struct passwd *user;

	open_standard_streams();
	/* HOME is not set under `env -i`, and is another user's after `su -m`. */
	if ((home == NULL || (access(home, X_OK) < 0 && errno == EACCES)) &&
	    (user = getpwuid(getuid())) != NULL)
		setenv("HOME", user->pw_dir, 1);
	signal(SIGPIPE, SIG_IGN);
	signal(SIGCHLD, SIG_DFL);
}

enum log_level
program_log_level(const char *name, enum log_level fallback)
{
	static const char *const levels[] = { "quiet", "error critical", "warning", "info profile",
		"debug trace garbage all" };

	for (size_t i = 0; name != NULL && i < COUNT_OF(levels); i++)
		if (str_among(name, levels[i]))
			return (enum log_level)i;
	return fallback;
}
