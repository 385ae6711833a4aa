#include <string.h>
#include <sys/stat.h>

#include "base/encode.h"
#include "base/err.h"
#include "base/fs.h"
#include "base/path.h"
#include "base/str.h"
#include "base/words.h"
#include "data/container.h"
#include "thin/agent.h"
#include "thin/environment.h"
#include "thin/runner/file_test.h"

/* No shell gives these a meaning inside a word. */
#define LITERAL "abcdefghijklmnopqrstuvwxyzABCDEFGHIJKLMNOPQRSTUVWXYZ0123456789/._-+@:,= "

static bool
shell_is_plain(struct task *t)
{
	const char *shell = dict_text(t->agent->grains, "shell");
	struct words env = environment_current(t);

	if (shell == NULL || *shell != '/' || !str_among(path_basename(shell), "sh ash dash bash"))
		return false;
	for (size_t i = 0; i < env.len; i++)
		if (str_starts(str_of(env.items[i]), "BASH_"))
			return false;
	return fs_is_file(shell);
}

/* Parts of /proc and /dev look different from each process. */
static bool
path_is_plain(struct arena *ar, const char *path)
{
	const char *normal = path_normalize(ar, path);

	return *path == '/' && str_only(str_of(path), LITERAL) && !path_within(normal, "/proc") &&
	    !path_within(normal, "/dev");
}

static bool
file_is(char kind, const char *path)
{
	struct stat info;

	if (kind == 'L' || kind == 'h')
		return lstat(path, &info) == 0 && S_ISLNK(info.st_mode);
	if (stat(path, &info) < 0)
		return false;
	return kind == 'e' || (kind == 'f' && S_ISREG(info.st_mode)) ||
	    (kind == 'd' && S_ISDIR(info.st_mode)) || (kind == 's' && info.st_size > 0);
}

bool
file_test_answer(struct task *t, struct str command, bool *holds)
{
	struct err ignored;

	/* A YAML block ends with one. */
	command.len -= str_ends(command, "\n");
	if (t->runas != NULL || !str_only(command, LITERAL "![]'\""))
		return false;
	const char **word = shell_split(t->arena, command, &ignored);
	size_t count = 0;

	while (word != NULL && word[count] != NULL)
		count++;
	if (count < 3)
		return false;
	if (strcmp(word[0], "[") == 0 && strcmp(word[count - 1], "]") == 0)
		count--;
	else if (strcmp(word[0], "test") != 0)
		return false;
	bool negated = strcmp(word[1], "!") == 0;
	const char *option = word[count - 2];
	const char *path = word[count - 1];

	if (count != (negated ? 4 : 3) || !str_among(option, "-e -f -d -s -L -h") ||
	    !path_is_plain(t->arena, path) || !shell_is_plain(t))
		return false;
	*holds = file_is(option[1], path) != negated;
	return true;
}
