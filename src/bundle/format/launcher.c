#include <archive.h>
#include <archive_entry.h>

#include "base/arena.h"
#include "base/buf.h"
#include "base/digest.h"
#include "base/err.h"
#include "base/fs.h"
#include "base/macros.h"
#include "base/str.h"
#include "bundle/format/launcher.h"
#include "bundle/format/payload.h"
#include "data/value.h"
#include "fleet/session/thin.h"

/*
 * A shell reads one line at a time, so the third line can check the later ones before they run.
 */
#define OPENING \
	LAUNCHER_START \
	" Check its signature before you run it; \"sh FILE --help\" lists its options.\n" \
	"script=%-8zu && [ \"$(head -c $script <\"$0\" | tail -n +4 | sha256sum)\" = \"%s  -\" ]" \
	" || { echo \"$0: the bundle is damaged or cut short\" >&2; exit 64; }\n"

/* The text of shim/bundle.sh, which the build turns into C. */
extern const char bundle_line[];

static la_ssize_t
collect(UNUSED struct archive *archive, void *out, const void *bytes, size_t size)
{
	buf_add(out, (struct str){ bytes, size });
	return (la_ssize_t)size;
}

static int
add_gzipped(struct buf *out, struct str bytes, struct err *e)
{
	struct archive *archive = archive_write_new();
	struct archive_entry *entry = archive_entry_new();

	archive_entry_set_mode(entry, AE_IFREG | 0700);
	bool built = archive_write_set_format_raw(archive) == ARCHIVE_OK &&
	    archive_write_add_filter_gzip(archive) == ARCHIVE_OK &&
	    archive_write_set_options(archive, "gzip:!timestamp,gzip:compression-level=7") ==
		ARCHIVE_OK &&
	    archive_write_set_bytes_in_last_block(archive, 1) == ARCHIVE_OK &&
	    archive_write_open(archive, out, NULL, collect, NULL) == ARCHIVE_OK &&
	    archive_write_header(archive, entry) == ARCHIVE_OK &&
	    archive_write_data(archive, bytes.ptr, bytes.len) == (la_ssize_t)bytes.len &&
	    archive_write_close(archive) == ARCHIVE_OK;

	if (!built)
		err_format(e, "cannot compress the engine: %s", archive_error_string(archive));
	archive_entry_free(entry);
	archive_write_free(archive);
	return built ? 0 : -1;
}

static int
add_engine(struct buf *table, struct buf *engines, const char *arch, struct err *e)
{
	struct arena *ar = arena_new();
	const char *path = thin_find_program(ar, "thinctl-engine", arch, e);
	size_t start = engines->len;
	struct str engine;
	int rc = path == NULL || fs_read(ar, path, &engine, e) < 0 ?
	    -1 :
	    add_gzipped(engines, engine, e);

	if (rc == 0)
		buf_printf(table, "\n%s %zu %zu %s %s",
		    str_replace(ar, str_of(thin_machines(arch)), " ", ","), start,
		    engines->len - start,
		    digest_of(ar, DIGEST_SHA256, str_from(buf_str(engines), start)),
		    digest_of(ar, DIGEST_SHA256, engine));
	arena_free(ar);
	return rc;
}

int
launcher_build(
    struct arena *ar, const struct value *architectures, struct str *launcher, struct err *e)
{
	struct buf script = buf_new(ar);
	struct buf engines = buf_new(ar);
	struct buf whole = buf_new(ar);

	*launcher = STR("");
	if (architectures->len == 0)
		return 0;
	buf_add_text(&script, "engines=\"");
	for (size_t i = 0; i < architectures->len; i++)
		if (add_engine(&script, &engines, architectures->items[i]->str.ptr, e) < 0)
			return -1;
	buf_printf(&script, "\"\n%s\n", bundle_line);
	const char *digest = digest_of(ar, DIGEST_SHA256, buf_str(&script));

	buf_printf(&whole, OPENING,
	    str_of(str_printf(ar, OPENING, (size_t)0, digest)).len + script.len, digest);
	buf_add(&whole, buf_str(&script));
	buf_add(&whole, buf_str(&engines));
	*launcher = buf_str(&whole);
	return 0;
}
