#include <stdint.h>

#include "base/buf.h"
#include "base/encode.h"
#include "base/err.h"
#include "base/log.h"
#include "base/str.h"
#include "data/container.h"
#include "data/value.h"
#include "wire/codec.h"
#include "wire/options.h"

struct value *
options_to_value(struct arena *ar, const struct options *o)
{
	struct value *v = dict_new(ar);

	dict_set_text(v, "id", o->id);
	dict_set_text(v, "thin_dir", o->thin_dir);
	dict_set_text(v, "dir_tag", o->dir_tag);
	dict_set_bool(v, "random_dir", o->random_dir);
	dict_set_bool(v, "wipe", o->wipe);
	dict_set_bool(v, "test", o->test);
	dict_set_int(v, "umask", o->umask);
	return v;
}

static bool
read_flag(const struct value *v, const char *name, bool *flag)
{
	*flag = value_truthy(dict_get(v, name));
	return value_is(dict_get(v, name), VALUE_BOOL);
}

int
options_from_value(const struct value *v, struct options *o, struct err *e)
{
	int64_t mask = dict_int(v, "umask", INT64_MAX);

	if (!value_is(v, VALUE_DICT))
		return err_set(e, "the options package is missing");
	o->id = dict_text(v, "id");
	o->thin_dir = dict_text(v, "thin_dir");
	o->dir_tag = dict_text(v, "dir_tag");
	if (o->id == NULL || o->dir_tag == NULL || dict_get(v, "thin_dir") == NULL || mask < -1 ||
	    mask > 0777 || !read_flag(v, "random_dir", &o->random_dir) ||
	    !read_flag(v, "wipe", &o->wipe) || !read_flag(v, "test", &o->test))
		return err_set(e, "the options package is incomplete");
	o->umask = (int)mask;
	return 0;
}

const char *
options_to_word(struct arena *ar, const struct options *o)
{
	struct buf bytes = buf_new(ar);
	struct err e;

	if (codec_encode(&bytes, options_to_value(ar, o), &e) < 0)
		log_fatal("%s", e.text);
	return base64_encode(ar, buf_str(&bytes));
}

int
options_from_word(struct arena *ar, const char *word, struct options *o, struct err *e)
{
	struct str bytes;

	if (base64_decode(ar, str_of(word), &bytes, e) < 0)
		return err_wrap(e, "the options package");
	return options_from_value(codec_decode(ar, bytes, e), o, e);
}
