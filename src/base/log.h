/* Messages for the operator, on standard error and in an optional file. */
#ifndef THINCTL_BASE_LOG_H
#define THINCTL_BASE_LOG_H

#include "base/macros.h"
#include "base/str.h"

enum log_level {
	LOG_LEVEL_QUIET,
	LOG_LEVEL_ERROR,
	LOG_LEVEL_WARNING,
	LOG_LEVEL_INFO,
	LOG_LEVEL_DEBUG,
};

/* Standard error gets warnings and worse unless this says otherwise. */
void log_set_level(enum log_level);
/* What messages are about, such as a host. The string must stay valid. */
void log_set_subject(const char *);
/* Also appends to `fd`, with the time, everything down to that level. */
void log_set_file(int fd, enum log_level);

/* Hands each line for standard error to `show`, or writes it again if that is NULL. */
void log_divert(void (*show)(void *context, struct str line), void *context);

/* Shows a line that another process's diversion has handed over. */
void log_pass_on(struct str line);

/* Masks what base/secret.h knows of, and escapes control characters. */
void log_say(enum log_level, const char *fmt, ...) PRINTF_LIKE(2, 3);
#define log_error(...) log_say(LOG_LEVEL_ERROR, __VA_ARGS__)
#define log_warning(...) log_say(LOG_LEVEL_WARNING, __VA_ARGS__)
#define log_info(...) log_say(LOG_LEVEL_INFO, __VA_ARGS__)
#define log_debug(...) log_say(LOG_LEVEL_DEBUG, __VA_ARGS__)

/* For what no caller could handle: no memory, or a broken invariant. Allocates nothing. */
_Noreturn void log_fatal(const char *fmt, ...) PRINTF_LIKE(1, 2);

#endif
