#include "jinja/builtin.h"
#include "sls/filters/filters.h"

const struct jinja_builtin *const salt_filter_tables[] = { salt_data_filters, NULL };
const struct jinja_builtin *const salt_test_tables[] = { NULL };
const struct jinja_builtin *const salt_global_tables[] = { NULL };
