/* How templates use each other: include, import, extends and blocks. */

#include "base/arena.h"
#include "base/buf.h"
#include "base/err.h"
#include "base/spell.h"
#include "base/str.h"
#include "data/container.h"
#include "data/show.h"
#include "data/value.h"
#include "jinja/ast.h"
#include "jinja/engine.h"
#include "jinja/jinja.h"
#include "jinja/joining.h"
#include "jinja/runtime.h"

struct module {
	const struct jinja_template *template;
	struct value *exported;
	struct value *text;
};

struct definition {
	const struct node *node;
	const struct jinja_template *template;
};

/* One of a block's definitions, ready to be called as super() or self.name(). */
struct block {
	struct scope *scope;
	const struct value *definitions;
	size_t index;
};

static const struct value_class definition_class = { .name = "block" };

static struct value *block_object(
    struct jinja *, struct scope *, const struct value *definitions, size_t index);

static int
run_block(struct jinja *j, const struct block *block)
{
	const struct definition *definition = block->definitions->items[block->index]->self;
	const char *name = definition->node->value->str.ptr;
	struct scope *inner = scope_new(j, block->scope);

	if ((definition->node->flags & FLAG_REQUIRED) != 0 && block->index == 0)
		return err_set(j->err, "the required block '%s' is not filled in", name);
	if (engine_enter(j) < 0)
		return -1;
	inner->template = definition->template;
	scope_set(j, inner, value_text(j->arena, "super"),
	    block_object(j, block->scope, block->definitions, block->index + 1));
	bool failed = engine_execute(j, inner, definition->node->body) == FLOW_ERROR;
	engine_leave(j, failed, "block", name);
	return failed ? -1 : 0;
}

static struct value *
block_call(struct jinja *j, struct value *self, struct value *positional, struct value *keywords)
{
	struct joining text;

	if (positional->len > 0 || keywords->len > 0)
		return err_null(j->err, "a block takes no arguments");
	struct joining *outer = engine_redirect(j, &text);
	int rc = run_block(j, self->self);
	struct value *result = engine_collect(j, outer);
	return rc < 0 ? NULL : result;
}

static struct value *
block_attribute(struct jinja *j, struct value *self, struct value *name)
{
	const struct block *block = self->self;

	if (!value_is_text(name, "super"))
		return jinja_missing(j, self, name);
	return block_object(j, block->scope, block->definitions, block->index + 1);
}

static const struct jinja_class block_class = {
	.base = { .name = "block" }, .attribute = block_attribute, .call = block_call
};

static struct value *
block_object(struct jinja *j, struct scope *scope, const struct value *definitions, size_t index)
{
	if (index == definitions->len)
		return jinja_undefined(j, "no parent template has this block");
	struct block *block = ARENA_NEW(j->arena, struct block);
	*block = (struct block){ scope, definitions, index };
	return value_object(j->arena, &block_class.base, block);
}

static struct value *
self_attribute(struct jinja *j, struct value *self, struct value *name)
{
	const struct family *family = self->self;
	const struct value *definitions = dict_find(family->blocks, name);

	return definitions != NULL ? block_object(j, family->top, definitions, 0) :
				     jinja_missing(j, self, name);
}

static const struct jinja_class self_class = { .base = { .name = "template" },
	.attribute = self_attribute };

int
engine_block(struct jinja *j, struct scope *scope, const struct node *n)
{
	struct family *family = scope->family;
	struct block block = { (n->flags & FLAG_SCOPED) != 0 ? scope : family->top,
		dict_find(family->blocks, n->value), 0 };

	return run_block(j, &block);
}

static void
add_blocks(struct jinja *j, struct family *family, const struct jinja_template *t)
{
	for (const struct node *n = t->blocks; n != NULL; n = n->test) {
		struct definition *definition = ARENA_NEW(j->arena, struct definition);

		*definition = (struct definition){ n, t };
		list_add(dict_ensure(family->blocks, n->value->str.ptr, VALUE_LIST),
		    value_object(j->arena, &definition_class, definition));
	}
}

/* Runs one template of an `extends` chain. Each has its own scope, but they share variables. */
static int
run_generation(struct jinja *j, struct family *family, const struct jinja_template *t)
{
	struct scope *scope = ARENA_NEW(j->arena, struct scope);
	struct joining *out = j->engine->out;

	*scope = *family->top;
	scope->template = t;
	family->parent = NULL;
	add_blocks(j, family, t);
	enum flow flow = engine_execute(j, scope, t->body);
	j->engine->out = out;
	return flow == FLOW_ERROR ? -1 : 0;
}

struct scope *
engine_run_template(struct jinja *j, const struct jinja_template *t, struct scope *outer)
{
	struct family *family = ARENA_NEW(j->arena, struct family);
	struct scope *special = scope_new(j, outer);
	size_t call_depth = j->engine->call_depth;
	int rc = 0;

	special->family = family;
	special->template = t;
	scope_set(j, special, value_text(j->arena, "self"),
	    value_object(j->arena, &self_class.base, family));
	family->top = scope_new(j, special);
	family->top->variables = dict_new(j->arena);
	family->blocks = dict_new(j->arena);
	for (; rc == 0 && t != NULL; t = family->parent)
		rc = run_generation(j, family, t);
	j->engine->call_depth = call_depth;
	return rc < 0 ? NULL : family->top;
}

/*
 * Returns 1 if the template is found, 0 if not, or -1. Of a list of names, the first found counts.
 */
static int
find_template(
    struct jinja *j, struct scope *scope, const struct node *n, const struct jinja_template **t)
{
	struct value *wanted = jinja_defined(j, engine_evaluate(j, scope, n->right));

	if (wanted == NULL)
		return -1;
	const struct value *names = list_of(j->arena, wanted);
	for (size_t i = 0; i < names->len; i++) {
		const struct value *name = names->items[i];

		if (jinja_is_undefined(name))
			continue;
		if (name->kind != VALUE_STR || str_has_nul(name->str))
			return err_set(
			    j->err, "%s is not the name of a template", value_repr(j->arena, name));
		int found =
		    j->env->load == NULL ? 0 : j->env->load(j, name->str.ptr, scope->template, t);
		if (found != 0)
			return found;
	}
	err_format(j->err, "there is no template %s", value_repr(j->arena, wanted));
	return 0;
}

int
engine_extends(struct jinja *j, struct scope *scope, const struct node *n)
{
	struct family *family = scope->family;

	if (family->parent != NULL)
		return err_set(j->err, "a template can extend only one other");
	if (scope->variables != family->top->variables)
		return err_set(j->err, "extends must stand at the top level of a template");
	if (find_template(j, scope, n, &family->parent) <= 0 || engine_enter(j) < 0)
		return -1;
	engine_redirect(j, &family->dropped);
	return 0;
}

/* Runs another template on `variables`, or with those of `scope` if that is NULL. */
static struct scope *
run_other(
    struct jinja *j, const struct jinja_template *t, struct scope *scope, struct value *variables)
{
	if (engine_enter(j) < 0)
		return NULL;
	if (variables != NULL) {
		scope = scope_new(j, NULL);
		scope->variables = variables;
	}
	struct scope *top = engine_run_template(j, t, scope);
	engine_leave(j, top == NULL, "template", t->name);
	return top;
}

static struct value *
module_attribute(struct jinja *j, struct value *self, struct value *name)
{
	const struct module *module = self->self;
	struct value *found = str_starts(name->str, "_") ? NULL : dict_find(module->exported, name);

	if (found != NULL)
		return found;
	struct spelling spelling = spell_start(name->str.ptr);
	for (size_t i = 0; i < module->exported->len; i++)
		spell_consider(&spelling, module->exported->keys[i]->str.ptr);
	err_format(j->err, "%s does not define '%s'", module->template->name, name->str.ptr);
	spell_suggest(&spelling, j->err);
	return jinja_undefined(j, str_dup(j->arena, str_of(j->err->text)));
}

static void
show_module(struct buf *out, const struct value *self)
{
	buf_add(out, ((const struct module *)self->self)->text->str);
}

static const struct jinja_class module_class = { .base = { .name = "module", .show = show_module },
	.attribute = module_attribute };

/* Without context, a template runs once in a render and all its importers share the values. */
static struct value *
load_module(
    struct jinja *j, struct scope *scope, const struct node *n, const struct jinja_template *t)
{
	bool shared = (n->flags & FLAG_WITH_CONTEXT) == 0;
	struct value *object = shared ? dict_get(j->engine->modules, t->file) : NULL;
	struct joining text;

	if (object != NULL)
		return object;
	struct module *module = ARENA_NEW(j->arena, struct module);
	struct joining *outer = engine_redirect(j, &text);
	const struct scope *top = run_other(
	    j, t, NULL, shared ? container_clone(j->arena, j->globals) : scope_flatten(j, scope));

	module->text = joining_close(engine_collect(j, outer));
	if (top == NULL)
		return NULL;
	module->template = t;
	module->exported = top->variables;
	object = value_object(j->arena, &module_class.base, module);
	if (shared)
		dict_set(j->engine->modules, t->file, object);
	return object;
}

int
engine_include(struct jinja *j, struct scope *scope, const struct node *n)
{
	const struct jinja_template *t;
	int found = find_template(j, scope, n, &t);

	if (found <= 0)
		return found == 0 && (n->flags & FLAG_IGNORE_MISSING) != 0 ? 0 : -1;
	if ((n->flags & FLAG_WITH_CONTEXT) != 0)
		return run_other(j, t, scope, NULL) != NULL ? 0 : -1;
	return engine_write(j, scope, n, load_module(j, scope, n, t));
}

int
engine_import(struct jinja *j, struct scope *scope, const struct node *n)
{
	const struct jinja_template *t;
	struct value *module =
	    find_template(j, scope, n, &t) > 0 ? load_module(j, scope, n, t) : NULL;

	if (module == NULL)
		return -1;
	for (const struct node *item = n->items; item != NULL; item = item->next)
		scope_set(j, scope, item->left->value, module_attribute(j, module, item->value));
	if (n->test != NULL) {
		module = engine_filter(j, scope, n->test, ((struct module *)module->self)->text);
		if (module == NULL)
			return err_wrap(j->err, "%s", t->file);
	}
	return n->left != NULL ? scope_assign(j, scope, n->left, module) : 0;
}
