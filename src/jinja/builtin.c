#include <string.h>

#include "base/arena.h"
#include "base/buf.h"
#include "base/err.h"
#include "base/macros.h"
#include "base/spell.h"
#include "base/str.h"
#include "data/container.h"
#include "data/derived_secret.h"
#include "data/value.h"
#include "jinja/builtin.h"
#include "jinja/engine.h"
#include "jinja/jinja.h"
#include "jinja/runtime.h"

struct parameter {
	struct str name;
	char type;
	bool optional;
	size_t stars;
};

struct bound {
	const struct jinja_builtin *builtin;
	struct value *first;
};

static const struct jinja_builtin *
search(const struct jinja_builtin *const *tables, const char *name, struct spelling *spelling)
{
	for (; tables != NULL && *tables != NULL; tables++) {
		for (const struct jinja_builtin *row = *tables; row->name != NULL; row++) {
			if (spelling != NULL)
				spell_consider(spelling, row->name);
			else if (*row->name == *name && strcmp(row->name, name) == 0)
				return row;
		}
	}
	return NULL;
}

static const struct jinja_builtin *
search_role(const struct jinja_env *env, enum builtin_role role, const char *name,
    struct spelling *spelling)
{
	const struct jinja_builtin *const *added[] = { env->filters, env->tests, env->globals };
	const struct jinja_builtin *found = search(added[role], name, spelling);

	return found != NULL ? found : search(jinja_library.tables[role], name, spelling);
}

const struct jinja_builtin *
builtin_find(const struct jinja_env *env, enum builtin_role role, const char *name)
{
	return search_role(env, role, name, NULL);
}

const struct jinja_builtin *
builtin_require(struct jinja *j, enum builtin_role role, const char *name)
{
	static const char *const roles[] = { "filter", "test", "function" };
	const struct jinja_builtin *found = builtin_find(j->env, role, name);
	struct spelling spelling = spell_start(name);

	if (found == NULL) {
		err_format(j->err, "there is no %s '%s'", roles[role], name);
		search_role(j->env, role, name, &spelling);
		spell_suggest(&spelling, j->err);
	}
	return found;
}

static size_t
read_parameters(const char *text, struct parameter *parameters)
{
	struct str rest = str_of(text);
	struct str word;
	struct str type;
	size_t count = 0;

	while (count < BUILTIN_PARAMETERS_MAX && str_next_word(&rest, &word)) {
		struct parameter *p = &parameters[count++];

		*p = (struct parameter){ .optional = word.ptr[word.len - 1] == '?' };
		word.len -= p->optional;
		while (str_skip(&word, "*"))
			p->stars++;
		if (str_cut(word, ":", &p->name, &type))
			p->type = type.ptr[0];
	}
	return count;
}

static struct value *
convert(struct jinja *j, char type, struct value *v)
{
	const char *wanted = NULL;
	int64_t number;

	if (type == 'u' || (v = jinja_defined(j, v)) == NULL)
		return v;
	if (type == 't')
		return jinja_text(j, v);
	if (type == 'l')
		return jinja_iterate(j, v);
	if (type == 'i' && value_as_int(v, &number))
		return v->kind == VALUE_INT ? v : value_int(j->arena, number);
	if (type == 'i')
		wanted = "an integer of at most 64 bits";
	else if (type == 's' && v->kind != VALUE_STR)
		wanted = "text";
	else if (type == 'n' && !value_is_number(v))
		wanted = "a number";
	else if (type == 'd' && v->kind != VALUE_DICT)
		wanted = "a dict";
	return wanted == NULL ?
	    v :
	    err_null(j->err, "%s is needed, not %s", wanted, value_type_name(v));
}

static int
place_positional(struct builtin_call *c, const struct parameter *parameters, size_t count,
    size_t *at, struct value *v)
{
	if (*at == count || parameters[*at].stars == 2)
		return err_set(c->err, "there are too many arguments");
	if (parameters[*at].stars == 1)
		list_add(c->arg[*at], v);
	else
		c->arg[(*at)++] = v;
	return 0;
}

/* The first `skipped` parameters cannot be given by keyword, so that d.update(self=1) works. */
static int
place_keyword(struct builtin_call *c, const struct parameter *parameters, size_t count,
    size_t skipped, struct value *name, struct value *v)
{
	for (size_t i = skipped; i < count; i++) {
		if (parameters[i].stars == 2) {
			dict_put(c->arg[i], name, v);
			return 0;
		}
		if (parameters[i].stars == 0 && str_equal(parameters[i].name, name->str)) {
			if (c->arg[i] != NULL)
				return err_set(
				    c->err, "the argument '%s' is given twice", name->str.ptr);
			c->arg[i] = v;
			return 0;
		}
	}
	return err_set(c->err, "there is no argument '%s'", name->str.ptr);
}

static int
bind_arguments(struct builtin_call *c, const struct jinja_builtin *builtin, struct value *first,
    const struct value *positional, const struct value *keywords)
{
	struct parameter parameters[BUILTIN_PARAMETERS_MAX];
	size_t count = read_parameters(builtin->parameters, parameters);
	size_t at = 0;

	for (size_t i = 0; i < count; i++)
		if (parameters[i].stars > 0)
			c->arg[i] =
			    parameters[i].stars == 1 ? list_new(c->arena) : dict_new(c->arena);
	int rc = first != NULL ? place_positional(c, parameters, count, &at, first) : 0;
	for (size_t i = 0; rc == 0 && positional != NULL && i < positional->len; i++)
		rc = place_positional(c, parameters, count, &at, positional->items[i]);
	for (size_t i = 0; rc == 0 && keywords != NULL && i < keywords->len; i++)
		rc = place_keyword(c, parameters, count, MIN_OF(first != NULL, at),
		    keywords->keys[i], keywords->items[i]);
	if (rc < 0)
		return err_wrap(c->err, "%s", builtin->name);

	for (size_t i = 0; i < count; i++) {
		const struct parameter *p = &parameters[i];
		bool undefined = jinja_is_undefined(c->arg[i]);

		if (c->arg[i] == NULL && !p->optional)
			return err_set(c->err, "%s: the argument '%.*s' is missing", builtin->name,
			    STR_ARG(p->name));
		if (p->optional && p->type != '\0' && p->type != 'u' && !value_given(c->arg[i]))
			c->arg[i] = NULL;
		else if (c->arg[i] != NULL &&
		    (c->arg[i] = convert(c->jinja, p->type, c->arg[i])) == NULL)
			return undefined ?
			    -1 :
			    err_wrap(c->err, "%s: %.*s", builtin->name, STR_ARG(p->name));
	}
	return 0;
}

struct value *
builtin_run(struct jinja *j, const struct jinja_builtin *builtin, struct value *first,
    const struct value *positional, const struct value *keywords)
{
	struct builtin_call c = {
		.jinja = j, .arena = j->arena, .err = j->err, .variant = builtin->variant
	};

	if (engine_descend(j) < 0)
		return NULL;
	uint32_t generation = value_start_generation();
	struct value *result =
	    bind_arguments(&c, builtin, first, positional, keywords) < 0 ? NULL : builtin->run(&c);
	engine_ascend(j);
	return derived_secrets_note(
	    generation, result, (struct call_inputs){ first, positional, keywords });
}

static struct value *
call_bound(struct jinja *j, struct value *self, struct value *positional, struct value *keywords)
{
	const struct bound *bound = self->self;

	return builtin_run(j, bound->builtin, bound->first, positional, keywords);
}

static void
show_bound(struct buf *out, const struct value *self)
{
	buf_printf(out, "<built-in method %s>", ((const struct bound *)self->self)->builtin->name);
}

static const struct jinja_class bound_class = { .base = { .name = "function", .show = show_bound },
	.call = call_bound };

struct value *
builtin_bind(struct jinja *j, const struct jinja_builtin *builtin, struct value *first)
{
	struct bound *bound = ARENA_NEW(j->arena, struct bound);

	*bound = (struct bound){ builtin, first };
	return value_object(j->arena, &bound_class.base, bound);
}

struct value *
builtin_method(struct jinja *j, struct value *owner, const char *name)
{
	const struct jinja_builtin *method = search(jinja_library.methods_of(owner), name, NULL);

	return method != NULL ? builtin_bind(j, method, owner) : NULL;
}

void
builtin_consider_methods(const struct value *owner, struct spelling *spelling)
{
	search(jinja_library.methods_of(owner), "", spelling);
}
