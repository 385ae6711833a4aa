/*
 * The agent's signatures in the form that thin/serve/print_signatures.c writes at build time.
 * The table holds no pointer, so the loader has nothing to relocate when the master starts.
 */
#ifndef THINCTL_SLS_SIGNATURES_TABLE_H
#define THINCTL_SLS_SIGNATURES_TABLE_H

#include <stdbool.h>
#include <stddef.h>
#include <stdint.h>

#include "data/args.h"

/* Each uint32_t that stands for a text is its offset in `packed_texts`, where 0 means NULL. */
struct packed_row {
	uint32_t name;
	uint32_t alias;
	uint32_t fallback;
	uint32_t setting;
	uint32_t help; /* only for ARG_INERT */
	enum arg_type type;
	unsigned roles;
	bool required;
};

struct packed_signature {
	uint32_t name;
	uint32_t settings;
	uint32_t first_row; /* in `packed_rows` */
	uint32_t row_count;
	bool needs_master;
	bool writes_source;
};

extern const char packed_texts[];
extern const struct packed_row packed_rows[];
/* Both are sorted by name. */
extern const struct packed_signature packed_states[];
extern const size_t packed_states_count;
extern const struct packed_signature packed_functions[];
extern const size_t packed_functions_count;

#endif
