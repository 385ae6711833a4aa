/* status.*: what the kernel reports in /proc. */

#include <inttypes.h>
#include <sched.h>
#include <string.h>
#include <sys/stat.h>
#include <time.h>
#include <unistd.h>

#include "base/buf.h"
#include "base/err.h"
#include "base/fs.h"
#include "base/macros.h"
#include "base/path.h"
#include "base/regex.h"
#include "base/str.h"
#include "base/words.h"
#include "data/args.h"
#include "data/compare.h"
#include "data/container.h"
#include "data/show.h"
#include "data/value.h"
#include "data/yaml.h"
#include "states/families.h"
#include "states/lib/fields.h"
#include "thin/accounts.h"
#include "thin/agent.h"
#include "thin/function.h"
#include "thin/tool.h"

#define MINUTE 60
#define HOUR (60 * MINUTE)
#define DAY (24 * HOUR)

struct status_args {
	const char *sig;
};

static const struct arg_spec pid_spec[] = {
	ARG(struct status_args, sig, ARG_TEXT, "a regular expression for the user and command line",
	    .required = true),
	{ 0 },
};

/* The number that a word stands for, or else the word. */
static struct value *
number_of(struct arena *ar, struct value *word)
{
	struct value *number = yaml_scalar(ar, word->str);

	return value_is_number(number) && number->kind != VALUE_BOOL ? number : word;
}

/* A table in /proc, as a list of words for each line that has any. A first word loses its colon. */
static struct value *
read_rows(struct task *t, const char *path)
{
	struct value *rows = list_new(t->arena);
	struct str text;
	struct str line;
	struct str label;
	struct str rest;

	if (fs_read(t->arena, path, &text, t->err) < 0)
		return NULL;
	while (str_next_line(&text, &line)) {
		struct value *row = fields_split(t->arena, line);

		if (row->len == 0)
			continue;
		if (str_cut(row->items[0]->str, ":", &label, &rest))
			container_replace(row, 0, value_str(t->arena, label));
		if (rest.len > 0)
			list_insert(row, 1, value_str(t->arena, rest));
		list_add(rows, row);
	}
	return rows;
}

/* Gives the words of a row, from `start` on, the space-separated `names`. */
static struct value *
name_columns(struct arena *ar, const struct value *row, size_t start, const char *names)
{
	const struct value *keys = fields_split(ar, str_of(names));
	struct value *named = dict_new(ar);

	for (size_t i = 0; i < keys->len && start + i < row->len; i++)
		dict_put(named, keys->items[i], number_of(ar, row->items[start + i]));
	return named;
}

static struct value *
status_uptime(struct task *t, UNUSED const void *args)
{
	const char *users = tool_output_optional(t, WORDS("who"));
	struct value *report = dict_new(t->arena);
	const char *text = fs_read_optional(t->arena, "/proc/uptime");
	char since[sizeof("1970-01-01T00:00:00")];
	struct timespec now;
	struct tm utc;
	int64_t seconds;

	if (text == NULL || !str_to_int((struct str){ text, strcspn(text, ". ") }, 10, &seconds))
		return err_null(t->err, "cannot read /proc/uptime");
	clock_gettime(CLOCK_REALTIME, &now);
	time_t boot = now.tv_sec - (time_t)seconds;
	if (gmtime_r(&boot, &utc) == NULL ||
	    strftime(since, sizeof(since), "%Y-%m-%dT%H:%M:%S", &utc) == 0)
		return err_null(t->err, "the clock is out of range");
	dict_set_int(report, "seconds", seconds);
	dict_set(
	    report, "since_iso", value_printf(t->arena, "%s.%06ld", since, now.tv_nsec / 1000));
	dict_set_int(report, "since_t", boot);
	dict_set_int(report, "days", seconds / DAY);
	dict_set(report, "time",
	    value_printf(
		t->arena, "%" PRId64 ":%" PRId64, seconds % DAY / HOUR, seconds % HOUR / MINUTE));
	if (users != NULL)
		dict_set_int(report, "users",
		    (int64_t)list_split(t->arena, value_text(t->arena, users), "\n")->len);
	return report;
}

static struct value *
status_loadavg(struct task *t, UNUSED const void *args)
{
	const struct value *rows = read_rows(t, "/proc/loadavg");

	if (rows == NULL || rows->len == 0)
		return err_null(t->err, "cannot read /proc/loadavg");
	return name_columns(t->arena, rows->items[0], 0, "1-min 5-min 15-min");
}

static struct value *
status_meminfo(struct task *t, UNUSED const void *args)
{
	const struct value *rows = read_rows(t, "/proc/meminfo");
	struct value *report = dict_new(t->arena);

	if (rows == NULL)
		return NULL;
	for (size_t i = 0; i < rows->len; i++) {
		const struct value *row = rows->items[i];
		struct value *amount = dict_ensure(report, row->items[0]->str.ptr, VALUE_DICT);

		for (size_t j = 1; j < row->len && j <= 2; j++)
			dict_set(amount, j == 1 ? "value" : "unit", row->items[j]);
	}
	return report;
}

/* Each processor repeats the keys, so this describes the last. */
static struct value *
status_cpuinfo(struct task *t, UNUSED const void *args)
{
	struct value *report = dict_new(t->arena);
	struct str text;
	struct str line;
	struct str key;
	struct str value;

	if (fs_read(t->arena, "/proc/cpuinfo", &text, t->err) < 0)
		return NULL;
	while (str_next_line(&text, &line))
		if (str_cut(line, ":", &key, &value))
			dict_put(report, value_str(t->arena, str_trim(key)),
			    str_is(str_trim(key), "flags") ? fields_split(t->arena, value) :
							     value_str(t->arena, str_trim(value)));
	return report;
}

/* The row has the total, and then the count of each interrupt. */
static struct value *
interrupt_counts(struct arena *ar, const struct value *row, const char *key)
{
	struct value *counts = name_columns(ar, row, 1, "total");
	struct value *parts = dict_ensure(counts, key, VALUE_LIST);

	for (size_t i = 2; i < row->len; i++)
		list_add(parts, number_of(ar, row->items[i]));
	return counts;
}

static struct value *
status_cpustats(struct task *t, UNUSED const void *args)
{
	const struct value *rows = read_rows(t, "/proc/stat");
	struct value *report = dict_new(t->arena);

	if (rows == NULL)
		return NULL;
	for (size_t i = 0; i < rows->len; i++) {
		const struct value *row = rows->items[i];
		struct value *key = row->items[0];

		if (value_is_text(key, "cpu"))
			dict_put(report, key,
			    name_columns(t->arena, row, 1,
				"user nice system idle iowait irq softirq steal"));
		else if (value_is_text(key, "intr"))
			dict_put(report, key, interrupt_counts(t->arena, row, "irqs"));
		else if (value_is_text(key, "softirq"))
			dict_put(report, key, interrupt_counts(t->arena, row, "softirqs"));
		else if (row->len > 1)
			dict_put(report, key, number_of(t->arena, row->items[1]));
	}
	return report;
}

static struct value *
status_vmstats(struct task *t, UNUSED const void *args)
{
	const struct value *rows = read_rows(t, "/proc/vmstat");
	struct value *report = dict_new(t->arena);

	if (rows == NULL)
		return NULL;
	for (size_t i = 0; i < rows->len; i++)
		if (rows->items[i]->len > 1)
			dict_put(report, rows->items[i]->items[0],
			    number_of(t->arena, rows->items[i]->items[1]));
	return report;
}

/* The rows from number `first` on, each under the word in its column `key`. */
static struct value *
read_table(struct task *t, const char *path, size_t first, size_t key, const char *names)
{
	const struct value *rows = read_rows(t, path);
	struct value *report = dict_new(t->arena);

	if (rows == NULL)
		return NULL;
	for (size_t i = first; i < rows->len; i++)
		if (rows->items[i]->len > key)
			dict_put(report, rows->items[i]->items[key],
			    name_columns(t->arena, rows->items[i], 0, names));
	return report;
}

static struct value *
status_diskstats(struct task *t, UNUSED const void *args)
{
	return read_table(t, "/proc/diskstats", 0, 2,
	    "major minor device reads_issued reads_merged sectors_read ms_spent_reading "
	    "writes_completed writes_merged sectors_written ms_spent_writing io_in_progress "
	    "ms_spent_in_io weighted_ms_spent_in_io");
}

static struct value *
status_netdev(struct task *t, UNUSED const void *args)
{
	return read_table(t, "/proc/net/dev", 2, 0,
	    "iface rx_bytes rx_packets rx_errs rx_drop rx_fifo rx_frame rx_compressed rx_multicast "
	    "tx_bytes tx_packets tx_errs tx_drop tx_fifo tx_colls tx_carrier tx_compressed");
}

/* The file alternates between a row of names and a row of their numbers. */
static struct value *
status_netstats(struct task *t, UNUSED const void *args)
{
	const struct value *rows = read_rows(t, "/proc/net/netstat");
	struct value *report = dict_new(t->arena);

	if (rows == NULL)
		return NULL;
	for (size_t i = 0; i + 1 < rows->len; i += 2) {
		const struct value *numbers = rows->items[i + 1];

		container_remove_at(rows->items[i], 0);
		dict_put(report, numbers->items[0],
		    name_columns(
			t->arena, numbers, 1, value_join(t->arena, rows->items[i], " ").ptr));
	}
	return report;
}

static struct value *
status_nproc(struct task *t, UNUSED const void *args)
{
	cpu_set_t usable;

	return value_int(t->arena,
	    sched_getaffinity(0, sizeof(usable), &usable) == 0 ? CPU_COUNT(&usable) :
								 sysconf(_SC_NPROCESSORS_ONLN));
}

static struct value *
status_version(struct task *t, UNUSED const void *args)
{
	return value_text(t->arena, fs_read_optional(t->arena, "/proc/version"));
}

/* As ps shows it. NULL if the process has ended. */
static const char *
command_line(struct task *t, const char *dir)
{
	const char *name = fs_read_optional(t->arena, path_join(t->arena, dir, "comm"));
	struct buf line = buf_new(t->arena);
	struct str text;

	if (name == NULL ||
	    fs_read(t->arena, path_join(t->arena, dir, "cmdline"), &text, t->err) < 0)
		return NULL;
	for (size_t i = 0; i < text.len; i++)
		buf_add_char(&line, text.ptr[i] != '\0' ? text.ptr[i] : ' ');
	return text.len > 0 ? str_dup(t->arena, str_trim_right(buf_str(&line))) :
			      str_printf(t->arena, "[%s]", name);
}

static struct value *
status_procs(struct task *t, UNUSED const void *args)
{
	struct value *report = dict_new(t->arena);
	struct value *pids = list_new(t->arena);
	char **names = fs_list(t->arena, "/proc", t->err);
	struct stat info;
	int64_t pid;

	if (names == NULL)
		return NULL;
	for (; *names != NULL; names++)
		if (str_to_int(str_of(*names), 10, &pid))
			list_add(pids, value_int(t->arena, pid));
	pids = value_sorted(t->arena, pids, NULL, false, t->err);
	for (size_t i = 0; pids != NULL && i < pids->len; i++) {
		const char *key = value_show_text(t->arena, pids->items[i]);
		const char *dir = path_join(t->arena, "/proc", key);
		const char *command = command_line(t, dir);

		if (command == NULL || stat(dir, &info) < 0)
			continue;
		struct value *process = dict_ensure(report, key, VALUE_DICT);
		dict_set_text(process, "user", accounts_user_name(t, info.st_uid));
		dict_set_text(process, "cmd", command);
	}
	return report;
}

static struct value *
status_pid(struct task *t, const void *args)
{
	const char *sig = ((const struct status_args *)args)->sig;
	struct regex *pattern = regex_compile(t->arena, str_of(sig), REGEX_BYTES, t->err);
	const struct value *processes = pattern != NULL ? status_procs(t, NULL) : NULL;
	struct buf pids = buf_new(t->arena);

	for (size_t i = 0; processes != NULL && i < processes->len; i++) {
		const char *command = dict_text(processes->items[i], "cmd");
		const char *line =
		    str_printf(t->arena, "%s %s", dict_text(processes->items[i], "user"), command);

		/* With --local, the pattern is on the command line of the call that asks. */
		if (strstr(command, "status.pid") != NULL ||
		    regex_search(pattern, str_of(line), 0, t->err) != 1)
			continue;
		buf_separate(&pids, "\n");
		buf_add(&pids, processes->keys[i]->str);
	}
	return processes != NULL ? value_from_buf(&pids) : NULL;
}

static const struct function_def functions[] = {
	DEFINE_WITHOUT_ARGS("status.cpuinfo", "The processor's description.", status_cpuinfo),
	DEFINE_WITHOUT_ARGS(
	    "status.cpustats", "Processor time and interrupts since the boot.", status_cpustats),
	DEFINE_WITHOUT_ARGS("status.diskstats", "Reads and writes, by device.", status_diskstats),
	DEFINE_WITHOUT_ARGS("status.loadavg", "The load averages.", status_loadavg),
	DEFINE_WITHOUT_ARGS("status.meminfo", "How memory is used.", status_meminfo),
	DEFINE_WITHOUT_ARGS("status.netdev", "Traffic, by network interface.", status_netdev),
	DEFINE_WITHOUT_ARGS(
	    "status.netstats", "The counters of the network protocols.", status_netstats),
	DEFINE_WITHOUT_ARGS("status.nproc", "The number of usable processors.", status_nproc),
	DEFINE("status.pid", "The IDs of matching processes, one to a line.", pid_spec,
	    struct status_args, status_pid),
	DEFINE_WITHOUT_ARGS("status.procs", "The user and command of each process.", status_procs),
	DEFINE_WITHOUT_ARGS("status.uptime", "How long ago the host booted.", status_uptime),
	DEFINE_WITHOUT_ARGS("status.version", "The kernel's version line.", status_version),
	DEFINE_WITHOUT_ARGS("status.vmstats", "The counters of virtual memory.", status_vmstats),
	{ .run = NULL },
};

const struct family family_status = { NULL, FUNCTION_TABLES(functions) };
