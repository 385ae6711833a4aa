#include <fcntl.h>
#include <string.h>
#include <unistd.h>

#include "base/err.h"
#include "base/str.h"
#include "data/show.h"
#include "states/acl/edit.h"
#include "states/lib/paths.h"
#include "thin/accounts.h"

struct tree {
	struct task *task;
	bool recurse;
	acl_visitor *visit;
	void *context;
};

static int
visit_entry(const struct walk_entry *entry, void *context)
{
	const struct tree *tree = context;
	struct task task = *tree->task;
	struct acl_file file = { .task = &task,
		.path = entry->path,
		.fd = openat(entry->dir, entry->name, O_PATH | O_NOFOLLOW | O_CLOEXEC) };
	int rc = 0;

	task.arena = arena_new();
	if (file.fd < 0 || fstat(file.fd, &file.info) < 0)
		rc = err_sys(entry->err, "cannot open %s", entry->path);
	else if (!S_ISLNK(file.info.st_mode))
		rc = tree->visit(&file, entry->mount, tree->context);
	fd_close(&file.fd);
	arena_free(task.arena);
	return rc == 0 && tree->recurse ? walk_children(entry, visit_entry, context) : rc;
}

int
acl_walk(struct task *t, const char *path, bool recurse, acl_visitor *visit, void *context)
{
	struct tree tree = { t, recurse, visit, context };

	return paths_walk(t, path, true, visit_entry, &tree);
}

struct job {
	struct task *task;
	struct acl_edit *edit;
	bool writes;
	bool is_default;
	bool executes_if_able;
	struct acl_entry *entries;
	size_t count;
};

static int
parse_perms(struct job *job, unsigned *perms)
{
	const char *text = job->edit->perms != NULL ? job->edit->perms : "";

	if (strlen(text) == 1 && str_only(str_of(text), "01234567")) {
		*perms = (unsigned)(*text - '0');
		return 0;
	}
	if (strspn(text, "rwxX-") != strlen(text))
		return err_set(job->task->err, "'%s' is no permission such as rwx", text);
	*perms = (strchr(text, 'r') != NULL ? ACL_READ : 0) |
	    (strchr(text, 'w') != NULL ? ACL_WRITE : 0) |
	    (strchr(text, 'x') != NULL ? ACL_EXECUTE : 0);
	job->executes_if_able = strchr(text, 'X') != NULL;
	return 0;
}

/* An account that is gone has no entry by its name, so a removal finds nothing to do. */
static int
add_entry(struct job *job, const char *kind, const char *name, unsigned perms)
{
	struct acl_entry entry = { .id = ACL_NO_ID, .perms = perms };
	bool is_user = str_among(kind, "user u");
	struct user user;
	struct group group;
	int64_t number;

	if (!is_user && !str_among(kind, "group g")) {
		if (!str_among(kind, "mask m other o") || *name != '\0')
			return err_set(job->task->err,
			    "acl_type must be user or group, or without a name mask or other");
		entry.tag = *kind == 'm' ? ACL_MASK : ACL_OTHER;
	} else if (*name == '\0') {
		entry.tag = is_user ? ACL_USER_OBJ : ACL_GROUP_OBJ;
	} else {
		entry.tag = is_user ? ACL_USER : ACL_GROUP;
		if (is_user && accounts_user(job->task, name, &user))
			entry.id = user.uid;
		else if (!is_user && accounts_group(job->task, name, &group))
			entry.id = group.gid;
		else if (str_to_int(str_of(name), 10, &number) && number >= 0 && number < ACL_NO_ID)
			entry.id = (uint32_t)number;
		else if (job->edit->action == ACL_REMOVE)
			return 0;
		else
			return err_unmet(job->task->err, "there is no %s '%s'",
			    is_user ? "user" : "group", name);
	}
	if (job->edit->action == ACL_REMOVE && entry.id == ACL_NO_ID)
		return err_set(job->task->err, "only the entry of a named user or group can go");
	job->entries[job->count++] = entry;
	return 0;
}

static int
parse_edit(struct job *job)
{
	const struct value *names = job->edit->names;
	struct arena *ar = job->task->arena;
	struct str kind = str_of(job->edit->type);
	unsigned perms = 0;

	job->is_default = str_skip(&kind, "default:") || str_skip(&kind, "d:");
	job->entries = arena_array(ar, names->len + 1, sizeof(*job->entries));
	if (job->edit->action == ACL_SET && parse_perms(job, &perms) < 0)
		return -1;
	for (size_t i = 0; i < names->len; i++)
		if (add_entry(job, kind.ptr, value_show_text(ar, names->items[i]), perms) < 0)
			return -1;
	return 0;
}

static struct acl_entry
entry_for(const struct job *job, const struct acl_file *f, size_t number)
{
	struct acl_entry entry = job->entries[number];

	if (job->executes_if_able && (S_ISDIR(f->info.st_mode) || (f->info.st_mode & 0111)))
		entry.perms |= ACL_EXECUTE;
	return entry;
}

/* Whether the list lacks something that the edit asks for. */
static bool
needs_change(const struct job *job, const struct acl_file *f, const struct acl *acl)
{
	const struct acl_entry *mask = acl_find(acl, ACL_MASK, ACL_NO_ID);
	struct acl_edit *edit = job->edit;

	for (size_t i = 0; i < job->count; i++) {
		struct acl_entry wanted = entry_for(job, f, i);
		const struct acl_entry *found = acl_find(acl, wanted.tag, wanted.id);
		bool holds = found != NULL && found->perms == wanted.perms;

		if (edit->action == ACL_REMOVE ? found != NULL : !holds) {
			if (found != NULL && edit->files_changed == 0)
				edit->old_perms = str_printf(job->task->arena, "%c%c%c",
				    found->perms & ACL_READ ? 'r' : '-',
				    found->perms & ACL_WRITE ? 'w' : '-',
				    found->perms & ACL_EXECUTE ? 'x' : '-');
			return true;
		}
		if (holds && wanted.id != ACL_NO_ID && mask != NULL &&
		    (wanted.perms & ~mask->perms) && edit->masked_path == NULL)
			edit->masked_path = str_dup(job->task->arena, str_of(f->path));
	}
	return false;
}

/* `lists` has the access list and the default list. */
static void
change_lists(const struct job *job, const struct acl_file *f, struct acl lists[2])
{
	struct acl *acl = &lists[job->is_default];

	if (job->edit->action == ACL_WIPE || job->edit->wipes_first) {
		lists[0] = acl_stripped(&lists[0]);
		lists[1].len = 0;
	}
	if (job->edit->action == ACL_SET && acl->len == 0)
		*acl = acl_stripped(&lists[0]);
	for (size_t i = 0; i < job->count; i++)
		*acl = job->edit->action == ACL_SET ?
		    acl_with(acl, entry_for(job, f, i)) :
		    acl_without(acl, job->entries[i].tag, job->entries[i].id);
}

static int
edit_file(const struct acl_file *f, const char *mount, void *context)
{
	const struct job *job = context;
	struct acl old[2];

	if (job->is_default && !S_ISDIR(f->info.st_mode))
		return job->edit->recurse || job->edit->action != ACL_SET ?
		    0 :
		    err_set(f->task->err, "%s is no directory, so it has no default ACL", f->path);
	if (acl_load(f, false, &old[0]) < 0 || acl_load(f, true, &old[1]) < 0)
		return -1;
	if (job->edit->action != ACL_WIPE && !needs_change(job, f, &old[job->is_default]))
		return 0;
	struct acl new[2] = { old[0], old[1] };

	change_lists(job, f, new);
	if (acl_same(&old[0], &new[0]) && acl_same(&old[1], &new[1]))
		return 0;
	if (mount != NULL)
		return err_set(f->task->err, "%s is a mount point, which is left alone", mount);
	for (size_t i = 0; job->writes && i < COUNT_OF(new); i++)
		if (!acl_same(&old[i], &new[i]) && acl_store(f, i, &new[i]) < 0)
			return -1;
	job->edit->files_changed++;
	return 0;
}

int
acl_edit_apply(struct task *t, struct acl_edit *edit, const char *path, bool writes)
{
	struct job job = { .task = t, .edit = edit, .writes = writes };

	edit->files_changed = 0;
	if (edit->action != ACL_WIPE && parse_edit(&job) < 0)
		return -1;
	return acl_walk(t, path, edit->recurse, edit_file, &job);
}
