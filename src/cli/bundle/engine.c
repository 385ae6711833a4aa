/*
 * The one static program in a bundle: the master's side of a --local run, and the agent.
 *
 *	engine bundle NAME FILE RUN_DIR DIGEST [ARGUMENT...]	from shim/bundle.sh
 */

#include <errno.h>
#include <fcntl.h>
#include <openssl/crypto.h>
#include <string.h>
#include <sys/file.h>
#include <unistd.h>

#include "base/arena.h"
#include "base/cleaner.h"
#include "base/err.h"
#include "base/exit_status.h"
#include "base/fs.h"
#include "base/log.h"
#include "base/path.h"
#include "bundle/open.h"
#include "cli/bundle/apply.h"
#include "cli/program.h"
#include "thin/serve/start.h"

/* After a signal, a package manager may hold the clean-up up. */
#define PATIENCE_AFTER_SIGNAL 0.3

enum {
	MODE = 1,
	NAME,
	BUNDLE_FILE,
	RUN_DIR,
	DIGEST,
	ARGUMENT_COUNT
};

/*
 * A janitor holds its run directory for as long as a package manager may need the bundle's files.
 */
static int
wipe(const void *run_dir, struct err *e)
{
	struct arena *ar = arena_new();
	const char *dir = path_dirname(ar, run_dir);

	for (char **name = fs_list(ar, dir, e); name != NULL && *name != NULL; name++) {
		int fd = open(
		    path_join(ar, dir, *name), O_RDONLY | O_DIRECTORY | O_NOFOLLOW | O_CLOEXEC);

		flock(fd, LOCK_EX);
		fd_close(&fd);
	}
	int rc = fs_remove(dir, e);

	arena_free(ar);
	return rc;
}

static int
run_bundle(char **argv)
{
	struct bundle_launch launch = { argv[BUNDLE_FILE], argv[RUN_DIR], argv[DIGEST] };
	struct cleaner cleaner;
	struct err e;

	program_invocation_short_name = argv[NAME];
	/* This machine's configuration may name providers, which a static program cannot load. */
	OPENSSL_init_crypto(OPENSSL_INIT_NO_LOAD_CONFIG, NULL);
	program_start();
	if (cleaner_start(&cleaner, wipe, launch.run_dir, &e) < 0) {
		log_error("%s", e.text);
		wipe(launch.run_dir, &e);
		return EXIT_USAGE;
	}
	struct arena *ar = arena_new();
	int status = bundle_apply(ar, &launch, argv + DIGEST, &e);

	if (status < 0)
		log_error("%s", e.text);
	arena_free(ar);
	if (cleaner_finish(&cleaner, status > EXIT_SIGNAL_BASE ? PATIENCE_AFTER_SIGNAL : 0) < 0 &&
	    status == 0)
		return EXIT_HOST_FAILED;
	return status < 0 ? EXIT_USAGE : status;
}

int
main(int argc, char **argv)
{
	if (argc >= ARGUMENT_COUNT && strcmp(argv[MODE], "bundle") == 0)
		return run_bundle(argv);
	program_invocation_short_name = "agent";
	return agent_main(argc, argv);
}
