#include <inttypes.h>

#include "base/arena.h"
#include "base/buf.h"
#include "base/err.h"
#include "base/macros.h"
#include "base/str.h"
#include "base/utf8.h"
#include "base/words.h"
#include "bundle/build/describe.h"
#include "bundle/format/payload.h"
#include "bundle/format/tree.h"
#include "data/container.h"
#include "data/show.h"
#include "data/value.h"

struct value *
describe_bundle(struct arena *ar, struct value *manifest, uint64_t size, const char *digest,
    struct value *listing)
{
	struct value *d = dict_new_ordered(ar);
	const struct value *hosts = dict_get(manifest, "hosts");

	dict_set_int(d, "format", BUNDLE_FORMAT_VERSION);
	dict_set_text(d, "thinctl", dict_text(manifest, "thinctl"));
	dict_set_int(d, "size", (int64_t)size);
	dict_set_text(d, "sha256", digest);
	dict_set(d, "hosts", dict_keys(ar, hosts));
	for (const char *const *key = WORDS("architectures", "apply", "sls"); *key != NULL; key++)
		dict_set(d, *key, list_of(ar, dict_get(manifest, *key)));
	dict_set_bool(d, "pillar_encrypted",
	    hosts->len > 0 && value_truthy(dict_get(hosts->items[0], "encrypted")));
	dict_set_bool(
	    d, "tree_encrypted", value_truthy(dict_get(dict_get(manifest, "tree"), "encrypted")));
	dict_set_bool(d, "readable_secrets", value_truthy(dict_get(manifest, "readable_secrets")));
	dict_set(d, "files", listing != NULL ? listing : value_none());
	return d;
}

struct value *
describe_bundle_file(struct arena *ar, int fd, struct err *e)
{
	struct value *listing = NULL;
	struct payload payload;
	const char *digest =
	    payload_open(&payload, ar, fd, e) == 0 ? payload_check(&payload, e) : NULL;

	if (digest == NULL)
		return NULL;
	const struct value *tree = dict_get(payload.manifest, "tree");

	if (!value_truthy(dict_get(tree, "encrypted"))) {
		struct section *section =
		    payload_section(&payload, tree, (struct age_party){ 0 }, e);

		if (section == NULL || (listing = tree_unpack(ar, section, NULL, e)) == NULL)
			return NULL;
	}
	return describe_bundle(ar, payload.manifest, payload.file_size, digest, listing);
}

static const char *
listed(struct arena *ar, const struct value *d, const char *key, const char *if_none)
{
	return dict_get(d, key)->len > 0 ? value_join(ar, dict_get(d, key), ", ").ptr : if_none;
}

void
describe_as_text(struct buf *out, const struct value *d)
{
	struct arena *ar = out->arena;
	const struct value *files = dict_get(d, "files");
	struct buf text = buf_new(ar);

	for (size_t i = 0; i < files->len; i++)
		buf_printf(&text, "%s %11" PRId64 " %s\n", dict_text(files->items[i], "sha256"),
		    dict_int(files->items[i], "size", 0), files->keys[i]->str.ptr);
	buf_printf(&text, "%sformat:           %d, by thinctl %s\n", files->len > 0 ? "\n" : "",
	    BUNDLE_FORMAT_VERSION, value_show_text(ar, dict_get(d, "thinctl")));
	buf_printf(&text, "size:             %" PRId64 " bytes\n", dict_int(d, "size", 0));
	buf_printf(&text, "sha256:           %s\n", dict_text(d, "sha256"));
	buf_printf(&text, "architectures:    %s\n", listed(ar, d, "architectures", "none"));
	buf_printf(&text, "hosts:            %s\n", listed(ar, d, "hosts", "none"));
	buf_printf(&text, "applies:          %s\n", listed(ar, d, "apply", "the top file"));
	buf_printf(&text, "SLS files:        %s\n", listed(ar, d, "sls", "known only on the host"));
	buf_printf(&text, "files:            %s%s\n",
	    value_given(files) ? str_printf(ar, "%zu, ", files->len) : "",
	    value_truthy(dict_get(d, "tree_encrypted")) ? "encrypted" : "readable");
	buf_printf(&text, "pillar:           %s\n",
	    value_truthy(dict_get(d, "pillar_encrypted")) ? "encrypted" : "readable");
	buf_printf(&text, "readable secrets: %s\n",
	    value_truthy(dict_get(d, "readable_secrets")) ? "YES, values from a store of secrets" :
							    "none from a store of secrets");
	utf8_add_for_terminal(out, buf_str(&text));
}
