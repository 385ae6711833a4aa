/* The program thin-bundle: its options, and which command takes which. */

#include <fcntl.h>
#include <string.h>
#include <unistd.h>

#include "base/arena.h"
#include "base/buf.h"
#include "base/digest.h"
#include "base/encode.h"
#include "base/err.h"
#include "base/exit_status.h"
#include "base/fs.h"
#include "base/log.h"
#include "base/macros.h"
#include "base/str.h"
#include "bundle/build/build.h"
#include "bundle/build/describe.h"
#include "bundle/build/plan.h"
#include "bundle/build/sources.h"
#include "bundle/format/keys.h"
#include "cli/bundle/passphrase.h"
#include "cli/bundle/prepare.h"
#include "cli/config/command_line.h"
#include "cli/config/config.h"
#include "cli/config/settings.h"
#include "cli/output/output.h"
#include "cli/program.h"
#include "data/container.h"
#include "data/show.h"
#include "data/value.h"
#include "fleet/session/thin.h"

/* Those of thinctl's options that say which hosts and which tree. */
#define TREE_OPTIONS \
	"config_dir saltfile roster roster_file file_root pillar_root match_list match_pcre " \
	"match_nodegroup match_grain match_grain_pcre match_pillar match_pillar_pcre " \
	"match_compound delimiter revision allow_unsupported log_level"

static const char usage[] =
    "Usage: thin-bundle keygen NAME | --host ID\n"
    "       thin-bundle build [OPTIONS] -o FILE TARGET [SLS...]\n"
    "       thin-bundle fetch [OPTIONS] --sources DIR [--url URL]... TARGET [SLS...]\n"
    "       thin-bundle inspect [--out json] FILE\n"
    "       thin-bundle verify --pubkey FILE.pub FILE\n"
    "       thin-bundle thin [--arch ARCH] -o FILE\n\n"
    "Builds one file that applies Salt states on a machine without a network.\n"
    "TARGET, -c, --roster, --file-root, --revision and similar options work as in thinctl.\n\n"
    "  --key FILE              sign with this key, and write a .sig file too\n"
    "  --arch LIST             x86_64, aarch64, armhf (default: this machine's)\n"
    "  --include GLOB          pack only these paths of the file roots\n"
    "  --exclude GLOB          leave out these paths of the file roots\n"
    "  --grains FILE           the JSON of grains.items, for the pillar\n"
    "  --sources DIR           pack what states would download\n"
    "  --packages DIR          pack .deb or .rpm files, as a repository\n"
    "  --encrypt-to DIR        encrypt each host's pillar to DIR/ID.pub\n"
    "  --passphrase            encrypt the pillar with a passphrase from the terminal\n"
    "  --passphrase-file FILE  encrypt the pillar with a passphrase from FILE\n"
    "  --encrypt-tree          encrypt the files too\n"
    "  --plaintext-secrets     allow decrypted secrets in an unencrypted pillar\n"
    "  --out json              describe the bundle as JSON\n\n"
    "Exit status: 0 for success, 1 for a failure, 64 for a wrong command line.\n";

static const struct setting own_options[] = {
	{ "bundle_file", SETTING_PATH, "-o --output", "FILE", .command_line_only = true },
	{ "signing_key", SETTING_PATH, "--key", "FILE", .command_line_only = true },
	{ "pubkey", SETTING_PATH, "--pubkey", "FILE", .command_line_only = true },
	{ "host", SETTING_TEXT, "--host", "ID", .command_line_only = true },
	{ "arch", SETTING_LIST, "--arch", "LIST", .command_line_only = true },
	{ "bundle_include", SETTING_LIST, "--include", "GLOB", .command_line_only = true },
	{ "bundle_exclude", SETTING_LIST, "--exclude", "GLOB", .command_line_only = true },
	{ "grains_file", SETTING_PATH, "--grains", "FILE", .command_line_only = true },
	{ "sources", SETTING_PATH, "--sources", "DIR", .command_line_only = true },
	{ "url", SETTING_LIST, "--url", "URL", .command_line_only = true },
	{ "packages", SETTING_PATH, "--packages", "DIR", .command_line_only = true },
	{ "encrypt_to", SETTING_PATH, "--encrypt-to", "DIR", .command_line_only = true },
	{ "passphrase", SETTING_FLAG, "--passphrase", NULL, .command_line_only = true },
	{ "passphrase_file", SETTING_PATH, "--passphrase-file", "FILE", .command_line_only = true },
	{ "encrypt_tree", SETTING_FLAG, "--encrypt-tree", NULL, .command_line_only = true },
	{ "plaintext_secrets", SETTING_FLAG, "--plaintext-secrets", NULL,
	    .command_line_only = true },
	{ "format", SETTING_TEXT, "--out", "FORMAT", .choices = "text json" },
	{ 0 },
};

struct invocation {
	struct arena *arena;
	struct command_line line; /* without the command's name and thin-bundle's own options */
	struct value *options; /* thin-bundle's own */
	struct buf out;
};

static int
show(struct invocation *call, const struct value *description)
{
	if (description == NULL)
		return -1;
	if (value_is_text(dict_get(call->options, "format"), "json")) {
		output_json_line(&call->out, description);
		buf_add_char(&call->out, '\n');
	} else {
		describe_as_text(&call->out, description);
	}
	return 0;
}

static int
make_plan(struct invocation *call, struct bundle_plan *plan, struct err *e)
{
	struct config *config = ARENA_NEW(call->arena, struct config);

	return config_load(call->arena, &call->line, config, e) < 0 ?
	    -1 :
	    prepare_bundle(plan, config, call->options, e);
}

static int
run_build(struct invocation *call, struct err *e)
{
	struct bundle_plan plan;

	return make_plan(call, &plan, e) < 0 ? -1 :
					       show(call, bundle_build(&plan, passphrase_get, e));
}

static int
run_fetch(struct invocation *call, struct err *e)
{
	struct bundle_plan plan;

	return make_plan(call, &plan, e) < 0 ? -1 : bundle_fetch(&plan, &call->out, e);
}

static int
run_keygen(struct invocation *call, struct err *e)
{
	const char *host = dict_text(call->options, "host");
	const char *stem = host != NULL ? host : call->line.words.items[0];

	if (keys_generate(call->arena, host != NULL ? KEY_FOR_A_HOST : KEY_FOR_SIGNING, stem, e) <
	    0)
		return -1;
	buf_printf(&call->out, "%s.key\n%s.pub\n", stem, stem);
	return 0;
}

static int
run_inspect(struct invocation *call, struct err *e)
{
	const char *path = call->line.words.items[0];
	int fd = open(path, O_RDONLY | O_CLOEXEC | O_NOCTTY | O_NONBLOCK);

	if (fd < 0)
		return err_sys(e, "cannot open %s", path);
	int rc = show(call, describe_bundle_file(call->arena, fd, e));

	close(fd);
	return rc < 0 ? err_wrap(e, "%s", path) : 0;
}

/* It parses nothing of the bundle, which is not to be trusted yet. */
static int
run_verify(struct invocation *call, struct err *e)
{
	struct arena *ar = call->arena;
	const char *path = call->line.words.items[0];
	const char *key_path = dict_text(call->options, "pubkey");
	const char *digest = digest_of_file(ar, DIGEST_SHA256, path, e);
	struct str signature;
	struct str key;

	if (digest == NULL || keys_read(ar, KEY_FOR_SIGNING, false, key_path, &key, e) < 0 ||
	    fs_read(ar, str_printf(ar, "%s.sig", path), &signature, e) < 0)
		return -1;
	if (!keys_verify(key, hex_decode(ar, str_of(digest)), signature))
		return err_set(e, "%s was not signed with the key of %s, or has been changed since",
		    path, key_path);
	buf_printf(&call->out, "%s: the signature is good\n", path);
	return 0;
}

static int
run_thin(struct invocation *call, struct err *e)
{
	struct arena *ar = call->arena;
	const char *path = dict_text(call->options, "bundle_file");
	const struct value *named = list_of(ar, dict_get(call->options, "arch"));
	const char *format = str_glob("*.tar", path) ? "tar" :
	    str_glob("*gz", path)                    ? "gzip" :
						       "zstd";
	const char *system = str_printf(
	    ar, "Linux %s", named->len > 0 ? value_join(ar, named, ",").ptr : thin_own_arch(ar));
	struct thin_tarball tarball;
	struct thins thins;
	const struct thin *thin =
	    thins_open(ar, NULL, &thins, e) == 0 ? thins_choose(&thins, system, e) : NULL;

	if (thin == NULL || thin_tarball(ar, thin, format, &tarball, e) < 0 ||
	    fs_replace(path, tarball.bytes, 0644, e) < 0)
		return -1;
	buf_printf(&call->out, "%s  %s\n", tarball.digest, path);
	return 0;
}

static const struct command {
	const char *name;
	int (*run)(struct invocation *, struct err *);
	const char *allowed; /* besides the one that it needs */
	const char *needed; /* or NULL */
	size_t words_min;
	size_t words_max;
} commands[] = {
	{ "build", run_build,
	    TREE_OPTIONS " signing_key arch bundle_include bundle_exclude grains_file sources "
			 "packages encrypt_to passphrase passphrase_file encrypt_tree "
			 "plaintext_secrets format",
	    "bundle_file", 1, SIZE_MAX },
	{ "fetch", run_fetch, TREE_OPTIONS " grains_file url", "sources", 1, SIZE_MAX },
	{ "inspect", run_inspect, "format", NULL, 1, 1 },
	{ "keygen", run_keygen, "host", NULL, 1, 1 },
	{ "thin", run_thin, "arch", "bundle_file", 0, 0 },
	{ "verify", run_verify, "", "pubkey", 1, 1 },
};

static const struct command *
choose_command(struct invocation *call, struct err *e)
{
	struct command_line *line = &call->line;
	const struct command *command = commands;

	while (line->words.len > 0 && command < commands + COUNT_OF(commands) &&
	    strcmp(command->name, line->words.items[0]) != 0)
		command++;
	if (line->words.len == 0 || command == commands + COUNT_OF(commands))
		return err_null(e, "a command is needed, such as build; see thin-bundle --help");
	line->words.items++;
	line->words.len--;
	for (size_t i = 0; i < line->options->len; i++) {
		const char *name = line->options->keys[i]->str.ptr;

		if (!str_among(name, command->allowed) &&
		    (command->needed == NULL || strcmp(name, command->needed) != 0))
			return err_null(e, "%s does not go with %s",
			    dict_text(line->spellings, name), command->name);
	}
	for (const struct setting *s = own_options; s->name != NULL; s++) {
		if (value_given(dict_get(line->options, s->name)))
			dict_set(call->options, s->name, dict_get(line->options, s->name));
		else if (command->needed != NULL && strcmp(s->name, command->needed) == 0)
			return err_null(e, "%s needs %s %s", command->name,
			    setting_option(call->arena, s), s->metavar);
		dict_take(line->options, s->name);
	}
	size_t words = line->words.len + (dict_get(call->options, "host") != NULL);

	if (words < command->words_min || words > command->words_max)
		return err_null(e, "%s has too %s arguments; see thin-bundle --help", command->name,
		    words < command->words_min ? "few" : "many");
	return command;
}

static int
run_thin_bundle(struct invocation *call, char **argv, struct err *e)
{
	if (command_line_parse(call->arena,
		settings_pick(call->arena, TREE_OPTIONS " help version", own_options), argv,
		&call->line, e) < 0)
		return EXIT_USAGE;
	log_set_level(
	    program_log_level(dict_text(call->line.options, "log_level"), LOG_LEVEL_WARNING));
	if (dict_get(call->line.options, "help") != NULL) {
		buf_add_text(&call->out, usage);
		return 0;
	}
	if (dict_get(call->line.options, "version") != NULL) {
		buf_add_text(&call->out, "thin-bundle " PACKAGE_VERSION "\n");
		return 0;
	}
	const struct command *command = choose_command(call, e);

	return command == NULL ? EXIT_USAGE : command->run(call, e) < 0;
}

int
main(UNUSED int argc, char **argv)
{
	struct arena *ar = arena_new();
	struct invocation call = { .arena = ar, .options = dict_new(ar), .out = buf_new(ar) };
	struct err e;

	program_start();
	int status = run_thin_bundle(&call, argv, &e);

	if (fd_write(STDOUT_FILENO, buf_str(&call.out)) < 0 && status == 0)
		status = err_sys(&e, "cannot write") < 0;
	if (status != 0)
		log_error("%s", e.text);
	arena_free(ar);
	return status;
}
