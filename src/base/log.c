#include <errno.h>
#include <stdarg.h>
#include <stdio.h>
#include <string.h>
#include <time.h>
#include <unistd.h>

#include "base/arena.h"
#include "base/buf.h"
#include "base/exit_status.h"
#include "base/fs.h"
#include "base/log.h"
#include "base/macros.h"
#include "base/secret.h"
#include "base/utf8.h"

static const char *const level_names[] = { "", "error", "warning", "info", "debug" };
static enum log_level terminal_level = LOG_LEVEL_WARNING;
static const char *subject;
static int file_fd = -1;
static enum log_level file_level;
static void (*diversion)(void *, struct str);
static void *diversion_context;
static bool rescues_warnings;
/* Messages that wait for the log file: for each, a digit for its level, its text and a NUL. */
static struct buf early;

void
log_set_level(enum log_level level)
{
	terminal_level = level;
}

void
log_set_subject(const char *name)
{
	subject = name;
}

void
log_divert(void (*divert)(void *context, struct str line), void *context)
{
	diversion = divert;
	diversion_context = context;
}

void
log_pass_on(struct str line)
{
	struct err ignored;

	if (diversion != NULL)
		diversion(diversion_context, line);
	else
		fd_write_patiently(STDERR_FILENO, line, &ignored);
}

static struct str
format_line(struct arena *ar, const char *head, struct str message)
{
	struct buf line = buf_new(ar);

	buf_printf(&line, "%s: ", head);
	utf8_add_for_terminal(&line, secret_mask(ar, message));
	buf_add_char(&line, '\n');
	return buf_str(&line);
}

static void
show(struct arena *ar, struct str message)
{
	log_pass_on(format_line(ar, program_invocation_short_name, message));
}

/* One write for each message, so that those of several workers do not interleave. */
static void
write_to_file(struct arena *ar, enum log_level level, struct str message)
{
	bool written = false;

	if (file_fd >= 0 && level <= file_level) {
		time_t now = time(NULL);
		struct tm parts;
		char stamp[40];

		strftime(stamp, sizeof(stamp), "%Y-%m-%dT%H:%M:%S%z", localtime_r(&now, &parts));
		written = fd_write(file_fd, format_line(ar, stamp, message)) == 0;
	}
	if (!written && rescues_warnings && level == LOG_LEVEL_WARNING && level > terminal_level)
		show(ar, message);
}

void
log_await_file(bool rescue_warnings)
{
	rescues_warnings = rescue_warnings;
	early = buf_new(arena_new());
}

void
log_set_file(int fd, enum log_level level)
{
	struct buf waiting = early;

	file_level = level;
	file_fd = fd;
	early = (struct buf){ 0 };
	for (size_t at = 0; at < waiting.len; at += strlen(waiting.ptr + at) + 1)
		write_to_file(waiting.arena, (enum log_level)(waiting.ptr[at] - '0'),
		    str_of(waiting.ptr + at + 1));
	arena_free(waiting.arena);
}

void
log_stop_waiting(void)
{
	log_set_file(file_fd, file_level);
}

void
log_say(enum log_level level, const char *fmt, ...)
{
	va_list ap;

	if (level > MAX_OF(MAX_OF(terminal_level, file_level), LOG_LEVEL_WARNING))
		return;
	struct arena *ar = arena_new();
	struct buf message = buf_new(ar);

	if (subject != NULL)
		buf_printf(&message, "%s: ", subject);
	if (level != LOG_LEVEL_ERROR)
		buf_printf(&message, "%s: ", level_names[level]);
	va_start(ap, fmt);
	buf_vprintf(&message, fmt, ap);
	va_end(ap);

	if (level <= terminal_level)
		show(ar, buf_str(&message));
	if (early.arena == NULL) {
		write_to_file(ar, level, buf_str(&message));
	} else if (level <= LOG_LEVEL_WARNING) {
		buf_printf(&early, "%d%s", level, buf_text(&message));
		buf_add_char(&early, '\0');
	}
	arena_free(ar);
}

void
log_fatal(const char *fmt, ...)
{
	va_list ap;

	fprintf(stderr, "%s: fatal: ", program_invocation_short_name);
	va_start(ap, fmt);
	vfprintf(stderr, fmt, ap);
	va_end(ap);
	fputc('\n', stderr);
	_exit(EXIT_SOFTWARE);
}
