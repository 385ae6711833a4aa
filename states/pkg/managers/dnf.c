/* The back end for dnf 4, dnf 5 and yum. What needs only rpm is in rpm.c. */

#include <string.h>

#include "base/err.h"
#include "base/fs.h"
#include "base/macros.h"
#include "base/str.h"
#include "base/words.h"
#include "data/container.h"
#include "data/show.h"
#include "data/value.h"
#include "states/pkg/managers/lookup.h"
#include "states/pkg/managers/manager.h"
#include "states/pkg/managers/options.h"
#include "states/pkg/managers/packed.h"
#include "states/pkg/managers/rpm.h"
#include "states/pkg/managers/version.h"
#include "thin/tool.h"

#define UPDATES_EXIST 100
#define GROUP_DEPTH_MAX 4
#define SUMMARY_HEADING "Transaction Summary"

static void
add_each(struct words *argv, const char *option, const struct value *values)
{
	for (size_t i = 0; i < values->len; i++)
		words_add(argv,
		    str_printf(argv->arena, "%s=%s", option,
			value_show_text(argv->arena, values->items[i])));
}

static const char *
excludes_option(struct pkg *p, const char *whose)
{
	if (p->manager != &pkg_dnf5)
		return str_printf(p->arena, "--disableexcludes=%s", whose);
	return str_printf(
	    p->arena, "--setopt=disable_excludes=%s", strcmp(whose, "all") == 0 ? "*" : whose);
}

/* Versions of dnf and yum treat "--" differently. It is not needed, as no name starts with "-". */
static const char *const *
dnf_command(struct pkg *p, const char *const *command, const char *const *operands)
{
	const struct pkg_options *o = p->options;
	struct words argv = words_new(p->arena);

	words_add(&argv, p->manager->program);
	words_add(&argv, p->preview != NULL ? "--assumeno" : "--assumeyes");
	/* dnf 5 keeps its progress off standard output, and --quiet may cost it a reason. */
	if (p->preview == NULL && p->manager != &pkg_dnf5)
		words_add(&argv, "--quiet");
	packed_add_options(p, &argv);
	if (p->fromrepo != NULL) {
		words_extend(&argv,
		    WORDS("--disablerepo=*", str_printf(p->arena, "--enablerepo=%s", p->fromrepo)));
	} else if (p->packed == NULL) {
		add_each(&argv, "--disablerepo", o->disablerepo);
		add_each(&argv, "--enablerepo", o->enablerepo);
	}
	if (o->disableexcludes != NULL)
		words_add(&argv, excludes_option(p, o->disableexcludes));
	add_each(&argv, "--exclude", o->exclude);
	add_each(&argv, "--setopt", list_split(p->arena, o->setopt, ","));
	if (o->skip_verify)
		words_add(&argv, "--nogpgcheck");
	if (!o->obsoletes)
		words_add(&argv, "--setopt=obsoletes=0");
	words_extend(&argv, command);
	if (operands != NULL)
		words_extend(&argv, operands);
	return argv.items;
}

/* After "replacing" comes NAME.ARCH, or with dnf 5 the two as words of their own. */
static void
note_replaced(struct pkg *p, struct str name, struct str rest)
{
	size_t dot = str_find_last(name, STR("."));
	struct str architecture = STR("");

	if (p->manager == &pkg_dnf5) {
		str_next_word(&rest, &architecture);
	} else if (dot != STR_NOT_FOUND) {
		architecture = str_from(name, dot + 1);
		name.len = dot;
	}
	if (architecture.len > 0)
		pkg_note_preview(p, rpm_name(p->arena, name, architecture), STR(""));
}

/*
 * Reads the table that precedes the question "Is this ok". Under headings such as "Removing
 * dependent packages:", each row starts with one space and has a name, an architecture and a
 * version. The rest of a row may be on the next line.
 */
static void
read_preview(struct pkg *p, struct str text)
{
	struct str heading = STR("");
	struct str line;
	struct str name;
	struct str architecture;
	struct str version;

	text = str_slice(text, 0, str_find(text, STR(SUMMARY_HEADING)));
	for (struct str row = text; str_next_line(&text, &line); row = text) {
		if (!str_starts(line, " ")) {
			heading =
			    str_ends(line, ":") && !str_starts(line, "Skipp") ? line : STR("");
		} else if (heading.len == 0 || !str_next_word(&row, &name) ||
		    !str_next_word(&row, &architecture)) {
			continue;
		} else if (str_is(name, "replacing")) {
			note_replaced(p, architecture, row);
		} else if (!str_starts(line, "  ") && str_next_word(&row, &version)) {
			pkg_note_preview(p, rpm_name(p->arena, name, architecture),
			    str_starts(heading, "Removing") ? STR("") : version);
		}
	}
}

static int
transact(struct pkg *p, const char *verb, const char *const *operands)
{
	const char *const *argv = dnf_command(
	    p, WORDS(verb, p->options->downloadonly ? "--downloadonly" : NULL), operands);
	struct proc_result result;

	if (p->preview == NULL)
		return pkg_change(p, argv);
	if (pkg_inspect(p, argv, &result) < 0)
		return -1;
	/* Answering no gives the same status as a failure. */
	if (result.status != 0 && str_find(result.out, STR(SUMMARY_HEADING)) == STR_NOT_FOUND)
		return tool_failed(p->task, argv, &result);
	read_preview(p, result.out);
	return 0;
}

static struct value *
dnf_refresh(struct pkg *p)
{
	if (pkg_query(p, dnf_command(p, WORDS("clean", "expire-cache"), NULL), 0) == NULL ||
	    pkg_query(p, dnf_command(p, WORDS("check-update"), NULL), UPDATES_EXIST) == NULL)
		return NULL;
	return value_bool(true);
}

/* Rows of NAME.ARCH, version and repository, which may be wrapped, under some headings. */
static struct value *
read_table(struct pkg *p, const char *text)
{
	struct value *packages = dict_new(p->arena);
	struct str cells[3];
	size_t filled = 0;
	struct str line;

	if (text == NULL)
		return NULL;
	for (struct str rest = str_of(text);
	     str_next_line(&rest, &line) && !str_starts(line, "Obsoleting");) {
		if (!str_starts(line, " "))
			filled = 0;
		while (filled < COUNT_OF(cells) && str_next_word(&line, &cells[filled]))
			filled++;
		if (filled < COUNT_OF(cells) || str_trim(line).len > 0)
			continue;
		size_t dot = str_find_last(cells[0], STR("."));
		if (dot != STR_NOT_FOUND)
			rpm_add(p, p->arena, packages, str_slice(cells[0], 0, dot),
			    str_from(cells[0], dot + 1), cells[1]);
	}
	return packages;
}

static struct value *
dnf_available(struct pkg *p, const char *const *names)
{
	/* The plugin hides all other versions of a held package. dnf 5 has no such plugin. */
	bool past_holds = (p->options->update_holds || p->sets_hold) && p->manager != &pkg_dnf5;
	const char *const *argv = dnf_command(p,
	    WORDS("list", "--showduplicates", past_holds ? "--disableplugin=versionlock" : NULL),
	    names);
	struct proc_result result;

	if (pkg_inspect(p, argv, &result) < 0)
		return NULL;
	/* The status is the same for a broken repository and for an empty list. */
	if (result.status != 0 && str_find(result.err, STR("No matching")) == STR_NOT_FOUND &&
	    str_find(result.err, STR("No matches found.")) == STR_NOT_FOUND) {
		tool_failed(p->task, argv, &result);
		return NULL;
	}
	return read_table(p, result.out.ptr);
}

static const char *
verb_for(struct pkg *p, const struct pkg_database *database, const char *name,
    const struct value *version)
{
	int direction = pkg_direction(p, database, name, version);

	if (dict_get(database->installed, name) == NULL)
		return "install";
	if (p->options->reinstall && (direction == 0 || !value_given(version)))
		return "reinstall";
	if (direction < 0)
		return "downgrade";
	return value_given(version) ? "install" : "upgrade";
}

static int
dnf_install(struct pkg *p, const struct pkg_request *request)
{
	const struct pkg_database *database = pkg_database(p);
	const struct value *requested = request->requested;

	if (database == NULL)
		return -1;
	for (const char *const *verb = WORDS("install", "upgrade", "downgrade", "reinstall");
	     *verb != NULL; verb++) {
		struct words packages = words_new(p->arena);

		for (size_t i = 0; i < requested->len; i++) {
			const char *name = requested->keys[i]->str.ptr;
			const char *file = dict_text(request->files, name);

			if (strcmp(verb_for(p, database, name, requested->items[i]), *verb) == 0)
				words_add(&packages,
				    file != NULL ? file :
						   rpm_spec(p->arena, name, requested->items[i]));
		}
		if (packages.len > 0 && transact(p, *verb, packages.items) < 0)
			return -1;
	}
	return 0;
}

static int
dnf_remove(struct pkg *p, const struct value *requested, UNUSED bool purge)
{
	struct words packages = words_new(p->arena);

	for (size_t i = 0; i < requested->len; i++)
		words_add(&packages,
		    rpm_spec(p->arena, requested->keys[i]->str.ptr, requested->items[i]));
	return transact(p, "remove", packages.items);
}

static struct value *
dnf_upgrades(struct pkg *p, UNUSED bool thorough)
{
	const char *const *argv =
	    dnf_command(p, WORDS("check-update", p->options->security ? "--security" : NULL), NULL);
	struct value *packages = read_table(p, pkg_query(p, argv, UPDATES_EXIST));

	for (size_t i = 0; packages != NULL && i < packages->len; i++)
		container_replace(
		    packages, i, version_newest(p->arena, pkg_rules(p), packages->items[i], NULL));
	return packages;
}

static int
dnf_upgrade(struct pkg *p, UNUSED bool thorough)
{
	return transact(p, p->options->minimal ? "upgrade-minimal" : "upgrade",
	    p->options->security ? WORDS("--security") : NULL);
}

/* The name in NAME-VERSION-RELEASE. */
static struct str
name_of(struct str package)
{
	for (int i = 0; i < 2; i++)
		package = str_slice(package, 0, str_find_last(package, STR("-")));
	return package;
}

/* A lock is NAME-EPOCH:VERSION-RELEASE.* for dnf, and has the epoch first for yum. */
static struct value *
dnf_holds(struct pkg *p)
{
	const char *const *argv = dnf_command(p, WORDS("versionlock", "list"), NULL);
	struct value *holds = dict_new(p->arena);
	struct proc_result result;
	struct str line;

	if (pkg_inspect(p, argv, &result) < 0)
		return NULL;
	/* Without the plugin, nothing is held. */
	if (result.status != 0 && str_find(result.err, STR("No such command")) == STR_NOT_FOUND) {
		tool_failed(p->task, argv, &result);
		return NULL;
	}
	while (str_next_line(&result.out, &line))
		if (str_ends(line, ".*") && !str_starts(line, "!"))
			dict_put(holds, value_str(p->arena, version_without_epoch(name_of(line))),
			    value_none());
	return holds;
}

/* A name is followed by conditions such as "evr = 1.0-1". One with "!=" only bars a version. */
static struct value *
dnf5_holds(struct pkg *p)
{
	const char *text = pkg_query(p, dnf_command(p, WORDS("versionlock", "list"), NULL), 0);
	struct value *holds = dict_new(p->arena);
	struct value *name = NULL;
	struct str line;

	if (text == NULL)
		return NULL;
	for (struct str rest = str_of(text); str_next_line(&rest, &line);) {
		if (str_skip(&line, "Package name: "))
			name = value_str(p->arena, line);
		else if (name != NULL && (str_starts(line, "evr ") || str_starts(line, "epoch ")) &&
		    str_find(line, STR("!=")) == STR_NOT_FOUND)
			dict_put(holds, name, value_none());
	}
	return holds;
}

static int
dnf_set_hold(struct pkg *p, const char *name, UNUSED const struct value *version, bool hold)
{
	if (!hold && p->manager == &pkg_yum)
		name = str_printf(p->arena, "*:%s-[0-9]*", name);
	if (pkg_change(
		p, dnf_command(p, WORDS("versionlock", hold ? "add" : "delete", name), NULL)) < 0)
		return p->manager == &pkg_dnf5 ?
		    -1 :
		    err_wrap(p->err, "holds need the versionlock plugin");
	return 0;
}

static struct value *
dnf_unneeded(struct pkg *p)
{
	const char *text = pkg_query(p,
	    dnf_command(p, WORDS("repoquery", "--unneeded", "--queryformat=%{name}\n"), NULL), 0);

	return text != NULL ? list_split(p->arena, value_text(p->arena, text), "\n") : NULL;
}

static int read_group(struct pkg *, const char *name, struct value *members, int depth);

/* One entry under a heading such as "Default Packages", or an environment's "Mandatory Groups". */
static int
add_member(struct pkg *p, const char *heading, struct str entry, struct value *members, int depth)
{
	struct str kind;
	struct str what;

	/* yum marks entries with their state. */
	if (entry.len > 0 && strchr("=+-", entry.ptr[0]) != NULL)
		entry = str_from(entry, 1);
	if (entry.len == 0 || !str_cut(str_of(heading), " ", &kind, &what))
		return 0;
	struct value *list = dict_get(members, str_dup(p->arena, kind));

	if (list != NULL && str_is(what, "packages"))
		list_add(list, value_str(p->arena, entry));
	if (str_is(what, "groups") && !str_is(kind, "optional") && depth < GROUP_DEPTH_MAX)
		return read_group(p, str_dup(p->arena, entry), members, depth + 1);
	return 0;
}

static int
read_group(struct pkg *p, const char *name, struct value *members, int depth)
{
	const char *text = pkg_query(p, dnf_command(p, WORDS("group", "info", name), NULL), 0);
	const char *heading = "";
	struct str line;
	struct str label;

	if (text == NULL)
		return -1;
	if (strchr(text, ':') == NULL)
		return err_unmet(p->err, "there is no group '%s'", name);
	for (struct str rest = str_of(text); str_next_line(&rest, &line);) {
		/* dnf 5 writes "HEADING : entry", and goes on with " : entry". */
		if (str_cut(line, ":", &label, &line) && str_trim(label).len > 0)
			heading = str_ascii_lower(p->arena, str_trim(label));
		else if (str_trim(label).len > 0)
			line = label;
		if (add_member(p, heading, str_trim(line), members, depth) < 0)
			return -1;
	}
	return 0;
}

static int
dnf_group(struct pkg *p, const char *name, struct value *members)
{
	return read_group(p, name, members, 0);
}

/* Each line is an advisory and one of its packages, after an "i" if that is installed. */
static struct value *
dnf_patches(struct pkg *p)
{
	const char *text =
	    pkg_query(p, dnf_command(p, WORDS("updateinfo", "list", "all"), NULL), 0);
	struct value *patches = dict_new(p->arena);
	struct str line;
	struct str id;

	if (text == NULL)
		return NULL;
	for (struct str rest = str_of(text); str_next_line(&rest, &line);) {
		bool installed = str_skip(&line, "i ");

		if (str_next_word(&line, &id) &&
		    (!installed || dict_get(patches, str_dup(p->arena, id)) == NULL))
			dict_put(patches, value_str(p->arena, id), value_bool(installed));
	}
	return patches;
}

/* Only a colour marks the installed ones in a list of all, so dnf 5 is asked twice. */
static struct value *
dnf5_patches(struct pkg *p)
{
	struct value *patches = dict_new(p->arena);
	struct str line;
	struct str id;

	for (int installed = 1; installed >= 0; installed--) {
		const char *text = pkg_query(p,
		    dnf_command(p,
			WORDS("advisory", "list", installed ? "--installed" : "--available"), NULL),
		    0);

		if (text == NULL)
			return NULL;
		for (struct str rest = str_of(text); str_next_line(&rest, &line);)
			if (str_next_word(&line, &id) && !str_is(id, "Name"))
				dict_put(patches, value_str(p->arena, id), value_bool(installed));
	}
	return patches;
}

static int
dnf_install_patches(struct pkg *p, const struct value *advisories)
{
	struct words options = words_new(p->arena);

	add_each(&options, "--advisory", advisories);
	return transact(p, "upgrade", options.items);
}

#define DNF_OR_YUM(name, cache_name) \
	.program = (name), .os_family = "RedHat", .order = version_order_rpm, \
	.database = rpm_database_paths, \
	.configuration = WORDS("/etc/yum.repos.d/", "/etc/dnf/repos.override.d/"), \
	.suffix = ".rpm", .cache = "/var/cache/" cache_name, .architecture_mark = '.', \
	.read = rpm_read, .refresh = dnf_refresh, .available = dnf_available, \
	.install = dnf_install, .remove = dnf_remove, .upgrades = dnf_upgrades, \
	.upgrade = dnf_upgrade, .identify = rpm_identify, .owner = rpm_owner, \
	.provider = rpm_provider, .files = rpm_files, .set_hold = dnf_set_hold, \
	.describe = rpm_describe, .verify = rpm_verify, .group = dnf_group, \
	.install_patches = dnf_install_patches

/* dnf 4 and yum wait for their lock by themselves, so they have no `busy`. */
const struct pkg_manager pkg_dnf = { DNF_OR_YUM("dnf", "dnf"), .holds = dnf_holds,
	.patches = dnf_patches, .unneeded = dnf_unneeded };
const struct pkg_manager pkg_dnf5 = { DNF_OR_YUM("dnf5", "libdnf5"), .holds = dnf5_holds,
	.patches = dnf5_patches, .unneeded = dnf_unneeded,
	.busy = WORDS("Failed to obtain rpm transaction lock") };
const struct pkg_manager pkg_yum = { DNF_OR_YUM("yum", "yum"), .holds = dnf_holds,
	.patches = dnf_patches };
