/* The names of Salt's execution functions that thinctl lacks. */

#include <string.h>

#include "base/macros.h"
#include "base/str.h"
#include "sls/signatures/salt_names.h"

/* The execution modules of Salt 3006 of which thinctl has nothing. */
static const char absent_modules[] =
    "acl acme apache apcups apf aptly artifactory assistive at auditpol augeas "
    "autoruns aws_sqs azurearm_compute azurearm_dns azurearm_network "
    "azurearm_resource bamboohr baredoc bcache beacons bgp bigip bluetooth "
    "boto3_elasticache boto3_elasticsearch boto3_route53 boto3_sns boto_apigateway "
    "boto_asg boto_cfn boto_cloudfront boto_cloudtrail boto_cloudwatch "
    "boto_cloudwatch_event boto_cognitoidentity boto_datapipeline boto_dynamodb "
    "boto_ec2 boto_efs boto_elasticache boto_elasticsearch_domain boto_elb "
    "boto_elbv2 boto_iam boto_iot boto_kinesis boto_kms boto_lambda boto_rds "
    "boto_route53 boto_s3 boto_s3_bucket boto_secgroup boto_sns boto_sqs boto_ssm "
    "boto_vpc bower bridge btrfs buildout cabal capirca cassandra cassandra_cql "
    "celery ceph certutil chassis chef chocolatey chronos chroot cimc ciscoconfparse "
    "cisconso cloud composer consul container_resource cpan cryptdev csf cyg "
    "daemontools data datadog ddns desktop devinfo devmap dism django dnsmasq "
    "dockercompose drac dracr drbd dsc eix elasticsearch eselect esxcluster "
    "esxdatacenter esxi esxvm etcd ethtool extfs firewall firewalld fmadm "
    "freebsd_update freezer gcp gem genesis gentoolkit github glanceng glassfish "
    "glusterfs gnome google_chat gpg grafana4 grub guestfs hadoop haproxy heat helm "
    "hg highstate_doc hue icinga2 idem ifttt ilo imgadm incron influxdb influxdb08 "
    "infoblox inspector introspect iosconfig ip ipmi ipset iptables iwtools jail "
    "jboss7 jboss7_cli jenkins jira junos k8s kapacitor kerberos kernelpkg key "
    "keyboard keychain keystone keystoneng keystore kubeadm kubernetes layman ldap "
    "ldap3 lgpo lgpo_reg libcloud_compute libcloud_dns libcloud_loadbalancer "
    "libcloud_storage license locate logadm logrotate lowpkg lvm lvs lxc lxd "
    "macdefaults macpackage makeconf mandrill marathon mattermost mdata memcached "
    "minion modjk mongodb monit moosefs mssql msteams munin mysql nacl nagios "
    "nagios_rpc namecheap_domains namecheap_domains_dns namecheap_domains_ns "
    "namecheap_ssl namecheap_users napalm napalm_formula napalm_yang net netacl "
    "netaddress netbox netmiko netscaler neutron neutronng nexus nfs3 nftables nginx "
    "nictagadm nix nova npm nspawn ntp nxos nxos_api omapi openscap openstack_config "
    "openstack_mng openvswitch opsgenie oracle osquery out pagerduty pagerduty_util "
    "pam panos parallels partition pcs pdbedit pecl peeringdb pf pkg_resource "
    "pkgbuild pkgutil portage_config ports postfix postgres poudriere power powercfg "
    "powerpath probes proxy ps psget publish puppet purefa purefb pushbullet "
    "pushover pyeapi pyenv qemu_img qemu_nbd quota rabbitmq raid rallydev random_org "
    "rbac rbenv rdp rebootmgr redis reg rest_sample_utils restartcheck restconf ret "
    "riak route rsync runit rvm s3 s6 salt_proxy salt_version saltcheck saltcloud "
    "schedule scp scsi sdb seed selinux sensehat sensors serverdensity_device "
    "servicenow shortcut slack smbios smtp snapper snmp softwareupdate solr "
    "solrcloud splunk splunk_search sqlite3 statuspage supervisord support svn swarm "
    "swift sysbench sysfs syslog_ng sysrc system_profiler task telegram telemetry "
    "test_virtual testinfra textfsm tls tomcat trafficserver "
    "transactional_update travisci tuned twilio udev uptime users uwsgi vagrant "
    "varnish vault vbox_guest vboxmanage vcenter victorops virt vmadm vmctl vsphere "
    "webutil win_dacl win_dns_client win_event win_iis win_path win_pki "
    "win_servermanager win_smtp_server win_snmp win_wua winrepo wordpress wusa x509 "
    "xattr xfs xml xmpp yaml zabbix zenoss zfs zk_concurrency znc zoneadm zonecfg "
    "zookeeper zpool";

/* For each of its other modules, the functions for Linux that thinctl lacks. */
static const char *const absent_functions[][2] = {
	{ "ansible", "discover_playbooks help list playbooks targets" },
	{ "archive", "rar unrar" },
	{ "cmd", "powershell powershell_all shell_info tty" },
	{ "config", "gather_bootstrap_script" },
	{ "cp",
	    "cache_dest cache_local_file cache_master list_minion recv "
	    "recv_chunked" },
	{ "cron", "write_cron_file_verbose" },
	{ "dig", "check_ip" },
	{ "disk", "dump format hdparms hpa iostat resize2fs smart_attributes tune wipe" },
	{ "dnsutil", "check_ip hosts_append hosts_remove parse_zone" },
	{ "docker",
	    "apply call commit compare_container_networks compare_containers "
	    "compare_networks copy_from copy_to dangling depends diff "
	    "disconnect_all_containers_from_network export gen_venv_tar get_client_args "
	    "highstate history import layers logout prune push resolve_tag save script "
	    "script_retcode search sls sls_build top" },
	{ "file",
	    "check_file_meta check_managed check_managed_changes check_perms extract_hash "
	    "get_managed list_backup list_backups_dir manage_file mknod_blkdev mknod_chrdev "
	    "mknod_fifo open_files pardir psed remove_backup sed_contains" },
	{ "git",
	    "archive is_worktree list_worktrees merge_base merge_tree rebase worktree_add "
	    "worktree_prune worktree_rm" },
	{ "http", "update_ca_bundle wait_for_successful_query" },
	{ "match", "data" },
	{ "mine", "delete flush get_docker send valid" },
	{ "mount",
	    "automaster filesystems rm_automaster rm_filesystems rm_vfstab set_automaster "
	    "set_filesystems set_vfstab vfstab" },
	{ "network",
	    "active_tcp arp connect dig get_bufsize mod_bufsize mod_hostname netstat "
	    "traceroute wol" },
	{ "pillar", "ext" },
	{ "pip", "list_freeze_parse" },
	{ "pkg",
	    "clean_locks clean_metadata diff download expand_repo_def get_locked_packages "
	    "group_diff group_install group_list groupinstall info_available "
	    "list_installed_patches list_installed_patterns list_locks list_patches "
	    "list_patterns list_products list_provides list_updates modified parse_arch "
	    "resolve_capabilities search services_need_restart show" },
	{ "saltutil",
	    "clear_job_cache cmd cmd_iter find_cached_job find_job is_running "
	    "kill_all_jobs kill_job mmodule refresh_beacons refresh_matchers "
	    "regen_keys revoke_auth running signal_job term_all_jobs term_job update "
	    "wheel" },
	{ "service", "delete firstboot run" },
	{ "ssh", "key_is_encrypted" },
	{ "state",
	    "check_request clear_cache clear_request disable enable event get_pauses "
	    "list_disabled pause pkg request resume run_request running "
	    "soft_kill" },
	{ "status", "all_status custom master ping_master proxy_reconnect w" },
	{ "sys",
	    "argspec list_renderers list_returner_functions list_returners "
	    "list_runner_functions list_runners reload_modules renderer_doc returner_argspec "
	    "returner_doc runner_argspec runner_doc state_argspec state_schema" },
	{ "system",
	    "get_reboot_required_witnessed has_settable_hwclock set_computer_desc "
	    "set_computer_name set_reboot_required_witnessed set_system_date "
	    "set_system_date_time set_system_time" },
	{ "test",
	    "arg_repr arg_type assertion attr_call collatz conf_test cross_test "
	    "deprecation_warning fib get_opts kwarg missing_func module_report "
	    "not_loaded opts_pkg outputter providers raise_exception rand_sleep "
	    "rand_str random_hash stack try tty versions versions_information "
	    "versions_report" },
	{ "user", "chloginclass get_loginclass" },
	{ "virtualenv",
	    "get_distribution_path get_resource_content get_resource_path virtualenv_ver" },
};

bool
salt_has_function(const char *module, const char *function)
{
	for (size_t i = 0; i < COUNT_OF(absent_functions); i++)
		if (strcmp(module, absent_functions[i][0]) == 0)
			return str_among(function, absent_functions[i][1]);
	return str_among(module, absent_modules);
}
