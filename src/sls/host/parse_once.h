/*
 * Parses each text once in a run, however many hosts and templates need it. The workers share the
 * work as plain bytes, which only the same text leads to, and each builds values of its own from
 * them. A text with an error is parsed every time, so that the message is its caller's own.
 */
#ifndef THINCTL_SLS_HOST_PARSE_ONCE_H
#define THINCTL_SLS_HOST_PARSE_ONCE_H

#include "base/arena.h"
#include "base/err.h"
#include "base/str.h"
#include "data/value.h"
#include "data/yaml.h"
#include "jinja/jinja.h"
#include "sls/host/host.h"

struct template_text {
	const struct jinja_env *env;
	const char *syntax_key; /* differs whenever the environment's syntax does */
	const char *name;
	const char *file;
	struct str text;
};

/* Like jinja_parse(). */
struct jinja_template *parse_template_once(
    struct sls_host *, struct arena *, const struct template_text *, struct err *);
/*
 * Like yaml_load(). If the source names a file, only the first text that a run has from that file
 * is shared: what a template makes of it may differ for each host.
 */
struct value *parse_yaml_once(
    struct sls_host *, struct arena *, struct str text, struct yaml_source, struct err *);

#endif
