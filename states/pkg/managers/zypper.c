/* The back end for SUSE's zypper. What needs only rpm is in rpm.c. */

#include <string.h>

#include "base/err.h"
#include "base/macros.h"
#include "base/str.h"
#include "base/words.h"
#include "data/container.h"
#include "data/show.h"
#include "data/value.h"
#include "states/lib/text_file.h"
#include "states/pkg/managers/dpkg.h"
#include "states/pkg/managers/manager.h"
#include "states/pkg/managers/options.h"
#include "states/pkg/managers/packed.h"
#include "states/pkg/managers/rpm.h"
#include "states/pkg/managers/version.h"
#include "thin/tool.h"

enum {
	ZYPPER_REBOOT_NEEDED = 102,
	ZYPPER_RESTART_NEEDED = 103,
	ZYPPER_NOT_FOUND = 104,
	ZYPPER_REPOSITORY_SKIPPED = 106,
};

static struct words
zypper_command(struct pkg *p, const char *const *command)
{
	struct words argv = words_new(p->arena);

	words_extend(&argv, WORDS("zypper", "--non-interactive"));
	packed_add_options(p, &argv);
	if (p->options->skip_verify)
		words_add(&argv, "--no-gpg-checks");
	if (p->options->gpgautoimport)
		words_add(&argv, "--gpg-auto-import-keys");
	if (p->preview != NULL)
		words_add(&argv, "--xmlout");
	words_extend(&argv, command);
	if (p->preview != NULL)
		words_add(&argv, "--dry-run");
	return argv;
}

static void
add_repository(struct pkg *p, struct words *argv, const char *option)
{
	if (p->fromrepo != NULL)
		words_add(argv, str_printf(p->arena, "%s=%s", option, p->fromrepo));
}

/* A command that installs, with the options that all of those share. */
static struct words
installing_command(struct pkg *p, const char *verb)
{
	const struct pkg_options *o = p->options;
	struct words argv =
	    zypper_command(p, WORDS("--no-refresh", verb, "--auto-agree-with-licenses"));

	if (o->no_recommends || o->install_recommends != NULL)
		words_add(&argv,
		    value_truthy(o->install_recommends) ? "--recommends" : "--no-recommends");
	if (o->downloadonly)
		words_add(&argv, "--download-only");
	add_repository(p, &argv, strcmp(verb, "update") == 0 ? "--repo" : "--from");
	return argv;
}

/* Takes the attributes of the next element that starts with `opening` off zypper's XML. */
static bool
next_element(struct str *rest, const char *opening, struct str *attributes)
{
	struct str skipped;

	return str_cut(*rest, opening, &skipped, rest) && str_cut(*rest, ">", attributes, rest);
}

static struct str
attribute(struct pkg *p, struct str attributes, const char *name)
{
	struct str value = STR("");
	struct str skipped;

	if (str_cut(attributes, str_printf(p->arena, " %s=\"", name), &skipped, &attributes))
		str_cut(attributes, "\"", &value, &skipped);
	return value;
}

/* The summary has elements such as <to-upgrade> and <to-remove>, with a <solvable> a package. */
static void
read_preview(struct pkg *p, struct str text)
{
	struct str kind;
	struct str group;
	struct str element;

	while (next_element(&text, "<to-", &kind) && str_cut(text, "</to-", &group, &text))
		while (next_element(&group, "<solvable", &element))
			if (str_is(attribute(p, element, "type"), "package"))
				pkg_note_preview(p,
				    rpm_name(p->arena, attribute(p, element, "name"),
					attribute(p, element, "arch")),
				    str_is(kind, "remove") ? STR("") :
							     attribute(p, element, "edition"));
}

static int
transact(struct pkg *p, const struct words *argv)
{
	struct proc_result result;
	int rc = p->preview != NULL ?
	    pkg_inspect(p, argv->items, &result) :
	    pkg_run(p, (struct tool){ .argv = argv->items, .delicate = true }, &result);

	if (rc < 0)
		return -1;
	if (p->preview != NULL)
		read_preview(p, result.out);
	if (result.status == 0 || result.status == ZYPPER_REBOOT_NEEDED ||
	    result.status == ZYPPER_RESTART_NEEDED || result.status == ZYPPER_REPOSITORY_SKIPPED)
		return 0;
	return tool_failed(p->task, argv->items, &result);
}

/* The other repositories still answer when one is skipped, but the answer may lack an upgrade. */
static const char *
query(struct pkg *p, const struct words *argv)
{
	struct proc_result result;

	if (pkg_inspect(p, argv->items, &result) < 0)
		return NULL;
	if (result.status == ZYPPER_REPOSITORY_SKIPPED) {
		pkg_note_stale_lists(p, STR("zypper has skipped a repository"));
	} else if (result.status != 0 && result.status != ZYPPER_NOT_FOUND) {
		tool_failed(p->task, argv->items, &result);
		return NULL;
	}
	return result.out.ptr;
}

static struct value *
zypper_refresh(struct pkg *p)
{
	const char *text = pkg_query(p,
	    zypper_command(
		p, WORDS("refresh", p->options->gpgautoimport ? "--" : NULL, p->fromrepo))
		.items,
	    0);
	struct value *refreshed = dict_new(p->arena);
	struct str line;
	struct str verb;
	struct str name;

	if (text == NULL)
		return NULL;
	for (struct str rest = str_of(text); str_next_line(&rest, &line);)
		if (str_cut(line, "epository '", &verb, &line) && str_cut(line, "' ", &name, &line))
			dict_put(refreshed, value_str(p->arena, name),
			    value_bool(!str_starts(line, "is up to date")));
	return refreshed;
}

static struct value *
zypper_available(struct pkg *p, const char *const *names)
{
	struct words argv = zypper_command(p,
	    WORDS("--no-refresh", "--xmlout", "search", "--details", "--match-exact",
		"--type=package"));
	struct value *packages = dict_new(p->arena);
	struct str element;

	add_repository(p, &argv, "--repo");
	words_add(&argv, "--");
	words_extend(&argv, names);
	const char *text = query(p, &argv);
	if (text == NULL)
		return NULL;
	for (struct str rest = str_of(text); next_element(&rest, "<solvable", &element);)
		if (attribute(p, element, "name").len > 0)
			rpm_add(p, p->arena, packages, attribute(p, element, "name"),
			    attribute(p, element, "arch"), attribute(p, element, "edition"));
	return packages;
}

static const char *
capability(struct pkg *p, const char *name, const struct value *version)
{
	return value_given(version) ? str_printf(p->arena, "%s=%s", name, version->str.ptr) : name;
}

static int
zypper_install(struct pkg *p, const struct pkg_request *request)
{
	struct words argv = installing_command(p, "install");

	if (p->options->reinstall)
		words_add(&argv, "--force");
	words_extend(&argv, WORDS("--oldpackage", "--"));
	for (size_t i = 0; i < request->requested->len; i++) {
		const char *name = request->requested->keys[i]->str.ptr;
		const char *file = dict_text(request->files, name);

		if (*name == '!' || *name == '~')
			return err_set(p->err,
			    "'%s' is not the name of a package; zypper would remove one", name);
		words_add(
		    &argv, file != NULL ? file : capability(p, name, request->requested->items[i]));
	}
	return transact(p, &argv);
}

static int
zypper_remove(struct pkg *p, const struct value *requested, UNUSED bool purge)
{
	struct words argv = zypper_command(p, WORDS("--no-refresh", "remove"));

	words_add(&argv, "--");
	for (size_t i = 0; i < requested->len; i++)
		words_add(&argv, capability(p, requested->keys[i]->str.ptr, requested->items[i]));
	return transact(p, &argv);
}

static struct value *
zypper_upgrades(struct pkg *p, UNUSED bool thorough)
{
	struct words argv = zypper_command(p, WORDS("--no-refresh", "--xmlout", "list-updates"));
	struct value *requested = dict_new(p->arena);
	struct str element;

	add_repository(p, &argv, "--repo");
	const char *text = query(p, &argv);
	if (text == NULL)
		return NULL;
	for (struct str rest = str_of(text); next_element(&rest, "<update", &element);)
		if (str_is(attribute(p, element, "kind"), "package"))
			dict_put(requested, value_str(p->arena, attribute(p, element, "name")),
			    value_str(p->arena, attribute(p, element, "edition")));
	return requested;
}

static int
zypper_upgrade(struct pkg *p, bool thorough)
{
	struct words argv = installing_command(p, thorough ? "dist-upgrade" : "update");

	if (thorough && p->options->novendorchange)
		words_add(&argv, "--no-allow-vendor-change");
	return transact(p, &argv);
}

static struct value *
zypper_holds(struct pkg *p)
{
	struct value *holds = dict_new(p->arena);
	struct text_file locks;
	struct str lock;
	struct str key;
	struct str value;

	if (text_file_read(p->task, "/etc/zypp/locks", NULL, &locks) < 0)
		return NULL;
	for (struct str rest = locks.old; dpkg_next_stanza(&rest, &lock);) {
		struct value *fields = dict_new(p->arena);

		while (dpkg_next_field(&lock, &key, &value)) {
			if (!str_skip(&value, "== "))
				str_skip(&value, "= ");
			dict_put(fields, value_str(p->arena, key), value_str(p->arena, value));
		}
		const char *name = dict_text(fields, "solvable_name");
		if (name != NULL &&
		    (dict_get(fields, "type") == NULL ||
			value_is_text(dict_get(fields, "type"), "package")))
			dict_set_text(holds, name, dict_text(fields, "version"));
	}
	return holds;
}

static int
zypper_set_hold(struct pkg *p, const char *name, const struct value *version, bool hold)
{
	const char *lock = name;

	if (value_given(version))
		lock = str_printf(p->arena, "%s %s%s", name,
		    strchr("<>=!", *version->str.ptr) != NULL ? "" : "= ", version->str.ptr);
	struct words argv =
	    zypper_command(p, WORDS("--no-refresh", hold ? "addlock" : "removelock", "--", lock));

	return transact(p, &argv);
}

static struct value *
zypper_patches(struct pkg *p)
{
	struct words argv =
	    zypper_command(p, WORDS("--no-refresh", "--xmlout", "list-patches", "--all"));
	const char *text = query(p, &argv);
	struct value *patches = dict_new(p->arena);
	struct str element;

	if (text == NULL)
		return NULL;
	for (struct str rest = str_of(text); next_element(&rest, "<update", &element);) {
		struct str status = attribute(p, element, "status");

		if (str_is(attribute(p, element, "kind"), "patch"))
			dict_put(patches, value_str(p->arena, attribute(p, element, "name")),
			    value_bool(str_is(status, "applied") || str_is(status, "not-needed")));
	}
	return patches;
}

static int
zypper_install_patches(struct pkg *p, const struct value *advisories)
{
	struct words argv = installing_command(p, "install");

	for (size_t i = 0; i < advisories->len; i++)
		words_add(&argv,
		    str_printf(
			p->arena, "patch:%s", value_show_text(p->arena, advisories->items[i])));
	return transact(p, &argv);
}

const struct pkg_manager pkg_zypper = {
	.program = "zypper",
	.os_family = "Suse",
	.order = version_order_rpm,
	.database = rpm_database_paths,
	.configuration = WORDS("/etc/zypp/repos.d/"),
	.env = WORDS("ZYPP_LOCK_TIMEOUT=900"),
	.suffix = ".rpm",
	.cache = "/var/cache/zypp/packages",
	.architecture_mark = '.',

	.read = rpm_read,
	.refresh = zypper_refresh,
	.available = zypper_available,
	.install = zypper_install,
	.remove = zypper_remove,
	.upgrades = zypper_upgrades,
	.upgrade = zypper_upgrade,
	.identify = rpm_identify,
	.owner = rpm_owner,
	.provider = rpm_provider,
	.files = rpm_files,
	.holds = zypper_holds,
	.set_hold = zypper_set_hold,
	.holds_versions = true,
	.describe = rpm_describe,
	.verify = rpm_verify,
	.patches = zypper_patches,
	.install_patches = zypper_install_patches,
};
