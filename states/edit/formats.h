/*
 * The formats of file.serialize that only the agent has. Each writes what Salt's serializer does.
 */
#ifndef THINCTL_STATES_EDIT_FORMATS_H
#define THINCTL_STATES_EDIT_FORMATS_H

#include "base/arena.h"
#include "base/buf.h"
#include "base/err.h"
#include "base/str.h"
#include "data/value.h"

/* `options` is a dict, and one that a format does not know is an error. */
int toml_write(struct buf *, struct value *data, const struct value *options, struct err *);
int configparser_write(struct buf *, struct value *data, const struct value *options, struct err *);
struct value *configparser_read(
    struct arena *, struct str, const struct value *options, struct err *);
int keyvalue_write(struct buf *, struct value *data, const struct value *options, struct err *);
struct value *keyvalue_read(struct arena *, struct str, const struct value *options, struct err *);

#endif
