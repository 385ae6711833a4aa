/* The interface between serializer.c and each format. Output matches Salt's byte for byte. */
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
	struct signature options; /* the format's name, and the options its functions take */
	int (*write)(struct buf *, struct value *data, const void *options, struct err *);
	/* The next two are NULL for a format that can only be written. */
	struct value *(*read)(struct arena *, struct str text, const void *options, struct err *);
	/*
	 * Records the edits that change the text from holding the dict `old` to holding `wanted`.
	 */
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
