#include <string.h>

#include "base/buf.h"
#include "base/macros.h"
#include "sls/pillar/external.h"

static const struct external_pillar externals[] = {
	{ "file_tree", file_tree_pillar },
	{ "git", git_pillar },
};

const struct external_pillar *
external_find(const char *name)
{
	for (size_t i = 0; i < COUNT_OF(externals); i++)
		if (strcmp(externals[i].name, name) == 0)
			return &externals[i];
	return NULL;
}

const char *
external_names(struct arena *ar)
{
	struct buf names = buf_new(ar);

	for (size_t i = 0; i < COUNT_OF(externals); i++)
		buf_printf(&names, "%s%s", i > 0 ? ", " : "", externals[i].name);
	return buf_str(&names).ptr;
}
