/* Bytes as text: hexadecimal, base64 and the shell's quoting. */
#ifndef THINCTL_BASE_ENCODE_H
#define THINCTL_BASE_ENCODE_H

#include "base/arena.h"
#include "base/err.h"
#include "base/macros.h"
#include "base/str.h"

char *hex_encode(struct arena *, struct str) NONNULL_RESULT;
/* Does not check its input, so use it only on digits known to be valid, such as a digest. */
struct str hex_decode(struct arena *, struct str);
char *base64_encode(struct arena *, struct str) NONNULL_RESULT;
/* Skips bytes outside the alphabet, as Python does. */
int base64_decode(struct arena *, struct str, struct str *out, struct err *);

/* One word for a POSIX shell. A word that needs no quotes gets none. */
char *shell_quote(struct arena *, struct str) NONNULL_RESULT;
/* Splits a line into words as a shell would, but expands nothing. The list ends with NULL. */
const char **shell_split(struct arena *, struct str line, struct err *);

#endif
