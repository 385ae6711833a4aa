/* What the states and the functions of nftables share: their arguments, and the host's rules. */
#ifndef THINCTL_STATES_FIREWALL_NFT_H
#define THINCTL_STATES_FIREWALL_NFT_H

#include <stdbool.h>
#include <stdint.h>

#include "data/args.h"
#include "data/value.h"
#include "states/firewall/nft_rule.h"
#include "thin/agent.h"
#include "thin/state.h"

struct nft_args {
	const char *family;
	const char *table;
	const char *chain;
	const char *table_type;
	const char *hook;
	const char *priority;
	const char *policy;
	int64_t position;
	struct value *options; /* a state gives its rule as a dict, */
	const char *rule; /* and a function as text */
	const char *path;
	const char *command;
	bool save;
	bool ignore_absence;
	bool full;
};

#define NFT_FAMILY_ROW \
	ARG(struct nft_args, family, ARG_TEXT, "ipv4, ipv6, inet, arp, bridge or netdev", \
	    .fallback = "ipv4")
#define NFT_TABLE_ROW ARG(struct nft_args, table, ARG_TEXT, "the table", .fallback = "filter")
#define NFT_CHAIN_ROW(needed) \
	ARG(struct nft_args, chain, ARG_TEXT, "the chain", .required = (needed))
#define NFT_POSITION_ROW ARG(struct nft_args, position, ARG_INT, "in the chain, from 1")
#define NFT_POLICY_ROW ARG(struct nft_args, policy, ARG_TEXT, "accept or drop", .required = true)
#define NFT_FILE_ROW(word) \
	ARG_NAMED(word, struct nft_args, path, ARG_PATH, "the file of saved rules", \
	    .fallback = "/etc/nftables")
#define NFT_OPTIONS_ROW \
	ARG(struct nft_args, options, ARG_KEYWORDS, "the rule, such as proto, dport and jump", \
	    .roles = ROLE_USED_KEYWORDS)

/* The rows that make a chain a base chain. */
extern const struct arg_spec nft_hook_spec[];

/* What the arguments name, and what the host has of it. */
struct nft_place {
	const char *family; /* as nft names it */
	const char *name; /* such as "ip filter input", or without a chain "ip filter" */
	/*
	 * These two are NULL if they do not exist. A table has `chains`. A chain has `rules`, each
	 * with its `text` and `handle`, and perhaps `table_type`, `hook`, `priority` and `policy`.
	 */
	const struct value *table;
	const struct value *chain;
};

/* Checks the names, and fills in the first two members. */
int nft_name(struct task *, const struct nft_args *, struct nft_place *);
/* The same for all members. */
int nft_read(struct task *, const struct nft_args *, struct nft_place *);
/* The rule that the arguments give. */
int nft_rule_of(struct task *, const struct nft_args *, const char *family, struct nft_rule *);
/* The list of the chain's rules that are the same as this one. */
struct value *nft_find(struct task *, const struct nft_place *, const struct nft_rule *);
/* Runs nft's commands, all or none of them. */
int nft_commit(struct task *, const char *commands);

/* `path`, or Salt's file in it if it is a directory. */
const char *nft_saved_path(struct task *, const char *path);
const char *nft_to_save(struct task *);

/* The states, on which the functions that change something are built. */
int nftables_append(struct state *, const void *args);
int nftables_insert(struct state *, const void *args);
int nftables_delete(struct state *, const void *args);
int nftables_flush(struct state *, const void *args);
int nftables_set_policy(struct state *, const void *args);
/* These two are about the chain, or about the table if the arguments name no chain. */
int nftables_present(struct state *, const void *args);
int nftables_absent(struct state *, const void *args);

#endif
