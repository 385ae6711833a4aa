/* The filters, tests and global functions that Salt adds to Jinja. */
#ifndef THINCTL_SLS_FILTERS_FILTERS_H
#define THINCTL_SLS_FILTERS_FILTERS_H

#include "jinja/builtin.h"

extern const struct jinja_builtin salt_data_filters[];

/* Lists of tables, ended by NULL. */
extern const struct jinja_builtin *const salt_filter_tables[];
extern const struct jinja_builtin *const salt_test_tables[];
extern const struct jinja_builtin *const salt_global_tables[];

#endif
