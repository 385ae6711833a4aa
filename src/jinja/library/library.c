#include "data/value.h"
#include "jinja/builtin.h"
#include "jinja/library/format.h"
#include "jinja/library/library.h"

#define TABLES(name, ...) static const struct jinja_builtin *const name[] = { __VA_ARGS__, NULL }

TABLES(filters, library_text_filters, library_sequence_filters, library_order_filters,
    library_number_filters, library_layout_filters, library_html_filters);
TABLES(tests, library_tests);
TABLES(globals, library_globals);

TABLES(of_int, library_number_methods, library_int_methods);
TABLES(of_float, library_number_methods, library_float_methods);
TABLES(of_str, library_string_methods, library_character_methods, library_str_methods,
    library_encode_methods);
TABLES(of_bytes, library_string_methods, library_character_methods, library_bytes_methods);
TABLES(of_tuple, library_sequence_methods);
TABLES(of_list, library_list_methods, library_sequence_methods, library_mutable_methods);
TABLES(of_dict, library_dict_methods, library_mutable_methods);
TABLES(of_ordered, library_dict_methods, library_mutable_methods, library_ordered_methods);
TABLES(of_set, library_set_methods, library_set_like_methods, library_mutable_methods);
TABLES(of_view, library_set_like_methods);

static const struct jinja_builtin *const *
methods_of(const struct value *owner)
{
	static const struct jinja_builtin *const *const by_kind[VALUE_OBJECT + 1] = {
		[VALUE_BOOL] = of_int,
		[VALUE_INT] = of_int,
		[VALUE_BIGINT] = of_int,
		[VALUE_FLOAT] = of_float,
		[VALUE_STR] = of_str,
		[VALUE_BYTES] = of_bytes,
		[VALUE_LIST] = of_list,
		[VALUE_TUPLE] = of_tuple,
		[VALUE_DICT] = of_dict,
		[VALUE_SET] = of_set,
	};

	switch (owner->flavor) {
	case FLAVOR_ORDERED:
		return of_ordered;
	case FLAVOR_KEYS:
	case FLAVOR_ITEMS:
		return of_view;
	case FLAVOR_RANGE:
		return of_tuple;
	case FLAVOR_VALUES:
	case FLAVOR_GENERATOR:
		return NULL;
	default:
		return by_kind[owner->kind];
	}
}

const struct jinja_library jinja_library = {
	.tables = { [BUILTIN_FILTER] = filters,
	    [BUILTIN_TEST] = tests,
	    [BUILTIN_GLOBAL] = globals },
	.methods_of = methods_of,
	.format = format_percent,
};
