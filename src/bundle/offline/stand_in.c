#include "base/arena.h"
#include "base/err.h"
#include "base/fs.h"
#include "base/str.h"
#include "bundle/offline/downloads.h"
#include "bundle/offline/servers.h"
#include "bundle/offline/stand_in.h"
#include "data/container.h"
#include "data/value.h"
#include "sls/compile/high.h"
#include "sls/host/host.h"
#include "wire/packed_git.h"

static struct value *
missing_downloads(struct sls_host *h, const struct lows *lows)
{
	struct arena *ar = h->notes;
	const struct value *downloads = downloads_of(ar, h, lows);
	struct value *lines = list_new(ar);

	for (size_t i = 0; i < downloads->len; i++) {
		const struct value *urls = dict_get(downloads->items[i], "urls");

		if (downloads_find(ar, h->offline.downloads, urls) == NULL)
			list_add(lines,
			    value_printf(ar, "%s: %s is not packed in the bundle",
				dict_text(downloads->items[i], "where"),
				downloads_shown(ar, urls)));
	}
	return lines;
}

static struct value *
refusals(struct sls_host *h, const struct lows *lows)
{
	struct value *lines = missing_downloads(h, lows);
	const struct value *servers = h->offline.allow_network ?
	    list_new(h->notes) :
	    servers_unmet(h->notes, h->offline.downloads, servers_needed(h->notes, lows));

	if (lines->len > 0)
		list_add_text(lines,
		    "Nothing was changed. Get these with \"thin-bundle fetch --url\", and build "
		    "again.");
	list_extend(lines, servers);
	if (servers->len > 0)
		list_add_text(lines,
		    "Nothing was changed. If this host can reach those servers, run the bundle "
		    "with --allow-network.");
	return lines;
}

static int
download(
    const struct sls_host *h, struct arena *ar, const char *url, struct sink sink, struct err *e)
{
	const char *path =
	    downloads_find(ar, h->offline.downloads, list_of(ar, value_text(ar, url)));

	if (path == NULL && str_starts(str_of(url), PACKED_GIT_PREFIX))
		return 0;
	return path != NULL ? fs_stream(path, sink, e) :
			      err_set(e, "it is not packed in the bundle");
}

const struct sls_stand_in bundle_stand_in = { refusals, download };
