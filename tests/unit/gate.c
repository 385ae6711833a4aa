/* Whatever changes the host refuses while the gate is closed, and works once it is open. */

#include <setjmp.h>
#include <stdarg.h>
#include <stddef.h>
#include <stdint.h>
#include <stdlib.h>
#include <string.h>

#include <cmocka.h>

#include "base/arena.h"
#include "base/err.h"
#include "base/fs.h"
#include "base/macros.h"
#include "base/path.h"
#include "base/str.h"
#include "base/words.h"
#include "data/args.h"
#include "data/container.h"
#include "data/value.h"
#include "states/lib/command.h"
#include "states/lib/perms.h"
#include "states/lib/remove.h"
#include "states/lib/text_file.h"
#include "states/lib/writer.h"
#include "thin/agent.h"
#include "thin/state.h"
#include "thin/tool.h"

static struct arena *ar;
static struct err e;
static struct agent agent;
static struct task task;

static const char *dir; /* it holds only `file` before each change */
static const char *file;

static int
replace_file(void)
{
	return writer_replace(&task, file, STR("new\n"), PERMS_ANY);
}

static int
copy_file(void)
{
	return writer_copy(&task, path_join(ar, dir, "copy"), file, PERMS_ANY);
}

static int
edit_file(void)
{
	struct text_file f;

	assert_int_equal(text_file_read(&task, file, NULL, &f), 0);
	assert_int_equal(text_file_append(&f, STR("more")), 0);
	return text_file_write(&f, PERMS_ANY);
}

static int
remove_file(void)
{
	return remove_path(&task, file);
}

static int
remove_listed_files(void)
{
	struct state st = state_for_function(&task);

	return remove_paths(&st, list_of(ar, value_text(ar, file)));
}

static int
remove_exactly_listed_files(void)
{
	struct state st = state_for_function(&task);

	return remove_exactly(&st, list_of(ar, value_text(ar, file)));
}

static int
change_mode(void)
{
	struct perms perms = PERMS_ANY;

	perms.mode = 0700;
	return perms_apply_path(&task, &perms, file);
}

static int
make_directories(void)
{
	return perms_make_dirs(&task, &PERMS_ANY, path_join(ar, dir, "a/b"));
}

static int
run_tool(void)
{
	struct proc_result result;

	return tool_run(&task, (struct tool){ .argv = WORDS("rm", file) }, &result);
}

static int
run_command(void)
{
	struct command command = { .line = value_text(ar, "rm file") };
	struct command_result result;
	static const struct signature signature =
	    SIGNATURE("command", "", command_spec, struct command_options);
	const struct command_options *defaults = args_bind(ar, &signature, NULL, NULL, &e);

	assert_non_null(defaults);
	command.options = *defaults;
	command.options.cwd = dir;
	return command_run(&task, &command, &result);
}

/* The names, inodes, modes and contents. It also shows that a tool may inspect at any time. */
static const char *
snapshot(void)
{
	struct tool tool = { .argv = WORDS("sh", "-ec", "ls -AilR; find . -type f -exec cat {} +"),
		.cwd = dir,
		.inspects = true };
	const char *output = tool_check(&task, tool);

	assert_non_null(output);
	return output;
}

static void
each_change_needs_the_open_gate(UNUSED void **state)
{
	static int (*const changes[])(void) = { replace_file, copy_file, edit_file, remove_file,
		remove_listed_files, remove_exactly_listed_files, change_mode, make_directories,
		run_tool, run_command };

	for (size_t i = 0; i < COUNT_OF(changes); i++) {
		dir = str_printf(ar, "%s/%zu", agent.run_dir, i);
		file = path_join(ar, dir, "file");
		task = (struct task){ .arena = ar, .err = &e, .agent = &agent, .gate_open = true };
		assert_int_equal(fs_make_dirs(dir, 0700, &e), 0);
		assert_int_equal(writer_replace(&task, file, STR("old\n"), PERMS_ANY), 0);
		task.gate_open = false;
		const char *before = snapshot();

		assert_int_equal(changes[i](), -1);
		assert_non_null(strstr(e.text, "with the gate closed"));
		assert_string_equal(snapshot(), before);

		task.gate_open = true;
		assert_int_equal(changes[i](), 0);
		assert_string_not_equal(snapshot(), before);
	}
}

/* An agent without a master or a janitor. */
static int
start_agent(UNUSED void **state)
{
	static char run_dir[] = "/tmp/thinctl-gate-XXXXXX";
	static struct agent_flags flags;

	agent = (struct agent){ .arena = ar,
		.run_dir = mkdtemp(run_dir),
		.run_tag = "gate",
		.janitor = -1,
		.journal = -1,
		.shared = &flags,
		.grains = dict_new(ar),
		.memory = dict_new(ar) };
	return agent.run_dir != NULL ? 0 : -1;
}

static int
remove_run_dir(UNUSED void **state)
{
	return fs_remove(agent.run_dir, &e);
}

int
main(void)
{
	const struct CMUnitTest tests[] = {
		cmocka_unit_test(each_change_needs_the_open_gate),
	};

	ar = arena_new();
	int failed = cmocka_run_group_tests(tests, start_agent, remove_run_dir);
	arena_free(ar);
	return failed;
}
