#include <string.h>
#include <sys/stat.h>

#include "base/arena.h"
#include "base/buf.h"
#include "base/clock.h"
#include "base/err.h"
#include "base/fs.h"
#include "base/macros.h"
#include "base/path.h"
#include "base/proc.h"
#include "base/str.h"
#include "base/words.h"
#include "data/args.h"
#include "data/container.h"
#include "data/show.h"
#include "data/value.h"
#include "states/lib/paths.h"
#include "states/pkg/managers/manager.h"
#include "states/pkg/managers/options.h"
#include "states/pkg/managers/packed.h"
#include "thin/agent.h"
#include "thin/state.h"
#include "thin/tool.h"

#define LOCK_PATIENCE_SECONDS 900
#define LOCK_PAUSE_SECONDS 0.5

/* Keys in the agent's memory. The first two hold the configuration's stamp at the last refresh. */
#define REFRESHED_KEY "pkg.refreshed"
#define REFRESHED_PRIVATELY_KEY "pkg.refreshed privately"
#define STALE_KEY "pkg.stale lists"

static const struct pkg_manager *const managers[] = { &pkg_apt, &pkg_dnf, &pkg_dnf5, &pkg_yum,
	&pkg_zypper, &pkg_pacman, &pkg_apk };

/* The last database that was read. It has its own arena, so that a change frees the old one. */
static struct {
	struct arena *arena;
	const struct pkg_database *database;
	const char *stamp; /* NULL if it is out of date */
} known;

/* "dnf" is version 4 or 5. Where a system has both, that name says which it goes by. */
static bool
is_installed(struct task *t, const struct pkg_manager *manager)
{
	const char *path = proc_which(t->arena, manager->program, NULL);

	return path != NULL &&
	    (manager != &pkg_dnf ||
		strcmp(path_basename(paths_real(t, path)), pkg_dnf5.program) != 0);
}

static const struct pkg_manager *
find_manager(struct task *t)
{
	const struct value *family = dict_get(t->agent->grains, "os_family");

	for (size_t i = 0; i < COUNT_OF(managers); i++)
		if (value_is_text(family, managers[i]->os_family) && is_installed(t, managers[i]))
			return managers[i];
	for (size_t i = 0; i < COUNT_OF(managers); i++)
		if (is_installed(t, managers[i]))
			return managers[i];
	return err_null(t->err, "this system has none of apt, dnf, yum, zypper, pacman and apk");
}

int
pkg_open(struct task *t, const struct pkg_options *options, struct pkg *p)
{
	static const struct signature defaults =
	    SIGNATURE("pkg", "", pkg_options_spec, struct pkg_options);

	*p = (struct pkg){ .task = t,
		.arena = t->arena,
		.err = t->err,
		.manager = find_manager(t),
		.options = options != NULL ? options :
					     args_bind(t->arena, &defaults, NULL, NULL, t->err) };
	if (p->manager == NULL || p->options == NULL)
		return -1;
	if (value_truthy(p->options->fromrepo))
		p->fromrepo = value_show_text(t->arena, p->options->fromrepo);
	return packed_offer(p);
}

int
pkg_open_for_state(struct state *st, const struct pkg_options *options, struct pkg *p)
{
	int rc = pkg_open(st->task, options, p);

	p->state = st;
	p->dry = st->test;
	return rc;
}

const struct pkg_database *
pkg_begin(struct state *st, const struct pkg_options *options, struct pkg *p)
{
	return pkg_open_for_state(st, options, p) < 0 ? NULL : pkg_database(p);
}

int
pkg_cannot(struct pkg *p, const char *what)
{
	return err_set(p->err, "%s is not available with %s", what, p->manager->program);
}

static void
add_stamp(struct buf *stamp, const char *path)
{
	struct stat info;

	if (stat(path, &info) == 0)
		buf_printf(stamp, "%ju %jd %jd.%ld\n", (uintmax_t)info.st_ino,
		    (intmax_t)info.st_size, (intmax_t)info.st_mtim.tv_sec, info.st_mtim.tv_nsec);
}

/* A text that changes when the files do. A path that ends with a slash stands for all in it. */
static const char *
stamp_of(struct arena *ar, const char *const *paths)
{
	struct buf stamp = buf_new(ar);
	struct err ignored;

	for (; *paths != NULL; paths++) {
		char **names = str_ends(str_of(*paths), "/") ? fs_list(ar, *paths, &ignored) : NULL;

		if (names == NULL)
			add_stamp(&stamp, *paths);
		for (; names != NULL && *names != NULL; names++)
			add_stamp(&stamp, path_join(ar, *paths, *names));
	}
	return buf_text(&stamp);
}

const struct pkg_database *
pkg_database(struct pkg *p)
{
	const char *stamp = stamp_of(p->arena, p->manager->database);

	/* A database at an unknown path has an empty stamp, and is read every time. */
	if (p->task->agent->options.shortcuts && known.stamp != NULL && *stamp != '\0' &&
	    strcmp(known.stamp, stamp) == 0)
		return known.database;
	if (known.arena != NULL)
		arena_adopt(p->arena, known.arena);
	known.arena = arena_new();
	known.stamp = NULL;

	struct pkg_database *database = ARENA_NEW(known.arena, struct pkg_database);
	database->installed = dict_new(known.arena);
	if (p->manager->read(p, known.arena, database) < 0)
		return NULL;
	known.database = database;
	known.stamp = str_dup(known.arena, str_of(stamp));
	return database;
}

void
pkg_note_stale_lists(struct pkg *p, struct str reason)
{
	dict_set_text(p->task->agent->memory, STALE_KEY, str_dup(p->arena, reason));
}

struct value *
pkg_refresh(struct pkg *p)
{
	struct value *memory = p->task->agent->memory;

	dict_take(memory, STALE_KEY);
	struct value *result = p->manager->refresh(p);

	if (result == NULL)
		pkg_note_stale_lists(p, str_of(p->err->text));
	/* A failed refresh is not repeated, so that later states can use the other repositories. */
	dict_set_text(memory, p->dry ? REFRESHED_PRIVATELY_KEY : REFRESHED_KEY,
	    stamp_of(p->arena, p->manager->configuration));
	p->refreshed = true;
	return result;
}

bool
pkg_wants_refresh(const struct pkg_options *options, bool by_default)
{
	return value_given(options->refresh) ? value_truthy(options->refresh) : by_default;
}

int
pkg_require_fresh_lists(struct pkg *p, bool by_default)
{
	const char *reason = dict_text(p->task->agent->memory, STALE_KEY);

	if (reason == NULL || !pkg_wants_refresh(p->options, by_default))
		return 0;
	return err_set(p->err,
	    "cannot tell whether there is a later version, since the refresh was incomplete: %s",
	    reason);
}

int
pkg_refresh_if_due(struct pkg *p, bool by_default)
{
	const struct value *memory = p->task->agent->memory;

	if (!pkg_wants_refresh(p->options, by_default) ||
	    (p->dry && !p->manager->refreshes_privately))
		return 0;
	const char *stamp = stamp_of(p->arena, p->manager->configuration);
	if (value_is_text(dict_get(memory, REFRESHED_KEY), stamp) ||
	    (p->dry && value_is_text(dict_get(memory, REFRESHED_PRIVATELY_KEY), stamp)))
		return 0;
	return pkg_refresh(p) != NULL ? 0 : -1;
}

static const char *const *
environment(struct pkg *p)
{
	const struct value *groups = list_of(p->arena, p->options->env);
	struct words env = words_new(p->arena);

	for (size_t i = 0; i < groups->len; i++) {
		const struct value *group = groups->items[i];

		for (size_t k = 0; group->kind == VALUE_DICT && k < group->len; k++)
			words_setenv(&env, value_show_text(p->arena, group->keys[k]),
			    value_show_text(p->arena, group->items[k]));
	}
	if (p->manager->env != NULL)
		words_extend(&env, p->manager->env);
	return env.items;
}

static bool
found_locked(const struct pkg *p, const struct proc_result *result)
{
	for (const char *const *sign = p->manager->busy; sign != NULL && *sign != NULL; sign++)
		if (str_find(result->err, str_of(*sign)) != STR_NOT_FOUND)
			return result->status != 0;
	return false;
}

int
pkg_run(struct pkg *p, struct tool tool, struct proc_result *result)
{
	int64_t deadline = clock_deadline(LOCK_PATIENCE_SECONDS);

	tool.env = environment(p);
	if (tool.delicate)
		known.stamp = NULL;
	while (tool_run(p->task, tool, result) == 0) {
		if (!found_locked(p, result) || clock_microseconds() > deadline)
			return 0;
		clock_sleep(LOCK_PAUSE_SECONDS);
	}
	return -1;
}

void
pkg_note_preview(struct pkg *p, struct str name, struct str version)
{
	struct value *key = value_str(p->arena, name);

	/* Removing an old kernel beside a new one is no removal of the package. */
	if (version.len > 0 || dict_find(p->preview, key) == NULL)
		dict_put(p->preview, key, value_str(p->arena, version));
}

int
pkg_change(struct pkg *p, const char *const *argv)
{
	struct proc_result result;

	if (pkg_run(p, (struct tool){ .argv = argv, .delicate = true }, &result) < 0)
		return -1;
	return result.status == 0 ? 0 : tool_failed(p->task, argv, &result);
}

const char *
pkg_change_or_preview(struct pkg *p, const char *const *argv)
{
	if (p->preview != NULL)
		return pkg_query(p, argv, 0);
	return pkg_change(p, argv) < 0 ? NULL : "";
}

int
pkg_inspect(struct pkg *p, const char *const *argv, struct proc_result *result)
{
	struct buf out = buf_new(p->arena);
	struct sink sink = sink_to_buf(&out);
	int rc =
	    pkg_run(p, (struct tool){ .argv = argv, .output = &sink, .inspects = true }, result);

	result->out = (struct str){ buf_text(&out), out.len };
	return rc;
}

const char *
pkg_query(struct pkg *p, const char *const *argv, int harmless)
{
	struct proc_result result;

	if (pkg_inspect(p, argv, &result) < 0)
		return NULL;
	if (result.status == 0 || result.status == harmless)
		return result.out.ptr;
	/* apt and pacman name the unmet dependencies on standard output. */
	if (p->preview != NULL)
		result.err =
		    str_of(str_printf(p->arena, "%s%.*s", result.out.ptr, STR_ARG(result.err)));
	tool_failed(p->task, argv, &result);
	return NULL;
}

const char *
pkg_query_database(struct pkg *p, const char *const *argv, const char *expected)
{
	struct proc_result result;
	struct str line;

	if (pkg_inspect(p, argv, &result) < 0)
		return NULL;
	bool failed = result.status != 0 && result.status != 1;

	for (struct str rest = result.err; str_next_line(&rest, &line);)
		failed |= str_starts(line, "error:") &&
		    (expected == NULL || str_find(line, str_of(expected)) == STR_NOT_FOUND);
	if (!failed)
		return result.out.ptr;
	tool_failed(p->task, argv, &result);
	return NULL;
}
