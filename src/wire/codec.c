#include "base/buf.h"
#include "base/err.h"
#include "base/str.h"
#include "data/compare.h"
#include "data/container.h"
#include "data/show.h"
#include "data/value.h"
#include "wire/codec.h"

/* A one-byte value takes about 100 bytes in memory, so the number of values has its own limit. */
#define DECODED_VALUES_MAX 4000000

enum tag {
	TAG_NONE = 'n',
	TAG_TRUE = 't',
	TAG_FALSE = 'f',
	TAG_INT = 'i',
	TAG_BIGINT = 'I',
	TAG_FLOAT = 'r',
	TAG_STR = 's',
	TAG_BYTES = 'b',
	TAG_LIST = 'l',
	TAG_TUPLE = 'u',
	TAG_SET = 'e',
	TAG_DICT = 'd',
	TAG_ORDERED = 'o',
};

static const enum tag tag_of_kind[] = {
	[VALUE_BIGINT] = TAG_BIGINT,
	[VALUE_STR] = TAG_STR,
	[VALUE_BYTES] = TAG_BYTES,
	[VALUE_LIST] = TAG_LIST,
	[VALUE_TUPLE] = TAG_TUPLE,
	[VALUE_DICT] = TAG_DICT,
	[VALUE_SET] = TAG_SET,
};

union float_bits {
	double real;
	uint64_t bits;
};

static void
put_head(struct buf *out, enum tag tag, uint64_t number)
{
	buf_add_char(out, (int)tag);
	for (; number >= 0x80; number >>= 7)
		buf_add_char(out, (int)(number & 0x7f) | 0x80);
	buf_add_char(out, (int)number);
}

static int
encode_container(struct buf *out, const struct value *v, struct err *e)
{
	int rc = 0;

	if (out->len > SHOW_SIZE_MAX)
		value_abandon_walk();
	if (!value_descend(v))
		return value_check_walk(e);
	put_head(out, v->flavor == FLAVOR_ORDERED ? TAG_ORDERED : tag_of_kind[v->kind], v->len);
	for (size_t i = 0; rc == 0 && i < v->len; i++)
		if ((v->kind == VALUE_DICT && codec_encode(out, v->keys[i], e) < 0) ||
		    codec_encode(out, v->items[i], e) < 0)
			rc = -1;
	value_ascend();
	return rc;
}

int
codec_encode(struct buf *out, const struct value *v, struct err *e)
{
	switch (v->kind) {
	case VALUE_NONE:
		buf_add_char(out, TAG_NONE);
		return 0;
	case VALUE_BOOL:
		buf_add_char(out, v->boolean ? TAG_TRUE : TAG_FALSE);
		return 0;
	case VALUE_INT:
		put_head(
		    out, TAG_INT, (uint64_t)v->integer << 1 ^ (v->integer < 0 ? UINT64_MAX : 0));
		return 0;
	case VALUE_FLOAT:
		put_head(out, TAG_FLOAT, (union float_bits){ .real = v->real }.bits);
		return 0;
	case VALUE_BIGINT:
	case VALUE_STR:
	case VALUE_BYTES:
		put_head(out, tag_of_kind[v->kind], v->str.len);
		buf_add(out, v->str);
		return 0;
	case VALUE_OBJECT:
		return err_set(e, "a value of type %s cannot be sent", value_type_name(v));
	default:
		return encode_container(out, v, e);
	}
}

/* Only take() advances through the input, so the bounds check is in one function. */
struct decoder {
	struct arena *arena;
	struct str rest;
	size_t depth;
	size_t count;
};

static bool
take(struct decoder *d, uint64_t size, struct str *bytes)
{
	if (size > d->rest.len)
		return false;
	*bytes = str_slice(d->rest, 0, (size_t)size);
	d->rest = str_from(d->rest, (size_t)size);
	return true;
}

static bool
take_number(struct decoder *d, uint64_t *number)
{
	struct str byte;

	*number = 0;
	for (unsigned shift = 0; shift < 64 && take(d, 1, &byte); shift += 7) {
		*number |= (uint64_t)(byte.ptr[0] & 0x7f) << shift;
		if ((byte.ptr[0] & 0x80) == 0)
			return true;
	}
	return false;
}

static struct value *decode(struct decoder *);

static struct value *
decode_members(struct decoder *d, struct value *v, uint64_t count)
{
	if (++d->depth > VALUE_DEPTH_MAX)
		return NULL;
	for (uint64_t i = 0; i < count; i++) {
		struct value *first = decode(d);
		struct value *second = first != NULL && v->kind == VALUE_DICT ? decode(d) : first;

		if (second == NULL || (!value_is_sequence(v) && !value_hashable(first)))
			return NULL;
		if (value_is_sequence(v))
			list_add(v, first);
		else
			dict_put(v, first, second);
	}
	d->depth--;
	return v;
}

static struct value *
decode(struct decoder *d)
{
	struct arena *ar = d->arena;
	struct str bytes;
	uint64_t number;

	if (++d->count > DECODED_VALUES_MAX || !take(d, 1, &bytes))
		return NULL;
	char tag = bytes.ptr[0];
	if (tag == TAG_NONE || tag == TAG_TRUE || tag == TAG_FALSE)
		return tag == TAG_NONE ? value_none() : value_bool(tag == TAG_TRUE);
	if (!take_number(d, &number))
		return NULL;

	switch (tag) {
	case TAG_INT:
		return value_int(ar, (int64_t)(number >> 1 ^ (number & 1 ? UINT64_MAX : 0)));
	case TAG_FLOAT:
		return value_float(ar, (union float_bits){ .bits = number }.real);
	case TAG_BIGINT:
		return take(d, number, &bytes) ? value_decimal(ar, bytes) : NULL;
	case TAG_STR:
		return take(d, number, &bytes) ? value_str(ar, bytes) : NULL;
	case TAG_BYTES:
		return take(d, number, &bytes) ? value_bytes(ar, bytes) : NULL;
	case TAG_LIST:
		return decode_members(d, list_new(ar), number);
	case TAG_TUPLE:
		return decode_members(d, container_new(ar, VALUE_TUPLE), number);
	case TAG_SET:
		return decode_members(d, container_new(ar, VALUE_SET), number);
	case TAG_DICT:
		return decode_members(d, dict_new(ar), number);
	case TAG_ORDERED:
		return decode_members(d, dict_new_ordered(ar), number);
	default:
		return NULL;
	}
}

struct value *
codec_decode(struct arena *ar, struct str bytes, struct err *e)
{
	struct decoder d = { .arena = ar, .rest = bytes };
	struct value *v = decode(&d);

	if (v == NULL || d.rest.len > 0)
		return err_null(
		    e, "a message is malformed, or too large, at byte %zu", bytes.len - d.rest.len);
	return v;
}
