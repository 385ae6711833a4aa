/* Macros: binds the arguments of a call, and runs the body. */

#include <string.h>

#include "base/arena.h"
#include "base/buf.h"
#include "base/err.h"
#include "base/spell.h"
#include "base/str.h"
#include "data/container.h"
#include "data/value.h"
#include "jinja/ast.h"
#include "jinja/engine.h"
#include "jinja/joining.h"
#include "jinja/runtime.h"

struct macro {
	const struct node *node;
	struct scope *closure;
};

static const struct node *
parameter_named(const struct node *macro, const char *name)
{
	const struct node *parameter = macro->items;

	while (parameter != NULL && !value_is_text(parameter->value, name))
		parameter = parameter->next;
	return parameter;
}

/* Whether the macro takes `name` in its special meaning. */
static bool
takes(const struct node *macro, enum node_flag flag, const char *name)
{
	return (macro->flags & flag) != 0 && parameter_named(macro, name) == NULL;
}

static int
refuse_keyword(struct jinja *j, const struct node *macro, const char *keyword)
{
	const char *name = macro->value->str.ptr;
	struct spelling spelling = spell_start(keyword);

	if (parameter_named(macro, keyword) != NULL)
		return err_set(j->err, "macro '%s' is given '%s' twice", name, keyword);
	if (strcmp(keyword, "caller") == 0)
		return err_set(
		    j->err, "macro '%s' is used in a call block, but never uses caller()", name);
	err_format(j->err, "macro '%s' has no argument '%s'", name, keyword);
	for (const struct node *parameter = macro->items; parameter != NULL;
	     parameter = parameter->next)
		spell_consider(&spelling, parameter->value->str.ptr);
	spell_suggest(&spelling, j->err);
	return -1;
}

/* Binds what the caller gave. The rest is left to fill_defaults(). */
static int
bind_given(struct jinja *j, struct scope *scope, const struct node *macro,
    const struct value *positional, struct value *keywords)
{
	struct value *varargs = container_new(j->arena, VALUE_TUPLE);
	size_t used = 0;

	scope->variables = dict_new(j->arena);
	for (const struct node *parameter = macro->items; parameter != NULL;
	     parameter = parameter->next) {
		struct value *v = used < positional->len ?
		    positional->items[used++] :
		    dict_take(keywords, parameter->value->str.ptr);

		if (v != NULL)
			dict_put(scope->variables, parameter->value, v);
	}
	if (takes(macro, FLAG_CALLER, "caller")) {
		struct value *caller = dict_take(keywords, "caller");

		dict_set(scope->variables, "caller",
		    caller != NULL ? caller :
				     jinja_undefined(j, "there is no caller outside a call block"));
	}
	if (takes(macro, FLAG_KWARGS, "kwargs"))
		dict_set(scope->variables, "kwargs", keywords);
	else if (keywords->len > 0)
		return refuse_keyword(j, macro, keywords->keys[0]->str.ptr);

	if (takes(macro, FLAG_VARARGS, "varargs"))
		dict_set(scope->variables, "varargs", varargs);
	else if (used < positional->len)
		return err_set(j->err, "macro '%s' takes at most %zu arguments, not %zu",
		    macro->value->str.ptr, used, positional->len);
	for (; used < positional->len; used++)
		list_add(varargs, positional->items[used]);
	return 0;
}

static int
fill_defaults(struct jinja *j, struct scope *scope, const struct node *macro)
{
	for (const struct node *parameter = macro->items; parameter != NULL;
	     parameter = parameter->next) {
		if (dict_find(scope->variables, parameter->value) != NULL)
			continue;
		struct value *v = jinja_undefined(j,
		    str_printf(
			j->arena, "the argument '%s' was not given", parameter->value->str.ptr));

		/* A parameter hides a variable of the same name, even in its own default value. */
		dict_put(scope->variables, parameter->value, v);
		if (parameter->right != NULL &&
		    (v = engine_evaluate(j, scope, parameter->right)) == NULL)
			return -1;
		dict_put(scope->variables, parameter->value, v);
	}
	return 0;
}

static struct value *
macro_call(struct jinja *j, struct value *self, struct value *positional, struct value *keywords)
{
	const struct macro *macro = self->self;
	const struct node *n = macro->node;
	struct scope *scope = scope_new(j, macro->closure);
	struct joining text;

	if (bind_given(j, scope, n, positional, keywords) < 0 || engine_enter(j) < 0)
		return NULL;
	struct joining *outer = engine_redirect(j, &text);
	bool failed =
	    fill_defaults(j, scope, n) < 0 || engine_execute(j, scope, n->body) == FLOW_ERROR;
	struct value *result = engine_collect(j, outer);

	engine_leave(j, failed, "macro", n->value->str.ptr);
	return failed ? NULL : result;
}

static struct value *
macro_attribute(struct jinja *j, struct value *self, struct value *name)
{
	const struct node *n = ((const struct macro *)self->self)->node;

	if (value_is_text(name, "name"))
		return n->value;
	if (value_is_text(name, "catch_kwargs"))
		return value_bool(takes(n, FLAG_KWARGS, "kwargs"));
	if (value_is_text(name, "catch_varargs"))
		return value_bool(takes(n, FLAG_VARARGS, "varargs"));
	if (value_is_text(name, "caller"))
		return value_bool((n->flags & FLAG_CALLER) != 0);
	if (!value_is_text(name, "arguments"))
		return jinja_missing(j, self, name);

	struct value *names = container_new(j->arena, VALUE_TUPLE);
	for (const struct node *parameter = n->items; parameter != NULL;
	     parameter = parameter->next)
		list_add(names, parameter->value);
	return names;
}

static void
show_macro(struct buf *out, const struct value *self)
{
	buf_printf(out, "<Macro '%s'>", ((const struct macro *)self->self)->node->value->str.ptr);
}

static const struct jinja_class macro_class = { .base = { .name = "macro", .show = show_macro },
	.attribute = macro_attribute,
	.call = macro_call };

struct value *
engine_macro(struct jinja *j, struct scope *scope, const struct node *n)
{
	struct macro *macro = ARENA_NEW(j->arena, struct macro);

	*macro = (struct macro){ n, scope };
	return value_object(j->arena, &macro_class.base, macro);
}

bool
engine_takes_open_texts(const struct value *callee)
{
	return callee->kind == VALUE_OBJECT && callee->class == &macro_class.base &&
	    (((const struct macro *)callee->self)->node->flags & (FLAG_VARARGS | FLAG_KWARGS)) == 0;
}
