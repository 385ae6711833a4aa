#include <stdarg.h>
#include <string.h>

#include "base/buf.h"
#include "base/err.h"
#include "base/macros.h"
#include "base/str.h"
#include "data/container.h"
#include "data/low.h"
#include "data/value.h"
#include "thin/accounts.h"
#include "thin/agent.h"
#include "thin/family.h"
#include "thin/gate.h"
#include "thin/state.h"

bool
state_is_wildcard(const struct state_def *def)
{
	return def != NULL && low_is_wildcard(&def->signature);
}

const struct state_def *
state_find(const char *name)
{
	for (const struct family *const *family = agent_families; *family != NULL; family++) {
		for (const struct state_def *const *table = (*family)->states;
		     table != NULL && *table != NULL; table++) {
			for (const struct state_def *def = *table; def->run != NULL; def++)
				if (strcmp(def->signature.name, name) == 0 ||
				    (state_is_wildcard(def) && str_glob(def->signature.name, name)))
					return def;
		}
	}
	return NULL;
}

struct state
state_for_function(struct task *t)
{
	struct arena *ar = t->arena;

	return (struct state){ .task = t,
		.arena = ar,
		.err = t->err,
		.id = "",
		.name = "",
		.low = dict_new(ar),
		.comment = buf_new(ar),
		.planned = dict_new(ar),
		.changes = dict_new(ar),
		.warnings = list_new(ar) };
}

PRINTF_LIKE(3, 0)
static void
add_comment(struct state *st, const char *prefix, const char *fmt, va_list ap)
{
	buf_separate(&st->comment, "\n");
	buf_add_text(&st->comment, prefix);
	buf_vprintf(&st->comment, fmt, ap);
}

static void
report_planned(struct state *st)
{
	dict_extend(st->changes, st->planned);
	container_clear(st->planned);
}

int
state_ok(struct state *st, const char *fmt, ...)
{
	va_list ap;

	va_start(ap, fmt);
	add_comment(st, "", fmt, ap);
	va_end(ap);
	return 0;
}

bool
state_may_change(struct state *st, const char *fmt, ...)
{
	va_list ap;

	if (accounts_in_doubt(st->task))
		return false;
	st->task->gate_open = !st->test;
	st->task->agent->has_changed_host |= st->task->gate_open;
	if (st->task->gate_open) {
		gate_forget(st->task);
		return true;
	}
	va_start(ap, fmt);
	add_comment(st, "Would ", fmt, ap);
	va_end(ap);
	report_planned(st);
	st->result = MAX_OF(st->result, STATE_PENDING);
	return false;
}

int
state_done(struct state *st, const char *fmt, ...)
{
	va_list ap;

	va_start(ap, fmt);
	add_comment(st, "", fmt, ap);
	va_end(ap);
	report_planned(st);
	st->task->gate_open = false;
	return 0;
}

void
state_plan(struct state *st, const char *key, struct value *change)
{
	dict_set(st->planned, key, change);
}

void
state_plan_text(struct state *st, const char *key, const char *text)
{
	dict_set_text(st->planned, key, text);
}

void
state_plan_old_new(struct state *st, const char *key, struct value *old, struct value *new)
{
	struct value *change = dict_ensure(st->planned, key, VALUE_DICT);

	dict_set(change, "old", old);
	dict_set(change, "new", new);
}

void
state_warn(struct state *st, const char *fmt, ...)
{
	struct buf text = buf_new(st->arena);
	va_list ap;

	va_start(ap, fmt);
	buf_vprintf(&text, fmt, ap);
	va_end(ap);
	list_add(st->warnings, value_from_buf(&text));
}

void
state_note_managed(const struct task *t, const char *path)
{
	struct value *noted = value_text(t->arena, path);

	if (t->managed != NULL && dict_find(t->managed, noted) == NULL)
		set_add(t->managed, value_copy(t->agent->arena, noted));
}
