#include "base/arena.h"
#include "base/err.h"
#include "data/container.h"
#include "data/value.h"
#include "thin/agent.h"
#include "thin/gate.h"
#include "thin/undoable.h"

int
gate_require(const struct task *t, const char *what)
{
	if (!t->gate_open)
		return err_set(
		    t->err, "internal error: %s: a change was tried with the gate closed", what);
	gate_forget(t);
	return 0;
}

int
gate_check(const struct task *t, const char *what)
{
	if (gate_require(t, what) < 0)
		return -1;
	undoable_note_lasting(t);
	return 0;
}

struct task
gate_exempt(const struct task *t)
{
	struct task exempt = undoable_cover(t);

	exempt.gate_open = true;
	return exempt;
}

static bool
keeps_readings(const struct task *t)
{
	const struct agent *agent = t->agent;

	return agent->options.shortcuts && !t->gate_open && agent->unwaited == 0;
}

struct value *
gate_recall(const struct task *t, const char *key)
{
	return keeps_readings(t) ? dict_get(t->agent->readings, key) : NULL;
}

void
gate_remember(const struct task *t, const char *key, struct value *reading)
{
	struct agent *agent = t->agent;

	if (!keeps_readings(t))
		return;
	if (agent->readings == NULL) {
		agent->readings_arena = arena_new();
		agent->readings = dict_new(agent->readings_arena);
	}
	dict_set(agent->readings, key, value_copy(agent->readings_arena, reading));
}

void
gate_forget(const struct task *t)
{
	/* The task may still hold what it has recalled. */
	if (t->agent->readings != NULL)
		arena_adopt(t->arena, t->agent->readings_arena);
	t->agent->readings = NULL;
	t->agent->readings_arena = NULL;
}
