/* The grains that describe the kernel and the hardware. */

#include <stdlib.h>
#include <string.h>
#include <sys/utsname.h>
#include <unistd.h>

#include "base/encode.h"
#include "base/fs.h"
#include "base/macros.h"
#include "base/path.h"
#include "base/regex.h"
#include "base/str.h"
#include "base/utf8.h"
#include "base/words.h"
#include "data/container.h"
#include "data/value.h"
#include "thin/agent.h"
#include "thin/grains/collectors.h"
#include "thin/tool.h"

#define EFI_VARIABLES "/sys/firmware/efi/efivars"
#define SECURE_BOOT EFI_VARIABLES "/SecureBoot-8be4df61-93ca-11d2-aa0d-00e098032b8c"

/* The "name: value" lines of a text. Of lines with the same name, the last one counts. */
static struct value *
colon_fields(struct arena *ar, const char *text)
{
	struct value *fields = dict_new(ar);
	struct str line;
	struct str name;

	for (struct str rest = str_of(text != NULL ? text : ""); str_next_line(&rest, &line);)
		if (str_cut(line, ":", &name, &line))
			dict_put(
			    fields, value_str(ar, str_trim(name)), value_str(ar, str_trim(line)));
	return fields;
}

static int64_t
mebibytes(const struct value *meminfo, const char *name)
{
	const char *kibibytes = dict_text(meminfo, name);

	return kibibytes != NULL ? strtoll(kibibytes, NULL, 10) / (int64_t)KIB : 0;
}

void
grains_add_kernel(struct task *t, struct value *grains)
{
	const struct value *meminfo =
	    colon_fields(t->arena, fs_read_optional(t->arena, "/proc/meminfo"));
	struct utsname system;

	uname(&system);
	dict_set_text(grains, "kernel", system.sysname);
	dict_set_text(grains, "kernelrelease", system.release);
	dict_set_text(grains, "kernelversion", system.version);
	dict_set_text(grains, "cpuarch", system.machine);
	dict_set_text(grains, "nodename", system.nodename);
	dict_set_text(grains, "localhost", system.nodename);
	dict_set_int(grains, "num_cpus", sysconf(_SC_NPROCESSORS_ONLN));
	dict_set_int(grains, "mem_total", mebibytes(meminfo, "MemTotal"));
	dict_set_int(grains, "swap_total", mebibytes(meminfo, "SwapTotal"));
}

static void
add_processor(struct arena *ar, struct value *grains)
{
	/* Each architecture names these fields differently. A later name wins. */
	static const char *const model_fields[] = { "vendor_id", "cpu", "Processor", "model name" };
	const struct value *cpuinfo = colon_fields(ar, fs_read_optional(ar, "/proc/cpuinfo"));
	struct value *flags = dict_get(cpuinfo, "flags");

	dict_set_text(grains, "cpu_model", "Unknown");
	for (size_t i = 0; i < COUNT_OF(model_fields); i++)
		if (dict_get(cpuinfo, model_fields[i]) != NULL)
			dict_set(grains, "cpu_model", dict_get(cpuinfo, model_fields[i]));
	dict_set(grains, "cpu_flags",
	    list_split(ar, flags != NULL ? flags : dict_get(cpuinfo, "Features"), " "));
}

static void
add_kernel_parameters(struct arena *ar, struct value *grains)
{
	const char *line = fs_read_optional(ar, "/proc/cmdline");
	struct err ignored;
	const char **words = line != NULL ? shell_split(ar, str_of(line), &ignored) : NULL;
	struct str name;
	struct str value;

	for (; words != NULL && *words != NULL; words++) {
		bool has_value = str_cut(str_of(*words), "=", &name, &value);

		list_add(dict_ensure(grains, "kernelparams", VALUE_LIST),
		    tuple_pair(
			ar, value_str(ar, name), has_value ? value_str(ar, value) : value_none()));
	}
}

const char *
grains_firmware_text(struct arena *ar, const char *name)
{
	return fs_read_optional(ar, path_join(ar, "/sys/class/dmi/id", name));
}

/* Boards without DMI, such as the Raspberry Pi, describe themselves here. */
static void
add_device_tree(struct arena *ar, struct value *grains)
{
	const char *model = fs_read_optional(ar, "/proc/device-tree/model");
	const char *serial = fs_read_optional(ar, "/proc/device-tree/serial-number");
	struct str maker;
	struct str product;

	if (model != NULL && str_cut(str_of(model), ",", &maker, &product)) {
		dict_set(grains, "manufacturer", value_str(ar, maker));
		dict_set(grains, "productname", value_str(ar, product));
	} else if (model != NULL) {
		dict_set_text(grains, "productname", model);
	}
	if (serial != NULL)
		dict_set_text(grains, "serialnumber", serial);
}

static void
add_firmware(struct arena *ar, struct value *grains)
{
	static const char *const files[][2] = {
		{ "biosreleasedate", "bios_date" },
		{ "biosvendor", "bios_vendor" },
		{ "biosversion", "bios_version" },
		{ "boardname", "board_name" },
		{ "manufacturer", "sys_vendor" },
		{ "productname", "product_name" },
		{ "serialnumber", "product_serial" },
		{ "uuid", "product_uuid" },
	};
	struct str secure_boot;
	struct err ignored;

	for (size_t i = 0; i < COUNT_OF(files); i++) {
		const char *text = grains_firmware_text(ar, files[i][1]);

		if (text != NULL && strcmp(files[i][0], "uuid") == 0)
			text = str_ascii_lower(ar, str_of(text));
		if (text != NULL)
			dict_set(grains, files[i][0],
			    value_str(ar, utf8_repair(ar, str_trim(str_of(text)))));
	}
	dict_set_bool(grains, "efi", fs_exists(EFI_VARIABLES));
	dict_set_bool(grains, "efi-secure-boot",
	    fs_read(ar, SECURE_BOOT, &secure_boot, &ignored) == 0 && str_ends(secure_boot, "\1"));
}

void
grains_add_hardware(struct task *t, struct value *grains)
{
	add_processor(t->arena, grains);
	add_kernel_parameters(t->arena, grains);
	add_device_tree(t->arena, grains);
	add_firmware(t->arena, grains);
}

static const char *
gpu_vendor(struct arena *ar, const char *vendor)
{
	static const char *const known[] = { "nvidia", "amd", "ati", "intel", "vmware", "matrox",
		"aspeed" };
	struct err ignored;

	for (size_t i = 0; vendor != NULL && i < COUNT_OF(known); i++)
		if (regex_test(ar, str_of(str_printf(ar, "\\b%s\\b", known[i])),
			REGEX_IGNORECASE | REGEX_BYTES, str_of(vendor), &ignored) > 0)
			return known[i];
	return "unknown";
}

void
grains_add_gpus(struct task *t, struct value *grains)
{
	const char *devices = tool_output_optional(t, WORDS("lspci", "-vmm"));
	struct value *gpus = dict_ensure(grains, "gpus", VALUE_LIST);
	struct str record;

	for (struct str rest = str_of(devices != NULL ? devices : "");
	     str_next_field(&rest, "\n\n", &record);) {
		const struct value *device = colon_fields(t->arena, str_dup(t->arena, record));
		const struct value *class = dict_get(device, "Class");
		struct value *gpu = dict_new(t->arena);

		if (!value_is_text(class, "VGA compatible controller") &&
		    !value_is_text(class, "3D controller") &&
		    !value_is_text(class, "Display controller"))
			continue;
		dict_set_text(gpu, "vendor", gpu_vendor(t->arena, dict_text(device, "Vendor")));
		dict_set_text(gpu, "model", dict_text(device, "Device"));
		list_add(gpus, gpu);
	}
	dict_set_int(grains, "num_gpus", (int64_t)gpus->len);
}
