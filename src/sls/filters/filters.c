#include "base/err.h"
#include "data/value.h"
#include "jinja/builtin.h"
#include "jinja/library/text.h"
#include "sls/filters/filters.h"

const struct jinja_builtin *const salt_filter_tables[] = { salt_serialize_filters,
	salt_pattern_filters, salt_list_filters, salt_dict_filters, salt_string_filters,
	salt_hash_filters, salt_address_filters, salt_combination_filters, salt_random_filters,
	salt_host_filters, salt_xml_filters, salt_query_filters, NULL };
const struct jinja_builtin *const salt_test_tables[] = { salt_pattern_tests, salt_list_tests,
	NULL };
const struct jinja_builtin *const salt_global_tables[] = { salt_globals, NULL };

int
filters_check_string(struct builtin_call *c, const struct value *v)
{
	return value_is_string(v) ?
	    0 :
	    err_set(
		c->err, "text is needed, not %s; the filter string makes it", value_type_name(v));
}
