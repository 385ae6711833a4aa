/*
 * Listings of the directories among a call's sources, made before the agent asks for them. `files`
 * is what grant_urls() has filled. Each listing is added to it as "ENV|list:URL".
 */
#ifndef THINCTL_SLS_FILES_LISTINGS_H
#define THINCTL_SLS_FILES_LISTINGS_H

#include "base/err.h"
#include "data/value.h"
#include "sls/files/grant.h"

/* For a detached job, which cannot ask. */
int listings_add_all(struct grants *, struct value *files, struct err *);
/*
 * Saves a round trip for each small directory. One that is large is left out, since its state may
 * be skipped, and so is one with an error, which its state will meet and report.
 */
void listings_add_small(struct grants *, struct value *files);

#endif
