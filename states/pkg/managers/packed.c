#include <string.h>
#include <sys/stat.h>

#include "base/buf.h"
#include "base/digest.h"
#include "base/err.h"
#include "base/fs.h"
#include "base/path.h"
#include "base/str.h"
#include "base/words.h"
#include "data/container.h"
#include "data/value.h"
#include "states/pkg/managers/manager.h"
#include "states/pkg/managers/packed.h"
#include "thin/agent.h"
#include "thin/scratch_dir.h"
#include "thin/tool.h"

#define MEMORY_KEY "pkg.packed"

static int
write_text(struct pkg *p, const char *dir, const char *name, const char *text)
{
	return fs_replace(path_join(p->arena, dir, name), str_of(text), 0600, p->err);
}

static int
index_debs(struct pkg *p, const char *packages)
{
	char **names = fs_list(p->arena, packages, p->err);
	struct buf index = buf_new(p->arena);
	struct stat info;

	for (; names != NULL && *names != NULL; names++) {
		const char *path = path_join(p->arena, packages, *names);

		if (!str_ends(str_of(path), ".deb") || stat(path, &info) < 0)
			continue;
		const char *fields = tool_check(p->task,
		    (struct tool){ .argv = WORDS("dpkg-deb", "--field", path), .inspects = true });
		const char *digest =
		    fields != NULL ? digest_of_file(p->arena, DIGEST_SHA256, path, p->err) : NULL;

		if (digest == NULL)
			return -1;
		buf_printf(&index, "%s\nFilename: ./%s\nSize: %jd\nSHA256: %s\n\n", fields, *names,
		    (intmax_t)info.st_size, digest);
	}
	return names != NULL ? write_text(p, packages, "Packages", buf_text(&index)) : -1;
}

/*
 * The repository is trusted, since the bundle's signature covers it. apt reads it as root, because
 * its unprivileged user cannot reach the directory.
 */
static int
configure_apt(struct pkg *p, const char *packages, const char *dir)
{
	struct arena *ar = p->arena;

	if (index_debs(p, packages) < 0 ||
	    fs_make_dirs(path_join(ar, dir, "lists/partial"), 0700, p->err) < 0 ||
	    write_text(p, dir, "sources.list",
		str_printf(ar, "deb [trusted=yes] \"file:%s\" ./\n", packages)) < 0)
		return -1;
	return write_text(p, dir, "apt.conf",
	    str_printf(ar,
		"Dir::Etc::SourceList \"%s/sources.list\";\nDir::Etc::SourceParts "
		"\"-\";\nDir::State::Lists \"%s/lists\";\n"
		"Dir::Cache::pkgcache \"\";\nDir::Cache::srcpkgcache \"\";\nAPT::Default-Release "
		"\"\";\nAPT::Sandbox::User \"root\";\n"
		"#clear APT::Update::Pre-Invoke;\n#clear APT::Update::Post-Invoke;\n#clear "
		"APT::Update::Post-Invoke-Success;\n",
		dir, dir));
}

int
packed_offer(struct pkg *p)
{
	const char *packages = p->task->agent->options.packages;
	struct value *memory = p->task->agent->memory;

	if (packages == NULL)
		return 0;
	p->fromrepo = NULL;
	if ((p->packed = dict_text(memory, MEMORY_KEY)) != NULL)
		return 0;
	if (p->manager != &pkg_apt && strcmp(p->manager->suffix, ".rpm") != 0)
		return pkg_cannot(p, "using the packages of a bundle");
	if ((p->packed = scratch_dir_new(p->task)) == NULL)
		return -1;
	int rc = p->manager == &pkg_apt ?
	    configure_apt(p, packages, p->packed) :
	    write_text(p, p->packed, "bundle.repo",
		str_printf(p->arena,
		    "[bundle]\nname=bundle\nbaseurl=file://%s\nenabled=1\ngpgcheck=0\n", packages));

	if (rc < 0 || p->manager->refresh(p) == NULL)
		return err_wrap(p->err, "the bundle's packages");
	dict_set_text(memory, MEMORY_KEY, p->packed);
	return 0;
}

void
packed_add_options(const struct pkg *p, struct words *argv)
{
	struct arena *ar = p->arena;

	if (p->packed == NULL)
		return;
	if (p->manager == &pkg_apt)
		words_extend(argv, WORDS("-c", path_join(ar, p->packed, "apt.conf")));
	else if (p->manager == &pkg_zypper)
		words_extend(argv,
		    WORDS("--reposd-dir", p->packed, "--cache-dir",
			path_join(ar, p->packed, "cache")));
	else
		words_extend(argv,
		    WORDS(str_printf(ar, "--setopt=reposdir=%s", p->packed),
			str_printf(ar, "--setopt=cachedir=%s/cache", p->packed)));
}
