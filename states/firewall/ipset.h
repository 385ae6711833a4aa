/* The host's IP sets, and their entries as ipset lists them. */
#ifndef THINCTL_STATES_FIREWALL_IPSET_H
#define THINCTL_STATES_FIREWALL_IPSET_H

#include "data/args.h"
#include "data/value.h"
#include "thin/agent.h"
#include "thin/state.h"

struct ipset_args {
	const char *set;
	const char *set_type;
	const char *family;
	const char *new_set;
	struct value *entries;
	struct value *options;
};

#define IPSET_SET_ROW(word) \
	ARG_NAMED(word, struct ipset_args, set, ARG_TEXT, "the set", .required = true)
#define IPSET_FAMILY_ROW \
	ARG(struct ipset_args, family, ARG_TEXT, \
	    "ipv4, the default, or ipv6; it matters only for a new set")
#define IPSET_ENTRY_ROW \
	ARG_NAMED("entry", struct ipset_args, entries, ARG_LIST, \
	    "one or more, each with any options after it", .required = true, .alias = "entries")
#define IPSET_OPTIONS_ROW \
	ARG(struct ipset_args, options, ARG_KEYWORDS, \
	    "options of ipset, such as timeout or comment", .roles = ROLE_USED_KEYWORDS)

/* The arguments of ipset.set_present. */
extern const struct arg_spec ipset_create_spec[];

/*
 * Returns whether the set exists, or -1. It has its `header`, the words after its name in the line
 * that creates it, and `members`, a dict from each element to the text of its options.
 */
int ipset_read(struct task *, const char *name, const struct value **set);
/*
 * The arguments' entries as such a dict. An entry may stand for several elements, as a range does.
 */
struct value *ipset_elements(struct task *, const struct ipset_args *, const struct value *set);
/* Runs commands such as "flush friends\n". */
int ipset_restore(struct task *, const char *commands);

/* The states, on which the functions that change something are built. */
int ipset_set_present(struct state *, const void *args);
int ipset_set_absent(struct state *, const void *args);
int ipset_present(struct state *, const void *args);
int ipset_absent(struct state *, const void *args);

#endif
