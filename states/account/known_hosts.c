#include <inttypes.h>
#include <string.h>
#include <unistd.h>

#include "base/buf.h"
#include "base/err.h"
#include "base/line.h"
#include "base/path.h"
#include "base/str.h"
#include "base/words.h"
#include "data/args.h"
#include "data/container.h"
#include "data/show.h"
#include "data/value.h"
#include "states/account/host_name.h"
#include "states/account/key_file.h"
#include "states/account/known_hosts.h"
#include "states/account/lookup.h"
#include "states/account/public_key.h"
#include "states/lib/paths.h"
#include "states/lib/text_file.h"
#include "thin/accounts.h"
#include "thin/agent.h"
#include "thin/tool.h"

#define SYSTEM_FILE "/etc/ssh/ssh_known_hosts"
#define SSH_PORT 22
#define SCAN_ATTEMPTS 3

const struct arg_spec known_host_spec[] = {
	ARG(struct host_args, fingerprint, ARG_TEXT,
	    "without `key`, the fingerprint that the host's key must have"),
	ARG(struct host_args, key, ARG_TEXT, "the key itself, so that the host is not asked",
	    .roles = ROLE_STAYS_OFFLINE),
	HOST_PORT_ROW,
	ARG(struct host_args, enc, ARG_TEXT, "the key's type"),
	HOST_CONFIG_ROW,
	ARG(struct host_args, hash_known_hosts, ARG_BOOL, "hash the names of hosts",
	    .fallback = "True"),
	ARG(struct host_args, timeout, ARG_INT, "seconds to wait for the host", .fallback = "5"),
	FINGERPRINT_ROW(struct host_args),
	{ 0 },
};

static bool
is_set(const char *text)
{
	return text != NULL && *text != '\0';
}

static int
check_arguments(struct task *t, const struct host_args *a)
{
	if (a->hostname != NULL &&
	    (*a->hostname == '\0' || strchr("-#@|,", *a->hostname) != NULL ||
		strpbrk(a->hostname, " \t\r\n/\"") != NULL))
		return err_set(t->err, "'%s' is not the name of a host", a->hostname);
	if (a->port < 0 || a->port > UINT16_MAX)
		return err_set(t->err, "%" PRId64 " is not a port", a->port);
	if (is_set(a->key) && !public_key_is_valid(a->key))
		return err_set(
		    t->err, "the key is not valid base64; is it whole, and on one line?");
	return 0;
}

static int
read_file(struct task *t, const struct host_args *a, struct key_file *file)
{
	struct user user;

	if (!is_set(a->user)) {
		if (key_file_read(t, is_set(a->config) ? a->config : SYSTEM_FILE, NULL, file) < 0)
			return -1;
		/* Every user's ssh has to read it. */
		if (!file->text.exists && strcmp(file->text.name, SYSTEM_FILE) == 0)
			file->perms.mode = 0644;
		return 0;
	}
	if (!accounts_user(t, a->user, &user))
		return lookup_check(t, NULL);
	if (key_file_read(t,
		path_join(t->arena, user.home, is_set(a->config) ? a->config : ".ssh/known_hosts"),
		&user, file) < 0)
		return -1;
	/* As in Salt, the user gets a file in their home, unless its contents were private. */
	if (geteuid() == 0 && file->text.exists && (file->text.info.st_mode & S_IROTH) != 0 &&
	    strcmp(user.home, "/") != 0 && path_within(file->text.path, paths_real(t, user.home))) {
		file->perms.uid = user.uid;
		file->perms.gid = user.gid;
	}
	return 0;
}

int
known_hosts_open(struct task *t, const struct host_args *a, struct known_hosts *hosts)
{
	struct text_file *f = &hosts->file.text;

	*hosts = (struct known_hosts){ a, key_file_of_nobody(t) };
	if (check_arguments(t, a) < 0 || read_file(t, a, &hosts->file) < 0)
		return -1;
	/* A line that lacks the host's names may yet have a hash or a pattern for them. */
	if (a->hostname != NULL && str_find(f->old, STR("*")) == STR_NOT_FOUND)
		text_file_focus(f,
		    str_of(str_printf(
			t->arena, "%s | ?", str_replace(t->arena, str_of(a->hostname), ",", " "))));
	return 0;
}

int
known_hosts_save(const struct known_hosts *hosts)
{
	if (hosts->file.text.path == NULL)
		return err_unmet(
		    hosts->file.text.task->err, "there is no user '%s'", hosts->args->user);
	return key_file_write(&hosts->file);
}

/* The host's names as the file has them: "name", or "[name]:port", with commas between. */
static struct value *
names_of(struct arena *ar, const struct host_args *a)
{
	struct value *names = list_split(ar, value_text(ar, a->hostname), ",");

	for (size_t i = 0; a->port != 0 && a->port != SSH_PORT && i < names->len; i++)
		if (!str_starts(names->items[i]->str, "["))
			container_replace(names, i,
			    value_printf(ar, "[%s]:%" PRId64, names->items[i]->str.ptr, a->port));
	return names;
}

/* Certificate authorities and revocations are not keys of a host. */
static bool
parse_line(const struct known_hosts *hosts, size_t number, struct public_key *key)
{
	const struct text_file *f = &hosts->file.text;

	return public_key_parse(f->task->arena, text_file_line(f, number), key) &&
	    *key->prefix != '@' && public_key_is_valid(key->blob);
}

static bool
matches_any(struct arena *ar, const char *field, const struct value *names, bool patterns)
{
	for (size_t i = 0; i < names->len; i++)
		if (host_name_matches(ar, field, names->items[i]->str.ptr, patterns))
			return true;
	return false;
}

static int
add_entry(
    struct task *t, const struct host_args *a, const struct public_key *key, struct value *entries)
{
	const char *digest = is_set(a->fingerprint_hash_type) ? a->fingerprint_hash_type : "sha256";
	const char *fingerprint = public_key_fingerprint(t, key->blob, digest);
	struct value *entry = dict_new(t->arena);

	if (fingerprint == NULL)
		return -1;
	dict_set_text(entry, "hostname", key->prefix);
	dict_set_text(entry, "key", key->blob);
	dict_set_text(entry, "enc", key->type);
	dict_set_text(entry, "fingerprint", fingerprint);
	list_add(entries, entry);
	return 0;
}

struct value *
known_hosts_find(const struct known_hosts *hosts, bool patterns)
{
	struct task *t = hosts->file.text.task;
	struct value *entries = list_new(t->arena);
	const struct value *names = names_of(t->arena, hosts->args);
	struct public_key key;

	for (size_t i = 0; i < text_file_count(&hosts->file.text); i++)
		if (parse_line(hosts, i, &key) &&
		    matches_any(t->arena, key.prefix, names, patterns) &&
		    add_entry(t, hosts->args, &key, entries) < 0)
			return NULL;
	return entries->len > 0 ? entries : value_none();
}

static struct value *
entry_with(const struct value *entries, const char *member, const char *wanted)
{
	for (size_t i = 0; i < entries->len; i++)
		if (value_is_text(dict_get(entries->items[i], member), wanted))
			return entries->items[i];
	return NULL;
}

struct value *
known_hosts_scan(struct task *t, const struct host_args *a)
{
	struct value *entries = list_new(t->arena);
	struct words argv = words_new(t->arena);
	struct proc_result result = { .out = STR("") };
	struct public_key key;
	struct str line;

	if (check_arguments(t, a) < 0)
		return NULL;
	words_extend(&argv,
	    WORDS("ssh-keyscan", "-T", str_printf(t->arena, "%" PRId64, a->timeout),
		a->hash_known_hosts ? "-H" : NULL));
	if (a->port != 0)
		words_extend(&argv, WORDS("-p", str_printf(t->arena, "%" PRId64, a->port)));
	if (is_set(a->enc))
		words_extend(&argv, WORDS("-t", a->enc));
	words_extend(&argv, WORDS("--", a->hostname));
	for (int attempt = 0; attempt < SCAN_ATTEMPTS && result.out.len == 0; attempt++)
		if (tool_run(t, (struct tool){ .argv = argv.items, .inspects = true }, &result) < 0)
			return NULL;
	while (str_next_line(&result.out, &line))
		if (public_key_parse(t->arena, line, &key) && public_key_is_valid(key.blob) &&
		    add_entry(t, a, &key, entries) < 0)
			return NULL;
	return entries->len > 0 ? entries : value_none();
}

static struct value *
given_entries(struct task *t, const struct host_args *a)
{
	struct public_key key = { value_join(t->arena, names_of(t->arena, a), ",").ptr, NULL,
		a->key, "" };
	struct value *entries = list_new(t->arena);

	if (!is_set(a->enc))
		return err_null(t->err, "a key needs its type, in 'enc'");
	if ((key.type = public_key_type(t, a->enc)) == NULL || add_entry(t, a, &key, entries) < 0)
		return NULL;
	/* Salt reports no fingerprint for a key that it was given. */
	dict_take(entries->items[0], "fingerprint");
	return entries;
}

/* With a fingerprint, gives only the key that has it, since the others cannot be verified. */
static struct value *
scanned_entries(struct task *t, const struct host_args *a)
{
	struct value *entries = known_hosts_scan(t, a);

	if (entries != NULL && entries->len == 0)
		return err_null(t->err, "%s presented no host key", a->hostname);
	if (entries == NULL || !is_set(a->fingerprint))
		return entries;
	struct value *entry = entry_with(entries, "fingerprint", a->fingerprint);
	if (entry == NULL)
		return err_null(t->err, "no key of %s has this fingerprint; its %s key has %s",
		    a->hostname, dict_text(entries->items[0], "enc"),
		    dict_text(entries->items[0], "fingerprint"));
	return list_of(t->arena, entry);
}

/*
 * Takes the host's names off their lines, and removes a line that has no other. With `like`, only
 * for keys of the types that those entries have.
 */
static int
remove_names(struct known_hosts *hosts, const struct value *like)
{
	struct text_file *f = &hosts->file.text;
	struct arena *ar = f->task->arena;
	const struct value *names = names_of(ar, hosts->args);
	struct public_key key;
	struct str name;

	for (size_t i = text_file_count(f); i-- > 0;) {
		struct str line = text_file_line(f, i);
		struct str indent = text_indent(line);
		struct buf others = buf_new(ar);

		if (!parse_line(hosts, i, &key) || !matches_any(ar, key.prefix, names, false) ||
		    (like != NULL && entry_with(like, "enc", key.type) == NULL))
			continue;
		for (struct str rest = str_of(key.prefix); str_next_field(&rest, ",", &name);) {
			if (matches_any(ar, str_dup(ar, name), names, false))
				continue;
			buf_separate(&others, ",");
			buf_add(&others, name);
		}
		if (others.len == 0)
			text_file_remove(f, i);
		else if (text_file_replace(f, i,
			     str_of(str_printf(ar, "%.*s%s%.*s", STR_ARG(indent), buf_text(&others),
				 STR_ARG(str_from(line, indent.len + strlen(key.prefix)))))) < 0)
			return -1;
	}
	return 0;
}

int
known_hosts_remove(struct known_hosts *hosts)
{
	return remove_names(hosts, NULL);
}

/* Makes a line with a hash of each name, from line number `first` on. */
static int
hash_lines(struct known_hosts *hosts, size_t first)
{
	struct text_file *f = &hosts->file.text;
	struct arena *ar = f->task->arena;
	struct public_key key;
	struct str name;

	for (size_t i = text_file_count(f); i-- > first;) {
		struct str line = str_trim(text_file_line(f, i));
		size_t at = i;

		/* Hashes and patterns stay as they are. */
		if (!parse_line(hosts, i, &key) || *key.prefix == '\0' ||
		    strpbrk(key.prefix, "|*?! ") != NULL)
			continue;
		text_file_remove(f, i);
		for (struct str names = str_of(key.prefix); str_next_field(&names, ",", &name);)
			if (text_file_insert(f, at++,
				str_of(
				    str_printf(ar, "%s%.*s", host_name_hash(ar, str_dup(ar, name)),
					STR_ARG(str_from(line, strlen(key.prefix)))))) < 0)
				return -1;
	}
	return 0;
}

int
known_hosts_hash(struct known_hosts *hosts)
{
	return hash_lines(hosts, 0);
}

/* Whether each of the host's names has a stored entry with this value of `member`. */
static bool
all_names_have(const struct known_hosts *hosts, const struct value *stored, const char *member,
    const char *wanted)
{
	struct arena *ar = hosts->file.text.task->arena;
	const struct value *names = names_of(ar, hosts->args);
	bool found = true;

	for (size_t i = 0; found && i < names->len; i++) {
		found = false;
		for (size_t j = 0; !found && j < stored->len; j++)
			found = value_is_text(dict_get(stored->items[j], member), wanted) &&
			    host_name_matches(ar, dict_text(stored->items[j], "hostname"),
				names->items[i]->str.ptr, true);
	}
	return found;
}

static bool
has_known_key(
    const struct known_hosts *hosts, const struct value *stored, const struct value *entries)
{
	for (size_t i = 0; entries != NULL && i < entries->len; i++)
		if (all_names_have(hosts, stored, "key", dict_text(entries->items[i], "key")))
			return true;
	return false;
}

bool
known_hosts_satisfy(const struct known_hosts *hosts, const struct value *stored)
{
	const struct host_args *a = hosts->args;

	if (is_set(a->key))
		return all_names_have(hosts, stored, "key", a->key);
	return is_set(a->fingerprint) ?
	    all_names_have(hosts, stored, "fingerprint", a->fingerprint) :
	    stored->len > 0;
}

/*
 * A full scan connects once for each type of key, and from OpenSSH 9.8 sshd penalizes an address
 * for each. One connection is enough to see that the host still has a key that is known.
 */
static bool
presents_known_key(const struct known_hosts *hosts, const struct value *stored)
{
	struct host_args one_type = *hosts->args;

	one_type.enc = dict_text(stored->items[0], "enc");
	return has_known_key(hosts, stored, known_hosts_scan(hosts->file.text.task, &one_type));
}

struct value *
known_hosts_update(struct known_hosts *hosts, const struct value *stored)
{
	const struct host_args *a = hosts->args;
	struct text_file *f = &hosts->file.text;
	struct task *t = f->task;

	if (known_hosts_satisfy(hosts, stored) &&
	    (is_set(a->key) || is_set(a->fingerprint) ||
		(!is_set(a->enc) && presents_known_key(hosts, stored))))
		return value_none();
	struct value *entries = is_set(a->key) ? given_entries(t, a) : scanned_entries(t, a);
	if (entries == NULL)
		return NULL;
	if (has_known_key(hosts, stored, entries))
		return value_none();
	if (remove_names(hosts, entries) < 0)
		return NULL;

	size_t first_new = text_file_count(f);
	for (size_t i = 0; i < entries->len; i++) {
		const struct value *entry = entries->items[i];

		if (text_file_append(f,
			str_of(str_printf(t->arena, "%s %s %s", dict_text(entry, "hostname"),
			    dict_text(entry, "enc"), dict_text(entry, "key")))) < 0)
			return NULL;
	}
	return a->hash_known_hosts && hash_lines(hosts, first_new) < 0 ? NULL : entries;
}
