#include <errno.h>
#include <fcntl.h>
#include <limits.h>
#include <stdio.h>
#include <string.h>
#include <sys/stat.h>
#include <sys/wait.h>
#include <time.h>
#include <unistd.h>

#include "base/arena.h"
#include "base/ascii.h"
#include "base/err.h"
#include "base/fs.h"
#include "base/macros.h"
#include "base/path.h"
#include "base/random.h"
#include "base/secret.h"
#include "base/str.h"
#include "base/words.h"
#include "data/args.h"
#include "data/container.h"
#include "data/low.h"
#include "data/mask.h"
#include "data/value.h"
#include "python/claims.h"
#include "thin/agent.h"
#include "thin/environment.h"
#include "thin/function.h"
#include "thin/janitor/janitor.h"
#include "thin/janitor/job_file.h"
#include "thin/janitor/thin_dir.h"
#include "thin/jobs/detach.h"
#include "thin/python.h"
#include "thin/runner/plan.h"
#include "thin/salt_thin.h"
#include "thin/store.h"
#include "thin/tool.h"
#include "wire/channel.h"
#include "wire/options.h"

/* The agent keeps few open, and takes the lowest numbers. */
#define DESCRIPTORS_MAX 1024
#define DESCRIPTION_DEPTH 3
#define DOWNLOAD_NEEDS_MASTER "a download, without curl or wget, needs the master"

struct launch {
	struct task *task;
	struct value *call;
	const struct value *order;
	int file;
	int verdict; /* gets the reason if the job cannot start, and is closed when it has */
};

static void
add_descriptions(struct value *found, struct value *v, int depth)
{
	if (dict_text(v, "digest") != NULL && dict_int(v, "size", -1) >= 0)
		dict_set(found, dict_text(v, "digest"), v);
	for (size_t i = 0; value_is(v, VALUE_DICT) && depth > 0 && i < v->len; i++)
		add_descriptions(found, v->items[i], depth - 1);
}

static int
fetch_all(const struct launch *l)
{
	struct arena *ar = l->task->arena;
	const struct value *plan = dict_get(l->call, "plan");
	const struct value *entries = list_of(ar, dict_get(plan, "states"));
	struct value *files = dict_get(plan != NULL ? plan : l->order, "files");
	struct value *salt = dict_get(files, SALT_THIN_KEY);
	struct value *found = dict_new(ar);

	if (value_given(salt) && salt_thin_obtain(l->task, salt) == NULL)
		return -1;
	add_descriptions(found, files, DESCRIPTION_DEPTH);
	for (size_t i = 0; i < entries->len; i++)
		add_descriptions(
		    found, dict_get(dict_get(entries->items[i], "prepared"), "rendered"), 0);
	return store_fill(l->task, found);
}

/* The first frame of the job's file. Of each state, it keeps only what names the result. */
static struct value *
header_of(const struct launch *l)
{
	struct arena *ar = l->task->arena;
	const struct value *plan = dict_get(l->call, "plan");
	const struct value *entries = list_of(ar, dict_get(plan, "states"));
	struct value *header = dict_new(ar);

	dict_set_int(header, "version", JOB_FILE_VERSION);
	dict_set(header, "jid", dict_get(l->order, "jid"));
	dict_set(header, "function", dict_get(l->order, "function"));
	dict_set_text(header, "host", l->task->agent->options.id);
	dict_set_int(header, "started", time(NULL));
	dict_set_int(header, "pid", getpid());
	if (plan != NULL)
		dict_set(header, "states", list_new(ar));
	for (size_t i = 0; i < entries->len; i++) {
		const struct value *whole = dict_get(entries->items[i], "low");
		struct value *low = dict_new(ar);

		for (const char *const *key = WORDS("state", "fun", "__id__", "__sls__");
		     *key != NULL; key++)
			dict_set(low, *key, dict_get(whole, *key));
		dict_set(low, "name", low_shown_name(ar, whole, i));
		list_add(dict_get(header, "states"), value_mask(ar, low));
	}
	return header;
}

/* The session's own run directory keeps the thin directory in place until this one is there. */
static int
move_to_own_run_dir(struct agent *agent, struct err *e)
{
	struct arena *ar = agent->arena;
	const char *store = store_dir(ar, agent->run_dir);
	const char *thin_dir = path_dirname(ar, agent->run_dir);

	agent->run_tag = random_hex(ar, 6);
	agent->run_dir = path_join(ar, thin_dir,
	    run_name_text(ar, (struct run_name){ getpid(), agent->run_tag, agent->options.wipe }));
	fs_tag_names(agent->run_tag);
	if (chdir(thin_dir) < 0 || mkdir(agent->run_dir, 0700) < 0 ||
	    chmod(agent->run_dir, 0700) < 0 ||
	    (rename(store, store_dir(ar, agent->run_dir)) < 0 && errno != ENOENT))
		return err_sys(e, "cannot create %s", agent->run_dir);
	return 0;
}

/* Its input is a pipe that never ends, since the janitor holds the other end too. */
static int
leave_session(const struct launch *l, struct err *e)
{
	int silence[2];

	for (int fd = STDERR_FILENO + 1; fd < DESCRIPTORS_MAX; fd++)
		if (fd != l->file && fd != l->verdict)
			close(fd);
	int nowhere = open("/dev/null", O_WRONLY | O_CLOEXEC);

	if (setsid() < 0 || nowhere < 0 || pipe2(silence, O_CLOEXEC) < 0 ||
	    dup2(silence[0], STDIN_FILENO) < 0 || dup2(l->file, STDOUT_FILENO) < 0 ||
	    dup2(nowhere, STDERR_FILENO) < 0)
		return err_sys(e, "cannot detach the job");
	close(nowhere);
	close(silence[0]);
	close(l->file);
	return 0;
}

static void
become_job(const struct launch *l)
{
	struct agent *agent = l->task->agent;
	struct options *o = &agent->options;
	const struct value *secrets = list_of(agent->arena, dict_get(l->order, "secrets"));

	for (size_t i = 0; i < secrets->len; i++)
		secret_note(secrets->items[i]->str);
	/* The session's memory refers to its own descriptors and journal, so the job starts afresh.
	 */
	environment_current(l->task);
	agent->memory = dict_new(agent->arena);
	environment_current(l->task);
	agent->is_detached = true;
	agent->lock = NULL;
	agent->files = dict_get(l->order, "files");
	agent->settings = dict_get(l->order, "settings");
	o->liveness.interval = 0;
	o->lock = value_truthy(dict_get(l->order, "lock")) ? LOCK_OR_WAIT : LOCK_NOT_NEEDED;
	o->lock_late = false;
	o->holder = str_printf(
	    agent->arena, "the detached job %s, %s", dict_text(l->order, "jid"), o->holder);
	dict_take(l->call, "detach");
	dict_set(l->call, "options", options_to_value(agent->arena, o));
}

_Noreturn static void
run_job(const struct launch *l)
{
	struct agent *agent = l->task->agent;
	char origin[PATH_MAX];
	struct janitor_orders orders = { .temp_dirs = "",
		.origin = getcwd(origin, sizeof(origin)) != NULL ? origin : "/" };
	struct err e;
	int status;

	become_job(l);
	if (leave_session(l, &e) < 0 ||
	    channel_send(&agent->channel, MESSAGE_HELLO, header_of(l), &e) < 0 ||
	    move_to_own_run_dir(agent, &e) < 0) {
		fd_write(l->verdict, str_of(e.text));
		_exit(1);
	}
	close(l->verdict);
	if (janitor_start(agent, &orders, &status))
		status = agent_answer(agent, arena_new(), l->call, &e) < 0;
	python_finish(agent);
	_exit(status);
}

static int
start(struct launch *l)
{
	struct err *e = l->task->err;
	char reason[1024];
	int ends[2];

	if (pipe2(ends, O_CLOEXEC) < 0)
		return err_sys(e, "cannot detach the job");
	l->verdict = ends[1];
	pid_t pid = fork();

	if (pid == 0)
		run_job(l);
	if (pid < 0)
		err_format_sys(e, "cannot detach the job");
	close(ends[1]);
	ssize_t got = read(ends[0], reason, sizeof(reason));

	close(ends[0]);
	if (got > 0)
		return err_set(e, "%.*s", (int)got, reason);
	return pid < 0 ? -1 : 0;
}

static int
check_function(struct task *t, const struct value *call)
{
	const struct function_def *f = function_find(dict_text(call, "function"));

	if (python_claim(python_description(t->agent), "modules", dict_text(call, "function")) !=
	    CLAIM_NONE)
		return MIN_OF(function_exists(t, dict_text(call, "function")), 0);
	if (f == NULL)
		return err_set(t->err, "'%s' is not available", dict_text(call, "function"));
	return args_bind(t->arena, &f->signature, dict_get(call, "args"), dict_get(call, "kwargs"),
		   t->err) != NULL ?
	    0 :
	    -1;
}

/* Without curl or wget, the host has the master download for it. Returns a line for each such need.
 */
static struct value *
downloads_by_master(struct task *t, const struct value *call)
{
	const struct value *entries = list_of(t->arena, dict_get(dict_get(call, "plan"), "states"));
	struct value *lines = list_new(t->arena);

	if (value_truthy(dict_get(dict_get(call, "detach"), "downloads")))
		list_add_text(lines, DOWNLOAD_NEEDS_MASTER);
	for (size_t i = 0; i < entries->len; i++)
		if (value_truthy(dict_get(entries->items[i], "downloads")))
			list_add(lines,
			    value_printf(t->arena, "%s: ID '%s': %s at its turn",
				dict_text(entries->items[i], "where"),
				dict_text(dict_get(entries->items[i], "low"), "__id__"),
				DOWNLOAD_NEEDS_MASTER));
	if (lines->len > 0 &&
	    (tool_exists(t, "curl") || tool_output_optional(t, WORDS("wget", "--version")) != NULL))
		container_clear(lines);
	return lines;
}

struct value *
job_detach(struct task *t, struct value *call)
{
	struct launch l = { .task = t, .call = call, .order = dict_get(call, "detach") };
	struct value *plan = dict_get(call, "plan");
	const char *jid = dict_text(l.order, "jid");
	struct value *reasons = downloads_by_master(t, call);
	const char *path;

	if (jid == NULL || !str_only(str_of(jid), ASCII_DIGITS))
		return err_null(t->err, "the job has no ID");
	if (plan == NULL && check_function(t, call) < 0)
		return NULL;
	if (reasons->len > 0)
		return reasons;
	if ((plan != NULL && inputs_take_along(t, plan) < 0) || fetch_all(&l) < 0 ||
	    (l.file = job_file_create(
		 t->arena, jid, dict_int(l.order, "keep_seconds", 0), &path, t->err)) < 0)
		return NULL;
	int rc = start(&l);

	close(l.file);
	if (rc < 0)
		unlink(path);
	return rc < 0 ? NULL : dict_get(l.order, "jid");
}
