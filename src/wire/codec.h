/* Values as bytes, for the wire. docs/protocol.md has the format. */
#ifndef THINCTL_WIRE_CODEC_H
#define THINCTL_WIRE_CODEC_H

#include "base/arena.h"
#include "base/buf.h"
#include "base/err.h"
#include "base/str.h"
#include "data/value.h"

/* Objects have no encoding, and are an error. */
int codec_encode(struct buf *, const struct value *, struct err *);
/* The bytes are not trusted: sizes, depth and the memory that they take are all checked. */
struct value *codec_decode(struct arena *, struct str bytes, struct err *);

#endif
