/* The for statement, and its `loop` variable. */

#include <stdint.h>
#include <string.h>

#include "base/arena.h"
#include "base/err.h"
#include "base/str.h"
#include "data/compare.h"
#include "data/container.h"
#include "data/value.h"
#include "jinja/ast.h"
#include "jinja/builtin.h"
#include "jinja/engine.h"
#include "jinja/joining.h"
#include "jinja/runtime.h"

struct loop {
	struct arena *arena;
	const struct node *node;
	struct scope *outer;
	const struct value *source;
	/*
	 * The items that passed the loop's condition. They are picked only as they are needed,
	 * since the body may change what the condition sees.
	 */
	struct value *picked;
	size_t examined;
	size_t index;
	size_t depth;
	bool picking;
	struct value *last_changed;
};

static enum flow run_loop(
    struct jinja *, struct scope *, const struct node *, struct value *over, size_t depth);

/* Picks items until there are `count`, or none are left. */
static int
pick(struct jinja *j, struct loop *loop, size_t count)
{
	int passes = 0;

	if (loop->picking)
		return err_set(j->err, "a loop's condition cannot use that loop");
	loop->picking = true;
	while (passes >= 0 && loop->picked->len < count && loop->examined < loop->source->len &&
	    arena_may_write(loop->arena)) {
		struct value *item = loop->source->items[loop->examined++];

		passes = 1;
		if (loop->node->test != NULL) {
			struct scope *scope = scope_new(j, loop->outer);

			passes = scope_assign(j, scope, loop->node->left, item) < 0 ?
			    -1 :
			    jinja_truth(j, engine_evaluate(j, scope, loop->node->test));
		}
		if (passes > 0)
			list_add(loop->picked, item);
	}
	loop->picking = false;
	return passes < 0 ? -1 : 0;
}

static struct value *
loop_cycle(struct builtin_call *c)
{
	const struct loop *loop = c->arg[0]->self;

	if (c->arg[1]->len == 0)
		return err_null(c->err, "loop.cycle needs values to cycle through");
	return c->arg[1]->items[loop->index % c->arg[1]->len];
}

static struct value *
loop_changed(struct builtin_call *c)
{
	struct loop *loop = c->arg[0]->self;
	bool changed = !value_equal(loop->last_changed, c->arg[1]);

	if (changed && arena_may_write(loop->arena))
		loop->last_changed = c->arg[1];
	return value_bool(changed);
}

static const struct jinja_builtin cycle_method = { "cycle", "self *values", loop_cycle, 0 };
static const struct jinja_builtin changed_method = { "changed", "self *values", loop_changed, 0 };

/* The attributes that need to look ahead. */
static struct value *
later_attribute(struct jinja *j, struct loop *loop, const char *name)
{
	if (pick(j, loop, str_among(name, "last nextitem") ? loop->index + 2 : SIZE_MAX) < 0)
		return NULL;
	size_t after = loop->picked->len - loop->index - 1;

	if (strcmp(name, "last") == 0)
		return value_bool(after == 0);
	if (strcmp(name, "nextitem") == 0)
		return after > 0 ? loop->picked->items[loop->index + 1] :
				   jinja_undefined(j, "there is no next item");
	if (strcmp(name, "length") == 0)
		return value_int(j->arena, (int64_t)loop->picked->len);
	return value_int(j->arena, (int64_t)after + (strcmp(name, "revindex") == 0));
}

static struct value *
loop_attribute(struct jinja *j, struct value *self, struct value *key)
{
	struct loop *loop = self->self;
	const char *name = key->str.ptr;
	bool from_one = !str_ends(key->str, "0");

	if (str_among(name, "index index0"))
		return value_int(j->arena, (int64_t)loop->index + from_one);
	if (str_among(name, "depth depth0"))
		return value_int(j->arena, (int64_t)loop->depth + from_one);
	if (strcmp(name, "first") == 0)
		return value_bool(loop->index == 0);
	if (strcmp(name, "previtem") == 0)
		return loop->index > 0 ? loop->picked->items[loop->index - 1] :
					 jinja_undefined(j, "there is no previous item");
	if (str_among(name, "last nextitem length revindex revindex0"))
		return later_attribute(j, loop, name);
	if (str_among(name, "cycle changed"))
		return builtin_bind(
		    j, strcmp(name, "cycle") == 0 ? &cycle_method : &changed_method, self);
	return jinja_missing(j, self, key);
}

static struct value *
loop_recurse(struct jinja *j, struct value *self, struct value *positional, struct value *keywords)
{
	const struct loop *loop = self->self;
	struct joining text;

	if ((loop->node->flags & FLAG_RECURSIVE) == 0)
		return err_null(j->err, "only a loop that is marked 'recursive' can be called");
	if (positional->len != 1 || keywords->len > 0)
		return err_null(j->err, "loop() takes one argument");
	if (engine_enter(j) < 0)
		return NULL;
	struct joining *outer = engine_redirect(j, &text);
	bool failed = run_loop(j, loop->outer, loop->node, positional->items[0], loop->depth + 1) ==
	    FLOW_ERROR;
	struct value *result = engine_collect(j, outer);

	engine_leave(j, failed, "the recursive", "loop");
	return failed ? NULL : result;
}

static const struct jinja_class loop_class = {
	.base = { .name = "loop" }, .attribute = loop_attribute, .call = loop_recurse
};

static enum flow
run_loop(
    struct jinja *j, struct scope *scope, const struct node *n, struct value *over, size_t depth)
{
	static struct value name = { .kind = VALUE_STR, .str = { "loop", 4 } };
	struct loop *loop = ARENA_NEW(j->arena, struct loop);
	struct value *object = value_object(j->arena, &loop_class.base, loop);
	bool completed_once = false;

	*loop = (struct loop){ .arena = j->arena,
		.node = n,
		.outer = scope,
		.source = jinja_iterate(j, over),
		.picked = list_new(j->arena),
		.depth = depth };
	if (loop->source == NULL) {
		engine_locate(j, scope, n->right);
		return FLOW_ERROR;
	}
	for (size_t i = 0;; i++) {
		if (pick(j, loop, i + 1) < 0 || engine_descend(j) < 0)
			return FLOW_ERROR;
		engine_ascend(j);
		if (i == loop->picked->len)
			break;
		struct scope *inner = scope_new(j, scope);
		loop->index = i;
		scope_set(j, inner, &name, object);
		if (scope_assign(j, inner, n->left, loop->picked->items[i]) < 0)
			return FLOW_ERROR;

		enum flow flow = engine_execute(j, inner, n->body);
		if (flow == FLOW_ERROR)
			return flow;
		if (flow == FLOW_BREAK)
			break;
		completed_once |= flow == FLOW_NEXT;
	}
	/* As in Jinja, `else` runs unless an iteration ended without break or continue. */
	return completed_once ? FLOW_NEXT : engine_execute(j, scope_new(j, scope), n->otherwise);
}

enum flow
engine_loop(struct jinja *j, struct scope *scope, const struct node *n)
{
	return run_loop(j, scope, n, engine_evaluate(j, scope, n->right), 0);
}
