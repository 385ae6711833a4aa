/*
 * Reads and edits the hosts file. An edit changes only the names or the comment that it is about.
 * As in the resolver, names match in any letter case, and addresses in any spelling. Wherever a
 * function takes `names`, they are separated by spaces.
 */
#ifndef THINCTL_STATES_HOSTS_HOSTS_FILE_H
#define THINCTL_STATES_HOSTS_HOSTS_FILE_H

#include <stdbool.h>

#include "base/macros.h"
#include "data/value.h"
#include "states/lib/text_file.h"
#include "thin/agent.h"

int hosts_open(struct task *, struct text_file *);
/* Passes over all lines from now on that have none of these addresses or names. */
void hosts_focus(struct text_file *, const struct value *addresses, const char *names);

/* By address, {aliases, comment}; and under "comment-N", a list of one comment line. */
struct value *hosts_describe(const struct text_file *) NONNULL_RESULT;
/* These two give lists, in the order of the file. */
struct value *hosts_names(const struct text_file *, const char *address) NONNULL_RESULT;
struct value *hosts_addresses(const struct text_file *, const char *names) NONNULL_RESULT;
/* Whether the address has every one of the names. */
bool hosts_has(const struct text_file *, const char *address, const char *names);
bool hosts_same_address(struct str, struct str);

/* The edits return whether they changed anything, or -1. */

/*
 * Adds names to the address's first line, or else to a new line at the end. If they are to get a
 * `comment`, which may be NULL, lines that have another one are passed over.
 */
int hosts_add(struct text_file *, const char *address, const char *names, const char *comment);
/* A line that loses its last name is removed. */
int hosts_remove(struct text_file *, const char *address, const char *names);
/* Leaves the address one line with exactly these names, or no line if there are none. */
int hosts_replace(struct text_file *, const char *address, const char *names);
/* Sets the comment of the address's first line that has one of the names, which may be NULL. */
int hosts_set_comment(
    struct text_file *, const char *address, const char *names, const char *comment);

#endif
