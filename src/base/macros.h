/* Compiler attributes and small macros that every layer uses. */
#ifndef THINCTL_BASE_MACROS_H
#define THINCTL_BASE_MACROS_H

#include <stddef.h>
#include <stdio.h>

#define PRINTF_LIKE(format_at, first_at) __attribute__((format(printf, format_at, first_at)))
#define NONNULL_RESULT __attribute__((returns_nonnull))
#define UNUSED __attribute__((unused))

#define COUNT_OF(array) (sizeof(array) / sizeof((array)[0]))
#define MIN_OF(a, b) ((a) < (b) ? (a) : (b))
#define MAX_OF(a, b) ((a) > (b) ? (a) : (b))

#define KIB ((size_t)1024)
#define MIB (1024 * KIB)

/* Fuzzing builds divide the limits on size and work by 256, so that a fuzzer can reach them. */
#ifdef FUZZING_BUILD_MODE_UNSAFE_FOR_PRODUCTION
#define LIMIT_SHIFT 8
#else
#define LIMIT_SHIFT 0
#endif

#endif
