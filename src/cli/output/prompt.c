#include <errno.h>
#include <fcntl.h>
#include <poll.h>
#include <stdlib.h>
#include <string.h>
#include <termios.h>
#include <unistd.h>

#include "base/arena.h"
#include "base/buf.h"
#include "base/clock.h"
#include "base/err.h"
#include "base/fs.h"
#include "base/macros.h"
#include "base/proc.h"
#include "base/str.h"
#include "base/utf8.h"
#include "base/words.h"
#include "cli/output/prompt.h"
#include "data/container.h"
#include "fleet/pool/interrupt.h"

#define ANSWER_MAX (4 * KIB)

/* A process in the background would be stopped by its first read of the terminal. */
static int
open_terminal(void)
{
	int fd = open("/dev/tty", O_RDWR | O_CLOEXEC | O_NOCTTY | O_NONBLOCK);

	if (fd >= 0 && tcgetpgrp(fd) != getpgrp())
		fd_close(&fd);
	return fd;
}

static const char *
read_line(struct prompter *p, int terminal, struct err *e)
{
	char *line = arena_alloc(p->arena, ANSWER_MAX + 1);

	while (interrupt_poll(p->interrupt) == STOP_NONE) {
		struct pollfd fds[] = { { terminal, POLLIN, 0 }, { p->interrupt->fd, POLLIN, 0 } };

		poll(fds, COUNT_OF(fds), clock_poll_timeout(interrupt_due(p->interrupt)));
		ssize_t got = fds[0].revents != 0 ? read(terminal, line, ANSWER_MAX) : -1;

		if (got > 0) {
			line[strcspn(line, "\r\n")] = '\0';
			return line;
		}
		if (got == 0 || (fds[0].revents != 0 && errno != EAGAIN))
			return err_null(e, "no answer was given");
	}
	return err_null(e, "%s", p->interrupt->reason);
}

static const char *
ask_on_terminal(struct prompter *p, int terminal, struct str prompt, bool echo, struct err *e)
{
	struct termios before;

	if (tcgetattr(terminal, &before) < 0)
		return err_null_sys(e, "cannot set the terminal up");
	struct termios during = before;

	during.c_lflag |= ICANON;
	during.c_lflag &= echo ? ~(tcflag_t)0 : ~(tcflag_t)ECHO;
	tcsetattr(terminal, TCSAFLUSH, &during);
	const char *answer =
	    fd_write_patiently(terminal, prompt, e) == 0 ? read_line(p, terminal, e) : NULL;

	tcsetattr(terminal, TCSANOW, &before);
	if (!echo || answer == NULL)
		fd_write(terminal, STR("\n"));
	return answer;
}

/* The user's SSH_ASKPASS if ssh itself would use it, and else NULL. */
static const char *
own_askpass(bool has_terminal)
{
	const char *policy = getenv("SSH_ASKPASS_REQUIRE");
	bool has_display = getenv("DISPLAY") != NULL || getenv("WAYLAND_DISPLAY") != NULL;

	if (policy == NULL)
		policy = "";
	if (strcmp(policy, "force") == 0 ||
	    (has_display && strcmp(policy, "never") != 0 &&
		(!has_terminal || strcmp(policy, "prefer") == 0)))
		return getenv("SSH_ASKPASS");
	return NULL;
}

static const char *
ask_program(struct prompter *p, const char *program, const char *prompt, struct err *e)
{
	struct proc_spec spec = { .argv = WORDS(program, prompt), .die_with_parent = true };
	struct proc_result result;

	if (proc_run(p->arena, &spec, &result, e) < 0)
		return NULL;
	if (result.status != 0)
		return err_null(e, "%s gave no answer", program);
	return str_dup(p->arena, str_slice(result.out, 0, strcspn(result.out.ptr, "\r\n")));
}

static const char *
ask_anew(struct prompter *p, const char *prompt, bool echo, struct err *e)
{
	int terminal = open_terminal();
	const char *program = own_askpass(terminal >= 0);
	struct buf escaped = buf_new(p->arena);
	const char *answer = NULL;

	/* A server may have written the prompt, so its control characters are escaped. */
	utf8_add_for_terminal(&escaped, str_of(prompt));
	if (interrupt_poll(p->interrupt) != STOP_NONE)
		err_format(e, "%s", p->interrupt->reason);
	else if (program != NULL)
		answer = ask_program(p, program, buf_text(&escaped), e);
	else if (terminal >= 0)
		answer = ask_on_terminal(p, terminal, buf_str(&escaped), echo, e);
	else
		err_format(e, "there is no terminal to ask on");
	fd_close(&terminal);
	return answer;
}

const char *
prompt_ask(struct prompter *p, const char *key, const char *prompt, bool echo, struct err *e)
{
	if (p->forbidden)
		return err_null(e, "--cron asks no questions");
	if (p->answers == NULL)
		p->answers = dict_new(p->arena);
	if (key != NULL && dict_get(p->answers, key) != NULL)
		return dict_text(p->answers, key) != NULL ? dict_text(p->answers, key) :
							    err_null(e, "no answer was given");
	int terminal = open_terminal();
	const char *answer = ask_anew(p, prompt, echo, e);

	/* Whoever declines once is not asked again for every host. */
	if (key != NULL && (answer != NULL || terminal >= 0))
		dict_set_text(p->answers, key, answer);
	fd_close(&terminal);
	return answer;
}

bool
prompt_has_terminal(void)
{
	int terminal = isatty(STDIN_FILENO) ? open_terminal() : -1;
	bool has_one = terminal >= 0;

	fd_close(&terminal);
	return has_one;
}

int
prompt_confirm(struct prompter *p, struct str shown, const char *question, struct err *e)
{
	int terminal = open_terminal();
	int agreed = -1;

	if (terminal < 0)
		return err_set(e, "there is no terminal to ask on");
	for (int rc = fd_write_patiently(terminal, shown, e); rc == 0 && agreed < 0;) {
		const char *answer = ask_on_terminal(p, terminal, str_of(question), true, e);

		if (answer == NULL)
			break;
		answer = str_ascii_lower(p->arena, str_trim(str_of(answer)));
		if (*answer == '\0' || str_among(answer, "y yes n no"))
			agreed = *answer == 'y';
	}
	fd_close(&terminal);
	return agreed;
}
