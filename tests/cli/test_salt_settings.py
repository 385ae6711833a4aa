"""A setting of Salt's works, is known to have no meaning, or is refused by name."""
import yaml

from box import CONFIG, write

GUARDS = {"whitelist_state_modules": ["test"], "disable_modules": ["cmd"],
          "providers": {"pkg": "yumpkg"}, "proxy_host": "proxy.example",
          "cmd_blacklist_glob": ["rm *"], "fileserver_followsymlinks": False}


def test_a_setting_that_would_change_results_is_refused_wherever_it_stands(box):
    for name, value in GUARDS.items():
        for settings, opts in (({name: value}, {}), ({"ssh_minion_opts": {name: value}}, {}),
                               ({}, {name: value})):
            box.configure(**settings)
            write(CONFIG / "roster",
                  yaml.safe_dump({"box": {"host": "127.0.0.1", "minion_opts": opts}}))
            run = box.thinctl("box", "test.ping")
            assert run.status == 64 and f": {name} " in run.stderr, run.said
    box.configure(whitelist_state_modules=[], fileserver_followsymlinks=True)
    assert box.call("test.ping") is True
    box.configure(ssh_minion_opts={"state_max_parallel": "few"})
    assert "state_max_parallel must be a whole number" in box.local("test.ping").stderr


def test_a_setting_without_meaning_is_listed_as_such(box):
    idle = {"use_os_truststore": True, "pillar_mask_output": False, "con_cache": True,
            "ssh_session_grace_time": 5, "worker_threads": 9, "relenv": True}
    box.configure(**idle)
    run = box.thinctl("--show-config")
    assert run.stderr == ""
    assert {line.split(":")[0] for line in run.stdout.splitlines()
            if "without effect, since" in line} == set(idle)
    assert box.call("--relenv", "--thin-exclude-saltexts", "config.get", "worker_threads") == 9
    box.configure(jinja_env={"autoescape": True})
    assert "master:1: thinctl's Jinja has no option 'autoescape'" in box.local("test.ping").stderr


def test_the_help_says_each_default_once(box):
    lines = box.thinctl("--help-all").stdout.splitlines()
    assert not [line for line in lines if "(default" in line and "Default:" in line]
    assert not [line for line in lines if line.count("sshconfig") > 1]
    assert "hosts at once (default 25)" in box.thinctl("--help").stdout
