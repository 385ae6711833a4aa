/* The back end for Alpine's apk. */

#include <fcntl.h>
#include <string.h>
#include <unistd.h>

#include "base/buf.h"
#include "base/err.h"
#include "base/fs.h"
#include "base/macros.h"
#include "base/path.h"
#include "base/str.h"
#include "base/words.h"
#include "data/container.h"
#include "data/json.h"
#include "data/value.h"
#include "states/lib/text_file.h"
#include "states/pkg/managers/lookup.h"
#include "states/pkg/managers/manager.h"
#include "states/pkg/managers/version.h"

#define APK_INSTALLED "/lib/apk/db/installed"
#define APK_WORLD "/etc/apk/world"
#define ADB_MAGIC "ADB"

static struct words
apk_command(struct pkg *p, const char *verb)
{
	struct words argv = words_new(p->arena);

	words_extend(&argv, WORDS("apk", verb, "--no-progress"));
	if (p->preview != NULL)
		words_add(&argv, "--simulate");
	if (p->options->skip_verify)
		words_add(&argv, "--allow-untrusted");
	if (p->fromrepo != NULL)
		words_add(&argv, str_printf(p->arena, "--repository=%s", p->fromrepo));
	return argv;
}

/* Each line of the database is a letter, a colon and a value; P starts a package. */
struct reader {
	struct str rest;
	struct str package;
	struct str directory;
};

static int
open_database(struct pkg *p, struct reader *reader)
{
	reader->package = STR("");
	reader->directory = STR("");
	return fs_read(p->arena, APK_INSTALLED, &reader->rest, p->err);
}

static bool
next_value(struct reader *reader, const char *prefix, struct str *value)
{
	while (str_next_line(&reader->rest, value)) {
		if (str_skip(value, prefix))
			return true;
		if (str_skip(value, "P:")) {
			reader->package = *value;
			reader->directory = STR("");
		} else if (str_skip(value, "F:")) {
			reader->directory = *value;
		}
	}
	return false;
}

static const char *
path_of(struct pkg *p, const struct reader *reader, struct str file)
{
	return str_printf(p->arena, "/%.*s%s%.*s", STR_ARG(reader->directory),
	    reader->directory.len > 0 ? "/" : "", STR_ARG(file));
}

static int
apk_read(struct pkg *p, struct arena *ar, struct pkg_database *database)
{
	struct reader reader;
	struct str version;

	if (open_database(p, &reader) < 0)
		return -1;
	while (next_value(&reader, "V:", &version))
		version_add(ar, version_order_apk, database->installed, reader.package, version);
	return 0;
}

static const char *
apk_owner(struct pkg *p, const char *path)
{
	struct reader reader;
	struct str file;

	if (open_database(p, &reader) < 0)
		return NULL;
	while (next_value(&reader, "R:", &file))
		if (str_is(file, path_basename(path)) &&
		    strcmp(path_of(p, &reader, file), path) == 0)
			return str_dup(p->arena, reader.package);
	return "";
}

static const char *
apk_provider(struct pkg *p, const char *name)
{
	struct reader reader;
	struct str provided;
	struct str word;

	if (open_database(p, &reader) < 0)
		return NULL;
	while (next_value(&reader, "p:", &provided))
		while (str_next_word(&provided, &word))
			if (str_is(str_slice(word, 0, str_find(word, STR("="))), name))
				return str_dup(p->arena, reader.package);
	return "";
}

static const char *
apk_files(struct pkg *p, const char *name)
{
	struct buf paths = buf_new(p->arena);
	struct reader reader;
	struct str file;

	if (open_database(p, &reader) < 0)
		return NULL;
	while (next_value(&reader, "R:", &file))
		if (str_is(reader.package, name))
			buf_printf(&paths, "%s\n", path_of(p, &reader, file));
	return buf_text(&paths);
}

/* From lines such as "v3.20.3-1-gabc [URL]". */
static struct value *
apk_refresh(struct pkg *p)
{
	const char *text = pkg_query(p, apk_command(p, "update").items, 0);
	struct value *refreshed = dict_new(p->arena);
	struct str line;
	struct str index;

	if (text == NULL)
		return NULL;
	for (struct str rest = str_of(text); str_next_line(&rest, &line);)
		if (str_cut(line, " [", &index, &line) && str_ends(line, "]"))
			dict_put(refreshed, value_str(p->arena, str_slice(line, 0, line.len - 1)),
			    value_bool(true));
	return refreshed;
}

/* The name in NAME-VERSION-rRELEASE. */
static struct str
name_of(struct str package)
{
	size_t release = str_find_last(package, STR("-r"));

	return str_slice(package, 0, str_find_last(str_slice(package, 0, release), STR("-")));
}

static struct value *
apk_available(struct pkg *p, const char *const *names)
{
	struct words argv = apk_command(p, "search");
	struct value *packages = dict_new(p->arena);
	struct str line;

	words_extend(&argv, WORDS("--all", "--exact", "--"));
	words_extend(&argv, names);
	const char *text = pkg_query(p, argv.items, 0);
	if (text == NULL)
		return NULL;
	for (struct str rest = str_of(text); str_next_line(&rest, &line);)
		if (str_find(line, STR(" ")) == STR_NOT_FOUND)
			version_add(p->arena, version_order_apk, packages, name_of(line),
			    str_from(line, name_of(line).len + 1));
	return packages;
}

/* A simulation has lines such as "(1/2) Upgrading musl (1.2.5-r0 -> 1.2.5-r1)". */
static int
transact(struct pkg *p, const struct words *argv)
{
	const char *text = pkg_change_or_preview(p, argv->items);
	struct str line;
	struct str skipped;
	struct str verb;
	struct str name;
	struct str version;

	if (text == NULL)
		return -1;
	for (struct str rest = str_of(text); str_next_line(&rest, &line);) {
		if (!str_starts(line, "(") || !str_cut(line, ") ", &skipped, &line) ||
		    !str_next_word(&line, &verb) || !str_next_word(&line, &name) ||
		    !str_cut(line, "(", &skipped, &line) || !str_cut(line, ")", &version, &skipped))
			continue;
		if (str_find(version, STR(" -> ")) != STR_NOT_FOUND)
			str_cut(version, " -> ", &skipped, &version);
		pkg_note_preview(p, str_slice(name, 0, str_find(name, STR("@"))),
		    str_is(verb, "Purging") ? STR("") : version);
	}
	return 0;
}

static int
apk_install(struct pkg *p, const struct pkg_request *request)
{
	const struct pkg_database *database = pkg_database(p);
	struct words add = apk_command(p, "add");
	struct words fix = apk_command(p, "fix");
	struct words unpin = apk_command(p, "add");
	struct words packages = words_new(p->arena);
	struct words pinned = words_new(p->arena);
	struct words present = words_new(p->arena);

	if (database == NULL)
		return -1;
	if (p->options->downloadonly)
		return pkg_cannot(p, "downloading packages");
	for (size_t i = 0; i < request->requested->len; i++) {
		const char *name = request->requested->keys[i]->str.ptr;
		const struct value *version = request->requested->items[i];
		const char *file = dict_text(request->files, name);

		if (*name == '!')
			return err_set(p->err,
			    "'%s' is not the name of a package; apk would remove one", name);
		if (dict_get(database->installed, name) != NULL)
			words_add(&present, name);
		if (file != NULL || value_given(version))
			words_add(&pinned, name);
		if (file == NULL && value_given(version))
			name = str_printf(p->arena, "%s=%s", name, version->str.ptr);
		words_add(&packages, file != NULL ? file : name);
	}
	if (present.len > 0)
		words_add(&add, "--upgrade");
	words_add(&add, "--");
	words_extend(&add, packages.items);
	if (transact(p, &add) < 0)
		return -1;
	/* apk has pinned the version or file, which would keep every upgrade away. */
	words_add(&unpin, "--");
	words_extend(&unpin, pinned.items);
	if (pinned.len > 0 && p->preview == NULL && pkg_change(p, unpin.items) < 0)
		return -1;
	words_extend(&fix, WORDS("--reinstall", "--"));
	words_extend(&fix, present.items);
	return p->options->reinstall && present.len > 0 ? transact(p, &fix) : 0;
}

static int
apk_remove(struct pkg *p, const struct value *requested, bool purge)
{
	struct words argv = apk_command(p, "del");

	if (purge)
		words_add(&argv, "--purge");
	words_add(&argv, "--");
	words_extend(&argv, pkg_names(p->arena, requested));
	return transact(p, &argv);
}

static int
apk_upgrade(struct pkg *p, UNUSED bool thorough)
{
	struct words argv = apk_command(p, "upgrade");

	return p->options->downloadonly ? pkg_cannot(p, "downloading packages") :
					  transact(p, &argv);
}

static struct value *
apk_upgrades(struct pkg *p, bool thorough)
{
	const struct pkg_database *database = pkg_database(p);
	struct pkg trial = *p;

	trial.preview = dict_new(p->arena);
	if (database == NULL || apk_upgrade(&trial, thorough) < 0)
		return NULL;
	for (size_t i = trial.preview->len; i-- > 0;)
		if (!value_truthy(trial.preview->items[i]) ||
		    dict_find(database->installed, trial.preview->keys[i]) == NULL)
			container_remove_at(trial.preview, i);
	return trial.preview;
}

/* A hold is an entry of the world file with an upper limit, such as "vim=9.0-r1" or "vim<10". */
static struct value *
apk_holds(struct pkg *p)
{
	struct value *holds = dict_new(p->arena);
	struct text_file world;
	struct str word;

	if (text_file_read(p->task, APK_WORLD, NULL, &world) < 0)
		return NULL;
	while (str_next_word(&world.old, &word)) {
		const char *entry = str_dup(p->arena, word);
		const char *limit = entry + strcspn(entry, "<>=~");

		/* "><" is followed by the checksum of a package that came from a file. */
		if (*entry != '!' && *limit != '\0' && (*limit != '>' || limit[1] == '<'))
			dict_put(holds,
			    value_str(p->arena, str_slice(word, 0, strcspn(entry, "@<>=~"))),
			    value_none());
	}
	return holds;
}

static int
apk_set_hold(struct pkg *p, const char *name, UNUSED const struct value *version, bool hold)
{
	const struct pkg_database *database = pkg_database(p);
	struct words argv = apk_command(p, "add");

	if (database == NULL)
		return -1;
	const struct value *installed = pkg_version_text(p->arena, database->installed, name);

	if (!value_truthy(installed))
		return err_unmet(p->err, "apk cannot hold %s, which is not installed", name);
	words_extend(&argv,
	    WORDS("--", hold ? str_printf(p->arena, "%s=%s", name, installed->str.ptr) : name));
	return pkg_change(p, argv.items);
}

/* The format that came with apk 3 is no tarball. */
static bool
is_adb(const char *path)
{
	char magic[sizeof(ADB_MAGIC)] = "";
	int fd = open(path, O_RDONLY | O_CLOEXEC);
	bool found =
	    fd >= 0 && read(fd, magic, strlen(ADB_MAGIC)) > 0 && strcmp(magic, ADB_MAGIC) == 0;

	fd_close(&fd);
	return found;
}

static const char *
adb_identify(struct pkg *p, const char *path)
{
	const char *text = pkg_query(p, WORDS("apk", "adbdump", "--format=json", "--", path), 0);
	const struct value *dump =
	    text != NULL ? json_parse(p->arena, str_of(text), path, p->err) : NULL;
	const char *name = dict_text(dict_get(dump, "info"), "name");
	const char *version = dict_text(dict_get(dump, "info"), "version");

	if (dump == NULL)
		return NULL;
	return name != NULL && version != NULL ? str_printf(p->arena, "%s %s", name, version) : "";
}

static const char *
apk_identify(struct pkg *p, const char *path)
{
	if (is_adb(path))
		return adb_identify(p, path);
	const char *text = pkg_query(p, WORDS("tar", "-xzOf", path, ".PKGINFO"), 0);
	struct buf identity = buf_new(p->arena);
	struct str line;

	if (text == NULL)
		return NULL;
	for (struct str rest = str_of(text); str_next_line(&rest, &line);)
		if (str_skip(&line, "pkgname = ") || str_skip(&line, "pkgver = "))
			buf_printf(&identity, "%.*s ", STR_ARG(line));
	return buf_text(&identity);
}

const struct pkg_manager pkg_apk = {
	.program = "apk",
	.os_family = "Alpine",
	.order = version_order_apk,
	.database = WORDS(APK_INSTALLED),
	.configuration =
	    WORDS("/etc/apk/repositories", "/etc/apk/repositories.d/", "/etc/apk/keys/"),
	.busy = WORDS("Unable to lock database: temporary error",
	    "Unable to lock database: Resource temporarily"),
	.suffix = ".apk",
	.pins_versions = true,
	.read = apk_read,
	.refresh = apk_refresh,
	.available = apk_available,
	.install = apk_install,
	.remove = apk_remove,
	.upgrades = apk_upgrades,
	.upgrade = apk_upgrade,
	.holds = apk_holds,
	.set_hold = apk_set_hold,
	.identify = apk_identify,
	.owner = apk_owner,
	.provider = apk_provider,
	.files = apk_files,
};
