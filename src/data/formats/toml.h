/* The parts of the TOML format. Dates and times are read as text. */
#ifndef THINCTL_DATA_FORMATS_TOML_H
#define THINCTL_DATA_FORMATS_TOML_H

#include <stddef.h>

#include "base/arena.h"
#include "base/ascii.h"
#include "base/buf.h"
#include "base/err.h"
#include "base/str.h"
#include "data/formats/rewrite.h"
#include "data/value.h"

#define TOML_BARE_KEY_BYTES ASCII_ALNUM "_-"

/* A heading, or a key with its value. */
struct toml_statement {
	struct value *path; /* a list of the heading's keys, and then the statement's own */
	size_t heading_len; /* how many of them are the heading's */
	struct node *value; /* NULL for a heading */
	size_t start;
	size_t end;
};

struct toml_document {
	struct value *data;
	struct toml_statement *statements;
	size_t len;
	size_t capacity;
};

int toml_parse(struct arena *, struct str text, struct toml_document *, struct err *);

/* Appends a key to the dotted `path`, which may be empty. */
const char *toml_dotted(struct arena *, const char *path, const struct value *key);
/* Adds a value in the form that follows "=". */
void toml_add_value(struct buf *, const struct value *);
/* Whether a value is written under headings of its own: a dict, or a list of dicts. */
bool toml_has_headings(const struct value *);
/* Adds such a value, with its headings. With an empty path, it is the whole document. */
void toml_add_tables(struct buf *, const char *path, struct value *);

#endif
