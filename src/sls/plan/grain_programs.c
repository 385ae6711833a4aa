#include <sys/stat.h>
#include <unistd.h>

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
files_of(struct sls_host *h, struct err *e)
{
	return roots_list(h->notes, &h->files, sls_option(h, "saltenv", "base"), FOLDER, e);
}

static bool
is_salts(struct str path)
{
	return str_ends(path, ".py") && !str_ends(path, "/__init__.py");
}

/*
 * Goes by the file's first bytes, since a README may lie there too, and an execute bit is easily
 * lost. Returns 1, 0 or -1.
 */
static int
is_program(const char *file, struct err *e)
{
	struct stat info;
	char start[4];

	if (*path_basename(file) == '.' || str_ends(str_of(file), "~") ||
	    str_ends(str_of(file), ".py"))
		return 0;
	if (fs_probe(file, &info, e) < 0)
		return -1;
	if (access(file, R_OK) < 0)
		return err_sys(e, "cannot read %s", file);
	struct str magic = fs_read_start(file, start, sizeof(start));

	return str_starts(magic, "#!") || str_starts(magic, "\177ELF");
}

int
grain_programs_run(struct sls_host *h, struct err *e)
{
	if (h->facts.has_program_grains)
		return 0;
	struct arena *ar = h->notes;
	const struct value *files = files_of(h, e);
	struct value *urls = list_new(ar);
	struct sls_call call = { .arena = h->arena,
		.err = e,
		.host = h,
		.caller = CALLER_TEMPLATE,
		.saltenv = sls_option(h, "saltenv", "base") };

	if (files == NULL)
		return -1;
	for (size_t i = 0; i < files->len; i++) {
		int runs = is_program(files->items[i]->str.ptr, e);

		if (runs < 0)
			return -1;
		if (runs)
			list_add(urls, value_printf(ar, "salt://%s", files->keys[i]->str.ptr));
	}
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
	struct err reported_by_run;
	const struct value *files = files_of(h, &reported_by_run);
	struct value *lines = list_new(h->notes);

	for (size_t i = 0; files != NULL && i < files->len; i++)
		if (is_salts(files->keys[i]->str))
			list_add(lines,
			    value_printf(h->notes,
				"%s: thinctl cannot run Salt's Python grains; a program in " FOLDER
				" can print them as JSON",
				files->items[i]->str.ptr));
	return lines;
}
