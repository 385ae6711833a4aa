#include <sys/stat.h>

#include "base/err.h"
#include "base/file_version.h"
#include "base/fs.h"
#include "base/path.h"
#include "base/str.h"
#include "data/container.h"
#include "data/value.h"
#include "sls/files/seen.h"
#include "sls/host/host.h"
#include "sls/plan/inputs.h"
#include "sls/plan/run.h"

void
inputs_start(struct sls_host *h)
{
	h->files.looked_at = list_new(h->notes);
}

/* A detached job gets a directory's listing ahead too, as a review does, so all in it is an input.
 */
static void
add_input(struct sls_host *h, struct value *inputs, struct value *versions, const char *path)
{
	struct err reported_by_listing;
	struct stat info;

	if (dict_get(versions, path) == NULL)
		dict_set_text(versions, path, seen_version(h->files.seen, h->notes, path));
	dict_set(inputs, path, dict_get(versions, path));
	if ((h->detach == NULL && h->review.served == NULL) || lstat(path, &info) < 0 ||
	    !S_ISDIR(info.st_mode))
		return;
	char **names = fs_list(h->notes, path, &reported_by_listing);

	for (; names != NULL && *names != NULL; names++)
		add_input(h, inputs, versions, path_join(h->notes, path, *names));
}

struct value *
inputs_finish(struct sls_host *h, struct value *versions)
{
	const struct value *paths = h->files.looked_at;
	struct value *inputs = dict_new(h->notes);

	h->files.looked_at = NULL;
	for (size_t i = 0; i < paths->len; i++)
		if (dict_find(inputs, paths->items[i]) == NULL)
			add_input(h, inputs, versions, paths->items[i]->str.ptr);
	return inputs;
}

struct value *
inputs_for_host(const struct sls_host *h, struct arena *ar, struct str kernel)
{
	bool is_here = h->local || (kernel.len > 0 && str_is(kernel, file_version_kernel(ar)));

	return is_here && h->run != NULL ? h->run->inputs : value_none();
}

const char *
inputs_changed_file(struct arena *ar, const struct value *inputs)
{
	for (size_t i = 0; i < inputs->len; i++) {
		const char *path = inputs->keys[i]->str.ptr;

		if (!value_is_text(inputs->items[i], file_version(ar, path)) && !fs_is_dir(path))
			return path;
	}
	return NULL;
}
