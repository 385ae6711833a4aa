/* The filters, tests and global functions that Salt adds to Jinja. */
#ifndef THINCTL_SLS_FILTERS_FILTERS_H
#define THINCTL_SLS_FILTERS_FILTERS_H

#include "base/arena.h"
#include "base/macros.h"
#include "data/value.h"
#include "jinja/builtin.h"

extern const struct jinja_builtin salt_serialize_filters[];
extern const struct jinja_builtin salt_xml_filters[];
extern const struct jinja_builtin salt_string_filters[];
extern const struct jinja_builtin salt_pattern_filters[];
extern const struct jinja_builtin salt_hash_filters[];
extern const struct jinja_builtin salt_list_filters[];
extern const struct jinja_builtin salt_combination_filters[];
extern const struct jinja_builtin salt_dict_filters[];
extern const struct jinja_builtin salt_address_filters[];
extern const struct jinja_builtin salt_random_filters[];
extern const struct jinja_builtin salt_host_filters[];
extern const struct jinja_builtin salt_query_filters[];
extern const struct jinja_builtin salt_pattern_tests[];
extern const struct jinja_builtin salt_list_tests[];
extern const struct jinja_builtin salt_globals[];

/* Lists of tables, ended by NULL. */
extern const struct jinja_builtin *const salt_filter_tables[];
extern const struct jinja_builtin *const salt_test_tables[];
extern const struct jinja_builtin *const salt_global_tables[];

/* Fails unless the value is a str or bytes. */
int filters_check_string(struct builtin_call *, const struct value *);
/* The int or float that a text stands for, or else the text. */
struct value *filters_to_number(struct arena *, struct value *text) NONNULL_RESULT;
/* An IPv6 address in brackets, and any other value as it is. */
struct value *filters_bracket(struct arena *, struct value *) NONNULL_RESULT;

#endif
