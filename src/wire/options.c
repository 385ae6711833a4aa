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

bool
options_keep_undo(const struct options *o)
{
	return o->rollback || o->guard_timeout > 0;
}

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
	dict_set_bool(v, "stream", o->stream);
	dict_set_bool(v, "shortcuts", o->shortcuts);
	dict_set_bool(v, "pre_flight", o->pre_flight);
	dict_set_bool(v, "offline", o->offline);
	dict_set_text(v, "packages", o->packages);
	dict_set_text(v, "image", o->image);
	dict_set_int(v, "umask", o->umask);
	dict_set(v, "keepalive_interval", value_float(ar, o->liveness.interval));
	dict_set_int(v, "keepalive_count", o->liveness.count);
	dict_set(v, "stop_grace", value_float(ar, o->stop_grace));
	dict_set_bool(v, "rollback", o->rollback);
	dict_set(v, "guard_timeout", value_float(ar, o->guard_timeout));
	dict_set_int(v, "lock", o->lock);
	dict_set_bool(v, "lock_late", o->lock_late);
	dict_set(v, "queue_timeout", value_float(ar, o->queue_timeout));
	dict_set_text(v, "run_id", o->run_id);
	dict_set_text(v, "holder", o->holder);
	return v;
}

static bool
read_flag(const struct value *v, const char *name, bool *flag)
{
	*flag = value_truthy(dict_get(v, name));
	return value_is(dict_get(v, name), VALUE_BOOL);
}

static bool
read_seconds(const struct value *v, const char *name, double *seconds)
{
	*seconds = value_is_number(dict_get(v, name)) ? value_as_float(dict_get(v, name)) : -1;
	return *seconds >= 0;
}

int
options_from_value(const struct value *v, struct options *o, struct err *e)
{
	int64_t mask = dict_int(v, "umask", INT64_MAX);
	int64_t lock = dict_int(v, "lock", -1);

	if (!value_is(v, VALUE_DICT))
		return err_set(e, "the options package is missing");
	o->id = dict_text(v, "id");
	o->thin_dir = dict_text(v, "thin_dir");
	o->dir_tag = dict_text(v, "dir_tag");
	o->packages = dict_text(v, "packages");
	o->image = dict_text(v, "image");
	o->run_id = dict_text(v, "run_id");
	o->holder = dict_text(v, "holder");
	o->liveness.count = dict_int(v, "keepalive_count", 0);
	if (o->id == NULL || o->dir_tag == NULL || o->run_id == NULL || o->holder == NULL ||
	    dict_get(v, "thin_dir") == NULL || mask < -1 || mask > 0777 || lock < 0 ||
	    lock > LOCK_OR_FAIL || o->liveness.count < 1 ||
	    !read_flag(v, "random_dir", &o->random_dir) || !read_flag(v, "wipe", &o->wipe) ||
	    !read_flag(v, "test", &o->test) || !read_flag(v, "offline", &o->offline) ||
	    !read_flag(v, "pre_flight", &o->pre_flight) || !read_flag(v, "stream", &o->stream) ||
	    !read_flag(v, "lock_late", &o->lock_late) || !read_flag(v, "rollback", &o->rollback) ||
	    !read_flag(v, "shortcuts", &o->shortcuts) ||
	    !read_seconds(v, "guard_timeout", &o->guard_timeout) ||
	    !read_seconds(v, "keepalive_interval", &o->liveness.interval) ||
	    !read_seconds(v, "stop_grace", &o->stop_grace) ||
	    !read_seconds(v, "queue_timeout", &o->queue_timeout))
		return err_set(e, "the options package is incomplete");
	o->umask = (int)mask;
	o->lock = (enum lock_mode)lock;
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
