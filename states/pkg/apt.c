#include "base/str.h"
#include "base/words.h"
#include "data/container.h"
#include "data/value.h"
#include "states/pkg/manager.h"
#include "thin/agent.h"
#include "thin/tool.h"

static struct value *
apt_list(struct task *t)
{
	const char *text = tool_check(t,
	    (struct tool){ .argv = WORDS("dpkg-query", "--show", "--showformat",
			       "${db:Status-Status} ${Package} ${Version}\\n") });
	struct value *packages = dict_new(t->arena);
	struct str line;
	struct str name;
	struct str version;

	if (text == NULL)
		return NULL;
	for (struct str rest = str_of(text); str_next_line(&rest, &line);)
		if (str_skip(&line, "installed ") && str_cut(line, " ", &name, &version))
			dict_put(packages, value_str(t->arena, name), value_str(t->arena, version));
	return packages;
}

static int
apt_get(struct task *t, const char *const *arguments)
{
	struct words argv = words_new(t->arena);

	words_extend(&argv,
	    WORDS("apt-get", "-q", "-y", "-o", "DPkg::Lock::Timeout=600", "-o",
		"DPkg::Options::=--force-confold", "-o", "DPkg::Options::=--force-confdef"));
	words_extend(&argv, arguments);
	struct tool tool = { .argv = argv.items,
		.env = WORDS("DEBIAN_FRONTEND=noninteractive", "APT_LISTBUGS_FRONTEND=none",
		    "APT_LISTCHANGES_FRONTEND=none", "UCF_FORCE_CONFFOLD=1"),
		.delicate = true };
	return tool_check(t, tool) != NULL ? 0 : -1;
}

static int
apt_refresh(struct task *t)
{
	return apt_get(t, WORDS("update"));
}

static int
apt_install(struct task *t, const struct value *wanted)
{
	struct words arguments = words_new(t->arena);

	words_extend(&arguments, WORDS("install", "--"));
	for (size_t i = 0; i < wanted->len; i++) {
		const char *name = wanted->keys[i]->str.ptr;

		words_add(&arguments,
		    value_given(wanted->items[i]) ?
			str_printf(t->arena, "%s=%s", name, wanted->items[i]->str.ptr) :
			name);
	}
	return apt_get(t, arguments.items);
}

const struct pkg_manager pkg_apt = {
	.program = "apt-get",
	.database = "/var/lib/dpkg/status",
	.list = apt_list,
	.refresh = apt_refresh,
	.install = apt_install,
};
