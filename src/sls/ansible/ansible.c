#include "base/arena.h"
#include "data/container.h"
#include "data/value.h"
#include "sls/ansible/ansible.h"
#include "sls/files/grant.h"

struct ansible *
ansible_new(struct arena *ar, const struct value *opts, struct sdb *sdb, struct grants *grants)
{
	struct ansible *a = ARENA_NEW(ar, struct ansible);

	a->arena = ar;
	a->opts = opts;
	a->sdb = sdb;
	a->grants = grants;
	a->granted_names = container_new(ar, VALUE_SET);
	a->descriptions = dict_new(ar);
	a->routing = dict_new(ar);
	a->used_files = dict_new(ar);
	return a;
}
