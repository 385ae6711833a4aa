/* The driver yaml: a path such as db:password in the merged data of some files. */

#include "data/yaml.h"
#include "base/fs.h"
#include "data/args.h"
#include "data/container.h"
#include "data/merge.h"
#include "data/show.h"
#include "sls/sdb/driver.h"

struct profile {
	struct value *files;
	struct value *merge;
	bool gpg;
};

static const struct arg_spec profile_spec[] = {
	ARG(struct profile, files, ARG_LIST, "a later one wins", .required = true),
	ARG(struct profile, merge, ARG_DICT, "strategy and merge_lists"),
	ARG(struct profile, gpg, ARG_BOOL, "decrypt the messages in the values"),
	{ 0 },
};

static struct value *
load(const struct sdb_query *q, const char *path)
{
	struct yaml_source source = { .file = path };
	struct sops_file sealed;
	struct str text;

	if (fs_read_text(q->arena, path, &text, q->err) < 0)
		return NULL;
	if (!sops_recognize(q->arena, path, text, &sealed))
		return yaml_load(q->arena, text, &source, q->err);
	struct value *data = sdb_decrypt_sops(q->sdb, q->arena, &sealed, q->err);

	return value_is_string(data) ? sops_load_text(q->arena, path, data->str, q->err) : data;
}

static struct value *
load_all(const struct sdb_query *q, const struct profile *p)
{
	const char *strategy = dict_text(p->merge, "strategy");
	struct value *all = dict_new(q->arena);

	for (size_t i = 0; all != NULL && i < p->files->len; i++) {
		const char *path =
		    fs_absolute(q->arena, value_show_text(q->arena, p->files->items[i]));
		struct value *data = load(q, path);

		if (data == NULL)
			return NULL;
		if (value_given(data) && data->kind != VALUE_DICT)
			return err_null(q->err, "%s must hold a mapping", path);
		if (value_given(data))
			all =
			    merge_dicts(q->arena, all, data, strategy != NULL ? strategy : "smart",
				value_truthy(dict_get(p->merge, "merge_lists")), q->err);
	}
	return all;
}

int
sdb_from_yaml(const struct sdb_query *q, struct value **found)
{
	static const struct signature signature =
	    SIGNATURE("the driver yaml", "", profile_spec, struct profile);
	const struct profile *p = args_bind(q->arena, &signature, NULL, q->profile, q->err);
	struct value *all = p != NULL ? load_all(q, p) : NULL;

	if (all == NULL || sops_refuse_ciphertext(q->arena, all, q->err) < 0)
		return -1;
	if ((*found = value_traverse(q->arena, all, q->key, ":")) == NULL) {
		err_format(q->err, "the profile's files have no key '%s'", q->key);
		return 0;
	}
	if (p->gpg)
		*found = sdb_decrypt(q->sdb, q->arena, &gpg_decrypter, *found, q->err);
	return *found != NULL ? 1 : -1;
}
