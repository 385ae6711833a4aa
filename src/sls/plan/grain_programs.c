#include <sys/stat.h>
#include <unistd.h>

#include "base/err.h"
#include "base/fs.h"
#include "base/log.h"
#include "base/path.h"
#include "base/str.h"
#include "data/container.h"
#include "data/show.h"
#include "data/value.h"
#include "sls/files/roots.h"
#include "sls/host/function.h"
#include "sls/host/host.h"
#include "sls/host/python.h"
#include "sls/plan/grain_programs.h"
#include "sls/python/tree.h"

#define FOLDER "_grains"

static const struct value *
files_of(struct sls_host *h, struct err *e)
{
	return roots_list(h->notes, &h->files, sls_option(h, "saltenv", "base"), FOLDER, e);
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

/* What goes wrong here is an error only once a missing grain is read. */
static void
run_python(struct sls_host *h)
{
	struct err e;

	if (python_tree_list(sls_python(h, NULL), "grains")->len == 0)
		return;
	struct value *request = dict_new(h->notes);

	dict_set_bool(request, "python_grains", true);
	const struct value *found = sls_host_call(h, &h->agent, h->arena, request, NULL, &e);
	const struct value *errors = list_of(
	    h->notes, found != NULL ? dict_get(found, "errors") : value_text(h->notes, e.text));

	if (value_is(dict_get(found, "grains"), VALUE_DICT))
		sls_host_add_grains(h, dict_get(found, "grains"));
	if (errors->len == 0)
		return;
	h->facts.grain_files_error =
	    str_printf(h->notes, "%.4000s", value_join(h->notes, errors, "\n").ptr);
	log_warning("a file in " FOLDER " did not run: %s", h->facts.grain_files_error);
}

static int
run_programs(struct sls_host *h, struct err *e)
{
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
	return 0;
}

int
grain_programs_run(struct sls_host *h, struct err *e)
{
	if (h->facts.has_program_grains)
		return 0;
	run_python(h);
	if (run_programs(h, e) < 0)
		return -1;
	h->facts.has_program_grains = true;
	return 0;
}
