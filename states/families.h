/* The families of states and execution functions, each in a folder of its own. */
#ifndef THINCTL_STATES_FAMILIES_H
#define THINCTL_STATES_FAMILIES_H

#include "thin/family.h"

extern const struct family family_account;
extern const struct family family_ansible;
extern const struct family family_archive;
extern const struct family family_command;
extern const struct family family_deploy;
extern const struct family family_edit;
extern const struct family family_file;
extern const struct family family_grains;
extern const struct family family_jobs;
extern const struct family family_network;
extern const struct family family_pkg;
extern const struct family family_service;
extern const struct family family_system;
extern const struct family family_test;

#endif
