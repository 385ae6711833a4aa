/*
 * Low data is Salt's name for one state as a flat dict: its module in `state`, its function in
 * `fun`, and all its arguments. This is how master and agent both read it.
 */
#ifndef THINCTL_DATA_LOW_H
#define THINCTL_DATA_LOW_H

#include <stdbool.h>
#include <stdint.h>

#include "base/arena.h"
#include "base/err.h"
#include "base/macros.h"
#include "base/str.h"
#include "data/args.h"
#include "data/value.h"

/* The arguments that belong to the state runner rather than to a state's function. */
#define RUNNER_ARGUMENTS \
	"state fun __id__ __sls__ __env__ check_cmd cmd_opts_exclude failhard onlyif unless " \
	"creates retry parallel reload_modules reload_grains reload_pillar runas runas_password " \
	"fire_event saltenv umask aggregate stop_grace no_log onfail_stop"
/* The arguments of any state that the commands in its `onlyif` and `unless` get too. */
#define CONDITION_ARGUMENTS "cwd root runas env prepend_path umask timeout success_retcodes shell"

/* The states of this module are the steps of an orchestration. */
#define STEP_MODULE "salt"

/* Such as "file.managed". */
const char *low_function(struct arena *, const struct value *low) NONNULL_RESULT;
/* The environment in which the state's salt:// URLs are looked up. */
const char *low_env(struct arena *, const struct value *low) NONNULL_RESULT;
/* The keywords for the state's function. RUNNER_ARGUMENTS are left out, unless it declares them. */
struct value *low_keywords(
    struct arena *, const struct signature *, const struct value *low) NONNULL_RESULT;
/*
 * Whether this is a state named MODULE.*, which matches any function and passes on its arguments.
 */
bool low_is_wildcard(const struct signature *);
/* Whether `no_log` keeps the state's name, comment and changes from being shown. */
bool low_hides_result(const struct value *low);
/* The name in the result of the plan's state of that number. */
struct value *low_shown_name(struct arena *, const struct value *low, size_t number);
/* The ID and the key under which users see the result of the state, or of its listener. */
const char *low_result_id(struct arena *, const struct value *low, bool is_listener);
const char *low_result_key(
    struct arena *, const struct value *low, size_t number, bool is_listener);

/* How the runner is to run a state, from the state's `retry` and `stop_grace`. */
struct low_settings {
	int64_t attempts; /* 1 without `retry` */
	double interval;
	int64_t splay;
	bool until;
	struct value *others;
	const double *stop_grace; /* NULL if the state gives none */
};

int low_read_settings(struct arena *, const struct value *low, struct low_settings *, struct err *);

/* A call of an execution function, as a state's arguments spell it. */
struct low_call {
	const char *function;
	struct value *positional; /* a list */
	struct value *keywords; /* a dict */
};

/* Reads an item such as {fun: NAME, args: [...], get_return: PATH, KEYWORD: VALUE}. */
int low_read_condition(struct arena *, const struct value *item, struct low_call *, struct err *);
/* Reads an argument of module.run, such as `file.touch:2: [VALUE, {KEYWORD: VALUE}]`. */
struct low_call low_read_call(struct arena *, const char *key, struct value *arguments);

/* A slot is text like "__slot__:salt:module.function(arguments).path.into.result ~ suffix". */
bool slot_is(const struct value *);
/* Whether the value is a slot, or has one at any depth. */
bool slot_is_within(const struct value *);
/* Reads the call, and leaves what follows its ")" in `*rest`. */
int slot_read(
    struct arena *, const struct value *slot, struct low_call *, struct str *rest, struct err *);

#endif
