#include <errno.h>
#include <stdarg.h>
#include <stdio.h>
#include <time.h>
#include <unistd.h>

#include "base/arena.h"
#include "base/buf.h"
#include "base/fs.h"
#include "base/log.h"
#include "base/macros.h"
#include "base/secret.h"
#include "base/utf8.h"

#define EXIT_SOFTWARE 70

static const char *const level_names[] = { "", "error", "warning", "info", "debug" };
static enum log_level terminal_level = LOG_LEVEL_WARNING;
static const char *subject;
static int file_fd = -1;
static enum log_level file_level;
static void (*diversion)(void *, struct str);
static void *diversion_context;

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
log_set_file(int fd, enum log_level level)
{
	file_level = level;
	file_fd = fd;
}

void
log_divert(void (*show)(void *context, struct str line), void *context)
{
	diversion = show;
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

/* One write for each message, so that those of several workers do not interleave. */
static void
write_line(struct arena *ar, int fd, const char *head, struct str message)
{
	struct buf line = buf_new(ar);

	buf_printf(&line, "%s: ", head);
	utf8_add_for_terminal(&line, secret_mask(ar, message));
	buf_add_char(&line, '\n');
	if (fd == STDERR_FILENO)
		log_pass_on(buf_str(&line));
	else
		fd_write(fd, buf_str(&line));
}

void
log_say(enum log_level level, const char *fmt, ...)
{
	bool to_file = file_fd >= 0 && level <= file_level;
	va_list ap;

	if (level > terminal_level && !to_file)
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
		write_line(ar, STDERR_FILENO, program_invocation_short_name, buf_str(&message));
	if (to_file) {
		time_t now = time(NULL);
		struct tm parts;
		char stamp[40];

		strftime(stamp, sizeof(stamp), "%Y-%m-%dT%H:%M:%S%z", localtime_r(&now, &parts));
		write_line(ar, file_fd, stamp, buf_str(&message));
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
