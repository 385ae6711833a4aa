#include <inttypes.h>
#include <string.h>

#include "base/str.h"
#include "base/words.h"
#include "bundle/thin.h"
#include "data/show.h"
#include "fleet/login.h"
#include "fleet/roster.h"
#include "wire/options.h"

/* shim/shim.sh as one line, from the build. */
extern const char shim_line[];

static void
add_option(struct words *argv, const char *flag, const char *value)
{
	if (value != NULL)
		words_extend(argv, WORDS(flag, value));
}

/* Only what the user has set is passed, so that ~/.ssh/config decides the rest. */
static void
add_ssh(struct arena *ar, struct words *argv, const struct roster_host *host)
{
	words_extend(
	    argv, WORDS("ssh", "-T", "-o", "ControlMaster=no", "-o", "RemoteCommand=none"));
	for (size_t i = 0; i < host->ssh_options->len; i++)
		add_option(argv, "-o", value_show_text(ar, host->ssh_options->items[i]));
	add_option(argv, "-o",
	    host->timeout > 0 ? str_printf(ar, "ConnectTimeout=%" PRId64, host->timeout) : NULL);
	add_option(argv, "-p", host->port > 0 ? str_printf(ar, "%" PRId64, host->port) : NULL);
	add_option(argv, "-l", host->user);
	if (host->priv != NULL && strcmp(host->priv, "agent-forwarding") == 0)
		words_add(argv, "-A");
	else
		add_option(argv, "-i", host->priv);
	words_extend(argv, WORDS("--", host->host));
}

const char *const *
login_command(struct arena *ar, const struct roster_host *host, const struct options *o,
    const struct thin *thin, const char *marker)
{
	const char *const *shim = WORDS("/bin/sh", "-c", shim_line, "thinctl-shim", marker,
	    o->dir_tag, o->thin_dir != NULL ? o->thin_dir : "", o->wipe ? "1" : "0",
	    o->random_dir ? "" : thin->agent_digest, options_to_word(ar, o));
	struct words argv = words_new(ar);

	if (host->local) {
		words_extend(&argv, shim);
	} else {
		add_ssh(ar, &argv, host);
		words_add(&argv, str_printf(ar, "exec %s", words_quote(ar, shim)));
	}
	return argv.items;
}
