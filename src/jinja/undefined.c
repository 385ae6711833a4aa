/* Undefined values, and the error that using one gives. */

#include "base/arena.h"
#include "base/buf.h"
#include "base/err.h"
#include "base/macros.h"
#include "base/spell.h"
#include "data/show.h"
#include "data/value.h"
#include "jinja/builtin.h"
#include "jinja/engine.h"
#include "jinja/runtime.h"

/* Why a value is undefined. The message is put together only if it is needed. */
struct undefined {
	const char *reason;
	struct value *owner; /* NULL for a variable */
	struct value *key;
	const struct scope *scope;
	bool blank;
};

static void
show_undefined(struct buf *out, UNUSED const struct value *self)
{
	buf_add_text(out, "Undefined");
}

static const struct jinja_class undefined_class = { .base = { .name = "Undefined",
							.show = show_undefined } };

static struct value *
make(struct jinja *j, struct undefined why)
{
	struct undefined *u = ARENA_NEW(j->arena, struct undefined);

	*u = why;
	u->blank |= j->env->allow_undefined;
	return value_object(j->arena, &undefined_class.base, u);
}

struct value *
jinja_missing(struct jinja *j, struct value *owner, struct value *key)
{
	return make(j, (struct undefined){ .owner = owner, .key = key });
}

struct value *
engine_missing_variable(struct jinja *j, const struct scope *scope, struct value *name)
{
	return make(j, (struct undefined){ .scope = scope, .key = name });
}

struct value *
jinja_undefined(struct jinja *j, const char *reason)
{
	return make(j, (struct undefined){ .reason = reason });
}

struct value *
jinja_blank(struct jinja *j)
{
	return make(j, (struct undefined){ .reason = "an inline if has no else", .blank = true });
}

bool
jinja_is_undefined(const struct value *v)
{
	return value_is(v, VALUE_OBJECT) && v->class == &undefined_class.base;
}

static void
consider_keys(struct spelling *spelling, const struct value *dict)
{
	for (size_t i = 0; value_is(dict, VALUE_DICT) && i < dict->len; i++)
		if (dict->keys[i]->kind == VALUE_STR)
			spell_consider(spelling, dict->keys[i]->str.ptr);
}

void *
engine_fail_undefined(struct jinja *j, const struct value *v)
{
	const struct undefined *u = v->self;

	if (u->reason != NULL)
		return err_null(j->err, "%s", u->reason);
	const char *key = value_repr(j->arena, u->key);
	struct spelling spelling = spell_start(value_show_text(j->arena, u->key));

	if (u->owner == NULL)
		err_format(j->err, "%s is undefined", key);
	else if (u->owner->kind == VALUE_DICT)
		err_format(j->err, "the dict has no key %s", key);
	else if (u->owner->kind == VALUE_NONE)
		err_format(j->err, "the value is None, so it has no %s", key);
	else
		err_format(j->err, "the %s has no %s %s", value_type_name(u->owner),
		    u->key->kind == VALUE_STR ? "attribute" : "item", key);
	for (const struct scope *scope = u->scope; scope != NULL; scope = scope->parent)
		consider_keys(&spelling, scope->variables);
	if (u->owner != NULL) {
		consider_keys(&spelling, u->owner);
		builtin_consider_methods(u->owner, &spelling);
	}
	spell_suggest(&spelling, j->err);
	return NULL;
}

struct value *
jinja_defined(struct jinja *j, struct value *v)
{
	if (!jinja_is_undefined(v))
		return v;
	return ((const struct undefined *)v->self)->blank ? value_text(j->arena, "") :
							    engine_fail_undefined(j, v);
}
