#include <errno.h>
#include <fcntl.h>
#include <string.h>
#include <sys/file.h>
#include <sys/mount.h>
#include <sys/stat.h>
#include <sys/sysmacros.h>
#include <unistd.h>

#include "base/arena.h"
#include "base/err.h"
#include "base/fs.h"
#include "base/macros.h"
#include "base/path.h"
#include "base/str.h"
#include "base/words.h"
#include "fleet/container/image.h"

#define RESOLVER "/etc/resolv.conf"
/* Debian's packages ask this program before they start a service. */
#define POLICY "/usr/sbin/policy-rc.d"
#define OWN_POLICY "/run/thinctl-policy-rc.d"
#define INERT (MS_NOSUID | MS_NODEV | MS_NOEXEC)

static const struct {
	const char *type;
	const char *path;
	unsigned long flags;
	const char *options;
} mounts[] = {
	{ "proc", "/proc", INERT, NULL },
	{ "sysfs", "/sys", INERT | MS_RDONLY, NULL },
	{ "tmpfs", "/dev", MS_NOSUID, "mode=755" },
	{ "devpts", "/dev/pts", MS_NOSUID | MS_NOEXEC, "newinstance,ptmxmode=666,mode=620" },
	{ "tmpfs", "/dev/shm", MS_NOSUID | MS_NODEV, "mode=1777" },
	/* It is empty, so nothing finds a running systemd or a daemon's socket. */
	{ "tmpfs", "/run", MS_NOSUID | MS_NODEV, "mode=755" },
	{ "tmpfs", "/run/lock", INERT, "mode=1777" },
};

/* No disk, clock or console is among them. */
static const struct {
	const char *path;
	unsigned major;
	unsigned minor;
} devices[] = {
	{ "/dev/null", 1, 3 },
	{ "/dev/zero", 1, 5 },
	{ "/dev/full", 1, 7 },
	{ "/dev/random", 1, 8 },
	{ "/dev/urandom", 1, 9 },
	{ "/dev/tty", 5, 0 },
};

static const char *const links[][2] = {
	{ "/dev/fd", "/proc/self/fd" },
	{ "/dev/stdin", "/proc/self/fd/0" },
	{ "/dev/stdout", "/proc/self/fd/1" },
	{ "/dev/stderr", "/proc/self/fd/2" },
	{ "/dev/ptmx", "pts/ptmx" },
};

static int
bind_read_only(const char *source, const char *path, struct err *e)
{
	if (mount(source, path, NULL, MS_BIND, NULL) < 0 ||
	    mount(source, path, NULL, MS_BIND | MS_REMOUNT | MS_RDONLY, NULL) < 0)
		return err_sys(e, "cannot mount on %s", path);
	return 0;
}

/* Root can write to these without any capability. */
static int
protect_kernel(struct err *e)
{
	for (const char *const *path = WORDS("/proc/sys", "/proc/sysrq-trigger", "/proc/acpi",
		 "/proc/bus", "/proc/fs", "/proc/irq", "/proc/scsi");
	     *path != NULL; path++)
		if (fs_exists(*path) && bind_read_only(*path, *path, e) < 0)
			return -1;
	return 0;
}

static int
mount_all(struct err *e)
{
	for (size_t i = 0; i < COUNT_OF(mounts); i++)
		if ((mkdir(mounts[i].path, 0755) < 0 && errno != EEXIST) ||
		    mount(mounts[i].type, mounts[i].path, mounts[i].type, mounts[i].flags,
			mounts[i].options) < 0)
			return err_sys(e, "cannot mount on %s", mounts[i].path);
	for (size_t i = 0; i < COUNT_OF(devices); i++)
		if (mknod(devices[i].path, S_IFCHR, makedev(devices[i].major, devices[i].minor)) <
			0 ||
		    chmod(devices[i].path, 0666) < 0)
			return err_sys(e, "cannot create %s", devices[i].path);
	for (size_t i = 0; i < COUNT_OF(links); i++)
		if (symlink(links[i][1], links[i][0]) < 0)
			return err_sys(e, "cannot create %s", links[i][0]);
	return protect_kernel(e);
}

/* With systemd-resolved and its like, the file is a link into /run, which only a boot fills. */
static int
lend_resolver(struct arena *ar, const char *contents, struct err *e)
{
	const char *link = fs_read_link(ar, RESOLVER, e);
	const char *path = link != NULL ? path_normalize(ar, path_join(ar, "/etc", link)) : "/";

	if (contents == NULL || !path_within(path, "/run"))
		return 0;
	if (fs_make_dirs(path_dirname(ar, path), 0755, e) < 0)
		return -1;
	return fs_replace(path, str_of(str_printf(ar, "%s\n", contents)), 0644, e);
}

static bool
has_own_link(struct arena *ar)
{
	struct err ignored;
	const char *link = fs_read_link(ar, POLICY, &ignored);

	return link != NULL && strcmp(link, OWN_POLICY) == 0;
}

/* If a power cut leaves the link behind, it leads nowhere, and so bans nothing. */
static int
ban_services(struct arena *ar, struct err *e)
{
	if (fs_replace(OWN_POLICY, STR("#!/bin/sh\nexit 101\n"), 0755, e) < 0 ||
	    bind_read_only(OWN_POLICY, OWN_POLICY, e) < 0)
		return -1;
	if (symlink(OWN_POLICY, POLICY) == 0 || errno == ENOENT || errno == EROFS)
		return 0;
	if (errno != EEXIST)
		return err_sys(e, "cannot create %s", POLICY);
	return has_own_link(ar) ? 0 : bind_read_only(OWN_POLICY, POLICY, e);
}

static int
check_directory(const char *dir, struct err *e)
{
	struct stat own;
	struct stat info;

	if (stat(dir, &info) < 0 || stat("/", &own) < 0)
		return err_sys(e, "cannot use %s", dir);
	if (info.st_dev == own.st_dev && info.st_ino == own.st_ino)
		return err_set(e, "%s is this machine's own root; --local works there", dir);
	return 0;
}

/* All happens after the change of root, so that no link in the image can lead out of it. */
int
image_enter(struct image *image, const char *dir, struct err *e)
{
	const char *resolver = fs_read_optional(image->arena, RESOLVER);

	if (check_directory(dir, e) < 0)
		return -1;
	/* Some package managers need the root to be a mount point. */
	if (mount(dir, dir, NULL, MS_BIND | MS_REC, NULL) < 0 || chroot(dir) < 0 ||
	    chdir("/") < 0 || (image->root = open("/", O_RDONLY | O_CLOEXEC)) < 0 ||
	    flock(image->root, LOCK_SH) < 0)
		return err_sys(e, "cannot use %s", dir);
	if (!fs_is_file("/bin/sh"))
		return err_set(e, "%s is no image: it has no /bin/sh", dir);
	umask(022);
	if (mount_all(e) < 0 || lend_resolver(image->arena, resolver, e) < 0 ||
	    ban_services(image->arena, e) < 0)
		return err_wrap(e, "%s", dir);
	return 0;
}

int
image_leave(struct image *image, struct err *e)
{
	/* Of two runs that end at once, the later one then gets the lock. */
	flock(image->root, LOCK_UN);
	if (flock(image->root, LOCK_EX | LOCK_NB) < 0 || !has_own_link(image->arena))
		return 0;
	return unlink(POLICY) < 0 ? err_sys(e, "cannot remove %s", POLICY) : 0;
}
