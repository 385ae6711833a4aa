/*
 * An INI text that is edited in place. Lines that are not edited keep their bytes, and an option
 * that gets a new value keeps its spelling and spacing.
 */
#ifndef THINCTL_DATA_FORMATS_INI_H
#define THINCTL_DATA_FORMATS_INI_H

#include <stdbool.h>
#include <stddef.h>

#include "base/arena.h"
#include "base/err.h"
#include "base/macros.h"
#include "base/str.h"
#include "data/value.h"

struct ini_dialect {
	const struct value *separators; /* a list of texts; new options get the first */
	bool no_spaces; /* around the separator of a new option */
	/*
	 * Follow Python's configparser: keys ignore case, a line that is indented further continues
	 * a value, and the lines of a value lose their indentation.
	 */
	bool is_python;
	bool allow_no_value; /* a line without a separator is an option, whose value is None */
};

struct ini;

struct ini *ini_parse(
    struct arena *, struct str text, struct ini_dialect, struct err *) NONNULL_RESULT;
struct str ini_text(const struct ini *);
/*
 * The number, from 1, of the first line that is not a heading, comment or section's option; or 0.
 */
size_t ini_stray_line(const struct ini *);

/* A `section` of NULL stands for the options above the first heading. */
bool ini_has_section(const struct ini *, const char *section);
/* A section's options as a dict, which is empty if there is no such section. */
struct value *ini_options(const struct ini *, const char *section) NONNULL_RESULT;
/* A dict of the options above the first heading, and of all sections. */
struct value *ini_all(const struct ini *) NONNULL_RESULT;

/* These fail for a name or value that would not be read back as it is. */
int ini_add_section(struct ini *, const char *section);
/*
 * Sets an option in a section that exists. Returns 0 if it has that value already; otherwise 1,
 * with the old value or None in `*before`; or -1.
 */
int ini_set(struct ini *, const char *section, const char *key, const struct value *,
    struct value **before);
/* Each returns what was removed, or None. */
struct value *ini_remove_option(struct ini *, const char *section, const char *key) NONNULL_RESULT;
struct value *ini_remove_section(struct ini *, const char *section) NONNULL_RESULT;

#endif
