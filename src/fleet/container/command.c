#include <string.h>

#include "base/arena.h"
#include "base/ascii.h"
#include "base/err.h"
#include "base/log.h"
#include "base/proc.h"
#include "base/str.h"
#include "base/utf8.h"
#include "base/words.h"
#include "data/show.h"
#include "fleet/container/chroot.h"
#include "fleet/container/command.h"
#include "fleet/roster/host_settings.h"

static struct str
property_of(struct str listing, const char *name)
{
	struct str line;

	while (str_next_line(&listing, &line))
		if (str_skip(&line, name) && str_skip(&line, "="))
			return line;
	return STR("");
}

/*
 * machinectl shell always has a terminal, which alters binary data. systemd-run needs systemd and
 * D-Bus in the container, and ends the daemons that the run has started.
 */
static int
enter_machine(struct words *argv, const struct roster_host *host, struct err *e)
{
	struct arena *ar = argv->arena;
	struct proc_spec spec = { .argv = WORDS("machinectl", "show", "--property=Class",
				      "--property=Leader", "--", host->host),
		.timeout = host->timeout,
		.die_with_parent = true };
	struct proc_result shown;

	if (proc_run(ar, &spec, &shown, e) < 0)
		return -1;
	if (shown.status != 0)
		return err_set(e, "machinectl ended with %s: %.*s", proc_describe(ar, shown.status),
		    STR_ARG(str_trim(utf8_repair(ar, shown.err))));
	struct str leader = property_of(shown.out, "Leader");

	/* The leader of a virtual machine, or of .host, is a process of the master's own system. */
	if (!str_is(property_of(shown.out, "Class"), "container") ||
	    !str_only(leader, ASCII_DIGITS))
		return err_set(e, "the machine %s is not a container", host->host);
	words_extend(argv,
	    WORDS("nsenter", "--target", str_dup(ar, leader), "--all", "--root", "--wd", "--",
		"/usr/bin/env", "-i", ROOT_ENVIRONMENT));
	return 0;
}

static int
enter(struct words *argv, const struct roster_host *host, struct err *e)
{
	if (host_is_image(host))
		words_extend(argv, WORDS("/proc/self/exe", CHROOT_HELPER_OPTION, host->host));
	else if (strcmp(host->connection, "machine") == 0)
		return enter_machine(argv, host, e);
	else if (strcmp(host->connection, "incus") == 0)
		words_extend(
		    argv, WORDS("incus", "exec", "--force-noninteractive", host->host, "--"));
	/* Podman looks for its keys to detach even without a terminal, and so in the thin. */
	else
		words_extend(argv,
		    WORDS(host->connection, "exec", "--interactive", "--detach-keys=", "--user",
			host->user != NULL ? host->user : "0", host->host));
	return 0;
}

const char *const *
container_command(
    struct arena *ar, const struct roster_host *host, const char *const *shell, struct err *e)
{
	const struct value *given = host->connect_command;
	struct words argv = words_new(ar);

	for (size_t i = 0; given != NULL && i < given->len; i++)
		words_add(
		    &argv, str_replace(ar, value_show(ar, given->items[i]), "%h", host->host));
	if (given == NULL && enter(&argv, host, e) < 0)
		return NULL;
	log_debug("running %s, with the shim as its command", words_quote(ar, argv.items));
	if (given != NULL)
		words_add(&argv, str_printf(ar, "exec %s", words_quote(ar, shell)));
	else
		words_extend(&argv, shell);
	return argv.items;
}
