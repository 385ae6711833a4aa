/* The back end for Arch Linux's pacman. */

#include <string.h>

#include "base/err.h"
#include "base/macros.h"
#include "base/str.h"
#include "base/words.h"
#include "data/container.h"
#include "data/value.h"
#include "states/pkg/managers/lookup.h"
#include "states/pkg/managers/manager.h"
#include "states/pkg/managers/options.h"
#include "states/pkg/managers/version.h"

static struct words
pacman_command(struct pkg *p, const char *operation)
{
	struct words argv = words_new(p->arena);

	words_extend(&argv, WORDS("pacman", operation, "--noconfirm", "--noprogressbar"));
	if (p->preview != NULL)
		words_extend(&argv,
		    WORDS(
			"--print-format", strcmp(operation, "--remove") == 0 ? "=%n " : "=%n %v"));
	return argv;
}

static int
transact(struct pkg *p, const struct words *argv)
{
	const char *text = pkg_change_or_preview(p, argv->items);
	struct str line;
	struct str name;

	if (text == NULL)
		return -1;
	for (struct str rest = str_of(text); str_next_line(&rest, &line);)
		if (str_skip(&line, "=") && str_cut(line, " ", &name, &line))
			pkg_note_preview(p, name, line);
	return 0;
}

static int
pacman_read(struct pkg *p, struct arena *ar, struct pkg_database *database)
{
	const char *text = pkg_query_database(p, WORDS("pacman", "--query"), NULL);
	struct str line;
	struct str name;

	if (text == NULL)
		return -1;
	for (struct str rest = str_of(text); str_next_line(&rest, &line);)
		if (str_cut(line, " ", &name, &line))
			version_add(ar, version_order_pacman, database->installed, name, line);
	return 0;
}

static struct value *
pacman_refresh(struct pkg *p)
{
	const char *text =
	    pkg_query(p, WORDS("pacman", "--sync", "--refresh", "--noprogressbar"), 0);
	struct value *refreshed = dict_new(p->arena);
	struct str line;
	struct str name;

	if (text == NULL)
		return NULL;
	for (struct str rest = str_of(text); str_next_line(&rest, &line);)
		if (str_skip(&line, " ") && str_next_word(&line, &name))
			dict_put(refreshed, value_str(p->arena, name),
			    value_bool(!str_ends(line, "up to date")));
	return refreshed;
}

/* Only the first repository that has a package counts. */
static struct value *
pacman_available(struct pkg *p, UNUSED const char *const *names)
{
	const char *text = pkg_query(p, WORDS("pacman", "--sync", "--list", "--", p->fromrepo), 0);
	struct value *packages = dict_new(p->arena);
	struct str line;
	struct str repository;
	struct str name;
	struct str version;

	if (text == NULL)
		return NULL;
	for (struct str rest = str_of(text); str_next_line(&rest, &line);)
		if (str_next_word(&line, &repository) && str_next_word(&line, &name) &&
		    str_next_word(&line, &version) &&
		    dict_get(packages, str_dup(p->arena, name)) == NULL)
			version_add(p->arena, version_order_pacman, packages, name, version);
	return packages;
}

static int
pacman_install(struct pkg *p, const struct pkg_request *request)
{
	const struct pkg_options *o = p->options;
	bool from_files = value_truthy(request->files);
	struct words argv = pacman_command(p, from_files ? "--upgrade" : "--sync");

	if (!o->reinstall && !o->downloadonly)
		words_add(&argv, "--needed");
	if (o->downloadonly)
		words_add(&argv, "--downloadonly");
	if (!from_files && value_truthy(o->sysupgrade))
		words_add(&argv, "--sysupgrade");
	words_add(&argv, "--");
	for (size_t i = 0; i < request->requested->len; i++) {
		const char *name = request->requested->keys[i]->str.ptr;

		if (from_files)
			words_add(&argv, dict_text(request->files, name));
		else
			words_add(&argv,
			    p->fromrepo != NULL ? str_printf(p->arena, "%s/%s", p->fromrepo, name) :
						  name);
	}
	return transact(p, &argv);
}

static int
pacman_remove(struct pkg *p, const struct value *requested, bool purge)
{
	struct words argv = pacman_command(p, "--remove");

	if (purge)
		words_add(&argv, "--recursive");
	words_add(&argv, "--");
	words_extend(&argv, pkg_names(p->arena, requested));
	return transact(p, &argv);
}

static int
pacman_upgrade(struct pkg *p, UNUSED bool thorough)
{
	struct words argv = pacman_command(p, "--sync");

	words_extend(
	    &argv, WORDS("--sysupgrade", p->options->downloadonly ? "--downloadonly" : NULL));
	return transact(p, &argv);
}

static struct value *
pacman_upgrades(struct pkg *p, bool thorough)
{
	struct pkg trial = *p;

	trial.preview = dict_new(p->arena);
	return pacman_upgrade(&trial, thorough) < 0 ? NULL : trial.preview;
}

static const char *
pacman_identify(struct pkg *p, const char *path)
{
	return pkg_query(p, WORDS("pacman", "--query", "--file", "--", path), 0);
}

static const char *
first_line(struct pkg *p, const char *const *argv, const char *subject)
{
	const char *text = pkg_query_database(p, argv, subject);

	return text != NULL ? str_dup(p->arena, (struct str){ text, strcspn(text, "\n") }) : NULL;
}

static const char *
pacman_owner(struct pkg *p, const char *path)
{
	return first_line(p, WORDS("pacman", "--query", "--quiet", "--owns", "--", path), path);
}

static const char *
pacman_provider(struct pkg *p, const char *name)
{
	return first_line(p, WORDS("pacman", "--query", "--quiet", "--", name), name);
}

static const char *
pacman_files(struct pkg *p, const char *name)
{
	return pkg_query(p, WORDS("pacman", "--query", "--quiet", "--list", "--", name), 0);
}

static struct value *
listed_by(struct pkg *p, const char *const *argv)
{
	const char *text = pkg_query_database(p, argv, NULL);

	return text != NULL ? list_split(p->arena, value_text(p->arena, text), "\n") : NULL;
}

static struct value *
pacman_unneeded(struct pkg *p)
{
	return listed_by(p, WORDS("pacman", "--query", "--quiet", "--deps", "--unrequired"));
}

static int
pacman_group(struct pkg *p, const char *name, struct value *members)
{
	struct value *names =
	    listed_by(p, WORDS("pacman", "--sync", "--quiet", "--groups", "--", name));

	if (names == NULL)
		return -1;
	dict_set(members, "default", names);
	return names->len > 0 ? 0 : err_unmet(p->err, "there is no group '%s'", name);
}

/* The packages that pacman.conf names in IgnorePkg, or whose group it names in IgnoreGroup. */
static struct value *
pacman_holds(struct pkg *p)
{
	struct value *names = listed_by(p, WORDS("pacman-conf", "IgnorePkg"));
	const struct value *groups =
	    names != NULL ? listed_by(p, WORDS("pacman-conf", "IgnoreGroup")) : NULL;
	struct value *holds = dict_new(p->arena);

	if (groups == NULL)
		return NULL;
	for (size_t i = 0; i < groups->len; i++) {
		const char *group = groups->items[i]->str.ptr;
		const char *members = pkg_query_database(
		    p, WORDS("pacman", "--query", "--quiet", "--groups", "--", group), group);

		if (members == NULL)
			return NULL;
		list_extend(names, list_split(p->arena, value_text(p->arena, members), "\n"));
	}
	for (size_t i = 0; i < names->len; i++)
		dict_put(holds, names->items[i], value_none());
	return holds;
}

const struct pkg_manager pkg_pacman = {
	.program = "pacman",
	.os_family = "Arch",
	.order = version_order_pacman,
	.database = WORDS("/var/lib/pacman/local"),
	.configuration = WORDS("/etc/pacman.conf", "/etc/pacman.d/mirrorlist"),
	.busy = WORDS("unable to lock database"),
	.suffix = ".pkg.tar",
	.cache = "/var/cache/pacman/pkg",
	.read = pacman_read,
	.refresh = pacman_refresh,
	.available = pacman_available,
	.install = pacman_install,
	.remove = pacman_remove,
	.upgrades = pacman_upgrades,
	.upgrade = pacman_upgrade,
	.holds = pacman_holds,
	.identify = pacman_identify,
	.owner = pacman_owner,
	.provider = pacman_provider,
	.files = pacman_files,
	.unneeded = pacman_unneeded,
	.group = pacman_group,
};
