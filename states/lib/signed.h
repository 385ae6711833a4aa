/* Checks the signature of a source, or of the file that holds its hash. */
#ifndef THINCTL_STATES_LIB_SIGNED_H
#define THINCTL_STATES_LIB_SIGNED_H

#include "base/str.h"
#include "data/args.h"
#include "states/lib/source.h"
#include "thin/agent.h"
#include "thin/state.h"

/* For a state that calls one of the checks: ARGS_FROM(struct f_args, fetch, signed_spec). */
extern const struct arg_spec signed_spec[];
/* The same without `signature`. */
extern const struct arg_spec signed_hash_spec[];

/* Fails if the arguments ask for a check that could not take place. */
int signed_check_arguments(struct task *, const struct source_args *);
/*
 * If `signature` is given, loads the source and verifies it. The source then reads from the very
 * copy that was verified. An inline signature stays part of it.
 */
int signed_check_source(struct state *, struct source *, const struct source_args *);
/* The same, but returns the path of what was signed, which lacks an inline signature. */
const char *signed_source_path(struct state *, struct source *);
/* If `source_hash_sig` is given, verifies a file of hashes and leaves only its signed part. */
int signed_check_hashes(struct task *, const struct source_args *, struct str *hashes);

#endif
