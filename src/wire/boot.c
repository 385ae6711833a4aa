#include "wire/boot.h"
#include <string.h>

#include "base/arena.h"
#include "base/file_version.h"
#include "base/fs.h"
#include "base/process_table.h"
#include "base/str.h"

const char *
boot_name(struct arena *ar, struct str id, struct str init)
{
	struct str start = process_start_ticks(init);

	return str_printf(ar, "%.*s/%.*s", STR_ARG(id), STR_ARG(start));
}

const char *
boot_of_this_machine(struct arena *ar)
{
	const char *init = fs_read_optional(ar, "/proc/1/stat");

	return boot_name(ar, str_of(file_version_kernel(ar)), str_of(init != NULL ? init : ""));
}

struct str
boot_kernel(const char *name)
{
	return (struct str){ name, strcspn(name, "/") };
}

bool
boot_differs(const char *old, const char *new)
{
	struct str olds = str_of(old);
	struct str news = str_of(new);
	struct str before;
	struct str now;

	while (str_next_field(&olds, "/", &before) && str_next_field(&news, "/", &now))
		if (before.len > 0 && now.len > 0 && !str_equal(before, now))
			return true;
	return false;
}
