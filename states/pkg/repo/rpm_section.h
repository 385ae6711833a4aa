/* Reading and editing the sections of a .repo file, which dnf, yum and zypper all use. */
#ifndef THINCTL_STATES_PKG_REPO_RPM_SECTION_H
#define THINCTL_STATES_PKG_REPO_RPM_SECTION_H

#include <stdbool.h>
#include <stddef.h>

#include "base/ascii.h"
#include "data/value.h"
#include "states/lib/text_file.h"

/* What the ID of a repository, and the name of a setting, may consist of. */
#define RPM_ID_BYTES ASCII_ALNUM "-_.:+ "

/*
 * A section runs from its heading to its last setting. It includes the comments right below that,
 * unless they lead straight into the next heading and so are about the next section.
 */
struct rpm_section {
	struct text_file *file;
	bool zypper; /* to zypper, an indented line such as " enabled=1" is a setting of its own */
	size_t start; /* the number of the heading's line */
	size_t end; /* that of the first line after the section */
	const char *id;
	struct value *settings; /* text by name; the comments are a list under "comments" */
};

/* Moves on to the first section at or after the line `end`. False if there is none. */
bool rpm_section_next(struct rpm_section *);
/* Gives a setting these lines as its value, or removes it if there are none. */
int rpm_section_set(struct rpm_section *, const char *name, const struct value *lines);
void rpm_section_remove(struct rpm_section *);

#endif
