/* Starts a render, enforces its limits, collects its output and says where an error is. */

#include <string.h>

#include "base/arena.h"
#include "base/collector.h"
#include "base/err.h"
#include "base/macros.h"
#include "base/pulse.h"
#include "base/str.h"
#include "data/container.h"
#include "data/value.h"
#include "jinja/ast.h"
#include "jinja/engine.h"
#include "jinja/jinja.h"
#include "jinja/joining.h"
#include "jinja/lines.h"
#include "jinja/runtime.h"

#define STEPS_PER_PULSE 256
/* Bounds the C stack: operators and filters can be chained without brackets. */
#define DEPTH_MAX 3000
#define CHAIN_SHOWN 12
/* Without a margin, a render that is close to its limit would collect at every step. */
#define MEMORY_MARGIN (JINJA_MEMORY_MAX / 8)

/* Only right after a collection is the arena's size that of what is held. */
static int
limit_memory(struct jinja *j)
{
	size_t limit = j->engine->memory_before + JINJA_MEMORY_MAX;

	if (!collector_is_due() && arena_size(j->arena) <= limit + MEMORY_MARGIN)
		return 0;
	collector_run();
	if (arena_size(j->arena) > limit)
		return err_set(j->err, "the template holds more than %zu MiB of memory",
		    JINJA_MEMORY_MAX / MIB);
	return 0;
}

int
engine_descend(struct jinja *j)
{
	struct engine *engine = j->engine;

	if (engine->depth >= DEPTH_MAX)
		return err_set(
		    j->err, "expressions and blocks are nested more than %d deep", DEPTH_MAX);
	if (++engine->steps > JINJA_STEPS_MAX)
		return err_set(j->err, "the template takes more than %d steps", JINJA_STEPS_MAX);
	if (engine->steps % STEPS_PER_PULSE == 1 && pulse(j->err) < 0)
		return -1;
	if (limit_memory(j) < 0)
		return -1;
	engine->depth++;
	return 0;
}

void
engine_ascend(struct jinja *j)
{
	j->engine->depth--;
}

int
engine_enter(struct jinja *j)
{
	if (j->engine->call_depth >= JINJA_CALL_DEPTH_MAX)
		return err_set(j->err, "macros or templates call each other more than %d deep",
		    JINJA_CALL_DEPTH_MAX);
	j->engine->call_depth++;
	return 0;
}

void
engine_leave(struct jinja *j, bool failed, const char *what, const char *name)
{
	j->engine->call_depth--;
	if (failed && j->engine->located)
		j->engine->left = str_printf(j->arena, "%s '%s'", what, name);
}

void
engine_locate(struct jinja *j, const struct scope *scope, const struct node *n)
{
	struct engine *engine = j->engine;
	const struct jinja_template *t = scope->template;

	if (!engine->located && strchr(j->err->text, '\n') != NULL) {
		/* The error already has an excerpt, for example from YAML that a filter parsed. */
		err_append(j->err, "\n  reached from %s:%zu", t->file, n->at.line);
	} else if (!engine->located) {
		err_prepend(j->err, "%s:%zu", t->file, n->at.line);
		err_show_source(j->err, t->source, n->at.offset);
	} else if (engine->left != NULL && ++engine->chain_length <= CHAIN_SHOWN) {
		err_append(j->err, "\n  in %s, from %s:%zu%s", engine->left, t->file, n->at.line,
		    engine->chain_length == CHAIN_SHOWN ? "\n  ..." : "");
	}
	engine->located = true;
	engine->left = NULL;
}

int
engine_write(struct jinja *j, const struct scope *scope, const struct node *n, struct value *v)
{
	struct engine *engine = j->engine;

	if ((v = jinja_defined(j, v)) == NULL)
		return -1;
	struct str text = joining_add(engine->out, v);

	if (value_check_walk(j->err) < 0 || jinja_check_text(j, (double)engine->out->len) < 0)
		return -1;
	if (engine->out == &engine->root)
		lines_track(j->arena, &engine->lines, text,
		    (struct origin){ scope->template->file, n->at.line }, n->kind == NODE_TEXT);
	return 0;
}

struct joining *
engine_redirect(struct jinja *j, struct joining *buffer)
{
	struct joining *outer = j->engine->out;

	*buffer = joining_new(j->arena);
	j->engine->out = buffer;
	return outer;
}

struct value *
engine_collect(struct jinja *j, struct joining *outer)
{
	struct value *text = joining_finish(j->engine->out);

	text->flavor = j->autoescape ? FLAVOR_MARKUP : FLAVOR_PLAIN;
	j->engine->out = outer;
	return text;
}

int
jinja_render(struct arena *ar, const struct jinja_env *env, const struct jinja_template *t,
    const struct value *variables, void *context, struct jinja_output *output, struct err *e)
{
	bool was_collectable = arena_set_collectable(ar, true);
	struct engine engine = {
		.root = joining_new(ar), .modules = dict_new(ar), .memory_before = arena_size(ar)
	};
	struct jinja j = { .arena = ar,
		.err = e,
		.env = env,
		.context = context,
		.globals = container_clone(ar, variables),
		.engine = &engine };
	struct scope *outer = scope_new(&j, NULL);

	engine.out = &engine.root;
	outer->variables = container_clone(ar, variables);
	bool failed = engine_run_template(&j, t, outer) == NULL;

	if (failed) {
		struct err ignored;

		value_check_walk(&ignored);
	} else {
		*output = engine.lines.output;
		output->text = joining_close(joining_finish(&engine.root))->str;
	}
	arena_set_collectable(ar, was_collectable);
	return failed ? -1 : 0;
}
