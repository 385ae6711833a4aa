#include "base/arena.h"
#include "base/str.h"
#include "data/container.h"
#include "data/low.h"
#include "data/roles.h"
#include "data/show.h"
#include "data/value.h"
#include "fleet/review/unforeseen.h"
#include "sls/compile/requisite_walk.h"
#include "sls/signatures/needs.h"
#include "sls/signatures/signatures.h"

#define PREFIX "Not foreseen: "
/* The modules whose states run whatever the tree says. */
#define COMMAND_MODULES "cmd module"

static bool
has_unknown_file(const struct value *state)
{
	const struct value *files = dict_get(state, "files");

	for (size_t i = 0; i < files->len; i++)
		if (dict_get(files->items[i], "unknown") != NULL)
			return true;
	return false;
}

bool
unforeseen_renders_late(struct arena *ar, const struct value *entry, const struct value *state)
{
	const struct value *low = dict_get(entry, "low");

	return has_unknown_file(state) && roles_engine(ar, signature_of_low(ar, low), low) != NULL;
}

static void
add_warning(struct arena *ar, struct value *entry, const char *what)
{
	struct value *warnings = container_clone(ar, list_of(ar, dict_get(entry, "warnings")));

	if (entry == NULL)
		return;
	list_add(warnings, value_printf(ar, PREFIX "%s", what));
	dict_set(entry, "warnings", warnings);
}

static bool
is_pending(const struct value *entry)
{
	return value_is(dict_get(entry, "result"), VALUE_NONE);
}

/* The ID of the first pending state that this one has to wait for, or NULL. */
static const char *
pending_requisite(struct arena *ar, const struct value *entry, const struct value *by_number)
{
	struct requisite_walk walk = requisite_walk_start(entry, REQUISITES_WITHOUT_WAIT);

	while (requisite_walk_next(&walk))
		if (is_pending(by_number->items[walk.number]))
			return value_show_text(
			    ar, dict_get(by_number->items[walk.number], "__id__"));
	return NULL;
}

static void
mark_state(struct arena *ar, const struct value *entry, const struct value *state,
    const struct value *by_number, struct value *result)
{
	const struct value *low = dict_get(entry, "low");
	const char *earlier = pending_requisite(ar, entry, by_number);
	bool is_command = str_among(dict_text(low, "state"), COMMAND_MODULES);

	if (is_command && is_pending(result))
		add_warning(ar, result, "what the command does");
	if (value_is_text(dict_get(low, "state"), "pkg") && is_pending(result))
		add_warning(ar, result,
		    "versions that it does not name, and what the packages' scripts do");
	if (dict_get(low, "check_cmd") != NULL && is_pending(result))
		add_warning(ar, result, "whether check_cmd succeeds");
	if (dict_get(entry, "python") != NULL && is_pending(result))
		add_warning(ar, result, "whether its Python does just what it says");
	if (unforeseen_renders_late(ar, entry, state))
		add_warning(ar, result, "what the host tells its template at its turn");
	if (slot_is_within(low))
		add_warning(ar, result, "what its slots give at its turn");
	if (needs_download(ar, signature_of_low(ar, low), low) && is_pending(result))
		add_warning(ar, result, "what it downloads");
	if (earlier != NULL)
		add_warning(ar, result, str_printf(ar, "what it finds once '%s' has run", earlier));
}

void
unforeseen_mark(
    struct arena *ar, const struct value *plan, const struct value *snapshot, struct value *results)
{
	const struct value *entries = dict_get(plan, "states");
	struct value *by_number = list_new(ar);

	for (size_t i = 0; i < entries->len; i++) {
		const struct value *low = dict_get(entries->items[i], "low");
		struct value *result = dict_get(results, low_result_key(ar, low, i, false));

		list_add(by_number, result != NULL ? result : value_none());
	}
	for (size_t i = 0; i < entries->len; i++) {
		const struct value *low = dict_get(entries->items[i], "low");

		if (value_given(by_number->items[i]))
			mark_state(ar, entries->items[i], snapshot->items[i], by_number,
			    by_number->items[i]);
		if (str_among(dict_text(low, "state"), COMMAND_MODULES))
			add_warning(ar, dict_get(results, low_result_key(ar, low, i, true)),
			    "what the command does");
	}
}
