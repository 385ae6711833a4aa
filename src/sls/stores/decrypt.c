#include <string.h>

#include "base/buf.h"
#include "base/utf8.h"
#include "data/container.h"
#include "data/show.h"
#include "sls/stores/backend.h"
#include "sls/stores/decrypt.h"

struct value *
decrypt_armoured(struct decryption *d, const struct armour *armour, struct value *text)
{
	struct buf out = buf_new(d->arena);
	struct str rest = text->str;

	for (size_t start; (start = str_find(rest, str_of(armour->begin))) != STR_NOT_FOUND;) {
		size_t len = str_find(str_from(rest, start), str_of(armour->end));
		struct str plaintext;

		if (len == STR_NOT_FOUND)
			return err_null(
			    d->err, "the message is cut short: it lacks %s", armour->end);
		size_t end = start + len + strlen(armour->end);

		if (armour->decrypt(d, str_slice(rest, start, end), &plaintext) < 0)
			return NULL;
		buf_add(&out, str_slice(rest, 0, start));
		buf_add(&out, plaintext);
		rest = str_from(rest, end);
	}
	if (rest.len == text->str.len)
		return text;
	buf_add(&out, rest);
	/* A YAML block puts a line end after the message, which must not be added to a binary key.
	 */
	if (!utf8_valid(buf_str(&out)) && str_only(rest, "\n"))
		buf_truncate(&out, out.len - rest.len);
	return backend_text(d->arena, buf_str(&out));
}

static void
name_key(struct decryption *d, const struct value *key)
{
	err_prepend(d->err, "%s", value_repr(d->arena, key));
	if (key->origin != NULL)
		err_prepend(d->err, "%s:%zu", key->origin->file, key->origin->line);
}

/* It copies, since a container that has an alias is met twice. `key` may be NULL. */
static struct value *
open_within(struct decryption *d, const struct decrypter *decrypter, const struct value *key,
    struct value *data)
{
	if (data->kind == VALUE_STR) {
		struct value *opened = decrypter->open(d, data);

		if (opened == NULL && key != NULL)
			name_key(d, key);
		return opened;
	}
	if (!value_is_container(data) || data->kind == VALUE_SET)
		return data;
	struct value *copy = container_clone(d->arena, data);

	for (size_t i = 0; i < data->len; i++) {
		struct value *item = open_within(
		    d, decrypter, data->kind == VALUE_DICT ? data->keys[i] : key, data->items[i]);

		if (item == NULL)
			return NULL;
		container_replace(copy, i, item);
	}
	return copy;
}

struct value *
decrypt_within(struct arena *ar, const struct decrypter *decrypter, const struct value *settings,
    struct value *data, struct err *e)
{
	struct decryption d = { .arena = ar, .err = e, .settings = settings };

	data = open_within(&d, decrypter, NULL, data);
	gpg_agent_stop(&d.agent);
	return data;
}
