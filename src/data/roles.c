#include <string.h>

#include "base/arena.h"
#include "data/args.h"
#include "data/container.h"
#include "data/roles.h"
#include "data/show.h"
#include "data/value.h"

struct value *
roles_by_name(struct arena *ar, const struct signature *signature, const struct value *positional,
    const struct value *keywords)
{
	const struct arg_spec *row = args_rows(signature);
	struct value *given = dict_new(ar);

	for (size_t i = 0; positional != NULL && i < positional->len; i++) {
		if (row->name == NULL || row->type == ARG_KEYWORDS)
			break;
		if (row->type == ARG_REST)
			list_add(dict_ensure(given, row->name, VALUE_LIST), positional->items[i]);
		else
			dict_set(given, (row++)->name, positional->items[i]);
	}
	dict_extend(given, keywords);
	return given;
}

struct value *
roles_given(const struct arg_spec *row, const struct value *given)
{
	struct value *v = row->type != ARG_KEYWORDS ? dict_get(given, row->name) : NULL;

	if (!value_given(v) && row->alias != NULL)
		v = dict_get(given, row->alias);
	return value_given(v) ? v : NULL;
}

const struct arg_spec *
roles_row(const struct signature *signature, unsigned roles)
{
	for (const struct arg_spec *row = args_rows(signature); row->name != NULL; row++)
		if ((row->roles & roles) != 0)
			return row;
	return NULL;
}

const struct arg_spec *
roles_row_given(const struct signature *signature, const struct value *given, unsigned roles)
{
	for (const struct arg_spec *row = args_rows(signature); row->name != NULL; row++)
		if ((row->roles & roles) != 0 && value_truthy(roles_given(row, given)))
			return row;
	return NULL;
}

struct value *
roles_value(const struct signature *signature, const struct value *given, unsigned roles)
{
	const struct arg_spec *row = roles_row_given(signature, given, roles);

	return row != NULL ? roles_given(row, given) : NULL;
}

const char *
roles_engine(struct arena *ar, const struct signature *signature, const struct value *given)
{
	const struct arg_spec *row = roles_row(signature, ROLE_TEMPLATE);
	const struct value *engine = row != NULL ? roles_given(row, given) : NULL;

	if (engine == NULL)
		return row != NULL ? row->fallback : NULL;
	return value_truthy(engine) && !value_is_text(engine, "False") ?
	    value_show_text(ar, engine) :
	    NULL;
}

bool
roles_sets_grains(const struct signature *signature)
{
	return signature != NULL && signature->settings != NULL &&
	    str_among(SETTING_GRAINS, signature->settings);
}
