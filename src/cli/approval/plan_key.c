#include <errno.h>
#include <sys/stat.h>
#include <unistd.h>

#include "base/arena.h"
#include "base/encode.h"
#include "base/err.h"
#include "base/fs.h"
#include "base/path.h"
#include "base/random.h"
#include "base/str.h"
#include "cli/approval/plan_key.h"
#include "cli/config/config.h"
#include "cli/config/derived.h"
#include "fleet/review/seal.h"

const char *
plan_key_path(const struct config *c)
{
	return path_join(c->arena, derived_pki_dir(c), "thinctl/plan.key");
}

int
plan_key_read(const struct config *c, struct str *key, struct err *e)
{
	const char *path = plan_key_path(c);
	struct stat info;
	struct str text;
	int exists = fs_probe(path, &info, e);

	if (exists <= 0)
		return exists;
	/* Whoever has the key can make a plan, and a plan says what to run, and with which ssh. */
	if (!S_ISREG(info.st_mode) || info.st_uid != geteuid() || (info.st_mode & 077) != 0)
		return err_set(e, "%s must be a file of your own with mode 0600", path);
	if (fs_read_text(c->arena, path, &text, e) < 0)
		return -1;
	text = str_trim(text);
	if (text.len != (size_t)2 * SEAL_KEY_SIZE || !str_only(text, "0123456789abcdef"))
		return err_set(
		    e, "%s must hold %d hexadecimal digits in lower case", path, 2 * SEAL_KEY_SIZE);
	*key = hex_decode(c->arena, text);
	return 1;
}

/* Of two runs that make it at once, the first one's counts for both. */
static int
make_key(struct arena *ar, const char *path, struct err *e)
{
	const char *draft = fs_name_beside(ar, path);
	const char *text = str_printf(ar, "%s\n", random_hex(ar, SEAL_KEY_SIZE));

	if (fs_make_dirs(path_dirname(ar, path_dirname(ar, path)), 0755, e) < 0 ||
	    fs_make_dirs(path_dirname(ar, path), 0700, e) < 0 ||
	    fs_replace(draft, str_of(text), 0600, e) < 0)
		return -1;
	int rc = link(draft, path) < 0 && errno != EEXIST ? err_sys(e, "cannot write %s", path) : 0;

	unlink(draft);
	return rc;
}

int
plan_key_ensure(const struct config *c, struct str *key, struct err *e)
{
	const char *path = plan_key_path(c);

	if (fs_is_missing(path) && make_key(c->arena, path, e) < 0)
		return err_wrap(e, "cannot make the key for plans; set pki_dir");
	int found = plan_key_read(c, key, e);

	return found == 0 ? err_set(e, "%s has vanished", path) : found;
}
