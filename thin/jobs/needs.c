#include <string.h>

#include "base/str.h"
#include "base/words.h"
#include "data/container.h"
#include "data/show.h"
#include "data/value.h"
#include "thin/agent.h"
#include "thin/function.h"
#include "thin/jobs/needs.h"
#include "thin/tool.h"

/* The agent has these, but they ask the master. */
#define ASKING_FUNCTIONS \
	WORDS("ansible.call", "cp.*template*", "dnsutil.serial", "file.*template*", \
	    "file.get_managed", "file.manage_file", "grains.*", "slsutil.*", "sys.*")
#define ASKING_STATES WORDS("file.accumulated", "file.serialize", "grains.*", "test.check_pillar")
#define ASKING_ARGUMENTS "contents_grains dataset_pillar reload_grains reload_pillar template"
/* Their sources are templates unless they say otherwise. */
#define RENDERING_STATES "file.append file.blockreplace file.prepend"
#define TEMPLATE_DATA "context defaults contents"
#define SLOT_PREFIX "__slot__:salt:"

static bool
matches_any(const char *const *patterns, const char *name)
{
	for (; *patterns != NULL; patterns++)
		if (str_glob(*patterns, name))
			return true;
	return false;
}

static const char *
need_of_function(struct task *t, struct str name)
{
	const char *function = str_dup(t->arena, name);

	return function_find(function) == NULL || matches_any(ASKING_FUNCTIONS, function) ?
	    str_printf(t->arena, "the function %s", function) :
	    NULL;
}

static bool
is_undownloadable(struct task *t, struct str text)
{
	return (str_starts(text, "http://") || str_starts(text, "https://") ||
		   str_starts(text, "ftp://")) &&
	    !tool_exists(t, "curl") && tool_output_optional(t, WORDS("wget", "--version")) == NULL;
}

static const char *
need_of_slots(struct task *t, const struct value *v, bool renders)
{
	const char *need = NULL;
	struct str rest = v->kind == VALUE_STR ? v->str : STR("");

	if (str_skip(&rest, SLOT_PREFIX))
		return renders ?
		    "a template with slots" :
		    need_of_function(t, str_trim(str_slice(rest, 0, strcspn(rest.ptr, "("))));
	for (size_t i = 0; i < v->len && need == NULL; i++)
		need = need_of_slots(t, v->items[i], renders);
	return need;
}

/* Of one argument, or of the keywords that it holds for a function. */
static const char *
need_of_argument(struct task *t, const char *key, const struct value *v)
{
	const char *need = NULL;

	if (str_among(key, TEMPLATE_DATA))
		return NULL;
	if (str_among(key, ASKING_ARGUMENTS) && value_truthy(v))
		return str_printf(t->arena, "its '%s'", key);
	if (v->kind == VALUE_STR && strcmp(key, "fun") == 0 && strchr(v->str.ptr, '.') != NULL)
		return need_of_function(t, v->str);
	if (v->kind == VALUE_STR && str_glob("*source*", key) && is_undownloadable(t, v->str))
		return "a download, without curl or wget,";
	for (size_t i = 0; i < v->len && need == NULL; i++)
		need = need_of_argument(t,
		    v->kind == VALUE_DICT && !str_glob("*source*", key) ?
			value_show_text(t->arena, v->keys[i]) :
			key,
		    v->items[i]);
	return need;
}

static const char *
need_of_module_run(struct task *t, const struct value *low)
{
	const char *need = NULL;
	bool has_keys = false;

	for (size_t i = 0; i < low->len && need == NULL; i++) {
		struct str key = value_show(t->arena, low->keys[i]);

		if (strchr(key.ptr, '.') == NULL)
			continue;
		has_keys = true;
		need = need_of_function(t, str_slice(key, 0, strcspn(key.ptr, ":")));
	}
	return has_keys ? need : need_of_function(t, value_show(t->arena, dict_get(low, "name")));
}

static const char *
need_of_state(struct task *t, const struct value *entry)
{
	struct value *low = container_clone(t->arena, dict_get(entry, "low"));
	const struct value *prepared = dict_get(entry, "prepared");
	const char *function = str_printf(t->arena, "%s.%s", dict_text(low, "state"),
	    value_show_text(t->arena, dict_take(low, "fun")));
	const char *need = need_of_slots(t, low, value_truthy(dict_get(low, "template")));
	bool is_foreign = str_glob("ansible.*", function);

	if (matches_any(ASKING_STATES, function))
		return function;
	if (str_among(function, RENDERING_STATES) && dict_get(low, "template") == NULL &&
	    (value_truthy(dict_get(low, "source")) || value_truthy(dict_get(low, "sources"))))
		return "its template";
	if (value_truthy(dict_get(low, "contents_pillar")) &&
	    !value_truthy(dict_get(prepared, "pillar")))
		return "its 'contents_pillar'";
	if (dict_get(prepared, "rendered") != NULL)
		dict_take(low, "template");
	if (need == NULL && str_glob("module.*", function))
		need = need_of_module_run(t, low);
	for (size_t i = 0; i < low->len && need == NULL; i++) {
		const char *key = value_show_text(t->arena, low->keys[i]);

		if (!is_foreign || str_among(key, "onlyif unless reload_grains reload_pillar"))
			need = need_of_argument(t, key, low->items[i]);
	}
	return need;
}

static const char *
need_of_direct_call(struct task *t, const struct value *call)
{
	const char *function = dict_text(call, "function");

	if (function == NULL || dict_get(call, "kwargs") == NULL ||
	    strcmp(function, "ansible.call") == 0)
		return NULL;
	const char *need = need_of_function(t, str_of(function));

	return need != NULL ? need : need_of_argument(t, "", dict_get(call, "kwargs"));
}

struct value *
needs_of_call(struct task *t, const struct value *call)
{
	const struct value *entries = list_of(t->arena, dict_get(dict_get(call, "plan"), "states"));
	struct value *lines = list_new(t->arena);
	const char *need = need_of_direct_call(t, call);

	if (need != NULL)
		list_add(lines, value_printf(t->arena, "%s needs the master", need));
	for (size_t i = 0; i < entries->len; i++)
		if ((need = need_of_state(t, entries->items[i])) != NULL)
			list_add(lines,
			    value_printf(t->arena, "%s: ID '%s': %s needs the master at its turn",
				dict_text(entries->items[i], "where"),
				dict_text(dict_get(entries->items[i], "low"), "__id__"), need));
	return lines;
}
