/* Scopes: where a template's variables are looked up and assigned. */

#include "base/arena.h"
#include "base/err.h"
#include "data/container.h"
#include "data/value.h"
#include "jinja/ast.h"
#include "jinja/builtin.h"
#include "jinja/engine.h"
#include "jinja/joining.h"
#include "jinja/runtime.h"

struct scope *
scope_new(struct jinja *j, struct scope *parent)
{
	struct scope *scope = ARENA_NEW(j->arena, struct scope);

	scope->parent = parent;
	if (parent != NULL) {
		scope->template = parent->template;
		scope->family = parent->family;
	}
	return scope;
}

void
scope_set(struct jinja *j, struct scope *scope, struct value *name, struct value *v)
{
	if (scope->variables == NULL)
		scope->variables = dict_new(j->arena);
	dict_put(scope->variables, name, v);
}

struct value *
scope_get(struct jinja *j, const struct scope *innermost, struct value *name)
{
	for (const struct scope *scope = innermost; scope != NULL; scope = scope->parent) {
		struct value *found = dict_find(scope->variables, name);

		if (found != NULL)
			return found;
	}
	const struct jinja_builtin *global = builtin_find(j->env, BUILTIN_GLOBAL, name->str.ptr);
	return global != NULL ? builtin_bind(j, global, NULL) :
				engine_missing_variable(j, innermost, name);
}

struct value *
scope_flatten(struct jinja *j, const struct scope *scope)
{
	struct value *variables = dict_new(j->arena);

	for (; scope != NULL; scope = scope->parent)
		for (size_t i = 0; scope->variables != NULL && i < scope->variables->len; i++)
			if (dict_find(variables, scope->variables->keys[i]) == NULL)
				dict_put(variables, scope->variables->keys[i],
				    scope->variables->items[i]);
	return variables;
}

static int
unpack(struct jinja *j, struct scope *scope, const struct node *tuple, struct value *v)
{
	const struct value *items = jinja_iterate(j, v);
	size_t count = 0;

	if (items == NULL)
		return -1;
	for (const struct node *target = tuple->items; target != NULL; target = target->next)
		count++;
	if (count != items->len)
		return err_set(j->err, "%zu names cannot take a %s of length %zu", count,
		    value_type_name(v), items->len);
	count = 0;
	for (const struct node *target = tuple->items; target != NULL; target = target->next)
		if (scope_assign(j, scope, target, items->items[count++]) < 0)
			return -1;
	return 0;
}

int
scope_assign(struct jinja *j, struct scope *scope, const struct node *target, struct value *v)
{
	if (target->kind == NODE_TUPLE)
		return unpack(j, scope, target, joining_close(v));
	if (target->kind == NODE_NAME) {
		scope_set(j, scope, target->value, v);
		return 0;
	}
	struct value *object = scope_get(j, scope, target->left->value);

	if (object->kind != VALUE_OBJECT || jinja_class_of(object)->assign == NULL)
		return err_set(j->err, "'%s' is not a namespace(), so its attributes cannot be set",
		    target->left->value->str.ptr);
	jinja_class_of(object)->assign(object, target->value, v);
	return 0;
}
