#include "base/arena.h"
#include "base/buf.h"
#include "base/err.h"
#include "base/str.h"
#include "base/words.h"
#include "bundle/build/foresee.h"
#include "bundle/build/pack.h"
#include "data/container.h"
#include "data/mask.h"
#include "data/value.h"
#include "fleet/job/job.h"
#include "fleet/job/known_grains.h"
#include "fleet/job/target.h"
#include "sls/host/host.h"
#include "sls/host/match.h"
#include "sls/sdb/sdb.h"
#include "sls/stores/backend.h"
#include "wire/codec.h"

/* These settings stay behind. They hold the master's paths, which would change a bundle's bytes. */
#define MASTER_SETTINGS \
	WORDS("config_dir", "file_roots", "gpg_keydir", "pillar_roots", "log_file", \
	    "file_ignore_glob", "file_ignore_regex", "ansible_core_path", \
	    "ansible_collections_path", "file_recv_dir", "salt_path", "salt_thin_cache", "vault", \
	    "age_identity_file", "pass_dir", "pass_gnupghome")

static void *
explain_missing_grain(const struct sls_host *h, const char *who, struct err *e)
{
	return err_null(e, "%s needs %s%s%s, which neither the roster nor --grains gives", who,
	    *h->facts.missing_grain == '*' ? "all grains" : "the grain '",
	    *h->facts.missing_grain == '*' ? "" : h->facts.missing_grain,
	    *h->facts.missing_grain == '*' ? "" : "'");
}

static struct value *
describe(struct sls_host *h)
{
	struct arena *ar = h->notes;
	struct value *data = dict_new(ar);
	struct value *opts = value_copy(ar, h->opts);

	for (const char *const *name = MASTER_SETTINGS; *name != NULL; name++)
		dict_take(opts, *name);
	/* The profile of a driver that thinctl lacks holds the master's credentials too. */
	for (size_t i = opts->len; i-- > 0;)
		if (dict_get(opts->items[i], "driver") != NULL)
			container_remove_at(opts, i);
	dict_set_text(data, "id", h->id);
	if (h->offline.has_peers)
		dict_set_bool(data, "has_peers", true);
	dict_set(data, "opts", opts);
	dict_set(data, "grains", value_copy(ar, h->facts.configured_grains));
	dict_set(
	    data, "mine_functions", h->mine_functions != NULL ? h->mine_functions : dict_new(ar));
	dict_set(data, "pillar", h->offline.pillar = value_copy(ar, h->facts.pillar));
	return data;
}

/* Returns 1 if the data holds a value from a store of secrets, 0 if not, or -1. */
static int
add_secrets(struct arena *ar, struct value *data, struct err *e)
{
	struct buf bytes = buf_new(ar);

	if (codec_encode(&bytes, data, e) < 0)
		return err_wrap(e, "its pillar");
	struct value *secrets = container_new(ar, VALUE_SET);

	/* The host must mask these too. Other secrets, such as the roster's, must not go along. */
	mask_collect_secrets(ar, secrets, buf_str(&bytes));
	dict_set(data, "secrets", dict_keys(ar, secrets));
	return backend_secret_found_in(buf_str(&bytes));
}

struct value *
pack_host(struct sls_host *h, const struct job *job, const struct roster_host *host, struct err *e)
{
	struct value *result = dict_new(h->notes);
	size_t secrets_before = backend_note_count();

	h->local = true;
	h->offline.has_peers = job->inventory->entries->len > 1;
	if (known_grains_assume(h, job, host, e) < 0)
		return NULL;
	int matches = host->undecided ? target_match(h, &job->target, e) : 1;

	if (matches != 1)
		return matches == MATCH_UNKNOWN ? explain_missing_grain(h, "the target", e) :
		    matches == 0                ? value_none() :
						  NULL;
	h->facts.pillar = NULL;
	h->facts.missing_grain = NULL;
	bool compiled = sls_pillar(h, e) != NULL;

	if (h->facts.missing_grain != NULL)
		return explain_missing_grain(h, "its pillar", e);
	if (!compiled)
		return NULL;
	struct value *data = describe(h);
	bool pillar_read_secret = backend_note_count() > secrets_before;

	dict_set(result, "data", data);
	h->sdb->recording = dict_new(h->notes);
	h->sdb->recording_arena = h->notes;
	if (foresee_states(h, job->positional, result, e) < 0)
		return NULL;
	if (h->sdb->recording->len > 0)
		dict_set(data, "answers", h->sdb->recording);
	int holds_secret = add_secrets(h->notes, data, e);

	dict_set_bool(
	    result, "has_secrets", holds_secret || pillar_read_secret || h->sdb->recorded_secret);
	return holds_secret < 0 ? NULL : result;
}
