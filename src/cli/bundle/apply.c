#include <unistd.h>

#include "base/arena.h"
#include "base/err.h"
#include "base/fs.h"
#include "base/log.h"
#include "base/path.h"
#include "base/str.h"
#include "base/words.h"
#include "bundle/open.h"
#include "cli/bundle/apply.h"
#include "cli/bundle/passphrase.h"
#include "cli/config/command_line.h"
#include "cli/config/config.h"
#include "cli/config/settings.h"
#include "cli/program.h"
#include "cli/run/run.h"
#include "data/container.h"
#include "data/show.h"
#include "data/value.h"
#include "data/yaml.h"

#define RUN_OPTIONS \
	"id dry_run output output_file output_indent output_lines stream_output " \
	"state_output state_verbose no_color " \
	"force_color progress detailed_exitcode log_level help allow_unsupported rollback"

static const char usage[] =
    "Usage: sh BUNDLE [OPTIONS] [test=True]\n\n"
    "Applies the Salt states in this file to this machine, and wipes what it unpacked.\n\n"
    "  --id NAME               this machine's ID (default: its host name)\n"
    "  --test                  a dry run: the same as test=True\n"
    "  --key FILE              this host's private key, for an encrypted bundle\n"
    "  --passphrase-file FILE  the bundle's passphrase (default: ask for it)\n"
    "  --out FORMAT            highstate, grouped, nested, json, yaml, quiet and more\n"
    "  --out-file FILE         write the results to FILE\n"
    "  --state-output MODE     full, terse, mixed or changes\n"
    "  --allow-network         let states contact servers, such as git.latest\n"
    "  --allow-unsupported     fail only the states that thinctl lacks\n"
    "  --rollback              undo the changes if a state fails\n"
    "  --detailed-exitcode     add up 2 (changes) and 4 (failures)\n\n"
    "Exit status: 0 if every state succeeded, 20 if not, 64 if nothing was run.\n";

static const struct setting own_options[] = {
	{ "host_key", SETTING_PATH, "--key", "FILE", .command_line_only = true },
	{ "passphrase_file", SETTING_PATH, "--passphrase-file", "FILE", .command_line_only = true },
	{ "allow_network", SETTING_FLAG, "--allow-network", NULL, .command_line_only = true },
	{ 0 },
};

static int
check_words(struct arena *ar, const struct command_line *line, struct err *e)
{
	for (const char *const *word = line->words.items; *word != NULL; word++) {
		struct str value = str_of(*word);

		if (!str_skip(&value, "test=") || !value_is(yaml_scalar(ar, value), VALUE_BOOL))
			return err_set(e,
			    "'%s' is not known; a bundle takes its options and test=True or "
			    "test=False",
			    *word);
	}
	if (dict_get(line->options, "host_key") != NULL &&
	    dict_get(line->options, "passphrase_file") != NULL)
		return err_set(e, "give --key or --passphrase-file, not both");
	return 0;
}

/* Turns the command line into that of `thinctl --local state.apply`. */
static struct config
configure(struct arena *ar, struct command_line *line, const struct bundle_launch *launch,
    const struct opened_bundle *opened)
{
	const struct value *names = opened->apply;
	struct words words = words_new(ar);

	words_add(&words, "state.apply");
	if (names->len > 0)
		words_add(&words, str_printf(ar, "mods=%s", value_join(ar, names, ",").ptr));
	words_extend(&words, line->words.items);
	line->words = words;
	dict_set(line->options, "no_parse", value_text(ar, "mods"));
	dict_set_text(line->options, "id", opened->id);
	dict_set_bool(line->options, "local", true);
	dict_set_bool(line->options, "ssh_wipe", true);
	dict_set_bool(line->options, "job_cache", false);
	dict_set_text(line->options, "thin_dir", path_dirname(ar, launch->run_dir));
	return config_of_options(ar, line);
}

int
bundle_apply(struct arena *ar, const struct bundle_launch *launch, char **argv, struct err *e)
{
	struct opened_bundle opened;
	struct command_line line;

	if (command_line_parse(ar, settings_pick(ar, RUN_OPTIONS, own_options), argv, &line, e) <
		0 ||
	    check_words(ar, &line, e) < 0)
		return -1;
	if (dict_get(line.options, "help") != NULL)
		return fd_write(STDOUT_FILENO, str_of(usage)) < 0 ? err_sys(e, "cannot write") : 0;
	log_set_level(program_log_level(dict_text(line.options, "log_level"), LOG_LEVEL_WARNING));
	if (bundle_open(ar, launch, line.options, passphrase_get, &opened, e) < 0)
		return -1;
	struct config config = configure(ar, &line, launch, &opened);

	return run_packed(&config, &opened.job, e);
}
