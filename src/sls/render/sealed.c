#include "sls/render/sealed.h"
#include "base/buf.h"
#include "data/json.h"
#include "sls/sdb/sdb.h"

int
sealed_check_source(const struct sls_source *source, bool asks, struct err *e)
{
	bool is_file = source->path != NULL || *source->file == '/';

	if (source->host->local || (source->caller != CALLER_HOST && (is_file || !asks)))
		return 0;
	return err_set(e, "%s: the master's keys open only the master's own files", source->file);
}

struct value *
sealed_open(
    struct arena *ar, const struct sls_source *source, const struct sops_file *file, struct err *e)
{
	if (sealed_check_source(source, true, e) < 0)
		return NULL;
	return sdb_decrypt_sops(source->host->sdb, ar, file, e);
}

int
sealed_import(struct arena *ar, const struct sls_source *source, const char *file, struct str *text,
    struct err *e)
{
	struct buf json = buf_new(ar);
	struct sops_file sealed;

	if (!sops_recognize(ar, file, *text, &sealed))
		return 0;
	struct value *data = sealed_check_source(source, false, e) < 0 ?
	    NULL :
	    sdb_decrypt_sops(source->host->sdb, ar, &sealed, e);

	if (value_is_string(data))
		data = sops_load_text(ar, file, data->str, e);
	if (data == NULL || json_write(&json, data, (struct json_format){ 0 }, e) < 0)
		return -1;
	/* These stand only inside of JSON's strings, and Jinja must not take them for its own. */
	*text = str_of(str_replace(ar, buf_str(&json), "{{", "\\u007b\\u007b"));
	*text = str_of(str_replace(ar, *text, "{%", "\\u007b%"));
	*text = str_of(str_replace(ar, *text, "{#", "\\u007b#"));
	return 0;
}
