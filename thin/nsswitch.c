#include "thin/nsswitch.h"
#include "base/err.h"
#include "base/fs.h"
#include "base/str.h"
#include "base/words.h"
#include "data/container.h"
#include "data/value.h"

/* systemd's source asks a service at each socket in one folder, and reads the files in others. */
#define USERDB_SOCKETS "/run/systemd/userdb"
#define USERDB_FILES \
	WORDS("/etc/userdb", "/run/userdb", "/run/host/userdb", "/usr/local/lib/userdb", \
	    "/usr/lib/userdb", "/lib/userdb")
/* These know of no memberships, or only pass on those of the others and of the files. */
#define SERVICES_WITHOUT_MEMBERS \
	"io.systemd.DynamicUser io.systemd.Machine io.systemd.Multiplexer " \
	"io.systemd.NameServiceSwitch io.systemd.DropIn"

struct value *
nsswitch_sources(struct arena *ar, const char *database)
{
	const char *text = fs_read_optional(ar, "/etc/nsswitch.conf");
	struct value *sources = list_new(ar);
	struct str line;
	struct str word;

	for (struct str rest = str_of(text != NULL ? text : ""); str_next_line(&rest, &line);) {
		str_cut(line, "#", &line, &word);
		if (!str_cut(line, ":", &word, &line) || !str_is(str_trim(word), database))
			continue;
		while (str_next_word(&line, &word))
			list_add(sources, value_str(ar, word));
	}
	return sources;
}

static bool
holds_only(struct arena *ar, const char *dir, const char *names)
{
	struct err ignored;
	char **name = fs_list(ar, dir, &ignored);

	if (name == NULL)
		return fs_is_missing(dir);
	while (*name != NULL && str_among(*name, names))
		name++;
	return *name == NULL;
}

static bool
systemd_knows_no_members(struct arena *ar)
{
	for (const char *const *dir = USERDB_FILES; *dir != NULL; dir++)
		if (!holds_only(ar, *dir, ""))
			return false;
	return holds_only(ar, USERDB_SOCKETS, SERVICES_WITHOUT_MEMBERS);
}

bool
nsswitch_groups_are_local(struct arena *ar)
{
	const struct value *sources = nsswitch_sources(ar, "group");

	if (!list_has_text(sources, "files") || nsswitch_sources(ar, "initgroups")->len > 0)
		return false;
	for (size_t i = 0; i < sources->len; i++)
		if (!str_among(sources->items[i]->str.ptr, "files [SUCCESS=merge] systemd"))
			return false;
	return !list_has_text(sources, "systemd") || systemd_knows_no_members(ar);
}
