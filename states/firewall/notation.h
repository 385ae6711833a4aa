/* Addresses, ports and lists, in the one spelling in which the firewall's programs list them. */
#ifndef THINCTL_STATES_FIREWALL_NOTATION_H
#define THINCTL_STATES_FIREWALL_NOTATION_H

#include <stdbool.h>
#include <stdint.h>

#include "base/arena.h"
#include "base/macros.h"
#include "base/str.h"
#include "data/value.h"

/* An address alone, or a network's address with /LENGTH. NULL for other text, such as a name. */
const char *notation_address(struct arena *, struct str);
/* The number of a port, which may be named as in /etc/services. -1 for other text. */
int64_t notation_port(struct arena *, struct str);
/* Takes a leading "!", "!=" or "not " off the text, and returns whether there was one. */
bool notation_negated(struct str *);
/* A list, or text with commas, as text with commas: sorted, and with each member once. */
const char *notation_sorted(struct arena *, struct value *members) NONNULL_RESULT;

#endif
