#include "wire/report.h"
#include "base/arena.h"
#include "base/str.h"
#include "base/words.h"
#include "data/container.h"
#include "data/value.h"

void
report_amend(struct arena *ar, struct value *report, bool holds, const char *line)
{
	const char *comment = dict_text(report, "comment");

	if (comment != NULL && *comment != '\0')
		line = str_printf(ar, "%s\n%s", comment, line);
	dict_set_text(report, "comment", line);
	if (!holds)
		dict_set_bool(report, "result", false);
}

void
report_not_rebooted(struct arena *ar, struct value *report, const char *why)
{
	struct value *changes = dict_get(report, "changes");

	/* The state's, and module.run's, which may have called other functions too. */
	for (const char *const *key = WORDS("reboot", "system.reboot", "ret");
	     value_is(changes, VALUE_DICT) && *key != NULL; key++)
		dict_take(changes, *key);
	report_amend(ar, report, false, str_printf(ar, "Not rebooted: %s", why));
}
