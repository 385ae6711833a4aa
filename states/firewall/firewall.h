/* What the modules of this family share: reading, changing, rehearsing and saving. */
#ifndef THINCTL_STATES_FIREWALL_FIREWALL_H
#define THINCTL_STATES_FIREWALL_FIREWALL_H

#include <stdbool.h>

#include "base/arena.h"
#include "base/str.h"
#include "data/value.h"
#include "thin/agent.h"
#include "thin/state.h"

enum rule_action {
	RULE_APPEND,
	RULE_INSERT,
	RULE_DELETE,
};

typedef struct value *firewall_parser(struct arena *, struct str);

/*
 * What a program lists, as `parse` reads it; value_str() keeps the text. States share the answer
 * until something changes the host, so it must not be changed, and a command has only one parser.
 */
struct value *firewall_read(struct task *, const char *const *argv, firewall_parser *parse);
/* Runs a program that changes the firewall, with `script` as its input. `table` is iptables', or
 * NULL. */
int firewall_change(struct task *, const char *const *argv, const char *table, const char *script);
/*
 * Runs a shell command in an empty network namespace, and returns its output. That shows how a
 * program would list a rule, without touching the host's own.
 */
const char *firewall_rehearse(struct task *, const char *command, const char *script);
/* The second word that PROGRAM --version prints. */
struct value *firewall_version(struct task *, const char *program);

/* Plans the change of a state that has added or removed a rule. */
void firewall_report_rule(struct state *, const char *rule, bool added);

/* Listed rules without what differs each time: comments, and the counters of iptables' chains. */
const char *firewall_essence(struct arena *, struct str rules);
/* Writes rules to a file, whose folder is made if it is missing. */
int firewall_write(struct task *, const char *path, const char *rules);
/*
 * Ends a state that has `save`: writes `rules` unless the file has the same. That counts as the
 * state's change if the file is missing or lacks the state's `own` text, which may be empty.
 */
int firewall_save(struct state *, const char *path, const char *rules, const char *own);

/* Runs a state for an execution function. Returns whether it changed anything, or -1. */
int firewall_run_state(struct task *, int (*run)(struct state *, const void *), const void *args);

#endif
