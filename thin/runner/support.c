#include "base/buf.h"
#include "base/str.h"
#include "data/args.h"
#include "data/container.h"
#include "data/show.h"
#include "data/value.h"
#include "thin/runner/plan.h"
#include "thin/runner/salt_states.h"

#define PYTHON_ENGINES "mako py wempy genshi cheetah"

static const char *
refused_arguments(struct arena *ar, const struct step *step)
{
	const struct arg_spec *rows = args_rows(&step->def->signature);
	const char *engine = dict_text(step->low, "template");
	struct buf names = buf_new(ar);

	for (size_t i = 0; i < step->low->len; i++) {
		const char *name = value_show_text(ar, step->low->keys[i]);
		const struct arg_spec *row = args_find(rows, name);

		if (value_truthy(step->low->items[i]) &&
		    (row != NULL ? row->type == ARG_UNSUPPORTED :
				   str_among(name, "provider beacon"))) {
			buf_separate(&names, ", ");
			buf_printf(&names, "'%s'", name);
		}
	}
	if (names.len > 0)
		return str_printf(
		    ar, "thinctl's %s does not support %s", step->function, buf_text(&names));
	if (engine != NULL && args_find(rows, "template") != NULL &&
	    str_among(engine, PYTHON_ENGINES))
		return str_printf(ar,
		    "the template engine '%s' needs Python, which thinctl does not run", engine);
	return NULL;
}

const char *
support_refusal(struct arena *ar, const struct step *step)
{
	if (dict_text(step->entry, "unsupported") != NULL)
		return dict_text(step->entry, "unsupported");
	if (step->def != NULL && !state_is_wildcard(step->def))
		return refused_arguments(ar, step);
	if (salt_has_state(dict_text(step->low, "state"), dict_text(step->low, "fun")))
		return str_printf(ar, "thinctl does not have Salt's state %s", step->function);
	return NULL;
}
