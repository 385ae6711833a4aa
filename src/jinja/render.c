/* Starts a render, enforces its limits, collects its output and says where an error is. */

#include <ctype.h>
#include <string.h>

#include "base/arena.h"
#include "base/buf.h"
#include "base/err.h"
#include "base/macros.h"
#include "base/pulse.h"
#include "base/str.h"
#include "data/container.h"
#include "data/show.h"
#include "data/value.h"
#include "jinja/ast.h"
#include "jinja/engine.h"
#include "jinja/jinja.h"
#include "jinja/runtime.h"

#define STEPS_PER_PULSE 256
/* Bounds the C stack: operators and filters can be chained without brackets. */
#define DEPTH_MAX 3000
#define CHAIN_SHOWN 12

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
	if (arena_size(j->arena) - engine->memory_before > JINJA_MEMORY_MAX)
		return err_set(j->err, "the template takes more than %zu MiB of memory",
		    JINJA_MEMORY_MAX / MIB);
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
	if (engine->out == &engine->root) {
		engine->marks = arena_reserve(j->arena, engine->marks, engine->mark_count,
		    &engine->mark_capacity, sizeof(struct mark));
		engine->marks[engine->mark_count++] = (struct mark){ engine->root.len,
			{ scope->template->file, n->at.line }, n->kind == NODE_TEXT };
	}
	value_add_str(engine->out, v);
	return value_check_walk(j->err) < 0 ? -1 : jinja_check_text(j, (double)engine->out->len);
}

struct buf *
engine_redirect(struct jinja *j, struct buf *buffer)
{
	struct buf *outer = j->engine->out;

	*buffer = buf_new(j->arena);
	j->engine->out = buffer;
	return outer;
}

struct value *
engine_collect(struct jinja *j, struct buf *outer)
{
	struct value *text = value_from_buf(j->engine->out);

	text->flavor = j->autoescape ? FLAVOR_MARKUP : FLAVOR_PLAIN;
	j->engine->out = outer;
	return text;
}

/* Such bytes can neither end a string nor call anything, in a language that reads the output. */
static bool
is_plain(unsigned char c)
{
	return c >= 0x80 || isalnum(c) || (c != '\0' && strchr(" +,-./:@_", c) != NULL);
}

/* A line belongs to whatever wrote its first byte. */
static void
trace_lines(struct arena *ar, const struct engine *engine, struct jinja_output *output)
{
	size_t capacity = 0;

	for (size_t i = 0; i < engine->mark_count; i++) {
		const struct mark *mark = &engine->marks[i];
		size_t end = i + 1 < engine->mark_count ? mark[1].offset : output->text.len;
		struct origin origin = mark->origin;

		for (size_t at = mark->offset; at < end; at++) {
			if (at == 0 || output->text.ptr[at - 1] == '\n') {
				output->lines = arena_reserve(ar, output->lines, output->line_count,
				    &capacity, sizeof(origin));
				output->lines[output->line_count++] = origin;
			}
			if (!mark->literal && output->free_text == NULL &&
			    !is_plain((unsigned char)output->text.ptr[at]))
				output->free_text = &mark->origin;
			origin.line += mark->literal && output->text.ptr[at] == '\n';
		}
	}
}

int
jinja_render(struct arena *ar, const struct jinja_env *env, const struct jinja_template *t,
    const struct value *variables, void *context, struct jinja_output *output, struct err *e)
{
	struct engine engine = {
		.root = buf_new(ar), .modules = dict_new(ar), .memory_before = arena_size(ar)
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
	if (engine_run_template(&j, t, outer) == NULL) {
		struct err ignored;

		value_check_walk(&ignored);
		return -1;
	}
	*output = (struct jinja_output){ .text = buf_str(&engine.root) };
	trace_lines(ar, &engine, output);
	return 0;
}
