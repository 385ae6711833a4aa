#include <pwd.h>
#include <string.h>
#include <unistd.h>

#include "base/arena.h"
#include "base/ascii.h"
#include "base/err.h"
#include "base/fs.h"
#include "base/proc.h"
#include "base/str.h"
#include "base/words.h"
#include "fleet/ssh/client.h"

#define QUERY_SECONDS 10
/* The first release to put "(user@host) " before a server's prompts. */
#define MARKING_MAJOR 8
#define MARKING_MINOR 5

static int
query(struct arena *ar, const char *const *argv, struct proc_result *result, struct err *e)
{
	struct proc_spec spec = { .argv = argv, .timeout = QUERY_SECONDS, .die_with_parent = true };

	return proc_run(ar, &spec, result, e);
}

struct words
client_setting(struct arena *ar, const char *const *command, const char *host, const char *keyword)
{
	struct words argv = words_new(ar);
	struct words values = words_new(ar);
	struct proc_result result;
	struct err ignored;
	struct str line;

	words_extend(&argv, command);
	words_extend(&argv, WORDS("-G", "--", host));
	if (query(ar, argv.items, &result, &ignored) < 0)
		return values;
	while (str_next_line(&result.out, &line))
		if (str_skip(&line, keyword) && str_skip(&line, " "))
			words_add(&values, str_dup(ar, line));
	return values;
}

/* Only ssh can fill in tokens. The public half is enough for a key that an agent holds. */
static bool
may_exist(struct arena *ar, const char *path)
{
	/* ssh takes the home from the account, and not from HOME. */
	const struct passwd *user = getpwuid(getuid());

	if (user != NULL && str_starts(str_of(path), "~/"))
		path = str_printf(ar, "%s%s", user->pw_dir, path + 1);
	return strpbrk(path, "~%$") != NULL || fs_exists(path) ||
	    fs_exists(str_printf(ar, "%s.pub", path));
}

struct words
client_key_files(struct arena *ar, const char *const *command, const char *host)
{
	struct words named = client_setting(ar, command, host, "identityfile");
	struct words files = words_new(ar);

	for (size_t i = 0; i < named.len; i++)
		if (may_exist(ar, named.items[i]))
			words_add(&files, named.items[i]);
	return files;
}

static bool
take_number(struct str *text, int64_t *number)
{
	struct str digits = str_slice(*text, 0, strspn(text->ptr, ASCII_DIGITS));

	*text = str_from(*text, digits.len);
	return str_to_int(digits, 10, number);
}

int
client_check_prompts(struct arena *ar, const char *program, struct err *e)
{
	struct proc_result result;
	struct str before;
	struct str version;
	int64_t major;
	int64_t minor;

	if (query(ar, WORDS(program, "-V"), &result, e) < 0)
		return -1;
	if (!str_cut(str_of(str_printf(ar, "%s%s", result.err.ptr, result.out.ptr)), "OpenSSH_",
		&before, &version) ||
	    !take_number(&version, &major) || !str_skip(&version, ".") ||
	    !take_number(&version, &minor))
		err_format(e, "%s -V names no version of OpenSSH", program);
	else if (major < MARKING_MAJOR || (major == MARKING_MAJOR && minor < MARKING_MINOR))
		err_format(e, "%s is OpenSSH %d.%d", program, (int)major, (int)minor);
	else
		return 0;
	err_append(e, "; before %d.%d, a server's prompts cannot be told from ssh's own",
	    MARKING_MAJOR, MARKING_MINOR);
	return -1;
}
