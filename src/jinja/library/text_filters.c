#include <locale.h>
#include <wctype.h>

#include "base/buf.h"
#include "base/err.h"
#include "base/utf8.h"
#include "data/value.h"
#include "jinja/builtin.h"
#include "jinja/library/library.h"
#include "jinja/runtime.h"

static struct value *
filter_default(struct builtin_call *c)
{
	if (!jinja_is_undefined(c->arg[0]) && (!value_truthy(c->arg[2]) || value_truthy(c->arg[0])))
		return c->arg[0];
	return c->arg[1] != NULL ? c->arg[1] : value_text(c->arena, "");
}

static struct value *
filter_string(struct builtin_call *c)
{
	return c->arg[0];
}

static struct value *
filter_case(struct builtin_call *c)
{
	static locale_t unicode;
	struct buf out = buf_new(c->arena);
	struct str s = c->arg[0]->str;

	if (unicode == NULL && (unicode = newlocale(LC_CTYPE_MASK, "C.UTF-8", NULL)) == NULL)
		return err_null_sys(c->err, "cannot load the locale C.UTF-8");
	for (size_t at = 0; at < s.len;) {
		uint32_t character = utf8_next(s, &at);

		utf8_add(&out,
		    c->variant ? towupper_l(character, unicode) : towlower_l(character, unicode));
	}
	return value_from_buf(&out);
}

const struct jinja_builtin library_text_filters[] = {
	{ "d", "value:u default_value:u? boolean?", filter_default, 0 },
	{ "default", "value:u default_value:u? boolean?", filter_default, 0 },
	{ "lower", "s:t", filter_case, false },
	{ "string", "value:t", filter_string, 0 },
	{ "upper", "s:t", filter_case, true },
	{ 0 },
};
