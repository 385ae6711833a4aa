/*
 * Finds a call's arguments by their roles, without binding them. `given` is a dict of arguments by
 * name, such as a state's low data.
 */
#ifndef THINCTL_DATA_ROLES_H
#define THINCTL_DATA_ROLES_H

#include <stdbool.h>

#include "base/arena.h"
#include "base/macros.h"
#include "data/args.h"
#include "data/value.h"

/* What an argument with ROLE_TEMPLATE may name. */
#define TEMPLATE_ENGINES "jinja mako py"

/* Builds `given` from a call's positional and keyword arguments, either of which may be NULL. */
struct value *roles_by_name(struct arena *, const struct signature *,
    const struct value *positional, const struct value *keywords) NONNULL_RESULT;
/* The value given for a row, under its name or its alias. NULL if it is absent or None. */
struct value *roles_given(const struct arg_spec *, const struct value *given);
/* The first row that has one of `roles`, or NULL. */
const struct arg_spec *roles_row(const struct signature *, unsigned roles);
/* The first such row whose argument is given and is neither false nor empty, or NULL. */
const struct arg_spec *roles_row_given(
    const struct signature *, const struct value *given, unsigned roles);
/* The argument of the row that roles_row_given() finds, or NULL. */
struct value *roles_value(const struct signature *, const struct value *given, unsigned roles);
/* The template engine that is named, or else the default one. NULL if nothing is rendered. */
const char *roles_engine(struct arena *, const struct signature *, const struct value *given);

/*
 * In a signature's `settings`, this stands for the grains that the configuration and the roster
 * give the host. It marks the functions that set grains, which must know what overrides the grains
 * file.
 */
#define SETTING_GRAINS "grains"

bool roles_sets_grains(const struct signature *);

#endif
