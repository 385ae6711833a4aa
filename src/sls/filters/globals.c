/* The global functions that Salt adds to Jinja. */

#include "base/err.h"
#include "data/container.h"
#include "data/show.h"
#include "data/value.h"
#include "jinja/builtin.h"
#include "jinja/library/library.h"
#include "jinja/runtime.h"
#include "sls/filters/filters.h"
#include "sls/host/function.h"
#include "sls/host/source.h"

static struct value *
global_raise(struct builtin_call *c)
{
	return err_null(c->err, "%s", c->arg[0]->str.ptr);
}

static struct value *
global_odict(struct builtin_call *c)
{
	struct value *dict = library_dict(c);

	if (dict != NULL)
		dict->flavor = FLAVOR_ORDERED;
	return dict;
}

/* The arguments are pairs of a condition and a value, followed by the default value. */
static struct value *
global_ifelse(struct builtin_call *c)
{
	const struct value *arguments = c->arg[0];
	struct sls_call call = template_call(c->jinja);
	struct value *lookup = dict_new(c->arena);
	struct value *positional = list_new(c->arena);
	/* A pattern that no host's id matches. */
	const char *otherwise = "SALT_IFELSE_FUNCTION_DEFAULT";

	if (arguments->len % 2 == 0)
		return err_null(c->err,
		    "ifelse takes pairs of a condition and a value, and then one more value");
	for (size_t i = 0; i + 1 < arguments->len; i += 2) {
		struct value *condition = arguments->items[i];

		if (condition->kind == VALUE_BOOL && !condition->boolean)
			continue;
		if (condition->kind == VALUE_BOOL)
			condition = value_text(c->arena, "*");
		if (jinja_check_key(c->jinja, condition) < 0)
			return NULL;
		if (dict_find(lookup, condition) == NULL)
			dict_put(lookup, condition, arguments->items[i + 1]);
	}
	dict_set(lookup, otherwise, arguments->items[arguments->len - 1]);
	list_add(positional, lookup);
	dict_set_text(c->arg[1], "default", otherwise);
	return sls_function_call(&call, "match.filter_by", positional, c->arg[1]);
}

static struct value *
global_show_full_context(struct builtin_call *c)
{
	const struct value *variables = c->jinja->globals;
	struct value *shown = dict_new(c->arena);

	for (size_t i = 0; i < variables->len; i++) {
		struct value *v = variables->items[i];

		if (v->kind == VALUE_OBJECT && jinja_class_of(v)->resolve != NULL)
			v = jinja_class_of(v)->resolve(c->jinja, v, NULL);
		else if (v->kind == VALUE_OBJECT)
			v = value_text(c->arena, value_repr(c->arena, v));
		if (v == NULL)
			return NULL;
		dict_put(shown, variables->keys[i], v);
	}
	return shown;
}

const struct jinja_builtin salt_globals[] = {
	{ "ifelse", "*args **options", global_ifelse, 0 },
	{ "odict", "*from **keywords", global_odict, 0 },
	{ "raise", "msg:t", global_raise, 0 },
	{ "show_full_context", "", global_show_full_context, 0 },
	{ 0 },
};
