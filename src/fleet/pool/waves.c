#include <stdint.h>

#include "base/arena.h"
#include "base/err.h"
#include "base/macros.h"
#include "base/str.h"
#include "fleet/pool/waves.h"

bool
amount_parse(struct str text, struct amount *amount)
{
	int64_t number;

	text = str_trim(text);
	amount->percent = str_ends(text, "%");
	if (!str_to_int(str_trim(str_slice(text, 0, text.len - amount->percent)), 10, &number) ||
	    number < 0 || number > (amount->percent ? 100 : INT32_MAX))
		return false;
	amount->number = (size_t)number;
	return true;
}

size_t
amount_of(struct amount amount, size_t hosts)
{
	return MAX_OF(amount.percent ? hosts * amount.number / 100 : amount.number, 1);
}

int
waves_parse(struct arena *ar, struct str text, struct waves *waves, struct err *e)
{
	size_t capacity = 0;
	struct str field;

	*waves = (struct waves){ 0 };
	for (struct str rest = text; str_next_field(&rest, ",", &field);) {
		struct amount size;

		if (!amount_parse(field, &size) || size.number == 0)
			return err_set(e,
			    "a wave must be a number of hosts, or a share such as 10%%, not '%s'",
			    str_dup(ar, field));
		waves->sizes = arena_reserve(ar, waves->sizes, waves->len, &capacity, sizeof(size));
		waves->sizes[waves->len++] = size;
	}
	return 0;
}

size_t
waves_size(const struct waves *waves, size_t index, size_t done, size_t hosts)
{
	if (waves->len == 0)
		return hosts - done;
	return MIN_OF(amount_of(waves->sizes[MIN_OF(index, waves->len - 1)], hosts), hosts - done);
}
