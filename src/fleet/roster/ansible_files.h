/* The files of an inventory of Ansible's: which of them count, and in what order. */
#ifndef THINCTL_FLEET_ROSTER_ANSIBLE_FILES_H
#define THINCTL_FLEET_ROSTER_ANSIBLE_FILES_H

#include "base/arena.h"
#include "base/err.h"
#include "base/str.h"
#include "base/words.h"
#include "data/value.h"

/* In a folder, files with these endings are no inventories. */
#define ANSIBLE_IGNORED_ENDINGS ".bak .cfg .md .orig .pyc .pyo .retry .rpm .rst .swp .txt"

/* What has been read. It outlasts a reading that has met a vault, and is then repeated. */
struct ansible_files {
	struct arena *arena;
	const char *dir; /* holds group_vars and host_vars */
	struct value *texts; /* by path or command, so that a program runs only once */
	struct value *vaults; /* see ansible_vault.h */
	struct value *unsafe; /* a set of the texts that are tagged !unsafe */
	const char *vault_failure; /* why those that are False could not be opened */
};

/* Adds the inventories in a folder and below it. */
int ansible_find_inventories(const char *dir, struct words *files, struct err *);
/* Adds the variables of FOLDER/NAME, where `folder` is group_vars or host_vars. */
int ansible_read_variables(struct ansible_files *, const char *folder, const char *name,
    struct value *variables, struct err *);
int ansible_read_text(struct ansible_files *, const char *path, struct str *text, struct err *);
struct value *ansible_load_yaml(
    struct ansible_files *, const char *path, struct str text, struct err *);

#endif
