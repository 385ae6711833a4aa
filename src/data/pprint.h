/* Python's pprint: keys are sorted, and a value too wide for one line gets a line for each item. */
#ifndef THINCTL_DATA_PPRINT_H
#define THINCTL_DATA_PPRINT_H

#include "base/buf.h"
#include "base/err.h"
#include "data/value.h"

/* Fails if the text would be larger than SHOW_SIZE_MAX. */
int value_pprint(struct buf *, struct value *, struct err *);

#endif
