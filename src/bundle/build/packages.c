#include <fcntl.h>
#include <sys/stat.h>

#include "base/arena.h"
#include "base/err.h"
#include "base/fs.h"
#include "base/path.h"
#include "base/proc.h"
#include "base/str.h"
#include "base/words.h"
#include "bundle/build/packages.h"
#include "bundle/format/tree.h"
#include "data/container.h"
#include "data/value.h"

/* The index holds each file's time, so it is made from copies that have none. */
static int
copy_without_time(const char *from, const char *to, struct err *e)
{
	int fd = open(to, O_WRONLY | O_CREAT | O_EXCL | O_CLOEXEC, 0600);
	int rc = fd < 0 ? err_sys(e, "cannot create %s", to) : fs_stream(from, sink_to_fd(&fd), e);

	if (rc == 0 && futimens(fd, (const struct timespec[2]){ { 0 } }) < 0)
		rc = err_sys(e, "cannot write %s", to);
	fd_close(&fd);
	return rc;
}

/* apt's index is made on the host. dnf needs one that only createrepo_c can make. */
static int
add_rpm_index(struct arena *ar, struct value *members, const char *copies, struct err *e)
{
	struct proc_spec spec = { .argv = WORDS("createrepo_c", "--quiet", "--no-database",
				      "--revision", "1", "--set-timestamp-to-revision", copies),
		.die_with_parent = true };
	const char *index = path_join(ar, copies, "repodata");
	struct proc_result result;

	if (proc_run(ar, &spec, &result, e) < 0)
		return err_wrap(e, "--packages needs createrepo_c for .rpm files");
	if (result.status != 0)
		return err_set(e, "createrepo_c failed: %s", result.err.ptr);
	char **names = fs_list(ar, index, e);

	for (; names != NULL && *names != NULL; names++)
		dict_set_text(members, path_join(ar, TREE_PACKAGES "/repodata", *names),
		    path_join(ar, index, *names));
	return names != NULL ? 0 : -1;
}

int
bundle_add_packages(
    struct arena *ar, const char *dir, const char *work, struct value *members, struct err *e)
{
	const char *copies = path_join(ar, work, "rpms");
	char **names = fs_list(ar, dir, e);
	size_t before = members->len;

	for (; names != NULL && *names != NULL; names++) {
		const char *path = path_join(ar, dir, *names);
		bool is_rpm = str_ends(str_of(path), ".rpm");

		if (!is_rpm && !str_ends(str_of(path), ".deb"))
			continue;
		/* apt would take the %3a that it writes for an epoch's colon for an escape. */
		dict_set_text(members,
		    path_join(ar, TREE_PACKAGES,
			is_rpm ? *names : str_replace(ar, str_of(*names), "%", "_")),
		    path);
		if (is_rpm &&
		    (fs_make_dirs(copies, 0700, e) < 0 ||
			copy_without_time(path, path_join(ar, copies, *names), e) < 0))
			return -1;
	}
	if (names == NULL || members->len == before)
		return names == NULL ? -1 : err_set(e, "%s holds no .deb or .rpm file", dir);
	return fs_is_dir(copies) ? add_rpm_index(ar, members, copies, e) : 0;
}
