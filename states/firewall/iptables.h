/* What the states and the functions of iptables share: their arguments, and the host's rules. */
#ifndef THINCTL_STATES_FIREWALL_IPTABLES_H
#define THINCTL_STATES_FIREWALL_IPTABLES_H

#include <stdbool.h>
#include <stdint.h>

#include "base/arena.h"
#include "base/macros.h"
#include "base/str.h"
#include "data/args.h"
#include "data/value.h"
#include "states/lib/resource.h"
#include "thin/agent.h"
#include "thin/state.h"

#define IPTABLES_SETTINGS "iptables.save_filters"

struct iptables_args {
	const char *table;
	const char *family;
	const char *chain;
	const char *policy;
	int64_t position;
	struct value *options; /* a state gives its rule as a dict, */
	const char *rule; /* and a function as text */
	struct value *rules;
	struct value *save;
	const char *path;
	const char *command;
	bool full;
};

#define IPTABLES_TABLE_ROW \
	ARG(struct iptables_args, table, ARG_TEXT, "the table", .fallback = "filter")
#define IPTABLES_FAMILY_ROW \
	ARG(struct iptables_args, family, ARG_TEXT, "ipv4 or ipv6", .fallback = "ipv4")
#define IPTABLES_CHAIN_ROW(needed) \
	ARG(struct iptables_args, chain, ARG_TEXT, "the chain", .required = (needed))
#define IPTABLES_POLICY_ROW \
	ARG(struct iptables_args, policy, ARG_TEXT, "ACCEPT or DROP", .required = true)
#define IPTABLES_POSITION_ROW \
	ARG(struct iptables_args, position, ARG_INT, \
	    "in the chain, from 1; negative counts from the end")
#define IPTABLES_OPTIONS_ROW \
	ARG(struct iptables_args, options, ARG_KEYWORDS, "the rule, as options of iptables", \
	    .roles = ROLE_USED_KEYWORDS)

#define IPTABLES_SAVING_STATE(word, text, table, run) \
	DEFINE( \
	    word, text, table, struct iptables_args, run, .signature.settings = IPTABLES_SETTINGS)

/* The first rows of the states that can save. */
extern const struct arg_spec iptables_place_spec[];

/* Such as "filter INPUT (ipv4)", for messages. */
const char *iptables_place(struct arena *, const struct iptables_args *) NONNULL_RESULT;
/* Checks the family, table and chain, and returns such a name as ip6tables-save. */
const char *iptables_program(struct task *, const struct iptables_args *, const char *suffix);
/*
 * Reads what iptables-save prints. `text` is that output, and `tables` has a dict of chains for
 * each table. A chain has its `policy` and `counters`, and its rules both as `lines` and as
 * `forms`.
 */
struct value *iptables_parse(struct arena *, struct str) NONNULL_RESULT;
struct value *iptables_read(struct task *, const struct iptables_args *);
/* The chains of the table that the arguments name. */
const struct value *iptables_chains(struct task *, const struct iptables_args *);
/* Runs commands such as "-F INPUT\n" in that table, all or none of them. */
int iptables_commit(struct task *, const struct iptables_args *, const char *commands);

/*
 * Whether a chain has the rule, or -1. `lines` gains each copy of it, as iptables_commit() can
 * delete it. Unless it is `to_be_added`, a rule whose target or set is missing is only absent.
 */
int iptables_find(struct task *, const struct iptables_args *, const struct value *chain,
    const char *const *words, bool to_be_added, struct value *lines);

/* `path`, or if that is NULL, where the distribution keeps its rules. */
const char *iptables_saved_path(struct task *, const struct iptables_args *, const char *path);
/* The host's rules, less the lines that the setting iptables.save_filters leaves out. */
const char *iptables_to_save(struct task *, const struct iptables_args *);
/* Applies a resource, and then `save`. `own` gives a line that the file must have; it may be NULL.
 */
int iptables_apply(struct resource *, const struct iptables_args *, int (*apply)(struct resource *),
    const char *(*own)(const struct resource *));

/* The states, on which the functions that change something are built. */
int iptables_append(struct state *, const void *args);
int iptables_insert(struct state *, const void *args);
int iptables_delete(struct state *, const void *args);
int iptables_chain_present(struct state *, const void *args);
int iptables_set_policy(struct state *, const void *args);
int iptables_flush(struct state *, const void *args);

#endif
