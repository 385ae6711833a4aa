/* What each format gives to serializer.c. It writes the same bytes as Salt's serializer does. */
#ifndef THINCTL_DATA_FORMATS_FORMAT_H
#define THINCTL_DATA_FORMATS_FORMAT_H

#include "base/arena.h"
#include "base/buf.h"
#include "base/err.h"
#include "base/str.h"
#include "data/args.h"
#include "data/formats/rewrite.h"
#include "data/value.h"

struct format {
	struct signature options; /* has the format's name; the functions get them bound */
	int (*write)(struct buf *, struct value *data, const void *options, struct err *);
	/* The next two are NULL for a format that can only be written. */
	struct value *(*read)(struct arena *, struct str text, const void *options, struct err *);
	/* Notes the edits that make the text, which holds the dict `old`, hold `wanted`. */
	int (*edit)(struct rewrite *, const struct value *old, struct value *wanted);
	/* Takes the place of `read` in a merge, unless it is NULL. */
	struct value *(*read_to_merge)(
	    struct arena *, struct str text, const void *options, struct err *);
	bool reads_with_options;
};

extern const struct format format_configparser;
extern const struct format format_json;
extern const struct format format_keyvalue;
extern const struct format format_toml;
extern const struct format format_yaml;

#endif
