#include <string.h>
#include <sys/utsname.h>
#include <time.h>

#include "base/ascii.h"
#include "base/err.h"
#include "base/macros.h"
#include "base/str.h"
#include "base/words.h"
#include "data/container.h"
#include "data/show.h"
#include "data/value.h"
#include "states/pkg/managers/lookup.h"
#include "states/pkg/managers/manager.h"
#include "states/pkg/managers/rpm.h"
#include "states/pkg/managers/version.h"

#define VERSION_FORMAT "%|EPOCH?{%{EPOCH}:}|%{VERSION}-%{RELEASE}"
#define ARCHITECTURES \
	"noarch i386 i486 i586 i686 x86_64 x86_64_v2 x86_64_v3 x86_64_v4 aarch64 armv7hl ppc " \
	"ppc64 ppc64le s390 s390x"

/* These are files and not directories, because a mere query changes other files beside them. */
const char *const rpm_database_paths[] = { "/var/lib/rpm/rpmdb.sqlite", "/var/lib/rpm/Packages",
	"/var/lib/rpm/Packages.db", "/usr/lib/sysimage/rpm/rpmdb.sqlite",
	"/usr/lib/sysimage/rpm/Packages.db", NULL };

static const char *
machine(struct arena *ar)
{
	struct utsname system = { 0 };

	uname(&system);
	return str_dup(ar, str_of(system.machine));
}

struct str
rpm_name(struct arena *ar, struct str name, struct str architecture)
{
	const char *native = machine(ar);
	/* A 32-bit machine has no second architecture, only several names for its own. */
	bool single = str_glob("i?86", native) || str_starts(str_of(native), "arm");

	/* x86_64_v2 and the like are levels of the native one. */
	if (single || str_is(architecture, "noarch") || str_is(architecture, native) ||
	    str_starts(architecture, str_printf(ar, "%s_v", native)))
		return name;
	return str_of(str_printf(ar, "%.*s.%.*s", STR_ARG(name), STR_ARG(architecture)));
}

void
rpm_add(struct pkg *p, struct arena *ar, struct value *packages, struct str name,
    struct str architecture, struct str version)
{
	if (str_is(architecture, "src") || str_is(architecture, "(none)"))
		return;
	str_skip(&version, "0:");
	version_add(
	    ar, version_order_rpm, packages, rpm_name(p->arena, name, architecture), version);
}

const char *
rpm_spec(struct arena *ar, const char *name, const struct value *version)
{
	const char *dot = strrchr(name, '.');

	if (!value_given(version))
		return name;
	if (dot == NULL || !str_among(dot + 1, ARCHITECTURES))
		dot = name + strlen(name);
	return str_printf(ar, "%.*s-%s%s", (int)(dot - name), name, version->str.ptr, dot);
}

int
rpm_read(struct pkg *p, struct arena *ar, struct pkg_database *database)
{
	const char *format = "%{NAME} %{ARCH} " VERSION_FORMAT "\\n";
	const char *text = pkg_query_database(p,
	    WORDS(
		"rpm", "--query", "--all", "--nodigest", "--nosignature", "--queryformat", format),
	    NULL);
	struct str line;
	struct str name;
	struct str architecture;

	if (text == NULL)
		return -1;
	database->architecture = machine(ar);
	for (struct str rest = str_of(text); str_next_line(&rest, &line);)
		if (str_cut(line, " ", &name, &line) && str_cut(line, " ", &architecture, &line))
			rpm_add(p, ar, database->installed, name, architecture, line);
	return 0;
}

const char *
rpm_identify(struct pkg *p, const char *path)
{
	const char *format = "%{NAME} " VERSION_FORMAT;
	const char *identity = pkg_query(p,
	    WORDS("rpm", "--query", "--package", "--nosignature", "--nomanifest", "--queryformat",
		format, "--", path),
	    0);

	return identity != NULL ? str_replace(p->arena, str_of(identity), " 0:", " ") : NULL;
}

/* The first package that a query finds. Where there is none, rpm says so in a sentence. */
static const char *
first_name(struct pkg *p, const char *selector, const char *subject)
{
	const char *text = pkg_query_database(p,
	    WORDS("rpm", "--query", "--queryformat", "=%{NAME}\\n", selector, "--", subject),
	    subject);

	if (text == NULL)
		return NULL;
	return *text == '=' ? str_dup(p->arena, str_slice(str_of(text), 1, strcspn(text, "\n"))) :
			      "";
}

const char *
rpm_owner(struct pkg *p, const char *path)
{
	return first_name(p, "--file", path);
}

const char *
rpm_provider(struct pkg *p, const char *name)
{
	return first_name(p, "--whatprovides", name);
}

const char *
rpm_files(struct pkg *p, const char *name)
{
	return pkg_query(
	    p, WORDS("rpm", "--query", "--queryformat", "[%{FILENAMES}\\n]", "--", name), 0);
}

static void
set_date(struct arena *ar, struct value *info, const char *key)
{
	const char *seconds_key = str_printf(ar, "%s_time_t", key);
	const char *digits = dict_text(info, seconds_key);
	char date[sizeof("YYYY-MM-DDThh:mm:ssZ")];
	int64_t seconds;
	struct tm parts;

	if (digits == NULL || !str_to_int(str_of(digits), 10, &seconds) ||
	    gmtime_r(&(time_t){ (time_t)seconds }, &parts) == NULL ||
	    strftime(date, sizeof(date), "%Y-%m-%dT%H:%M:%SZ", &parts) == 0)
		return;
	dict_set_int(info, seconds_key, seconds);
	dict_set_text(info, key, date);
}

struct value *
rpm_describe(struct pkg *p, const struct value *names)
{
	/* Fields end with the unit separator, and packages with the record separator. */
	static const char format[] =
	    "%{NAME}\037epoch=%{EPOCH}\037version=%{VERSION}\037release=%{RELEASE}\037"
	    "arch=%{ARCH}\037vendor=%{VENDOR}\037group=%{GROUP}\037size=%{SIZE}\037"
	    "license=%{LICENSE}\037packager=%{PACKAGER}\037url=%{URL}\037"
	    "source_rpm=%{SOURCERPM}\037build_host=%{BUILDHOST}\037"
	    "build_date_time_t=%{BUILDTIME}\037install_date_time_t=%{INSTALLTIME}\037"
	    "summary=%{SUMMARY}\037description=%{DESCRIPTION}\036";
	struct value *described = dict_new(p->arena);
	struct words argv = words_new(p->arena);
	struct str record;
	struct str field;
	struct str key;

	words_extend(&argv, WORDS("rpm", "--query", "--queryformat", format, "--"));
	words_extend(&argv, pkg_names(p->arena, names));
	const char *text = pkg_query(p, argv.items, 0);
	if (text == NULL)
		return NULL;
	for (struct str rest = str_of(text); str_next_field(&rest, "\036", &record);) {
		if (!str_cut(record, "\037", &key, &record))
			continue;
		struct value *info = dict_ensure(described, str_dup(p->arena, key), VALUE_DICT);

		while (str_next_field(&record, "\037", &field))
			if (str_cut(field, "=", &key, &field) && !str_is(field, "(none)"))
				dict_put(
				    info, value_str(p->arena, key), value_str(p->arena, field));
		set_date(p->arena, info, "build_date");
		set_date(p->arena, info, "install_date");
	}
	return described;
}

/* From the part before the path of a line such as "S.5....T.  c /etc/motd". */
static struct value *
describe_alteration(struct arena *ar, struct str marks)
{
	static const char *const tests[] = { "size", "mode", "md5sum", "device major/minor number",
		"readlink path", "user", "group", "mtime", "capabilities" };
	static const char *const types[] = { "config", "doc", "ghost", "license", "readme" };
	struct value *alteration = dict_new(ar);
	struct str flags = STR("");

	str_next_word(&marks, &flags);
	marks = str_trim(marks);
	for (size_t i = 0; i < COUNT_OF(types); i++)
		if (marks.len == 1 && marks.ptr[0] == types[i][0])
			dict_set_text(alteration, "type", types[i]);
	if (str_is(flags, "missing")) {
		dict_set_bool(alteration, "missing", true);
		return alteration;
	}
	for (size_t i = 0; i < MIN_OF(flags.len, COUNT_OF(tests)); i++)
		if (flags.ptr[i] != '.' && flags.ptr[i] != '?')
			list_add_text(dict_ensure(alteration, "mismatch", VALUE_LIST), tests[i]);
	return alteration;
}

struct value *
rpm_verify(struct pkg *p, const char *name, const struct value *options)
{
	struct value *altered = dict_new(p->arena);
	struct words argv = words_new(p->arena);
	struct str line;

	words_extend(&argv, WORDS("rpm", "--verify"));
	for (size_t i = 0; i < options->len; i++) {
		const char *option = value_show_text(p->arena, options->items[i]);

		if (!str_starts(str_of(option), "no") || !str_only(str_of(option), ASCII_LOWER "5"))
			return err_null(p->err,
			    "verify_options: '%s' is not one such as nodeps or nomtime", option);
		words_add(&argv, str_printf(p->arena, "--%s", option));
	}
	words_extend(&argv, WORDS("--", name));
	const char *text = pkg_query_database(p, argv.items, NULL);
	if (text == NULL)
		return NULL;
	for (struct str rest = str_of(text); str_next_line(&rest, &line);) {
		size_t path = str_find(line, STR(" /"));

		if (path != STR_NOT_FOUND && !str_starts(line, "\t"))
			dict_put(altered, value_str(p->arena, str_from(line, path + 1)),
			    describe_alteration(p->arena, str_slice(line, 0, path)));
	}
	return altered;
}
