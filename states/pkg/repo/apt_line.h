/* One line of a sources.list: "deb [OPTIONS] URI DIST COMPONENTS # comment". */
#ifndef THINCTL_STATES_PKG_REPO_APT_LINE_H
#define THINCTL_STATES_PKG_REPO_APT_LINE_H

#include <stdbool.h>

#include "base/arena.h"
#include "base/str.h"
#include "data/value.h"

/* As `signed_by`: the key itself is in the stanza that the line is from. */
#define APT_EMBEDDED_KEY "(embedded)"

struct apt_line {
	const char *file;
	struct str text; /* as it is in the file, without its line ending */
	bool valid; /* if not, the members below are not set */
	bool disabled;
	const char *type;
	struct value *architectures; /* lists of str */
	struct value *options; /* all but arch and signed-by */
	struct value *comps;
	const char *signed_by; /* "" for none, as with the comment */
	const char *uri;
	const char *dist;
	const char *comment;
	size_t comps_offset; /* where in `text` the word `dist` ends */
};

struct apt_line apt_line_parse(struct arena *, const char *file, struct str text);
/* Sets `text` from the other members, in the layout that Salt writes. */
void apt_line_format(struct arena *, struct apt_line *);
/* Takes the words of `comps` out of `text`, and leaves its other bytes as they are. */
void apt_line_drop_components(struct arena *, struct apt_line *, const struct value *comps);
/* Whether two say the same to apt, and have the same comment. */
bool apt_line_same(const struct apt_line *, const struct apt_line *);
/* As pkg.get_repo gives it. */
struct value *apt_line_describe(struct arena *, const struct apt_line *);

#endif
