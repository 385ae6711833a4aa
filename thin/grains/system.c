/* The grains that describe the installed system and the agent's own process. */

#include <limits.h>
#include <stdlib.h>
#include <string.h>
#include <time.h>
#include <unistd.h>

#include "base/fs.h"
#include "base/macros.h"
#include "base/path.h"
#include "base/proc.h"
#include "base/str.h"
#include "base/words.h"
#include "data/container.h"
#include "data/value.h"
#include "thin/accounts.h"
#include "thin/agent.h"
#include "thin/grains/collectors.h"
#include "thin/grains/grains.h"
#include "thin/tool.h"

static const char *
environment_or(const char *name, const char *fallback)
{
	const char *text = getenv(name);

	return text != NULL && *text != '\0' ? text : fallback;
}

static void
add_locale(struct arena *ar, struct value *locale)
{
	struct str name = str_of(
	    environment_or("LC_ALL", environment_or("LC_CTYPE", environment_or("LANG", "C"))));
	struct str language;
	struct str encoding;
	time_t now = time(NULL);
	struct tm local;

	str_cut(name, "@", &name, &encoding);
	if (!str_cut(name, ".", &language, &encoding) || str_is(encoding, "utf8"))
		encoding = STR("UTF-8");
	/* Python takes the C locale for this one. */
	if (str_is(language, "C") || str_is(language, "POSIX"))
		language = STR("en_US");
	dict_set(locale, "defaultlanguage", value_str(ar, language));
	dict_set(locale, "defaultencoding", value_str(ar, encoding));
	dict_set_text(locale, "detectedencoding", str_ascii_lower(ar, encoding));
	tzset();
	dict_set_text(
	    locale, "timezone", localtime_r(&now, &local) != NULL ? local.tm_zone : "unknown");
}

void
grains_add_process(struct task *t, struct value *grains)
{
	char cwd[PATH_MAX];

	dict_set_int(grains, "pid", getpid());
	dict_set_int(grains, "uid", geteuid());
	dict_set_int(grains, "gid", getegid());
	dict_set_text(grains, "username", accounts_user_name(t, geteuid()));
	dict_set_text(grains, "groupname", accounts_group_name(t, getegid()));
	dict_set_text(grains, "cwd", getcwd(cwd, sizeof(cwd)));
	/* A chroot inherits the name of a shell that it may not have. */
	dict_set_text(
	    grains, "shell", fs_exists(environment_or("SHELL", "")) ? getenv("SHELL") : "/bin/sh");
	dict_set_text(grains, "path", environment_or("PATH", ""));
	dict_set(grains, "systempath", list_split(t->arena, dict_get(grains, "path"), ":"));
	add_locale(t->arena, dict_ensure(grains, "locale_info", VALUE_DICT));
}

/* A program that is just called init is recognised by the strings in its file. */
static const char *
identify_init(struct arena *ar, const char *program)
{
	static const char *const kinds[] = { "upstart", "sysvinit", "systemd" };
	struct str contents;
	struct err ignored;

	if (fs_read(ar, program, &contents, &ignored) < 0)
		return "unknown";
	struct str lower = { str_ascii_lower(ar, contents), contents.len };
	for (size_t i = 0; i < COUNT_OF(kinds); i++)
		if (str_find(lower, str_of(kinds[i])) != STR_NOT_FOUND)
			return kinds[i];
	return "unknown";
}

static const char *
init_system(struct arena *ar)
{
	struct str arguments;
	struct str word;
	struct err ignored;

	if (grains_systemd_booted())
		return "systemd";
	if (fs_read(ar, "/proc/1/cmdline", &arguments, &ignored) < 0)
		return "unknown";
	struct str first = str_of(arguments.ptr);
	const char *program =
	    str_next_word(&first, &word) ? proc_which(ar, str_dup(ar, word), NULL) : NULL;
	if (program != NULL && str_ends(str_of(program), "bin/init"))
		return identify_init(ar, program);
	for (size_t at = 0; at < arguments.len; at += strlen(arguments.ptr + at) + 1) {
		const char *name = path_basename(arguments.ptr + at);

		if (str_among(name, "dumb-init runit supervisord tini"))
			return name;
		if (strcmp(name, "my_init") == 0)
			return "runit";
	}
	return "unknown";
}

static void
add_selinux(struct arena *ar, struct value *selinux)
{
	const char *enforce = fs_read_optional(ar, "/sys/fs/selinux/enforce");

	dict_set_bool(selinux, "enabled", enforce != NULL);
	if (enforce == NULL)
		dict_set_text(selinux, "enforced", "Disabled");
	else
		dict_set_text(selinux, "enforced", *enforce == '1' ? "Enforcing" : "Permissive");
}

void
grains_add_system(struct task *t, struct value *grains)
{
	const char *machine_id = fs_read_optional(t->arena, "/etc/machine-id");

	if (machine_id == NULL)
		machine_id = fs_read_optional(t->arena, "/var/lib/dbus/machine-id");
	if (machine_id != NULL)
		dict_set_text(grains, "machine_id", machine_id);
	dict_set_text(grains, "init", init_system(t->arena));
	dict_set_text(grains, "ps", "ps -efHww");
	dict_set_bool(grains, "transactional", tool_exists(t, "transactional-update"));
	if (tool_exists(t, "selinuxenabled"))
		add_selinux(t->arena, dict_ensure(grains, "selinux", VALUE_DICT));
}

void
grains_add_systemd(struct task *t, struct value *grains)
{
	const char *output = tool_output_optional(t, WORDS("systemctl", "--version"));
	struct str rest = str_of(output != NULL ? output : "");
	struct str version;
	struct str features;

	if (!str_skip(&rest, "systemd ") || !str_cut(rest, "\n", &rest, &features) ||
	    !str_next_word(&rest, &version))
		return;
	struct value *systemd = dict_ensure(grains, "systemd", VALUE_DICT);
	dict_set(systemd, "version", value_str(t->arena, version));
	dict_set(systemd, "features", value_str(t->arena, features));
}

void
grains_add_storage(struct task *t, struct value *grains)
{
	struct arena *ar = t->arena;
	struct value *disks = dict_ensure(grains, "disks", VALUE_LIST);
	struct value *ssds = dict_ensure(grains, "ssds", VALUE_LIST);
	struct err ignored;

	for (char **name = fs_list(ar, "/sys/block", &ignored); name != NULL && *name != NULL;
	     name++) {
		const char *device = path_join(ar, "/sys/block", *name);
		const char *target = fs_read_link(ar, device, &ignored);
		const char *rotates =
		    fs_read_optional(ar, path_join(ar, device, "queue/rotational"));

		if (target != NULL && rotates != NULL &&
		    strstr(target, "/devices/virtual/") == NULL)
			list_add_text(*rotates == '1' ? disks : ssds, *name);
	}
	dict_set_bool(grains, "fibre_channel_host", fs_is_dir("/sys/class/fc_host"));
	dict_set_bool(
	    grains, "zfs_support", fs_exists("/sys/module/zfs") && tool_exists(t, "zpool"));
}

bool
grains_systemd_booted(void)
{
	return fs_is_dir("/run/systemd/system");
}
