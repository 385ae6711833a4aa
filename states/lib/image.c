#include "base/err.h"
#include "states/lib/image.h"
#include "thin/agent.h"
#include "thin/state.h"

bool
in_image(const struct task *t)
{
	return t->agent->options.image != NULL;
}

int
image_refuse(const struct task *t, const char *action)
{
	return in_image(t) ? err_set(t->err, "an image does not run, so it cannot %s", action) : 0;
}

bool
image_note(struct state *st)
{
	if (in_image(st->task))
		state_ok(st, "This is an image, so it takes effect at the boot");
	return in_image(st->task);
}
