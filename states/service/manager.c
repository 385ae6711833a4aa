#include <string.h>
#include <unistd.h>

#include "base/ascii.h"
#include "base/buf.h"
#include "base/clock.h"
#include "base/err.h"
#include "base/fs.h"
#include "base/macros.h"
#include "base/path.h"
#include "base/regex.h"
#include "base/str.h"
#include "base/words.h"
#include "data/compare.h"
#include "data/container.h"
#include "data/value.h"
#include "states/lib/image.h"
#include "states/service/manager.h"
#include "states/service/systemd.h"
#include "thin/agent.h"
#include "thin/gate.h"
#include "thin/grains/grains.h"
#include "thin/scratch_dir.h"
#include "thin/tool.h"

/* The systems on which Salt prefers init scripts to a systemd that is not running. */
#define SYSV_SYSTEMS "Debian Devuan Raspbian"

static const struct {
	const char *module;
	const struct service_manager *manager;
} providers[] = {
	{ "debian_service", &service_sysv },
	{ "gentoo_service", &service_openrc },
	{ "linux_service", &service_sysv },
	{ "rh_service", &service_sysv },
	{ "systemd_service", &service_systemd },
};

static bool
uses_openrc(struct task *t)
{
	return tool_exists(t, "rc-update") &&
	    (fs_exists("/run/openrc/softlevel") || !tool_exists(t, "update-rc.d"));
}

/* A running sysvinit listens on this pipe. */
static bool
sysvinit_booted(void)
{
	return !grains_systemd_booted() && fs_exists("/run/initctl");
}

static const struct service_manager *
detect(struct task *t)
{
	const char *os = dict_text(t->agent->grains, "os");

	if (grains_systemd_booted())
		return &service_systemd;
	if (uses_openrc(t))
		return &service_openrc;
	/* An image will boot with its systemd, and many of its units have no init script. */
	if (tool_exists(t, "systemctl") && !sysvinit_booted() &&
	    (in_image(t) || os == NULL || !str_among(os, SYSV_SYSTEMS)))
		return &service_systemd;
	return &service_sysv;
}

int
service_open(struct task *t, const char *name, const char *provider, struct service *s)
{
	*s = (struct service){ .task = t,
		.manager = detect(t),
		.name = name,
		.dry_run = t->agent->options.test,
		.opened = clock_microseconds() };
	for (size_t i = 0; provider != NULL && i < COUNT_OF(providers); i++)
		if (strcmp(provider, providers[i].module) == 0)
			s->manager = providers[i].manager;
	if (name == NULL)
		return 0;
	/* Only systemd has names such as -.mount, and only it takes the path of a unit. */
	if (*name == '\0' ||
	    (s->manager != &service_systemd && (*name == '-' || strchr(name, '/') != NULL)))
		return err_set(t->err, "'%s' is not the name of a service", name);
	return 0;
}

const char *
service_provider(const struct service *s)
{
	for (size_t i = 0; i < COUNT_OF(providers); i++)
		if (providers[i].manager == s->manager)
			return providers[i].module;
	return NULL;
}

bool
service_offline(struct task *t)
{
	if (in_image(t))
		return true;
	return !grains_systemd_booted() && !sysvinit_booted() && tool_exists(t, "systemctl") &&
	    !uses_openrc(t);
}

static const char *
parent_of(struct arena *ar, const char *pid)
{
	const char *status = fs_read_optional(ar, str_printf(ar, "/proc/%s/status", pid));
	struct str rest;
	struct str word;

	if (status == NULL || !str_cut(str_of(status), "\nPPid:", &word, &rest) ||
	    !str_next_word(&rest, &word))
		return NULL;
	return str_dup(ar, word);
}

static struct str
command_line_of(struct arena *ar, const char *pid)
{
	struct buf line = buf_new(ar);
	struct err ignored;

	fs_stream(str_printf(ar, "/proc/%s/cmdline", pid), sink_to_buf(&line), &ignored);
	for (size_t i = 0; i < line.len; i++)
		if (line.ptr[i] == '\0')
			line.ptr[i] = ' ';
	return str_trim_right(buf_str(&line));
}

/*
 * Those of this process and its ancestors, and so of their forks too, since thinctl's own arguments
 * may hold the signature. sshd is a service like any other.
 */
static struct value *
own_command_lines(struct arena *ar)
{
	struct value *lines = container_new(ar, VALUE_SET);

	for (const char *pid = str_printf(ar, "%d", (int)getpid()); pid != NULL;
	     pid = parent_of(ar, pid)) {
		struct str line = command_line_of(ar, pid);

		if (str_starts(line, "sshd"))
			break;
		set_add(lines, value_bytes(ar, line));
	}
	return lines;
}

static int
process_matches(struct task *t, const char *signature)
{
	struct regex *pattern = regex_compile(t->arena, str_of(signature), REGEX_BYTES, t->err);
	char **pids = pattern != NULL ? fs_list(t->arena, "/proc", t->err) : NULL;
	const struct value *own = own_command_lines(t->arena);
	int found = 0;

	if (pids == NULL)
		return -1;
	for (; found == 0 && *pids != NULL; pids++) {
		if (!str_only(str_of(*pids), ASCII_DIGITS))
			continue;
		struct str line = command_line_of(t->arena, *pids);

		if (dict_find(own, value_bytes(t->arena, line)) == NULL)
			found = regex_search(pattern, line, 0, t->err);
	}
	return found;
}

int
service_running(const struct service *s, const char *signature)
{
	if (signature != NULL && *signature != '\0' && s->manager != &service_systemd)
		return process_matches(s->task, signature);
	return s->manager->running(s);
}

int
service_ask(const struct service *s, const char *const *argv)
{
	struct proc_result result;

	return tool_run(s->task, (struct tool){ .argv = argv, .inspects = true }, &result) < 0 ?
	    -1 :
	    result.status == 0;
}

/*
 * The output goes to a file and not to a pipe, since a daemon that inherits a pipe dies of SIGPIPE
 * when it first writes after the run.
 */
int
service_run_script(const struct service *s, const char *const *argv)
{
	struct task *t = s->task;
	const char *scratch = image_refuse(t, "run a service") < 0 ? NULL : scratch_dir_new(t);
	struct words command = words_new(t->arena);
	struct proc_result result;

	if (scratch == NULL || gate_check(t, argv[0]) < 0)
		return -1;
	const char *log = path_join(t->arena, scratch, "output");
	words_extend(&command, WORDS("sh", "-c", "exec \"$@\" >>\"$0\" 2>&1 </dev/null", log));
	words_extend(&command, argv);
	if (agent_run(t, (struct proc_spec){ .argv = command.items, .cwd = "/" }, false, &result) <
		0 ||
	    (result.status != 0 && fs_read(t->arena, log, &result.out, t->err) < 0) ||
	    fs_remove(scratch, t->err) < 0)
		return -1;
	return result.status == 0 ? 0 : tool_failed(t, argv, &result);
}

struct value *
service_filter(const struct service *s, const struct value *names,
    int (*question)(const struct service *), bool answer)
{
	const struct value *sorted = value_sorted_keys(s->task->arena, names);
	struct value *chosen = list_new(s->task->arena);
	struct service each = *s;

	for (size_t i = 0; i < sorted->len; i++) {
		each.name = sorted->items[i]->str.ptr;
		int given = question(&each);
		if (given < 0)
			return NULL;
		if (given == answer)
			list_add(chosen, sorted->items[i]);
	}
	return chosen;
}
