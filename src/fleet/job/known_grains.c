#include <string.h>

#include "base/arena.h"
#include "base/err.h"
#include "base/fs.h"
#include "base/log.h"
#include "base/macros.h"
#include "base/str.h"
#include "base/words.h"
#include "data/compare.h"
#include "data/container.h"
#include "data/json.h"
#include "data/mask.h"
#include "data/value.h"
#include "data/yaml.h"
#include "fleet/job/job.h"
#include "fleet/job/kept.h"
#include "fleet/job/known_grains.h"
#include "sls/host/host.h"
#include "sls/pillar/secrets.h"

#define PYTHON_GRAINS WORDS("pythonexecutable", "pythonversion", "saltpath")

/* With --local, any ID can stand for this machine. */
static const char *
kind_of(const struct job *job)
{
	return job->roster_kind != NULL ? "grains" : "local-grains";
}

static int
read_kept(struct arena *ar, const struct job *job, const char *id, struct kept *kept, struct err *e)
{
	int found =
	    job->kept_dir != NULL ? kept_read(ar, job->kept_dir, kind_of(job), id, kept, e) : 0;

	if (found > 0 &&
	    (!value_is(dict_get(kept->data, "grains"), VALUE_DICT) ||
		!value_is(dict_get(kept->data, "unknown"), VALUE_LIST) ||
		!value_is(dict_get(kept->data, "fetched"), VALUE_DICT)))
		return err_set(e, "its kept grains are damaged; a run on the host replaces them");
	return found;
}

/* Until the agent has been asked about Python, its pythonversion only stands in. */
static bool
has_real_python(const struct value *grains)
{
	return dict_get(grains, "pythonexecutable") != NULL;
}

/*
 * The agent works some grains out only when asked. One that this run did not need keeps the value
 * that an earlier run has fetched from the same machine, and `fetched` says when that was.
 */
static void
carry_over(struct arena *ar, const struct kept *old, struct value *data)
{
	const struct value *old_grains = dict_get(old->data, "grains");
	struct value *grains = dict_get(data, "grains");
	struct value *unknown = dict_get(data, "unknown");

	if (!value_equal(dict_get(old_grains, "machine_id"), dict_get(grains, "machine_id")) ||
	    !value_equal(dict_get(old->data, "address"), dict_get(data, "address")))
		return;
	if (has_real_python(old_grains) && !has_real_python(grains))
		for (const char *const *name = PYTHON_GRAINS; *name != NULL; name++)
			if (dict_get(old_grains, *name) != NULL)
				list_add_text(unknown, *name);
	for (size_t i = unknown->len; i-- > 0;) {
		struct value *name = unknown->items[i];
		struct value *time = dict_find(dict_get(old->data, "fetched"), name);

		if (list_find(dict_get(old->data, "unknown"), name) != CONTAINER_NOT_FOUND)
			continue;
		if (dict_find(old_grains, name) != NULL)
			dict_put(grains, name, dict_find(old_grains, name));
		dict_put(dict_get(data, "fetched"), name,
		    time != NULL ? time : value_int(ar, old->time));
		container_remove_at(unknown, i);
	}
}

static void
withhold_secrets(struct arena *ar, const struct value *opts, struct value *data)
{
	struct value *grains = dict_get(data, "grains");
	const struct value *named = pillar_secret_keys(ar, opts, grains);

	for (size_t i = grains->len; i-- > 0;) {
		struct value *name = grains->keys[i];
		bool is_name_secret = value_holds_secret(ar, name);

		if (!is_name_secret && dict_find(named, name) == NULL &&
		    !value_holds_secret(ar, grains->items[i]))
			continue;
		if (!is_name_secret)
			list_add(dict_get(data, "unknown"), name);
		container_remove_at(grains, i);
	}
}

void
known_grains_keep(const struct sls_host *h, const struct job *job, const struct roster_host *entry)
{
	const struct sls_facts *facts = &h->facts;

	/* Some grains would seem not to exist. */
	if (job->kept_dir == NULL || !facts->has_program_grains || facts->grains_error != NULL ||
	    facts->grain_files_error != NULL)
		return;
	struct arena *ar = arena_new();
	struct value *data = dict_new(ar);
	struct value *unknown = dict_ensure(data, "unknown", VALUE_LIST);
	struct kept old;
	struct err e;

	for (size_t i = 0; i < facts->slow_grains->len; i++)
		if (facts->slow_grains->items[i]->kind == VALUE_STR &&
		    dict_find(facts->reported_grains, facts->slow_grains->items[i]) == NULL)
			list_add(unknown, facts->slow_grains->items[i]);
	dict_set(data, "grains", container_clone(ar, facts->reported_grains));
	dict_set(data, "fetched", dict_new(ar));
	dict_set_text(data, "address", entry->host);
	if (read_kept(ar, job, h->id, &old, &e) > 0)
		carry_over(ar, &old, data);
	withhold_secrets(ar, job->opts, data);
	if (kept_write(job->kept_dir, kind_of(job), h->id, data, &e) < 0)
		log_info("its grains cannot be kept: %s", e.text);
	arena_free(ar);
}

struct value *
known_grains_read_file(struct arena *ar, const char *path, struct err *e)
{
	struct str text;

	if (fs_read_text(ar, path, &text, e) < 0)
		return NULL;
	struct value *given = json_parse(ar, text, path, e);

	if (given == NULL && !str_ends(str_of(path), ".json"))
		given = yaml_load(ar, text, &(struct yaml_source){ .file = path }, e);
	if (given != NULL && given->kind != VALUE_DICT)
		return err_null(e, "%s must hold what grains.items prints with --out=json", path);
	return given;
}

/* Any whole output of grains.items has these. */
static bool
is_whole(const struct value *grains)
{
	return dict_get(grains, "saltversion") != NULL && dict_get(grains, "kernel") != NULL;
}

/* The file has grains by host, or one set of grains for all hosts. */
static struct value *
part_of_file(struct arena *ar, const struct job *job, const char *id)
{
	const struct value *given = job->given_grains;
	const struct value *own = dict_get(given, id);
	struct value *grains = dict_new(ar);

	if (own == NULL && given != NULL && given->len == 1)
		own = dict_get(given, "local");
	/* This is what the output has for a host that did not answer. */
	if (dict_get(own, "retcode") != NULL && dict_get(own, "stderr") != NULL)
		return grains;
	if (value_is(own, VALUE_DICT))
		return container_clone(ar, own);
	for (size_t i = 0; given != NULL && i < given->len; i++)
		if (given->items[i]->kind != VALUE_DICT ||
		    (!is_whole(given->items[i]) &&
			dict_find(job->inventory->entries, given->keys[i]) == NULL))
			dict_put(grains, given->keys[i], given->items[i]);
	return grains;
}

int
known_grains_find(struct arena *ar, const struct job *job, const struct roster_host *entry,
    struct known_grains *known, struct err *e)
{
	struct value *given = part_of_file(ar, job, entry->id);
	struct value *unknown = dict_take(given, UNKNOWN_GRAINS);
	struct kept kept;

	*known = (struct known_grains){ .grains = given, .is_from_file = given->len > 0 };
	if (is_whole(given) && !list_has_text(list_of(ar, unknown), "*")) {
		known->unknown = list_of(ar, unknown);
		return 0;
	}
	int found = read_kept(ar, job, entry->id, &kept, e);

	if (found <= 0)
		return found;
	const struct value *fetched = dict_get(kept.data, "fetched");

	known->grains = dict_get(kept.data, "grains");
	known->unknown = dict_get(kept.data, "unknown");
	known->address = dict_text(kept.data, "address");
	known->time = known->oldest = kept.time;
	for (size_t i = 0; i < fetched->len; i++)
		if (fetched->items[i]->kind == VALUE_INT)
			known->oldest = MIN_OF(known->oldest, fetched->items[i]->integer);
	dict_extend(known->grains, given);
	return 0;
}

int
known_grains_assume(
    struct sls_host *h, const struct job *job, const struct roster_host *entry, struct err *e)
{
	struct value *hello = dict_new(h->notes);
	struct known_grains known;

	h->facts.must_not_guess = true;
	if (known_grains_find(h->notes, job, entry, &known, e) < 0)
		return -1;
	if (known.unknown == NULL) {
		sls_host_add_grains(h, value_copy(h->arena, known.grains));
		return 0;
	}
	dict_set(hello, "grains", known.grains);
	dict_set(hello, "slow_grains", known.unknown);
	if (sls_host_set_grains(h, hello, e) < 0)
		return -1;
	h->facts.has_grains_about_python = has_real_python(known.grains);
	return 0;
}
