#include "data/value.h"
#include "jinja/builtin.h"
#include "jinja/library/library.h"

const struct jinja_builtin *const *
library_tables(enum builtin_role role)
{
	static const struct jinja_builtin *const filters[] = { library_text_filters,
		library_sequence_filters, NULL };
	static const struct jinja_builtin *const tests[] = { library_tests, NULL };
	static const struct jinja_builtin *const globals[] = { library_globals, NULL };

	if (role == BUILTIN_FILTER)
		return filters;
	return role == BUILTIN_TEST ? tests : globals;
}

const struct jinja_builtin *const *
library_methods(const struct value *owner)
{
	static const struct jinja_builtin *const of_dict[] = { library_dict_methods, NULL };

	return owner->kind == VALUE_DICT ? of_dict : NULL;
}
