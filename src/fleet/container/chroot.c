#include <errno.h>
#include <fcntl.h>
#include <linux/capability.h>
#include <sched.h>
#include <string.h>
#include <sys/mount.h>
#include <sys/prctl.h>
#include <sys/syscall.h>
#include <sys/wait.h>
#include <unistd.h>

#include "base/arena.h"
#include "base/err.h"
#include "base/exit_status.h"
#include "base/fs.h"
#include "base/str.h"
#include "base/words.h"
#include "fleet/container/chroot.h"
#include "fleet/container/image.h"

#define BIT(capability) (UINT64_C(1) << (capability))
/* What installing packages and managing files and accounts takes. */
#define KEPT_CAPABILITIES \
	(BIT(CAP_AUDIT_WRITE) | BIT(CAP_CHOWN) | BIT(CAP_DAC_OVERRIDE) | BIT(CAP_FOWNER) | \
	    BIT(CAP_FSETID) | BIT(CAP_IPC_LOCK) | BIT(CAP_IPC_OWNER) | BIT(CAP_KILL) | \
	    BIT(CAP_LINUX_IMMUTABLE) | BIT(CAP_MKNOD) | BIT(CAP_NET_BIND_SERVICE) | \
	    BIT(CAP_NET_RAW) | BIT(CAP_SETFCAP) | BIT(CAP_SETGID) | BIT(CAP_SETPCAP) | \
	    BIT(CAP_SETUID) | BIT(CAP_SYS_CHROOT) | BIT(CAP_SYS_PTRACE) | BIT(CAP_SYS_RESOURCE))

bool
chroot_is_helper(int argc, char **argv)
{
	return argc > 3 && strcmp(argv[1], CHROOT_HELPER_OPTION) == 0;
}

static _Noreturn void
fail(const struct err *e)
{
	fd_write(STDERR_FILENO, str_of(e->text));
	_exit(1);
}

/* A program that root starts gets the bounding set, and the inheritable one. */
static int
drop_capabilities(struct err *e)
{
	struct __user_cap_header_struct header = { _LINUX_CAPABILITY_VERSION_3, 0 };
	struct __user_cap_data_struct sets[_LINUX_CAPABILITY_U32S_3] = { 0 };

	for (int number = 0; prctl(PR_CAPBSET_READ, number) >= 0; number++)
		if ((KEPT_CAPABILITIES & BIT(number)) == 0 && prctl(PR_CAPBSET_DROP, number) < 0)
			return err_sys(e, "cannot drop a capability");
	if (syscall(SYS_capget, &header, sets) < 0)
		return err_sys(e, "cannot read the capabilities");
	sets[0].inheritable = sets[1].inheritable = 0;
	return syscall(SYS_capset, &header, sets) < 0 ? err_sys(e, "cannot drop a capability") : 0;
}

static int
change_root(int dir, struct err *e)
{
	return fchdir(dir) < 0 || chroot(".") < 0 ? err_sys(e, "cannot change the root") : 0;
}

static _Noreturn void
run_command(int root, char **command)
{
	const char *const *environment = WORDS(ROOT_ENVIRONMENT, "SYSTEMD_OFFLINE=1");
	struct err e;

	setsid();
	if (change_root(root, &e) == 0 && drop_capabilities(&e) == 0) {
		execve(command[0], command, (char *const *)environment);
		/* image_enter() has seen the file itself. */
		if (errno == ENOENT)
			err_format(
			    &e, "the image lacks the dynamic loader that its %s needs", command[0]);
		else if (errno == ENOEXEC)
			err_format(&e,
			    "the image's %s is no program for this machine; another architecture "
			    "needs qemu-user-static",
			    command[0]);
		else
			err_format_sys(&e, "cannot run the image's %s", command[0]);
	}
	fail(&e);
}

/* Only the command may hold the connection, or the master would not see its end. */
static int
await_child(pid_t child)
{
	int status = 0;

	close(STDIN_FILENO);
	close(STDOUT_FILENO);
	for (pid_t ended = 0; ended != child && (ended >= 0 || errno == EINTR);)
		ended = wait(&status);
	return WIFEXITED(status) ? WEXITSTATUS(status) : EXIT_SIGNAL_BASE + WTERMSIG(status);
}

/*
 * The first process of the namespace. It has a session of its own, and so outlives the master until
 * the janitor has cleaned up. When it ends, the kernel ends all others.
 */
static _Noreturn void
run_init(const char *dir, char **command)
{
	struct image image = { .arena = arena_new() };
	struct err e;

	setsid();
	if (image_enter(&image, dir, &e) < 0)
		fail(&e);
	/* Programs tell a chroot by a root that is not that of process 1. */
	int elsewhere = open("/proc/sys", O_PATH | O_CLOEXEC);
	pid_t child = change_root(elsewhere, &e) == 0 ? fork() : -1;

	if (child == 0)
		run_command(image.root, command);
	int status = child > 0 ? await_child(child) : err_sys(&e, "cannot start a process");

	if (change_root(image.root, &e) < 0 || image_leave(&image, &e) < 0 || status < 0)
		fail(&e);
	_exit(status);
}

void
chroot_run_helper(char **argv)
{
	pid_t init = -1;
	struct err e;

	if (geteuid() != 0)
		err_format(&e, "only root can work in a chroot");
	else if (unshare(CLONE_NEWNS | CLONE_NEWPID | CLONE_NEWUTS | CLONE_NEWIPC) < 0 ||
	    mount("none", "/", NULL, MS_REC | MS_PRIVATE, NULL) < 0 || (init = fork()) < 0)
		err_format_sys(&e, "cannot make the namespaces for a chroot");
	if (init == 0)
		run_init(argv[2], argv + 3);
	if (init < 0)
		fail(&e);
	_exit(await_child(init));
}
