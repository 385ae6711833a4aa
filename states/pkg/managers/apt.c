/* The back end for apt. What needs only dpkg is in dpkg.c. */

#include <string.h>
#include <sys/stat.h>
#include <time.h>

#include "base/err.h"
#include "base/fs.h"
#include "base/macros.h"
#include "base/path.h"
#include "base/str.h"
#include "base/words.h"
#include "data/compare.h"
#include "data/container.h"
#include "data/value.h"
#include "states/lib/perms.h"
#include "states/lib/writer.h"
#include "states/pkg/managers/dpkg.h"
#include "states/pkg/managers/lookup.h"
#include "states/pkg/managers/manager.h"
#include "states/pkg/managers/options.h"
#include "states/pkg/managers/packed.h"
#include "states/pkg/managers/version.h"
#include "thin/agent.h"
#include "thin/gate.h"
#include "thin/register.h"
#include "thin/tool.h"

#define APT_LISTS "/var/lib/apt/lists"
#define PRIVATE_LISTS_KEY "pkg.private lists"

/* The start of a command line. A dry run that has refreshed looks at its own lists. */
static struct words
apt_command(struct pkg *p, const char *program)
{
	const char *settings = dict_text(p->task->agent->memory, PRIVATE_LISTS_KEY);
	struct words argv = words_new(p->arena);

	words_extend(&argv, WORDS(program, "-q"));
	packed_add_options(p, &argv);
	if (p->dry)
		words_extend(
		    &argv, WORDS("-o", "Dir::Cache::pkgcache=", "-o", "Dir::Cache::srcpkgcache="));
	if (p->dry && settings != NULL)
		words_extend(&argv, WORDS("-c", settings));
	return argv;
}

static void
add_release(struct pkg *p, struct words *argv)
{
	if (p->fromrepo != NULL)
		words_extend(argv,
		    WORDS("-o", str_printf(p->arena, "APT::Default-Release=%s", p->fromrepo)));
}

/* What dpkg is to do with a configuration file that has been edited. */
static const char *const *
conffile_options(const struct pkg_options *o)
{
	static const char *const keep[] = { "--force-confold", "--force-confdef", NULL };
	static const char *const replace[] = { "--force-confnew", NULL };

	return o->force_conf_new ? replace : keep;
}

/* apt-get, told the answer to every question that it might ask. */
static struct words
apt_get(struct pkg *p)
{
	const struct pkg_options *o = p->options;
	struct words argv = apt_command(p, "apt-get");

	/* Otherwise an unknown name with a dot in it is taken for a regular expression. */
	words_extend(&argv, WORDS("-y", "-o", "APT::Cmd::Pattern-Only=true"));
	for (const char *const *option = conffile_options(o); *option != NULL; option++)
		words_extend(
		    &argv, WORDS("-o", str_printf(p->arena, "DPkg::Options::=%s", *option)));
	if (o->no_recommends || o->install_recommends != NULL)
		words_add(&argv,
		    value_truthy(o->install_recommends) ? "--install-recommends" :
							  "--no-install-recommends");
	/* These are what --force-yes allows, less the changing of held packages. */
	if (o->force_yes)
		words_extend(&argv,
		    WORDS("--allow-downgrades", "--allow-remove-essential",
			"--allow-unauthenticated"));
	if (o->skip_verify)
		words_add(&argv, "--allow-unauthenticated");
	if (o->allow_downgrades)
		words_add(&argv, "--allow-downgrades");
	if (o->downloadonly)
		words_add(&argv, "--download-only");
	if (p->preview != NULL)
		words_add(&argv, "--simulate");
	if (p->preview != NULL || o->downloadonly)
		words_add(&argv, "--allow-change-held-packages");
	add_release(p, &argv);
	return argv;
}

/*
 * A copy of the lists, outside the thin directory so that apt's unprivileged user can reach it.
 * The hooks of an update write elsewhere on the machine, so they are turned off.
 */
static int
copy_lists(struct pkg *p)
{
	struct agent *agent = p->task->agent;
	const char *dir = fs_name_beside(p->arena, "/var/tmp/apt");
	const char *lists = path_join(p->arena, dir, "lists");
	const char *settings = path_join(p->arena, dir, "apt.conf");
	const char *text = str_printf(p->arena,
	    "Dir::State::Lists \"%s\";\n#clear APT::Update::Pre-Invoke;\n"
	    "#clear APT::Update::Post-Invoke;\n#clear APT::Update::Post-Invoke-Success;\n"
	    "#clear APT::Update::Post-Invoke-Stats;\n",
	    lists);

	if (dict_get(agent->memory, PRIVATE_LISTS_KEY) != NULL)
		return 0;
	if (janitor_watch_path(agent, dir, p->err) < 0)
		return -1;
	if (mkdir(dir, 0700) < 0 || chmod(dir, 0755) < 0 || mkdir(lists, 0755) < 0)
		return err_sys(p->err, "make %s", dir);
	struct task own = gate_exempt(p->task);

	if (writer_replace(&own, settings, str_of(text), PERMS_ANY) < 0)
		return -1;
	/* The copy only saves downloads, so a failure to make it does not matter. */
	tool_output_optional(p->task, WORDS("cp", "-a", "--", APT_LISTS, dir));
	dict_set_text(agent->memory, PRIVATE_LISTS_KEY, settings);
	return 0;
}

/* From lines such as "Get:1 URI SUITE InRelease [151 kB]". */
static struct value *
read_update(struct arena *ar, struct str text)
{
	struct value *fetched = dict_new(ar);
	struct str line;
	struct str verb;

	while (str_next_line(&text, &line)) {
		if (!str_cut(line, " ", &verb, &line))
			continue;
		if (str_ends(line, "B]"))
			line = str_slice(line, 0, str_find_last(line, STR(" [")));
		if (str_starts(verb, "Hit"))
			dict_put(fetched, value_str(ar, line), value_none());
		else if (str_starts(verb, "Get") || str_starts(verb, "Ign") ||
		    str_starts(verb, "Err"))
			dict_put(fetched, value_str(ar, line), value_bool(str_starts(verb, "Get")));
	}
	return fetched;
}

static struct value *
apt_refresh(struct pkg *p)
{
	int64_t valid = p->options->cache_valid_time;
	struct proc_result result;
	struct stat lists;
	struct str line;

	if (p->packed == NULL && valid > 0 && stat(APT_LISTS, &lists) == 0 &&
	    time(NULL) - lists.st_mtime < valid)
		return dict_new(p->arena);
	if (p->dry && p->packed == NULL && copy_lists(p) < 0)
		return NULL;
	struct words argv = apt_command(p, "apt-get");

	if (!p->dry)
		dict_take(p->task->agent->memory, PRIVATE_LISTS_KEY);
	if (p->options->insists)
		words_extend(&argv, WORDS("-o", "APT::Update::Error-Mode=any"));
	words_add(&argv, "update");
	if (pkg_inspect(p, argv.items, &result) < 0 ||
	    (result.status != 0 && tool_failed(p->task, argv.items, &result) < 0))
		return NULL;
	/* To apt, a server that cannot be reached is only worth a warning. */
	while (str_next_line(&result.err, &line))
		if (str_skip(&line, "W: ") && str_starts(line, "Failed to fetch"))
			pkg_note_stale_lists(p, line);
	return read_update(p->arena, result.out);
}

/* Reads "apt-cache policy": under each name its candidate, and further in its versions. */
static struct value *
read_policy(struct pkg *p, const char *const *names, bool candidates)
{
	struct words argv = apt_command(p, "apt-cache");
	struct value *packages = dict_new(p->arena);
	struct str name = STR("");
	struct str version;
	struct str line;

	add_release(p, &argv);
	words_extend(&argv, WORDS("policy", "--"));
	words_extend(&argv, names);
	const char *text = pkg_query(p, argv.items, 0);
	if (text == NULL)
		return NULL;
	for (struct str rest = str_of(text); str_next_line(&rest, &line);) {
		if (!str_starts(line, " ") && str_ends(line, ":"))
			name = str_slice(line, 0, line.len - 1);
		bool found = candidates ? str_skip(&line, "  Candidate: ") :
					  str_skip(&line, " *** ") || str_skip(&line, "     ");

		if (found && !str_starts(line, " ") && str_next_word(&line, &version) &&
		    !str_is(version, "(none)"))
			version_add(p->arena, version_order_deb, packages, name, version);
	}
	return packages;
}

static struct value *
apt_available(struct pkg *p, const char *const *names)
{
	return read_policy(p, names, false);
}

static struct value *
apt_candidates(struct pkg *p, const char *const *names)
{
	return read_policy(p, names, true);
}

/* A simulation has lines such as "Inst vim [8.2] (9.0 stable [amd64])" and "Remv nano [7.2]". */
static int
transact(struct pkg *p, const struct words *argv)
{
	const char *text = pkg_change_or_preview(p, argv->items);
	struct str line;
	struct str name;

	if (text == NULL)
		return -1;
	for (struct str rest = str_of(text); str_next_line(&rest, &line);) {
		bool installs = str_skip(&line, "Inst ");
		struct str version = STR("");
		struct str old;

		if ((!installs && !str_skip(&line, "Remv ") && !str_skip(&line, "Purg ")) ||
		    !str_next_word(&line, &name))
			continue;
		if (installs && str_cut(line, "(", &old, &line))
			str_next_word(&line, &version);
		pkg_note_preview(p, name, version);
	}
	return 0;
}

static int
apt_install(struct pkg *p, const struct pkg_request *request)
{
	const struct pkg_database *database = pkg_database(p);
	struct words argv = apt_get(p);
	struct words packages = words_new(p->arena);
	bool downgrade = false;

	if (database == NULL)
		return -1;
	for (size_t i = 0; i < request->requested->len; i++) {
		const char *name = request->requested->keys[i]->str.ptr;
		const struct value *version = request->requested->items[i];
		const char *file = dict_text(request->files, name);

		if (str_ends(str_of(name), "-"))
			return err_set(p->err,
			    "'%s' is not the name of a package; apt would remove one", name);
		downgrade |= pkg_direction(p, database, name, version) < 0;
		if (file == NULL && value_given(version))
			name = str_printf(p->arena, "%s=%s", name, version->str.ptr);
		words_add(&packages, file != NULL ? file : name);
	}
	if (downgrade)
		words_add(&argv, "--allow-downgrades");
	if (p->options->only_upgrade)
		words_add(&argv, "--only-upgrade");
	/* apt downloads nothing for a package that it would leave alone. */
	if (p->options->reinstall || p->options->downloadonly)
		words_add(&argv, "--reinstall");
	words_extend(&argv, WORDS("install", "--"));
	words_extend(&argv, packages.items);
	return transact(p, &argv);
}

/* The fields of a package whose members apt installs along with it. */
static const char *
followed_fields(struct pkg *p)
{
	const struct pkg_options *o = p->options;
	const char *settings = pkg_query(p,
	    WORDS("apt-config", "shell", "Recommends", "APT::Install-Recommends/b", "Suggests",
		"APT::Install-Suggests/b"),
	    0);

	if (settings == NULL)
		return NULL;
	bool recommends = o->no_recommends || o->install_recommends != NULL ?
	    value_truthy(o->install_recommends) :
	    strstr(settings, "Recommends='true'") != NULL;

	return str_printf(p->arena, "Depends Pre-Depends%s%s", recommends ? " Recommends" : "",
	    strstr(settings, "Suggests='true'") != NULL ? " Suggests" : "");
}

static struct value *
apt_relations(struct pkg *p, const struct value *preview, struct value *offers)
{
	struct words argv = apt_command(p, "apt-cache");

	words_extend(&argv, WORDS("show", "--"));
	for (size_t i = 0; i < preview->len; i++) {
		const char *name = preview->keys[i]->str.ptr;

		/* A name in a field would no longer say which package it means. */
		if (strchr(name, p->manager->architecture_mark) != NULL)
			return NULL;
		if (value_truthy(preview->items[i]))
			words_add(
			    &argv, str_printf(p->arena, "%s=%s", name, preview->items[i]->str.ptr));
	}
	const char *fields = followed_fields(p);
	const char *records = fields != NULL ? pkg_query(p, argv.items, 0) : NULL;

	return records != NULL ? dpkg_relations(p->arena, str_of(records), fields, offers) : NULL;
}

/* apt refuses any further work while an unpacked package lacks a dependency. */
static void
apt_finish(struct pkg *p, const struct value *unwanted)
{
	struct words removal = words_new(p->arena);
	struct words argv = words_new(p->arena);

	/* Not a purge, which could delete the data of an installation from long ago. */
	words_extend(&removal, WORDS("dpkg", "--remove", "--"));
	words_extend(&removal, pkg_names(p->arena, unwanted));
	if (unwanted->len > 0)
		pkg_change(p, removal.items);
	words_extend(&argv, WORDS("dpkg", "--configure", "--pending"));
	words_extend(&argv, conffile_options(p->options));
	pkg_change(p, argv.items);
}

static int
apt_remove(struct pkg *p, const struct value *requested, bool purge)
{
	struct words argv = apt_get(p);

	words_extend(&argv, WORDS(purge ? "purge" : "remove", "--"));
	words_extend(&argv, pkg_names(p->arena, requested));
	return transact(p, &argv);
}

/* The packages that a command of apt-get would remove, or else those that it would install. */
static struct value *
simulate(const struct pkg *p, const char *command, bool removed)
{
	struct pkg trial = *p;

	trial.preview = dict_new(p->arena);
	struct words argv = apt_get(&trial);

	words_add(&argv, command);
	if (transact(&trial, &argv) < 0)
		return NULL;
	for (size_t i = trial.preview->len; i-- > 0;)
		if (value_truthy(trial.preview->items[i]) == removed)
			container_remove_at(trial.preview, i);
	return trial.preview;
}

static struct value *
apt_upgrades(struct pkg *p, bool thorough)
{
	return simulate(p, thorough ? "dist-upgrade" : "upgrade", false);
}

static int
apt_upgrade(struct pkg *p, bool thorough)
{
	struct words argv = apt_get(p);

	words_add(&argv, thorough ? "dist-upgrade" : "upgrade");
	return transact(p, &argv);
}

static struct value *
apt_unneeded(struct pkg *p)
{
	const struct value *requested = simulate(p, "autoremove", true);

	return requested != NULL ? value_sorted_keys(p->arena, requested) : NULL;
}

static int
apt_set_hold(struct pkg *p, const char *name, UNUSED const struct value *version, bool hold)
{
	return pkg_change(p,
	    WORDS("apt-mark", "-o", "APT::Cmd::Pattern-Only=true", hold ? "hold" : "unhold", "--",
		name));
}

const struct pkg_manager pkg_apt = {
	.program = "apt-get",
	.os_family = "Debian",
	.order = version_order_deb,
	.database = WORDS(DPKG_STATUS),
	.configuration =
	    WORDS("/etc/apt/sources.list", "/etc/apt/sources.list.d/", "/etc/apt/trusted.gpg",
		"/etc/apt/trusted.gpg.d/", "/etc/apt/keyrings/", "/var/lib/dpkg/arch"),
	.env = WORDS("DEBIAN_FRONTEND=noninteractive", "APT_LISTBUGS_FRONTEND=none",
	    "APT_LISTCHANGES_FRONTEND=none", "UCF_FORCE_CONFFOLD=1"),
	.busy = WORDS("Could not get lock", "locked by another process"),
	.suffix = ".deb",
	.cache = "/var/cache/apt/archives",
	.architecture_mark = ':',

	.refreshes_privately = true,

	.read = dpkg_read,
	.refresh = apt_refresh,
	.available = apt_available,
	.install = apt_install,
	.remove = apt_remove,
	.upgrades = apt_upgrades,
	.upgrade = apt_upgrade,
	.identify = dpkg_identify,
	.owner = dpkg_owner,
	.provider = dpkg_provider,
	.files = dpkg_files,
	.candidates = apt_candidates,
	.relations = apt_relations,
	.finish = apt_finish,
	.holds = dpkg_holds,
	.set_hold = apt_set_hold,
	.describe = dpkg_describe,
	.unneeded = apt_unneeded,
};
