#include <errno.h>
#include <fcntl.h>
#include <string.h>
#include <sys/file.h>
#include <sys/stat.h>
#include <time.h>
#include <unistd.h>

#include "base/arena.h"
#include "base/ascii.h"
#include "base/buf.h"
#include "base/clock.h"
#include "base/err.h"
#include "base/fs.h"
#include "base/macros.h"
#include "base/path.h"
#include "base/str.h"
#include "base/utf8.h"
#include "cli/output/metrics.h"
#include "cli/output/tally.h"
#include "data/container.h"
#include "data/value.h"

enum metric {
	LAST_SUCCESS,
	LAST_RUN,
	SUCCESS,
	REACHABLE,
	DURATION,
	STATES,
	STATES_CHANGED,
	STATES_FAILED,
	METRIC_COUNT,
};

static const char *const metrics[METRIC_COUNT][2] = {
	{ "thinctl_host_last_success_timestamp_seconds",
	    "When a run last succeeded; 0 if none has." },
	{ "thinctl_host_last_run_timestamp_seconds", "When the host was last part of a run." },
	{ "thinctl_host_success", "Whether that run succeeded on it." },
	{ "thinctl_host_reachable", "Whether it could be reached, and stayed so." },
	{ "thinctl_host_duration_seconds", "How long it took." },
	{ "thinctl_host_states", "How many states ran." },
	{ "thinctl_host_states_changed", "How many of them changed something, or would have." },
	{ "thinctl_host_states_failed", "How many of them failed." },
};

/* A series is a metric's name with its labels, and each maps to its value as text. */
static struct value *
read_series(struct arena *ar, const char *path, struct err *e)
{
	struct value *series = dict_new(ar);
	struct str rest = STR("");
	struct str line;

	if (fs_read(ar, path, &rest, e) < 0 && e->sys != ENOENT)
		return NULL;
	while (str_next_line(&rest, &line)) {
		size_t end = str_find_last(line, STR("\"} "));

		if (str_starts(line, "thinctl_host_") && end != STR_NOT_FOUND &&
		    str_only(str_from(line, end + 3), ASCII_DIGITS ".e+"))
			dict_put(series, value_str(ar, str_slice(line, 0, end + 2)),
			    value_str(ar, str_from(line, end + 3)));
	}
	return series;
}

static void
update_host(struct arena *ar, struct value *series, const struct host_tally *host)
{
	const char *label = str_replace(ar, utf8_repair(ar, str_of(host->id)), "\\", "\\\\");
	bool succeeded = host->outcome == HOST_SUCCEEDED;
	double now = (double)time(NULL);
	const double values[METRIC_COUNT] = { [LAST_SUCCESS] = succeeded ? now : 0,
		[LAST_RUN] = now,
		[SUCCESS] = succeeded,
		[REACHABLE] = host->outcome != HOST_UNREACHABLE && host->outcome != HOST_LOST,
		[DURATION] = host->seconds,
		[STATES] = (double)host->states_done,
		[STATES_CHANGED] = (double)host->states_changed,
		[STATES_FAILED] = (double)host->states_failed };

	label = str_replace(ar, str_of(str_replace(ar, str_of(label), "\"", "\\\"")), "\n", "\\n");
	for (size_t i = 0; i < METRIC_COUNT; i++) {
		const char *name = str_printf(ar, "%s{host=\"%s\"}", metrics[i][0], label);

		if (i != LAST_SUCCESS || succeeded || dict_get(series, name) == NULL)
			dict_set(series, name,
			    value_printf(ar, "%.*f", i == DURATION ? 3 : 0, values[i]));
	}
}

static void
add_heading(struct buf *out, const char *name, const char *help)
{
	buf_printf(out, "# HELP %s %s\n# TYPE %s gauge\n", name, help, name);
}

static void
add_run_metric(struct buf *out, const char *name, const char *help, double value)
{
	add_heading(out, name, help);
	buf_printf(out, "%s %.15g\n", name, value);
}

static struct str
format(struct arena *ar, const struct value *series, const struct tally *tally, int status)
{
	struct buf out = buf_new(ar);

	for (size_t i = 0; i < METRIC_COUNT; i++) {
		const char *opening = str_printf(ar, "%s{", metrics[i][0]);

		add_heading(&out, metrics[i][0], metrics[i][1]);
		for (size_t k = 0; k < series->len; k++)
			if (str_starts(series->keys[k]->str, opening))
				buf_printf(&out, "%s %s\n", series->keys[k]->str.ptr,
				    series->items[k]->str.ptr);
	}
	add_run_metric(&out, "thinctl_run_timestamp_seconds", "When the latest run ended.",
	    (double)time(NULL));
	add_run_metric(&out, "thinctl_run_duration_seconds", "How long it took.",
	    tally_seconds_since(tally->started));
	add_run_metric(&out, "thinctl_run_exit_status", "Its exit status.", status);
	return buf_str(&out);
}

static int
update_file(
    struct arena *ar, const char *path, const struct tally *tally, int status, struct err *e)
{
	struct value *series = read_series(ar, path, e);

	if (series == NULL)
		return -1;
	for (const struct host_tally *host = tally->hosts; host < tally->hosts + tally->len; host++)
		if (host->finished && host->outcome != HOST_NOT_SELECTED)
			update_host(ar, series, host);
	return fs_replace(path, format(ar, series, tally, status), 0644, e);
}

int
metrics_write(const char *path, const struct tally *tally, int status, struct err *e)
{
	struct arena *ar = arena_new();
	int dir = open(path_dirname(ar, path), O_RDONLY | O_DIRECTORY | O_CLOEXEC);
	/* node_exporter is another user. */
	mode_t inherited = umask(022);

	/* Another run may be updating other hosts. It is given two seconds. */
	for (int64_t deadline = clock_deadline(2);
	     dir >= 0 && flock(dir, LOCK_EX | LOCK_NB) < 0 && clock_microseconds() < deadline;)
		clock_sleep(0.01);
	int rc = update_file(ar, path, tally, status, e);

	umask(inherited);
	fd_close(&dir);
	arena_free(ar);
	return rc;
}
