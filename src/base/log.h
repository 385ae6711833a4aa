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

/* Sets the level for standard error. The default is warnings and errors. */
void log_set_level(enum log_level);
/* Sets what later messages are about, such as a host's ID. The string must stay valid. */
void log_set_subject(const char *);
/*
 * Keeps warnings and errors until log_set_file() is called, so that the file gets those too. With
 * `rescue_warnings`, a warning that cannot be written to a file goes to standard error after all.
 */
void log_await_file(bool rescue_warnings);
/* Also appends messages of that level or worse to `fd`, with a timestamp. -1 means no file. */
void log_set_file(int fd, enum log_level);
/* Ends the wait that log_await_file() began, for a run that turns out to have no log file. */
void log_stop_waiting(void);

/* Passes each line to `divert` instead of standard error. NULL restores standard error. */
void log_divert(void (*divert)(void *context, struct str line), void *context);

/* Prints a line that another process has captured with log_divert(). */
void log_pass_on(struct str line);

/* Logs a message, with secrets masked (see base/secret.h) and control characters escaped. */
void log_say(enum log_level, const char *fmt, ...) PRINTF_LIKE(2, 3);
#define log_error(...) log_say(LOG_LEVEL_ERROR, __VA_ARGS__)
#define log_warning(...) log_say(LOG_LEVEL_WARNING, __VA_ARGS__)
#define log_info(...) log_say(LOG_LEVEL_INFO, __VA_ARGS__)
#define log_debug(...) log_say(LOG_LEVEL_DEBUG, __VA_ARGS__)

/* Logs and ends the process, when memory runs out or an invariant is broken. Allocates nothing. */
_Noreturn void log_fatal(const char *fmt, ...) PRINTF_LIKE(1, 2);

#endif
