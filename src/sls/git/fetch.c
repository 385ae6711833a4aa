/* Fetching into the cache. Each repository gets a process, which reports its refs or its error. */

#include <errno.h>
#include <fcntl.h>
#include <string.h>
#include <sys/mman.h>
#include <sys/stat.h>
#include <sys/wait.h>
#include <unistd.h>

#include "base/buf.h"
#include "base/clock.h"
#include "base/digest.h"
#include "base/err.h"
#include "base/fs.h"
#include "base/path.h"
#include "base/proc.h"
#include "base/pulse.h"
#include "base/str.h"
#include "base/utf8.h"
#include "base/walk.h"
#include "base/words.h"
#include "data/container.h"
#include "data/value.h"
#include "sls/git/cache.h"
#include "sls/git/program.h"
#include "sls/git/repository.h"

/* sshd drops connections when ten are waiting to log in. */
#define FETCHES_AT_ONCE 8
/* These override the repository's own, so a file has the commit's bytes and no filter runs. */
#define ATTRIBUTES "* -text -eol -filter -ident -working-tree-encoding\n"
#define REF_FORMAT \
	"--format=%(refname) %(if)%(*objectname)%(then)%(*objecttype) %(*objectname)" \
	"%(else)%(objecttype) %(objectname)%(end)"

struct fetcher {
	struct git_repository *repository;
	pid_t pid;
	int report;
};

static int
hold_copy(struct git_cache *c, struct git_repository *r, struct err *e)
{
	struct arena *ar = c->arena;
	const char *draft;

	r->git_dir = git_cache_hold(
	    c, GIT_REPOSITORIES, digest_of(ar, DIGEST_SHA256, str_of(r->address.url)), &draft, e);
	if (draft == NULL)
		return r->git_dir != NULL ? 0 : -1;
	struct git_program g = git_in_bare(ar, draft);

	if (r->git_dir == NULL ||
	    git_output(&g, WORDS("init", "--quiet", "--bare", "--template="), e) == NULL ||
	    fs_make_dirs(path_join(ar, draft, "info"), 0700, e) < 0)
		return -1;
	return fs_replace(path_join(ar, draft, "info/attributes"), STR(ATTRIBUTES), 0600, e);
}

/* Only the process whose turn it is runs git here, so these are from one that was killed. */
static int
remove_leftovers(const struct walk_entry *entry, void *context)
{
	if (S_ISREG(entry->info.st_mode) &&
	    (str_glob("*.lock", entry->name) || str_glob("objects/pack/tmp_*", entry->relative)))
		return walk_remove(entry, NULL);
	return str_glob("objects/??", entry->relative) ?
	    0 :
	    walk_children(entry, remove_leftovers, context);
}

static int
fetch(const struct git_program *g, const char *url, const char *const *refspecs, struct err *e)
{
	struct words args = words_new(g->arena);

	words_extend(&args,
	    WORDS("fetch", "--quiet", "--prune", "--no-tags", "--no-recurse-submodules",
		"--update-shallow", "--", url));
	words_extend(&args, refspecs);
	return git_output(g, args.items, e) != NULL ? 0 : -1;
}

/* Fails unless the copy has the commit with all of its files. */
static int
keep_pin(const struct git_program *g, const char *commit, struct err *e)
{
	const char *ref = str_printf(g->arena, GIT_PINS "%s", commit);

	if (git_output(g, WORDS("show-ref", "--quiet", "--verify", ref), e) != NULL)
		return 0;
	return git_output(g, WORDS("rev-list", "--quiet", "--objects", commit, "--not", "--all"),
		   e) == NULL ||
		git_output(g, WORDS("update-ref", ref, commit), e) == NULL ?
	    -1 :
	    0;
}

static int
update(const struct git_program *g, const struct git_repository *r, struct err *e)
{
	const char *url = r->address.url;
	bool must_ask = r->follows_refs;

	for (size_t i = 0; !must_ask && i < r->pins->len; i++)
		must_ask = keep_pin(g, r->pins->items[i]->str.ptr, e) < 0;
	if (!must_ask)
		return 0;
	if (fetch(g, url,
		WORDS("+" GIT_BRANCHES "*:" GIT_BRANCHES "*", "+" GIT_TAGS "*:" GIT_TAGS "*"),
		e) < 0)
		return -1;
	for (size_t i = 0; i < r->pins->len; i++) {
		const char *commit = r->pins->items[i]->str.ptr;

		/* It may be on no branch, as that of a pull request. */
		if (keep_pin(g, commit, e) < 0 &&
		    (fetch(g, url, WORDS(commit), e) < 0 || keep_pin(g, commit, e) < 0))
			return err_wrap(e, "it has no commit %s", commit);
	}
	return 0;
}

/* The refs are listed in the same turn, so that they are those of one fetch. */
static const char *
update_and_list(
    const struct git_cache *c, const struct git_repository *r, double timeout, struct err *e)
{
	struct git_program g = git_in_bare(c->arena, r->git_dir);
	struct walk_entry top;

	g.timeout = timeout;
	git_configure(&g, "gc.autoDetach=false");
	git_configure(&g, "maintenance.autoDetach=false");
	if (git_address_apply(&r->address, &g, e) < 0 ||
	    git_cache_take_turn(c, r->git_dir, e) < 0 ||
	    walk_start(AT_FDCWD, r->git_dir, r->git_dir, &top, e) < 0 ||
	    remove_leftovers(&top, NULL) < 0 || update(&g, r, e) < 0)
		return NULL;
	return git_output(&g, WORDS("for-each-ref", REF_FORMAT), e);
}

struct parent {
	pid_t pid;
	int64_t deadline;
};

static int
check_parent(void *context, struct err *e)
{
	const struct parent *parent = context;

	if (clock_microseconds() >= parent->deadline)
		return err_set(e, "the run's deadline has passed");
	return getppid() == parent->pid ? 0 : err_set(e, "the run has ended");
}

static int
start(const struct git_cache *c, struct fetcher *f, struct git_limits limits, struct err *e)
{
	struct parent parent = { getpid(), limits.deadline };

	if ((f->report = memfd_create("refs", MFD_CLOEXEC)) < 0 || (f->pid = fork()) < 0) {
		err_format_sys(e, "cannot start a process");
		fd_close(&f->report);
		return -1;
	}
	if (f->pid > 0)
		return 0;
	/* It outlives a Ctrl-C by a moment, to end git together with what git has started. */
	setsid();
	pulse_set(check_parent, &parent);
	const char *refs = update_and_list(c, f->repository, limits.timeout, e);

	_exit(fd_write(f->report, str_of(refs != NULL ? refs : e->text)) < 0 || refs == NULL);
}

static struct value *
parse_refs(struct arena *ar, struct str lines)
{
	struct value *commits = dict_new(ar);
	struct str line;
	struct str name;

	while (str_next_line(&lines, &line))
		if (str_cut(line, " commit ", &name, &line) && utf8_valid(name))
			dict_put(commits, value_str(ar, name), value_str(ar, line));
	return commits;
}

static void
note_failure(struct buf *failures, const struct git_repository *r, const char *cause)
{
	buf_separate(failures, "\n");
	buf_printf(failures, "cannot fetch %s: %s", r->address.url, cause);
}

static void
finish(struct fetcher *f, struct buf *failures)
{
	struct arena *ar = failures->arena;
	struct buf report = buf_new(ar);
	int status = 0;

	while (waitpid(f->pid, &status, 0) < 0 && errno == EINTR)
		continue;
	size_t size = (size_t)MAX_OF(lseek(f->report, 0, SEEK_END), 0);
	bool is_whole = pread(f->report, buf_room(&report, size), size, 0) == (ssize_t)size;

	fd_close(&f->report);
	buf_commit(&report, is_whole ? size : 0);
	if (status == 0 && is_whole)
		f->repository->commits = parse_refs(ar, buf_str(&report));
	else
		note_failure(failures, f->repository,
		    report.len > 0 ? buf_text(&report) : proc_describe(ar, proc_status(status)));
}

int
git_fetch_all(
    struct git_cache *c, struct git_repository *all, struct git_limits limits, struct err *e)
{
	struct fetcher running[FETCHES_AT_ONCE];
	struct buf failures = buf_new(c->arena);
	size_t started = 0;
	size_t finished = 0;

	for (struct git_repository *r = all; r != NULL; r = r->next)
		if (hold_copy(c, r, e) < 0)
			return -1;
	if (git_cache_publish(c, e) < 0)
		return -1;
	/* After a failure no more is started, so that a dead server costs one timeout. */
	for (struct git_repository *r = all; r != NULL && failures.len == 0; r = r->next) {
		struct fetcher *f = &running[started % FETCHES_AT_ONCE];

		f->repository = r;
		if (start(c, f, limits, e) < 0)
			note_failure(&failures, r, e->text);
		else if (++started - finished == FETCHES_AT_ONCE)
			finish(&running[finished++ % FETCHES_AT_ONCE], &failures);
	}
	while (finished < started)
		finish(&running[finished++ % FETCHES_AT_ONCE], &failures);
	return failures.len == 0 ? 0 : err_set(e, "%s", buf_text(&failures));
}
