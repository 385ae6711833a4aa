#include "base/arena.h"
#include "base/str.h"
#include "data/compare.h"
#include "data/container.h"
#include "data/show.h"
#include "data/value.h"
#include "wire/result.h"

static const char *
id_of(struct arena *ar, const struct value *low, const struct value *report)
{
	return str_printf(ar, "%s%s", value_truthy(dict_get(report, "listener")) ? "listener_" : "",
	    dict_text(low, "__id__"));
}

const char *
result_name(struct arena *ar, const struct value *low, const struct value *report)
{
	return str_printf(ar, "%s_|-%s_|-%s_|-%s", dict_text(low, "state"), id_of(ar, low, report),
	    value_show_text(ar, dict_get(low, "name")),
	    value_truthy(dict_get(report, "listener")) ? "mod_watch" : dict_text(low, "fun"));
}

static void
copy_member(
    struct arena *ar, struct value *to, const char *name, const struct value *from, const char *key)
{
	if (dict_get(from, key) != NULL)
		dict_set(to, name, value_copy(ar, dict_get(from, key)));
}

struct value *
result_entry(struct arena *ar, const struct value *low, const struct value *report)
{
	struct value *entry = dict_new(ar);

	dict_set(entry, "name", dict_get(low, "name"));
	copy_member(ar, entry, "changes", report, "changes");
	copy_member(ar, entry, "result", report, "result");
	copy_member(ar, entry, "comment", report, "comment");
	copy_member(ar, entry, "warnings", report, "warnings");
	copy_member(ar, entry, "__state_ran__", report, "ran");
	dict_set(entry, "__sls__", dict_get(low, "__sls__"));
	copy_member(ar, entry, "__run_num__", report, "number");
	copy_member(ar, entry, "start_time", report, "start_time");
	copy_member(ar, entry, "duration", report, "duration");
	dict_set_text(entry, "__id__", id_of(ar, low, report));
	return entry;
}

bool
result_says_failure(const struct value *returned)
{
	return value_equal(dict_get(returned, "result"), value_bool(false)) ||
	    value_equal(dict_get(returned, "success"), value_bool(false));
}
