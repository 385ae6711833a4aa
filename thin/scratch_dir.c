#include <sys/stat.h>

#include "base/err.h"
#include "base/path.h"
#include "base/random.h"
#include "thin/agent.h"
#include "thin/scratch_dir.h"

const char *
scratch_dir_new(struct task *t)
{
	const char *dir = path_join(t->arena, t->agent->run_dir, random_hex(t->arena, 6));

	if (mkdir(dir, 0700) < 0 || chmod(dir, 0700) < 0)
		return err_null_sys(t->err, "cannot create the directory %s", dir);
	return dir;
}
