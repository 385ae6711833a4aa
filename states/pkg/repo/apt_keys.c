#include <sys/stat.h>
#include <ctype.h>
#include <string.h>

#include "base/ascii.h"
#include "base/buf.h"
#include "base/err.h"
#include "base/fs.h"
#include "base/macros.h"
#include "base/path.h"
#include "base/str.h"
#include "data/args.h"
#include "data/container.h"
#include "data/show.h"
#include "data/value.h"
#include "states/lib/openpgp.h"
#include "states/lib/paths.h"
#include "states/lib/perms.h"
#include "states/lib/remove.h"
#include "states/lib/writer.h"
#include "states/pkg/managers/fetch.h"
#include "states/pkg/managers/manager.h"
#include "states/pkg/repo/apt_keys.h"
#include "states/pkg/repo/ppa.h"
#include "states/pkg/repo/repo.h"
#include "thin/agent.h"
#include "thin/function.h"
#include "thin/state.h"

#define TRUSTED_FILE "/etc/apt/trusted.gpg"
#define TRUSTED_DIR "/etc/apt/trusted.gpg.d"
#define KEYRINGS_DIR "/etc/apt/keyrings"
#define SHORT_ID_LENGTH 8
#define LONG_ID_LENGTH 16
#define FINGERPRINT_LENGTH 40

/* YAML reads an ID such as 0x1A2B as a number, and one of decimal digits too. */
static const char *
plain_id(struct pkg *p, const struct value *id)
{
	struct str text = value_show(p->arena, id);

	if (id->kind == VALUE_INT && text.len != SHORT_ID_LENGTH && text.len != LONG_ID_LENGTH)
		text = str_of(str_printf(p->arena, "%08jx", (uintmax_t)id->integer));
	str_skip(&text, "0x");
	char *plain = str_replace(p->arena, text, " ", "");

	for (char *c = plain; *c != '\0'; c++)
		*c = (char)toupper((unsigned char)*c);
	if (strlen(plain) < SHORT_ID_LENGTH || !str_only(str_of(plain), ASCII_DIGITS "ABCDEF"))
		return err_null(p->err, "%s is not the ID of a key", value_repr(p->arena, id));
	return plain;
}

/* The keyrings in `dir` or, if that is NULL, those that apt trusts for all sources. */
static struct value *
keyrings(struct pkg *p, const char *dir)
{
	struct value *paths = list_new(p->arena);

	if (dir == NULL)
		list_add_text(paths, TRUSTED_FILE);
	if (repo_find_files(p, dir != NULL ? dir : TRUSTED_DIR, ".gpg", paths) < 0 ||
	    repo_find_files(p, dir != NULL ? dir : TRUSTED_DIR, ".asc", paths) < 0)
		return NULL;
	return paths;
}

/* Those for all sources, and those that `signed-by` usually names. */
static struct value *
all_keyrings(struct pkg *p)
{
	struct value *paths = keyrings(p, NULL);
	const struct value *more = paths != NULL ? keyrings(p, KEYRINGS_DIR) : NULL;

	if (more == NULL)
		return NULL;
	list_extend(paths, more);
	return paths;
}

/* Where a repository's keys count: in its `keyring` or, if that is NULL, in the general ones. */
static struct value *
keyrings_for(struct pkg *p, const char *keyring)
{
	return keyring != NULL ? list_of(p->arena, value_text(p->arena, keyring)) :
				 keyrings(p, NULL);
}

/* One that is missing is empty. */
static int
read_keyring(struct pkg *p, const char *path, struct str *packets)
{
	struct stat info;
	int found = paths_inspect_target(p->task, path, &info);

	*packets = STR("");
	if (found <= 0)
		return found;
	if (fs_read(p->arena, path, packets, p->err) < 0)
		return -1;
	return openpgp_dearmor(p->arena, *packets, packets, p->err) < 0 ?
	    err_wrap(p->err, "%s", path) :
	    0;
}

/* apt tells a keyring's format by its name. */
static int
write_keyring(struct pkg *p, const char *path, struct str packets)
{
	if (packets.len == 0)
		return remove_path(p->task, path);
	struct perms perms = PERMS_ANY;

	perms.mode = 0755;
	if (perms_make_dirs(p->task, &perms, path_dirname(p->arena, path)) < 0)
		return -1;
	return writer_replace(p->task, path,
	    str_ends(str_of(path), ".asc") ? openpgp_armor(p->arena, packets) : packets,
	    repo_perms(fs_exists(path)));
}

/* The keys that have this ID, or all others. */
static struct str
select_keys(struct arena *ar, struct str packets, const char *id, bool matching)
{
	struct buf selected = buf_new(ar);
	struct openpgp_key key;

	while (openpgp_next_key(ar, &packets, &key))
		if (openpgp_key_is(&key, id) == matching)
			buf_add(&selected, key.packets);
	if (!matching)
		buf_add(&selected, packets);
	return buf_str(&selected);
}

/* Whether one of the keyrings has the key: 1, 0 or -1. `paths` is NULL after an error. */
static int
is_known(struct pkg *p, const char *id, const struct value *paths)
{
	struct str packets;

	for (size_t i = 0; paths != NULL && i < paths->len; i++) {
		if (read_keyring(p, paths->items[i]->str.ptr, &packets) < 0)
			return -1;
		if (select_keys(p->arena, packets, id, true).len > 0) {
			state_note_managed(p->task, paths->items[i]->str.ptr);
			return 1;
		}
	}
	return paths != NULL ? 0 : -1;
}

/* How many of a list of IDs are in the keyrings, or -1. */
static int
count_known(struct pkg *p, const struct value *ids, const struct value *paths)
{
	int count = 0;

	for (size_t i = 0; i < ids->len; i++) {
		const char *id = plain_id(p, ids->items[i]);
		int known = id != NULL ? is_known(p, id, paths) : -1;

		if (known < 0)
			return -1;
		count += known;
	}
	return count;
}

int
apt_keys_any_trusted(struct pkg *p, const struct value *ids)
{
	int count = count_known(p, ids, all_keyrings(p));

	return MIN_OF(count, 1);
}

/* Each key that is trusted for all sources gets a file of its own, named by its fingerprint. */
static int
trust_generally(struct pkg *p, struct str packets)
{
	struct openpgp_key key;

	while (openpgp_next_key(p->arena, &packets, &key)) {
		const char *path = str_printf(
		    p->arena, TRUSTED_DIR "/%s.gpg", key.fingerprints->items[0]->str.ptr);

		state_note_managed(p->task, path);
		if (write_keyring(p, path, key.packets) < 0)
			return -1;
	}
	return 0;
}

/* A keyring's other keys stay, since other repositories may depend on them. */
static int
install_keys(struct pkg *p, struct str packets, const char *keyring)
{
	struct buf all = buf_new(p->arena);
	struct openpgp_key key;
	struct str others;

	if (keyring == NULL)
		return trust_generally(p, packets);
	if (read_keyring(p, keyring, &others) < 0)
		return -1;
	for (struct str rest = packets; openpgp_next_key(p->arena, &rest, &key);)
		others = select_keys(p->arena, others, key.fingerprints->items[0]->str.ptr, false);
	buf_add(&all, select_keys(p->arena, others, "", true));
	buf_add(&all, packets);
	return write_keyring(p, keyring, buf_str(&all));
}

/* The keys in `key_url` or `key_text`. */
static int
given_keys(struct pkg *p, const struct repo_args *a, struct str *packets)
{
	*packets = str_of(a->key_text != NULL ? a->key_text : "");
	if ((a->key_url != NULL && pkg_fetch(p, a->key_url, packets) < 0) ||
	    openpgp_dearmor(p->arena, *packets, packets, p->err) < 0)
		return -1;
	if (select_keys(p->arena, *packets, "", true).len == 0)
		return err_set(p->err, "the repository's key is not an OpenPGP public key");
	return 0;
}

/* Without fetching a key there is no telling which file holds it, so all that may are kept. */
static int
note_general_keys(struct pkg *p)
{
	const struct value *paths = keyrings(p, TRUSTED_DIR);

	for (size_t i = 0; paths != NULL && i < paths->len; i++) {
		const char *name = path_basename(paths->items[i]->str.ptr);

		if (strspn(name, ASCII_HEX) >= FINGERPRINT_LENGTH)
			state_note_managed(p->task, paths->items[i]->str.ptr);
	}
	return paths != NULL ? 0 : -1;
}

int
apt_keys_missing(struct pkg *p, const struct repo_args *a, const char *keyring)
{
	struct value *ids = container_clone(p->arena, a->keyid);
	struct openpgp_key key;
	struct str packets;

	if (ids->len == 0 &&
	    (a->key_url != NULL ? !pkg_source_is_fixed(a->key_url) : a->key_text == NULL)) {
		if (keyring == NULL)
			return note_general_keys(p);
		return read_keyring(p, keyring, &packets) < 0 ? -1 : packets.len == 0;
	}
	if (ids->len == 0 && given_keys(p, a, &packets) < 0)
		return -1;
	while (a->keyid->len == 0 && openpgp_next_key(p->arena, &packets, &key))
		list_extend(ids, key.fingerprints);
	int known = count_known(p, ids, keyrings_for(p, keyring));

	return known < 0 ? -1 : (size_t)known < ids->len;
}

/* A key server speaks HTTP, by default on a port of its own. */
static const char *
lookup_url(struct arena *ar, const char *keyserver, const char *id)
{
	struct str host = str_trim(str_of(keyserver));
	bool secure = str_skip(&host, "hkps://") || str_skip(&host, "https://");
	bool web = secure || str_skip(&host, "http://");

	str_skip(&host, "hkp://");
	host = str_slice(host, 0, str_find(host, STR("/")));
	return str_printf(ar, "%s://%.*s%s/pks/lookup?op=get&options=mr&search=0x%s",
	    secure ? "https" : "http", STR_ARG(host),
	    web || str_find(host, STR(":")) != STR_NOT_FOUND ? "" : ":11371", id);
}

/* Of what the server sends, only the key that was asked for is taken. */
static int
receive(struct pkg *p, const char *keyserver, const struct value *given_id, const char *keyring)
{
	const char *id = plain_id(p, given_id);
	int known = id != NULL ? is_known(p, id, keyrings_for(p, keyring)) : -1;
	struct str packets;

	if (known != 0)
		return known < 0 ? -1 : 0;
	if (pkg_fetch(p, lookup_url(p->arena, keyserver, id), &packets) < 0 ||
	    openpgp_dearmor(p->arena, packets, &packets, p->err) < 0)
		return err_wrap(p->err, "fetch the key %s", id);
	struct str key = select_keys(p->arena, packets, id, true);
	if (key.len == 0)
		return err_set(p->err, "the key server did not send the key %s", id);
	return install_keys(p, key, keyring);
}

int
apt_keys_provide(struct pkg *p, const struct repo_args *a, const char *keyring)
{
	bool from_ppa = a->keyid->len == 0 && a->key_url == NULL && a->key_text == NULL;
	const struct value *ids = from_ppa ? ppa_key_ids(p, a->repo) : a->keyid;
	struct str packets;

	if (ids == NULL)
		return -1;
	for (size_t i = 0; i < ids->len; i++)
		if (receive(p, a->keyserver != NULL ? a->keyserver : PPA_KEYSERVER, ids->items[i],
			keyring) < 0)
			return -1;
	if (ids->len > 0)
		return 0;
	return given_keys(p, a, &packets) < 0 ? -1 : install_keys(p, packets, keyring);
}

int
apt_keys_remove(struct pkg *p, const struct value *given_id, const char *dir)
{
	const char *id = plain_id(p, given_id);
	const struct value *paths = dir != NULL ? keyrings(p, dir) : all_keyrings(p);
	struct str packets;

	if (id == NULL || paths == NULL)
		return -1;
	for (size_t i = 0; i < paths->len; i++) {
		const char *path = paths->items[i]->str.ptr;

		if (read_keyring(p, path, &packets) < 0)
			return -1;
		struct str others = select_keys(p->arena, packets, id, false);
		if (others.len < packets.len && write_keyring(p, path, others) < 0)
			return -1;
	}
	return 0;
}

struct key_args {
	struct repo_args repo;
	const char *keydir;
	const char *keyfile;
	struct value *others;
};

static const struct arg_spec location_spec[] = {
	ARG_NAMED("aptkey", struct key_args, repo.aptkey, ARG_BOOL,
	    "use the keys that are trusted for every repository", .fallback = "True"),
	ARG_NAMED("keydir", struct key_args, keydir, ARG_PATH, "or else those in this directory",
	    .fallback = KEYRINGS_DIR),
	ARG_NAMED("others", struct key_args, others, ARG_KEYWORDS, "any other arguments"),
	{ 0 },
};

static const struct arg_spec add_spec[] = {
	ARG_NAMED("path", struct key_args, repo.key_url, ARG_TEXT, "the source of the key",
	    .roles = ROLE_SOURCE),
	ARG_NAMED("text", struct key_args, repo.key_text, ARG_TEXT, "or the key"),
	ARG_NAMED("keyserver", struct key_args, repo.keyserver, ARG_TEXT, "or where to fetch it",
	    .roles = ROLE_NEEDS_NETWORK),
	ARG_NAMED("keyid", struct key_args, repo.keyid, ARG_LIST, "its ID there"),
	ARG_NAMED("saltenv", struct key_args, repo.saltenv, ARG_TEXT,
	    "the environment of a salt:// path"),
	ARGS_FROM(struct key_args, repo, location_spec),
	ARG_NAMED("keyfile", struct key_args, keyfile, ARG_TEXT, "the name of its file in keydir"),
	{ 0 },
};

static const struct arg_spec delete_spec[] = {
	ARG_NAMED("name", struct key_args, repo.repo, ARG_TEXT, "ppa:OWNER/NAME, for keyid_ppa",
	    .fallback = "''"),
	ARGS_FROM(struct key_args, repo, location_spec),
	ARG_NAMED("keyid", struct key_args, repo.keyid, ARG_LIST, "the ID of the key"),
	ARG_NAMED("keyid_ppa", struct key_args, repo.keyid_ppa, ARG_BOOL,
	    "ask Launchpad for the ID", .roles = ROLE_NEEDS_NETWORK),
	{ 0 },
};

static int
open_apt(struct task *t, struct pkg *p)
{
	if (pkg_open(t, NULL, p) < 0)
		return -1;
	return p->manager == &pkg_apt ? 0 : pkg_cannot(p, "managing keys");
}

static struct value *
function_add_repo_key(struct task *t, const void *args)
{
	struct key_args a = *(const struct key_args *)args;
	struct task elsewhere = *t;
	struct pkg p;

	if (a.repo.saltenv != NULL)
		elsewhere.saltenv = a.repo.saltenv;
	if (a.repo.key_url != NULL || a.repo.key_text != NULL)
		a.repo.keyid = list_new(t->arena);
	else if (a.repo.keyserver == NULL || a.repo.keyid->len == 0)
		return err_null(t->err, "path, text, or both keyserver and keyid are needed");
	if (a.keyfile == NULL && a.repo.key_url != NULL)
		a.keyfile = path_basename(a.repo.key_url);
	if (!a.repo.aptkey && a.keyfile == NULL)
		return err_null(t->err, "aptkey=False needs keyfile");
	if (open_apt(&elsewhere, &p) < 0 ||
	    apt_keys_provide(
		&p, &a.repo, a.repo.aptkey ? NULL : path_join(t->arena, a.keydir, a.keyfile)) < 0)
		return NULL;
	return value_bool(true);
}

static struct value *
function_del_repo_key(struct task *t, const void *args)
{
	const struct key_args *a = args;
	struct pkg p;

	if (open_apt(t, &p) < 0)
		return NULL;
	const struct value *ids = a->repo.keyid_ppa ? ppa_key_ids(&p, a->repo.repo) : a->repo.keyid;
	if (ids == NULL)
		return NULL;
	if (ids->len != 1)
		return err_null(t->err, "one keyid, or keyid_ppa, is needed");
	return apt_keys_remove(&p, ids->items[0], a->repo.aptkey ? NULL : a->keydir) < 0 ?
	    NULL :
	    ids->items[0];
}

static struct value *
function_get_repo_keys(struct task *t, const void *args)
{
	const struct key_args *a = args;

	struct value *keys = dict_new(t->arena);
	struct openpgp_key key;
	struct str packets;
	struct pkg p;

	if (open_apt(t, &p) < 0)
		return NULL;
	const struct value *paths = keyrings(&p, a->repo.aptkey ? NULL : a->keydir);

	if (paths == NULL)
		return NULL;
	for (size_t i = 0; i < paths->len; i++) {
		if (read_keyring(&p, paths->items[i]->str.ptr, &packets) < 0)
			return NULL;
		while (openpgp_next_key(t->arena, &packets, &key)) {
			struct value *fingerprint = key.fingerprints->items[0];
			const char *id =
			    fingerprint->str.ptr + fingerprint->str.len - LONG_ID_LENGTH;
			struct value *info = dict_ensure(keys, id, VALUE_DICT);

			dict_set_text(info, "keyid", id);
			dict_set(info, "fingerprint", fingerprint);
			dict_set_text(info, "uid", key.user);
		}
	}
	return keys;
}

const struct function_def pkg_key_functions[] = {
	DEFINE("pkg.add_repo_key", "Trust a key for apt's repositories.", add_spec, struct key_args,
	    function_add_repo_key),
	DEFINE("pkg.del_repo_key", "Remove a key from apt's keyrings.", delete_spec,
	    struct key_args, function_del_repo_key),
	DEFINE("pkg.get_repo_keys", "The keys that apt trusts, by ID.", location_spec,
	    struct key_args, function_get_repo_keys),
	{ .run = NULL },
};
