#include <string.h>
#include <sys/stat.h>
#include <time.h>

#include "base/err.h"
#include "base/fs.h"
#include "base/macros.h"
#include "base/str.h"
#include "base/words.h"
#include "data/compare.h"
#include "data/container.h"
#include "data/show.h"
#include "data/value.h"
#include "states/pkg/managers/dpkg.h"
#include "states/pkg/managers/manager.h"
#include "states/pkg/managers/version.h"
#include "thin/tool.h"

bool
dpkg_next_stanza(struct str *rest, struct str *stanza)
{
	while (str_starts(*rest, "\n"))
		*rest = str_from(*rest, 1);
	size_t end = MIN_OF(str_find(*rest, STR("\n\n")), rest->len);

	*stanza = str_slice(*rest, 0, end);
	*rest = str_from(*rest, end);
	return end > 0;
}

bool
dpkg_next_field(struct str *rest, struct str *name, struct str *value)
{
	struct str whole = *rest;
	struct str line;

	if (!str_next_line(rest, &line))
		return false;
	while (str_starts(*rest, " ") || str_starts(*rest, "\t"))
		str_next_line(rest, &line);
	*value = STR("");
	str_cut(str_slice(whole, 0, whole.len - rest->len), ":", name, value);
	*value = str_trim(*value);
	return true;
}

struct record {
	struct str package;
	struct str version;
	struct str architecture;
	struct str provides;
	struct str selection;
	struct str status;
};

static struct record
record_of(struct str stanza)
{
	struct record r = { STR(""), STR(""), STR(""), STR(""), STR(""), STR("") };
	struct str name;
	struct str value;

	while (dpkg_next_field(&stanza, &name, &value)) {
		if (str_is(name, "Package"))
			r.package = value;
		else if (str_is(name, "Version"))
			r.version = value;
		else if (str_is(name, "Architecture"))
			r.architecture = value;
		else if (str_is(name, "Provides"))
			r.provides = value;
		else if (str_is(name, "Status") && str_next_word(&value, &r.selection))
			r.status = str_from(value, str_find_last(value, STR(" ")) + 1);
	}
	return r;
}

/* The native architecture is that of the package dpkg. */
static const char *
native_architecture(struct arena *ar, struct str status)
{
	struct str stanza;

	while (dpkg_next_stanza(&status, &stanza))
		if (str_starts(stanza, "Package: dpkg\n"))
			return str_dup(ar, record_of(stanza).architecture);
	return "";
}

static const char *
qualified_name(struct arena *ar, const struct record *r, const char *native)
{
	if (*native == '\0' || r->architecture.len == 0 || str_is(r->architecture, "all") ||
	    str_is(r->architecture, native))
		return str_dup(ar, r->package);
	return str_printf(ar, "%.*s:%.*s", STR_ARG(r->package), STR_ARG(r->architecture));
}

static void
add_record(struct arena *ar, struct pkg_database *database, struct record r)
{
	const char *name = qualified_name(ar, &r, database->architecture);
	bool installed = str_is(r.status, "installed") || str_starts(r.status, "triggers-");
	struct str provided;
	struct str word;

	dict_set(database->selections, name, value_str(ar, r.selection));
	if (!str_is(r.status, "not-installed"))
		version_add(ar, version_order_deb,
		    installed ? database->installed : database->leftovers, str_of(name), r.version);
	if (!installed && !str_is(r.status, "not-installed") && !str_is(r.status, "config-files"))
		dict_set(database->unfinished, name, value_none());
	while (installed && str_next_field(&r.provides, ",", &provided))
		if (str_next_word(&provided, &word))
			dict_put(database->providers, value_str(ar, word), value_text(ar, name));
}

/* Reading the file takes a fraction of the time that starting dpkg-query does. */
int
dpkg_read(struct pkg *p, struct arena *ar, struct pkg_database *database)
{
	struct str status;
	struct str stanza;

	if (fs_read(p->arena, DPKG_STATUS, &status, p->err) < 0)
		return -1;
	database->architecture = native_architecture(ar, status);
	database->leftovers = dict_new(ar);
	database->unfinished = dict_new(ar);
	database->selections = dict_new(ar);
	database->providers = dict_new(ar);
	while (dpkg_next_stanza(&status, &stanza))
		add_record(ar, database, record_of(stanza));
	return 0;
}

/* The names in a text such as "awk, perl:any (>= 5)". */
static struct value *
related_names(struct arena *ar, struct str text, const char *separator)
{
	struct value *names = list_new(ar);
	struct str item;

	while (str_next_field(&text, separator, &item)) {
		char *name = str_dup(ar, str_trim(item));

		name[strcspn(name, " \t\n(:")] = '\0';
		if (*name != '\0')
			list_add_text(names, name);
	}
	return names;
}

struct value *
dpkg_relations(struct arena *ar, struct str records, const char *fields, struct value *offers)
{
	struct value *relations = dict_new(ar);
	struct str stanza;
	struct str field;
	struct str value;
	struct str need;

	while (dpkg_next_stanza(&records, &stanza)) {
		struct record r = record_of(stanza);
		struct value *package = value_str(ar, r.package);
		struct value *names = related_names(ar, r.provides, ",");
		struct value *needs = dict_ensure(relations, package->str.ptr, VALUE_LIST);

		list_add(names, package);
		for (size_t i = 0; i < names->len; i++)
			set_add(dict_ensure(offers, names->items[i]->str.ptr, VALUE_SET), package);
		while (dpkg_next_field(&stanza, &field, &value))
			while (str_among(str_dup(ar, field), fields) &&
			    str_next_field(&value, ",", &need))
				list_add(needs, related_names(ar, need, "|"));
	}
	return relations;
}

const char *
dpkg_identify(struct pkg *p, const char *path)
{
	return pkg_query(
	    p, WORDS("dpkg-deb", "--show", "--showformat=${Package} ${Version}", "--", path), 0);
}

const char *
dpkg_owner(struct pkg *p, const char *path)
{
	const char *text = pkg_query(p, WORDS("dpkg-query", "--search", "--", path), 1);
	struct str line;

	if (text == NULL)
		return NULL;
	for (struct str rest = str_of(text); str_next_line(&rest, &line);)
		if (!str_starts(line, "diversion by ") && !str_starts(line, "local diversion "))
			return str_dup(p->arena, str_slice(line, 0, str_find(line, STR(":"))));
	return "";
}

const char *
dpkg_provider(struct pkg *p, const char *name)
{
	const struct pkg_database *database = pkg_database(p);

	if (database == NULL)
		return NULL;
	const char *provider = dict_text(database->providers, name);
	return provider != NULL ? provider : "";
}

const char *
dpkg_files(struct pkg *p, const char *name)
{
	const struct pkg_database *database = pkg_database(p);

	if (database == NULL)
		return NULL;
	/* A bare name is ambiguous if the package is installed for several architectures. */
	const char *native = str_printf(p->arena, "%s:%s", name, database->architecture);
	bool qualify = fs_exists(str_printf(p->arena, "/var/lib/dpkg/info/%s.list", native));

	return pkg_query(p, WORDS("dpkg-query", "--listfiles", "--", qualify ? native : name), 0);
}

struct value *
dpkg_holds(struct pkg *p)
{
	const struct pkg_database *database = pkg_database(p);
	struct value *holds = dict_new(p->arena);

	if (database == NULL)
		return NULL;
	for (size_t i = 0; i < database->selections->len; i++)
		if (value_is_text(database->selections->items[i], "hold"))
			dict_set(holds, database->selections->keys[i]->str.ptr, value_none());
	return holds;
}

int
dpkg_select(struct pkg *p, const char *name, const char *selection)
{
	struct tool tool = { .argv = WORDS("dpkg", "--set-selections"),
		.input = str_of(str_printf(p->arena, "%s %s\n", name, selection)),
		.delicate = true };
	struct proc_result result;

	if (strpbrk(name, " \t\n") != NULL)
		return err_set(p->err, "'%s' is not the name of a package", name);
	if (pkg_run(p, tool, &result) < 0)
		return -1;
	return result.status == 0 ? 0 : tool_failed(p->task, tool.argv, &result);
}

static void
add_install_date(struct arena *ar, const struct record *r, struct value *info)
{
	const char *stem = str_printf(ar, "/var/lib/dpkg/info/%.*s", STR_ARG(r->package));
	char date[sizeof("YYYY-MM-DDThh:mm:ssZ")];
	struct stat list;
	struct tm parts;

	if ((stat(str_printf(ar, "%s:%.*s.list", stem, STR_ARG(r->architecture)), &list) < 0 &&
		stat(str_printf(ar, "%s.list", stem), &list) < 0) ||
	    gmtime_r(&list.st_mtime, &parts) == NULL ||
	    strftime(date, sizeof(date), "%Y-%m-%dT%H:%M:%SZ", &parts) == 0)
		return;
	dict_set_text(info, "install_date", date);
	dict_set_int(info, "install_date_time_t", list.st_mtime);
}

static void
add_license(struct arena *ar, const struct record *r, struct value *info)
{
	const char *text = fs_read_optional(
	    ar, str_printf(ar, "/usr/share/doc/%.*s/copyright", STR_ARG(r->package)));
	struct value *licenses = dict_new(ar);
	struct str line;

	for (struct str rest = str_of(text != NULL ? text : ""); str_next_line(&rest, &line);)
		if (str_skip(&line, "License:"))
			dict_put(licenses, value_str(ar, str_trim(line)), value_none());
	if (licenses->len > 0)
		dict_set(info, "license",
		    value_str(ar, value_join(ar, value_sorted_keys(ar, licenses), ", ")));
}

static struct value *
describe_stanza(struct arena *ar, struct str stanza, const struct record *r)
{
	static const char *const keys[][2] = { { "Package", "name" }, { "Architecture", "arch" },
		{ "Maintainer", "packager" }, { "Version", "version" }, { "Section", "group" },
		{ "Origin", "vendor" }, { "Homepage", "url" } };
	struct value *info = dict_new(ar);
	struct str source = r->package;
	struct str name;
	struct str value;

	while (dpkg_next_field(&stanza, &name, &value)) {
		for (size_t i = 0; i < COUNT_OF(keys); i++)
			if (str_is(name, keys[i][0]))
				dict_set(info, keys[i][1], value_str(ar, value));
		if (str_is(name, "Description"))
			dict_set(info, "description", value_printf(ar, "%.*s\n", STR_ARG(value)));
		if (str_is(name, "Source"))
			str_next_word(&value, &source);
	}
	dict_set(info, "source", value_str(ar, source));
	add_install_date(ar, r, info);
	add_license(ar, r, info);
	return info;
}

struct value *
dpkg_describe(struct pkg *p, const struct value *names)
{
	struct value *described = dict_new(p->arena);
	struct str status;
	struct str stanza;

	if (fs_read(p->arena, DPKG_STATUS, &status, p->err) < 0)
		return NULL;
	const char *native = native_architecture(p->arena, status);
	while (dpkg_next_stanza(&status, &stanza)) {
		struct record r = record_of(stanza);
		const char *name = qualified_name(p->arena, &r, native);

		if (dict_get(names, name) != NULL)
			dict_set(described, name, describe_stanza(p->arena, stanza, &r));
	}
	return described;
}
