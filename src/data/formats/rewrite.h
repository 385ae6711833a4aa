/*
 * Edits a text in place. A format's code finds the positions of the values, and records which byte
 * ranges to replace. All offsets refer to the old text; rewrite_result() applies the edits.
 */
#ifndef THINCTL_DATA_FORMATS_REWRITE_H
#define THINCTL_DATA_FORMATS_REWRITE_H

#include <stdbool.h>
#include <stddef.h>

#include "base/arena.h"
#include "base/buf.h"
#include "base/err.h"
#include "base/str.h"
#include "data/value.h"

struct splice;

struct rewrite {
	struct arena *arena;
	struct err *err;
	struct str text;
	const char *newline;
	const void *options; /* the format's, for writing */
	const void *read_options;
	struct str written; /* in a merge, the new data as the format writes it */

	/* For a format with brackets, such as JSON: writes a key or a value inside brackets. */
	int (*write_inline)(
	    struct rewrite *, struct buf *, struct value *, bool is_key, bool on_lines);
	const char *key_separator; /* such as ": " */
	bool sorts_keys; /* if a dict's keys are sorted, new keys are inserted in order */

	struct splice *splices;
	size_t len;
	size_t capacity;
};

enum node_kind {
	NODE_OTHER, /* a scalar, or anything else that can only be replaced whole */
	NODE_LIST,
	NODE_DICT,
};

/* The position of a value in the text. */
struct node {
	enum node_kind kind;
	bool has_brackets;
	size_t start;
	size_t end;
	struct node **members;
	size_t len;
	size_t capacity;

	/*
	 * Set for a member of a container. A list's member has no key, so both offsets are the
	 * start of the member, or of its dash in YAML.
	 */
	struct value *key;
	size_t key_start;
	size_t key_end;
};

struct rewrite rewrite_start(struct arena *, struct str text, struct err *);
struct str rewrite_result(struct rewrite *);
/* value_equal(), except that NaN is the same as NaN. */
bool rewrite_same(const struct value *, const struct value *);

/* Ranges must not overlap. Texts for one offset appear in the order of the calls. */
void rewrite_replace(struct rewrite *, size_t start, size_t end, struct str text);
/* Adds whole lines below the line that holds `offset`, each with `indent` in front. */
void rewrite_add_below(struct rewrite *, size_t offset, struct str lines, struct str indent);
/* Adds whole lines at the end of the text. */
void rewrite_add_at_end(struct rewrite *, struct str lines);
/* `lines` with the text's own line ends, and with `indent` in front of all but the first. */
struct str rewrite_indented(const struct rewrite *, struct str lines, struct str indent);

size_t rewrite_line_start(const struct rewrite *, size_t offset);
/* The start of the next line, or the end of the text. */
size_t rewrite_next_line(const struct rewrite *, size_t offset);

struct node *node_new(struct arena *, enum node_kind, size_t start) NONNULL_RESULT;
void node_add(struct arena *, struct node *container, struct node *member);

/* How the members of a list or dict have to change. */
struct node_changes {
	struct value **old; /* each member's old value; NULL if the member is not in the data */
	struct value **wanted; /* each member's new value; NULL if the member is removed */
	struct value *added; /* a list or a dict */
	size_t kept;
	bool in_order; /* new keys go where they sort, not at the end */
};

/* Returns false if nothing of the node can stay, so that it has to be replaced whole. */
bool node_compare(const struct rewrite *, const struct node *, const struct value *old,
    const struct value *wanted, struct node_changes *);
/* The index of the member before which a new key is inserted, or `len` for the end. */
size_t node_position(const struct node *, const struct node_changes *, const struct value *key);
/* Edits a scalar, or a list or dict in brackets together with everything inside it. */
int node_edit_inline(struct rewrite *, const struct node *, const struct value *old,
    struct value *wanted, bool on_lines);

#endif
