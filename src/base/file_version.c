#include <stdint.h>
#include <sys/stat.h>

#include "base/arena.h"
#include "base/file_version.h"
#include "base/fs.h"
#include "base/str.h"

const char *
file_version_of(struct arena *ar, const struct stat *info)
{
	return str_printf(ar, "%ju %jd %jd.%ld", (uintmax_t)info->st_ino, (intmax_t)info->st_size,
	    (intmax_t)info->st_ctim.tv_sec, info->st_ctim.tv_nsec);
}

const char *
file_version(struct arena *ar, const char *path)
{
	struct stat info;

	return stat(path, &info) == 0 ? file_version_of(ar, &info) : "";
}

const char *
file_version_kernel(struct arena *ar)
{
	const char *id = fs_read_optional(ar, "/proc/sys/kernel/random/boot_id");

	return id != NULL ? id : "";
}
