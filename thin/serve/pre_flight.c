#include "base/err.h"
#include "base/fs.h"
#include "base/path.h"
#include "base/proc.h"
#include "base/words.h"
#include "data/container.h"
#include "data/show.h"
#include "data/value.h"
#include "thin/agent.h"
#include "thin/grains/grains.h"
#include "thin/scratch_dir.h"
#include "thin/serve/pre_flight.h"
#include "thin/tool.h"

struct value *
pre_flight_run(struct task *t, const struct value *request)
{
	const struct value *script = dict_get(request, "script");
	const struct value *args = list_of(t->arena, dict_get(request, "args"));
	const char *dir = scratch_dir_new(t);
	struct words argv = words_new(t->arena);
	struct proc_result result;

	if (dir == NULL)
		return NULL;
	if (!value_is(script, VALUE_BYTES))
		return err_null(t->err, "the call is malformed");
	const char *path = path_join(t->arena, dir, "pre_flight");

	/* As in salt-ssh, a script without a first line of its own is for sh. */
	if (!str_starts(script->str, "#!"))
		words_add(&argv, "/bin/sh");
	words_add(&argv, path);
	for (size_t i = 0; i < args->len; i++)
		words_add(&argv, value_show_text(t->arena, args->items[i]));
	if (fs_replace(path, script->str, 0700, t->err) < 0 ||
	    agent_run(t, (struct proc_spec){ .argv = argv.items }, false, &result) < 0 ||
	    (result.status != 0 && tool_failed(t, WORDS("the script"), &result) < 0))
		return NULL;
	t->agent->shared->pre_flight_done = true;
	return grains_refresh(t);
}
