/* The states mount.mounted, unmounted, swap, fstab_present and fstab_absent. */

#include <string.h>
#include <strings.h>

#include "base/err.h"
#include "base/fs.h"
#include "base/macros.h"
#include "base/path.h"
#include "base/str.h"
#include "data/args.h"
#include "data/container.h"
#include "data/show.h"
#include "data/value.h"
#include "states/lib/image.h"
#include "states/lib/perms.h"
#include "states/lib/text_file.h"
#include "states/mount/blkid.h"
#include "states/mount/family.h"
#include "states/mount/fstab.h"
#include "states/mount/match.h"
#include "states/mount/mounts.h"
#include "thin/agent.h"
#include "thin/gate.h"
#include "thin/state.h"

struct mounted_args {
	struct mount_request request;
	const char *dump;
	const char *pass_num;
	const char *config;
	bool persist;
	bool mount;
	struct value *match_on;
	struct value *device_name_regex;
	struct option_rules rules;
	bool bind_mount_copy_active_opts;
	struct value *others;
};

#define MATCH_ON_HELP "the fields that identify the entry, such as name or device"

static const struct arg_spec mounted_spec[] = {
	ARG_NAMED("name", struct mounted_args, request.name, ARG_PATH, "the mount point",
	    .required = true, .roles = ROLE_MANAGED_PATH),
	ARG_NAMED("device", struct mounted_args, request.device, ARG_TEXT,
	    "a path, a tag such as UUID=..., or a share", .required = true),
	ARG_NAMED("fstype", struct mounted_args, request.fstype, ARG_TEXT,
	    "the type of file system", .required = true),
	ARG_NAMED("mkmnt", struct mounted_args, request.mkmnt, ARG_BOOL,
	    "make the mount point if it is missing"),
	ARG_NAMED("opts", struct mounted_args, request.opts, ARG_LIST, "the mount options",
	    .fallback = "defaults"),
	ARG(struct mounted_args, dump, ARG_TEXT, "the fstab's fifth field", .fallback = "0"),
	ARG(struct mounted_args, pass_num, ARG_TEXT, "the fstab's sixth field", .fallback = "0"),
	ARG(struct mounted_args, config, ARG_PATH, "the fstab", .fallback = "/etc/fstab",
	    .roles = ROLE_MANAGED_PATH),
	ARG(struct mounted_args, persist, ARG_BOOL, "keep an entry in the fstab",
	    .fallback = "True"),
	ARG(struct mounted_args, mount, ARG_BOOL, "mount it now", .fallback = "True"),
	ARG_NAMED("user", struct mounted_args, request.user, ARG_TEXT, "who mounts it"),
	ARG(struct mounted_args, match_on, ARG_LIST, MATCH_ON_HELP, .fallback = "auto"),
	ARG(struct mounted_args, device_name_regex, ARG_LIST,
	    "other devices that may stay mounted"),
	ARG_NAMED("extra_mount_invisible_options", struct mounted_args, rules.invisible_options,
	    ARG_LIST, "options that the kernel does not list"),
	ARG_NAMED("extra_mount_invisible_keys", struct mounted_args, rules.invisible_keys, ARG_LIST,
	    "the same for options with any value"),
	ARG_NAMED("extra_mount_ignore_fs_keys", struct mounted_args, rules.ignored_keys, ARG_DICT,
	    "the same, by type of file system"),
	ARG_NAMED("extra_mount_translate_options", struct mounted_args, rules.translations,
	    ARG_DICT, "how the kernel spells an option"),
	ARG_NAMED("hidden_opts", struct mounted_args, rules.hidden_opts, ARG_LIST,
	    "further options that the kernel does not list"),
	ARG(struct mounted_args, bind_mount_copy_active_opts, ARG_BOOL,
	    "accept a bind mount's entry that also has its source's options", .fallback = "True"),
	ARG(struct mounted_args, others, ARG_KEYWORDS, "any other arguments"),
	{ 0 },
};

static const struct arg_spec unmounted_spec[] = {
	ARG_NAMED("name", struct mounted_args, request.name, ARG_PATH, "the mount point",
	    .required = true),
	ARG_NAMED("device", struct mounted_args, request.device, ARG_TEXT, "only this device"),
	ARG(struct mounted_args, config, ARG_PATH, "the fstab", .fallback = "/etc/fstab",
	    .roles = ROLE_MANAGED_PATH),
	ARG(struct mounted_args, persist, ARG_BOOL, "remove the entry from the fstab too"),
	ARG_NAMED("user", struct mounted_args, request.user, ARG_TEXT, "who unmounts it"),
	ARG(struct mounted_args, others, ARG_KEYWORDS, "any other arguments"),
	{ 0 },
};

struct entry_args {
	struct fstab_request request;
	const char *config;
	const char *mount_by;
	bool persist;
	bool mount;
};

#define MOUNT_BY_ROW \
	ARG(struct entry_args, mount_by, ARG_TEXT, \
	    "how to name it: device, uuid, label, partuuid or partlabel")

static const struct arg_spec swap_spec[] = {
	ARG_NAMED("name", struct entry_args, request.entry.device, ARG_TEXT, "the device or file",
	    .required = true),
	ARG(struct entry_args, persist, ARG_BOOL, "keep an entry in the fstab", .fallback = "True"),
	ARG(struct entry_args, config, ARG_PATH, "the fstab", .fallback = "/etc/fstab",
	    .roles = ROLE_MANAGED_PATH),
	{ 0 },
};

static const struct arg_spec fstab_present_spec[] = {
	ARG_NAMED("name", struct entry_args, request.entry.device, ARG_TEXT, "the device",
	    .required = true),
	ARG_NAMED("fs_file", struct entry_args, request.entry.name, ARG_TEXT, "the mount point",
	    .required = true),
	ARG_NAMED("fs_vfstype", struct entry_args, request.entry.fstype, ARG_TEXT,
	    "the type of file system", .required = true),
	ARG_NAMED("fs_mntops", struct entry_args, request.entry.opts, ARG_LIST, "the mount options",
	    .fallback = "defaults"),
	ARG_NAMED("fs_freq", struct entry_args, request.entry.dump, ARG_TEXT, "the fifth field",
	    .fallback = "0"),
	ARG_NAMED("fs_passno", struct entry_args, request.entry.pass_num, ARG_TEXT,
	    "the sixth field", .fallback = "0"),
	MOUNT_BY_ROW,
	ARG(struct entry_args, config, ARG_PATH, "the fstab", .fallback = "/etc/fstab",
	    .roles = ROLE_MANAGED_PATH),
	ARG(struct entry_args, mount, ARG_BOOL, "mount it if the entry is new", .fallback = "True"),
	ARG_NAMED("match_on", struct entry_args, request.match_on, ARG_LIST, MATCH_ON_HELP,
	    .fallback = "auto"),
	ARG_NAMED("not_change", struct entry_args, request.not_change, ARG_BOOL,
	    "leave an entry that exists as it is"),
	ARG_WITHOUT_EFFECT("fs_mount", "only AIX has it"),
	{ 0 },
};

static const struct arg_spec fstab_absent_spec[] = {
	ARG_NAMED("name", struct entry_args, request.entry.device, ARG_TEXT, "the device",
	    .required = true),
	ARG_NAMED("fs_file", struct entry_args, request.entry.name, ARG_TEXT, "the mount point",
	    .required = true),
	MOUNT_BY_ROW,
	ARG(struct entry_args, config, ARG_PATH, "the fstab", .fallback = "/etc/fstab",
	    .roles = ROLE_MANAGED_PATH),
	{ 0 },
};

/* A change to the fstab, worked out before anything is mounted. */
struct entry_change {
	const char *device;
	enum fstab_outcome outcome;
	struct text_file file;
};

static int
prepare_entry(struct state *st, const struct fstab_request *request, struct entry_change *change)
{
	change->device = request->entry.device;
	change->outcome = fstab_with(st->task, request, &change->file);
	if (change->outcome == FSTAB_FAILED)
		return -1;
	/* In a dry run, an earlier state may yet make the file. */
	if (!st->test && !change->file.exists)
		return err_unmet(st->err, "the fstab %s does not exist", request->config);
	return 0;
}

/* `update_word` is what `changes` has under "persist" if the entry was there but differed. */
static int
write_entry(struct state *st, const struct entry_change *change, const char *update_word)
{
	bool is_new = change->outcome == FSTAB_NEW;

	if (change->outcome == FSTAB_PRESENT)
		return state_ok(st, "%s is already in %s", change->device, change->file.name);
	if (!state_may_change(
		st, "%s %s in %s", is_new ? "enter" : "update", change->device, change->file.name))
		return 0;
	if (text_file_write(&change->file, PERMS_ANY) < 0)
		return -1;
	state_plan_text(st, "persist", is_new ? "new" : update_word);
	return state_done(
	    st, "%s %s in %s", is_new ? "Entered" : "Updated", change->device, change->file.name);
}

/* `word` is what `changes` has under "persist". */
static int
remove_entry(
    struct state *st, const char *config, const char *name, const char *device, const char *word)
{
	struct text_file f;

	if (fstab_without(st->task, config, name, device, &f) < 0)
		return -1;
	if (!text_file_differs(&f))
		return state_ok(st, "%s has no such entry for %s", config, name);
	if (!state_may_change(st, "remove %s from %s", name, config))
		return 0;
	if (text_file_write(&f, PERMS_ANY) < 0)
		return -1;
	state_plan_text(st, "persist", word);
	return state_done(st, "Removed %s from %s", name, config);
}

/* The record is thinctl's own file, and is kept current also when the state changes nothing. */
static int
remember(struct state *st, const struct mount_request *m)
{
	struct task exempt = gate_exempt(st->task);

	return mounts_remember(&exempt, fs_real(st->arena, m->name), m);
}

static int
mount_new(struct state *st, const struct mount_request *m)
{
	if (!state_may_change(st, "mount %s on %s", m->device, m->name))
		return 0;
	if (!m->mkmnt && !fs_exists(m->name))
		return err_unmet(st->err, "%s does not exist; set mkmnt to make it", m->name);
	const struct value *active =
	    mounts_mount(st->task, m) < 0 ? NULL : mounts_find(st->task, m->name);
	if (active == NULL)
		return -1;
	/* With nofail, mount passes over a missing device. */
	if (!value_given(active))
		return err_set(st->err, "mount succeeded, but nothing is mounted on %s", m->name);
	state_plan(st, "mount", value_bool(true));
	state_done(st, "Mounted %s on %s", m->device, m->name);
	return remember(st, m);
}

static int
replace_device(struct state *st, const struct mount_request *m, const struct value *active)
{
	const char *current = dict_text(active, "device");

	if (!state_may_change(st, "unmount %s from %s, and mount %s", current, m->name, m->device))
		return 0;
	if (mounts_unmount(st->task, m->name, m->user, false) < 0)
		return -1;
	state_plan(st, "umount",
	    value_printf(st->arena,
		"Forced unmount because devices don't match. Wanted: %s, current: %s", m->device,
		current));
	state_done(st, "Unmounted %s from %s", current, m->name);
	return mount_new(st, m);
}

/* A file system may accept an option on a remount and ignore it, as tmpfs does with `mode`. */
static int
verify_options(struct state *st, const struct mounted_args *a, const struct mount_request *m)
{
	const struct value *active = mounts_find(st->task, m->name);

	if (active == NULL)
		return -1;
	if (!value_given(active))
		return err_set(st->err, "mount succeeded, but nothing is mounted on %s", m->name);
	const struct value *differing = mount_match_options(st->task, m, &a->rules, active);
	if (differing->len == 0)
		return 0;
	return err_set(st->err, "the options %s are still not in effect on %s",
	    value_join(st->arena, differing, ",").ptr, m->name);
}

/* A busy file system is detached, unless that would take the mounts below it along. */
static int
unmount_for_options(struct state *st, const struct mount_request *m)
{
	if (mounts_unmount(st->task, m->name, m->user, false) == 0)
		return 0;
	const struct value *active = mounts_active(st->task, false);
	const char *top = fstab_escape(st->arena, fs_real(st->arena, m->name));

	for (size_t i = 0; active != NULL && i < active->len; i++)
		if (path_within(active->keys[i]->str.ptr, top) &&
		    !str_is(active->keys[i]->str, top))
			return err_set(st->err, "%s cannot be unmounted, since %s is mounted in it",
			    m->name, active->keys[i]->str.ptr);
	if (active == NULL || mounts_unmount(st->task, m->name, m->user, true) < 0)
		return -1;
	return state_ok(st, "%s was busy; programs that use it keep the old options", m->name);
}

static int
update_options(struct state *st, const struct mounted_args *a, const struct mount_request *m,
    const struct value *active)
{
	const struct value *differing = mount_match_options(st->task, m, &a->rules, active);
	const char *shown = value_join(st->arena, differing, ",").ptr;
	/* These take new options only with a new mount. */
	bool needs_unmount =
	    str_among(m->fstype, "nfs cvfs") || str_starts(str_of(m->fstype), "fuse");

	if (differing->len == 0) {
		st->watch_too = true;
		state_ok(st, "%s is already mounted", m->name);
		return st->test ? 0 : remember(st, m);
	}
	if (!state_may_change(st, "remount %s, since options (%s) changed", m->name, shown))
		return 0;
	if ((needs_unmount && unmount_for_options(st, m) < 0) || mounts_remount(st->task, m) < 0)
		return -1;
	state_plan(st, "umount",
	    value_printf(st->arena, "Forced %s because options (%s) changed",
		needs_unmount ? "unmount and mount" : "remount", shown));
	state_done(st, "Remounted %s", m->name);
	return remember(st, m) < 0 ? -1 : verify_options(st, a, m);
}

static int
ensure_mounted(struct state *st, const struct mounted_args *a, const struct mount_request *m)
{
	const struct value *active = mounts_find(st->task, m->name);

	if (active == NULL)
		return -1;
	if (!value_given(active))
		return mount_new(st, m);
	int right = mount_match_pattern(st->task, a->device_name_regex, active);
	if (right == 0)
		right = mount_match_device(st->task, m, active);
	if (right < 0)
		return -1;
	return right ? update_options(st, a, m, active) : replace_device(st, m, active);
}

static int
ensure_point(struct state *st, const struct mount_request *m)
{
	if (!m->mkmnt || fs_exists(m->name))
		return in_image(st->task) ?
		    0 :
		    state_ok(st, "%s is left as it is, since mount is False", m->name);
	if (!state_may_change(st, "create %s", m->name))
		return 0;
	state_plan(st, "mkmnt", value_bool(true));
	return mounts_make_point(st->task, m) < 0 ? -1 : state_done(st, "Created %s", m->name);
}

static int
mount_mounted(struct state *st, const void *args)
{
	const struct mounted_args *a = args;
	struct mount_request m = a->request;
	struct entry_change change;

	m.name = path_normalize(st->arena, m.name);
	if (*m.device == '\0' || *m.fstype == '\0')
		return err_set(st->err, "neither device nor fstype may be empty");
	struct fstab_request request = {
		.entry = { m.device, m.name, m.fstype, m.opts, a->dump, a->pass_num },
		.config = a->config,
		.match_on = a->match_on,
		.equivalent_opts =
		    a->bind_mount_copy_active_opts ? mount_match_inherited(st->task, &m) : NULL,
	};
	if (a->persist && prepare_entry(st, &request, &change) < 0)
		return -1;
	if (a->mount && !a->persist && image_refuse(st->task, "mount anything") < 0)
		return -1;
	if ((a->mount && !image_note(st) ? ensure_mounted(st, a, &m) : ensure_point(st, &m)) < 0)
		return -1;
	return a->persist ? write_entry(st, &change, "update") : 0;
}

static int
watch_mounted(struct state *st, const void *args)
{
	const struct mounted_args *a = args;

	if (!a->mount)
		return state_ok(st, "%s is not remounted, since mount is False", a->request.name);
	if (image_note(st) || !state_may_change(st, "remount %s", a->request.name))
		return 0;
	return mounts_remount(st->task, &a->request) < 0 ?
	    -1 :
	    state_done(st, "Remounted %s", a->request.name);
}

static int
unmount(struct state *st, const struct mount_request *m, const struct value *active)
{
	if (m->device != NULL && mount_match_device(st->task, m, active) != 1)
		return err_set(st->err, "%s is mounted on %s, not %s", dict_text(active, "device"),
		    m->name, m->device);
	if (!state_may_change(st, "unmount %s", m->name))
		return 0;
	const char *id = dict_text(active, "mountid");

	if (mounts_unmount(st->task, m->name, m->user, false) < 0 ||
	    mounts_forget(st->task, fs_real(st->arena, m->name)) < 0 ||
	    (active = mounts_find(st->task, m->name)) == NULL)
		return -1;
	if (value_is_text(dict_get(active, "mountid"), id))
		return err_set(st->err, "umount succeeded, but %s is still mounted", m->name);
	state_plan(st, "umount", value_bool(true));
	state_done(st, "Unmounted %s", m->name);
	/* Mounts can be stacked on one mount point. */
	if (!value_given(active) ||
	    (m->device != NULL && mount_match_device(st->task, m, active) != 1))
		return 0;
	return unmount(st, m, active);
}

static int
mount_unmounted(struct state *st, const void *args)
{
	const struct mounted_args *a = args;
	struct mount_request m = a->request;
	const struct value *active = mounts_find(st->task, m.name);

	m.name = path_normalize(st->arena, m.name);
	m.device = m.device != NULL && *m.device != '\0' ? m.device : NULL;
	/* A directory can only be the source of a bind mount. */
	m.opts = list_of(st->arena,
	    m.device != NULL && fs_is_dir(m.device) && *m.device == '/' ?
		value_text(st->arena, "bind") :
		NULL);
	if (active == NULL)
		return -1;
	if (!value_given(active))
		state_ok(st, "%s is already unmounted", m.name);
	else if (unmount(st, &m, active) < 0)
		return -1;
	return a->persist ? remove_entry(st, a->config, m.name, m.device, "purged") : 0;
}

static int
mount_swap(struct state *st, const void *args)
{
	const struct entry_args *a = args;
	const char *name = a->request.entry.device;
	struct fstab_request request = { .entry = { name, "none", "swap", list_new(st->arena), "0",
					     "0" },
		.config = a->config,
		.not_change = true };
	const struct value *swap = mounts_find_swap(st->task, name);
	struct entry_change change;

	if (*name == '/')
		state_note_managed(st->task, name);
	if (swap == NULL || (a->persist && prepare_entry(st, &request, &change) < 0))
		return -1;
	if (!a->persist && image_refuse(st->task, "activate swap") < 0)
		return -1;
	if (a->persist && image_note(st))
		return write_entry(st, &change, "update");
	if (value_given(swap)) {
		state_ok(st, "Swap %s is already active", name);
	} else if (state_may_change(st, "activate swap %s", name)) {
		if ((swap = mounts_swap_on(st->task, name, NULL)) == NULL)
			return -1;
		dict_extend(st->planned, swap);
		state_done(st, "Activated swap %s", name);
	}
	return a->persist ? write_entry(st, &change, "update") : 0;
}

/* The device as `mount_by` wants it named. */
static const char *
device_named_by(struct task *t, const char *device, const char *by)
{
	if (by == NULL || *by == '\0' || (strcmp(by, "device") == 0 && *device == '/'))
		return device;
	if (strncasecmp(device, by, strlen(by)) == 0 && device[strlen(by)] == '=')
		return device;
	const struct value *devices =
	    *device == '/' ? blkid_probe(t, device) : blkid_search(t, device);

	if (devices->len != 1)
		return err_null(t->err, "blkid finds %zu devices for %s, and mount_by needs one",
		    devices->len, device);
	if (strcmp(by, "device") == 0)
		return devices->keys[0]->str.ptr;
	const struct value *tags = devices->items[0];
	for (size_t i = 0; i < tags->len; i++)
		if (strcasecmp(tags->keys[i]->str.ptr, by) == 0)
			return str_printf(
			    t->arena, "%s=%s", tags->keys[i]->str.ptr, tags->items[i]->str.ptr);
	return err_null(t->err, "%s has no %s", device, by);
}

static int
mount_new_entry(struct state *st, const struct fstab_entry *entry)
{
	struct mount_request m = { .name = entry->name,
		.device = entry->device,
		.fstype = entry->fstype,
		.opts = entry->opts };
	const struct value *active = mounts_find(st->task, m.name);

	if (active == NULL)
		return -1;
	if (value_given(active) || strcmp(m.fstype, "swap") == 0 ||
	    !state_may_change(st, "mount %s on %s", m.device, m.name))
		return 0;
	return mounts_mount(st->task, &m) < 0 ?
	    -1 :
	    state_done(st, "Mounted %s on %s", m.device, m.name);
}

static int
mount_fstab_present(struct state *st, const void *args)
{
	const struct entry_args *a = args;
	struct fstab_request request = a->request;
	struct entry_change change;

	request.config = a->config;
	request.entry.name = path_normalize(st->arena, request.entry.name);
	if (*request.entry.name == '/')
		state_note_managed(st->task, request.entry.name);
	request.entry.device = device_named_by(st->task, request.entry.device, a->mount_by);
	if (request.entry.device == NULL || prepare_entry(st, &request, &change) < 0 ||
	    write_entry(st, &change, "change") < 0)
		return -1;
	return a->mount && change.outcome == FSTAB_NEW && !image_note(st) ?
	    mount_new_entry(st, &request.entry) :
	    0;
}

static int
mount_fstab_absent(struct state *st, const void *args)
{
	const struct entry_args *a = args;

	/* If the device is gone, mount_by cannot name it, and the mount point alone decides. */
	return remove_entry(st, a->config, path_normalize(st->arena, a->request.entry.name),
	    device_named_by(st->task, a->request.entry.device, a->mount_by), "removed");
}

static int
watch_nothing(struct state *st, UNUSED const void *args)
{
	return state_ok(st, "Only mount.mounted reacts to a watched state");
}

const struct state_def mount_states[] = {
	DEFINE("mount.fstab_absent", "No such entry in the fstab.", fstab_absent_spec,
	    struct entry_args, mount_fstab_absent, .watch = watch_nothing),
	DEFINE("mount.fstab_present", "An entry in the fstab.", fstab_present_spec,
	    struct entry_args, mount_fstab_present, .watch = watch_nothing),
	DEFINE("mount.mounted", "A mounted file system; watch remounts it.", mounted_spec,
	    struct mounted_args, mount_mounted, .watch = watch_mounted),
	DEFINE("mount.swap", "An active swap area.", swap_spec, struct entry_args, mount_swap,
	    .watch = watch_nothing),
	DEFINE("mount.unmounted", "Nothing mounted here.", unmounted_spec, struct mounted_args,
	    mount_unmounted, .watch = watch_nothing),
	{ .run = NULL },
};
