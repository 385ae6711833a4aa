#include <string.h>
#include <sys/stat.h>
#include <sys/utsname.h>
#include <time.h>

#include "base/ascii.h"
#include "base/err.h"
#include "base/fs.h"
#include "base/macros.h"
#include "base/proc.h"
#include "base/process_table.h"
#include "base/str.h"
#include "base/words.h"
#include "states/system/needed.h"
#include "thin/agent.h"
#include "thin/tool.h"

/* An installed kernel is the path DIR/PREFIX VERSION SUFFIX. Its headers alone make no `kernel`. */
static const struct kernel_place {
	const char *dir;
	const char *prefix;
	const char *suffix;
} kernel_places[] = { { "/boot", "vmlinuz-", "" }, { "/lib/modules", "", "/kernel" } };

static time_t
boot_time(struct arena *ar)
{
	struct process init = { 0 };

	process_find(ar, 1, &init);
	return time(NULL) - process_uptime() + init.started;
}

/* One that was there at the boot was passed over by the boot loader, and would be again. */
static const char *
newer_kernel(struct task *t, const struct kernel_place *place)
{
	char **names =
	    fs_is_missing(place->dir) ? (char *[]){ NULL } : fs_list(t->arena, place->dir, t->err);
	struct utsname running;
	struct stat info;

	uname(&running);
	for (; names != NULL && *names != NULL; names++) {
		const char *path =
		    str_printf(t->arena, "%s/%s%s", place->dir, *names, place->suffix);
		struct str version = str_of(*names);

		if (str_skip(&version, place->prefix) &&
		    str_only(str_slice(version, 0, 1), ASCII_DIGITS) &&
		    strverscmp(version.ptr, running.release) > 0 && stat(path, &info) == 0 &&
		    info.st_ctime > boot_time(t->arena))
			return str_printf(t->arena, "the kernel %s is installed and %s runs",
			    version.ptr, running.release);
	}
	return names != NULL ? "" : NULL;
}

/* The status of a failure is 1 too, but only a verdict is printed on standard output. */
static const char *
ask_needs_restarting(struct task *t)
{
	struct tool tool = { .argv = WORDS("needs-restarting", "-r"), .inspects = true };
	struct proc_result result = { 0 };

	if (tool_exists(t, tool.argv[0]) && tool_run(t, tool, &result) < 0)
		return NULL;
	if (result.status == 0)
		return "";
	if (result.status == 1 && result.out.len > 0)
		return "needs-restarting says so";
	tool_failed(t, tool.argv, &result);
	return NULL;
}

const char *
reboot_needed(struct task *t)
{
	const char *reason = "";
	struct stat info;

	for (const char *const *flag = WORDS("/run/reboot-required", "/run/reboot-needed");
	     *flag != NULL; flag++) {
		int exists = fs_probe(*flag, &info, t->err);

		if (exists != 0)
			return exists > 0 ? str_printf(t->arena, "%s exists", *flag) : NULL;
	}
	for (size_t i = 0; i < COUNT_OF(kernel_places); i++)
		if ((reason = newer_kernel(t, &kernel_places[i])) == NULL || *reason != '\0')
			return reason;
	return ask_needs_restarting(t);
}
