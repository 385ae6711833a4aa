/* The grains that need Python: those of a tree's _grains, and those about Python itself. */

#include <string.h>

#include "base/err.h"
#include "base/str.h"
#include "base/words.h"
#include "data/container.h"
#include "data/json.h"
#include "data/value.h"
#include "thin/agent.h"
#include "thin/grains/grains.h"
#include "thin/python.h"
#include "thin/python_process.h"
#include "thin/tool.h"

/* Where the host has no Salt, modules import thinctl's own package, which is in no folder. */
#define ABOUT_PYTHON \
	"import importlib.util as u, json, os, sys; s = u.find_spec('salt'); " \
	"print('\\n' + json.dumps({'pythonexecutable': sys.executable, " \
	"'pythonversion': list(sys.version_info), " \
	"'saltpath': os.path.dirname(s and s.origin or 'thinctl://salt/')}))"

struct value *
grains_from_python(struct task *t)
{
	struct value *keywords = dict_new(t->arena);

	dict_set(keywords, "core", t->agent->grains);
	struct value *found = python_request(t, "grains.collect", keywords);

	if (found != NULL)
		grains_add_custom(t, dict_ensure(found, "grains", VALUE_DICT));
	return found;
}

struct value *
grains_about_python(struct task *t, const char *named)
{
	const char *python =
	    python_process_find(t, named != NULL ? WORDS(named) : PYTHON_NAMES, NULL);
	const char *printed = python == NULL ?
	    NULL :
	    tool_output_optional(t,
		WORDS(
		    "/bin/sh", "-c", str_printf(t->arena, "%s -Bc \"$0\"", python), ABOUT_PYTHON));
	const char *last_line = printed != NULL ? strrchr(printed, '\n') : NULL;
	struct value *grains =
	    last_line != NULL ? json_parse(t->arena, str_of(last_line), "Python", t->err) : NULL;

	if (!value_is(grains, VALUE_DICT))
		return dict_new(t->arena);
	grains_add_custom(t, grains);
	return grains;
}
