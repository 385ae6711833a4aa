#include <string.h>

#include "base/err.h"
#include "base/macros.h"
#include "base/str.h"
#include "base/words.h"
#include "data/container.h"
#include "data/value.h"
#include "states/pkg/managers/manager.h"
#include "states/pkg/managers/options.h"
#include "states/pkg/managers/targets.h"
#include "states/pkg/managers/version.h"

static struct words
pacman_command(struct pkg *p, const char *operation)
{
	struct words argv = words_new(p->arena);

	words_extend(&argv, WORDS("pacman", operation, "--noconfirm", "--noprogressbar"));
	return argv;
}

static int
pacman_read(struct pkg *p, struct arena *ar, struct pkg_database *database)
{
	/* The status is 1 if nothing is installed. */
	const char *text = pkg_query(p, WORDS("pacman", "--query"), 1);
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
	/* Arch does not support installing from fresh lists on a system that is behind them. */
	if (!from_files &&
	    (value_given(o->sysupgrade) ? value_truthy(o->sysupgrade) : p->refreshed))
		words_add(&argv, "--sysupgrade");
	words_add(&argv, "--");
	for (size_t i = 0; i < request->targets->len; i++) {
		const char *name = request->targets->keys[i]->str.ptr;

		if (from_files)
			words_add(&argv, dict_text(request->files, name));
		else
			words_add(&argv,
			    p->fromrepo != NULL ? str_printf(p->arena, "%s/%s", p->fromrepo, name) :
						  name);
	}
	return pkg_change(p, argv.items);
}

static int
pacman_remove(struct pkg *p, const struct value *targets, bool purge)
{
	struct words argv = pacman_command(p, "--remove");

	if (purge)
		words_add(&argv, "--recursive");
	words_add(&argv, "--");
	words_extend(&argv, pkg_names(p->arena, targets));
	return pkg_change(p, argv.items);
}

static struct value *
pacman_upgrades(struct pkg *p, UNUSED bool thorough)
{
	const char *text =
	    pkg_query(p, WORDS("pacman", "--sync", "--sysupgrade", "--print-format", "=%n %v"), 0);
	struct value *targets = dict_new(p->arena);
	struct str line;
	struct str name;

	if (text == NULL)
		return NULL;
	for (struct str rest = str_of(text); str_next_line(&rest, &line);)
		if (str_skip(&line, "=") && str_cut(line, " ", &name, &line))
			dict_put(targets, value_str(p->arena, name), value_str(p->arena, line));
	return targets;
}

static int
pacman_upgrade(struct pkg *p, UNUSED bool thorough)
{
	struct words argv = pacman_command(p, "--sync");

	words_extend(
	    &argv, WORDS("--sysupgrade", p->options->downloadonly ? "--downloadonly" : NULL));
	return pkg_change(p, argv.items);
}

static const char *
pacman_identify(struct pkg *p, const char *path)
{
	return pkg_query(p, WORDS("pacman", "--query", "--file", "--", path), 0);
}

static const char *
first_line(struct pkg *p, const char *const *argv)
{
	const char *text = pkg_query(p, argv, 1);

	return text != NULL ? str_dup(p->arena, (struct str){ text, strcspn(text, "\n") }) : NULL;
}

static const char *
pacman_owner(struct pkg *p, const char *path)
{
	return first_line(p, WORDS("pacman", "--query", "--quiet", "--owns", "--", path));
}

static const char *
pacman_provider(struct pkg *p, const char *name)
{
	return first_line(p, WORDS("pacman", "--query", "--quiet", "--", name));
}

static const char *
pacman_files(struct pkg *p, const char *name)
{
	return pkg_query(p, WORDS("pacman", "--query", "--quiet", "--list", "--", name), 0);
}

static struct value *
listed_by(struct pkg *p, const char *const *argv)
{
	const char *text = pkg_query(p, argv, 1);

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
	return names->len > 0 ? 0 : err_set(p->err, "there is no group '%s'", name);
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
	.identify = pacman_identify,
	.owner = pacman_owner,
	.provider = pacman_provider,
	.files = pacman_files,
	.unneeded = pacman_unneeded,
	.group = pacman_group,
};
