#include <string.h>

#include "base/arena.h"
#include "base/buf.h"
#include "base/str.h"
#include "data/container.h"
#include "python/runtime.h"
#include "sls/python/index.h"
#include "sls/python/provided.h"

/* What a file defines, assigns, imports, or has as a key of a table of names. */
#define NAMED "(?|\\b(?:def|class|import)[ \\t]+(\\w+)|^(\\w+)(?=[ =:])|\"(\\w+)\":)"

static const char *
text_of_module(struct arena *ar, const char *stem)
{
	const char *module = str_printf(ar, "%s.py", stem);
	const char *package = str_printf(ar, "%s/__init__.py", stem);

	for (const struct python_file *file = python_runtime; file->path != NULL; file++)
		if (strcmp(file->path, module) == 0 || strcmp(file->path, package) == 0)
			return file->text;
	return NULL;
}

bool
python_is_provided(struct arena *ar, struct str name)
{
	struct buf stem = buf_new(ar);
	const char *outer = "";
	struct str part;

	while (str_next_field(&name, ".", &part)) {
		buf_separate(&stem, "/");
		buf_add(&stem, part);
		const char *text = text_of_module(ar, buf_text(&stem));

		/* Current releases of Salt have no six. */
		if (str_is(buf_str(&stem), "salt/ext/six"))
			return true;
		if (text == NULL)
			return dict_get(python_index_search(ar, str_of(outer), NAMED),
				   str_dup(ar, part)) != NULL;
		outer = text;
	}
	return true;
}
