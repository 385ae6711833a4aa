#include <string.h>

#include "base/err.h"
#include "base/str.h"
#include "data/container.h"
#include "data/show.h"
#include "data/value.h"
#include "jinja/ast.h"
#include "jinja/builtin.h"
#include "jinja/defects.h"
#include "jinja/jinja.h"
#include "jinja/runtime.h"

/* Bounds the C stack, since filter chains can be of any length. Deeper nodes are not checked. */
#define DEPTH_MAX 1000

struct search {
	struct jinja *jinja;
	struct value *defects;
	struct value *visited; /* by file: whether every render reaches it */
	size_t depth;
};

static void visit(
    struct search *, const struct jinja_template *, const struct node *, bool reached);

/* Notes the error that was just set. */
static void
add_defect(struct search *s, const struct jinja_template *t, const struct node *n, bool reached)
{
	struct err *e = s->jinja->err;

	/* An error that shows a line of source has its location already. */
	if (strchr(e->text, '\n') == NULL)
		err_prepend(e, "%s:%zu", t->file, n->at.line);
	const char *line =
	    str_dup(s->jinja->arena, (struct str){ e->text, strcspn(e->text, "\n") });

	dict_set_bool(s->defects, line, reached || value_truthy(dict_get(s->defects, line)));
}

static void
visit_import(struct search *s, const struct jinja_template *t, const struct node *n, bool reached)
{
	struct jinja *j = s->jinja;
	const struct value *name = n->right->kind == NODE_CONSTANT ? n->right->value : NULL;
	const struct jinja_template *other;

	if (!value_is(name, VALUE_STR) || str_has_nul(name->str) || j->env->load == NULL)
		return;
	int found = j->env->load(j, name->str.ptr, t, &other);

	if (found == 0 && (n->flags & FLAG_IGNORE_MISSING) != 0)
		return;
	if (found == 0)
		err_format(j->err, "there is no template %s", value_repr(j->arena, name));
	if (found <= 0) {
		add_defect(s, t, n, reached);
		return;
	}
	const struct value *before = dict_get(s->visited, other->file);

	if (before != NULL && (value_truthy(before) || !reached))
		return;
	dict_set_bool(s->visited, other->file, reached);
	visit(s, other, other->body, reached);
}

static void
visit_children(struct search *s, const struct jinja_template *t, const struct node *n, bool reached)
{
	bool chooses = n->kind == NODE_IF || n->kind == NODE_CONDITION || n->kind == NODE_MACRO ||
	    n->kind == NODE_BLOCK;
	bool may_stop = n->kind == NODE_AND || n->kind == NODE_OR;
	bool in_parts = reached && !chooses;

	visit(s, t, n->left, in_parts);
	visit(s, t, n->right, in_parts && !may_stop);
	visit(s, t, n->items, in_parts && n->kind != NODE_COMPARE);
	visit(s, t, n->body, in_parts && n->kind != NODE_FOR);
	visit(s, t, n->otherwise, false);
	if (n->kind != NODE_BLOCK)
		visit(s, t, n->test, reached && n->kind != NODE_FOR);
	if (n->kind == NODE_IF && n->items != NULL)
		visit(s, t, n->items->test, reached);
}

/* `n` is the first node of a list. `reached` says that it is in no condition, loop or macro. */
static void
visit(struct search *s, const struct jinja_template *t, const struct node *n, bool reached)
{
	if (s->depth >= DEPTH_MAX)
		return;
	s->depth++;
	for (; n != NULL; n = n->next) {
		if ((n->kind == NODE_FILTER || n->kind == NODE_TEST) && n->builtin == NULL &&
		    builtin_require(s->jinja, n->kind == NODE_TEST ? BUILTIN_TEST : BUILTIN_FILTER,
			n->value->str.ptr) == NULL)
			add_defect(s, t, n, reached);
		if (n->kind == NODE_EXTENDS || n->kind == NODE_INCLUDE || n->kind == NODE_IMPORT ||
		    n->kind == NODE_FROM)
			visit_import(s, t, n, reached);
		visit_children(s, t, n, reached);
	}
	s->depth--;
}

struct value *
jinja_defects(struct arena *ar, const struct jinja_env *env, const struct jinja_template *t,
    const struct value *variables, void *context)
{
	struct err e;
	struct jinja j = { .arena = ar,
		.err = &e,
		.env = env,
		.context = context,
		.globals = container_clone(ar, variables) };
	struct search s = { &j, dict_new(ar), dict_new(ar), 0 };

	visit(&s, t, t->body, true);
	return s.defects;
}
