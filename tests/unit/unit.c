/* The contracts of the lowest layers that a whole run shows only indirectly. */

#include <errno.h>
#include <setjmp.h>
#include <signal.h>
#include <stdarg.h>
#include <stddef.h>
#include <stdint.h>

#include <cmocka.h>

#include "base/arena.h"
#include "base/buf.h"
#include "base/encode.h"
#include "base/macros.h"
#include "base/path.h"
#include "base/proc.h"
#include "base/str.h"
#include "base/utf8.h"
#include "base/words.h"
#include "data/container.h"
#include "data/show.h"
#include "data/value.h"
#include "data/yaml.h"
#include "wire/codec.h"

static struct arena *ar;
static struct err e;

static struct value *
yaml(const char *text)
{
	struct value *v = yaml_load(ar, str_of(text), NULL, &e);

	assert_non_null(v);
	return v;
}

static void
paths_are_normalized(UNUSED void **state)
{
	static const char *const cases[][2] = { { "", "." }, { "/a//b/./c/", "/a/b/c" },
		{ "a/../..", ".." }, { "/../a", "/a" }, { "a/b/../../c", "c" } };

	for (size_t i = 0; i < COUNT_OF(cases); i++)
		assert_string_equal(path_normalize(ar, cases[i][0]), cases[i][1]);
	assert_true(path_escapes("../a"));
	assert_false(path_escapes("..a"));
	assert_false(path_within("/ab", "/a"));
}

static void
integers_never_wrap(UNUSED void **state)
{
	int64_t number;

	assert_true(str_to_int(STR("-9223372036854775808"), 10, &number));
	assert_true(number == INT64_MIN);
	assert_false(str_to_int(STR("9223372036854775808"), 10, &number));
	assert_false(str_to_int(STR("-"), 10, &number));
	assert_false(str_to_int(STR("18"), 8, &number));
}

static void
base64_round_trips(UNUSED void **state)
{
	struct str bytes = STR("\0\xff\x10ghijk");
	struct str decoded;

	for (size_t len = 0; len <= bytes.len; len++) {
		assert_int_equal(
		    base64_decode(
			ar, str_of(base64_encode(ar, str_slice(bytes, 0, len))), &decoded, &e),
		    0);
		assert_true(str_equal(decoded, str_slice(bytes, 0, len)));
	}
	assert_string_equal(base64_encode(ar, STR("hello")), "aGVsbG8=");
	assert_int_equal(base64_decode(ar, STR("aGVsbG8"), &decoded, &e), -1);
}

static void
quoted_words_split_again(UNUSED void **state)
{
	const char *const *words = WORDS("plain", "two words", "it's", "", "$\"\\");
	const char **split = shell_split(ar, str_of(words_quote(ar, words)), &e);

	assert_non_null(split);
	for (size_t i = 0; words[i] != NULL; i++)
		assert_string_equal(split[i], words[i]);
	assert_null(shell_split(ar, STR("'open"), &e));
}

static void
controls_do_not_reach_a_terminal(UNUSED void **state)
{
	struct buf out = buf_new(ar);

	utf8_add_for_terminal(&out, STR("é\t\x1b[2J\xc2\x9b\xff\r\n"));
	assert_string_equal(buf_text(&out), "é\t\\x1b[2J\\x9b\\xff\\x0d\n");
}

static void
a_large_dict_keeps_its_order_through_removals(UNUSED void **state)
{
	struct value *dict = dict_new(ar);

	for (int i = 0; i < 1000; i++)
		dict_set_int(dict, str_printf(ar, "k%d", i), i);
	for (int i = 0; i < 1000; i += 2)
		assert_non_null(dict_take(dict, str_printf(ar, "k%d", i)));
	for (int i = 0; i < 1000; i++)
		assert_int_equal(dict_int(dict, str_printf(ar, "k%d", i), -1), i % 2 ? i : -1);
	assert_int_equal(dict->items[10]->integer, 21);

	dict_put(dict, value_int(ar, 1), value_none());
	assert_non_null(dict_find(dict, value_float(ar, 1)));
	assert_non_null(dict_find(dict, value_bool(true)));
}

static void
a_frozen_arena_refuses_and_remembers_writes(UNUSED void **state)
{
	struct value *dict = yaml("{k: 1}");

	arena_take_written(ar);
	arena_freeze(ar, true);
	dict_set_int(dict, "k", 1);
	assert_false(arena_take_written(ar));
	dict_set_int(dict, "k", 2);
	arena_freeze(ar, false);
	assert_true(arena_take_written(ar));
	assert_int_equal(dict_int(dict, "k", 0), 1);
}

static void
a_value_that_holds_itself_is_an_error(UNUSED void **state)
{
	struct value *list = list_new(ar);

	list_add(list, list);
	list_add(list, list);
	value_repr(ar, list);
	assert_int_equal(value_check_walk(&e), -1);
	assert_int_equal(value_check_walk(&e), 0);
}

static void
the_codec_round_trips_and_refuses_every_truncation(UNUSED void **state)
{
	const struct value *v = yaml("{1: [~, yes, -9223372036854775808, 99999999999999999999, "
				     "0.1], b: !!binary /w==, s: !!set {x}}");
	struct buf bytes = buf_new(ar);

	assert_int_equal(codec_encode(&bytes, v, &e), 0);
	assert_string_equal(
	    value_repr(ar, codec_decode(ar, buf_str(&bytes), &e)), value_repr(ar, v));
	for (size_t len = 0; len < bytes.len; len++)
		assert_null(codec_decode(ar, str_slice(buf_str(&bytes), 0, len), &e));
}

static void
a_program_that_cannot_start_differs_from_one_that_fails(UNUSED void **state)
{
	struct proc_result result;

	assert_int_equal(
	    proc_run(ar, &(struct proc_spec){ .argv = WORDS("/no/such") }, &result, &e), -1);
	assert_int_equal(e.sys, ENOENT);
	assert_int_equal(
	    proc_run(ar, &(struct proc_spec){ .argv = WORDS("sh", "-c", "exit 127") }, &result, &e),
	    0);
	assert_int_equal(result.status, 127);
}

static void
input_and_output_larger_than_a_pipe_do_not_block(UNUSED void **state)
{
	struct buf input = buf_new(ar);
	struct proc_result result;

	buf_repeat(&input, STR("0123456789abcde\n"), 100000);
	assert_int_equal(
	    proc_run(ar, &(struct proc_spec){ .argv = WORDS("cat"), .input = buf_str(&input) },
		&result, &e),
	    0);
	assert_true(str_equal(result.out, buf_str(&input)));
}

int
main(void)
{
	const struct CMUnitTest tests[] = {
		cmocka_unit_test(paths_are_normalized),
		cmocka_unit_test(integers_never_wrap),
		cmocka_unit_test(base64_round_trips),
		cmocka_unit_test(quoted_words_split_again),
		cmocka_unit_test(controls_do_not_reach_a_terminal),
		cmocka_unit_test(a_large_dict_keeps_its_order_through_removals),
		cmocka_unit_test(a_frozen_arena_refuses_and_remembers_writes),
		cmocka_unit_test(a_value_that_holds_itself_is_an_error),
		cmocka_unit_test(the_codec_round_trips_and_refuses_every_truncation),
		cmocka_unit_test(a_program_that_cannot_start_differs_from_one_that_fails),
		cmocka_unit_test(input_and_output_larger_than_a_pipe_do_not_block),
	};

	signal(SIGPIPE, SIG_IGN);
	ar = arena_new();
	int failed = cmocka_run_group_tests(tests, NULL, NULL);
	arena_free(ar);
	return failed;
}
