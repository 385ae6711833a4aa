#include <stdarg.h>

#include "base/buf.h"
#include "base/str.h"
#include "data/container.h"
#include "data/value.h"
#include "sls/host/location.h"

const char *
location_of_key(struct arena *ar, const struct value *key, const char *fallback)
{
	if (key == NULL || key->origin == NULL)
		return fallback;
	return str_printf(ar, "%s:%zu", key->origin->file, key->origin->line);
}

void
location_add_error(
    struct arena *ar, struct value *errors, const struct value *key, const char *fmt, ...)
{
	struct buf message = buf_new(ar);
	va_list ap;

	buf_add_text(&message, location_of_key(ar, key, ""));
	buf_separate(&message, ": ");
	va_start(ap, fmt);
	buf_vprintf(&message, fmt, ap);
	va_end(ap);
	list_add(errors, value_from_buf(&message));
}
