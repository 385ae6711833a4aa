#include <stddef.h>

#include "base/str.h"
#include "cli/config/idle_settings.h"

const struct idle_settings idle_settings[] = {
	{ "there are no daemons, and no connections between them",
	    "acceptance_wait_time* add_proxymodule_to_opts append_minionid_config_dirs "
	    "*_before_connect bootstrap_delay cache cache_sreqs cluster_* cmd_safe con_cache "
	    "conf_file detect_remote_minions discovery dummy_pub enable_ssh_minions "
	    "file_buffer_size gather_job_timeout id_function interface ipc_* ipv6 "
	    "loop_interval maintenance_interval master master_alive_interval master_failback* "
	    "master_port master_shuffle master_stats* master_tries master_type "
	    "master_uri_format max_minions max_open_files minion_id_* minion_jid_queue_hwm "
	    "minion_restart_command modules_max_memory multifunc_ordered multiprocessing "
	    "*_niceness order_masters *pidfile ping_* process_count_max proxy_*merge_* "
	    "proxy_always_alive proxy_keep_alive* proxy_mines_pillar pub_hwm pub_ret "
	    "publish_port random_*_delay random_master recon_* remote_minions_port "
	    "request_channel_* resolve_dns_fallback restart_on_error ret_port retry_dns* "
	    "return_retry_* salt_cp_chunk_size serial sls_list sock_* source_*_port "
	    "source_address source_interface_name ssl startup_states syndic_* tcp_* timeout "
	    "top_file transport update_restart_services update_url use_master_when_local user "
	    "username verify_env worker_threads zmq_*" },
	{ "ssh does all authentication",
	    "allow_minion_key_revoke always_verify_signature auth_* auto_accept "
	    "autoreject_file autosign_* client_acl* django_auth_* "
	    "drop_messages_signature_fail eauth_* encryption_algorithm external_auth "
	    "fips_mode keep_acl_in_token key_cache key_logfile key_pass keysize "
	    "master_*pubkey* master_finger master_sign_key_name *minion_sign_messages "
	    "open_mode peer peer_run permissive_* publish_session publisher_acl* "
	    "rejected_retry rotate_aes_key sign_pub_messages *signing_algorithm "
	    "signing_key_pass sudo_acl token_* verify_master_pubkey_sign" },
	{ "there is no event bus, scheduler, API or returner",
	    "api_logfile archive_jobs beacons cache_jobs disable_returners "
	    "enable_legacy_startup_events engines event_* ext_job_cache "
	    "job_cache_store_endtime master_job_cache max_event_size netapi_* *queue_dir* "
	    "reactor* rest_timeout returner_dirs runner_dirs runner_returns schedule search "
	    "start_event_grains state_events thorium* unique_jid" },
	{ "grains, pillar, files and the mine are read afresh in each run",
	    "enforce_mine_cache fileserver_interval fileserver_limit_traversal "
	    "fileserver_list_cache_time gpg_cache* grains_cache* grains_refresh_* memcache_* "
	    "mine_enabled mine_interval mine_return_job minion_data_cache* pillar_cache* "
	    "pillar_version preserve_minion_cache *_update_interval" },
	{ "remotes are fetched by the git program, in each run",
	    "gitfs_global_lock gitfs_provider gitfs_pubkey git_pillar_global_lock "
	    "git_pillar_provider git_pillar_pubkey git_pillar_verify_config" },
	{ "a slow grain is collected only when it is read",
	    "enable_fqdns_grains enable_gpu_grains enable_lspci" },
	{ "they tune what is refused where it is turned on",
	    "decrypt_pillar_* fileserver_verify_config hgfs_* "
	    "master_tops_first minionfs_* no_proxy on_demand_ext_pillar proxy_password "
	    "proxy_port proxy_username range_server snapper_states_config ssh_scan_* svnfs_*" },
	{ "Salt's own Python is neither sent nor loaded",
	    "autoload_dynamic_modules clean_dynamic_modules cython_enable enable_zip_modules "
	    "optimization_order outputter_dirs ssh_max_pid_wait "
	    "ssh_session_grace_time thin_saltext_*" },
	{ "the master serves the files and compiles the pillar for every host",
	    "file_client master_roots pillar_safe_render_error" },
	{ "the output and the log have one layout",
	    "cli_summary log_datefmt* log_file log_fmt_* log_granular_levels log_rotate_* "
	    "show_jid show_timeout state_compress_ids state_output_diff state_output_pct "
	    "state_output_profile" },
	{ "secret_pillar says what is masked", "pillar_mask_output" },
	{ "a run waits for another unless it has queue=False", "state_queue" },
	{ "downloads use curl, with the system's certificates and thinctl's own limits",
	    "http_connect_timeout http_max_body http_request_timeout use_os_truststore "
	    "verify_ssl" },
	{ "they are for Windows, salt-cloud or spm",
	    "delete_sshkeys deploy_scripts_search_path enable_hard_maps formula_path "
	    "pillar_path spm_* ssh_auth start_action winrepo_*" },
	{ 0 },
};

const char *
idle_setting_reason(struct arena *ar, const char *name)
{
	struct str glob;

	for (const struct idle_settings *row = idle_settings; row->names != NULL; row++)
		for (struct str rest = str_of(row->names); str_next_word(&rest, &glob);)
			if (str_glob(str_dup(ar, glob), name))
				return row->reason;
	return NULL;
}
