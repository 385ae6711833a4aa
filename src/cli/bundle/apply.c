#include <fcntl.h>
#include <limits.h>
#include <stdio.h>
#include <string.h>
#include <sys/stat.h>
#include <unistd.h>

#include "base/arena.h"
#include "base/err.h"
#include "base/fs.h"
#include "base/log.h"
#include "base/path.h"
#include "base/secret.h"
#include "base/str.h"
#include "base/words.h"
#include "bundle/format/keys.h"
#include "bundle/format/payload.h"
#include "bundle/format/tree.h"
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
#include "fleet/job/job.h"
#include "fleet/session/thin.h"
#include "wire/codec.h"

#define RUN_OPTIONS \
	"id dry_run output output_file output_indent state_output state_verbose no_color " \
	"force_color progress detailed_exitcode log_level help allow_unsupported"

static const char usage[] =
    "Usage: sh BUNDLE [OPTIONS] [test=True]\n\n"
    "Applies the Salt states in this file to this machine, and wipes what it unpacked.\n\n"
    "  --id NAME               which of its hosts this is (default: the host name)\n"
    "  --test                  a dry run: the same as test=True\n"
    "  --key FILE              this host's private key, if it is encrypted\n"
    "  --passphrase-file FILE  or its passphrase; else the terminal is asked\n"
    "  --out FORMAT            highstate, nested, json, yaml, txt, quiet or events\n"
    "  --out-file FILE         write the results there\n"
    "  --state-output MODE     full, terse, mixed or changes\n"
    "  --allow-unsupported     fail only the states that thinctl lacks\n"
    "  --detailed-exitcode     add up 2 (changes) and 4 (failures)\n\n"
    "Exit status: 0 if every state succeeded, 20 if not, 64 if nothing was run.\n";

static const struct setting own_options[] = {
	{ "host_key", SETTING_PATH, "--key", "FILE", .command_line_only = true },
	{ "passphrase_file", SETTING_PATH, "--passphrase-file", "FILE", .command_line_only = true },
	{ 0 },
};

struct opening {
	struct arena *arena;
	const struct bundle_launch *launch;
	struct command_line line;
	struct payload payload;
	struct age_party party;
};

static int
check_words(const struct opening *o, struct err *e)
{
	for (const char *const *word = o->line.words.items; *word != NULL; word++) {
		struct str value = str_of(*word);

		if (!str_skip(&value, "test=") ||
		    !value_is(yaml_scalar(o->arena, value), VALUE_BOOL))
			return err_set(e,
			    "'%s' is not known; a bundle takes its options and test=True or "
			    "test=False",
			    *word);
	}
	if (dict_get(o->line.options, "host_key") != NULL &&
	    dict_get(o->line.options, "passphrase_file") != NULL)
		return err_set(e, "give --key or --passphrase-file, not both");
	return 0;
}

static const char *
choose_id(struct opening *o, struct err *e)
{
	const struct value *hosts = dict_get(o->payload.manifest, "hosts");
	const char *id = dict_text(o->line.options, "id");
	char *own_name = arena_alloc(o->arena, HOST_NAME_MAX + 1);

	gethostname(own_name, HOST_NAME_MAX);
	id = id != NULL ? id : own_name;
	if (dict_get(hosts, id) == NULL)
		return err_null(e,
		    "the bundle was not built for '%s', but for %.200s; --id says which this "
		    "machine is",
		    id, value_join(o->arena, dict_keys(o->arena, hosts), ", ").ptr);
	dict_set_text(o->line.options, "id", id);
	return id;
}

static int
read_whole(const struct opening *o, const struct value *entry, struct age_party with,
    struct str *contents, struct err *e)
{
	struct section *section = payload_section(&o->payload, entry, with, e);

	return section != NULL ? section_read_all(o->arena, section, contents, e) : -1;
}

static int
find_key(struct opening *o, const struct value *host_entry, struct err *e)
{
	const struct value *identity = dict_get(o->payload.manifest, "identity");
	const char *key_file = dict_text(o->line.options, "host_key");
	const char *passphrase_file = dict_text(o->line.options, "passphrase_file");
	struct age_party secret = { 0 };
	struct str key;

	if (!value_truthy(dict_get(host_entry, "encrypted")))
		return key_file != NULL || passphrase_file != NULL ?
		    err_set(e, "the bundle is not encrypted, so it takes no key or passphrase") :
		    0;
	if (key_file == NULL && identity == NULL)
		return err_set(
		    e, "the bundle is encrypted to each host's key, which --key must give");
	if (key_file != NULL ?
		keys_read(o->arena, KEY_FOR_A_HOST, true, key_file, &key, e) < 0 :
		(secret.passphrase = passphrase_get(o->arena, passphrase_file, false, e)) == NULL ||
		    read_whole(o, identity, secret, &key, e) < 0)
		return -1;
	o->party.keys = list_of(o->arena, value_bytes(o->arena, key));
	return 0;
}

static struct value *
read_host(struct opening *o, struct err *e)
{
	const char *id = choose_id(o, e);
	const struct value *entry =
	    id != NULL ? dict_get(dict_get(o->payload.manifest, "hosts"), id) : NULL;
	struct str bytes;

	if (entry == NULL || find_key(o, entry, e) < 0 ||
	    read_whole(o, entry, o->party, &bytes, e) < 0)
		return NULL;
	struct value *data = codec_decode(o->arena, bytes, e);
	const struct value *secrets = list_of(o->arena, dict_get(data, "secrets"));

	if (!value_is_text(dict_get(data, "id"), id) ||
	    !value_is(dict_get(data, "opts"), VALUE_DICT) ||
	    !value_is(dict_get(data, "pillar"), VALUE_DICT))
		return err_null(e, "the bundle's data for '%s' is damaged", id);
	for (size_t i = 0; i < secrets->len; i++)
		if (secrets->items[i]->kind == VALUE_BYTES)
			secret_note(secrets->items[i]->str);
	return data;
}

/* Where the shim looks for a cached agent, so that it needs no upload. The engine is that too. */
static int
install_agent(const struct opening *o, struct thin *thin, struct err *e)
{
	struct arena *ar = o->arena;
	const char *dir = str_printf(ar, "%s/thinctl-thin-%s", path_dirname(ar, o->launch->run_dir),
	    o->launch->engine_digest);

	*thin = (struct thin){ .arch = thin_own_arch(ar),
		.path = path_join(ar, dir, "agent"),
		.agent_digest = o->launch->engine_digest };
	if (mkdir(dir, 0700) < 0 ||
	    rename(path_join(ar, o->launch->run_dir, "engine"), thin->path) < 0)
		return err_sys(e, "cannot create %s", thin->path);
	return 0;
}

static int
unpack(const struct opening *o, const struct value *data, struct job *job, struct err *e)
{
	struct arena *ar = o->arena;
	const char *dir = o->launch->run_dir;
	const struct value *envs = dict_get(o->payload.manifest, "environments");
	struct section *tree =
	    payload_section(&o->payload, dict_get(o->payload.manifest, "tree"), o->party, e);

	if (tree == NULL || tree_unpack(ar, tree, dir, e) == NULL)
		return -1;
	*job = (struct job){ .opts = dict_get(data, "opts"),
		.grains = dict_get(data, "grains"),
		.offline.pillar = dict_get(data, "pillar"),
		.offline.has_peers = value_truthy(dict_get(data, "has_peers")),
		.offline.downloads = path_join(ar, dir, TREE_SOURCES),
		.packages = fs_is_dir(path_join(ar, dir, TREE_PACKAGES)) ?
		    path_join(ar, dir, TREE_PACKAGES) :
		    NULL };
	dict_set(job->opts, "pillar_roots", dict_new(ar));
	if (dict_get(o->line.options, "allow_unsupported") != NULL)
		dict_set_bool(job->opts, "allow_unsupported", true);
	dict_set_text(job->opts, "config_dir", "/etc/salt");
	dict_set_text(job->opts, "ansible_core_path", path_join(ar, dir, TREE_PYTHON "/ansible"));
	dict_set_text(job->opts, "ansible_collections_path", path_join(ar, dir, TREE_PYTHON));
	dict_extend(
	    dict_ensure(job->opts, "mine_functions", VALUE_DICT), dict_get(data, "mine_functions"));
	struct value *roots = dict_new(ar);

	for (size_t i = 0; i < envs->len; i++)
		dict_put(roots, envs->items[i],
		    list_of(ar,
			value_printf(ar, "%s/" TREE_ROOTS "/%s", dir, envs->items[i]->str.ptr)));
	dict_set(job->opts, "file_roots", roots);
	return 0;
}

/* The command line of the thinctl that it stands for. */
static struct config
configure(struct opening *o)
{
	struct arena *ar = o->arena;
	const struct value *names = dict_get(o->payload.manifest, "apply");
	struct words words = words_new(ar);

	words_add(&words, "state.apply");
	if (names->len > 0)
		words_add(&words, str_printf(ar, "mods=%s", value_join(ar, names, ",").ptr));
	words_extend(&words, o->line.words.items);
	o->line.words = words;
	dict_set(o->line.options, "no_parse", value_text(ar, "mods"));
	dict_set_bool(o->line.options, "local", true);
	dict_set_bool(o->line.options, "ssh_wipe", true);
	dict_set_bool(o->line.options, "job_cache", false);
	dict_set_text(o->line.options, "thin_dir", path_dirname(ar, o->launch->run_dir));
	return config_of_options(ar, &o->line);
}

static int
open_and_run(struct opening *o, int fd, struct err *e)
{
	struct thin thin;
	struct job job;

	if (payload_open(&o->payload, o->arena, fd, e) < 0 || payload_check(&o->payload, e) == NULL)
		return -1;
	const struct value *data = read_host(o, e);
	mode_t inherited = umask(022);
	bool ready =
	    data != NULL && install_agent(o, &thin, e) == 0 && unpack(o, data, &job, e) == 0;

	umask(inherited);
	if (!ready)
		return -1;
	struct config config = configure(o);

	job.thins = &(struct thins){ &thin, 1 };
	return run_packed(&config, &job, e);
}

int
bundle_apply(struct arena *ar, const struct bundle_launch *launch, struct err *e)
{
	struct opening o = { .arena = ar, .launch = launch };

	if (command_line_parse(
		ar, settings_pick(ar, RUN_OPTIONS, own_options), launch->argv, &o.line, e) < 0 ||
	    check_words(&o, e) < 0)
		return -1;
	if (dict_get(o.line.options, "help") != NULL)
		return fd_write(STDOUT_FILENO, str_of(usage)) < 0 ? err_sys(e, "cannot write") : 0;
	log_set_level(program_log_level(dict_text(o.line.options, "log_level"), LOG_LEVEL_WARNING));
	int fd = open(launch->file, O_RDONLY | O_CLOEXEC | O_NOCTTY);

	if (fd < 0)
		return err_sys(e, "cannot open %s", launch->file);
	int status = open_and_run(&o, fd, e);

	close(fd);
	return status;
}
