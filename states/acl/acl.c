#include <endian.h>
#include <errno.h>
#include <linux/limits.h>
#include <linux/posix_acl_xattr.h>
#include <stdio.h>
#include <string.h>
#include <sys/xattr.h>

#include "base/err.h"
#include "base/str.h"
#include "states/acl/acl.h"
#include "states/lib/undo_paths.h"

#define ENTRIES_MAX (XATTR_SIZE_MAX / sizeof(struct posix_acl_xattr_entry) - 1)

struct attribute {
	struct posix_acl_xattr_header header;
	struct posix_acl_xattr_entry entries[ENTRIES_MAX];
};

static const char *
attribute_name(bool is_default)
{
	return is_default ? "system.posix_acl_default" : "system.posix_acl_access";
}

/* The calls for attributes do not take a descriptor that was opened with O_PATH. */
static const char *
descriptor_path(const struct acl_file *f)
{
	return str_printf(f->task->arena, "/proc/self/fd/%d", f->fd);
}

/* With room for an added entry and a mask. */
static struct acl
acl_new(struct arena *ar, size_t len)
{
	return (struct acl){ ar, arena_array(ar, len + 2, sizeof(struct acl_entry)), 0 };
}

int
acl_load(const struct acl_file *f, bool is_default, struct acl *acl)
{
	struct attribute raw;
	ssize_t size = getxattr(descriptor_path(f), attribute_name(is_default), &raw, sizeof(raw));
	size_t len = size > 0 ? ((size_t)size - sizeof(raw.header)) / sizeof(raw.entries[0]) : 0;

	*acl = acl_new(f->task->arena, len + 3);
	if (size < 0 && errno != ENODATA)
		return err_sys(f->task->err, "cannot read the ACL of %s", f->path);
	for (size_t i = 0; i < len; i++)
		acl->entries[acl->len++] = (struct acl_entry){ le16toh(raw.entries[i].e_tag),
			le32toh(raw.entries[i].e_id), le16toh(raw.entries[i].e_perm) };
	if (len == 0 && !is_default) {
		static const unsigned tags[] = { ACL_USER_OBJ, ACL_GROUP_OBJ, ACL_OTHER };

		for (unsigned i = 0; i < COUNT_OF(tags); i++)
			acl->entries[acl->len++] = (struct acl_entry){ tags[i], ACL_NO_ID,
				f->info.st_mode >> (6 - 3 * i) & 7 };
	}
	return 0;
}

int
acl_store(const struct acl_file *f, bool is_default, const struct acl *acl)
{
	struct attribute raw;

	if (undo_paths_change_metadata(f->task, f->fd, f->path) < 0)
		return -1;
	if (acl->len > ENTRIES_MAX)
		return err_set(f->task->err, "the ACL of %s has too many entries", f->path);
	raw.header.a_version = htole32(POSIX_ACL_XATTR_VERSION);
	for (size_t i = 0; i < acl->len; i++)
		raw.entries[i] = (struct posix_acl_xattr_entry){ htole16(acl->entries[i].tag),
			htole16(acl->entries[i].perms), htole32(acl->entries[i].id) };
	if (setxattr(descriptor_path(f), attribute_name(is_default), &raw,
		sizeof(raw.header) + acl->len * sizeof(raw.entries[0]), 0) < 0)
		return err_sys(f->task->err, "cannot set the ACL of %s", f->path);
	return 0;
}

bool
acl_same(const struct acl *a, const struct acl *b)
{
	return a->len == b->len &&
	    memcmp(a->entries, b->entries, a->len * sizeof(a->entries[0])) == 0;
}

struct acl_entry *
acl_find(const struct acl *acl, unsigned tag, uint32_t id)
{
	for (size_t i = 0; i < acl->len; i++)
		if (acl->entries[i].tag == tag && acl->entries[i].id == id)
			return &acl->entries[i];
	return NULL;
}

static struct acl
copy_without(const struct acl *acl, unsigned tag, uint32_t id)
{
	struct acl copy = acl_new(acl->arena, acl->len);

	for (size_t i = 0; i < acl->len; i++)
		if (acl->entries[i].tag != tag || acl->entries[i].id != id)
			copy.entries[copy.len++] = acl->entries[i];
	return copy;
}

static struct acl
copy_with(const struct acl *acl, struct acl_entry entry)
{
	struct acl copy = copy_without(acl, entry.tag, entry.id);
	size_t i = copy.len++;

	for (; i > 0; i--) {
		const struct acl_entry *before = &copy.entries[i - 1];

		if (before->tag < entry.tag || (before->tag == entry.tag && before->id < entry.id))
			break;
		copy.entries[i] = *before;
	}
	copy.entries[i] = entry;
	return copy;
}

/* The mask covers what the entries grant, but gains only the rights in `added`. */
static struct acl
with_mask(struct acl acl, unsigned added)
{
	const struct acl_entry *old = acl_find(&acl, ACL_MASK, ACL_NO_ID);
	struct acl_entry mask = { ACL_MASK, ACL_NO_ID, 0 };
	bool is_needed = old != NULL;

	for (size_t i = 0; i < acl.len; i++) {
		if (acl.entries[i].tag & (ACL_USER | ACL_GROUP_OBJ | ACL_GROUP))
			mask.perms |= acl.entries[i].perms;
		if (acl.entries[i].tag & (ACL_USER | ACL_GROUP))
			is_needed = true;
	}
	if (old != NULL)
		mask.perms &= old->perms | added;
	return is_needed ? copy_with(&acl, mask) : acl;
}

struct acl
acl_with(const struct acl *acl, struct acl_entry entry)
{
	struct acl changed = copy_with(acl, entry);

	return entry.tag & (ACL_USER_OBJ | ACL_MASK | ACL_OTHER) ? changed :
								   with_mask(changed, entry.perms);
}

struct acl
acl_without(const struct acl *acl, unsigned tag, uint32_t id)
{
	return with_mask(copy_without(acl, tag, id), 0);
}

struct acl
acl_stripped(const struct acl *acl)
{
	const struct acl_entry *mask = acl_find(acl, ACL_MASK, ACL_NO_ID);
	struct acl stripped = acl_new(acl->arena, acl->len);

	for (size_t i = 0; i < acl->len; i++) {
		struct acl_entry entry = acl->entries[i];

		if (entry.tag == ACL_GROUP_OBJ && mask != NULL)
			entry.perms &= mask->perms;
		if (entry.tag & (ACL_USER_OBJ | ACL_GROUP_OBJ | ACL_OTHER))
			stripped.entries[stripped.len++] = entry;
	}
	return stripped;
}
