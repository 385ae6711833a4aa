/* Evaluates the expressions of a parsed template. */

#include "base/err.h"
#include "base/str.h"
#include "data/container.h"
#include "data/derived_secret.h"
#include "data/value.h"
#include "jinja/ast.h"
#include "jinja/builtin.h"
#include "jinja/engine.h"
#include "jinja/joining.h"
#include "jinja/operators.h"
#include "jinja/runtime.h"

struct arguments {
	struct value *positional;
	struct value *keywords;
	bool may_be_open;
};

static struct value *
defined_open(struct jinja *j, struct scope *scope, const struct node *n)
{
	struct value *v = jinja_defined(j, engine_evaluate_open(j, scope, n));

	if (v == NULL)
		engine_locate(j, scope, n);
	return v;
}

static struct value *
defined(struct jinja *j, struct scope *scope, const struct node *n)
{
	return joining_close(defined_open(j, scope, n));
}

/*
 * A variable's value, which may be open. If it is a stand-in for a dict (see `resolve` in
 * runtime.h), returns the dict, of which only `key` is needed; NULL means all keys.
 */
static struct value *
variable(struct jinja *j, struct scope *scope, const struct node *n, const struct value *key)
{
	struct value *v = scope_get(j, scope, n->value);

	if (v->kind == VALUE_OBJECT && jinja_class_of(v)->resolve != NULL)
		return jinja_class_of(v)->resolve(j, v, key);
	return v;
}

/* Evaluates something from which only `key` will be taken. A dict may be open. */
static struct value *
owner_of(struct jinja *j, struct scope *scope, const struct node *n, const struct value *key)
{
	struct value *owner =
	    n->kind == NODE_NAME ? variable(j, scope, n, key) : engine_evaluate_open(j, scope, n);

	return value_is(owner, VALUE_STR) ? joining_close(owner) : owner;
}

static struct value *
owner_of_attribute(
    struct jinja *j, struct scope *scope, const struct node *n, const struct value *first_argument)
{
	const struct value *key = n->value;

	if (n->left->kind == NODE_NAME &&
	    str_among(key->str.ptr, "get items keys values copy update pop setdefault"))
		key = value_is_text(key, "get") ? first_argument : NULL;
	return owner_of(j, scope, n->left, key);
}

/* The item, if `owner` is an open dict that has it. It may be open. */
static struct value *
open_item(const struct value *owner, const struct value *key)
{
	return owner->is_open && key->kind < VALUE_LIST ? dict_find(owner, key) : NULL;
}

static struct value *
attribute_of(struct jinja *j, struct value *owner, struct value *name)
{
	struct value *v = owner != NULL ? engine_attribute(j, owner, name) : NULL;

	/* What is not the dict's own item, such as a method, refers to the dict. */
	if (v != NULL && v != open_item(owner, name))
		joining_close(owner);
	return v;
}

static struct value *
evaluate_item(struct jinja *j, struct scope *scope, const struct node *n)
{
	/* Reading a variable has no side effect, so the key may be evaluated first. */
	bool named = n->left->kind == NODE_NAME;
	struct value *owner = named ? NULL : engine_evaluate(j, scope, n->left);
	struct value *key = named || owner != NULL ? engine_evaluate(j, scope, n->right) : NULL;

	if (key != NULL && named)
		owner = owner_of(j, scope, n->left, key);
	if (key == NULL || owner == NULL)
		return NULL;
	struct value *item = open_item(owner, key);

	return item != NULL ? item : jinja_item(j, joining_close(owner), key);
}

static struct value *
evaluate_items(struct jinja *j, struct scope *scope, const struct node *n, enum value_kind kind)
{
	struct value *list = container_new(j->arena, kind);

	for (const struct node *item = n->items; item != NULL; item = item->next) {
		struct value *v = engine_evaluate(j, scope, item);

		if (v == NULL)
			return NULL;
		list_add(list, v);
	}
	return list;
}

static struct value *
evaluate_dict(struct jinja *j, struct scope *scope, const struct node *n)
{
	struct value *dict = dict_new(j->arena);

	dict->is_open = true;
	for (const struct node *item = n->items; item != NULL; item = item->next->next) {
		struct value *key = defined(j, scope, item);
		struct value *v = key != NULL ? engine_evaluate_open(j, scope, item->next) : NULL;

		if (v == NULL || jinja_check_key(j, key) < 0)
			return NULL;
		joining_put(dict, key, v);
	}
	return dict;
}

static struct value *
evaluate_slice(struct jinja *j, struct scope *scope, const struct node *n)
{
	struct value *whole = defined(j, scope, n->left);
	const struct value *bounds = whole != NULL ? evaluate_items(j, scope, n, VALUE_LIST) : NULL;
	uint32_t generation = value_start_generation();

	if (bounds == NULL)
		return NULL;
	return derived_secrets_note(generation, jinja_slice(j, whole, bounds->items),
	    (struct call_inputs){ .subject = whole });
}

static int
add_keyword(struct jinja *j, struct value *keywords, struct value *name, struct value *v)
{
	if (name->kind != VALUE_STR)
		return err_set(
		    j->err, "the name of an argument must be text, not %s", value_type_name(name));
	if (dict_find(keywords, name) != NULL)
		return err_set(j->err, "the argument '%s' is given twice", name->str.ptr);
	dict_put(keywords, name, v);
	return 0;
}

static int
add_argument(struct jinja *j, const struct node *item, struct value *v, struct arguments *args)
{
	if (item->kind == NODE_KEYWORD)
		return add_keyword(j, args->keywords, item->value, v);
	if (item->kind == NODE_SPREAD) {
		v = jinja_iterate(j, v);
		list_extend(args->positional, v);
		return v != NULL ? 0 : -1;
	}
	if (item->kind != NODE_SPREAD_KEYWORDS) {
		list_add(args->positional, v);
		return 0;
	}
	if ((v = jinja_defined(j, v)) == NULL)
		return -1;
	if (v->kind != VALUE_DICT)
		return err_set(j->err, "** needs a dict, not %s", value_type_name(v));
	for (size_t i = 0; i < v->len; i++)
		if (add_keyword(j, args->keywords, v->keys[i], v->items[i]) < 0)
			return -1;
	return 0;
}

static int
evaluate_arguments(
    struct jinja *j, struct scope *scope, const struct node *n, struct arguments *args)
{
	args->positional = list_new(j->arena);
	args->keywords = dict_new(j->arena);
	for (const struct node *item = n->items; item != NULL; item = item->next) {
		struct value *v =
		    engine_evaluate_open(j, scope, item->kind >= NODE_KEYWORD ? item->right : item);

		if (!args->may_be_open || item->kind > NODE_KEYWORD)
			joining_close(v);
		if (v == NULL || add_argument(j, item, v, args) < 0)
			return -1;
	}
	return 0;
}

/* Whether the call is update() with a dict that is written out, or with keywords alone. */
static bool
is_plain_update(const struct node *call)
{
	const struct node *item = call->items;

	if (item != NULL && item->kind == NODE_DICT)
		item = item->next;
	while (item != NULL && item->kind == NODE_KEYWORD)
		item = item->next;
	return item == NULL && value_is_text(call->left->value, "update");
}

/* Whether the call is get() with a key, and at most a constant as the default. */
static bool
is_plain_get(const struct node *call)
{
	const struct node *key = call->items;

	return value_is_text(call->left->value, "get") && key != NULL && key->kind < NODE_KEYWORD &&
	    (key->next == NULL || (key->next->kind == NODE_CONSTANT && key->next->next == NULL));
}

/* These two do what the methods do, and leave the dict open. */
static struct value *
update_open(struct jinja *j, struct scope *scope, const struct node *call, struct value *dict)
{
	struct arguments args = { .may_be_open = true };

	if (evaluate_arguments(j, scope, call, &args) < 0)
		return NULL;
	list_add(args.positional, args.keywords);
	for (size_t i = 0; i < args.positional->len; i++) {
		const struct value *more = args.positional->items[i];

		for (size_t k = 0; k < more->len; k++)
			joining_put(dict, more->keys[k], more->items[k]);
	}
	return value_none();
}

static struct value *
get_open(struct jinja *j, struct scope *scope, const struct node *call, const struct value *dict)
{
	struct value *key = engine_evaluate(j, scope, call->items);

	if (key == NULL || jinja_check_key(j, key) < 0)
		return NULL;
	struct value *item = dict_find(dict, key);

	if (item != NULL)
		return item;
	return call->items->next != NULL ? call->items->next->value : value_none();
}

struct value *
engine_call(struct jinja *j, struct scope *scope, const struct node *n, struct value *caller)
{
	const struct value *first =
	    n->items != NULL && n->items->kind == NODE_CONSTANT ? n->items->value : NULL;
	bool is_method = n->left->kind == NODE_ATTRIBUTE;
	struct value *owner = is_method ? owner_of_attribute(j, scope, n->left, first) : NULL;

	if (owner != NULL && owner->is_open && caller == NULL) {
		if (is_plain_update(n))
			return update_open(j, scope, n, owner);
		if (is_plain_get(n))
			return get_open(j, scope, n, owner);
	}
	struct value *callee =
	    is_method ? attribute_of(j, owner, n->left->value) : engine_evaluate(j, scope, n->left);

	if (callee == NULL)
		return NULL;
	struct arguments args = { .may_be_open = engine_takes_open_texts(callee) };

	if (evaluate_arguments(j, scope, n, &args) < 0)
		return NULL;
	if (caller != NULL)
		dict_set(args.keywords, "caller", caller);
	if (args.may_be_open)
		return jinja_class_of(callee)->call(j, callee, args.positional, args.keywords);
	return jinja_call(j, callee, args.positional, args.keywords);
}

static struct value *
apply_builtin(struct jinja *j, struct scope *scope, const struct node *n, struct value *input)
{
	const struct jinja_builtin *builtin = n->builtin;
	struct arguments args = { 0 };

	if (input == NULL)
		return NULL;
	if (builtin == NULL)
		builtin = builtin_require(
		    j, n->kind == NODE_FILTER ? BUILTIN_FILTER : BUILTIN_TEST, n->value->str.ptr);
	if (builtin == NULL || (n->items != NULL && evaluate_arguments(j, scope, n, &args) < 0))
		return NULL;
	return builtin_run(j, builtin, input, args.positional, args.keywords);
}

/* A filter that only counts may see an open value. */
static struct value *
evaluate_input(struct jinja *j, struct scope *scope, const struct node *n)
{
	struct value *input = engine_evaluate_open(j, scope, n->left);

	return n->kind == NODE_FILTER && value_is_text(n->value, "length") ? input :
									     joining_close(input);
}

struct value *
engine_filter(struct jinja *j, struct scope *scope, const struct node *n, struct value *input)
{
	if (n == NULL)
		return input;
	if (engine_descend(j) < 0)
		return NULL;
	struct value *v = apply_builtin(j, scope, n, engine_filter(j, scope, n->left, input));
	engine_ascend(j);
	return v;
}

static int
join(struct jinja *j, struct joining *text, struct value *v)
{
	joining_add(text, v);
	return jinja_check_text(j, (double)text->len);
}

static struct value *
evaluate_binary(struct jinja *j, struct scope *scope, const struct node *n)
{
	struct value *a = defined_open(j, scope, n->left);
	struct value *b = a != NULL ? defined_open(j, scope, n->right) : NULL;
	struct joining text = joining_new(j->arena);

	if (b == NULL)
		return NULL;
	if (n->op != OP_ADD || a->kind != VALUE_STR || b->kind != VALUE_STR)
		return jinja_arithmetic(j, n->op, joining_close(a), joining_close(b));
	return join(j, &text, a) < 0 || join(j, &text, b) < 0 ? NULL : joining_finish(&text);
}

static struct value *
evaluate_concat(struct jinja *j, struct scope *scope, const struct node *n)
{
	struct joining text = joining_new(j->arena);

	for (const struct node *item = n->items; item != NULL; item = item->next) {
		struct value *v = defined_open(j, scope, item);

		if (v == NULL || join(j, &text, v) < 0)
			return NULL;
	}
	return joining_finish(&text);
}

static struct value *
evaluate_logic(struct jinja *j, struct scope *scope, const struct node *n)
{
	struct value *left =
	    engine_evaluate_open(j, scope, n->kind == NODE_CONDITION ? n->test : n->left);
	int truth = jinja_truth(j, left);

	if (truth < 0)
		return NULL;
	if (n->kind == NODE_NOT)
		return value_bool(!truth);
	if (n->kind != NODE_CONDITION)
		return truth == (n->kind == NODE_OR) ? left :
						       engine_evaluate_open(j, scope, n->right);
	if (!truth && n->right == NULL)
		return jinja_blank(j);
	return engine_evaluate_open(j, scope, truth ? n->left : n->right);
}

/* What `in` looks through for `key`. For d.keys() that is the dict, which needs no search. */
static struct value *
evaluate_searched(struct jinja *j, struct scope *scope, const struct node *n, struct value *key)
{
	const struct node *method = n->kind == NODE_CALL && n->items == NULL ? n->left : NULL;

	if (method == NULL || method->kind != NODE_ATTRIBUTE || key->kind >= VALUE_LIST ||
	    !value_is_text(method->value, "keys"))
		return owner_of(j, scope, n, key);
	struct value *owner = owner_of(j, scope, method->left, NULL);

	if (value_is(owner, VALUE_DICT))
		return owner;
	struct value *callee = attribute_of(j, owner, method->value);

	return callee != NULL ? jinja_call(j, callee, list_new(j->arena), dict_new(j->arena)) :
				NULL;
}

static struct value *
evaluate_compare(struct jinja *j, struct scope *scope, const struct node *n)
{
	struct value *a = engine_evaluate_open(j, scope, n->left);

	for (const struct node *link = n->items; a != NULL && link != NULL; link = link->next) {
		bool membership = link->op == OP_IN || link->op == OP_NOT_IN;
		/* Comparing goes by a text's length, but a look-up may go by its NUL. */
		struct value *b = membership ?
		    evaluate_searched(j, scope, link->right, joining_close(a)) :
		    engine_evaluate(j, scope, link->right);

		if (jinja_defined(j, b) == NULL)
			return NULL;
		/* `x in []` is false even for an undefined x, since Python never looks at x. */
		if (!(membership && value_is_sequence(b) && b->len == 0) &&
		    jinja_defined(j, a) == NULL)
			return NULL;
		int holds = jinja_compare(
		    j, link->op, a, membership && jinja_is_undefined(b) ? list_new(j->arena) : b);
		if (holds <= 0)
			return holds < 0 ? NULL : value_bool(false);
		a = b;
	}
	return a != NULL ? value_bool(true) : NULL;
}

static struct value *
evaluate_sign(struct jinja *j, struct scope *scope, const struct node *n)
{
	struct value *v = defined(j, scope, n->left);

	if (v != NULL)
		v = jinja_negate(j, v);
	return v != NULL && n->kind == NODE_PLUS ? jinja_negate(j, v) : v;
}

static struct value *
evaluate_node(struct jinja *j, struct scope *scope, const struct node *n)
{
	switch (n->kind) {
	case NODE_NAME:
		return variable(j, scope, n, NULL);
	case NODE_LIST:
		return evaluate_items(j, scope, n, VALUE_LIST);
	case NODE_TUPLE:
		return evaluate_items(j, scope, n, VALUE_TUPLE);
	case NODE_DICT:
		return evaluate_dict(j, scope, n);
	case NODE_ATTRIBUTE:
		return attribute_of(j, owner_of_attribute(j, scope, n, NULL), n->value);
	case NODE_ITEM:
		return evaluate_item(j, scope, n);
	case NODE_SLICE:
		return evaluate_slice(j, scope, n);
	case NODE_CALL:
		return engine_call(j, scope, n, NULL);
	case NODE_FILTER:
	case NODE_TEST:
		return apply_builtin(j, scope, n, evaluate_input(j, scope, n));
	case NODE_NEGATE:
	case NODE_PLUS:
		return evaluate_sign(j, scope, n);
	case NODE_BINARY:
		return evaluate_binary(j, scope, n);
	case NODE_CONCAT:
		return evaluate_concat(j, scope, n);
	case NODE_NOT:
	case NODE_AND:
	case NODE_OR:
	case NODE_CONDITION:
		return evaluate_logic(j, scope, n);
	case NODE_COMPARE:
		return evaluate_compare(j, scope, n);
	default:
		return n->value;
	}
}

struct value *
engine_evaluate_open(struct jinja *j, struct scope *scope, const struct node *n)
{
	struct value *v = NULL;

	if (engine_descend(j) == 0) {
		v = evaluate_node(j, scope, n);
		engine_ascend(j);
	}
	if (v != NULL && value_check_walk(j->err) == 0)
		return v;
	engine_locate(j, scope, n);
	return NULL;
}

struct value *
engine_evaluate(struct jinja *j, struct scope *scope, const struct node *n)
{
	return joining_close(engine_evaluate_open(j, scope, n));
}
