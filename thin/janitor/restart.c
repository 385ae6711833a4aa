#include "thin/janitor/restart.h"
#include "base/err.h"
#include "base/proc.h"
#include "base/str.h"
#include "base/words.h"
#include "thin/agent.h"

#define PROGRAM_SECONDS 60

int
restart_system(const struct agent *agent, struct err *e)
{
	struct arena *ar = agent->arena;
	const char *message = agent->shared->reboot_message;
	/* BusyBox has no shutdown. */
	struct proc_spec spec = { .argv = proc_which(ar, "shutdown", NULL) != NULL ?
		    WORDS("shutdown", "-r", "now", *message != '\0' ? message : NULL) :
		    WORDS("reboot"),
		.cwd = "/",
		.merge_stderr = true,
		.timeout = PROGRAM_SECONDS };
	struct proc_result result;

	if (proc_run(ar, &spec, &result, e) < 0)
		return -1;
	/* A signal may come from the shutdown itself. */
	if (result.status <= 0 || result.timed_out)
		return 0;
	return err_set(e, "%s ended with %s: %.*s", spec.argv[0], proc_describe(ar, result.status),
	    STR_ARG(str_trim(result.out)));
}
