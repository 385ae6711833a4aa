/* Finds the position of each value in a YAML document, from libyaml's marks. */
#ifndef THINCTL_DATA_FORMATS_YAML_NODES_H
#define THINCTL_DATA_FORMATS_YAML_NODES_H

#include "base/arena.h"
#include "base/macros.h"
#include "base/str.h"
#include "data/formats/rewrite.h"

/* The text must be one that yaml_load() accepts. An empty document has a node of no length. */
struct node *yaml_nodes(struct arena *, struct str text) NONNULL_RESULT;

#endif
