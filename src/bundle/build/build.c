#include <stdio.h>
#include <string.h>
#include <sys/stat.h>
#include <unistd.h>

#include "base/arena.h"
#include "base/buf.h"
#include "base/cleaner.h"
#include "base/encode.h"
#include "base/err.h"
#include "base/fs.h"
#include "base/log.h"
#include "base/path.h"
#include "base/random.h"
#include "base/regex.h"
#include "base/str.h"
#include "bundle/build/build.h"
#include "bundle/build/describe.h"
#include "bundle/build/members.h"
#include "bundle/build/plan.h"
#include "bundle/build/withheld.h"
#include "bundle/format/age.h"
#include "bundle/format/keys.h"
#include "bundle/format/launcher.h"
#include "bundle/format/payload.h"
#include "bundle/format/tree.h"
#include "data/compare.h"
#include "data/container.h"
#include "data/show.h"
#include "data/value.h"
#include "fleet/session/thin.h"
#include "sls/files/roots.h"
#include "wire/codec.h"

struct builder {
	struct arena *arena;
	const struct bundle_plan *plan;
	struct payload_writer writer;
	struct value *manifest;
	struct str signing_key; /* empty for none */
	struct value *host_keys; /* ID: its public key */
	const char *passphrase;
	char identity[KEY_SIZE]; /* the key that the passphrase opens */
	struct value *identity_public;
};

static int
read_keys(struct builder *b, passphrase_getter *get_passphrase, struct err *e)
{
	const struct value *options = b->plan->options;
	const char *dir = dict_text(options, "encrypt_to");
	unsigned char half[KEY_SIZE];
	struct str key;

	if (dict_text(options, "signing_key") != NULL &&
	    keys_read(b->arena, KEY_FOR_SIGNING, true, dict_text(options, "signing_key"),
		&b->signing_key, e) < 0)
		return -1;
	for (size_t i = 0; dir != NULL && i < b->plan->hosts->len; i++) {
		struct value *id = b->plan->hosts->keys[i];

		if (keys_read(b->arena, KEY_FOR_A_HOST, false,
			str_printf(b->arena, "%s/%s.pub", dir, id->str.ptr), &key, e) < 0)
			return -1;
		dict_put(b->host_keys, id, value_bytes(b->arena, key));
	}
	if (dict_get(options, "passphrase") == NULL && dict_get(options, "passphrase_file") == NULL)
		return 0;
	random_fill(b->identity, KEY_SIZE);
	if (!keys_public_half((struct str){ b->identity, KEY_SIZE }, half))
		return err_set(e, "OpenSSL has no X25519");
	b->identity_public = value_bytes(b->arena, (struct str){ (const char *)half, KEY_SIZE });
	b->passphrase = get_passphrase(b->arena, dict_text(options, "passphrase_file"), true, e);
	return b->passphrase != NULL ? 0 : -1;
}

/* Templates see the master's settings, so these go along with the pillar. */
static void
warn_of_credentials(const struct builder *b)
{
	const struct value *opts = dict_get(dict_get(b->plan->hosts->items[0], "data"), "opts");
	struct err ignored;

	for (size_t i = 0; i < opts->len; i++) {
		const char *name = value_show_text(b->arena, opts->keys[i]);
		const char *text =
		    str_printf(b->arena, "%s %s", name, value_repr(b->arena, opts->items[i]));

		/* secret_pillar only holds patterns for the names of secrets. */
		if (strcmp(name, "secret_pillar") != 0 &&
		    regex_test(b->arena, STR("passw|secret|token"), REGEX_BYTES | REGEX_IGNORECASE,
			str_of(text), &ignored) > 0)
			log_warning("the setting '%s' may hold a secret, which whoever has the "
				    "bundle can read",
			    name);
	}
}

/* Says here what would otherwise show only on the host, across the gap. */
static int
judge_states(const struct bundle_plan *plan, struct err *e)
{
	const struct value *unsupported = bundle_plan_collect(plan, "unsupported");
	const struct value *installs = bundle_plan_collect(plan, "repositories");

	for (size_t i = 0; dict_get(plan->options, "packages") == NULL && i < installs->len; i++)
		log_warning("%s, and without --packages it has only those of the host",
		    installs->items[i]->str.ptr);
	if (unsupported->len == 0 || value_truthy(dict_get(plan->opts, "allow_unsupported")))
		return 0;
	return err_set(e, "%s\nWith --allow-unsupported, the bundle fails only these states.",
	    value_join(plan->arena, unsupported, "\n").ptr);
}

static int
judge_secrets(struct builder *b, struct err *e)
{
	const struct bundle_plan *plan = b->plan;
	bool encrypts = b->host_keys->len > 0 || b->passphrase != NULL;
	const char *with_secrets = NULL;
	size_t with_pillar = 0;

	for (size_t i = plan->hosts->len; i-- > 0;) {
		if (value_truthy(dict_get(plan->hosts->items[i], "has_secrets")))
			with_secrets = plan->hosts->keys[i]->str.ptr;
		with_pillar +=
		    value_truthy(dict_get(dict_get(plan->hosts->items[i], "data"), "pillar"));
	}
	if (!encrypts && dict_get(plan->options, "encrypt_tree") != NULL)
		return err_set(e, "--encrypt-tree needs --encrypt-to or --passphrase");
	if (!encrypts && with_secrets != NULL &&
	    dict_get(plan->options, "plaintext_secrets") == NULL)
		return err_set(e,
		    "the pillar of %s holds values from a store of secrets; use --encrypt-to or "
		    "--passphrase, or else --plaintext-secrets",
		    with_secrets);
	if (!encrypts && with_pillar > 1)
		log_warning("whoever has this bundle can read the pillar of %zu hosts; "
			    "--encrypt-to gives each only its own",
		    with_pillar);
	if (!encrypts)
		warn_of_credentials(b);
	dict_set_bool(b->manifest, "readable_secrets", !encrypts && with_secrets != NULL);
	return 0;
}

/* `keys` is a list of public keys; the passphrase's is added to them. NULL if that makes none. */
static const struct age_party *
recipients(struct builder *b, struct value *keys)
{
	struct age_party *party = ARENA_NEW(b->arena, struct age_party);

	if (b->identity_public != NULL)
		list_add(keys, b->identity_public);
	party->keys = keys;
	return keys->len > 0 ? party : NULL;
}

static struct value *
write_section(struct builder *b, const struct age_party *to, struct str contents, struct err *e)
{
	struct sink sink = payload_sink(&b->writer);

	return payload_begin_section(&b->writer, to, e) < 0 ||
		sink.write(sink.context, contents, e) < 0 ?
	    NULL :
	    payload_end_section(&b->writer, e);
}

static int
write_hosts(struct builder *b, struct err *e)
{
	struct arena *ar = b->arena;
	const struct value *hosts = b->plan->hosts;
	struct value *entries = dict_ensure(b->manifest, "hosts", VALUE_DICT);
	struct value *names = container_new(ar, VALUE_SET);
	struct value *entry;

	for (size_t i = 0; i < hosts->len; i++) {
		const struct value *sls = dict_get(hosts->items[i], "sls");
		struct buf bytes = buf_new(ar);

		if (codec_encode(&bytes, dict_get(hosts->items[i], "data"), e) < 0 ||
		    (entry = write_section(b,
			 recipients(b, list_of(ar, dict_find(b->host_keys, hosts->keys[i]))),
			 buf_str(&bytes), e)) == NULL)
			return -1;
		dict_put(entries, hosts->keys[i], entry);
		for (size_t k = 0; k < sls->len; k++)
			set_add(names, sls->items[k]);
	}
	dict_set(b->manifest, "sls", value_sorted_keys(ar, names));
	if (b->passphrase == NULL)
		return 0;
	if ((entry = write_section(b, &(struct age_party){ .passphrase = b->passphrase },
		 (struct str){ b->identity, KEY_SIZE }, e)) == NULL)
		return -1;
	dict_set(b->manifest, "identity", entry);
	return 0;
}

static struct value *
write_tree(struct builder *b, const struct value *members, struct err *e)
{
	struct value *keys = list_new(b->arena);

	list_extend(keys, b->host_keys);
	if (payload_begin_section(&b->writer,
		dict_get(b->plan->options, "encrypt_tree") != NULL ? recipients(b, keys) : NULL,
		e) < 0)
		return NULL;
	struct value *listing = tree_pack(b->arena, members, payload_sink(&b->writer), e);
	struct value *entry = listing != NULL ? payload_end_section(&b->writer, e) : NULL;

	if (entry == NULL)
		return NULL;
	dict_set(b->manifest, "tree", entry);
	return listing;
}

/* In one order, so that the order of the options does not change the bundle. */
static struct value *
architectures(const struct builder *b)
{
	struct arena *ar = b->arena;
	struct str joined = value_join(ar, list_of(ar, dict_get(b->plan->options, "arch")), ",");
	const struct value *names =
	    list_split(ar, value_text(ar, joined.len > 0 ? joined.ptr : thin_own_arch(ar)), ",");
	struct value *chosen = container_new(ar, VALUE_SET);

	for (size_t i = 0; i < names->len; i++)
		if (!value_is_text(names->items[i], "none"))
			set_add(chosen, value_text(ar, thin_arch_of(names->items[i]->str.ptr)));
	return value_sorted_keys(ar, chosen);
}

/* The old signature goes first, so that it never stands beside a file that it is not for. */
static int
publish(const struct builder *b, const char *draft, const char *digest, struct err *e)
{
	const char *path = dict_text(b->plan->options, "bundle_file");
	const char *signature_path = str_printf(b->arena, "%s.sig", path);
	struct str signature = STR("");

	if (b->signing_key.len > 0 &&
	    keys_sign(
		b->arena, b->signing_key, hex_decode(b->arena, str_of(digest)), &signature, e) < 0)
		return -1;
	unlink(signature_path);
	if (rename(draft, path) < 0)
		return err_sys(e, "cannot write %s", path);
	if (signature.len > 0)
		return fs_replace(signature_path, signature, 0644, e);
	log_warning("%s is not signed; --key would sign it", path);
	return 0;
}

static struct value *
build_in(struct builder *b, const char *work, struct err *e)
{
	struct arena *ar = b->arena;
	struct roots roots = roots_of_files(ar, b->plan->opts);
	const char *draft = path_join(ar, work, "bundle");
	struct str launcher;

	dict_set_text(b->manifest, "thinctl", PACKAGE_VERSION);
	dict_set(b->manifest, "architectures", architectures(b));
	dict_set(b->manifest, "apply", b->plan->apply);
	dict_set(b->manifest, "environments", roots_envs(ar, &roots));
	if (mkdir(work, 0700) < 0)
		return err_null_sys(
		    e, "cannot write beside %s", dict_text(b->plan->options, "bundle_file"));
	const struct value *members = bundle_members(b->plan, work, e);

	if (members == NULL ||
	    launcher_build(ar, dict_get(b->manifest, "architectures"), &launcher, e) < 0 ||
	    payload_create(&b->writer, ar, draft, launcher, e) < 0 || write_hosts(b, e) < 0)
		return NULL;
	struct value *listing = write_tree(b, members, e);
	const char *digest = listing != NULL ? payload_finish(&b->writer, b->manifest, e) : NULL;

	if (digest == NULL || publish(b, draft, digest, e) < 0)
		return NULL;
	return describe_bundle(ar, b->manifest, b->writer.size, digest, listing);
}

static int
remove_work(const void *work, struct err *e)
{
	return fs_remove(work, e);
}

struct value *
bundle_build(const struct bundle_plan *plan, passphrase_getter *get_passphrase, struct err *e)
{
	struct arena *ar = plan->arena;
	struct builder b = { .arena = ar,
		.plan = plan,
		.writer = { .fd = -1 },
		.manifest = dict_new(ar),
		.host_keys = dict_new(ar) };
	const char *work = fs_name_beside(ar, dict_text(plan->options, "bundle_file"));
	struct cleaner cleaner;

	if (withheld_is_private_key(dict_text(plan->options, "bundle_file")))
		return err_null(e, "%s is a private key, which the bundle would replace",
		    dict_text(plan->options, "bundle_file"));
	if (judge_states(plan, e) < 0 || read_keys(&b, get_passphrase, e) < 0 ||
	    judge_secrets(&b, e) < 0 || cleaner_start(&cleaner, remove_work, work, e) < 0)
		return NULL;
	struct value *description = build_in(&b, work, e);

	fd_close(&b.writer.fd);
	cleaner_finish(&cleaner, 0);
	return description;
}
