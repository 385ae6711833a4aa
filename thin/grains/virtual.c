/* The grains that name the hypervisor or container. Later evidence overrules earlier evidence. */

#include <string.h>
#include <sys/stat.h>

#include "base/buf.h"
#include "base/fs.h"
#include "base/macros.h"
#include "base/str.h"
#include "base/words.h"
#include "data/container.h"
#include "data/value.h"
#include "thin/agent.h"
#include "thin/grains/collectors.h"
#include "thin/tool.h"

/* If a text contains `sign`, the grains are these; NULL leaves one as it is. */
struct rule {
	const char *sign;
	const char *virtual;
	const char *subtype;
};

static const struct rule by_systemd[] = {
	{ "qemu", "qemu", NULL },
	{ "kvm", "kvm", NULL },
	{ "oracle", "oracle", NULL },
	{ "xen", "xen", NULL },
	{ "bochs", "bochs", NULL },
	{ "uml", "uml", NULL },
	{ "systemd-nspawn", "systemd-nspawn", NULL },
	{ "vmware", "VMware", NULL },
	{ "microsoft", "VirtualPC", NULL },
	{ "lxc", "container", "LXC" },
	{ "podman", "container", "Podman" },
	{ "amazon", "Nitro", "Amazon EC2" },
	{ 0 },
};

static const struct rule by_virt_what[] = {
	{ "lxc", "container", "LXC" },
	{ "nutanix", "kvm", "Nutanix AHV" },
	{ "hyperv", "HyperV", NULL },
	{ "kvm", "kvm", NULL },
	{ "qemu", "qemu", NULL },
	{ "uml", "uml", NULL },
	{ "xen", "xen", NULL },
	{ "vmware", "VMware", NULL },
	{ "parallels", "Parallels", NULL },
	{ "lpar_shared", "LPAR", "shared" },
	{ "lpar_dedicated", "LPAR", "dedicated" },
	{ 0 },
};

static const struct rule by_firmware[] = {
	{ "oVirt", "kvm", "ovirt" },
	{ "VMware", "VMware", NULL },
	{ "Microsoft Corporation Virtual Machine", "VirtualPC", NULL },
	{ "Parallels", "Parallels", NULL },
	{ "Nutanix AHV", "kvm", "Nutanix AHV" },
	{ "Amazon EC2", "Nitro", "Amazon EC2" },
	{ "QEMU", "kvm", NULL },
	{ "Bochs", "kvm", NULL },
	{ "SeaBIOS", "kvm", NULL },
	{ 0 },
};

static const struct rule by_product[] = {
	{ "VirtualBox", "VirtualBox", NULL },
	{ "RHEV Hypervisor", "kvm", "rhev" },
	{ "oVirt Node", "kvm", "ovirt" },
	{ "Google", "gce", NULL },
	{ "BHYVE", "bhyve", NULL },
	{ "HVM domU", "xen", "Xen HVM DomU" },
	{ 0 },
};

static const struct rule by_cgroup[] = {
	{ ":/lxc/", "container", "LXC" },
	{ ":/kubepods/", NULL, "kubernetes" },
	{ ":/libpod_parent/", NULL, "libpod" },
	{ ":/system.slice/docker", "container", "Docker" },
	{ ":/docker/", "container", "Docker" },
	{ ":/docker-ce/", "container", "Docker" },
	{ 0 },
};

static void
conclude(struct value *grains, const char *virtual, const char *subtype)
{
	if (virtual != NULL)
		dict_set_text(grains, "virtual", virtual);
	if (subtype != NULL)
		dict_set_text(grains, "virtual_subtype", subtype);
}

/* Applies the first rule that fits, and returns whether one did. `text` may be NULL. */
static bool
apply(struct value *grains, const struct rule *rules, const char *text)
{
	while (rules->sign != NULL && (text == NULL || strstr(text, rules->sign) == NULL))
		rules++;
	conclude(grains, rules->virtual, rules->subtype);
	return rules->sign != NULL;
}

static bool
file_holds(struct arena *ar, const char *path, const char *text)
{
	struct str contents;
	struct err ignored;

	return fs_read(ar, path, &contents, &ignored) == 0 &&
	    str_find(contents, str_of(text)) != STR_NOT_FOUND;
}

static const char *
firmware_summary(struct arena *ar)
{
	static const char *const names[] = { "sys_vendor", "product_name", "bios_vendor" };
	struct buf summary = buf_new(ar);

	for (size_t i = 0; i < COUNT_OF(names); i++) {
		const char *text = grains_firmware_text(ar, names[i]);

		buf_printf(&summary, "%s ", text != NULL ? text : "");
	}
	return buf_text(&summary);
}

static bool
in_chroot(void)
{
	struct stat own;
	struct stat of_init;

	return stat("/", &own) == 0 && stat("/proc/1/root/.", &of_init) == 0 &&
	    (own.st_dev != of_init.st_dev || own.st_ino != of_init.st_ino);
}

static void
ask_kernel(struct arena *ar, struct value *grains)
{
	if (in_chroot())
		conclude(grains, NULL, "chroot");
	if (fs_exists("/proc/vz/version"))
		conclude(grains, "openvzhn", NULL);
	else if (fs_exists("/proc/vz/veinfo"))
		conclude(grains, "openvzve", NULL);
	if (file_holds(ar, "/proc/xen/capabilities", "control_d"))
		conclude(grains, "xen", "Xen Dom0");
	else if (fs_exists("/proc/xen/capabilities") ||
	    fs_is_dir("/sys/bus/xen/drivers/xenconsole"))
		conclude(grains, "xen", "Xen PV DomU");
	if (file_holds(ar, "/proc/cpuinfo", "QEMU Virtual CPU"))
		conclude(grains, "kvm", NULL);
}

void
grains_add_virtual(struct task *t, struct value *grains)
{
	struct arena *ar = t->arena;
	const char *product = grains_firmware_text(ar, "product_name");

	dict_set_text(grains, "virtual", "physical");
	if (tool_exists(t, "virt-what"))
		apply(grains, by_virt_what, tool_output_optional(t, WORDS("virt-what")));
	else if (!apply(grains, by_systemd, tool_output_optional(t, WORDS("systemd-detect-virt"))))
		apply(grains, by_firmware, firmware_summary(ar));
	ask_kernel(ar, grains);
	apply(grains, by_product, product);
	apply(grains, by_cgroup, fs_read_optional(ar, "/proc/1/cgroup"));
	if (file_holds(ar, "/proc/1/environ", "container=lxc"))
		conclude(grains, "container", "LXC");

	const char *virtual = dict_text(grains, "virtual");
	if (product != NULL && str_among(virtual, "kvm qemu") &&
	    str_starts(str_of(firmware_summary(ar)), "Amazon EC2"))
		conclude(grains, "Nitro", str_printf(ar, "Amazon EC2 (%s)", product));
	if (strcmp(virtual, "physical") == 0 && dict_get(grains, "virtual_subtype") != NULL)
		conclude(grains, "virtual", NULL);
}
