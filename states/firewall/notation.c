#include <arpa/inet.h>
#include <limits.h>
#include <netinet/in.h>

#include "base/ascii.h"
#include "base/fs.h"
#include "base/str.h"
#include "data/compare.h"
#include "data/container.h"
#include "data/show.h"
#include "data/value.h"
#include "states/firewall/notation.h"
#include "states/lib/fields.h"

/* The programs read a number with a leading zero as octal, so that is left to them. */
static int64_t
decimal(struct str text, int64_t most)
{
	int64_t number;

	if (!str_only(text, ASCII_DIGITS) || (text.len > 1 && text.ptr[0] == '0'))
		return -1;
	return str_to_int(text, 10, &number) && number <= most ? number : -1;
}

const char *
notation_address(struct arena *ar, struct str text)
{
	unsigned char bytes[sizeof(struct in6_addr)];
	char *shown = arena_alloc(ar, INET6_ADDRSTRLEN);
	struct str address;
	struct str prefix;
	bool has_prefix = str_cut(text, "/", &address, &prefix);
	int family = str_find(address, STR(":")) != STR_NOT_FOUND ? AF_INET6 : AF_INET;
	int64_t bits = family == AF_INET6 ? 128 : 32;
	int64_t length = has_prefix ? decimal(prefix, bits) : bits;

	if (length < 0 || inet_pton(family, str_dup(ar, address), bytes) != 1)
		return NULL;
	for (int64_t bit = length; bit < bits; bit++)
		bytes[bit / CHAR_BIT] &= (unsigned char)~(0x80 >> (bit % CHAR_BIT));
	inet_ntop(family, bytes, shown, INET6_ADDRSTRLEN);
	return length == bits ? shown : str_printf(ar, "%s/%d", shown, (int)length);
}

int64_t
notation_port(struct arena *ar, struct str text)
{
	if (text.len == 0 || str_only(text, ASCII_DIGITS ":-"))
		return decimal(text, UINT16_MAX);
	const char *services = fs_read_optional(ar, "/etc/services");
	const char *name = str_dup(ar, text);
	struct str rest = str_of(services != NULL ? services : "");
	struct str line;
	struct str after;

	while (str_next_line(&rest, &line)) {
		str_cut(line, "#", &line, &after);
		if (str_find(line, text) == STR_NOT_FOUND)
			continue;
		const struct value *fields = fields_split(ar, line);

		if (fields->len >= 2 && list_has_text(fields, name) &&
		    str_cut(fields->items[1]->str, "/", &line, &after))
			return decimal(line, UINT16_MAX);
	}
	return -1;
}

bool
notation_negated(struct str *text)
{
	if (!str_skip(text, "!=") && !str_skip(text, "!") && !str_skip(text, "not "))
		return false;
	*text = str_trim(*text);
	return true;
}

const char *
notation_sorted(struct arena *ar, struct value *members)
{
	struct value *set = container_new(ar, VALUE_SET);

	members = list_split(ar, members, ",");
	for (size_t i = 0; i < members->len; i++)
		set_add(set, members->items[i]);
	return value_join(ar, value_sorted_keys(ar, set), ",").ptr;
}
