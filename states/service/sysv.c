/* Init scripts, with links that Debian's update-rc.d or Red Hat's chkconfig keeps. */

#include <string.h>
#include <unistd.h>

#include "base/err.h"
#include "base/fs.h"
#include "base/path.h"
#include "base/str.h"
#include "base/words.h"
#include "data/compare.h"
#include "data/container.h"
#include "data/value.h"
#include "states/service/manager.h"
#include "states/service/sysv.h"
#include "thin/agent.h"
#include "thin/tool.h"

/* The exit statuses with which `status` says nothing about the service: LSB's, and the shell's. */
#define STATUS_UNKNOWN 4
#define STATUS_CANNOT_RUN 126

static const char *
below_root(const struct service *s, const char *path)
{
	return path_join(s->task->arena, s->root != NULL ? s->root : "/", path);
}

static const char *
script_of(const struct service *s)
{
	return path_join(s->task->arena, below_root(s, "etc/init.d"), s->name);
}

int
sysv_available(const struct service *s)
{
	return fs_is_file(script_of(s)) && access(script_of(s), X_OK) == 0;
}

struct value *
sysv_scripts(const struct service *s)
{
	struct value *names = container_new(s->task->arena, VALUE_SET);
	struct service each = *s;
	struct err ignored;

	for (char **name = fs_list(s->task->arena, below_root(s, "etc/init.d"), &ignored);
	     name != NULL && *name != NULL; name++) {
		each.name = *name;
		if (sysv_available(&each))
			set_add(names, value_text(s->task->arena, *name));
	}
	return names;
}

static char
current_runlevel(struct task *t)
{
	const char *levels = tool_output_optional(t, WORDS("runlevel"));

	if (levels != NULL && str_glob("? ?", levels))
		return levels[2];
	return tool_exists(t, "update-rc.d") ? '2' : '3';
}

static bool
starts_in(const struct service *s, const char *dir)
{
	struct err ignored;

	for (char **link = fs_list(s->task->arena, below_root(s, dir), &ignored);
	     link != NULL && *link != NULL; link++)
		if (str_glob("S[0-9][0-9]*", *link) && strcmp(*link + strlen("S00"), s->name) == 0)
			return true;
	return false;
}

int
sysv_enabled(const struct service *s)
{
	struct arena *ar = s->task->arena;
	char level = current_runlevel(s->task);

	return starts_in(s, "etc/rcS.d") || starts_in(s, str_printf(ar, "etc/rc%c.d", level)) ||
	    starts_in(s, str_printf(ar, "etc/rc.d/rc%c.d", level));
}

/* The program `service` gives a script the environment that it has at boot. */
static const char *const *
command_for(const struct service *s, const char *action)
{
	struct words argv = words_new(s->task->arena);

	if (tool_exists(s->task, "service"))
		words_extend(&argv, WORDS("service", s->name));
	else
		words_add(&argv, script_of(s));
	words_add(&argv, action);
	return argv.items;
}

static int
sysv_running(const struct service *s)
{
	struct tool tool = { .argv = command_for(s, "status"), .inspects = true };
	struct proc_result result;

	if (!sysv_available(s))
		return 0;
	if (tool_run(s->task, tool, &result) < 0)
		return -1;
	if (result.status == STATUS_UNKNOWN || result.status >= STATUS_CANNOT_RUN)
		return tool_failed(s->task, tool.argv, &result);
	return result.status == 0;
}

/* One script that cannot tell does not spoil the list of the others. */
static int
is_known_to_run(const struct service *s)
{
	return sysv_running(s) == 1;
}

static int
sysv_control(const struct service *s, const char *action)
{
	return service_run_script(s, command_for(s, action));
}

static int
change_links(const struct service *s, const char *const *argv)
{
	return tool_check(s->task, (struct tool){ .argv = argv, .delicate = true }) != NULL ? 0 :
											      -1;
}

/* Both tools switch only a script that has its links, and leave links alone that are there. */
static int
sysv_set_enabled(const struct service *s, bool on)
{
	if (tool_exists(s->task, "update-rc.d"))
		return change_links(s, WORDS("update-rc.d", s->name, "defaults")) < 0 ?
		    -1 :
		    change_links(s, WORDS("update-rc.d", s->name, on ? "enable" : "disable"));
	if (tool_exists(s->task, "chkconfig"))
		return change_links(s, WORDS("chkconfig", "--add", s->name)) < 0 ?
		    -1 :
		    change_links(s, WORDS("chkconfig", s->name, on ? "on" : "off"));
	return err_set(s->task->err,
	    "this system has neither update-rc.d nor chkconfig to choose what starts at boot");
}

static struct value *
sysv_list(const struct service *s, enum service_set set)
{
	int (*question)(const struct service *) =
	    set == SERVICES_RUNNING ? is_known_to_run : sysv_enabled;

	if (set == SERVICES_ALL)
		return value_sorted_keys(s->task->arena, sysv_scripts(s));
	return service_filter(s, sysv_scripts(s), question, set != SERVICES_DISABLED);
}

const struct service_manager service_sysv = {
	.available = sysv_available,
	.running = sysv_running,
	.enabled = sysv_enabled,
	.control = sysv_control,
	.set_enabled = sysv_set_enabled,
	.list = sysv_list,
};
