/* What the libFuzzer targets share. */
#ifndef THINCTL_TESTS_FUZZ_FUZZ_H
#define THINCTL_TESTS_FUZZ_FUZZ_H

#include <stddef.h>
#include <stdint.h>

#include "base/macros.h"
#include "sls/host/host.h"

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size);

/* A host with a small pillar, no file roots, and an agent that refuses every call. */
struct sls_host *fuzz_host(void) NONNULL_RESULT;

#endif
