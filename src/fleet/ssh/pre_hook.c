#include "base/err.h"
#include "base/proc.h"
#include "base/str.h"
#include "base/utf8.h"
#include "base/words.h"
#include "fleet/ssh/pre_hook.h"

int
pre_hook_run(struct arena *ar, const struct roster_host *host, struct err *e)
{
	struct proc_spec spec = { .argv = WORDS("/bin/sh", "-c", host->ssh_pre_hook),
		.merge_stderr = true,
		.die_with_parent = true };
	struct proc_result ended;

	if (host->ssh_pre_hook == NULL || host->local)
		return 0;
	if (proc_run(ar, &spec, &ended, e) < 0)
		return err_wrap(e, "ssh_pre_hook");
	if (ended.status == 0)
		return 0;
	struct str said = str_trim(utf8_repair(ar, ended.out));

	return err_set(e, "ssh_pre_hook ended with %s%s%.*s", proc_describe(ar, ended.status),
	    said.len > 0 ? ": " : "", STR_ARG(said));
}
