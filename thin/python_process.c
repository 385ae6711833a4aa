#include <fcntl.h>
#include <signal.h>
#include <unistd.h>

#include "base/clock.h"
#include "base/encode.h"
#include "base/proc.h"
#include "base/str.h"
#include "base/words.h"
#include "thin/agent.h"
#include "thin/python_process.h"
#include "thin/register.h"
#include "thin/tool.h"

/* Any Python can parse this, so that one that is too old can say so. */
#define FIRST_LINE \
	"import sys; sys.version_info < (3, 6) and " \
	"sys.exit('Python 3.6 or later is needed, not ' + sys.version.split()[0]); " \
	"PIECES = sys.stdin.buffer.read(%zu).split(b'\\0'); exec(PIECES[0])"

const char *
python_process_find(struct task *t, const char *const *names, const char *search_path)
{
	for (; *names != NULL; names++) {
		const char *path = proc_which(t->arena, *names, search_path);

		if (path != NULL)
			return shell_quote(t->arena, str_of(path));
	}
	return NULL;
}

int
python_process_start(struct task *t, struct python_process *python, struct proc_spec spec,
    const char *command, size_t size)
{
	spec.argv = WORDS("/bin/sh", "-c", str_printf(t->arena, "%s \"$@\"", command), "sh", "-Bc",
	    str_printf(t->arena, FIRST_LINE, size));
	spec.cwd = "/";
	if (agent_start(t, spec, &python->proc) < 0)
		return -1;
	python->owner = getpid();
	fcntl(python->proc.in, F_SETFL, 0);
	return 0;
}

bool
python_process_is_running(struct task *t, struct python_process *python)
{
	int status;

	if (python->owner == getpid() && proc_has_exited(python->proc.pid, &status))
		python_process_end(t, python, 0);
	return python->owner == getpid();
}

int
python_process_end(struct task *t, struct python_process *python, double patience)
{
	pid_t pid = python->proc.pid;
	int64_t deadline = clock_deadline(patience);
	int status = 0;

	if (python->owner != getpid())
		return 0;
	while (patience > 0 && !proc_has_exited(pid, &status) && clock_microseconds() < deadline)
		clock_sleep(0.001);
	kill(-pid, SIGKILL);
	janitor_forget_program(t->agent, pid);
	python->owner = 0;
	return proc_finish(&python->proc);
}
