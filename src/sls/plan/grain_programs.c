#include "base/err.h"
#include "base/fs.h"
#include "base/path.h"
#include "base/str.h"
#include "data/container.h"
#include "data/value.h"
#include "sls/files/roots.h"
#include "sls/host/function.h"
#include "sls/host/host.h"
#include "sls/plan/grain_programs.h"

#define FOLDER "_grains"

static const struct value *
files_of(struct sls_host *h)
{
	struct err ignored;
	const struct value *files =
	    roots_list(h->notes, &h->files, sls_option(h, "saltenv", "base"), FOLDER, &ignored);

	return files != NULL ? files : dict_new(h->notes);
}

static bool
is_salts(struct str path)
{
	return str_ends(path, ".py") && !str_ends(path, "/__init__.py");
}

/* By its first bytes, since a README may lie there too, and a run bit is easily lost. */
static bool
is_program(const char *place)
{
	char start[4];
	struct str magic = fs_read_start(place, start, sizeof(start));

	return (str_starts(magic, "#!") || str_starts(magic, "\177ELF")) &&
	    *path_basename(place) != '.' && !str_ends(str_of(place), "~") &&
	    !str_ends(str_of(place), ".py");
}

int
grain_programs_run(struct sls_host *h, struct err *e)
{
	if (h->facts.has_program_grains)
		return 0;
	struct arena *ar = h->notes;
	const struct value *files = files_of(h);
	struct value *urls = list_new(ar);
	struct sls_call call = { .arena = h->arena,
		.err = e,
		.host = h,
		.caller = CALLER_TEMPLATE,
		.saltenv = sls_option(h, "saltenv", "base") };

	for (size_t i = 0; i < files->len; i++)
		if (is_program(files->items[i]->str.ptr))
			list_add(urls, value_printf(ar, "salt://%s", files->keys[i]->str.ptr));
	if (urls->len == 0)
		return 0;
	const struct value *grains =
	    sls_function_forward(&call, "grains.from_programs", urls, dict_new(ar));

	if (!value_is(grains, VALUE_DICT))
		return grains == NULL ? -1 : err_set(e, "the agent sent no grains");
	sls_host_add_grains(h, grains);
	h->facts.has_program_grains = true;
	return 0;
}

struct value *
grain_programs_refusals(struct sls_host *h)
{
	const struct value *files = files_of(h);
	struct value *lines = list_new(h->notes);

	for (size_t i = 0; i < files->len; i++)
		if (is_salts(files->keys[i]->str))
			list_add(lines,
			    value_printf(h->notes,
				"%s: thinctl cannot run Salt's Python grains; a program in " FOLDER
				" can print them as JSON",
				files->items[i]->str.ptr));
	return lines;
}
