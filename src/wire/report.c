#include "wire/report.h"
#include "base/arena.h"
#include "base/str.h"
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
