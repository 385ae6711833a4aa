/*
 * Salt's serializers by name: yaml, json, toml, configparser, keyvalue and python. The master and
 * the agent both have them. Options are dicts, and one that a format does not know is an error.
 */
#ifndef THINCTL_DATA_FORMATS_SERIALIZER_H
#define THINCTL_DATA_FORMATS_SERIALIZER_H

#include "base/arena.h"
#include "base/err.h"
#include "base/str.h"
#include "data/args.h"
#include "data/value.h"

/* Returns a str. */
struct value *serializer_write(
    struct arena *, const char *format, struct value *data, struct value *options, struct err *);
struct value *serializer_read(
    struct arena *, const char *format, struct str text, struct value *options, struct err *);

/* The options that a state gives as a list of dicts. */
struct value *serializer_options(struct arena *, const struct value *given, struct err *);
/* The same, over the defaults with which file.serialize writes a file. */
struct value *serializer_file_options(
    struct arena *, const char *format, bool has_encoding, const struct value *given, struct err *);

struct merge {
	const char *format;
	struct value *write_options;
	struct value *read_options;
	struct str text; /* is replaced by the edited text */
	struct value *before; /* these two are set to the data before and after the merge */
	struct value *after;
};

/*
 * Merges a dict into a text, recursively. Only the values that change are rewritten, and all other
 * bytes stay. The result is read back, and it is an error if it is not the wanted data.
 */
int serializer_merge(struct arena *, struct merge *, struct value *data, struct err *);
/* Edits a YAML text in the same way until it holds the dict `wanted`, and no other keys. */
int serializer_update_yaml(struct arena *, struct str *text, struct value *wanted, struct err *);

/* The arguments and the implementation of slsutil.serialize and slsutil.deserialize. */
struct serializer_args {
	const char *serializer;
	struct value *subject;
	struct value *options;
};

extern const struct arg_spec serializer_write_spec[];
extern const struct arg_spec serializer_read_spec[];

struct value *serializer_call_write(struct arena *, const struct serializer_args *, struct err *);
struct value *serializer_call_read(struct arena *, const struct serializer_args *, struct err *);

#endif
