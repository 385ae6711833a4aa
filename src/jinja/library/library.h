/* Jinja's own filters, tests and functions, and the methods of Python's values. */
#ifndef THINCTL_JINJA_LIBRARY_LIBRARY_H
#define THINCTL_JINJA_LIBRARY_LIBRARY_H

#include <stdbool.h>

#include "base/arena.h"
#include "base/macros.h"
#include "data/value.h"
#include "jinja/builtin.h"
#include "jinja/library/text.h"
#include "jinja/runtime.h"

extern const struct jinja_builtin library_text_filters[];
extern const struct jinja_builtin library_layout_filters[];
extern const struct jinja_builtin library_html_filters[];
extern const struct jinja_builtin library_number_filters[];
extern const struct jinja_builtin library_sequence_filters[];
extern const struct jinja_builtin library_order_filters[];
extern const struct jinja_builtin library_tests[];
extern const struct jinja_builtin library_globals[];

extern const struct jinja_builtin library_string_methods[];
extern const struct jinja_builtin library_character_methods[];
extern const struct jinja_builtin library_str_methods[];
extern const struct jinja_builtin library_encode_methods[];
extern const struct jinja_builtin library_bytes_methods[];
extern const struct jinja_builtin library_sequence_methods[];
extern const struct jinja_builtin library_mutable_methods[];
extern const struct jinja_builtin library_list_methods[];
extern const struct jinja_builtin library_dict_methods[];
extern const struct jinja_builtin library_ordered_methods[];
extern const struct jinja_builtin library_set_methods[];
extern const struct jinja_builtin library_set_like_methods[];
extern const struct jinja_builtin library_number_methods[];
extern const struct jinja_builtin library_int_methods[];
extern const struct jinja_builtin library_float_methods[];

/* dict(): `c->arg[0]` holds the positional arguments, and `c->arg[1]` the keywords. */
struct value *library_dict(struct builtin_call *);
struct value *library_set(struct jinja *, struct value *iterable);
/* A dict's keys for FLAVOR_KEYS, its values for FLAVOR_VALUES, and otherwise its pairs. */
struct value *library_view(
    struct arena *, const struct value *dict, enum value_flavor) NONNULL_RESULT;
struct value *library_generator(struct arena *) NONNULL_RESULT;
void library_reverse(struct value *list);
/* islower(), isupper() or istitle(). */
bool library_has_style(const struct value *text, enum text_style);
/* Follows a path such as "user.groups.0". `fallback`, if given, replaces what is undefined. */
struct value *library_follow(
    struct jinja *, struct value *item, struct value *path, struct value *fallback);
/* pprint.pformat(). */
struct value *library_pprint(struct builtin_call *);
struct value *library_urlize(struct builtin_call *);

#endif
