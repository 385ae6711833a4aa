#include <limits.h>
#include <string.h>
#include <unistd.h>

#include "base/arena.h"
#include "base/digest.h"
#include "base/err.h"
#include "base/fs.h"
#include "base/path.h"
#include "base/spell.h"
#include "base/str.h"
#include "cli/config/config.h"
#include "cli/config/derived.h"
#include "cli/config/settings.h"
#include "cli/run/hosts.h"
#include "cli/run/peers.h"
#include "data/container.h"
#include "data/show.h"
#include "data/value.h"
#include "fleet/job/job.h"
#include "fleet/job/target.h"
#include "fleet/roster/roster.h"
#include "sls/host/match.h"

/* Each has a setting named match_ and its name. */
#define MATCHERS "list pcre grain grain_pcre pillar pillar_pcre ipcidr nodegroup compound"
/* The roster keys that mean something without ssh. */
#define LOCAL_KEYS "thin_dir stop_grace sudo sudo_user sudo_method sudo_passwd"
#define KEYS_WITHOUT_SSH \
	LOCAL_KEYS " user timeout retries keepalive keepalive_interval keepalive_count_max"

static const char *
path_setting(const struct config *c, const char *name, const char *fallback)
{
	return config_text(c, name) != NULL ? config_text(c, name) :
					      fs_absolute(c->arena, fallback);
}

static const char *
roster_path(const struct config *c)
{
	const char *kind = config_text(c, "roster");

	if (config_text(c, "roster_file") != NULL)
		return config_text(c, "roster_file");
	if (strcmp(kind, "sshconfig") == 0)
		return path_setting(c, "ssh_config_file", "~/.ssh/config");
	if (strcmp(kind, "sshknownhosts") == 0)
		return path_setting(c, "ssh_known_hosts_file", "~/.ssh/known_hosts");
	if (strcmp(kind, "dir") == 0)
		return path_setting(
		    c, "roster_dir", path_join(c->arena, config_text(c, "config_dir"), "roster.d"));
	if (strcmp(kind, "terraform") == 0)
		return fs_absolute(c->arena, "terraform.tfstate");
	return path_join(c->arena, config_text(c, "config_dir"), "roster");
}

int
hosts_read_roster(const struct config *c, struct value *opts, struct inventory *inv, struct err *e)
{
	const char *kind = config_text(c, "roster");
	int rc;

	*inv = inventory_new(
	    c->arena, roster_path(c), derived_host_keys(c, false), derived_host_keys(c, true));
	inv->opts = opts;
	if (!fs_is_missing(derived_salt_key(c)))
		dict_set_text(inv->defaults, "salt_key", derived_salt_key(c));
	if (strcmp(kind, "sshconfig") == 0)
		rc = inventory_read_ssh_config(inv, e);
	else if (strcmp(kind, "ansible") == 0)
		rc = inventory_read_ansible(inv, e);
	else if (strcmp(kind, "dir") == 0)
		rc = inventory_read_dir(inv, opts, config_text(c, "roster_domain"), e);
	else if (strcmp(kind, "sshknownhosts") == 0)
		rc = inventory_read_known_hosts(inv, e);
	else if (strcmp(kind, "terraform") == 0)
		rc = inventory_read_terraform(inv, e);
	else
		rc = config_text(c, "roster_file") != NULL || !fs_is_missing(inv->path) ?
		    inventory_read_flat(inv, opts, e) :
		    0;
	for (size_t i = 0; i < inv->groups->len; i++)
		if (dict_find(dict_get(opts, "nodegroups"), inv->groups->keys[i]) == NULL)
			dict_put(dict_ensure(opts, "nodegroups", VALUE_DICT), inv->groups->keys[i],
			    inv->groups->items[i]);
	return rc;
}

static int
choose_matcher(const struct config *c, struct target *target, struct err *e)
{
	struct str name;

	*target = (struct target){ "glob", value_text(c->arena, c->line->words.items[0]),
		config_text(c, "delimiter") };
	for (struct str rest = STR(MATCHERS); str_next_word(&rest, &name);) {
		const char *matcher = str_dup(c->arena, name);
		const char *setting = str_printf(c->arena, "match_%s", matcher);

		if (!config_flag(c, setting))
			continue;
		if (strcmp(target->matcher, "glob") != 0)
			return err_set(e, "%s is a second way to read the target; -C combines them",
			    config_origin(c, setting));
		target->matcher = matcher;
	}
	return 0;
}

/* Without any roster, a plain name can only be an address. With one, it may be a typo. */
static bool
is_address(const struct inventory *inv, const char *word)
{
	if (dict_get(inv->entries, word) != NULL)
		return false;
	return strchr(word, '@') != NULL ||
	    (!str_is_glob(word) && (strchr(word, ':') != NULL || fs_is_missing(inv->path)));
}

/* Turns addresses into entries, and the target into a list of IDs. */
static int
read_names(struct selection *s, struct target *target, struct err *e)
{
	struct arena *ar = s->inventory.arena;
	const char *text = target->expression->str.ptr;
	const struct value *names =
	    list_split(ar, value_text(ar, str_replace(ar, str_of(text), " ", ",")), ",");
	struct value *ids = list_new(ar);

	for (size_t i = 0; i < names->len; i++) {
		const char *id = names->items[i]->str.ptr;

		if (is_address(&s->inventory, id) &&
		    (id = inventory_add_address(&s->inventory, id, e)) == NULL)
			return -1;
		if (dict_get(s->inventory.entries, id) != NULL)
			list_add_text(ids, id);
		else
			set_add(s->unknown, value_text(ar, id));
	}
	*target = (struct target){ "list", ids, target->delimiter };
	return 0;
}

static int
explain_no_match(const struct inventory *inv, const char *target, struct err *e)
{
	struct spelling spelling = spell_start(target);

	if (fs_is_missing(inv->path))
		return err_set(e,
		    "there is no roster %s; name one with --roster-file, or a host as USER@HOST",
		    inv->path);
	if (dict_get(inv->groups, target) != NULL)
		return err_set(e, "no host in %s matches '%s'; -N selects the group of that name",
		    inv->path, target);
	for (size_t i = 0; i < inv->entries->len; i++)
		spell_consider(&spelling, inv->entries->keys[i]->str.ptr);
	err_format(e, "no host in %s matches '%s'", inv->path, target);
	spell_suggest(&spelling, e);
	return -1;
}

static int
read_target(const struct config *c, struct job *job, struct selection *s, struct err *e)
{
	const char *word = c->line->words.items[0];
	const char *id = config_is_option(c, "id") ? config_text(c, "id") : NULL;
	struct target *target = &job->target;

	if (choose_matcher(c, target, e) < 0)
		return -1;
	if (strcmp(target->matcher, "nodegroup") == 0 &&
	    dict_get(dict_get(job->opts, "nodegroups"), word) == NULL)
		return err_set(e, "there is no nodegroup '%s'", word);
	/* A directory's name may have blanks and commas. */
	if (strcmp(target->matcher, "glob") == 0 && is_address(&s->inventory, word) &&
	    inventory_names_connection(word))
		word = inventory_add_connection(&s->inventory, word, id != NULL ? id : word);
	else if (id != NULL)
		return err_set(e,
		    "--id goes with --local, or a target such as chroot:DIR; otherwise the roster "
		    "gives the IDs");
	if (strcmp(target->matcher, "glob") == 0 && dict_get(s->inventory.entries, word) != NULL)
		*target = (struct target){ "list", list_of(c->arena, value_text(c->arena, word)),
			target->delimiter };
	else if (strcmp(target->matcher, "list") == 0 ||
	    (strcmp(target->matcher, "glob") == 0 && is_address(&s->inventory, word)))
		return read_names(s, target, e);
	return 0;
}

static int
select_this_machine(const struct config *c, struct selection *s, struct err *e)
{
	struct arena *ar = c->arena;
	struct value *options = derived_host_keys(c, true);
	struct value *thin_dir = dict_get(derived_host_keys(c, false), "thin_dir");
	char *own_name = arena_alloc(ar, HOST_NAME_MAX + 1);

	for (const struct setting *row = settings; row->name != NULL; row++)
		if (config_is_option(c, row->name) &&
		    ((row->host_key != NULL && !str_among(row->host_key, LOCAL_KEYS)) ||
			str_starts(str_of(row->name), "match_") ||
			str_starts(str_of(row->name), "mine_") ||
			str_among(
			    row->name, "roster roster_file shard ssh_key_deploy ssh_askpass")))
			return err_set(
			    e, "%s does not go with --local", config_origin(c, row->name));
	gethostname(own_name, HOST_NAME_MAX);
	s->inventory = inventory_new(ar, "", dict_new(ar), options);
	s->inventory.opts = c->values;
	struct value *keys = dict_ensure(s->inventory.entries,
	    config_text(c, "id") != NULL ? config_text(c, "id") : own_name, VALUE_DICT);

	dict_set_bool(keys, ROSTER_LOCAL_KEY, true);
	if (thin_dir != NULL)
		dict_set(keys, "thin_dir", thin_dir);
	s->roster = (struct roster){ ARENA_NEW(ar, struct roster_host), 1 };
	return inventory_host(
	    ar, &s->inventory, s->inventory.entries->keys[0]->str.ptr, s->roster.hosts, e);
}

static int
read_shard(const struct config *c, struct selection *s, struct err *e)
{
	struct str number;
	struct str count;

	if (config_text(c, "shard") == NULL)
		return 0;
	if (!str_cut(str_of(config_text(c, "shard")), "/", &number, &count) ||
	    !str_to_int(number, 10, &s->shard) || !str_to_int(count, 10, &s->shards) ||
	    s->shard < 1 || s->shard > s->shards)
		return err_set(e, "%s must be K/N, with K from 1 to N, not '%s'",
		    config_origin(c, "shard"), config_text(c, "shard"));
	return 0;
}

/* Only the host's own ID decides, so all masters agree, whatever else is in their rosters. */
static bool
is_in_shard(const struct selection *s, const char *id)
{
	const char *digest = digest_of(s->inventory.arena, DIGEST_SHA256, str_of(id));
	int64_t number = 0;

	str_to_int((struct str){ digest, 8 }, 16, &number);
	return number % s->shards + 1 == s->shard;
}

static void
keep_shard(struct selection *s)
{
	size_t kept = 0;

	for (size_t i = 0; i < s->roster.len; i++)
		if (is_in_shard(s, s->roster.hosts[i].id))
			s->roster.hosts[kept++] = s->roster.hosts[i];
	s->roster.len = kept;
	for (size_t i = s->unknown->len; i-- > 0;)
		if (!is_in_shard(s, s->unknown->items[i]->str.ptr))
			container_remove_at(s->unknown, i);
}

static int
check_connections(
    const struct config *c, const struct job *job, const struct roster *hosts, struct err *e)
{
	bool any_uses_ssh = false;

	for (const struct roster_host *host = hosts->hosts; host < hosts->hosts + hosts->len;
	     host++) {
		any_uses_ssh |= host_uses_ssh(host) || host->local;
		if (host_is_image(host) && job->kind == JOB_DETACH)
			return err_set(
			    e, "nothing outlives a run in %s, so --async cannot work", host->id);
	}
	for (const struct setting *row = settings; !any_uses_ssh && row->name != NULL; row++)
		if (config_is_option(c, row->name) &&
		    (row->host_key != NULL ? !str_among(row->host_key, KEYS_WITHOUT_SSH) :
					     str_among(row->name, "ssh_key_deploy ssh_askpass")))
			return err_set(e, "%s is for ssh, which no selected host uses",
			    config_origin(c, row->name));
	return 0;
}

/* The IDs that the target may select, as a set. A list keeps the order in which it was given. */
static const struct value *
candidates(const struct inventory *inv, const struct target *target)
{
	if (strcmp(target->matcher, "list") != 0)
		return inv->entries;
	struct value *ids = dict_new(inv->arena);

	for (size_t i = 0; i < target->expression->len; i++)
		dict_put(ids, target->expression->items[i], value_none());
	return ids;
}

int
hosts_select(const struct config *c, struct job *job, const struct value *only, struct selection *s,
    struct err *e)
{
	struct inventory *inv = &s->inventory;

	*s = (struct selection){ .unknown = container_new(c->arena, VALUE_SET) };
	job->inventory = inv;
	if (config_flag(c, "local"))
		return select_this_machine(c, s, e);
	job->roster_kind = config_text(c, "roster");
	if (read_shard(c, s, e) < 0 || hosts_read_roster(c, job->opts, inv, e) < 0 ||
	    read_target(c, job, s, e) < 0 || peers_read(c, job, e) < 0)
		return -1;
	const struct value *ids = candidates(inv, &job->target);
	const struct target_filter *filter = target_filter_new(c->arena, job, &job->target, e);

	if (filter == NULL)
		return -1;
	s->roster.hosts = arena_array(c->arena, ids->len, sizeof(*s->roster.hosts));
	for (size_t i = 0; i < ids->len; i++) {
		const char *id = ids->keys[i]->str.ptr;
		struct roster_host *host = &s->roster.hosts[s->roster.len];
		int matches = only == NULL || dict_get(only, id) != NULL ?
		    target_match_roster(filter, id, NULL, e) :
		    0;

		if (matches < 0 || (matches != 0 && inventory_host(c->arena, inv, id, host, e) < 0))
			return -1;
		if (matches == 0)
			continue;
		if (!inv->is_ansibles &&
		    settings_check_for_minion(c->arena, host->minion_opts, e) < 0)
			return err_wrap(e, "host '%s'", id);
		host->undecided = matches == MATCH_UNKNOWN;
		s->roster.len++;
	}
	/* A host that is to be repeated must not pass as done because it has left the roster. */
	for (size_t i = 0; only != NULL && i < only->len; i++)
		if (dict_find(inv->entries, only->items[i]) == NULL)
			set_add(s->unknown, only->items[i]);
	if (s->roster.len == 0)
		return explain_no_match(inv, c->line->words.items[0], e);
	if (check_connections(c, job, &s->roster, e) < 0)
		return -1;
	if (s->shards > 0)
		keep_shard(s);
	return 0;
}
