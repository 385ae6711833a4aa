/*
 * The arguments that configure a container. Each has a name, an alias, its field in Docker's
 * description of a container, its conversion in input.h, and flags that options.c explains.
 */
#ifndef THINCTL_STATES_DOCKER_OPTION_TABLE_H
#define THINCTL_STATES_DOCKER_OPTION_TABLE_H

#define EACH_OPTION(OPTION) \
	OPTION(auto_remove, "rm", "HostConfig.AutoRemove", bool, 0) \
	OPTION(binds, NULL, "HostConfig.Binds", binds, 0) \
	OPTION(blkio_weight, NULL, "HostConfig.BlkioWeight", int, 0) \
	OPTION(blkio_weight_device, NULL, "HostConfig.BlkioWeightDevice", weights, 0) \
	OPTION(cap_add, NULL, "HostConfig.CapAdd", list, 0) \
	OPTION(cap_drop, NULL, "HostConfig.CapDrop", list, PRESET) \
	OPTION(cgroup_parent, NULL, "HostConfig.CgroupParent", text, PRESET) \
	OPTION(cgroupns, NULL, "HostConfig.CgroupnsMode", text, PRESET) \
	OPTION(command, "cmd", "Config.Cmd", words, 0) \
	OPTION(cpu_period, NULL, "HostConfig.CpuPeriod", int, LIVE) \
	OPTION(cpu_quota, NULL, "HostConfig.CpuQuota", int, LIVE) \
	OPTION(cpu_rt_period, NULL, "HostConfig.CpuRealtimePeriod", int, 0) \
	OPTION(cpu_rt_runtime, NULL, "HostConfig.CpuRealtimeRuntime", int, 0) \
	OPTION(cpu_shares, NULL, "HostConfig.CpuShares", int, LIVE) \
	OPTION(cpuset_cpus, "cpuset", "HostConfig.CpusetCpus", text, LIVE) \
	OPTION(cpuset_mems, NULL, "HostConfig.CpusetMems", text, LIVE) \
	OPTION(device_cgroup_rules, NULL, "HostConfig.DeviceCgroupRules", list, 0) \
	OPTION(device_read_bps, NULL, "HostConfig.BlkioDeviceReadBps", rates, 0) \
	OPTION(device_read_iops, NULL, "HostConfig.BlkioDeviceReadIOps", rates, 0) \
	OPTION(device_requests, NULL, "HostConfig.DeviceRequests", records, 0) \
	OPTION(device_write_bps, NULL, "HostConfig.BlkioDeviceWriteBps", rates, 0) \
	OPTION(device_write_iops, NULL, "HostConfig.BlkioDeviceWriteIOps", rates, 0) \
	OPTION(devices, NULL, "HostConfig.Devices", devices, 0) \
	OPTION(dns, NULL, "HostConfig.Dns", list, 0) \
	OPTION(dns_opt, "dns_option", "HostConfig.DnsOptions", list, 0) \
	OPTION(dns_search, NULL, "HostConfig.DnsSearch", list, 0) \
	OPTION(domainname, NULL, "Config.Domainname", text, 0) \
	OPTION(entrypoint, NULL, "Config.Entrypoint", words, 0) \
	OPTION(environment, "env", "Config.Env", pairs, LIVE) \
	OPTION(extra_hosts, NULL, "HostConfig.ExtraHosts", links, 0) \
	OPTION(group_add, NULL, "HostConfig.GroupAdd", list, 0) \
	OPTION(healthcheck, NULL, "Config.Healthcheck", record, 0) \
	OPTION(hostname, NULL, "Config.Hostname", text, PRESET) \
	OPTION(init, NULL, "HostConfig.Init", bool, 0) \
	OPTION(ipc_mode, "ipc", "HostConfig.IpcMode", text, PRESET) \
	OPTION(isolation, NULL, "HostConfig.Isolation", text, PRESET) \
	OPTION(labels, "label", "Config.Labels", labels, 0) \
	OPTION(links, NULL, "HostConfig.Links", links, 0) \
	OPTION(log_config, NULL, "HostConfig.LogConfig", record, PRESET) \
	OPTION(log_driver, NULL, "HostConfig.LogConfig.Type", text, PRESET) \
	OPTION(log_opt, NULL, "HostConfig.LogConfig.Config", pairs, PRESET) \
	OPTION(mac_address, NULL, "Config.MacAddress", text, PRESET) \
	OPTION(mem_limit, "memory", "HostConfig.Memory", bytes, LIVE) \
	OPTION(mem_reservation, NULL, "HostConfig.MemoryReservation", bytes, LIVE) \
	OPTION(mem_swappiness, NULL, "HostConfig.MemorySwappiness", int, PRESET) \
	OPTION(memswap_limit, "memory_swap", "HostConfig.MemorySwap", bytes, PRESET) \
	OPTION(mounts, NULL, "HostConfig.Mounts", records, 0) \
	OPTION(nano_cpus, NULL, "HostConfig.NanoCpus", int, LIVE) \
	OPTION(network_disabled, NULL, "Config.NetworkDisabled", bool, 0) \
	OPTION(network_mode, NULL, "HostConfig.NetworkMode", text, 0) \
	OPTION(oom_kill_disable, NULL, "HostConfig.OomKillDisable", bool, 0) \
	OPTION(oom_score_adj, NULL, "HostConfig.OomScoreAdj", int, PRESET) \
	OPTION(pid_mode, NULL, "HostConfig.PidMode", text, 0) \
	OPTION(pids_limit, NULL, "HostConfig.PidsLimit", int, PRESET) \
	OPTION(port_bindings, "publish", "HostConfig.PortBindings", port_bindings, 0) \
	OPTION(ports, "expose", "Config.ExposedPorts", ports, 0) \
	OPTION(privileged, NULL, "HostConfig.Privileged", bool, 0) \
	OPTION(publish_all_ports, "publish_all", "HostConfig.PublishAllPorts", bool, 0) \
	OPTION(read_only, NULL, "HostConfig.ReadonlyRootfs", bool, 0) \
	OPTION(restart_policy, "restart", "HostConfig.RestartPolicy", restart_policy, LIVE) \
	OPTION(runtime, NULL, "HostConfig.Runtime", text, PRESET) \
	OPTION(security_opt, "security_opts", "HostConfig.SecurityOpt", list, PRESET) \
	OPTION(shm_size, NULL, "HostConfig.ShmSize", bytes, PRESET) \
	OPTION(stdin_open, "interactive", "Config.OpenStdin", bool, 0) \
	OPTION(stop_signal, NULL, "Config.StopSignal", text, PRESET) \
	OPTION(stop_timeout, NULL, "Config.StopTimeout", int, PRESET) \
	OPTION(storage_opt, NULL, "HostConfig.StorageOpt", pairs, PRESET) \
	OPTION(sysctls, "sysctl", "HostConfig.Sysctls", pairs, 0) \
	OPTION(tmpfs, NULL, "HostConfig.Tmpfs", labels, 0) \
	OPTION(tty, NULL, "Config.Tty", bool, 0) \
	OPTION(ulimits, "ulimit", "HostConfig.Ulimits", ulimits, PRESET) \
	OPTION(user, NULL, "Config.User", text, 0) \
	OPTION(userns_mode, "user_ns_mode", "HostConfig.UsernsMode", text, PRESET) \
	OPTION(uts_mode, NULL, "HostConfig.UTSMode", text, 0) \
	OPTION(volume_driver, NULL, "HostConfig.VolumeDriver", text, 0) \
	OPTION(volumes, "volume", "Config.Volumes", volumes, PRESET) \
	OPTION(volumes_from, NULL, "HostConfig.VolumesFrom", list, 0) \
	OPTION(working_dir, "workdir", "Config.WorkingDir", text, PRESET)

#endif
