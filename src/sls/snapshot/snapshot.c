#include <string.h>

#include "base/arena.h"
#include "base/digest.h"
#include "base/secret.h"
#include "base/str.h"
#include "base/utf8.h"
#include "base/words.h"
#include "data/compare.h"
#include "data/container.h"
#include "data/diff.h"
#include "data/low.h"
#include "data/mask.h"
#include "data/show.h"
#include "data/value.h"
#include "sls/compile/high.h"
#include "sls/compile/requisites.h"
#include "sls/host/host.h"
#include "sls/plan/build.h"
#include "sls/plan/refusals.h"
#include "sls/python/tree.h"
#include "sls/snapshot/files.h"
#include "sls/snapshot/snapshot.h"

/* These say nothing of a file's contents. */
#define PLAIN_ARGUMENTS \
	"fun name saltenv user group mode file_mode dir_mode makedirs template show_changes " \
	"show_diff " REQUISITES_FORWARD
#define PYTHON_KEY "thinctl_|-python_|-python_|-modules"

bool
snapshot_hides(const struct value *state, const char *argument)
{
	const struct value *hides = dict_get(state, "hides");

	return hides != NULL &&
	    !str_among(argument, value_is_text(hides, "all") ? "fun no_log" : PLAIN_ARGUMENTS);
}

static void
note_private_keys(const struct value *v)
{
	if (value_is_string(v))
		diff_note_private_keys(v->str);
	if (!value_is_container(v) || !value_descend(v))
		return;
	for (size_t i = 0; i < v->len; i++)
		note_private_keys(v->items[i]);
	value_ascend();
}

static void
add_arguments(struct arena *ar, struct value *state, const struct value *low)
{
	struct value *arguments = dict_ensure(state, "arguments", VALUE_DICT);
	struct value *digests = dict_ensure(state, "digests", VALUE_DICT);
	const struct value *names = value_sorted_keys(ar, low);

	note_private_keys(low);
	for (size_t i = 0; i < names->len; i++) {
		const char *name = value_show_text(ar, names->items[i]);
		struct value *given = dict_find(low, names->items[i]);

		/* The compiler has turned the reversed requisites into other states' arguments. */
		if (str_among(name, "state order __id__ __sls__ " REQUISITES_REVERSED))
			continue;
		dict_set(arguments, name, value_copy(ar, given));
		dict_set_text(
		    digests, name, digest_of(ar, DIGEST_SHA256, str_of(value_repr(ar, given))));
	}
}

static struct value *
describe_state(struct arena *ar, const struct value *low, struct value *name)
{
	struct value *state = dict_new(ar);

	dict_set_text(state, "id", value_show_text(ar, dict_get(low, "__id__")));
	dict_set_text(state, "name", value_show_text(ar, name));
	dict_set_text(state, "sls", dict_text(low, "__sls__"));
	dict_set_text(state, "module", dict_text(low, "state"));
	add_arguments(ar, state, low);
	if (low_hides_result(low))
		dict_set_text(state, "hides", "all");
	else if (snapshot_contents_are_hidden(low))
		dict_set_text(state, "hides", "contents");
	return state;
}

/* What the tree's own Python does is as much a part of the states as their sources are. */
static void
add_python(struct sls_host *h, struct value *snapshot)
{
	struct arena *ar = h->notes;
	struct value *low = dict_new(ar);
	struct value *name = value_text(ar, "python");

	if (!h->python->is_used || h->python->in_roots->len == 0)
		return;
	dict_set(low, "__id__", name);
	dict_set_text(low, "state", "thinctl");
	struct value *state = describe_state(ar, low, name);

	dict_set(state, "files", snapshot_plain_files(h, h->python->in_roots));
	dict_set(snapshot, PYTHON_KEY, state);
}

static struct value *
take(struct sls_host *h, const struct lows *lows, const struct value *plan, bool is_attempt)
{
	struct arena *ar = h->notes;
	struct value *snapshot = dict_new_ordered(ar);
	struct snapshot_reader reader = snapshot_reader_new(h, lows, is_attempt);

	for (size_t i = 0; i < lows->len; i++) {
		struct value *low = container_clone(ar, lows->items[i].data);
		/* A hidden name is numbered alike wherever its state stands. */
		struct value *name = low_shown_name(ar, low, 1);
		struct value *key = value_printf(ar, "%s_|-%s_|-%s_|-%s", dict_text(low, "state"),
		    value_show_text(ar, dict_get(low, "__id__")), value_show_text(ar, name),
		    dict_text(low, "fun"));

		/* The plan has the arguments that settings give. */
		dict_extend(low, dict_get(dict_get(plan, "states")->items[i], "low"));
		struct value *state = describe_state(ar, low, name);

		dict_set(state, "files", snapshot_files(&reader, low));
		dict_put(snapshot, mask_distinct_key(ar, snapshot, key), state);
	}
	add_python(h, snapshot);
	return snapshot;
}

struct value *
snapshot_take(struct sls_host *h, const struct lows *lows, const struct value *plan)
{
	return take(h, lows, plan, true);
}

struct value *
snapshot_render(struct sls_host *h, const struct lows *lows)
{
	return take(
	    h, lows, plan_build(h, lows, refusals_by_state(h, lows), list_new(h->notes)), false);
}

static struct value *
keyed_digest(struct arena *ar, struct str key, const struct value *v)
{
	struct str mac = digest_hmac(ar, DIGEST_SHA256, key, str_of(value_repr(ar, v)));

	return value_text(ar, digest_of(ar, DIGEST_SHA256, mac));
}

static struct value *
storable(struct arena *ar, struct value *v)
{
	return value_str(ar, utf8_repair(ar, value_show(ar, value_mask(ar, v))));
}

static void
put_masked(struct arena *ar, struct value *dict, struct value *key, struct value *item)
{
	dict_put(dict, mask_distinct_key(ar, dict, storable(ar, key)), item);
}

static struct value *
seal_state(struct arena *ar, const struct value *state, struct str key)
{
	const struct value *arguments = dict_get(state, "arguments");
	const struct value *files = dict_get(state, "files");
	struct value *sealed = dict_new(ar);
	struct value *shown = dict_ensure(sealed, "arguments", VALUE_DICT);
	struct value *digests = dict_ensure(sealed, "digests", VALUE_DICT);
	struct value *sealed_files = dict_ensure(sealed, "files", VALUE_DICT);
	bool hides_all = value_is_text(dict_get(state, "hides"), "all");

	for (const char *const *name = WORDS("id", "name", "sls", "module", "hides"); *name != NULL;
	     name++)
		if (dict_get(state, *name) != NULL)
			dict_set(sealed, *name, storable(ar, dict_get(state, *name)));
	for (size_t i = 0; i < arguments->len; i++) {
		struct value *name = arguments->keys[i];

		put_masked(ar, shown, name,
		    snapshot_hides(state, name->str.ptr) ? value_text(ar, SECRET_MASK) :
							   storable(ar, arguments->items[i]));
		put_masked(ar, digests, name,
		    keyed_digest(ar, key, dict_find(dict_get(state, "digests"), name)));
	}
	for (size_t i = 0; i < files->len; i++) {
		struct value *file = dict_new(ar);

		dict_set(file, "digest",
		    keyed_digest(ar, key, snapshot_file_identity(ar, files->items[i])));
		if (dict_get(files->items[i], "unknown") != NULL)
			dict_set(
			    file, "unknown", storable(ar, dict_get(files->items[i], "unknown")));
		put_masked(ar, sealed_files,
		    hides_all ? value_text(ar, SECRET_MASK) : files->keys[i], file);
	}
	return sealed;
}

struct value *
snapshot_seal(struct arena *ar, const struct value *snapshot, struct str key)
{
	struct value *sealed = dict_new_ordered(ar);

	for (size_t i = 0; i < snapshot->len; i++)
		put_masked(ar, sealed, snapshot->keys[i], seal_state(ar, snapshot->items[i], key));
	return sealed;
}
