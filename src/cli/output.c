#include <string.h>

#include "base/buf.h"
#include "base/err.h"
#include "base/macros.h"
#include "base/str.h"
#include "cli/output.h"
#include "data/container.h"
#include "data/json.h"
#include "data/value.h"

#define STATE_RUNS \
	"state.apply state.highstate state.single state.sls state.sls_id state.test state.top"

/* All hosts go into one object, which is written as they finish. */
static void
add_json_host(struct buf *out, const char *id, struct value *result)
{
	struct value *wrapped = dict_new(out->arena);
	struct buf text = buf_new(out->arena);
	struct json_format format = { .indent = "    ", .lenient = true };
	struct err e;

	dict_set(wrapped, id, result);
	if (json_write(&text, wrapped, format, &e) < 0) {
		buf_truncate(&text, 0);
		dict_set_text(wrapped, id, e.text);
		json_write(&text, wrapped, format, &e);
	}
	buf_add(out, str_slice(buf_str(&text), strlen("{\n"), text.len - strlen("\n}")));
}

static const struct outputter outputters[] = {
	{ "highstate", "", "", "", output_highstate_host },
	{ "json", "{\n", ",\n", "\n}\n", add_json_host },
	{ "nested", "", "", "", output_nested_host },
};

const struct outputter *
output_choose(const char *name, const char *function, struct err *e)
{
	if (name == NULL)
		name = str_among(function, STATE_RUNS) ? "highstate" : "nested";
	for (size_t i = 0; i < COUNT_OF(outputters); i++)
		if (strcmp(name, outputters[i].name) == 0)
			return &outputters[i];
	return err_null(e, "--out must be highstate, nested or json, not '%s'", name);
}
