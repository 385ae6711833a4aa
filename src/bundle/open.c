#include <fcntl.h>
#include <limits.h>
#include <stdio.h>
#include <sys/stat.h>
#include <unistd.h>

#include "base/arena.h"
#include "base/err.h"
#include "base/fs.h"
#include "base/path.h"
#include "base/secret.h"
#include "base/str.h"
#include "bundle/format/keys.h"
#include "bundle/format/payload.h"
#include "bundle/format/tree.h"
#include "bundle/offline/stand_in.h"
#include "bundle/open.h"
#include "data/container.h"
#include "data/show.h"
#include "data/value.h"
#include "fleet/job/job.h"
#include "fleet/session/thin.h"
#include "sls/python/tree.h"
#include "wire/codec.h"

struct opening {
	struct arena *arena;
	const struct bundle_launch *launch;
	const struct value *options;
	passphrase_getter *get_passphrase;
	struct payload payload;
	struct age_party party;
};

static const char *
choose_id(struct opening *o, struct err *e)
{
	const struct value *hosts = dict_get(o->payload.manifest, "hosts");
	const char *id = dict_text(o->options, "id");
	char *own_name = arena_alloc(o->arena, HOST_NAME_MAX + 1);

	gethostname(own_name, HOST_NAME_MAX);
	id = id != NULL ? id : own_name;
	if (dict_get(hosts, id) == NULL)
		return err_null(e,
		    "the bundle was not built for '%s', but for %.200s; --id says which this "
		    "machine is",
		    id, value_join(o->arena, dict_keys(o->arena, hosts), ", ").ptr);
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
	const char *key_file = dict_text(o->options, "host_key");
	const char *passphrase_file = dict_text(o->options, "passphrase_file");
	struct age_party secret = { 0 };
	struct str key;

	if (!value_truthy(dict_get(host_entry, "encrypted")))
		return key_file != NULL || passphrase_file != NULL ?
		    err_set(e, "the bundle is not encrypted, so it takes no key or passphrase") :
		    0;
	if (key_file == NULL && identity == NULL)
		return err_set(
		    e, "the bundle is encrypted to each host's key, which --key must give");
	if (key_file != NULL ? keys_read(o->arena, KEY_FOR_A_HOST, true, key_file, &key, e) < 0 :
			       (secret.passphrase = o->get_passphrase(
				    o->arena, passphrase_file, false, e)) == NULL ||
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

/* The engine is the agent too. It goes where the shim looks for a cached one, so none is uploaded.
 */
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

/* The master's folders mean nothing here, and what they held is packed in one. */
static void
set_python_folders(struct arena *ar, struct value *opts, const char *dir)
{
	const char *salt = path_join(ar, dir, TREE_PYTHON "/" TREE_PYTHON_SALT);
	struct str name;

	for (struct str rest = STR(PYTHON_FOLDER_SETTINGS); str_next_word(&rest, &name);)
		dict_take(opts, str_dup(ar, name));
	list_add_text(dict_ensure(opts, "module_dirs", VALUE_LIST),
	    path_join(ar, dir, TREE_PYTHON "/" TREE_PYTHON_OUTSIDE));
	dict_set(opts, "salt_path", fs_is_file(salt) ? value_text(ar, salt) : value_bool(false));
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
		.offline.stand_in = &bundle_stand_in,
		.offline.unpacked = path_dirname(ar, dir),
		.offline.allow_network = dict_get(o->options, "allow_network") != NULL,
		.offline.pillar = dict_get(data, "pillar"),
		.offline.answers =
		    dict_get(data, "answers") != NULL ? dict_get(data, "answers") : dict_new(ar),
		.offline.has_peers = value_truthy(dict_get(data, "has_peers")),
		.offline.downloads = path_join(ar, dir, TREE_SOURCES),
		.packages = fs_is_dir(path_join(ar, dir, TREE_PACKAGES)) ?
		    path_join(ar, dir, TREE_PACKAGES) :
		    NULL };
	dict_set(job->opts, "pillar_roots", dict_new(ar));
	if (dict_get(o->options, "allow_unsupported") != NULL)
		dict_set_bool(job->opts, "allow_unsupported", true);
	dict_set_text(job->opts, "config_dir", "/etc/salt");
	dict_set_text(job->opts, "ansible_core_path", path_join(ar, dir, TREE_PYTHON "/ansible"));
	dict_set_text(job->opts, "ansible_collections_path", path_join(ar, dir, TREE_PYTHON));
	set_python_folders(ar, job->opts, dir);
	dict_extend(
	    dict_ensure(job->opts, "mine_functions", VALUE_DICT), dict_get(data, "mine_functions"));
	struct value *roots = dict_new(ar);

	for (size_t i = 0; i < envs->len; i++)
		dict_put(roots, envs->items[i],
		    list_of(ar,
			value_text(
			    ar, path_join(ar, dir, tree_root_of(ar, envs->items[i]->str.ptr)))));
	dict_set(job->opts, "file_roots", roots);
	return 0;
}

static int
open_payload(struct opening *o, int fd, struct opened_bundle *opened, struct err *e)
{
	struct thins *thins = ARENA_NEW(o->arena, struct thins);

	if (payload_open(&o->payload, o->arena, fd, e) < 0 || payload_check(&o->payload, e) == NULL)
		return -1;
	const struct value *data = read_host(o, e);

	if (data == NULL)
		return -1;
	*thins = (struct thins){ ARENA_NEW(o->arena, struct thin), 1 };
	mode_t inherited = umask(022);
	int rc = install_agent(o, thins->items, e) < 0 ? -1 : unpack(o, data, &opened->job, e);

	umask(inherited);
	opened->job.thins = thins;
	opened->id = dict_text(data, "id");
	opened->apply = dict_get(o->payload.manifest, "apply");
	return rc;
}

int
bundle_open(struct arena *ar, const struct bundle_launch *launch, const struct value *options,
    passphrase_getter *get_passphrase, struct opened_bundle *opened, struct err *e)
{
	struct opening o = {
		.arena = ar, .launch = launch, .options = options, .get_passphrase = get_passphrase
	};
	int fd = open(launch->file, O_RDONLY | O_CLOEXEC | O_NOCTTY);

	if (fd < 0)
		return err_sys(e, "cannot open %s", launch->file);
	int rc = open_payload(&o, fd, opened, e);

	close(fd);
	return rc;
}
