/* The part of pip.h that lists installed and outdated packages, and upgrades the outdated ones. */

#include <string.h>

#include "base/buf.h"
#include "base/err.h"
#include "base/str.h"
#include "base/words.h"
#include "data/container.h"
#include "data/json.h"
#include "data/value.h"
#include "states/deploy/pip.h"
#include "states/deploy/requirement.h"
#include "states/lib/command.h"
#include "thin/agent.h"

/* What pip list says: a list of dicts. */
static const struct value *
list_packages(struct task *t, const struct pip_args *a, const char *option)
{
	struct command_result result;
	struct str line;

	if (pip_run(t, a, WORDS("list", "--format=json", option), &result) < 0 ||
	    pip_require_success(t, "pip", &result) < 0 || pip_require_index(t, &result) < 0)
		return NULL;
	/* With `verbose` in its settings, pip prints other lines too. */
	while (str_next_line(&result.out, &line)) {
		const struct value *listed =
		    str_starts(line, "[") ? json_parse(t->arena, line, NULL, t->err) : NULL;

		if (value_is(listed, VALUE_LIST))
			return listed;
	}
	return err_null(t->err, "pip list gave no list of packages");
}

struct value *
pip_installed(struct task *t, const struct pip_args *a)
{
	const struct value *listed = list_packages(t, a,
	    a->target != NULL && *a->target != '\0' ? str_printf(t->arena, "--path=%s", a->target) :
						      NULL);
	struct value *versions = dict_new(t->arena);

	for (size_t i = 0; listed != NULL && i < listed->len; i++)
		if (dict_text(listed->items[i], "name") != NULL &&
		    dict_text(listed->items[i], "version") != NULL)
			dict_set(versions, dict_text(listed->items[i], "name"),
			    dict_get(listed->items[i], "version"));
	return listed != NULL ? versions : NULL;
}

const char *
pip_version_in(struct arena *ar, const struct value *installed, const char *name)
{
	const char *key = requirement_key(ar, name);

	for (size_t i = 0; i < installed->len; i++)
		if (strcmp(requirement_key(ar, installed->keys[i]->str.ptr), key) == 0)
			return installed->items[i]->str.ptr;
	return NULL;
}

struct value *
pip_frozen(struct task *t, const struct pip_args *a)
{
	struct command_result result;

	if (pip_run(t, a, WORDS("freeze", "--all"), &result) < 0 ||
	    pip_require_success(t, "pip", &result) < 0)
		return NULL;
	return list_split(t->arena, value_str(t->arena, result.out), "\n");
}

struct value *
pip_outdated(struct task *t, const struct pip_args *a)
{
	struct pip_args uncached = *a;
	struct value *outdated = dict_new(t->arena);

	/* A dry run asks this too, and must not fill the cache. */
	uncached.env_vars = dict_new(t->arena);
	dict_set_text(uncached.env_vars, "PIP_NO_CACHE_DIR", "1");
	const struct value *listed = list_packages(t, &uncached, "--outdated");

	for (size_t i = 0; listed != NULL && i < listed->len; i++) {
		const char *name = dict_text(listed->items[i], "name");
		const char *version = dict_text(listed->items[i], "latest_version");
		const char *kind = dict_text(listed->items[i], "latest_filetype");

		if (name != NULL && version != NULL && kind != NULL)
			dict_set(outdated, name, value_printf(t->arena, "%s [%s]", version, kind));
	}
	return listed != NULL ? outdated : NULL;
}

static struct value *
version_changes(struct arena *ar, const struct value *before, const struct value *after)
{
	struct value *changes = dict_new(ar);

	for (size_t i = 0; i < after->len; i++) {
		const char *name = after->keys[i]->str.ptr;
		const char *old = pip_version_in(ar, before, name);

		if (old != NULL && value_is_text(after->items[i], old))
			continue;
		struct value *change = dict_ensure(changes, name, VALUE_DICT);
		dict_set_text(change, "old", old != NULL ? old : "");
		dict_set(change, "new", after->items[i]);
	}
	return changes;
}

struct value *
pip_upgrade_all(struct task *t, const struct pip_args *a, const struct value *outdated)
{
	const struct value *before = pip_installed(t, a);
	struct value *report = dict_new(t->arena);
	struct buf failures = buf_new(t->arena);
	struct command_result result;

	/* One by one, so that a package that cannot be upgraded does not hold up the others. */
	for (size_t i = 0; before != NULL && i < outdated->len; i++) {
		if (pip_run(t, a, WORDS("install", "--upgrade", "--", outdated->keys[i]->str.ptr),
			&result) < 0 ||
		    pip_require_success(t, "pip", &result) < 0) {
			buf_separate(&failures, "\n");
			buf_add_text(&failures, t->err->text);
		}
	}
	const struct value *after = before != NULL ? pip_installed(t, a) : NULL;
	if (after == NULL)
		return NULL;
	dict_set(report, "changes", version_changes(t->arena, before, after));
	dict_set_bool(report, "result", failures.len == 0);
	dict_set(report, "comment", value_from_buf(&failures));
	return report;
}
