/* Finds Ansible modules and their imports: in the tree, in ansible-core or in a collection. */
#ifndef THINCTL_SLS_ANSIBLE_CATALOG_H
#define THINCTL_SLS_ANSIBLE_CATALOG_H

#include <stdbool.h>

#include "base/err.h"
#include "sls/ansible/ansible.h"

#define CORE_UTILS "ansible.module_utils"
#define COLLECTIONS "ansible_collections"

/* The strings are in the arena of struct ansible. */
struct catalog_entry {
	const char *full_path; /* NULL for a package that has no file, or for an alias */
	const char *import_name; /* such as ansible.modules.ping */
	const char *alias_of; /* another import name */
	bool is_package;
	bool in_tree;
};

enum catalog_outcome {
	CATALOG_FOUND,
	CATALOG_MISSING, /* these two set the error */
	CATALOG_REFUSED, /* Ansible has it and thinctl cannot run it, or a folder is unreadable */
};

/* `name` is a short or a full name. */
enum catalog_outcome catalog_find_ansible_module(
    struct ansible *, const char *env, const char *name, struct catalog_entry *, struct err *);
/* One of the module_utils, by its import name. */
bool catalog_find_import(
    struct ansible *, const char *env, const char *name, struct catalog_entry *);
/* "0.0" without an ansible-core. */
const char *catalog_version(struct ansible *);
/* The names under which the master's ansible-core looks for a host's Python 3, in its order. */
struct value *catalog_pythons(struct ansible *);

#endif
