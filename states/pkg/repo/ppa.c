#include "base/ascii.h"
#include "base/err.h"
#include "base/fs.h"
#include "base/str.h"
#include "data/container.h"
#include "data/json.h"
#include "data/value.h"
#include "states/pkg/managers/fetch.h"
#include "states/pkg/managers/manager.h"
#include "states/pkg/repo/ppa.h"

#define NAME_LETTERS ASCII_ALNUM "+-._"

struct archive {
	const char *owner;
	const char *name;
};

static int
parse(struct pkg *p, const char *ppa, struct archive *archive)
{
	struct str rest = str_of(ppa);
	bool marked = str_skip(&rest, "ppa:");
	struct str owner;

	if (!str_cut(rest, "/", &owner, &rest))
		rest = STR("ppa");
	*archive = (struct archive){ str_dup(p->arena, owner), str_dup(p->arena, rest) };
	if (!marked || !str_only(owner, NAME_LETTERS) || !str_only(rest, NAME_LETTERS))
		return err_set(p->err, "'%s' is not of the form ppa:OWNER/NAME", ppa);
	return 0;
}

bool
ppa_available(struct pkg *p)
{
	const char *os = dict_text(p->task->agent->grains, "os");

	return os != NULL && str_among(os, "Ubuntu Mint neon Pop");
}

/* A derivative has names of its own for its releases, and also says which of Ubuntu's it is on. */
static const char *
release(struct pkg *p)
{
	const char *text = fs_read_optional(p->arena, "/etc/os-release");
	struct str line;

	for (struct str rest = str_of(text != NULL ? text : ""); str_next_line(&rest, &line);)
		if (str_skip(&line, "UBUNTU_CODENAME="))
			return str_replace(p->arena, line, "\"", "");
	const char *codename = dict_text(p->task->agent->grains, "oscodename");
	return codename != NULL ? codename : "";
}

const char *
ppa_line(struct pkg *p, const char *ppa, const char *auth)
{
	struct archive archive;

	if (!ppa_available(p))
		return err_null(
		    p->err, "%s: such archives are only for Ubuntu and its derivatives", ppa);
	if (parse(p, ppa, &archive) < 0)
		return NULL;
	const char *site = auth != NULL ?
	    str_printf(p->arena, "https://%s@private-ppa.launchpad.net", auth) :
	    "http://ppa.launchpad.net";

	return str_printf(
	    p->arena, "deb %s/%s/%s/ubuntu %s main", site, archive.owner, archive.name, release(p));
}

const char *
ppa_file(struct pkg *p, const char *ppa)
{
	struct archive archive;

	parse(p, ppa, &archive);
	return str_printf(p->arena, "/etc/apt/sources.list.d/%s-%s-%s.list", archive.owner,
	    archive.name, release(p));
}

struct value *
ppa_key_ids(struct pkg *p, const char *ppa)
{
	struct archive archive;
	struct str text;

	if (parse(p, ppa, &archive) < 0)
		return NULL;
	const char *url = str_printf(
	    p->arena, "https://launchpad.net/api/1.0/~%s/+archive/%s", archive.owner, archive.name);
	const struct value *info =
	    pkg_fetch(p, url, &text) < 0 ? NULL : json_parse(p->arena, text, url, p->err);

	if (info == NULL)
		return err_null_wrap(p->err, "ask Launchpad about %s", ppa);
	struct value *fingerprint = dict_get(info, "signing_key_fingerprint");
	if (!value_is(fingerprint, VALUE_STR))
		return err_null(p->err, "Launchpad names no key for %s; set keyid", ppa);
	return list_of(p->arena, fingerprint);
}
