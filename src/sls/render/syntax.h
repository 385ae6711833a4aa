/* Jinja's options for a template: those of the settings, and those of its "#jinja2:" line. */
#ifndef THINCTL_SLS_RENDER_SYNTAX_H
#define THINCTL_SLS_RENDER_SYNTAX_H

#include <stdbool.h>

#include "base/arena.h"
#include "base/macros.h"
#include "base/str.h"
#include "data/value.h"
#include "jinja/jinja.h"
#include "sls/host/host.h"

struct jinja_syntax syntax_of_settings(struct arena *, const struct sls_host *, bool for_sls);
/* Warns of each key of a dict that is none of the options. `options` may be NULL. */
void syntax_warn_of_unknown(struct arena *, const char *where, const struct value *options);
/* The options in force for a template, with those of its header on top. They live in the arena. */
struct jinja_syntax syntax_of_template(
    struct arena *, const struct jinja_syntax *inherited, const char *file, struct str text);
/* Text that is the same for two sets of options only if they are. */
const char *syntax_key(struct arena *, const struct jinja_syntax *) NONNULL_RESULT;

#endif
