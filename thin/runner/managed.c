#include "base/arena.h"
#include "data/args.h"
#include "data/container.h"
#include "data/value.h"
#include "thin/runner/managed.h"
#include "thin/runner/plan.h"
#include "thin/state.h"

static void
read_roles(
    struct arena *ar, const struct step *step, const struct value *low, struct managed_paths *paths)
{
	for (const struct arg_spec *row = args_rows(&step->def->signature); row->name != NULL;
	     row++) {
		struct value *given = dict_get(low, row->name);

		if (given == NULL && row->alias != NULL)
			given = dict_get(low, row->alias);
		if (!value_given(given))
			given = value_text(ar, row->fallback);
		if ((row->roles & ROLE_MANAGED_PATH) != 0)
			list_extend(paths->named, list_of(ar, given));
		paths->has_source |= (row->roles & ROLE_SOURCE) != 0;
	}
}

struct managed_paths
managed_paths_of(struct plan *plan, const struct step *step, struct arena *ar)
{
	struct managed_paths paths = { .named = list_new(ar) };

	if (step->def != NULL && step->arguments == NULL)
		invoke_step(plan, step, INVOKE_INQUIRY, ar);
	const struct value *low = step->arguments != NULL ? step->arguments : step->low;

	paths.noted = dict_keys(ar, step->managed);
	list_extend(paths.noted, list_of(ar, dict_get(low, "name")));
	list_extend(paths.named, list_of(ar, dict_get(low, "creates")));
	if (step->def != NULL)
		read_roles(ar, step, low, &paths);
	return paths;
}
