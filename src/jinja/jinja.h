/* Jinja 3 over the one value type: parse a template once, and render it any number of times. */
#ifndef THINCTL_JINJA_JINJA_H
#define THINCTL_JINJA_JINJA_H

#include <stdbool.h>
#include <stddef.h>

#include "base/arena.h"
#include "base/err.h"
#include "base/macros.h"
#include "base/str.h"
#include "data/value.h"

#define JINJA_NESTING_MAX 200 /* of brackets and blocks in the source */
#define JINJA_CALL_DEPTH_MAX 300 /* of macros, includes and recursive loops */
#define JINJA_STEPS_MAX (100000000 >> LIMIT_SHIFT)
#define JINJA_TEXT_MAX (256 * MIB >> LIMIT_SHIFT) /* the output, and any one string */
#define JINJA_ITEMS_MAX (10000000 >> LIMIT_SHIFT) /* any one list */
#define JINJA_MEMORY_MAX (1024 * MIB >> LIMIT_SHIFT) /* what it holds at one time */

struct jinja;
struct jinja_builtin;
struct jinja_line;
struct jinja_template;
struct node;

/* NULL stands for Jinja's default. */
struct jinja_syntax {
	const char *block_start;
	const char *block_end;
	const char *variable_start;
	const char *variable_end;
	const char *comment_start;
	const char *comment_end;
	const char *line_statement_prefix;
	const char *line_comment_prefix;
	const char *newline_sequence;
	const char *header; /* a line at the top that gave these options, and is not rendered */
	bool trim_blocks;
	bool lstrip_blocks;
	bool keep_trailing_newline;
};

struct jinja_env {
	struct jinja_syntax syntax;
	bool allow_undefined;
	/* Tables that come before the engine's own. Each list ends with NULL, or is NULL. */
	const struct jinja_builtin *const *filters;
	const struct jinja_builtin *const *tests;
	const struct jinja_builtin *const *globals;
	/*
	 * Names of formats, space-separated. "yaml" adds the tags load_yaml and import_yaml, which
	 * use the filter load_yaml.
	 */
	const char *data_formats;
	/*
	 * Finds the template `name`, which the template `from` refers to. Returns 1 if it is found,
	 * 0 if not, or -1. It may change `j->globals`.
	 */
	int (*load)(struct jinja *j, const char *name, const struct jinja_template *from,
	    const struct jinja_template **);
};

struct jinja_template {
	const char *name; /* as the loader knows it */
	const char *file; /* as errors show it */
	struct str source;
	struct node *body;
	struct node *blocks;
};

struct jinja_output {
	struct str text;
	struct jinja_line *lines; /* for jinja_origin_of_line() */
	size_t line_count;
	/* The first expression that wrote more than words, numbers and paths; or NULL. */
	const struct origin *free_text;
};

/* The template lives in the arena; `name` and `file` must live as long. */
struct jinja_template *jinja_parse(struct arena *, const struct jinja_env *, const char *name,
    const char *file, struct str source, struct err *);

/*
 * `variables` is a dict that every template of the render sees. `context` is for the loader and the
 * caller's own filters. An error names file and line, shows the line, and lists the calls that led
 * there. What the render allocates in the arena is collectable (base/collector.h).
 */
int jinja_render(struct arena *, const struct jinja_env *, const struct jinja_template *,
    const struct value *variables, void *context, struct jinja_output *, struct err *);
/* The template's file and line that wrote a line of the output, whose `line_count` is not 0. */
struct origin jinja_origin_of_line(const struct jinja_output *, size_t number);

#endif
