#include "base/err.h"
#include "cli/config/config.h"
#include "cli/run/guard.h"
#include "fleet/job/job.h"
#include "sls/functions/state.h"

#define TIMEOUT_MIN 1
#define TIMEOUT_MAX 86400

int
guard_read(const struct config *c, struct job *job, struct err *e)
{
	bool guard = config_flag(c, "guard");
	const char *option = guard ? "--guard" : "--rollback";

	job->rollback = config_flag(c, "rollback");
	job->guard_timeout = guard ? config_seconds(c, "guard_timeout") : 0;
	if (!guard && config_is_option(c, "guard_timeout"))
		return err_set(e, "--guard-timeout needs --guard");
	if ((!guard && !job->rollback) || config_flag(c, "preview_target"))
		return 0;
	if (job->kind == JOB_RAW || !sls_function_runs_states(job->function))
		return err_set(e, "%s is for the functions that apply states, not for %s", option,
		    job->function);
	if (job->kind == JOB_DETACH)
		return err_set(
		    e, "%s needs the master at the end of the run, and --async has none", option);
	if (guard && config_flag(c, "local") && !job->orchestrates)
		return err_set(
		    e, "--guard tries a new login, and --local has none; use --rollback");
	if (guard && (job->guard_timeout < TIMEOUT_MIN || job->guard_timeout > TIMEOUT_MAX))
		return err_set(
		    e, "%s must be from a second to a day", config_origin(c, "guard_timeout"));
	return 0;
}
