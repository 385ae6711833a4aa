#include "base/err.h"
#include "thin/agent.h"
#include "thin/gate.h"

int
gate_check(const struct task *t, const char *what)
{
	return t->gate_open ?
	    0 :
	    err_set(t->err, "internal error: %s: a change was tried with the gate closed", what);
}

struct task
gate_exempt(const struct task *t)
{
	struct task exempt = *t;

	exempt.gate_open = true;
	return exempt;
}
