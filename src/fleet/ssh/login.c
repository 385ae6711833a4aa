#include <inttypes.h>
#include <math.h>
#include <string.h>
#include <sys/stat.h>
#include <unistd.h>

#include "base/err.h"
#include "base/fs.h"
#include "base/log.h"
#include "base/str.h"
#include "base/words.h"
#include "data/show.h"
#include "fleet/container/command.h"
#include "fleet/roster/host_settings.h"
#include "fleet/ssh/client.h"
#include "fleet/ssh/login.h"
#include "fleet/ssh/progress.h"
#include "wire/stream.h"

extern const char become_line[];

static void
add_option(struct words *argv, const char *flag, const char *value)
{
	if (value != NULL)
		words_extend(argv, WORDS(flag, value));
}

static void
add_each(struct words *argv, const char *flag, const struct value *values)
{
	for (size_t i = 0; i < values->len; i++)
		add_option(argv, flag, value_show_text(argv->arena, values->items[i]));
}

/* doas reads a password from a terminal only. */
bool
login_has_terminal(const struct roster_host *host)
{
	return host_uses_ssh(host) &&
	    (host->tty || (host->sudo && strcmp(host->sudo_method, "doas") == 0));
}

/* Only what the user has set is passed, so that ~/.ssh/config decides the rest. */
static struct words
ssh_command(struct arena *ar, const struct login *login)
{
	const struct roster_host *host = login->host;
	struct words argv = words_new(ar);

	words_extend(&argv,
	    WORDS(host->ssh_program, login_has_terminal(host) ? "-tt" : "-T", "-e", "none", "-o",
		"ControlMaster=no", "-o", "RemoteCommand=none"));
	add_option(&argv, "-o", login->without_control_master ? "ControlPath=none" : NULL);
	add_option(&argv, "-F", host->ssh_config_file);
	if (host->no_host_keys)
		words_extend(&argv,
		    WORDS("-o", "StrictHostKeyChecking=no", "-o", "UserKnownHostsFile=/dev/null",
			"-o", "GlobalKnownHostsFile=/dev/null"));
	add_option(&argv, "-o", host->ignore_host_keys ? "StrictHostKeyChecking=accept-new" : NULL);
	add_option(&argv, "-o",
	    host->identities_only || login->only_salt_key ? "IdentitiesOnly=yes" : NULL);
	add_each(&argv, "-o", host->ssh_options);
	add_each(&argv, "-R", host->remote_port_forwards);
	add_option(&argv, "-p", host->port > 0 ? str_printf(ar, "%" PRId64, host->port) : NULL);
	add_option(&argv, "-l", host->user);
	add_option(&argv, "-i", host->priv);
	return argv;
}

/*
 * With any -i, ssh no longer offers the user's usual keys, so they are named as well. They come
 * first: a host allows only a few tries, and must get those that plain ssh would give it.
 */
static void
add_salt_key(struct words *argv, const struct login *login)
{
	struct arena *ar = argv->arena;
	struct words usual = login->only_salt_key ?
	    words_new(ar) :
	    client_key_files(ar, argv->items, login->host->host);

	for (size_t i = 0; i < usual.len; i++)
		add_option(argv, "-o",
		    str_printf(ar, "IdentityFile=\"%s\"",
			str_replace(ar, str_of(usual.items[i]), "\"", "\\\"")));
	add_option(argv, "-i", login->host->salt_key);
}

struct liveness
login_liveness(const struct roster_host *host)
{
	return (struct liveness){ host->keepalive && !host->local ? host->keepalive_interval : 0,
		host->keepalive_count_max };
}

static struct words
shell_command(struct arena *ar, const struct login *login, const char *marker)
{
	const struct roster_host *host = login->host;
	const char *key = host_uses_ssh(host) ? login->deploy_key : NULL;
	bool indirect = host->sudo || key != NULL;
	struct liveness liveness = login_liveness(host);
	/* A shell sleeps for whole seconds. */
	double nap = ceil(liveness.interval / 2);
	double naps = nap > 0 ? ceil(liveness.interval * (double)liveness.count / nap) : 0;
	struct words argv = words_new(ar);

	words_extend(&argv,
	    WORDS("/bin/sh", "-c", indirect ? become_line : login->script, "thinctl-shim", marker,
		host->set_path != NULL ? host->set_path : "", str_printf(ar, "%.0f", nap),
		str_printf(ar, "%.0f", naps)));
	if (indirect)
		words_extend(&argv,
		    WORDS(host->sudo ? host->sudo_method : "", host->sudo_user,
			key != NULL ? key : "", login->script));
	words_extend(&argv, login->arguments);
	return argv;
}

const char *const *
login_command(struct arena *ar, const struct login *login, const char *marker, struct err *e)
{
	struct words shell = shell_command(ar, login, marker);
	struct words ssh = ssh_command(ar, login);

	if (login->host->local)
		return shell.items;
	if (!host_uses_ssh(login->host))
		return container_command(ar, login->host, shell.items, e);
	if (login->host->salt_key != NULL)
		add_salt_key(&ssh, login);
	add_option(&ssh, "-o", login->without_trace ? NULL : PROGRESS_OPTION);
	words_extend(&ssh, WORDS("--", login->host->host));
	log_debug("running %s, with the shim as its command", words_quote(ar, ssh.items));
	words_add(&ssh, str_printf(ar, "exec %s", words_quote(ar, shell.items)));
	return ssh.items;
}

int
login_check_keys(struct arena *ar, const struct roster_host *host, struct err *e)
{
	const char *key = host->priv != NULL ? host->priv : host->salt_key;
	struct stat info;

	if (!host_uses_ssh(host) || key == NULL)
		return 0;
	key = fs_absolute(ar, key);
	/* A path that is missing may have tokens such as %d, which only ssh fills in. */
	int exists = fs_probe(key, &info, e);

	if (exists > 0 && access(key, R_OK) < 0)
		exists = err_sys(e, "cannot read %s", key);
	return exists < 0 ? err_wrap(e, "%s", host->priv != NULL ? "priv" : "salt-ssh's key") : 0;
}

const char *
login_control_path(struct arena *ar, const struct login *login)
{
	struct stat info;

	if (!host_uses_ssh(login->host))
		return NULL;
	struct words paths =
	    client_setting(ar, ssh_command(ar, login).items, login->host->host, "controlpath");

	return paths.len > 0 && stat(paths.items[0], &info) == 0 && S_ISSOCK(info.st_mode) ?
	    paths.items[0] :
	    NULL;
}
