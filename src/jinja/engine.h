/*
 * The evaluator's own state, shared by the files that walk the tree. A variable can hold an open
 * text (joining.h), and the functions that say so take or return one.
 */
#ifndef THINCTL_JINJA_ENGINE_H
#define THINCTL_JINJA_ENGINE_H

#include <stdbool.h>
#include <stddef.h>

#include "base/macros.h"
#include "data/value.h"
#include "jinja/ast.h"
#include "jinja/jinja.h"
#include "jinja/joining.h"
#include "jinja/lines.h"
#include "jinja/runtime.h"

enum flow {
	FLOW_ERROR = -1,
	FLOW_NEXT,
	FLOW_BREAK,
	FLOW_CONTINUE,
};

struct scope;

/* A template together with those that it extends. */
struct family {
	struct scope *top;
	struct value *blocks; /* name: its definitions, the most derived first */
	const struct jinja_template *parent; /* set by extends, and rendered next */
	struct joining dropped; /* takes the place of the output after an extends */
};

struct scope {
	struct scope *parent;
	struct value *variables; /* NULL until a variable is set */
	const struct jinja_template *template;
	struct family *family;
};

struct engine {
	struct joining *out;
	struct joining root;
	struct line_tracker lines; /* of `root` */
	struct value *modules; /* by file, the result of each import without context */
	size_t depth;
	size_t call_depth;
	size_t steps;
	size_t memory_before;
	bool located; /* the error already names its file and line */
	size_t chain_length;
	const char *left; /* the macro or template that the error has just come out of */
};

/* scope.c */
struct scope *scope_new(struct jinja *, struct scope *parent) NONNULL_RESULT;
void scope_set(struct jinja *, struct scope *, struct value *name, struct value *);
struct value *scope_get(struct jinja *, const struct scope *, struct value *name) NONNULL_RESULT;
/* Every variable of the scope and of those around it, as it is now. */
struct value *scope_flatten(struct jinja *, const struct scope *) NONNULL_RESULT;
int scope_assign(struct jinja *, struct scope *, const struct node *target, struct value *);

/* undefined.c */
struct value *engine_missing_variable(
    struct jinja *, const struct scope *, struct value *name) NONNULL_RESULT;
void *engine_fail_undefined(struct jinja *, const struct value *undefined);

/* runtime.c. As jinja_attribute(), but the result may be open. */
struct value *engine_attribute(struct jinja *, struct value *, struct value *name);

/* render.c: the limits, the output and the locations of errors. Any step may collect memory. */
int engine_descend(struct jinja *);
void engine_ascend(struct jinja *);
/* Called around a macro, an included template or the like. `what` is the kind, such as "macro". */
int engine_enter(struct jinja *);
void engine_leave(struct jinja *, bool failed, const char *what, const char *name);
void engine_locate(struct jinja *, const struct scope *, const struct node *);
/* The value may be open. */
int engine_write(struct jinja *, const struct scope *, const struct node *, struct value *);
/* Sends the output to `buffer`, and returns where it went before. */
struct joining *engine_redirect(struct jinja *, struct joining *buffer);
/* Ends a redirection, and returns what was written, which may be open. */
struct value *engine_collect(struct jinja *, struct joining *outer) NONNULL_RESULT;

/* evaluate.c. `input` is what a block's innermost filter gets. */
struct value *engine_evaluate(struct jinja *, struct scope *, const struct node *);
struct value *engine_filter(
    struct jinja *, struct scope *, const struct node *, struct value *input);
/* The results of these two may be open. */
struct value *engine_evaluate_open(struct jinja *, struct scope *, const struct node *);
struct value *engine_call(
    struct jinja *, struct scope *, const struct node *call, struct value *caller);

/* execute.c */
enum flow engine_execute(struct jinja *, struct scope *, const struct node *statements);

/* loop.c */
enum flow engine_loop(struct jinja *, struct scope *, const struct node *);

/* macro.c */
struct value *engine_macro(struct jinja *, struct scope *, const struct node *) NONNULL_RESULT;
/* Whether it is a macro that puts all its arguments into variables, so that they may be open. */
bool engine_takes_open_texts(const struct value *callee);

/* templates.c. engine_run_template() returns the top scope. */
struct scope *engine_run_template(
    struct jinja *, const struct jinja_template *, struct scope *outer);
int engine_block(struct jinja *, struct scope *, const struct node *);
int engine_extends(struct jinja *, struct scope *, const struct node *);
int engine_include(struct jinja *, struct scope *, const struct node *);
int engine_import(struct jinja *, struct scope *, const struct node *);

#endif
