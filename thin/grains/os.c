/* By the ID in os-release. */

#include <string.h>

#include "base/encode.h"
#include "base/fs.h"
#include "base/macros.h"
#include "base/str.h"
#include "data/container.h"
#include "data/value.h"
#include "data/yaml.h"
#include "thin/agent.h"
#include "thin/grains/grains.h"

static const struct distribution {
	const char *id;
	const char *os;
	const char *family;
} distributions[] = {
	{ "alpine", "Alpine", "Alpine" },
	{ "arch", "Arch", "Arch" },
	{ "debian", "Debian", "Debian" },
	{ "fedora", "Fedora", "RedHat" },
	{ "rhel", "RedHat", "RedHat" },
	{ "sles", "SUSE", "Suse" },
	{ "ubuntu", "Ubuntu", "Debian" },
};

static const char *
field(struct arena *ar, const char *os_release, const char *name)
{
	struct str rest = str_of(os_release != NULL ? os_release : "");
	struct str line;
	struct err ignored;

	while (str_next_line(&rest, &line)) {
		const char **words = str_skip(&line, name) && str_skip(&line, "=") ?
		    shell_split(ar, line, &ignored) :
		    NULL;

		if (words != NULL && words[0] != NULL)
			return words[0];
	}
	return "";
}

void
grains_add_os(struct task *t, struct value *grains)
{
	struct arena *ar = t->arena;
	const char *os_release = fs_read_optional(ar, "/etc/os-release");
	const char *release = field(ar, os_release, "VERSION_ID");
	const char *machine = dict_text(grains, "cpuarch");
	struct distribution own = { field(ar, os_release, "ID"), field(ar, os_release, "NAME"),
		field(ar, os_release, "NAME") };
	struct value *numbers = list_split(ar, value_text(ar, release), ".");

	for (size_t i = 0; i < COUNT_OF(distributions); i++)
		if (strcmp(own.id, distributions[i].id) == 0)
			own = distributions[i];
	for (size_t i = 0; i < numbers->len; i++)
		container_replace(numbers, i, yaml_argument(ar, numbers->items[i]->str));
	dict_set_text(grains, "os", own.os);
	dict_set_text(grains, "os_family", own.family);
	dict_set_text(grains, "oscodename", field(ar, os_release, "VERSION_CODENAME"));
	dict_set_text(grains, "osrelease", release);
	dict_set(grains, "osrelease_info", numbers);
	if (numbers->len > 0)
		dict_set(grains, "osmajorrelease", numbers->items[0]);
	dict_set(grains, "osfinger", value_printf(ar, "%s-%s", own.os, release));
	if (strcmp(own.family, "Debian") == 0 && str_among(machine, "x86_64 aarch64"))
		machine = strcmp(machine, "x86_64") == 0 ? "amd64" : "arm64";
	dict_set_text(grains, "osarch", machine);
}
