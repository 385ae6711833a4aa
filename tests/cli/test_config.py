"""The Saltfile, master and master.d, and what wins."""
import json
import os
import subprocess
from pathlib import Path

import pytest
import yaml

from box import CONFIG, THINCTL, Run, sh, sharing_thins, write

AS_SAVED = {
    "clean": lambda text: text.encode(),
    "byte order mark": lambda text: text.encode("utf-8-sig"),
    "CRLF": lambda text: text.replace("\n", "\r\n").encode(),
    "blank lines": lambda text: ("\n" + text.replace("\n", "\n\n")).encode(),
    "trailing spaces": lambda text: text.replace("\n", "  \n").encode(),
    "quoted numbers": lambda text: text.replace("22\n", "'22'\n").encode(),
    "yes": lambda text: text.replace("True", "yes").encode(),
    "quoted no": lambda text: text.replace("False", '"no"').encode(),
    "no last newline": lambda text: text.rstrip().encode(),
}
CHECKOUT = {
    "Saltfile": "salt-ssh:\n  config_dir: etc\n  ssh_wipe: True\n  ssh_max_procs: 22\n",
    "etc/master": "file_roots:\n  base:\n    - states\nroot_dir: .\nssh_timeout: 22\n",
    "etc/master.d/more.conf": "pillar_roots:\n  base: [pillar]\nrand_thin_dir: False\n",
    "etc/roster": "{% for n in [1] %}\nweb{{ n }}:\n  host: 127.0.0.1\n  sudo: False\n"
                  "  port: 22\n{% endfor %}\n",
    "inventory": "[web]\nweb1 ansible_host=127.0.0.1\n[web:vars]\nansible_become=False\n"
                 "ansible_port=22\n",
    "inventory.yml": "web:\n  hosts:\n    web1:\n      ansible_host: 127.0.0.1\n"
                     "      ansible_become: False\n      ansible_port: 22\n",
}


def thinctl(*words, **options):
    """In /w, and without -c."""
    done = subprocess.run([THINCTL, *words], capture_output=True, text=True, cwd="/w",
                          stdin=subprocess.DEVNULL, **options)
    return Run(done.returncode, done.stdout, done.stderr)


@pytest.mark.parametrize("saved", AS_SAVED)
def test_a_checkout_as_people_save_it(box, saved):
    box.start_sshd()
    for name, text in CHECKOUT.items():
        write(f"/w/{name}", AS_SAVED[saved](text))
    sharing_thins("/w/var/cache/salt/master")
    write("/w/states/t.sls", "{{ pillar.word }}: test.nop")
    write("/w/pillar/top.sls", "base: {'*': [p]}")
    write("/w/pillar/p.sls", "word: hello")
    for words in ([], ["--roster=ansible", "--roster-file=inventory"],
                  ["--roster=ansible", "--roster-file=inventory.yml"]):
        run = thinctl("web*", "state.apply", "t", "--out=json", *words)
        assert (run.status, run.stderr, list(run.states)) == (0, "", ["hello"]), run.said
    assert not os.listdir("/var/tmp") and os.listdir("/w/var/cache/salt/master/thinctl/history")


@pytest.mark.parametrize("name, words", [
    ("Saltfile", []), ("etc/master", []), ("etc/roster", []),
    ("inventory", ["--roster=ansible", "--roster-file=inventory"])])
def test_a_file_that_is_not_text_is_refused_with_its_line(box, name, words):
    for other, text in CHECKOUT.items():
        write(f"/w/{other}", ("# caf\xe9\n" * (other == name) + text).encode("latin-1"))
    run = thinctl("-H", *words)
    assert run.status == 64 and f"/w/{name}:1" in run.stderr


def test_each_layer_overrides_the_one_before_and_says_where_it_came_from(box):
    write("/w/master", """
        {ssh_user: a, ssh_port: 1, ssh_timeout: 1, ssh_retries: 1, ssh_passwd: hush,
         include: [extra/*], roster_defaults: {passwd: hush}}""")
    write("/w/master.d/b.conf", "ssh_port: 2\nssh_timeout: 2\nroster_defaults: {sudo: True}")
    write("/w/extra/c", "queue_timeout: 2m")
    write("/w/Saltfile", """
        salt-ssh: {config_dir: ., ssh_timeout: 3, ssh_retries: 3, max_procs: 3}
        thinctl: {ssh_max_procs: 4}""")
    shown = thinctl("--show-config", "--retries=5").stdout
    for line in ['ssh_user: "a"  # /w/master:1', "ssh_port: 2  # /w/master.d/b.conf:1",
                 "ssh_timeout: 3.0  # /w/Saltfile:1", "ssh_max_procs: 4  # /w/Saltfile:2",
                 "ssh_retries: 5  # --retries", "queue_timeout: 120.0  # /w/extra/c:1",
                 'roster: "flat"  # default']:
        assert line + "\n" in shown
    assert yaml.safe_load(shown)["roster_defaults"] == {"passwd": "**********", "sudo": True}
    assert "hush" not in shown


def test_an_option_wins_over_the_roster_and_a_setting_does_not(box):
    box.start_sshd(box={"host": "127.0.0.1", "user": "deploy"})
    box.configure(ssh_user="nobody")
    assert box.thinctl("box", "cmd.run", "id -un", "--out=json").value == "deploy"
    assert box.thinctl("box", "cmd.run", "id -un", "--out=json", "--user=root").value == "root"


def test_a_misspelt_setting_is_a_warning_and_an_unsupported_one_an_error(box):
    box.configure(file_root=1, pilar_roots={}, ssh_nonsense=1, worker_threads=5, own_key=1)
    run = box.local("config.get", "own_key")
    assert run.value == 1 and run.stderr.count("warning") == 3
    assert "master:1: there is no setting 'file_root'; did you mean 'file_roots'?" in run.stderr
    box.configure(id="x", master_tops={"ext_nodes": "x"})
    run = box.local("test.ping")
    assert run.status == 64 and "master:2: master_tops is not supported" in run.stderr


@pytest.mark.parametrize("spoil", ["chmod 666", "chown nobody", "chgrp users Saltfile; chmod 664"])
def test_a_saltfile_that_others_can_write_is_read_only_by_name(box, spoil):
    write("/w/Saltfile", "salt-ssh: {ssh_user: planted}")
    sh(f"cd /w; {spoil} Saltfile")
    run = thinctl("--show-config")
    assert "planted" not in run.stdout and "Saltfile is skipped" in run.stderr
    assert "planted" in thinctl("--show-config", "--saltfile=Saltfile").stdout


SALT_SSH_OPTIONS = """
    --version -V --versions-report -h --help --saltfile=x -c=x --config-dir=x --hard-crash
    --no-parse=x -r --raw --raw-shell --roster=flat --roster-file=x --refresh --refresh-cache
    --max-procs=1 --extra-filerefs=x --min-extra-modules=x --thin-extra-modules=x -v --verbose -s
    --static -w --wipe -W --rand-thin-dir -t --regen-thin --thin --python2-bin=x --python3-bin=x
    --jid=1 --pre-flight --log-level=info --log-file=x --log-file-level=info -H --hosts -E --pcre
    -L --list -G --grain -P --grain-pcre -N --nodegroup -R --range --delimiter=x --out=json
    --output=json --out-indent=2 --output-indent=2 --out-file=x --output-file=x --out-file-append
    --output-file-append --no-color --no-colour --force-color --force-colour --state-output=terse
    --state_output=terse --state-verbose=False --state_verbose=False --remote-port-forwards=x
    --disable-keepalive --keepalive-interval=1 --keepalive-count-max=1 --ssh-option=x --priv=x
    --priv-passwd=x -i --ignore-host-keys --no-host-keys --user=x --passwd=x --askpass --key-deploy
    --identities-only --sudo --update-roster --scan-ports=1 --scan-timeout=1"""


def test_every_option_of_salt_ssh_is_taken_or_refused_by_name(box):
    refused = {option.partition("=")[0]: run.stderr for option in SALT_SSH_OPTIONS.split()
               if (run := thinctl(option, "--version")).status != 0}
    assert sorted(refused) == ["--jid", "--range", "--scan-ports", "--scan-timeout",
                               "--update-roster", "-R"]
    assert all(" is not supported: " in said for said in refused.values())


def test_no_configuration_at_all_and_no_privileges(box):
    box.start_sshd()
    sh("cp -a /root/.ssh /home/deploy; chown -R deploy /home/deploy /w")
    write("/w/t.sls", "/w/f: {file.managed: [contents: {{ pillar.word }}]}")
    write("/w/pillar/top.sls", "base: {'*': [p]}")
    write("/w/pillar/p.sls", "word: hello")
    run = thinctl("--file-root", ".", "--pillar-root", "pillar", "deploy@127.0.0.1:22",
                  "state.apply", "t", user="deploy", env={})
    assert (run.status, run.stderr) == (0, "") and Path("/w/f").read_text() == "hello\n"
    assert sorted(os.listdir("/home/deploy/.cache/thinctl")) == ["history", "hosts", "thin-v1"]


def test_ignored_files_are_left_out_of_listings(box):
    box.configure(file_ignore_glob=["*.swp"], file_ignore_regex=[r"/\.git($|/)"])
    box.tree({"d/kept": "", "d/x.swp": "", "d/.git/config": ""})
    box.state("file.recurse", "/w/d", source="salt://d", include_empty=True)
    assert os.listdir("/w/d") == ["kept"]


def test_backup_mode_from_the_minions_settings(box):
    box.configure(ssh_minion_opts={"backup_mode": "minion"})
    write("/w/f", "old")
    box.state("file.managed", "/w/f", contents="new")
    assert len(box.call("file.list_backups", "/w/f")) == 1


def test_no_parse_keeps_a_value_as_text(box):
    assert box.call("test.arg", "a=010", "b=010", "--no-parse=a")["kwargs"] == {"a": "010", "b": 10}


def test_hosts_lists_the_roster(box):
    write(CONFIG / "roster", "a: 192.0.2.1\nb: {user: x}")
    assert json.loads(box.thinctl("-H", "--out=json").stdout) == {
        "/srv/config/roster": {"a": "192.0.2.1", "b": "b"}}
    assert box.thinctl("-H", "--out-file=/w/out").stdout == ""
    assert "192.0.2.1" in sh("cat /w/out")


def test_a_retry_of_nothing_leaves_no_old_results_in_the_output_file(box):
    write("/w/out", "old")
    box.call("test.ping")
    assert box.thinctl("--retry-failed", "--out=json", "--out-file=/w/out").stdout == ""
    assert sh("cat /w/out") == "{}"


def test_a_vault_stops_the_hosts_that_it_is_for(box):
    write("/w/hosts", "[db]\na ansible_connection=local\n[web]\nb ansible_connection=local\n")
    write("/w/group_vars/db/vault.yml", "$ANSIBLE_VAULT;1.1;AES256\n6162\n")
    words = "--roster=ansible", "--roster-file=/w/hosts"
    run = box.thinctl(*words, "a", "test.ping")
    assert run.status == 64 and "db/vault.yml is an Ansible vault" in run.stderr
    assert box.thinctl(*words, "b", "test.ping").status == 0


UNREADABLE = {
    "Saltfile": "thinctl: {config_dir: etc}", "home/.salt/Saltfile": "",
    "etc/master": "include: [more/*/x]\nfile_roots: {base: [/w/formulas/*]}",
    "etc/master.d/dry.conf": "test: True", "etc/more/a/x": "", "formulas/a/init.sls": "",
    "etc/roster": "a: x", "inv/hosts": "[g]\na", "inv/sub/more": "b",
    "inv/group_vars/g/sub/x.yml": "", "inv/host_vars/a.yml": "",
    "home/.ssh/config": "Include config.d/*\nHost a", "home/.ssh/config.d/x": "",
}


@pytest.mark.parametrize("spoil", ["chmod 0 {0}", "rm -r {0}; ln -s gone {0}"])
def test_what_cannot_be_read_is_an_error_and_not_missing(box, spoil):
    for name, text in UNREADABLE.items():
        write(f"/w/{name}", text)
    sh("cp -a /w /srv/whole; chmod 777 /run/sanitizers")

    def preview(*words):
        return thinctl("--preview-target", "a", *words, user="nobody", env={"HOME": "/w/home"})

    for words, paths in {
        (): "Saltfile etc etc/master etc/master.d etc/master.d/dry.conf etc/more etc/more/a "
            "etc/roster formulas",
        ("--roster=ansible", "--roster-file=inv"):
            "inv inv/hosts inv/sub inv/group_vars inv/group_vars/g inv/group_vars/g/sub "
            "inv/host_vars inv/host_vars/a.yml",
        ("--roster=sshconfig",): "home/.ssh/config home/.ssh/config.d home/.ssh/config.d/x",
    }.items():
        assert preview(*words).status == 0
        for path in paths.split():
            sh("cd /w; " + spoil.format(path))
            run = preview(*words)
            assert run.status == 64 and f"/w/{path}" in run.stderr, (path, run.said)
            sh(f"rm -r /w/{path}; cp -a /srv/whole/{path} /w/{path}")
    sh("cd /w; rm Saltfile; " + spoil.format("home/.salt"))
    assert "/w/home/.salt" in preview("-c", "etc").stderr


def test_a_key_that_cannot_be_read_is_not_passed_over(box):
    box.start_sshd(own={"host": "127.0.0.1", "priv": "/w/key"}, salts={"host": "127.0.0.1"})
    box.configure(pki_dir="/w/pki")
    sh("ln -s gone /w/key; ln -s gone /w/pki")
    results = box.thinctl("*", "test.ping", "--out=json").by_host
    assert "/w/key is a symbolic link" in results["own"]["stderr"]
    assert "/w/pki is a symbolic link" in results["salts"]["stderr"] and box.logins() == 0


@pytest.mark.parametrize("kind, text, said", [
    ("flat", "a: x\nb: x", '["a", "b"]'),
    ("flat", "a: x\n{% if True %}", "/dev/stdin:2"),
    ("ansible", "[g]\na\nb", '["a", "b"]'),
    ("ansible", "all:\n  hosts: {a: , b: }", '["a", "b"]'),
    ("sshconfig", "Host a", "must be a regular file")])
def test_a_roster_may_be_a_pipe(box, kind, text, said):
    assert said in sh(f"cat {write('/w/text', text)} | {THINCTL} --roster={kind} --out=json "
                      "--roster-file=/dev/stdin --preview-target '*' 2>&1", check=False)
