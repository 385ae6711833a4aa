#include <string.h>

#include "base/arena.h"
#include "base/err.h"
#include "base/spell.h"
#include "base/str.h"
#include "data/container.h"
#include "data/show.h"
#include "data/value.h"
#include "data/yaml.h"
#include "fleet/roster.h"
#include "sls/place.h"

int
roster_local(struct arena *ar, const char *id, const struct value *settings, struct roster *roster,
    struct err *e)
{
	*roster = (struct roster){ ARENA_NEW(ar, struct roster_host), 1 };
	return host_from_settings(ar, id, true, settings, roster->hosts, e);
}

static int
explain_no_match(struct arena *ar, const struct value *entries, const char *path,
    const char *target, struct err *e)
{
	struct spelling spelling = spell_start(target);

	for (size_t i = 0; i < entries->len; i++)
		spell_consider(&spelling, value_show_text(ar, entries->keys[i]));
	err_format(e, "no host in %s matches '%s'", path, target);
	spell_suggest(&spelling, e);
	return -1;
}

int
roster_select(struct arena *ar, const char *path, const char *target, const struct value *defaults,
    const struct value *overrides, struct roster *roster, struct err *e)
{
	const struct value *entries = yaml_load_file(ar, path, e);

	if (entries == NULL)
		return -1;
	if (value_given(entries) && entries->kind != VALUE_DICT)
		return err_set(e, "%s: a roster must map host IDs to their settings", path);
	*roster = (struct roster){ arena_array(ar, entries->len, sizeof(struct roster_host)), 0 };

	for (size_t i = 0; i < entries->len; i++) {
		const char *id = value_show_text(ar, entries->keys[i]);
		struct value *entry = entries->items[i];

		if (strcmp(target, id) != 0 && !str_glob(target, id))
			continue;
		struct value *settings = container_clone(ar, defaults);
		if (entry->kind == VALUE_DICT)
			dict_extend(settings, entry);
		else
			dict_set(settings, "host", entry);
		dict_extend(settings, overrides);
		if (host_from_settings(ar, id, false, settings, &roster->hosts[roster->len++], e) <
		    0)
			return err_wrap(e, "%s", place_of_key(ar, entries->keys[i], path));
	}
	return roster->len > 0 ? 0 : explain_no_match(ar, entries, path, target, e);
}
