/* Jinja's own filters, tests and functions, and the methods of Python's values. */
#ifndef THINCTL_JINJA_LIBRARY_LIBRARY_H
#define THINCTL_JINJA_LIBRARY_LIBRARY_H

#include "data/value.h"
#include "jinja/builtin.h"

extern const struct jinja_builtin library_text_filters[];
extern const struct jinja_builtin library_sequence_filters[];
extern const struct jinja_builtin library_tests[];
extern const struct jinja_builtin library_globals[];
extern const struct jinja_builtin library_dict_methods[];

/* Lists of tables, ended by NULL. A value without methods gives NULL. */
const struct jinja_builtin *const *library_tables(enum builtin_role);
const struct jinja_builtin *const *library_methods(const struct value *owner);

/* The attributes of a namespace, as a dict, or NULL for any other value. */
struct value *library_namespace(const struct value *);

#endif
