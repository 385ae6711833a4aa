/* Runs the statements of a parsed template. */

#include "data/derived_secret.h"
#include "data/value.h"
#include "jinja/ast.h"
#include "jinja/engine.h"
#include "jinja/joining.h"
#include "jinja/runtime.h"

static bool
output_is_dropped(const struct jinja *j, const struct scope *scope)
{
	return j->engine->out == &scope->family->dropped;
}

static int
execute_print(struct jinja *j, struct scope *scope, const struct node *n)
{
	if (output_is_dropped(j, scope))
		return 0;
	struct value *v = engine_evaluate_open(j, scope, n->right);

	if (j->autoescape) {
		uint32_t generation = value_start_generation();

		joining_close(v);
		v = derived_secrets_note(
		    generation, jinja_escape(j, v), (struct call_inputs){ .subject = v });
	}
	if (engine_write(j, scope, n, v) == 0)
		return 0;
	engine_locate(j, scope, n->right);
	return -1;
}

static enum flow
execute_if(struct jinja *j, struct scope *scope, const struct node *n)
{
	for (const struct node *branch = n->items; branch != NULL; branch = branch->next) {
		int truth = jinja_truth(j, engine_evaluate_open(j, scope, branch->test));

		if (truth < 0) {
			engine_locate(j, scope, branch->test);
			return FLOW_ERROR;
		}
		if (truth)
			return engine_execute(j, scope, branch->body);
	}
	return engine_execute(j, scope, n->otherwise);
}

/* Evaluates in one scope, and assigns in another. */
static int
execute_set(struct jinja *j, struct scope *from, struct scope *into, const struct node *n)
{
	struct value *v = engine_evaluate_open(j, from, n->right);

	return v != NULL ? scope_assign(j, into, n->left, v) : -1;
}

static enum flow
execute_capture(struct jinja *j, struct scope *scope, const struct node *n)
{
	struct scope *inner = scope_new(j, scope);
	struct joining text;
	struct joining *outer = engine_redirect(j, &text);
	enum flow flow = engine_execute(j, inner, n->body);
	struct value *v = engine_collect(j, outer);

	if (flow != FLOW_NEXT)
		return flow;
	if (n->right != NULL && (v = engine_filter(j, inner, n->right, joining_close(v))) == NULL)
		return FLOW_ERROR;
	return n->left != NULL ? scope_assign(j, scope, n->left, v) : engine_write(j, scope, n, v);
}

static enum flow
execute_with(struct jinja *j, struct scope *scope, const struct node *n)
{
	struct scope *inner = scope_new(j, scope);

	for (const struct node *set = n->items; set != NULL; set = set->next)
		if (execute_set(j, scope, inner, set) < 0)
			return FLOW_ERROR;
	return engine_execute(j, inner, n->body);
}

static enum flow
execute_autoescape(struct jinja *j, struct scope *scope, const struct node *n)
{
	int truth = jinja_truth(j, engine_evaluate(j, scope, n->test));
	bool before = j->autoescape;

	if (truth < 0)
		return FLOW_ERROR;
	j->autoescape = truth;
	enum flow flow = engine_execute(j, scope_new(j, scope), n->body);
	j->autoescape = before;
	return flow;
}

static enum flow
execute_node(struct jinja *j, struct scope *scope, const struct node *n)
{
	switch (n->kind) {
	case NODE_TEXT:
		return engine_write(j, scope, n, n->value);
	case NODE_PRINT:
		return execute_print(j, scope, n);
	case NODE_IF:
		return execute_if(j, scope, n);
	case NODE_FOR:
		return engine_loop(j, scope, n);
	case NODE_BREAK:
		return FLOW_BREAK;
	case NODE_CONTINUE:
		return FLOW_CONTINUE;
	case NODE_SET:
		return execute_set(j, scope, scope, n);
	case NODE_CAPTURE:
		return execute_capture(j, scope, n);
	case NODE_WITH:
		return execute_with(j, scope, n);
	case NODE_AUTOESCAPE:
		return execute_autoescape(j, scope, n);
	case NODE_MACRO:
		scope_set(j, scope, n->value, engine_macro(j, scope, n));
		return FLOW_NEXT;
	case NODE_CALL_BLOCK:
		return engine_write(
		    j, scope, n, engine_call(j, scope, n->right, engine_macro(j, scope, n->left)));
	case NODE_BLOCK:
		return output_is_dropped(j, scope) ? FLOW_NEXT : engine_block(j, scope, n);
	case NODE_EXTENDS:
		return engine_extends(j, scope, n);
	case NODE_INCLUDE:
		return engine_include(j, scope, n);
	case NODE_IMPORT:
	case NODE_FROM:
		return engine_import(j, scope, n);
	default:
		return engine_evaluate(j, scope, n->right) != NULL ? FLOW_NEXT : FLOW_ERROR;
	}
}

enum flow
engine_execute(struct jinja *j, struct scope *scope, const struct node *n)
{
	for (; n != NULL; n = n->next) {
		enum flow flow = FLOW_ERROR;

		if (engine_descend(j) == 0) {
			flow = execute_node(j, scope, n);
			engine_ascend(j);
		}
		if (flow == FLOW_ERROR)
			engine_locate(j, scope, n);
		if (flow != FLOW_NEXT)
			return flow;
	}
	return FLOW_NEXT;
}
