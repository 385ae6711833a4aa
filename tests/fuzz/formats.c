/*
 * Reads the input in one of the serializers' formats, and merges into it. The first byte chooses
 * the format. A NUL ends the text, and what follows it is the YAML of the data to merge.
 */

#include "base/arena.h"
#include "base/macros.h"
#include "base/str.h"
#include "data/container.h"
#include "data/formats/serializer.h"
#include "data/value.h"
#include "data/yaml.h"
#include "tests/fuzz/fuzz.h"

int
LLVMFuzzerTestOneInput(const uint8_t *data, size_t size)
{
	static const char *const formats[] = { "yaml", "json", "toml", "configparser", "keyvalue" };

	if (size == 0)
		return 0;
	struct arena *ar = arena_new();
	struct str input = { str_dup(ar, (struct str){ (const char *)data + 1, size - 1 }),
		size - 1 };
	struct merge merge = { .format = formats[data[0] % COUNT_OF(formats)],
		.write_options = dict_new(ar),
		.read_options = dict_new(ar),
		.text = str_of(input.ptr) };
	struct err e;
	struct value *dataset = yaml_load(ar, str_from(input, merge.text.len + 1), NULL, &e);

	if (value_is(dataset, VALUE_DICT))
		serializer_merge(ar, &merge, dataset, &e);
	else
		serializer_read(ar, merge.format, merge.text, merge.read_options, &e);
	value_check_walk(&e);
	arena_free(ar);
	return 0;
}
