#include "base/arena.h"
#include "base/str.h"
#include "data/container.h"
#include "data/value.h"
#include "sls/ansible/ansible.h"
#include "sls/files/grant.h"
#include "sls/files/roots.h"
#include "sls/host/host.h"
#include "sls/pillar/pillar.h"
#include "sls/pillar/secrets.h"
#include "sls/python/tree.h"
#include "sls/sdb/sdb.h"
#include "sls/sls.h"

struct sls_host *
sls_host_new(const char *id, struct value *opts, struct value *configured_grains)
{
	struct arena *notes = arena_new();
	struct sls_host *h = ARENA_NEW(notes, struct sls_host);

	h->arena = arena_new();
	h->notes = notes;
	h->id = str_dup(notes, str_of(id));
	h->opts = value_copy(h->arena, opts);
	dict_set_text(h->opts, "id", id);
	/* Copies of their own, so that a template that changes `opts` cannot move the roots. */
	const struct value *own = value_copy(notes, opts);

	h->sdb = ARENA_NEW(notes, struct sdb);
	*h->sdb = (struct sdb){ .settings = own, .note_plain = pillar_note_secrets };
	sdb_remove_private(h->opts);
	h->files = roots_of_files(notes, own);
	h->pillar_files = (struct roots){ .setting = "pillar_roots",
		.environments = dict_get(own, "pillar_roots") };
	h->push_dir = dict_text(own, "file_recv_dir");
	h->facts.grains = dict_new(h->arena);
	h->facts.reported_grains = dict_new(notes);
	h->facts.unknowns = list_new(notes);
	h->facts.slow_grains = list_new(notes);
	h->facts.configured_grains = configured_grains != NULL ?
	    value_copy(h->arena, configured_grains) :
	    dict_new(h->arena);
	dict_extend(h->facts.grains, h->facts.configured_grains);
	dict_set_text(h->facts.grains, "id", id);
	h->render.templates = dict_new(notes);
	h->setting_errors = container_new(notes, VALUE_SET);
	h->grants = grants_new(notes, &h->files);
	h->ansible = ansible_new(notes, h->opts, h->sdb, h->grants);
	h->python = python_tree_new(notes, own, h->grants);
	h->compile_pillar = pillar_compile;
	return h;
}
