#include <inttypes.h>
#include <string.h>

#include "base/arena.h"
#include "base/err.h"
#include "base/path.h"
#include "base/spell.h"
#include "base/str.h"
#include "data/args.h"
#include "data/container.h"
#include "data/show.h"
#include "data/value.h"
#include "data/yaml.h"
#include "fleet/roster.h"
#include "sls/place.h"

static const struct arg_spec host_spec[] = {
	ARG(struct roster_host, host, ARG_TEXT, "its name or address"),
	ARG(struct roster_host, user, ARG_TEXT, "the user to log in as"),
	ARG(struct roster_host, port, ARG_INT, "its ssh port"),
	ARG(struct roster_host, priv, ARG_TEXT, "the private key"),
	ARG(struct roster_host, ssh_options, ARG_LIST, "what to pass to ssh with -o"),
	ARG(struct roster_host, timeout, ARG_INT, "seconds to wait for a connection",
	    .fallback = "60"),
	ARG(struct roster_host, thin_dir, ARG_TEXT, "where the thin goes"),
	ARG(struct roster_host, cmd_umask, ARG_MODE, "the agent's umask"),
	ARG(struct roster_host, grains, ARG_DICT, "grains that override the host's own"),
	ARG(struct roster_host, minion_opts, ARG_DICT, "settings for this host alone"),
	ARG_REFUSED("passwd"),
	ARG_REFUSED("priv_passwd"),
	ARG_REFUSED("remote_port_forwards"),
	ARG_REFUSED("set_path"),
	ARG_REFUSED("ssh_pre_flight"),
	ARG_REFUSED("ssh_pre_flight_args"),
	ARG_REFUSED("sudo"),
	ARG_REFUSED("sudo_user"),
	ARG_REFUSED("tty"),
	ARG_REFUSED("winrm"),
	{ 0 },
};

/* These reach a command line of ssh's, and through ProxyCommand's %h and %r a shell. */
static int
check_word(const char *what, const char *word, struct err *e)
{
	if (word != NULL &&
	    (*word == '\0' || *word == '-' || strpbrk(word, " \t\r\n'\"`$;&|<>(){}") != NULL))
		return err_set(e, "'%s' cannot be a %s", word, what);
	return 0;
}

static int
check_host(struct arena *ar, struct roster_host *host, struct err *e)
{
	if (!host->local &&
	    (check_word("host name", host->host, e) < 0 ||
		check_word("user name", host->user, e) < 0))
		return -1;
	if (host->port < 0 || host->port > 65535)
		return err_set(e, "%" PRId64 " cannot be a port", host->port);
	if (host->cmd_umask > 0777)
		return err_set(e, "cmd_umask must be at most 777");
	if (host->thin_dir == NULL)
		return 0;
	host->thin_dir = path_normalize(ar, host->thin_dir);
	/* No quoting gets these past every login shell. */
	if (*host->thin_dir != '/' || host->thin_dir[1] == '\0' ||
	    strpbrk(host->thin_dir, "'\\!\n") != NULL)
		return err_set(e, "thin_dir must be an absolute path below /, without ', \\ or !");
	return 0;
}

static int
read_host(struct arena *ar, const char *id, bool local, const struct value *settings,
    struct roster_host *host, struct err *e)
{
	struct signature signature =
	    SIGNATURE(str_printf(ar, "host '%s'", id), "", host_spec, struct roster_host);
	const struct roster_host *bound = args_bind(ar, &signature, NULL, settings, e);

	if (bound == NULL)
		return -1;
	*host = *bound;
	host->id = id;
	host->local = local;
	if (host->host == NULL)
		host->host = id;
	return check_host(ar, host, e) < 0 ? err_wrap(e, "%s", signature.name) : 0;
}

int
roster_local(struct arena *ar, const char *id, const struct value *settings, struct roster *roster,
    struct err *e)
{
	*roster = (struct roster){ ARENA_NEW(ar, struct roster_host), 1 };
	return read_host(ar, id, true, settings, roster->hosts, e);
}

static int
explain_no_match(struct arena *ar, const struct value *entries, const char *path,
    const char *target, struct err *e)
{
	struct spelling spelling = spell_start(target);

	for (size_t i = 0; i < entries->len; i++)
		spell_consider(&spelling, value_show_text(ar, entries->keys[i]));
	err_format(e, "no host in %s matches '%s'", path, target);
	spell_suggest(&spelling, e);
	return -1;
}

int
roster_select(struct arena *ar, const char *path, const char *target, const struct value *defaults,
    const struct value *overrides, struct roster *roster, struct err *e)
{
	const struct value *entries = yaml_load_file(ar, path, e);

	if (entries == NULL)
		return -1;
	if (value_given(entries) && entries->kind != VALUE_DICT)
		return err_set(e, "%s: a roster must map host IDs to their settings", path);
	*roster = (struct roster){ arena_array(ar, entries->len, sizeof(struct roster_host)), 0 };

	for (size_t i = 0; i < entries->len; i++) {
		const char *id = value_show_text(ar, entries->keys[i]);
		struct value *entry = entries->items[i];

		if (strcmp(target, id) != 0 && !str_glob(target, id))
			continue;
		struct value *settings = container_clone(ar, defaults);
		if (entry->kind == VALUE_DICT)
			dict_extend(settings, entry);
		else
			dict_set(settings, "host", entry);
		dict_extend(settings, overrides);
		if (read_host(ar, id, false, settings, &roster->hosts[roster->len++], e) < 0)
			return err_wrap(e, "%s", place_of_key(ar, entries->keys[i], path));
	}
	return roster->len > 0 ? 0 : explain_no_match(ar, entries, path, target, e);
}
