#include "base/buf.h"
#include "base/secret.h"
#include "base/str.h"
#include "data/container.h"
#include "data/mask.h"
#include "data/show.h"
#include "data/value.h"

static struct value *
mask_diff(struct arena *ar, struct value *diff)
{
	struct str rest = secret_mask(ar, diff->str);
	struct buf masked = buf_new(ar);
	bool in_hunks = false;
	struct str line;

	if (rest.ptr == diff->str.ptr)
		return value_copy(ar, diff);
	while (str_next_line(&rest, &line)) {
		in_hunks |= !str_starts(line, "---") && !str_starts(line, "+++");
		buf_add(&masked, in_hunks && str_starts(line, "-") ? STR("-" SECRET_MASK) : line);
		buf_add_char(&masked, '\n');
	}
	return value_from_buf(&masked);
}

static struct value *
mask_container(struct arena *ar, struct value *v)
{
	struct value *masked = container_new(ar, v->kind);

	masked->flavor = v->flavor;
	if (!value_descend(v))
		return masked;
	for (size_t i = 0; i < v->len; i++) {
		struct value *item = v->items[i];

		if (v->kind == VALUE_SET)
			set_add(masked, value_mask(ar, item));
		else if (v->kind != VALUE_DICT)
			list_add(masked, value_mask(ar, item));
		else if (value_is_text(v->keys[i], "diff") && item->kind == VALUE_STR)
			dict_set(masked, "diff", mask_diff(ar, item));
		else
			dict_put(masked, value_mask(ar, v->keys[i]), value_mask(ar, item));
	}
	value_ascend();
	return masked;
}

struct value *
value_mask(struct arena *ar, struct value *v)
{
	if (value_is_container(v))
		return mask_container(ar, v);
	if (v->kind == VALUE_STR)
		return value_str(ar, secret_mask(ar, v->str));
	if (v->kind == VALUE_BYTES)
		return value_bytes(ar, secret_mask(ar, v->str));
	return value_copy(ar, v);
}
