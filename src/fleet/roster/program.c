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

/* The mode does not tell: on some file systems all files are executable. Nor does "#!yaml". */
enum roster_source
roster_source_of(const char *path)
{
	struct stat info;
	char room[16];

	if (stat(path, &info) < 0 || S_ISDIR(info.st_mode))
		return SOURCE_FILE;
	if (!S_ISREG(info.st_mode))
		return SOURCE_PIPE;
	struct str start = fs_read_start(path, room, sizeof(room));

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

int
roster_read_text(struct arena *ar, const char *path, struct str *text, struct err *e)
{
	if (roster_source_of(path) != SOURCE_PROGRAM)
		return fs_read_text(ar, path, text, e);
	if (access(path, X_OK) < 0)
		return err_set(e, "%s is a program, but is not executable", path);
	if (roster_run(ar, WORDS(fs_absolute(ar, path), "--list"), NULL, text, e) < 0)
		return -1;
	return str_trim(*text).len > 0 ? 0 : err_set(e, "%s --list has printed nothing", path);
}
