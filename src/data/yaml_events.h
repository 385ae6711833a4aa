/* A record of the events of libyaml's parser, so that a text need not be scanned again. */
#ifndef THINCTL_DATA_YAML_EVENTS_H
#define THINCTL_DATA_YAML_EVENTS_H

#include <yaml.h>

#include "base/buf.h"
#include "base/str.h"

/* Keeps what yaml_load() reads of an event. The text must be shorter than 4 GiB. */
void yaml_events_add(struct buf *record, const yaml_event_t *);
/* Takes the next event off a record. It points into the record, and must not be deleted. */
void yaml_events_take(struct str *record, yaml_event_t *);

#endif
