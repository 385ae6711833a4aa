/* Messages for the operator, on standard error and in an optional file. */
#ifndef THINCTL_BASE_LOG_H
#define THINCTL_BASE_LOG_H

#include <stdbool.h>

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
/*
 * Keeps warnings and errors until log_set_file() is called, so that the file gets those too. With
 * `rescue_warnings`, a warning that cannot be written to a file goes to standard error after all.
 */
void log_await_file(bool rescue_warnings);
/* Also appends to `fd`, with the time, everything down to that level. -1 is for no file. */
void log_set_file(int fd, enum log_level);
/* If the log is still waiting for its file, there will be none. */
void log_stop_waiting(void);

/* Hands each line for standard error to `divert`, or writes it again if that is NULL. */
void log_divert(void (*divert)(void *context, struct str line), void *context);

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
