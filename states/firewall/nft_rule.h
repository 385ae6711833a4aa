/* One rule of nftables: its text, made from a state's arguments, and how two rules compare. */
#ifndef THINCTL_STATES_FIREWALL_NFT_RULE_H
#define THINCTL_STATES_FIREWALL_NFT_RULE_H

#include <stdbool.h>

#include "base/arena.h"
#include "base/macros.h"
#include "base/str.h"
#include "data/value.h"
#include "thin/agent.h"

struct nft_rule {
	const char *text;
	/* nft is known to list it in the same form, so a rule with another form is another rule. */
	bool is_plain;
};

/* `family` is as nft names it. An option that is not known is an error. */
int nft_rule_build(
    struct task *, const char *family, const struct value *options, struct nft_rule *);
/* Fails if the text would be more than one rule to nft. */
int nft_rule_check(struct task *, const char *text);
/* Text that is the same for the common spellings of a rule, whatever its comment is. */
const char *nft_rule_form(struct arena *, struct str text) NONNULL_RESULT;

#endif
