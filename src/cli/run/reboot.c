#include "cli/run/reboot.h"
#include "base/err.h"
#include "cli/config/config.h"
#include "fleet/job/job.h"
#include "sls/functions/state.h"

int
reboot_read(const struct config *c, struct job *job, struct err *e)
{
	job->reboot_if_needed = config_flag(c, "reboot_if_needed");
	job->reboot_timeout = config_seconds(c, "reboot_timeout");
	if (job->reboot_timeout < 1)
		return err_set(
		    e, "%s must be at least a second", config_origin(c, "reboot_timeout"));
	if (!job->reboot_if_needed || config_flag(c, "preview_target"))
		return 0;
	if (job->kind == JOB_RAW || !sls_function_runs_states(job->function))
		return err_set(e,
		    "--reboot-if-needed is for the functions that apply states, not for %s",
		    job->function);
	return 0;
}
