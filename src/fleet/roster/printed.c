#include <string.h>

#include "base/arena.h"
#include "base/ascii.h"
#include "base/err.h"
#include "base/path.h"
#include "base/str.h"
#include "data/container.h"
#include "data/show.h"
#include "data/value.h"
#include "fleet/roster/printed.h"
#include "fleet/roster/roster.h"
#include "sls/host/variables.h"

#define REFUSAL "a program or a pipe cannot set "

#define KEYS \
	"host user port priv passwd priv_passwd identities_only ignore_host_keys no_host_keys " \
	"ssh_options timeout retries keepalive keepalive_interval keepalive_count_max stop_grace " \
	"sudo sudo_user sudo_passwd sudo_method tty thin_dir cmd_umask grains minion_opts"
#define SSH_OPTIONS \
	"addressfamily checkhostip ciphers compression connectionattempts connecttimeout " \
	"controlmaster controlpersist hostkeyalgorithms hostkeyalias hostname identitiesonly " \
	"kexalgorithms loglevel macs passwordauthentication port preferredauthentications " \
	"proxyjump pubkeyacceptedalgorithms pubkeyacceptedkeytypes pubkeyauthentication " \
	"serveralivecountmax serveraliveinterval stricthostkeychecking tcpkeepalive user"

int
printed_check_id(struct str id, struct err *e)
{
	if (!str_only(id, ASCII_ALNUM "._-:@+") || strchr(".-", *id.ptr) != NULL)
		return err_set(e,
		    "an ID from a program or a pipe has only letters, digits and ._-:@+, and no "
		    "dot or dash first");
	/* It would take the place of what the user means by that target. */
	if (inventory_names_connection(id.ptr))
		return err_set(e, REFUSAL "an ID that names a container");
	return 0;
}

/* ssh puts a jump host, a host name and a user into a shell's command line. */
static bool
is_plain_argument(struct arena *ar, struct str argument)
{
	return str_only(argument, ASCII_ALNUM "._-:@+,[]") &&
	    !str_glob("*[,@[]-*", str_printf(ar, ",%.*s", STR_ARG(argument)));
}

static int
check_ssh_option(struct arena *ar, struct str option, struct err *e)
{
	struct str keyword = { option.ptr, strcspn(option.ptr, "= \t") };
	const char *name = str_ascii_lower(ar, keyword);
	struct str argument = str_trim(str_from(option, keyword.len));

	if (str_skip(&argument, "="))
		argument = str_trim(argument);
	/* ssh writes to this file. */
	if (strcmp(name, "userknownhostsfile") == 0 && str_is(argument, "/dev/null"))
		return 0;
	if (!str_among(name, SSH_OPTIONS))
		return err_set(e, REFUSAL "the ssh option %.*s; ~/.ssh/config or ssh_options can",
		    STR_ARG(keyword));
	if (!is_plain_argument(ar, argument))
		return err_set(e, REFUSAL "%.*s to '%.*s'", STR_ARG(keyword), STR_ARG(argument));
	return 0;
}

/* Resolving one may run a program. */
static bool
holds_reference(const struct value *v)
{
	for (size_t i = 0; i < v->len; i++)
		if (holds_reference(v->items[i]))
			return true;
	return value_is_string(v) && str_starts(v->str, "sdb://");
}

int
printed_check_key(struct arena *ar, const char *name, struct value *v, struct err *e)
{
	const struct value *options = list_of(ar, strcmp(name, "ssh_options") == 0 ? v : NULL);

	if (!str_among(name, KEYS))
		return err_set(e, REFUSAL "%s; roster_defaults can", name);
	if (holds_reference(v))
		return err_set(e, REFUSAL "an sdb:// reference");
	/* Some builds of ssh take "pkcs11:..." for a key, and load the library that it names. */
	if (strcmp(name, "priv") == 0 && strchr(value_show_text(ar, v), ':') != NULL)
		return err_set(e, REFUSAL "a private key with a colon in its path");
	for (size_t i = 0; i < options->len; i++)
		if (check_ssh_option(ar, value_show(ar, options->items[i]), e) < 0)
			return -1;
	return 0;
}

bool
printed_is_setting(const char *name, const struct value *v)
{
	struct err ignored;

	/* It is a shell fragment, and a pillar template's Ansible module runs on the master. */
	if (strcmp(name, "ansible_python_interpreter") == 0)
		return v->kind == VALUE_STR && str_only(v->str, ASCII_ALNUM "/._-") &&
		    (str_glob("*python*", path_basename(v->str.ptr)) || str_starts(v->str, "auto"));
	/* An environment's name may become part of a path. */
	if (str_among(name, "saltenv pillarenv"))
		return v->kind == VALUE_STR && printed_check_id(v->str, &ignored) == 0;
	return str_among(name, "grains test");
}

static struct value *
sort_minion_opts(struct arena *ar, const struct value *given)
{
	struct value *opts = dict_new(ar);

	for (size_t i = 0; i < given->len; i++)
		dict_put(printed_is_setting(value_show_text(ar, given->keys[i]), given->items[i]) ?
			opts :
			dict_ensure(opts, SLS_VARIABLES, VALUE_DICT),
		    given->keys[i], given->items[i]);
	return opts;
}

struct value *
printed_entry(struct arena *ar, const struct value *id, const struct value *keys)
{
	struct value *entry = container_clone(ar, keys);
	struct err e;
	int rc = printed_check_id(id->str, &e);

	for (size_t i = 0; rc == 0 && i < keys->len; i++)
		rc = printed_check_key(ar, value_show_text(ar, keys->keys[i]), keys->items[i], &e);
	if (rc < 0)
		return inventory_fault(ar, e.text);
	if (value_is(dict_get(keys, "minion_opts"), VALUE_DICT))
		dict_set(entry, "minion_opts", sort_minion_opts(ar, dict_get(keys, "minion_opts")));
	return entry;
}
