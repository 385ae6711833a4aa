/* Python's JSON: read as json.loads() reads it, and written as json.dumps() writes it. */
#ifndef THINCTL_DATA_JSON_H
#define THINCTL_DATA_JSON_H

#include <stdbool.h>

#include "base/arena.h"
#include "base/buf.h"
#include "base/err.h"
#include "base/str.h"
#include "data/value.h"

struct json_format {
	const char *indent; /* one level of it; NULL for a single line */
	const char *item_separator; /* NULL: ", ", or "," with an indent */
	const char *key_separator; /* NULL: ": " */
	bool sort_keys;
	bool ascii;
	/* For results: what JSON cannot hold becomes text instead of an error or a bare NaN. */
	bool lenient;
};

/* `file` names the text in errors, and may be NULL. */
struct value *json_parse(struct arena *, struct str text, const char *file, struct err *);
int json_write(struct buf *, const struct value *, struct json_format, struct err *);

#endif
