/* The grains that describe the distribution, under the names that formulas know from Salt. */

#include <elf.h>
#include <fcntl.h>
#include <string.h>
#include <unistd.h>

#include "base/ascii.h"
#include "base/buf.h"
#include "base/encode.h"
#include "base/fs.h"
#include "base/macros.h"
#include "base/regex.h"
#include "base/str.h"
#include "base/words.h"
#include "data/container.h"
#include "data/show.h"
#include "data/value.h"
#include "thin/agent.h"
#include "thin/grains/collectors.h"
#include "thin/tool.h"

#define SHORT_NAME_LENGTH 10

/* Salt goes by os-release alone for these IDs, and by older rules for all others. */
static const char modern_ids[] = "almalinux astra debian linuxmint mendel pop rocky ubuntu";

/* By the start of the name, in lower case and without spaces or the word Linux. */
static const char *const os_names[][2] = {
	{ "alibabaclo", "Alinux" },
	{ "almalinux", "AlmaLinux" },
	{ "alt", "ALT" },
	{ "amazonami", "Amazon" },
	{ "archarm", "Arch ARM" },
	{ "astra(orel", "AstraLinuxCE" },
	{ "astra(smol", "AstraLinuxSE" },
	{ "cloudlinux", "CloudLinux" },
	{ "cloudserve", "CloudLinux" },
	{ "enterprise", "OEL" },
	{ "fedoraremi", "Fedora" },
	{ "gentoobase", "Gentoo" },
	{ "linuxmint", "Mint" },
	{ "manjarolin", "Manjaro" },
	{ "neon", "KDE neon" },
	{ "oracleserv", "OEL" },
	{ "pidora", "Fedora" },
	{ "pop!_os", "Pop" },
	{ "redhatente", "RedHat" },
	{ "scientific", "ScientificLinux" },
	{ "sles", "SUSE" },
	{ "slesexpand", "RES" },
	{ "univention", "Univention" },
	{ "void", "Void" },
};

/* A distribution that is in none of these is a family of its own. */
static const char *const families[][2] = {
	{ "Arch", "Antergos,Arch ARM,EndeavourOS,Manjaro,Manjaro ARM,Manjaro-ARM" },
	{ "Debian",
	    "antiX,AstraLinuxCE,AstraLinuxSE,Cumulus,Deepin,Devuan,elementary,elementary OS,"
	    "GCEL,IDMS,Kali,KDE neon,Linaro,Mendel,Mint,OSMC,Parrot OS,Pop,Raspbian,Trisquel,"
	    "TurnKey,Ubuntu,Univention" },
	{ "Gentoo", "Funtoo" },
	{ "RedHat",
	    "Alinux,AlmaLinux,ALT,Amazon,CentOS,CentOS Stream,Chapeau,CloudLinux,FedBerry,"
	    "Fedora,GoOSe,Korora,OEL,openEuler,OVS,RES,Rocky,Sangoma,ScientificLinux,"
	    "Virtuozzo,VMware Photon OS,XCP,XCP-ng,XenServer" },
	{ "Suse",
	    "openSUSE,openSUSE Leap,openSUSE Tumbleweed,SL-Micro,SLED,SLES_SAP,SUSE,"
	    "SUSE Enterprise Server" },
};

/* The NAME=value lines of a file, as a dict. */
static struct value *
read_assignments(struct arena *ar, const char *path)
{
	const char *text = fs_read_optional(ar, path);
	struct str rest = str_of(text != NULL ? text : "");
	struct value *fields = dict_new(ar);
	struct str line;
	struct str name;
	struct err ignored;

	while (str_next_line(&rest, &line)) {
		const char **words =
		    str_cut(line, "=", &name, &line) ? shell_split(ar, line, &ignored) : NULL;
		struct buf joined = buf_new(ar);

		if (words == NULL)
			continue;
		for (; *words != NULL; words++) {
			buf_separate(&joined, " ");
			buf_add_text(&joined, *words);
		}
		dict_put(fields, value_str(ar, name), value_str(ar, str_trim(buf_str(&joined))));
	}
	return fields;
}

static const char *
text_or(const struct value *fields, const char *name, const char *fallback)
{
	const char *text = dict_text(fields, name);

	return text != NULL && *text != '\0' ? text : fallback;
}

/* What stands in the brackets of "9.2 (Blue Onyx)", or `fallback`. */
static const char *
bracketed(struct arena *ar, const char *text, const char *fallback)
{
	struct str before;
	struct str inside;

	if (!str_cut(str_of(text), "(", &before, &inside) ||
	    !str_cut(inside, ")", &inside, &before))
		return fallback;
	return str_dup(ar, inside);
}

/* A line such as "CentOS Linux release 7.9.2009 (Core)", in the terms of os-release. */
static struct value *
read_release_line(struct arena *ar)
{
	const char *line = fs_read_optional(ar, "/etc/redhat-release");
	struct value *fields = dict_new(ar);
	struct str name;
	struct str rest;
	struct str version;

	if (line == NULL || !str_cut(str_of(line), " release ", &name, &rest) ||
	    !str_next_word(&rest, &version))
		return fields;
	dict_set(fields, "NAME", value_str(ar, name));
	dict_set(fields, "VERSION_ID", value_str(ar, version));
	dict_set_text(fields, "VERSION_CODENAME", bracketed(ar, line, ""));
	return fields;
}

static const char *
os_name(struct arena *ar, const char *full_name)
{
	struct err ignored;
	struct regex *linux_word =
	    regex_compile(ar, STR("\\W(gnu/)?linux"), REGEX_IGNORECASE | REGEX_BYTES, &ignored);
	struct buf plain = buf_new(ar);

	if (linux_word == NULL ||
	    regex_replace(linux_word, str_of(full_name), STR(""), 0, &plain, &ignored) < 0)
		return full_name;
	struct str name = str_trim(buf_str(&plain));
	const char *key = str_ascii_lower(
	    ar, str_slice(str_of(str_replace(ar, name, " ", "")), 0, SHORT_NAME_LENGTH));
	for (size_t i = 0; i < COUNT_OF(os_names); i++)
		if (strcmp(key, os_names[i][0]) == 0)
			return os_names[i][1];
	return str_dup(ar, name);
}

static const char *
family_of(struct arena *ar, const char *os)
{
	for (size_t i = 0; i < COUNT_OF(families); i++)
		if (list_has_text(list_split(ar, value_text(ar, families[i][1]), ","), os))
			return families[i][0];
	return os;
}

/* Returns whether /etc/lsb-release names the distribution; os-release stands in if it does not. */
static bool
add_lsb(struct arena *ar, struct value *grains, const struct value *release)
{
	const struct value *lsb = read_assignments(ar, "/etc/lsb-release");
	const char *codename = dict_text(release, "VERSION_CODENAME");

	for (size_t i = 0; i < lsb->len; i++)
		if (str_among(lsb->keys[i]->str.ptr,
			"DISTRIB_ID DISTRIB_RELEASE DISTRIB_CODENAME DISTRIB_DESCRIPTION") &&
		    value_truthy(lsb->items[i]))
			dict_set(grains,
			    str_printf(ar, "lsb_%s", str_ascii_lower(ar, lsb->keys[i]->str)),
			    lsb->items[i]);
	if (dict_get(grains, "lsb_distrib_id") != NULL)
		return true;
	dict_set_text(grains, "lsb_distrib_id", text_or(release, "NAME", "Linux"));
	if (dict_get(release, "VERSION_ID") != NULL)
		dict_set(grains, "lsb_distrib_release", dict_get(release, "VERSION_ID"));
	dict_set_text(grains, "lsb_distrib_codename",
	    codename != NULL ? codename : text_or(release, "PRETTY_NAME", ""));
	return false;
}

/* SUSE's products share one `os`, and are told apart by `osfullname`. */
static void
rename_suse(struct arena *ar, struct value *grains, const struct value *release)
{
	const struct value *cpe = list_split(ar, dict_get(release, "CPE_NAME"), ":");
	size_t vendor = cpe->len > 1 && value_is_text(cpe->items[1], "2.3") ? 3 : 2;

	if (cpe->len <= vendor + 2 || !str_among(cpe->items[vendor]->str.ptr, "suse opensuse"))
		return;
	dict_set_text(grains, "os", "SUSE");
	if (value_is_text(dict_get(release, "NAME"), "openSUSE Leap"))
		dict_set_text(grains, "osfullname", "Leap");
	else if (value_is_text(dict_get(release, "VERSION"), "Tumbleweed"))
		dict_set_text(grains, "osfullname", "Tumbleweed");
	if (value_is_text(cpe->items[vendor], "opensuse") &&
	    !value_is_text(cpe->items[vendor + 2], "*"))
		dict_set(grains, "lsb_distrib_release", cpe->items[vendor + 2]);
}

static void
add_version_by_lsb(struct arena *ar, struct value *grains, const struct value *release)
{
	const char *codename = text_or(grains, "lsb_distrib_codename", NULL);
	const char *version = text_or(release, "VERSION_ID", "");

	/* These have only the major number in os-release. */
	if (codename != NULL && str_starts(str_of(codename), "CentOS Linux")) {
		dict_take(grains, "lsb_distrib_release");
		version = text_or(read_release_line(ar), "VERSION_ID", version);
	}
	if (codename == NULL || strstr(codename, "Red Hat") != NULL)
		codename = dict_get(release, "VERSION_CODENAME") != NULL ?
		    dict_text(release, "VERSION_CODENAME") :
		    bracketed(ar, text_or(release, "VERSION", ""), "");
	dict_set_text(grains, "osrelease", text_or(grains, "lsb_distrib_release", version));
	dict_set_text(grains, "oscodename", codename);
}

static void
add_version_by_os_release(struct arena *ar, struct value *grains, const struct value *release)
{
	const char *codename = bracketed(ar, text_or(release, "VERSION", ""), NULL);

	if (value_is_text(dict_get(release, "ID"), "astra"))
		codename = dict_text(release, "VARIANT_ID");
	dict_set_text(grains, "osrelease", text_or(release, "VERSION_ID", NULL));
	dict_set_text(grains, "oscodename", text_or(release, "VERSION_CODENAME", codename));
}

static void
add_version_parts(struct arena *ar, struct value *grains)
{
	const char *os = dict_text(grains, "os");
	const char *version = text_or(grains, "osrelease", NULL);
	struct value *parts = container_new(ar, VALUE_TUPLE);
	struct str part;
	int64_t number;

	if (version == NULL)
		return;
	for (struct str rest = str_of(version); str_next_field(&rest, ".", &part);)
		list_add(parts,
		    str_only(part, ASCII_DIGITS) && str_to_int(part, 10, &number) ?
			value_int(ar, number) :
			value_str(ar, part));
	dict_set(grains, "osrelease_info", parts);
	if (parts->items[0]->kind == VALUE_INT)
		dict_set(grains, "osmajorrelease", parts->items[0]);
	dict_set(grains, "osfinger",
	    value_printf(ar, "%s-%s",
		str_among(os, "Debian Raspbian") ? os : dict_text(grains, "osfullname"),
		str_among(os, "NixOS Pop Ubuntu") ? version :
						    value_show_text(ar, parts->items[0])));
}

/* dpkg's architecture, which need not be the kernel's, is the one that it was built for. */
static const char *
architecture_of_dpkg(void)
{
	int fd = open("/usr/bin/dpkg", O_RDONLY | O_CLOEXEC);
	Elf32_Ehdr header; /* the same as the 64-bit one, as far as it is read here */
	bool complete = fd >= 0 && read(fd, &header, sizeof(header)) == (ssize_t)sizeof(header);

	fd_close(&fd);
	if (!complete || memcmp(header.e_ident, ELFMAG, SELFMAG) != 0 ||
	    header.e_ident[EI_CLASS] != ELFCLASS64)
		return NULL;
	if (header.e_machine == EM_X86_64)
		return "amd64";
	return header.e_machine == EM_AARCH64 ? "arm64" : NULL;
}

void
grains_ask_dpkg(struct task *t, struct value *grains)
{
	const char *architecture = tool_output_optional(t, WORDS("dpkg", "--print-architecture"));

	dict_set_text(grains, "osarch",
	    architecture != NULL ? architecture : dict_text(t->agent->grains, "cpuarch"));
}

void
grains_add_os(struct task *t, struct value *grains)
{
	struct arena *ar = t->arena;
	const struct value *release = read_assignments(ar, "/etc/os-release");

	if (release->len == 0)
		release = read_assignments(ar, "/usr/lib/os-release");
	if (release->len == 0)
		release = read_release_line(ar);
	bool has_lsb = add_lsb(ar, grains, release);
	const char *full_name = text_or(release, "NAME", dict_text(grains, "lsb_distrib_id"));

	dict_set_text(grains, "osfullname", full_name);
	dict_set_text(grains, "os", os_name(ar, full_name));
	if (!has_lsb)
		rename_suse(ar, grains, release);
	if (str_among(text_or(release, "ID", "linux"), modern_ids))
		add_version_by_os_release(ar, grains, release);
	else
		add_version_by_lsb(ar, grains, release);
	add_version_parts(ar, grains);

	const char *family = family_of(ar, dict_text(grains, "os"));
	/* The distributions that go by os-release alone all belong to one of two families. */
	if (str_among(text_or(release, "ID", "linux"), modern_ids))
		family =
		    str_among(dict_text(release, "ID"), "almalinux rocky") ? "RedHat" : "Debian";
	const char *architecture =
	    strcmp(family, "Debian") == 0 ? architecture_of_dpkg() : dict_text(grains, "cpuarch");
	dict_set_text(grains, "os_family", family);
	if (architecture != NULL)
		dict_set_text(grains, "osarch", architecture);
}
