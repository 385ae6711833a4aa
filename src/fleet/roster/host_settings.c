#include <inttypes.h>
#include <string.h>

#include "base/arena.h"
#include "base/encode.h"
#include "base/err.h"
#include "base/fs.h"
#include "base/path.h"
#include "base/str.h"
#include "data/args.h"
#include "data/container.h"
#include "data/show.h"
#include "data/value.h"
#include "data/yaml.h"
#include "fleet/roster/host_settings.h"

/* No quoting gets these past every login shell. */
#define UNQUOTABLE "'\\!\n"
#define SHELL_SYNTAX " '\"`$;&|<>(){}[]*?#~!,"
#define SECONDS_MAX 31536000

const struct arg_spec host_spec[] = {
	ARG(struct roster_host, host, ARG_TEXT, "the host's name or address"),
	ARG(struct roster_host, connection, ARG_TEXT,
	    "ssh, chroot, docker, podman, incus or machine; host is then the directory or the "
	    "name"),
	ARG(struct roster_host, connect_command, ARG_ANY,
	    "in place of ssh, a program that takes a shell command as its last argument"),
	ARG(struct roster_host, user, ARG_TEXT, "the user to log in as"),
	ARG(struct roster_host, port, ARG_INT, "the ssh port"),
	ARG(struct roster_host, priv, ARG_TEXT, "the private key"),
	ARG(struct roster_host, salt_key, ARG_TEXT, "one more key to offer, where no priv is set"),
	ARG(struct roster_host, passwd, ARG_TEXT, "the password"),
	ARG(struct roster_host, priv_passwd, ARG_TEXT, "the key's passphrase, or the token's PIN"),
	ARG(struct roster_host, identities_only, ARG_BOOL,
	    "offer only the keys that are configured"),
	ARG(struct roster_host, ignore_host_keys, ARG_BOOL, "accept a new host key"),
	ARG(struct roster_host, no_host_keys, ARG_BOOL, "accept any host key, and store none"),
	ARG(struct roster_host, ssh_options, ARG_LIST, "what to pass to ssh with -o"),
	ARG(struct roster_host, ssh_config_file, ARG_TEXT, "what to pass to ssh with -F"),
	ARG(struct roster_host, ssh_program, ARG_TEXT, "ssh, or a wrapper of it",
	    .fallback = "ssh"),
	ARG(struct roster_host, remote_port_forwards, ARG_ANY, "what to pass to ssh with -R"),
	ARG(struct roster_host, timeout, ARG_NUMBER, "seconds to wait for the login",
	    .fallback = "60"),
	ARG(struct roster_host, retries, ARG_INT, "further attempts to connect"),
	ARG(struct roster_host, keepalive, ARG_BOOL, "notice a silent link", .fallback = "True"),
	ARG(struct roster_host, keepalive_interval, ARG_NUMBER, "seconds in a keepalive interval",
	    .fallback = "60"),
	ARG(struct roster_host, keepalive_count_max, ARG_INT, "silent intervals that end a run",
	    .fallback = "3"),
	ARG(struct roster_host, stop_grace, ARG_NUMBER, "seconds for a package manager to finish",
	    .fallback = "600"),
	ARG(struct roster_host, sudo, ARG_BOOL, "work as another user"),
	ARG(struct roster_host, sudo_user, ARG_TEXT, "the user to become with sudo",
	    .fallback = "root"),
	ARG(struct roster_host, sudo_passwd, ARG_TEXT, "sudo's password, if it is not passwd"),
	ARG(struct roster_host, sudo_method, ARG_TEXT, "sudo, doas or su", .fallback = "sudo"),
	ARG(struct roster_host, tty, ARG_BOOL, "log in with a terminal"),
	ARG(struct roster_host, set_path, ARG_TEXT, "the PATH on the host"),
	ARG(struct roster_host, ssh_pre_hook, ARG_TEXT,
	    "a command to run on the master before each login"),
	ARG(struct roster_host, ssh_pre_flight, ARG_TEXT,
	    "a script to run where there is no thin yet"),
	ARG(struct roster_host, ssh_pre_flight_args, ARG_ANY, "the arguments for ssh_pre_flight"),
	ARG(struct roster_host, thin_dir, ARG_TEXT, "the directory for the thin"),
	ARG(struct roster_host, cmd_umask, ARG_MODE, "the agent's umask"),
	ARG(struct roster_host, grains, ARG_DICT, "grains that override the host's own"),
	ARG(struct roster_host, minion_opts, ARG_DICT, "settings for this host alone"),
	ARG(struct roster_host, mine_functions, ARG_DICT, "what mine.get may ask of this host"),
	ARG_WITHOUT_EFFECT("relenv", "accepted without effect, since thinctl sends no Python"),
	ARG_REFUSED("winrm"),
	{ 0 },
};

/* Host and user names reach ssh's command line, and a shell through ProxyCommand's %h and %r. */
static int
check_word(const char *what, const char *word, const char *forbidden, struct err *e)
{
	bool bad = word != NULL &&
	    (*word == '\0' || *word == '-' || strpbrk(word, SHELL_SYNTAX) != NULL ||
		strpbrk(word, forbidden) != NULL || str_ends(str_of(word), "\\"));

	for (const char *c = word; c != NULL && *c != '\0'; c++)
		bad |= (unsigned char)*c < ' ' || *c == '\x7f';
	return bad ? err_set(e, "'%s' cannot be a %s", word, what) : 0;
}

bool
host_uses_ssh(const struct roster_host *host)
{
	return !host->local && host->connection == NULL && host->connect_command == NULL;
}

bool
host_is_image(const struct roster_host *host)
{
	return host->connection != NULL && strcmp(host->connection, "chroot") == 0;
}

/* Text is split as a shell would split it. */
static struct value *
words_of(struct arena *ar, struct value *given, struct err *e)
{
	if (!value_is(given, VALUE_STR))
		return list_of(ar, given);
	const char **words = shell_split(ar, given->str, e);
	struct value *list = list_new(ar);

	for (size_t i = 0; words != NULL && words[i] != NULL; i++)
		list_add_text(list, words[i]);
	return words != NULL ? list : NULL;
}

static int
check_connection(struct arena *ar, struct roster_host *host, struct err *e)
{
	const char *kind = host->connection;

	if (!value_given(host->connect_command))
		host->connect_command = NULL;
	else if (kind != NULL)
		return err_set(e, "it has both a connection and a connect_command");
	else if ((host->connect_command = words_of(ar, host->connect_command, e)) == NULL)
		return err_wrap(e, "connect_command");
	else if (host->connect_command->len == 0)
		return err_set(e, "connect_command is empty");
	if (kind != NULL && !str_among(kind, "ssh " HOST_CONNECTIONS))
		return err_set(
		    e, "the connection must be one of ssh " HOST_CONNECTIONS ", not '%s'", kind);
	if (host->local || kind == NULL || strcmp(kind, "ssh") == 0)
		host->connection = NULL;
	if (host->local)
		host->connect_command = NULL;
	if (host->local || host_uses_ssh(host))
		return 0;
	if (host->user != NULL && strcmp(host->user, "root") == 0)
		host->user = NULL;
	if (host->user != NULL && (kind == NULL || !str_among(kind, "docker podman")))
		return err_set(e, "%s takes no user; sudo and sudo_user can change to '%s'",
		    kind != NULL ? kind : "connect_command", host->user);
	if (host_is_image(host) && *host->host == '\0')
		return err_set(e, "chroot needs a directory");
	if (host_is_image(host))
		host->host = fs_real(ar, host->host);
	return 0;
}

static int
check_login(struct arena *ar, struct roster_host *host, struct err *e)
{
	struct str name = str_of(host->host);

	if (str_ends(name, "]") && str_skip(&name, "["))
		host->host = str_dup(ar, str_slice(name, 0, name.len - 1));
	if ((!host->local && !host_is_image(host) &&
		check_word("host name", host->host, "\\", e) < 0) ||
	    check_word("user name", host->user, "", e) < 0 ||
	    check_word("sudo_user", host->sudo_user, "\\", e) < 0)
		return -1;
	if (host->port < 0 || host->port > 65535)
		return err_set(e, "%" PRId64 " cannot be a port", host->port);
	if (!str_among(host->sudo_method, "sudo doas su"))
		return err_set(
		    e, "sudo_method must be sudo, doas or su, not '%s'", host->sudo_method);
	/* As in Salt, `priv: agent-forwarding` only keeps salt-ssh's key from being offered. */
	if (host->priv != NULL)
		host->salt_key = NULL;
	if (host->priv != NULL && strcmp(host->priv, "agent-forwarding") == 0)
		host->priv = NULL;
	host->remote_port_forwards = list_split(ar, host->remote_port_forwards, ",");
	return 0;
}

static int
check_limits(const struct roster_host *host, struct err *e)
{
	const double seconds[] = { host->timeout, host->keepalive_interval, host->stop_grace };

	for (size_t i = 0; i < COUNT_OF(seconds); i++)
		if (!(seconds[i] >= 0 && seconds[i] <= SECONDS_MAX))
			return err_set(e,
			    "timeout, keepalive_interval and stop_grace must be from 0 to %d "
			    "seconds",
			    SECONDS_MAX);
	if (host->keepalive_count_max < 1 || host->keepalive_count_max > 10000)
		return err_set(e, "keepalive_count_max must be from 1 to 10000");
	if (host->retries < 0)
		return err_set(e, "retries cannot be negative");
	return host->cmd_umask > 0777 ? err_set(e, "cmd_umask must be at most 777") : 0;
}

static int
check_paths(struct arena *ar, struct roster_host *host, struct err *e)
{
	if (host->thin_dir != NULL) {
		host->thin_dir = path_normalize(ar, host->thin_dir);
		if (*host->thin_dir != '/' || host->thin_dir[1] == '\0' ||
		    strpbrk(host->thin_dir, UNQUOTABLE) != NULL)
			return err_set(
			    e, "thin_dir must be an absolute path below /, without ', \\ or !");
	}
	if (host->set_path == NULL)
		return 0;
	bool had_at = strchr(host->set_path, '@') != NULL;

	host->set_path = str_replace(
	    ar, str_of(str_replace(ar, str_of(host->set_path), "${PATH}", "@")), "$PATH", "@");
	if (had_at || strpbrk(host->set_path, UNQUOTABLE "$`;\"") != NULL ||
	    strchr(host->set_path, '@') != strrchr(host->set_path, '@'))
		return err_set(
		    e, "set_path must be directories and at most one $PATH, with colons between");
	return 0;
}

/* By Python's idea of truth, `sudo: 'no'` would say yes. */
static struct value *
with_real_booleans(struct arena *ar, const struct value *settings, struct err *e)
{
	struct value *fixed = container_clone(ar, settings);

	for (const struct arg_spec *row = host_spec; row->name != NULL; row++) {
		struct value *v = dict_get(fixed, row->name);

		if (row->type != ARG_BOOL || !value_given(v))
			continue;
		if ((v = yaml_boolean(ar, v)) == NULL)
			return err_null(e, "%s must be True or False", row->name);
		dict_set(fixed, row->name, v);
	}
	return fixed;
}

/*
 * A roster may give ansible_python_interpreter and its like outside minion_opts, as an Ansible
 * inventory does.
 */
static void
move_interpreters(struct arena *ar, struct arena *scratch, struct value *settings)
{
	const struct value *names = dict_keys(scratch, settings);

	for (size_t i = 0; i < names->len; i++) {
		const char *name = value_show_text(ar, names->items[i]);

		if (!str_glob("ansible_*_interpreter", name) &&
		    !str_glob("ansible_interpreter_*_fallback", name))
			continue;
		struct value *opts = dict_new(ar);

		if (value_is(dict_get(settings, "minion_opts"), VALUE_DICT))
			dict_extend(opts, dict_get(settings, "minion_opts"));
		dict_set(opts, name, dict_take(settings, name));
		dict_set(settings, "minion_opts", opts);
	}
}

/* Copies those members that args_bind() may have made. */
static void
keep_bound(struct arena *ar, struct roster_host *host)
{
	for (const struct arg_spec *row = host_spec; row->name != NULL; row++) {
		const char **text = (const char **)((char *)host + row->offset);

		if (row->type == ARG_TEXT && *text != NULL)
			*text = str_dup(ar, str_of(*text));
	}
	host->ssh_options = container_clone(ar, host->ssh_options);
}

/* It leaves no garbage in `ar`, since forking each worker takes longer the more the parent holds.
 */
static int
bind_settings(struct arena *ar, const char *id, const struct value *settings,
    struct roster_host *host, struct err *e)
{
	struct arena *scratch = arena_new();
	struct signature signature =
	    SIGNATURE(str_printf(scratch, "host '%s'", id), "", host_spec, struct roster_host);
	struct value *fixed = with_real_booleans(scratch, settings, e);
	const struct roster_host *bound = NULL;

	if (fixed != NULL) {
		move_interpreters(ar, scratch, fixed);
		bound = args_bind(scratch, &signature, NULL, fixed, e);
	} else {
		err_wrap(e, "%s", signature.name);
	}
	if (bound != NULL) {
		*host = *bound;
		keep_bound(ar, host);
	}
	arena_free(scratch);
	return bound != NULL ? 0 : -1;
}

int
host_from_settings(struct arena *ar, const char *id, bool local, const struct value *settings,
    struct roster_host *host, struct err *e)
{
	if (bind_settings(ar, id, settings, host, e) < 0)
		return -1;
	host->id = id;
	host->local = local;
	if (host->host == NULL)
		host->host = id;
	if (check_connection(ar, host, e) < 0 || check_login(ar, host, e) < 0 ||
	    check_limits(host, e) < 0 || check_paths(ar, host, e) < 0)
		return err_wrap(e, "host '%s'", id);
	if ((host->ssh_pre_flight_args = words_of(ar, host->ssh_pre_flight_args, e)) == NULL)
		return err_wrap(e, "host '%s': ssh_pre_flight_args", id);
	return 0;
}
