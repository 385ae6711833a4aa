"""Rosters that are programs, plugins, vaults, folders, known_hosts files and Terraform states."""
import json
import os
from pathlib import Path

import pytest

from box import CONFIG, THINCTL, sh, write

# Says what ssh would make of its arguments, and connects nowhere.
SSH = """
    #!/bin/sh
    ssh -G "$@" | grep -E '^(hostname|port|user|proxyjump|proxycommand) ' >&2
    exit 1
    """
LISTING = {"web": {"hosts": ["a", "b"], "vars": {"ansible_user": "ada", "http_port": 80}},
           "db": ["c"], "site": {"children": ["web", "empty"]},
           "_meta": {"hostvars": {"a": {"ansible_host": {"__ansible_unsafe": "127.0.0.2"},
                                        "ansible_ssh_common_args": "-J me@localhost:22"},
                                  "c": {"ansible_port": 2222}}}}


def program(path, printed):
    write("/w/printed", (printed if isinstance(printed, str) else json.dumps(printed)).encode())
    write(path, '#!/bin/sh\necho "$@" >>/w/calls; cat /w/printed\n').chmod(0o755)
    return f"--roster-file={path}"


def logins(box, *words):
    write("/w/ssh", SSH).chmod(0o755)
    run = box.thinctl("--ssh-program=/w/ssh", *words, "-r", "true", "--out=json")
    assert run.status == 20, run.said
    return {host: " ".join(line.split(" ", 1)[1] for line in result["stderr"].splitlines()[1:])
            for host, result in run.by_host.items()}


@pytest.mark.parametrize("kind", ["flat", "ansible"])
def test_a_listing_from_a_program_a_file_and_a_pipe(box, kind):
    write("/w/group_vars/db.yml", "ansible_ssh_common_args: -o ProxyCommand=own")
    expected = {"a": "ada 127.0.0.2 22 me@localhost:22", "b": "ada b 22", "c": "root c 2222 own"}
    assert logins(box, f"--roster={kind}", program("/w/list", LISTING), "*") == expected
    assert sh("cat /w/calls") == "--list"
    assert logins(box, f"--roster={kind}", "--roster-file=/w/printed", "*") == expected
    assert json.loads(sh(f"""/w/list | {THINCTL} -c {CONFIG} --roster={kind} --out=json \\
        --roster-file=/dev/stdin --preview-target -N site""")) == ["a", "b"]


def test_programs_of_other_kinds_and_those_that_fail(box):
    assert logins(box, program("/w/list", "a: {host: x, port: 5}\nb: y\n"), "*") == {
        "a": "root x 5", "b": "root y 22"}
    write("/w/list", """
        #!/bin/sh
        [ $1 = --list ] && echo '{"g": ["a"]}' || echo '{"ansible_host": "of-'$2'"}'""")
    assert logins(box, "--roster-file=/w/list", "*") == {"a": "root of-a 22"}
    write("/w/list", "#!jinja|yaml\na: x{{ 1 }}")
    assert logins(box, "--roster-file=/w/list", "*") == {"a": "root x1 22"}
    for script, mode, reason in [
            ("echo 'a: x'; echo expired >&2; exit 3", 0o755, "exit status 3:\nexpired"),
            ("true", 0o755, "has printed nothing"), ("true", 0o644, "is not executable"),
            ("""echo '{"g": {"hosts": [1]}}'""", 0o755, "must be lists of names")]:
        write("/w/list", f"#!/bin/sh\n{script}\n").chmod(mode)
        run = box.thinctl("--roster-file=/w/list", "--preview-target", "*")
        assert run.status == 64 and reason in run.stderr, run.said


def test_the_usual_mistakes_with_programs_are_named(box):
    listing = f"echo '{json.dumps(LISTING)}'"
    for text, reason in [(f"#!/bin/sh\r\n{listing}\r\n", "not in CRLF"),
                         (f"\ufeff#!/bin/sh\n{listing}\n", "byte order mark"),
                         ("#!/usr/bin/python9 -u\n", "no interpreter /usr/bin/python9"),
                         (f"#!/bin/sh\necho 'Warning: old'; {listing}", "'Warning: old' comes"),
                         ("plugin: aws_ec2\nregions: [a]", "needs --roster=ansible")]:
        write("/w/list", text.encode()).chmod(0o755)
        run = box.thinctl("--roster-file=/w/list", "--preview-target", "*")
        assert run.status == 64 and reason in run.stderr, run.said
    words = f"{THINCTL} -c {CONFIG} --preview-target me@a --roster-file"
    assert "nothing has come" in sh(f"false | {words}=/dev/stdin 2>&1", check=False)
    assert sh(f"{words}=/dev/null") == "- a"
    unset = {"g": {"hosts": ["a"], "vars": {"ansible_user": "", "ansible_port": ""}}, "_meta": {
        "hostvars": {}}}
    assert logins(box, program("/w/list", unset), "*") == {"a": "root a 22"}


def test_a_variable_may_stand_for_another(box):
    printed = {"g": ["a", "b", "c", "d"], "_meta": {"hostvars": {
        "a": {"ip": "10.0.0.1"}, "b": {"ip": "b"}, "d": {"ip": "d", "note": "{{ login }}"}}}}
    write("/w/group_vars/g.yml", """
        ansible_host: '{{ ip }}'
        ansible_user: '{{who}}'
        who: '{{ login }}'
        login: ada
        kept: !unsafe '{{  login }}'""")
    write("/w/host_vars/b.yml", "ansible_ssh_executable: '{{ ip }}'")
    write("/w/host_vars/c.yml", "login: '{{ who }}'")
    write("/w/host_vars/d.yml", "ansible_connection: local\nansible_user: null")
    roster = program("/w/list", printed)
    assert logins(box, roster, "a") == {"a": "ada 10.0.0.1 22"}
    assert "cannot set ssh_program" in box.thinctl(roster, "b", "test.ping").stderr
    assert "in a circle" in box.thinctl(roster, "c", "test.ping").stderr
    box.tree({"t.sls": "a: {test.nop: [name: {{ [opts.note, opts.kept] | join('+') | json }}]}"})
    run = box.thinctl(roster, "--out=json", "d", "state.apply", "t")
    assert run.status == 0, run.said
    assert [state["name"] for state in run.value.values()] == ["{{ login }}+{{  login }}"]


def test_what_is_printed_cannot_make_the_master_run_anything(box):
    touch = "touch /w/ran"
    options = [f"{name}{separator}{touch}" for separator in "= " for name in (
        "ProxyCommand", "pROXYcOMMAND", "LocalCommand", "KnownHostsCommand", "PKCS11Provider",
        "SecurityKeyProvider", "Include", "UserKnownHostsFile", "HostName", '"ProxyCommand"')]
    options += ["ProxyJump=-oProxyCommand=x", "ProxyJump=a,-Fx", "ProxyJump=`x`", " ProxyCommand=x",
                "Port=22\nProxyCommand=x", "ForwardAgent=yes"]
    entries = [{"ssh_options": [option]} for option in options] + [
        {key: touch} for key in ("ssh_options", "connect_command", "ssh_pre_hook", "ssh_program",
                                 "ssh_pre_flight", "ssh_config_file", "__local__", "set_path")] + [
        {"connection": "chroot"}, {"mine_functions": {"x": []}}, {"priv": "pkcs11:?module-path=x"},
        {"passwd": "sdb://p/k"}, {"grains": {"a": ["sdb://p/k"]}}]
    variables = [{"ansible_ssh_extra_args": f"-o '{option}'"} for option in options] + [
        {"ansible_ssh_args": "-F /w/x"}, {"ansible_ssh_executable": "/w/x"}, {"x": "sdb://p/k"},
        {"ansible_connection": "local"}, {"ansible_connection": "community.general.chroot"}]
    names = ["-oProxyCommand=x", "a;b", "../x", "$(x)", "{{ 1 }}", "docker:x", ""]
    cases = [({"a": entry}, "cannot set") for entry in entries]
    cases += [({"g": ["a"], "_meta": {"hostvars": {"a": v}}}, "cannot set") for v in variables]
    cases += [({"g": {"hosts": ["a"], "vars": variables[0]}, "_meta": {"hostvars": {}}}, "cannot")]
    cases += [(form, "an ID") for name in names
              for form in ({name: "x"}, {"g": [name], "_meta": {"hostvars": {}}})]
    cases += [({"a": {"host": "-oProxyCommand=x"}}, "cannot be a host name"),
              ({"a": {"user": "`x`"}}, "cannot be a user name"),
              ("{% set x = 1 %}\na: b", "not rendered")]
    for printed, reason in cases:
        run = box.thinctl(program("/w/list", printed), "--preview-target", "*")
        assert run.status == 64 and reason in run.stderr, (printed, run.said)
    for kind, text in [("flat", "a: {ssh_pre_hook: x}"), ("ansible", "a ansible_connection=local")]:
        assert "cannot set" in sh(f"""echo '{text}' | {THINCTL} -c {CONFIG} --roster={kind} \\
            --roster-file=/dev/stdin --preview-target a 2>&1""", check=False)


def test_printed_variables_are_data_for_templates_and_no_settings(box):
    box.configure(roster_defaults={"connect_command": "sh -c"})
    variables = {"http_port": 80, "note": "{{ 7 * 7 }}", "id": "i-1", "renderer": "json",
                 "ext_pillar": [{"cmd_yaml": "touch /w/ran"}], "grains": {"role": "web"},
                 "mine_functions": {"test.ping": {"mine_function": "test.false"}}}
    box.tree({"t.sls": """
        /w/out:
          file.managed:
            - contents: '{{ opts.http_port }} {{ salt['config.get']('note') }} {{ opts.id }}
                {{ grains.role }} {{ salt['mine.get']('a', 'test.ping').a }}'"""})
    for printed in ({"g": ["a"], "_meta": {"hostvars": {"a": variables}}},
                    {"a": {"minion_opts": variables}}):
        run = box.thinctl(program("/w/list", printed), "a", "state.apply", "t")
        assert run.status == 0, run.said
        assert sh("cat /w/out; rm /w/out") == "80 {{ 7 * 7 }} a web True"
    assert not Path("/w/ran").exists()


def test_plugins_go_through_ansible_inventory(box, monkeypatch):
    write("/w/inv/1.ini",
          "a role=web ansible_ssh_extra_args=-oProxyCommand=own\nb role=db\n")
    write("/w/inv/group_vars/is_web.yml", "ansible_user: ada")
    write("/w/inv/group_vars/is_db.yml", "ansible_ssh_extra_args: -oProxyCommand=jump")
    rules = "{plugin: constructed, keyed_groups: [{key: role, prefix: is}], compose: {%s}}"
    write("/w/inv/2.yml", rules % "ansible_host: role ~ '.test'")
    words = "--roster=ansible", "--roster-file=/w/inv"
    assert logins(box, *words, "-C", "N@is_web or N@is_db") == {
        "a": "ada web.test 22 own", "b": "root db.test 22 jump"}
    for text, reason in [(rules % "ansible_ssh_executable: role", "cannot set ssh_program"),
                         ("plugin: nonesuch", "nonesuch")]:
        write("/w/inv/2.yml", text)
        run = box.thinctl(*words, "--preview-target", "*")
        assert run.status == 64 and reason in run.stderr, run.said
    monkeypatch.setenv("PATH", "/w")
    assert "needs ansible-inventory" in box.thinctl(*words, "--preview-target", "*").stderr


def test_vaults_are_opened_and_their_values_are_secrets(box, monkeypatch):
    write("/w/inv/hosts", "[g]\na ansible_connection=local\n[other]\nb\n")
    write("/w/inv/group_vars/g.yml", "whole: hush-in-file")
    write("/w/inv/group_vars/other.yml", "ansible_user: x")
    sh("""cd /w; echo one >pw; echo two >pw2; mkdir inv/host_vars
        ansible-vault encrypt --vault-password-file pw inv/group_vars/g.yml
        ansible-vault encrypt --vault-password-file pw2 inv/group_vars/other.yml
        ansible-vault encrypt_string --vault-password-file pw -n single hush-alone \\
            >inv/host_vars/a.yml""")
    monkeypatch.setenv("ANSIBLE_VAULT_PASSWORD_FILE", "/w/pw")
    write("/w/inv/group_vars/all.yml", "named: '{{ whole }}'")
    box.tree({"t.sls": "echo {{ opts.whole }} {{ opts.single }} {{ opts.named }} | tee /w/out: "
                       "cmd.run"})
    words = "--roster=ansible", "--roster-file=/w/inv/hosts"
    run = box.thinctl(*words, "a", "state.apply", "t")
    assert run.status == 0 and "hush" not in run.said, run.said
    assert sh("cat /w/out") == "hush-in-file hush-alone hush-in-file"
    assert not os.listdir("/tmp") and not sh("grep -rl hush- /var/cache/salt", check=False)
    run = box.thinctl(*words, "b", "test.ping")
    assert run.status == 64 and "other.yml is an Ansible vault" in run.stderr


def test_the_dir_roster(box):
    box.configure(roster="dir", roster_domain="example.test")
    for name, text in {"a": "port: {{ 2 + 3 }}", "b": "{host: x, user: ada}", "c": "", ".d": "[",
                       "b~": "[", "broken": "- x"}.items():
        write(CONFIG / "roster.d" / name, text)
    assert logins(box, "?") == {
        "a": "root a.example.test 5", "b": "ada x 22", "c": "root c.example.test 22"}
    assert "broken must be a mapping" in box.thinctl("*", "test.ping").stderr


def test_the_known_hosts_roster(box):
    box.configure(roster="sshknownhosts", ssh_known_hosts_file="/w/known")
    write("/w/known", "# why\r\n\r\na,127.0.0.2 t k\r\n[a]:2222\tt k note\n|1|x|y t k\n*.b,!c t k\n"
                      "@revoked d t k\na t k2\n".encode())
    assert logins(box, "*") == {
        "a": "root a 22", "127.0.0.2": "root 127.0.0.2 22", "a:2222": "root a 2222"}
    write("/w/known", "a t k\nb\n")
    assert "/w/known:2" in box.thinctl("*", "test.ping").stderr


def test_the_terraform_roster(box, monkeypatch):
    monkeypatch.chdir("/w")
    a = {"salt_id": "a", "host": "x", "user": None, "port": 5, "passwd": "", "ssh_pre_hook": "x"}
    hosts = {"type": "salt_host", "instances": [
        {"attributes": a}, {"attributes": a, "deposed": "1"},
        {"attributes": {"salt_id": "b", "user": "ada"}}]}
    write("terraform.tfstate", json.dumps({"resources": [{"type": "other"}, hosts]}))
    assert logins(box, "--roster=terraform", "*") == {"a": "root x 5", "b": "ada b 22"}
    old = {"type": "salt_host", "primary": {"attributes": a | {"port": "6", "sudo": "false"}}}
    write("terraform.tfstate", json.dumps({"modules": [{"resources": {"salt_host.a": old}}]}))
    assert logins(box, "--roster=terraform", "*") == {"a": "root x 6"}
    for state, reason in [({"resources": [hosts, hosts]}, "two salt_host"), ({}, "not a Terra")]:
        write("terraform.tfstate", json.dumps(state))
        assert reason in box.thinctl("--roster=terraform", "*", "test.ping").stderr
