#include <sys/stat.h>
#include <unistd.h>

#include "base/arena.h"
#include "base/buf.h"
#include "base/err.h"
#include "base/fs.h"
#include "base/log.h"
#include "base/macros.h"
#include "base/proc.h"
#include "base/str.h"
#include "base/utf8.h"
#include "base/words.h"
#include "fleet/roster/program.h"

#define PROGRAM_SECONDS 600
/* As much of a "#!" line as Linux reads. */
#define START_SIZE 256

/* The mode does not tell: on some file systems all files are executable. Nor does "#!yaml". */
enum roster_source
roster_source_of(const char *path)
{
	struct stat info;
	char room[START_SIZE];

	if (stat(path, &info) < 0 || S_ISDIR(info.st_mode))
		return SOURCE_FILE;
	if (!S_ISREG(info.st_mode))
		return SOURCE_PIPE;
	struct str start = utf8_without_bom(fs_read_start(path, room, sizeof(room)));

	if (str_skip(&start, "#!"))
		return str_starts(str_trim(start), "/") ? SOURCE_PROGRAM : SOURCE_FILE;
	return str_starts(start, "\177ELF") ? SOURCE_PROGRAM : SOURCE_FILE;
}

static int
collect(void *context, struct str piece, struct err *e)
{
	struct buf *out = context;

	if (out->len + piece.len > FS_READ_MAX)
		return err_set(e, "it prints more than %zu MiB", FS_READ_MAX / MIB);
	buf_add(out, piece);
	return 0;
}

int
roster_run(struct arena *ar, const char *const *argv, const char *const *env, struct str *out,
    struct err *e)
{
	struct buf printed = buf_new(ar);
	struct proc_spec spec = { .argv = argv,
		.env = env,
		.die_with_parent = true,
		.timeout = PROGRAM_SECONDS,
		.output = &(struct sink){ collect, &printed } };
	struct proc_result ended;

	if (proc_run(ar, &spec, &ended, e) < 0)
		return err_wrap(e, "%s", argv[0]);
	struct str said = str_trim(utf8_repair(ar, ended.err));

	if (ended.timed_out)
		return err_set(e, "%s has not ended after %d s", argv[0], PROGRAM_SECONDS);
	if (ended.status != 0)
		return err_set(e, "%s ended with %s%s%.*s", argv[0],
		    proc_describe(ar, ended.status), said.len > 0 ? ":\n" : "", STR_ARG(said));
	if (said.len > 0)
		log_warning("%s: %.*s", argv[0], STR_ARG(said));
	*out = utf8_without_bom(buf_str(&printed));
	if (str_has_nul(*out) || !utf8_valid(*out))
		return err_set(e, "what %s prints is not UTF-8 text", argv[0]);
	return 0;
}

/* The kernel would only say "No such file or directory", or "Exec format error". */
static int
check_program(struct arena *ar, const char *path, struct err *e)
{
	char room[START_SIZE];
	struct str start = fs_read_start(path, room, sizeof(room));
	struct str line;
	struct str rest;
	struct str interpreter;

	if (access(path, X_OK) < 0)
		return err_set(e, "%s is a program, but is not executable", path);
	if (utf8_without_bom(start).len < start.len)
		return err_set(e, "%s:1: a program cannot start with a byte order mark", path);
	if (!str_skip(&start, "#!") || !str_cut(start, "\n", &line, &rest))
		return 0;
	if (str_ends(line, "\r"))
		return err_set(e, "%s:1: a program's lines must end in LF, not in CRLF", path);
	if (str_next_word(&line, &interpreter) && fs_is_missing(str_dup(ar, interpreter)))
		return err_set(e, "%s:1: there is no interpreter %.*s", path, STR_ARG(interpreter));
	return 0;
}

/* A pipe does not tell that its program has failed. /dev/null is a way to say "no hosts". */
static bool
is_fifo(const char *path)
{
	struct stat info;

	return stat(path, &info) == 0 && S_ISFIFO(info.st_mode);
}

int
roster_read_text(struct arena *ar, const char *path, struct str *text, struct err *e)
{
	if (roster_source_of(path) != SOURCE_PROGRAM) {
		if (fs_read_text(ar, path, text, e) < 0)
			return -1;
		return str_trim(*text).len == 0 && is_fifo(path) ?
		    err_set(e, "nothing has come through the pipe %s", path) :
		    0;
	}
	if (check_program(ar, path, e) < 0 ||
	    roster_run(ar, WORDS(fs_absolute(ar, path), "--list"), NULL, text, e) < 0)
		return -1;
	return str_trim(*text).len > 0 ? 0 : err_set(e, "%s --list has printed nothing", path);
}
