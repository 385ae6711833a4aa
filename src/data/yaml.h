/*
 * YAML 1.1 as Salt reads and writes it: a leading zero does not make a number octal, dates stay
 * text, and a duplicate key is an error.
 */
#ifndef THINCTL_DATA_YAML_H
#define THINCTL_DATA_YAML_H

#include <stdbool.h>
#include <stddef.h>

#include "base/arena.h"
#include "base/buf.h"
#include "base/err.h"
#include "base/macros.h"
#include "base/str.h"
#include "data/value.h"

#define YAML_DEPTH_MAX 200
/* How many values all aliases of a document may stand for together. */
#define YAML_EXPANSION_MAX (1000000 >> LIMIT_SHIFT)
/* Stands for a value that Ansible has encrypted. */
#define YAML_VAULT_VALUE "!vault <encrypted>"

/* Every member is optional. */
struct yaml_source {
	const char *file; /* for errors, and for the origins of keys; must outlive the values */
	bool ordered; /* make dicts of FLAVOR_ORDERED */
	/* As Ansible reads: with !vault, !unsafe and octal, and the last of two equal keys wins. */
	bool ansible;
	struct value *vaults; /* with `ansible`; see yaml_vault_value() */
	struct value *unsafe; /* with `ansible`: a set that gets the texts tagged !unsafe */
	/*
	 * For text that a template wrote: maps a line of the text to the template's file and line.
	 */
	struct origin (*trace)(const void *context, size_t line);
	const void *context;
	struct buf *record; /* gets the parser's events */
	struct str recorded; /* the record of a load of the same text that succeeded */
};

/* An empty document is None. `source` may be NULL. */
struct value *yaml_load(struct arena *, struct str text, const struct yaml_source *, struct err *);
struct value *yaml_load_file(struct arena *, const char *path, struct err *);

/* What an unquoted scalar stands for. NULL for an integer that is too large. */
struct value *yaml_scalar(struct arena *, struct str text);
/* Converts a bool, 0, 1 or a text such as 'yes' to a bool. Returns NULL for anything else. */
struct value *yaml_boolean(struct arena *, struct value *);
/* Whether a str needs quotes, because a YAML 1.1 parser could read it as something else. */
bool yaml_needs_quotes(struct arena *, struct str text);
/* Reads a command-line word as a scalar or a flow collection, or else keeps it as text. */
struct value *yaml_argument(struct arena *, struct str word) NONNULL_RESULT;

enum yaml_layout {
	YAML_LAYOUT_MIXED, /* flow style for collections of scalars only */
	YAML_LAYOUT_FLOW,
	YAML_LAYOUT_BLOCK,
};

struct yaml_format {
	enum yaml_layout layout;
	int indent; /* 0 means 2 */
	int width; /* 0 means 80, and -1 means no limit */
	char quote; /* '"', '\'', '|' or '>' for every scalar; 0 to choose */
	bool ascii;
	bool keep_order; /* do not sort the keys of any dict */
	bool explicit_start;
	bool explicit_end;
};

/* Adds one document, as PyYAML's safe_dump() writes it. */
int yaml_dump(struct buf *, const struct value *, struct yaml_format, struct err *);

/*
 * What a !vault stands for: its plain text in the dict `vaults`, which is then a secret, or else
 * YAML_VAULT_VALUE. One that the dict lacks is added as None.
 */
struct value *yaml_vault_value(struct arena *, struct value *vaults, struct str encrypted);

#endif
