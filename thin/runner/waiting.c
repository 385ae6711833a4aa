#include <string.h>

#include "base/buf.h"
#include "base/err.h"
#include "base/fs.h"
#include "base/macros.h"
#include "base/path.h"
#include "base/str.h"
#include "base/words.h"
#include "data/container.h"
#include "data/value.h"
#include "thin/runner/plan.h"
#include "thin/runner/waiting.h"
#include "thin/state.h"

/* Their states change the paths that they name. Those of any other module may change anything. */
#define FILE_MODULES "file ini archive x509"
/* What stands around a path in a message. */
#define DELIMITERS " \n:;,'\"()"

static void
note_path(struct plan *plan, const char *path)
{
	struct arena *ar = plan->task->arena;

	if (*path != '/')
		return;
	path = path_normalize(ar, path);
	dict_set_bool(plan->pending.paths, path, true);
	while (!fs_exists(path = path_dirname(ar, path)) &&
	    dict_get(plan->pending.paths, path) == NULL)
		dict_set_bool(plan->pending.paths, path, false);
	/* The folders that exist get None, so that a search can stop at any folder that is not in.
	 */
	for (; dict_get(plan->pending.paths, path) == NULL; path = path_dirname(ar, path))
		dict_set(plan->pending.paths, path, value_none());
}

void
waiting_note(struct plan *plan, const struct step *step)
{
	const char *module = dict_text(step->low, "state");

	plan->pending.any = true;
	plan->pending.beyond_paths |= !str_among(module, FILE_MODULES);
	plan->pending.facts |= strcmp(module, "grains") == 0 ||
	    value_truthy(dict_get(step->low, "reload_grains")) ||
	    value_truthy(dict_get(step->low, "reload_pillar"));
	if (plan->pending.beyond_paths)
		return;
	note_path(plan, step->name);
	for (size_t i = 0; i < step->managed->len; i++)
		note_path(plan, step->managed->keys[i]->str.ptr);
}

/* Whether the text starts with a path that is going to change, or with one below it. */
static bool
starts_with_pending_path(const struct state *st, const char *text)
{
	for (size_t len = 1;; len++) {
		len += strcspn(text + len, "/" DELIMITERS);
		struct value path = { .kind = VALUE_STR, .str = { text, len } };
		const struct value *has_contents = dict_find(st->plan->pending.paths, &path);

		if (text[len] == '/' ? value_truthy(has_contents) : value_given(has_contents))
			return true;
		if (text[len] == '\0' || text[len] == '\n' ||
		    (text[len] == '/' && has_contents == NULL))
			return false;
	}
}

static bool
is_about_pending_path(const struct state *st)
{
	const char *text = st->err->text;

	for (const char *at = strchr(text, '/'); at != NULL; at = strchr(at + 1, '/'))
		if ((at == text || strchr("/" DELIMITERS, at[-1]) != NULL) &&
		    starts_with_pending_path(st, at))
			return true;
	return false;
}

static bool
may_be_mended(const struct state *st)
{
	if (st->plan == NULL || !st->plan->pending.any || st->err->kind == ERR_FINAL)
		return false;
	return st->err->kind != ERR_UNMET || st->plan->pending.beyond_paths ||
	    is_about_pending_path(st);
}

bool
waiting_warns(struct state *st)
{
	if (may_be_mended(st))
		return false;
	state_warn(st, "a real run would fail, since %s", st->err->text);
	return true;
}

bool
waiting_excuses(struct state *st)
{
	if (!st->test || !may_be_mended(st))
		return false;
	st->result = MAX_OF(st->result, STATE_PENDING);
	st->waits = true;
	state_ok(st, "May change once the earlier states have made their changes; as it is, %s",
	    st->err->text);
	return true;
}

void
waiting_read_comment(struct state *st)
{
	if (!st->test || st->result != STATE_FAILED)
		return;
	struct buf comment = st->comment;
	const char *lower = str_ascii_lower(st->arena, buf_str(&comment));

	err_format(st->err, "%s", buf_text(&comment));
	for (const char *const *sign = WORDS("not exist", "no such", "not found", "not installed",
		 "not find", "failed to find", "failed to look up", "no package");
	     *sign != NULL; sign++)
		if (strstr(lower, *sign) != NULL)
			st->err->kind = ERR_UNMET;
	st->comment = buf_new(st->arena);
	st->result = STATE_SUCCEEDED;
	if (waiting_excuses(st))
		return;
	st->comment = comment;
	st->result = STATE_FAILED;
}
