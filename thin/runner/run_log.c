#include <string.h>
#include <sys/socket.h>
#include <sys/un.h>

#include "base/clock.h"
#include "base/fs.h"
#include "base/proc.h"
#include "base/str.h"
#include "base/words.h"
#include "data/container.h"
#include "data/value.h"
#include "thin/agent.h"
#include "thin/runner/run_log.h"
#include "thin/tool.h"
#include "wire/boot.h"

/* The facility is `user`, and the level `info`. */
#define HEADER "<14>thinctl: "
#define READER \
	"journalctl -qb -t thinctl -o cat; logread | grep thinctl:;" \
	"grep -ah thinctl: /var/log/syslog /var/log/messages"
#define READER_SECONDS 30
/* A logger may take a moment to store a line. */
#define READINGS_MAX 5
#define PAUSE_SECONDS 0.3

static const char *
lead_in(const struct task *t)
{
	return str_printf(t->arena, "in boot %s, state run ", boot_of_this_machine(t->arena));
}

bool
run_log_write(const struct task *t)
{
	static const struct sockaddr_un logger = { AF_UNIX, "/dev/log" };
	const struct options *o = &t->agent->options;

	if (o->test || o->image != NULL)
		return false;
	const char *line =
	    str_printf(t->arena, HEADER "%s%s: %s", lead_in(t), o->run_id, o->holder);
	int fd = socket(AF_UNIX, SOCK_DGRAM | SOCK_CLOEXEC | SOCK_NONBLOCK, 0);
	ssize_t sent =
	    sendto(fd, line, strlen(line), 0, (const struct sockaddr *)&logger, sizeof(logger));

	fd_close(&fd);
	return sent > 0;
}

/* Returns whether this run is there. Then so are all that wrote before it. */
static bool
read_runs(struct task *t, struct value *others)
{
	struct tool reader = {
		.argv = WORDS("sh", "-c", READER), .timeout = READER_SECONDS, .inspects = true
	};
	const char *wanted = lead_in(t);
	struct proc_result result;
	struct str line;
	struct str id;
	bool has_own = false;

	if (tool_run(t, reader, &result) < 0)
		return false;
	while (str_next_line(&result.out, &line)) {
		if (!str_cut(line, wanted, &id, &line) || !str_cut(line, ": ", &id, &line))
			continue;
		if (str_is(id, t->agent->options.run_id))
			has_own = true;
		else
			set_add(others, value_str(t->arena, line));
	}
	return has_own;
}

struct value *
run_log_others(struct task *t)
{
	struct value *others = container_new(t->arena, VALUE_SET);

	for (int i = 0; i < READINGS_MAX; i++) {
		if (read_runs(t, others))
			return others;
		clock_sleep(PAUSE_SECONDS);
	}
	return NULL;
}
